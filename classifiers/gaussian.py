"""The Gaussian classifier: linear or quadratic discriminant analysis that copes with missing features."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from classifiers.base import Classifier
from classifiers.blas import serial_blas
from classifiers.persistence import State
from lpcore.checks import Array, Floats, choice, integer, number, real_array
from lpcore.learn.gaussian.estimation import Normals, estimate
from lpcore.learn.gaussian.moments import Moments, add_rows, no_moments, widened
from lpcore.learn.gaussian.prediction import discriminant, probabilities

MAX_FEATURES = 2048
MAX_COVARIANCE_ENTRIES = 2**26


class Gaussian(Classifier, kind="classifiers.Gaussian"):
    """One normal distribution for each class. NaN is a missing feature, in training and in prediction.

    covariance: "pooled" (linear boundaries) or "class" (quadratic). Both divide by degrees of freedom.
    priors: (classes,) in the order of `classes_`; by default the classes' shares of the training rows.
    shrinkage: from 0 to 1; moves the pooled covariance towards its diagonal, and each class's towards that.

    Fitted: `priors_` (classes,), `means_` (classes, features) and `covariances_` (1 or classes, features,
    features), in the input's units.
    """

    _allows_nan = True

    def __init__(
        self, covariance: str = "pooled", priors: ArrayLike | None = None, shrinkage: float = 0.0
    ) -> None:
        self.covariance = covariance
        self.priors = priors
        self.shrinkage = shrinkage

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from features X (rows, features) and labels y (rows,)."""
        X, classes, labels = self._examples(X, y)
        return self._learn(X, classes, labels, labels[:0])

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Add rows; the result is that of `fit` on all of them. New classes may come in any call."""
        return self._learn(*self._more_examples(X, y, classes))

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

    def _learn(self, X: Floats, classes: Array, labels: Array, earlier: Array) -> Self:
        pooled = choice(self.covariance, "covariance", {"pooled": True, "class": False})
        shrinkage = number(self.shrinkage, "shrinkage", 0, 1)
        features = integer(X.shape[1], "the number of features", 1, MAX_FEATURES)
        integer(len(classes) * features**2, "classes × features²", 1, MAX_COVARIANCE_ENTRIES)
        moments = (
            widened(self._moments, len(classes), earlier)
            if len(earlier)
            else no_moments(len(classes), features)
        )
        with serial_blas(), np.errstate(over="ignore", invalid="ignore"):
            add_rows(moments, X, labels)
            priors = self._checked_priors(moments.counts)
            self._adopt(moments, estimate(moments, pooled, shrinkage), priors, classes)
        return self

    def _checked_priors(self, counts: Floats) -> Floats:
        priors = counts if self.priors is None else real_array(self.priors, "priors").astype(float)
        if priors.shape != counts.shape:
            raise ValueError(f"priors must have one value for each of the {len(counts)} classes")
        if not (np.isfinite(priors).all() and priors.min() >= 0 and priors.max() > 0):
            raise ValueError("priors must be finite and not negative, and not all zero")
        priors = np.where(counts > 0, priors, 0)  # a class without rows yet cannot be chosen
        return priors / priors.sum() if priors.any() else counts / counts.sum()

    def _adopt(self, moments: Moments, normals: Normals, priors: Floats, classes: Array) -> None:
        self.__dict__.update(
            _discriminant=discriminant(normals, priors),
            _moments=moments,
            _normals=normals,
            priors_=priors,
            classes_=classes,
        )

    def _probabilities(self, X: Floats) -> Floats:
        return probabilities(self._discriminant, self._normals, self.priors_, X)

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
        moments = Moments(origin, state.array("counts", (classes,), low=0), pairs, sums, products)
        self._adopt(moments, normals, priors, self.classes_)
