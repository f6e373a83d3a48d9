"""The scaling of features. A scaling is (2, features): a row x enters as (x - scaling[0]) * scaling[1]."""

from collections.abc import Iterator

import numpy as np

from lpcore.checks import Floats
from lpcore.learn.holdout import sample


def typical_columns(X: Floats) -> Iterator[tuple[slice, Floats]]:
    """Transposed copies of a few columns at a time, with the median for wild values, such as a code of 9999.

    Wild is outside the middle 96% by twice its width: ten deviations for normal data.
    """
    for first in range(0, X.shape[1], 16):
        columns = X[:, first : first + 16].T.copy()
        if len(X) >= 20:
            some = np.sort(columns[:, :: 1 + len(X) // 1024], axis=1)
            edge = max(1, some.shape[1] // 50)
            low, middle, high = (some[:, [i]] for i in (edge, some.shape[1] // 2, -1 - edge))
            with np.errstate(over="ignore"):
                reach = np.where(high > low, 2 * (high - low), np.inf)
                np.copyto(columns, middle, where=(columns < low - reach) | (columns > high + reach))
        yield slice(first, first + 16), columns


def column_scaling(X: Floats, standardize: bool) -> Floats:
    """(2, features) centres and factors. Standardising gives a constant column the factor 0."""
    scaling, deviations = np.ones((2, X.shape[1])), np.zeros(X.shape[1])
    for part, columns in typical_columns(X):
        size = np.maximum(np.maximum(columns.max(axis=1), -columns.min(axis=1)), 1e-280)
        columns /= size[:, None]  # so that no square overflows
        mean = columns.mean(axis=1)
        columns -= mean[:, None]
        deviation = np.sqrt(np.einsum("ij,ij->i", columns, columns) / len(X))
        # What varies only in its last digits is a constant with rounding errors.
        scaling[0, part], deviations[part] = mean * size, np.where(deviation > 1e-14, deviation * size, 0)
    if standardize:
        scaling[1] = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 0)
    return scaling


def per_spread(scaling: Floats, spread: float) -> Floats:
    """The scaling that also divides by the spread."""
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
