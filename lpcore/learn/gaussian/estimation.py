"""From moments to means and regularised covariances."""

from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.learn.gaussian.moments import Moments

# No direction's variance is taken to be less than this share of the features' overall variance.
_LEAST_VARIANCE = 1e-9
_TOO_LARGE = "the features are too large: their squares overflow"


class Normals(NamedTuple):
    """A normal distribution for each class, on standardised features."""

    scaling: Floats
    means: Floats  # (classes, features)
    covariances: Floats  # (1 or classes, features, features)


def _or_one(counts: Floats) -> Floats:
    """A divisor for sums that are 0 where nothing was counted."""
    return np.where(counts > 0, counts, 1)


def _shrunk(scatter: Floats, freedom: Floats, target: Floats, rank: int, shrinkage: float) -> Floats:
    """Scatter over degrees of freedom. Rows that are lacking for full rank are made up by the target."""
    lacking = np.maximum(rank - freedom.max(axis=-1), 0)[..., None]
    weight = np.maximum(lacking, freedom == 0)
    root, total = np.sqrt(weight), np.sqrt(freedom + weight)
    estimate = scatter + target * root[..., :, None] * root[..., None, :]
    estimate /= total[..., :, None] * total[..., None, :]
    return (1 - shrinkage) * estimate + shrinkage * target


def _covariances(scatter: Floats, freedom: Floats, pooled: bool, rank: int, shrinkage: float) -> Floats:
    """The pooled covariance, which leans on its diagonal, or each class's, which leans on the pooled one."""
    within, shared = scatter.sum(axis=0), freedom.sum(axis=0)
    variances = np.where(shared > 0, np.diag(within) / _or_one(shared), 1)
    common = _shrunk(within, shared, np.diag(variances), rank, shrinkage)[None]
    return common if pooled else _shrunk(scatter, freedom, common, rank, shrinkage)


def _as_far_as_safe(covariances: Floats, change: Floats) -> Floats:
    """Add as many quarters of a change as leave each direction a fifth of its variance."""
    shares = np.zeros(len(covariances))
    for share in (0.25, 0.5, 0.75, 1):
        shares[np.linalg.eigvalsh(0.8 * covariances + share * change)[:, 0] > -1e-12] = share
    return covariances + shares[:, None, None] * change


def _invertible(covariances: Floats, varies: Array) -> Floats:
    """A constant feature gets the variance 1. Otherwise a well-conditioned estimate stays the textbook's."""
    for_constants, least = np.diag(np.where(varies, 0.0, 1)), np.diag(np.where(varies, _LEAST_VARIANCE, 0))
    try:
        np.linalg.cholesky(covariances + for_constants - least)
    except np.linalg.LinAlgError:
        deficit = -min(np.linalg.eigvalsh(covariances).min(), 0)
        return covariances + (for_constants + least + 2 * deficit * np.eye(len(varies)))
    return covariances + for_constants


def estimate(moments: Moments, pooled: bool, shrinkage: float) -> Normals:
    """Each class's mean, and one pooled covariance or one for each class."""
    # A weight counts rows. Weights that average less than 1 can only be shares, and are scaled up to that.
    unit = min(moments.counts.sum() / moments.sizes.sum(), 1)
    pairs, sums, products = (matrix / unit for matrix in (moments.pairs, moments.sums, moments.products))
    n, totals, squares = (np.einsum("cjj->cj", matrix) for matrix in (pairs, sums, products))
    overall = _or_one(n.sum(axis=0))
    center = totals.sum(axis=0) / overall
    deviation = np.sqrt(np.maximum(squares.sum(axis=0) / overall - center**2, 0))
    if not np.isfinite(deviation).all():
        raise ValueError(_TOO_LARGE)
    origin = np.nan_to_num(moments.origin)
    varies = deviation > 1e-14 * np.abs(origin)
    factor = np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)

    means = np.where(n > 0, totals / _or_one(n), center)
    cross = sums * means[:, None, :]
    scatter = products - cross - cross.transpose(0, 2, 1) + pairs * means[:, :, None] * means[:, None, :]
    scatter *= factor[:, None] * factor
    if not np.isfinite(scatter).all():
        raise ValueError(_TOO_LARGE)

    freedom, rank = np.maximum(n - 1, 0), int(varies.sum())
    covariances = _covariances(scatter, freedom, pooled, rank, shrinkage)
    if (pairs != pairs[:, :1, :1]).any():
        # Missing values have counted as their means, which weakens correlations. Undo that.
        restored = scatter * np.sqrt(n[:, :, None] * n[:, None]) / _or_one(pairs)
        change = _covariances(restored, freedom, pooled, rank, shrinkage) - covariances
        covariances = _as_far_as_safe(covariances, change)
    scaling = np.array([origin + center, factor])
    return Normals(scaling, (means - center) * factor, _invertible(covariances, varies))
