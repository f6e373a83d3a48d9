"""The probabilistic neural network (Specht 1990): a Gaussian unit on every training row."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from classifiers.base import Classifier
from classifiers.labels import group_names
from classifiers.parameters import given_spread, wants_scaling
from classifiers.persistence import State
from classifiers.weights import class_factors
from lpcore.checks import Array, Floats, integer, number, precision
from lpcore.learn.examples import Examples
from lpcore.learn.pnn.memory import Memory, joined, thinned


class PNN(Classifier, kind="classifiers.PNN"):
    """Scores each class by the sum over its training rows of 2 ** -(distance / spread) ** 2.

    Parameters
    ----------
    spread : float or "auto", default "auto"
        The distance at which a unit falls to a half. "auto" takes the one of least held-out log loss,
        unless another is clearly more accurate.
    scale : bool or "auto", default "auto"
        Whether to standardise the features. "auto" does so only if the spread is chosen too, so a given
        spread is in the input's units.
    tolerance : float, default 5e-10
        Far training rows are skipped if together they cannot move a probability by this much.
    max_patterns : int, optional
        `fit` keeps so many random rows, and a few of each rare class, which bounds the time for a query.
    class_weight : dict or "balanced", optional
        A factor for each label's rows. "balanced" gives every class the same total weight.
    dtype : np.float64 or np.float32, default np.float64
        Of the probabilities. Float32 is quicker, and stays within 1e-4 of float64.

    Attributes
    ----------
    classes_ : (classes,) ndarray
    spread_ : float
        In standard deviations if the features are standardised.

    Examples
    --------
    >>> formants = [[270, 2290], [300, 2250], [730, 1090], [700, 1150]]
    >>> PNN().fit(formants, ["iy", "iy", "aa", "aa"]).predict([[290, 2200]]).tolist()
    ['iy']
    """

    def __init__(
        self,
        spread: float | str = "auto",
        scale: bool | str = "auto",
        tolerance: float = 5e-10,
        max_patterns: int | None = None,
        class_weight: Any = None,
        dtype: DTypeLike = np.float64,
    ) -> None:
        self.spread = spread
        self.scale = scale
        self.tolerance = tolerance
        self.max_patterns = max_patterns
        self.class_weight = class_weight
        self.dtype = dtype

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Remember the rows, and choose the spread.

        Parameters
        ----------
        X : (rows, features) array or table
        y : (rows,) labels
        groups : (rows,) array, optional
            Such as speakers, which are held out whole. By default runs of neighbouring rows are held out.
        sample_weight : (rows,) array, optional
            Multiplies each row's unit. With a given spread, whole numbers equal repeated rows.

        Returns
        -------
        self
        """
        examples, classes = self._weighted_examples(X, y, groups, sample_weight)
        if self.max_patterns is not None:
            examples = thinned(examples, integer(self.max_patterns, "max_patterns"))
        self._memory = self._remember(examples._replace(rows=examples.rows.copy()), classes)
        self._memory.patterns  # noqa: B018 (laid out here, so that the first prediction is as quick as the rest)
        self._group_names, self.classes_ = group_names(groups), classes
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add rows. The result is that of `fit` on all of them.

        Parameters
        ----------
        X : (rows, features) array or table
        y : (rows,) labels
        classes : array, optional
            Labels to make room for now. New ones may come in any call.
        groups : (rows,) array, optional
            As for `fit`. A group may go on from one call to the next.
        sample_weight : (rows,) array, optional
            As for `fit`.

        Returns
        -------
        self
        """
        if self.max_patterns is not None:
            raise ValueError("partial_fit keeps every row, so max_patterns must be None")
        new, classes, earlier = self._more_examples(X, y, classes, groups, sample_weight)
        names = group_names(groups)
        if len(earlier):
            old, own = self._memory.examples, names
            names = np.union1d(self._group_names, own)
            old = old._replace(
                labels=earlier[old.labels], groups=_renumbered(old.groups, self._group_names, names)
            )
            examples = joined(old, new._replace(groups=_renumbered(new.groups, own, names)))
        else:
            examples = new._replace(rows=new.rows.copy())
        self.__dict__.update(_memory=self._remember(examples, classes), _group_names=names, classes_=classes)
        return self

    @property
    def spread_(self) -> float:
        return self._memory.spread

    def _remember(self, examples: Examples, classes: Array) -> Memory:
        number(self.tolerance, "tolerance", 0, 0.1)
        precision(self.dtype)
        spread, factors = (
            given_spread(self.spread),
            class_factors(self.class_weight, classes, examples.totals()),
        )
        return Memory(examples, factors, spread, wants_scaling(self.scale, spread is None))

    def _probabilities(self, X: Floats) -> Floats:
        tolerance = number(self.tolerance, "tolerance", 0, 0.1)
        return self._memory.probabilities(X, tolerance, self._single())

    def _state(self) -> dict[str, Any]:
        memory, examples = self._memory, self._memory.examples
        return super()._state() | {
            "patterns": examples.rows,
            "labels": examples.labels,
            "weights": examples.weights,
            "class_weights": None if self.class_weight is None else memory.class_factors,
            "groups": -1 - np.arange(len(examples.rows)) if examples.groups is None else examples.groups,
            "group_names": self._group_names,
            "scaling": memory.scaling,
            "spread": memory.spread,
        }

    def _restore(self, state: State) -> None:
        super()._restore(state)
        rows, classes = state.array("patterns", (None, self.n_features_in_)), len(self.classes_)
        self._group_names = names = state.value("group_names", np.ndarray)
        if names.ndim != 1 or not all(isinstance(name, str) for name in names):
            raise ValueError("'group_names' must be text")
        labels = state.array("labels", (len(rows),), low=0, high=classes - 1, integer=True)
        groups = state.array("groups", (len(rows),), high=len(names) - 1, integer=True)
        weights = state.array("weights", (len(rows),), low=1e-100, high=1e100) if "weights" in state else None
        examples = Examples(rows, labels, classes, weights, groups if len(names) else None)
        spread = given_spread(self.spread)
        memory = Memory(
            examples, self._saved_class_factors(state), spread, wants_scaling(self.scale, spread is None)
        )
        memory.scaling = state.array("scaling", (2, self.n_features_in_))
        memory.spread = float(state.array("spread", (), low=math.ulp(0)))
        memory.patterns  # noqa: B018 (laying them out is their last check)
        self._memory = memory


def _renumbered(groups: Array | None, names: Array, all_names: Array) -> Array | None:
    """Indices into names as indices into all_names. A negative one stays negative."""
    if groups is None:
        return None
    return np.where(groups < 0, groups, np.searchsorted(all_names, names)[np.maximum(groups, 0)])
