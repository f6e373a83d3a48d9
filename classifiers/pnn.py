"""The probabilistic neural network (Specht 1990): a Gaussian unit on every training row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from classifiers.base import Classifier
from classifiers.labels import encode_groups
from classifiers.parameters import given_spread, wants_scaling
from classifiers.persistence import State
from lpcore.checks import Array, Floats, integer, number
from lpcore.learn.holdout import sample
from lpcore.learn.pnn.patterns import Patterns, lay_out, probabilities
from lpcore.learn.pnn.spread import choose_spread
from lpcore.learn.scaling import column_scaling, per_spread


@dataclass
class Memory:
    """The training rows. What follows from them is found when first needed, not after each `partial_fit`."""

    rows: Floats
    labels: Array
    groups: Array  # indices into group_names; a row without a group has a negative number of its own
    group_names: Array
    given_spread: float | None
    standardize: bool

    def thin(self, most: int) -> None:
        some = sample(np.arange(len(self.rows)), most, np.random.default_rng(0))
        kept = np.union1d(some, np.unique(self.labels, return_index=True)[1])
        self.rows, self.labels, self.groups = self.rows[kept], self.labels[kept], self.groups[kept]

    @cached_property
    def scaling(self) -> Floats:
        return column_scaling(self.rows, self.standardize)

    @cached_property
    def spread(self) -> float:
        return self.given_spread or choose_spread(self.rows, self.labels, self.groups, self.scaling)

    @cached_property
    def patterns(self) -> Patterns:
        return lay_out(self.rows, self.labels, per_spread(self.scaling, self.spread))


class PNN(Classifier, kind="classifiers.PNN"):
    """Scores each class by the sum over its training rows of 2 ** -(distance / spread) ** 2.

    spread: the distance at which a unit falls to a half, or "auto" for the one of least log loss on held-out
        groups (single rows, if there are no groups).
    scale: whether to standardise the features. "auto" does so only if the spread is chosen too, so a given
        spread is in the input's units.
    tolerance: far training rows are skipped if together they cannot move a probability by this much.
    max_patterns: `fit` keeps so many random rows, and one of each class, which bounds the time for a query.

    Fitted: `spread_`, in standard deviations if the features are standardised.
    """

    def __init__(
        self,
        spread: float | str = "auto",
        scale: bool | str = "auto",
        tolerance: float = 5e-10,
        max_patterns: int | None = None,
    ) -> None:
        self.spread = spread
        self.scale = scale
        self.tolerance = tolerance
        self.max_patterns = max_patterns

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from features X (rows, features), labels y (rows,) and groups (rows,), such as speakers."""
        X, classes, labels = self._examples(X, y)
        self._memory = self._new_memory(X.copy(), labels, groups)
        if self.max_patterns is not None:
            self._memory.thin(integer(self.max_patterns, "max_patterns"))
        self._memory.patterns  # noqa: B018 (built here, so that the first prediction is as quick as the rest)
        self.classes_ = classes
        return self

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Add rows; the result is that of `fit` on all of them. New classes may come in any call."""
        if self.max_patterns is not None:
            raise ValueError("partial_fit keeps every row, so max_patterns must be None")
        X, classes, labels, earlier = self._more_examples(X, y, classes)
        new = self._new_memory(X.copy(), labels, groups)
        if len(earlier):
            old = self._memory
            names = np.union1d(old.group_names, new.group_names)
            codes = [
                np.append(np.searchsorted(names, part.group_names), -1)[np.maximum(part.groups, -1)]
                for part in (old, new)
            ]
            new.groups, new.group_names = np.concatenate(codes), names
            new.groups = np.where(new.groups < 0, -1 - np.arange(len(new.groups)), new.groups)
            new.rows, new.labels = np.vstack([old.rows, X]), np.concatenate([earlier[old.labels], labels])
        self.__dict__.update(_memory=new, classes_=classes)
        return self

    @property
    def spread_(self) -> float:
        return self._memory.spread

    def _new_memory(self, X: Floats, labels: Array, groups: ArrayLike | None) -> Memory:
        number(self.tolerance, "tolerance", 0, 0.1)
        spread = given_spread(self.spread)
        names, codes = (
            (np.array([], str), -1 - np.arange(len(X))) if groups is None else encode_groups(groups, len(X))
        )
        return Memory(X, labels, codes, names, spread, wants_scaling(self.scale, spread is None))

    def _probabilities(self, X: Floats) -> Floats:
        tolerance = number(self.tolerance, "tolerance", 0, 0.1)
        return probabilities(self._memory.patterns, X, len(self.classes_), tolerance)

    def _state(self) -> dict[str, Any]:
        memory = self._memory
        return super()._state() | {
            "patterns": memory.rows,
            "labels": memory.labels,
            "groups": memory.groups,
            "group_names": memory.group_names,
            "scaling": memory.scaling,
            "spread": memory.spread,
        }

    def _restore(self, state: State) -> None:
        super()._restore(state)
        rows = state.array("patterns", (None, self.n_features_in_))
        labels = state.array("labels", (len(rows),), low=0, high=len(self.classes_) - 1, integer=True)
        self._memory = memory = self._new_memory(rows, labels, None)
        memory.group_names = names = state.value("group_names", np.ndarray)
        if names.ndim != 1 or not all(isinstance(name, str) for name in names):
            raise ValueError("'group_names' must be text")
        memory.groups = state.array("groups", (len(rows),), high=len(names) - 1, integer=True)
        memory.scaling = state.array("scaling", (2, self.n_features_in_))
        memory.spread = float(state.array("spread", (), low=1e-300))
        memory.patterns  # noqa: B018 (laying them out is their last check)
