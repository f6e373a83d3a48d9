"""The Gaussian classifier: linear or quadratic discriminant analysis that copes with missing features."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from classifiers.base import Classifier
from classifiers.blas import serial_blas
from classifiers.persistence import State
from classifiers.weights import class_factors
from lpcore.checks import Array, Floats, choice, integer, number, real_array
from lpcore.learn.examples import Examples
from lpcore.learn.gaussian.estimation import Normals, estimate
from lpcore.learn.gaussian.moments import Moments, add_rows, no_moments, widened
from lpcore.learn.gaussian.prediction import Predictor

MAX_FEATURES = 2048
MAX_COVARIANCE_ENTRIES = 2**26


class Gaussian(Classifier, kind="classifiers.Gaussian"):
    """One normal distribution for each class. NaN is a missing feature, in training and in prediction.

    Parameters
    ----------
    covariance : {"pooled", "class"}, default "pooled"
        One for all classes (linear boundaries) or one each (quadratic). Both divide by degrees of freedom.
    priors : (classes,) array, optional
        In the order of `classes_`. By default the classes' shares of the training rows.
    shrinkage : float, default 0
        From 0 to 1. Moves the pooled covariance towards its diagonal, and each class's towards that.
    class_weight : dict or "balanced", optional
        A factor on each label's prior. "balanced" makes the default priors equal.

    Attributes
    ----------
    classes_, priors_ : (classes,) ndarray
    means_ : (classes, features) ndarray
    covariances_ : (1 or classes, features, features) ndarray
        Like the means, in the input's units.

    Examples
    --------
    >>> formants = [[270, 2290], [300, 2250], [730, 1090], [700, 1150]]
    >>> Gaussian().fit(formants, ["iy", "iy", "aa", "aa"]).predict([[290, 2200]]).tolist()
    ['iy']
    """

    _allows_nan = True

    def __init__(
        self,
        covariance: str = "pooled",
        priors: ArrayLike | None = None,
        shrinkage: float = 0.0,
        class_weight: Any = None,
    ) -> None:
        self.covariance = covariance
        self.priors = priors
        self.shrinkage = shrinkage
        self.class_weight = class_weight

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Estimate the means and covariances.

        Parameters
        ----------
        X : (rows, features) array or table
        y : (rows,) labels
        groups : (rows,) array, optional
            Taken as the other classifiers take it. Nothing is held out here, so it changes nothing.
        sample_weight : (rows,) array, optional
            Whole numbers equal repeated rows. Weights that average less than 1 are scaled up to that.

        Returns
        -------
        self
        """
        examples, classes = self._weighted_examples(X, y, groups, sample_weight)
        return self._learn(examples, classes, np.arange(0))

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
            As for `fit`.
        sample_weight : (rows,) array, optional
            As for `fit`.

        Returns
        -------
        self
        """
        return self._learn(*self._more_examples(X, y, classes, groups, sample_weight))

    @property
    def means_(self) -> Floats:
        return self._normals.scaling[0] + self._normals.means * self._deviations()

    @property
    def covariances_(self) -> Floats:
        return self._normals.covariances * np.outer(self._deviations(), self._deviations())

    def _deviations(self) -> Floats:
        return np.divide(
            1, self._normals.scaling[1], out=np.zeros(self.n_features_in_), where=self._normals.scaling[1] > 0
        )

    def _learn(self, examples: Examples, classes: Array, earlier: Array) -> Self:
        pooled = choice(self.covariance, "covariance", {"pooled": True, "class": False})
        shrinkage = number(self.shrinkage, "shrinkage", 0, 1)
        features = integer(examples.rows.shape[1], "the number of features", 1, MAX_FEATURES)
        integer(len(classes) * features**2, "classes × features²", 1, MAX_COVARIANCE_ENTRIES)
        moments = (
            widened(self._moments, len(classes), earlier)
            if len(earlier)
            else no_moments(len(classes), features)
        )
        with serial_blas(), np.errstate(over="ignore", invalid="ignore"):
            add_rows(moments, examples)
            priors = self._checked_priors(moments.counts, classes)
            self._adopt(moments, estimate(moments, pooled, shrinkage), priors, classes)
        return self

    def _checked_priors(self, counts: Floats, classes: Array) -> Floats:
        priors = counts if self.priors is None else real_array(self.priors, "priors").astype(float)
        if priors.shape != counts.shape:
            raise ValueError(f"priors must have one value for each of the {len(counts)} classes")
        if not (np.isfinite(priors).all() and priors.min() >= 0 and priors.max() > 0):
            raise ValueError("priors must be finite and not negative, and not all zero")
        priors = np.where(counts > 0, priors, 0)  # a class without rows yet cannot be chosen
        factors = class_factors(self.class_weight, classes, counts)
        priors = priors / max(priors.max(), 1e-300) * factors
        if not priors.any():
            priors = counts * factors
        return priors / priors.sum()

    def _adopt(self, moments: Moments, normals: Normals, priors: Floats, classes: Array) -> None:
        self.__dict__.update(
            _predictor=Predictor(normals, priors),
            _moments=moments,
            _normals=normals,
            priors_=priors,
            classes_=classes,
        )

    def _probabilities(self, X: Floats) -> Floats:
        return self._predictor.probabilities(X)

    def _state(self) -> dict[str, Any]:
        return super()._state() | {
            **self._normals._asdict(),
            "priors": self.priors_,
            **self._moments._replace(origin=np.nan_to_num(self._moments.origin))._asdict(),
        }

    def _restore(self, state: State) -> None:
        super()._restore(state)
        classes = len(self.classes_)
        features = integer(self.n_features_in_, "the number of features", 1, MAX_FEATURES)
        pairs, sums, products = [
            state.array(name, (classes, features, features)) for name in ("pairs", "sums", "products")
        ]
        origin = np.where(pairs.any(axis=(0, 1)), state.array("origin", (features,)), np.nan)
        covariances = state.array("covariances", (None, features, features))
        priors = state.array("priors", (classes,), low=0, high=1)
        if len(covariances) not in (1, classes) or not priors.any():
            raise ValueError("there must be one covariance or one for each class, and some prior above zero")
        means = state.array("means", (classes, features), low=-1e30, high=1e30)
        normals = Normals(state.array("scaling", (2, features)), means, covariances)
        counts = state.array("counts", (classes,), low=0)
        sizes = state.array("sizes", (classes,), low=0) if "sizes" in state else counts
        moments = Moments(origin, sizes, counts, pairs, sums, products)
        self._adopt(moments, normals, priors, self.classes_)
