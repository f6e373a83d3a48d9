"""The Gaussian classifier: linear or quadratic discriminant analysis that copes with missing features."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.lapack import dtrtri

from classifiers.base import Classifier, over_tiles, serial_blas
from classifiers.storage import State
from lpcore.checks import Array, Floats, choice, integer, number, real_array
from lpcore.kernels.learn.discriminant import BAND, quadratic_probabilities
from lpcore.kernels.learn.perceptron import network_outputs
from lpcore.parallel import run_blocks

MAX_FEATURES = 2048
MAX_COVARIANCE_ENTRIES = 2**26
# No direction's variance is taken to be less than this share of the features' overall variance.
_LEAST_VARIANCE = 1e-9
_CHUNK = 2**14


class Moments(NamedTuple):
    """Sums of x - origin for each class. Entry (j, k) of a matrix covers the rows that have both features."""

    origin: Floats  # the first value seen in each column; NaN until there is one
    counts: Floats
    pairs: Floats
    sums: Floats  # of feature j
    products: Floats


def _add_rows(moments: Moments, X: Floats, labels: Array) -> None:
    origin, counts, pairs, sums, products = moments
    for column in np.flatnonzero(np.isnan(origin)):
        first = 0 if np.isfinite(X[0, column]) else np.isnan(X[:, column]).argmin()
        origin[column] = X[first, column]
    sizes = np.bincount(labels, minlength=len(counts))
    counts += sizes
    order, ends = np.argsort(labels.astype(np.int16), kind="stable"), np.cumsum(sizes)
    chunk = min(_CHUNK, 2**20 // X.shape[1])

    def add_classes(start: int, stop: int) -> None:
        for c in range(start, stop):
            for first in range(ends[c] - sizes[c], ends[c], chunk):
                rows = X.take(order[first : min(first + chunk, ends[c])], axis=0)
                rows -= origin
                total = np.ones(len(rows)) @ rows
                if np.isnan(total).any():
                    present = np.isfinite(rows).astype(float)
                    rows[present == 0] = 0
                    pairs[c] += present.T @ present
                    sums[c] += rows.T @ present
                else:
                    pairs[c] += len(rows)
                    sums[c] += total[:, None]
                products[c] += rows.T @ rows

    run_blocks(add_classes, len(counts), X.size * (1 + X.shape[1] / 30) / len(counts))
    faint = np.einsum("cjj->j", products) < 1e-280
    if (np.abs(X[:, faint] - origin[faint]) > 0).any():
        raise ValueError("the features are too small: their squares underflow")


def _estimate(moments: Moments, pooled: bool, shrinkage: float) -> tuple[Floats, Floats, Floats]:
    """Centres and factors that standardise the features, and in those units the means and covariances."""
    origin, _, pairs, sums, products = moments
    n, totals, squares = (np.einsum("cjj->cj", matrix) for matrix in (pairs, sums, products))
    overall = np.maximum(n.sum(axis=0), 1)
    center = totals.sum(axis=0) / overall
    deviation = np.sqrt(np.maximum(squares.sum(axis=0) / overall - center**2, 0))
    if not np.isfinite(deviation).all():
        raise ValueError("the features are too large: their squares overflow")
    origin = np.nan_to_num(origin)
    varies = deviation > 1e-14 * np.abs(origin)
    factor = np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)

    means = np.where(n > 0, totals / np.maximum(n, 1), center)
    cross = sums * means[:, None, :]
    scatter = products - cross - cross.transpose(0, 2, 1) + pairs * means[:, :, None] * means[:, None, :]
    scatter *= factor[:, None] * factor
    freedom, features = np.maximum(n - 1, 0), len(origin)

    def shrunk(scatter: Floats, freedom: Floats, target: Floats) -> Floats:
        # Rows that are lacking for a matrix of full rank are made up by the target.
        lacking = np.maximum(varies.sum() - freedom.max(axis=-1), 0)[..., None]
        weight = np.maximum(lacking, freedom == 0)
        root, total = np.sqrt(weight), np.sqrt(freedom + weight)
        estimate = scatter + target * root[..., :, None] * root[..., None, :]
        estimate /= total[..., :, None] * total[..., None, :]
        return (1 - shrinkage) * estimate + shrinkage * target

    def regularised(scatter: Floats) -> Floats:
        within, shared = scatter.sum(axis=0), freedom.sum(axis=0)
        variances = np.where(shared > 0, np.diag(within) / np.maximum(shared, 1), 1)
        common = shrunk(within, shared, np.diag(variances))[None]
        return common if pooled else shrunk(scatter, freedom, common)

    covariances = regularised(scatter)
    if (pairs != pairs[:, :1, :1]).any():
        # Missing values have counted as their means, which weakens correlations. Undo that, as far as the
        # matrix stays clear of being singular.
        gain = regularised(scatter * np.sqrt(n[:, :, None] * n[:, None]) / np.maximum(pairs, 1)) - covariances
        shares = np.zeros(len(covariances))
        for share in (0.25, 0.5, 0.75, 1):
            shares[np.linalg.eigvalsh(0.8 * covariances + share * gain)[:, 0] > -1e-12] = share
        covariances += shares[:, None, None] * gain
    floor = np.where(varies, _LEAST_VARIANCE, 1) * np.eye(features)
    try:
        np.linalg.cholesky(covariances + floor * np.where(varies, -1, 1))
        floor *= ~varies  # a well-conditioned estimate stays exactly the textbook's
    except np.linalg.LinAlgError:
        floor -= 2 * min(np.linalg.eigvalsh(covariances).min(), 0) * np.eye(features)
    return np.array([origin + center, factor]), (means - center) * factor, covariances + floor


def _discriminant(means: Floats, covariances: Floats, priors: Floats) -> tuple[Floats, Floats | None]:
    """The kernel's weights, and each class's constant if the classes have covariances of their own."""
    roots = np.linalg.cholesky(covariances)
    whitening = np.array([dtrtri(root, lower=1)[0] for root in roots])
    offsets = -(whitening @ means[:, :, None])[:, :, 0]
    constants = np.log(priors, out=np.full(len(priors), -1e300), where=priors > 0)
    if len(covariances) == 1:
        return np.column_stack(
            [-offsets @ whitening[0], constants - (offsets**2).sum(axis=1) / 2]
        ).ravel(), None
    bands = [
        np.dstack([whitening[:, top : top + BAND, : top + BAND], offsets[:, top : top + BAND]])
        for top in range(0, means.shape[1], BAND)
    ]
    weights = np.hstack([band.reshape(len(means), -1) for band in bands]).ravel()
    return weights, constants - np.log(np.einsum("cjj->cj", roots)).sum(axis=1)


def _classify(
    X: Floats, picks: Array, scaling: Floats, discriminant: tuple[Floats, Floats | None], out: Floats
) -> None:
    weights, constants = discriminant
    features, classes = X.shape[1], out.shape[1]
    sizes = np.array([features, classes])

    def work(part: Array, tile: Floats) -> None:
        if constants is None:
            network_outputs(X, part, scaling, sizes, weights, False, True, tile, out)
        else:
            quadratic_probabilities(X, part, scaling, weights, constants, tile, out)

    over_tiles(work, picks, 2 * features + classes, len(weights) + 30 * classes + 10 * features)


class Gaussian(Classifier, kind="classifiers.Gaussian"):
    """One normal distribution for each class. NaN is a missing feature, in training and in prediction.

    covariance: "pooled" (linear boundaries) or "class" (quadratic). Both divide by degrees of freedom.
    priors: (classes,) in the order of `classes_`; by default the classes' shares of the training rows.
    shrinkage: from 0 to 1; moves the pooled covariance towards its diagonal, and each class's towards that.

    Fitted: `priors_` (classes,), `means_` (classes, features) and `covariances_` (1 or classes, features,
    features), in the input's units.
    """

    _allows_nan = True
    _discriminant: tuple[Floats, Floats | None]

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
        return self._scaling[0] + self._means * self._deviations()

    @property
    def covariances_(self) -> Floats:
        return self._covariances * np.outer(self._deviations(), self._deviations())

    def _deviations(self) -> Floats:
        return np.divide(1, self._scaling[1], out=np.zeros(self.n_features_in_), where=self._scaling[1] > 0)

    def _learn(self, X: Floats, classes: Array, labels: Array, earlier: Array) -> Self:
        pooled = choice(self.covariance, "covariance", {"pooled": True, "class": False})
        shrinkage = number(self.shrinkage, "shrinkage", 0, 1)
        features = integer(X.shape[1], "the number of features", 1, MAX_FEATURES)
        integer(len(classes) * features**2, "classes × features²", 1, MAX_COVARIANCE_ENTRIES)
        matrices = np.zeros((3, len(classes), features, features))
        moments = Moments(np.full(features, np.nan), np.zeros(len(classes)), *matrices)
        if len(earlier):
            moments.origin[:] = self._moments.origin
            for new, old in zip(moments[1:], self._moments[1:], strict=True):
                new[earlier] = old
        with serial_blas(), np.errstate(over="ignore", invalid="ignore"):
            _add_rows(moments, X, labels)
            priors = self._checked_priors(moments.counts)
            self._adopt(moments, priors, *_estimate(moments, pooled, shrinkage), classes=classes)
        return self

    def _checked_priors(self, counts: Floats) -> Floats:
        priors = counts if self.priors is None else real_array(self.priors, "priors").astype(float)
        if priors.shape != counts.shape:
            raise ValueError(f"priors must have one value for each of the {len(counts)} classes")
        if not (np.isfinite(priors).all() and priors.min() >= 0 and priors.max() > 0):
            raise ValueError("priors must be finite and not negative, and not all zero")
        priors = np.where(counts > 0, priors, 0)  # a class without rows yet cannot be chosen
        return priors / priors.sum() if priors.any() else counts / counts.sum()

    def _adopt(
        self,
        moments: Moments,
        priors: Floats,
        scaling: Floats,
        means: Floats,
        covariances: Floats,
        classes: Array,
    ) -> None:
        self.__dict__.update(
            _discriminant=_discriminant(means, covariances, priors),
            _moments=moments,
            _scaling=scaling,
            _means=means,
            _covariances=covariances,
            priors_=priors,
            classes_=classes,
        )

    def _probabilities(self, X: Floats) -> Floats:
        out = np.empty((len(X), len(self.classes_)))
        missing = np.isnan(X)
        if not missing.any():
            _classify(X, np.arange(len(X)), self._scaling, self._discriminant, out)
            return out
        keys = np.packbits(missing, axis=1)
        order = np.lexsort(keys.T)
        changes = np.flatnonzero((keys[order[1:]] != keys[order[:-1]]).any(axis=1)) + 1
        with serial_blas():
            for picks in np.split(order, changes):
                # The marginal distribution: an absent feature becomes a constant that every class shares.
                absent = missing[picks[0]]
                covariances = np.where(absent[:, None] | absent, np.eye(len(absent)), self._covariances)
                discriminant = _discriminant(self._means * ~absent, covariances, self.priors_)
                _classify(X, picks, self._scaling * ~absent, discriminant, out)
        return out

    def _state(self) -> dict[str, Any]:
        return super()._state() | {
            "scaling": self._scaling,
            "means": self._means,
            "covariances": self._covariances,
            "priors": self.priors_,
            **self._moments._replace(origin=np.nan_to_num(self._moments.origin))._asdict(),
        }

    def _restore(self, state: State) -> None:
        super()._restore(state)
        classes = len(self.classes_)
        features = integer(self.n_features_in_, "the number of features", 1, MAX_FEATURES)
        matrices = [state.array(name, (classes, features, features)) for name in Moments._fields[2:]]
        origin = np.where(matrices[0].any(axis=(0, 1)), state.array("origin", (features,)), np.nan)
        covariances = state.array("covariances", (None, features, features))
        priors = state.array("priors", (classes,), low=0, high=1)
        if len(covariances) not in (1, classes) or not priors.any():
            raise ValueError("there must be one covariance or one for each class, and some prior above zero")
        self._adopt(
            Moments(origin, state.array("counts", (classes,), low=0), *matrices),
            priors,
            state.array("scaling", (2, features)),
            state.array("means", (classes, features), low=-1e30, high=1e30),
            covariances,
            self.classes_,
        )
