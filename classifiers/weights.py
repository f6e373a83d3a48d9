"""`sample_weight` and `class_weight`, checked."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lpcore.checks import Array, Floats, number, numbers

# Within these bounds, weighted sums neither overflow nor vanish.
_SMALLEST, _LARGEST = 1e-100, 1e100


def sample_weights(sample_weight: ArrayLike | None, count: int) -> Floats | None:
    """A new (rows,) array, or None if none was given."""
    if sample_weight is None:
        return None
    weights = numbers(np.asarray(sample_weight), "sample_weight")
    if weights.shape not in ((), (count,)):
        raise ValueError(
            f"sample_weight must have one entry for each of the {count} rows, not shape {weights.shape}"
        )
    if not 0 <= weights.min() <= weights.max() <= _LARGEST:
        raise ValueError(f"sample_weight must be from 0 to {_LARGEST:g}, with no NaN")
    if weights.max() < _SMALLEST:
        raise ValueError("sample_weight is zero for every row")
    return np.where(weights < _SMALLEST, 0.0, np.broadcast_to(weights, count))


def class_factors(class_weight: Any, classes: Array, totals: Array) -> Floats:
    """Each class's weight (classes,). totals: the summed sample weight of its rows."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return np.divide(totals[totals > 0].mean(), totals, out=np.ones(len(totals)), where=totals > 0)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict by label, not {class_weight!r}")
    names = classes.tolist()
    # A fold may lack a class. But an unknown key beside a class that has none looks like a misspelling.
    if (unknown := set(class_weight) - set(names)) and set(names) - set(class_weight):
        raise ValueError(f"class_weight has labels that are not in y: {sorted(unknown, key=str)}")
    factors = np.array([number(class_weight.get(name, 1), "class_weight", 0, _LARGEST) for name in names])
    factors[factors < _SMALLEST] = 0
    if not factors[totals > 0].any():
        raise ValueError("class_weight is zero for every class that has rows")
    return factors


def row_weights(
    sample_weight: ArrayLike | None, class_weight: Any, classes: Array, labels: Array
) -> Floats | None:
    """The product of both for each row, or None if neither was given. labels: indices into classes."""
    weights = sample_weights(sample_weight, len(labels))
    if class_weight is None:
        return weights
    factors = class_factors(class_weight, classes, np.bincount(labels, weights, len(classes)))[labels]
    return factors if weights is None else factors * weights
