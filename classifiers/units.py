"""Gaussian units, as the PNN and the RBF network hand them to their kernels."""

from typing import Any

import numpy as np

from classifiers.inputs import is_auto, sample
from lpcore.checks import Floats, number


def given_spread(spread: Any) -> float | None:
    """The spread as a number, or None if it is to be chosen."""
    if is_auto(spread):
        return None
    if isinstance(spread, str):
        raise ValueError(f"spread must be 'auto' or a positive number, not {spread!r}")
    if number(spread, "spread") <= 0:
        raise ValueError(f"spread must be positive, not {spread}")
    return number(spread, "spread", 1e-300, 1e300)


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
