"""The scaling of features. A scaling is (2, features): a row x enters as (x - scaling[0]) * scaling[1]."""

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.learn.holdout import sample

_FEWEST_ROWS = 20


def wild_values(columns: Floats, counts: Floats | None = None) -> Array:
    """Which values of (columns, rows) lie outside the middle 96% by twice its width.

    That is ten deviations for normal data: a code such as 9999, a slip, or a rare and remote class.
    counts: (rows,), how many rows each stands for.
    """
    total = columns.shape[1] if counts is None else counts.sum()
    if total < _FEWEST_ROWS:
        return np.zeros(columns.shape, bool)
    edge = max(1, total // 50)
    if counts is None:
        low, high = np.sort(columns, axis=1)[:, [edge, -1 - edge]].T[:, :, None]
    else:
        order = np.argsort(columns, axis=1)
        up_to = np.cumsum(counts[order], axis=1)
        ranks = np.column_stack([(up_to <= edge).sum(axis=1), (up_to < total - edge).sum(axis=1)])
        low, high = np.take_along_axis(columns, np.take_along_axis(order, ranks, 1), 1).T[:, :, None]
    with np.errstate(over="ignore"):
        reach = np.where(high > low, 2 * (high - low), np.inf)
        return (columns < low - reach) | (columns > high + reach)


def _mean_and_deviation(columns: Floats, counts: Floats | None) -> tuple[Floats, Floats]:
    """Of each of (columns, rows), wild values apart. The columns are overwritten."""
    wild = wild_values(columns, counts)
    columns[wild] = 0
    size = np.maximum(np.maximum(columns.max(axis=1), -columns.min(axis=1)), 1e-280)
    columns /= size[:, None]  # so that no square overflows
    weights = np.ones(columns.shape[1]) if counts is None else counts
    total = weights.sum() - np.einsum("ij,j->i", wild, weights) if wild.any() else weights.sum()
    mean = (columns if counts is None else columns * counts).sum(axis=1) / total
    columns -= mean[:, None]
    columns[wild] = 0
    deviation = np.sqrt(np.einsum("ij,ij,j->i", columns, columns, weights) / total)
    # What varies only in its last digits is a constant with rounding errors.
    return mean * size, np.where(deviation > 1e-14, deviation * size, 0)


def column_scaling(X: Floats, standardize: bool, weights: Floats | None = None) -> Floats:
    """The scaling that centres the features, or standardises them. A constant one then has the factor 0.

    Wild values take no part, so they flatten no feature; they are not clipped, so a remote class stays apart.
    """
    counts = None if weights is None else weights / min(weights.mean(), 1)
    parts = [_mean_and_deviation(X[:, k : k + 16].T.copy(), counts) for k in range(0, X.shape[1], 16)]
    means, deviations = np.hstack(parts)
    if not standardize:
        return np.array([means, np.ones_like(means)])
    return np.array([means, np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 0)])


def per_spread(scaling: Floats, spread: float) -> Floats:
    """The scaling that also divides by the spread."""
    with np.errstate(over="ignore"):
        return np.array([scaling[0], scaling[1] / spread])


def scaled(X: Floats, scaling: Floats) -> Floats:
    """The rows as the kernels see them."""
    with np.errstate(over="ignore", invalid="ignore"):
        points = (X - scaling[0]) * scaling[1]
    if not -1e100 <= points.min() <= points.max() <= 1e100:
        raise ValueError("the spread is too small for these features: squared distances overflow")
    return points


def typical_radius(X: Floats, scaling: Floats) -> float:
    """The median distance of scaled rows from their middle, which outliers do not move."""
    rows = X[sample(np.arange(len(X)), 512, np.random.default_rng(0))]
    distances = np.hypot.reduce(np.abs(rows - np.median(rows, axis=0)) * scaling[1], axis=1)
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def unit_matrix(centers: Floats) -> Floats:
    """The rows (2 c, -|c|²) for centres in units of the spread."""
    return np.column_stack([2 * centers, -np.einsum("ij,ij->i", centers, centers)])
