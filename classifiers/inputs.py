"""Labels, groups, held-out rows and the scaling of features."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from classifiers.storage import MAX_CLASSES
from lpcore.checks import Floats, integer
from lpcore.kernels.compile import Array


def _distinct(values: Array) -> tuple[Array, Array]:
    """The distinct values, in order unless they are objects, and the index of each value among them."""
    if values.dtype.kind in "OT":
        items = values.tolist()
        index = {item: i for i, item in enumerate(dict.fromkeys(items))}
        codes = np.fromiter(map(index.__getitem__, items), np.int64, len(items))
        return np.fromiter(index, object, len(index)), codes
    if values.dtype.kind == "i" and 0 <= values.min() <= values.max() < 2**16:
        present = np.bincount(values) > 0
        return np.flatnonzero(present).astype(values.dtype), (np.cumsum(present) - 1)[values]
    names = np.unique(values)
    return names, np.searchsorted(names, values)


def merge_labels(*label_sets: Array) -> Array:
    """The sorted union of sets of class labels."""
    try:
        if len({labels.dtype.kind in "US" for labels in label_sets if labels.dtype != object}) > 1:
            raise TypeError
        classes = np.unique(np.concatenate(label_sets))
    except TypeError:
        raise ValueError(
            "Unknown label type: labels must be all text or all numbers, with none missing"
        ) from None
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"there are {len(classes):,} classes, and the limit is {MAX_CLASSES:,}")
    return classes


def encode_labels(y: Array) -> tuple[Array, Array]:
    """The sorted classes, and each row's index among them."""
    names, codes = _distinct(y)
    if names.dtype.kind == "f" and np.any(names != np.round(names)):
        raise ValueError("Unknown label type: continuous. y must hold class labels")
    classes = merge_labels(names)
    return classes, np.searchsorted(classes, names)[codes] if names.dtype == object else codes


def encode_groups(groups: ArrayLike, count: int) -> tuple[Array, Array]:
    """The names of the groups as sorted text, and each row's index among them."""
    groups = np.asarray(groups)
    if groups.shape != (count,):
        raise ValueError(f"groups must have one entry for each of the {count} rows, not shape {groups.shape}")
    names, codes = _distinct(groups)
    text, positions = np.unique([str(name) for name in names], return_inverse=True)
    return text, positions[codes]


def folds(groups: ArrayLike | None, count: int, wanted: int, rng: np.random.Generator) -> Array:
    """Each row's fold, from 0 up, of about equal sizes. Groups stay whole, unless there is only one."""
    codes = None if groups is None else encode_groups(groups, count)[1]
    if codes is None or not codes.any():
        return rng.permutation(count) % wanted
    sizes = np.bincount(codes)
    order = rng.permutation(len(sizes))
    fold = np.empty(len(sizes), np.int64)
    fold[order] = (np.cumsum(sizes[order]) - sizes[order] / 2) * wanted / count
    return np.unique(fold, return_inverse=True)[1][codes]


def sample(rows: Array, most: int, rng: np.random.Generator) -> Array:
    """The rows, or so many of them at random, in their order."""
    return rows if len(rows) <= most else rows[np.sort(rng.choice(len(rows), most, replace=False))]


def wants_scaling(scale: Any, automatic: bool) -> bool:
    if isinstance(scale, bool | np.bool_):
        return bool(scale)
    if not is_auto(scale):
        raise ValueError(f"scale must be 'auto', True or False, not {scale!r}")
    return automatic


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def column_scaling(X: Floats, standardize: bool) -> Floats:
    """(2, features) centres and factors. Standardising gives a constant column the factor 0."""
    scaling, deviations = np.ones((2, X.shape[1])), np.zeros(X.shape[1])
    for first in range(0, X.shape[1], 16):
        columns, part = X[:, first : first + 16].T.copy(), slice(first, first + 16)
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


def generator(random_state: Any) -> np.random.Generator:
    """From a seed, a generator, or as in scikit-learn a RandomState or None (NumPy's global one)."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if isinstance(random_state, int | np.integer):
        return np.random.default_rng(integer(random_state, "random_state", 0))
    return np.random.default_rng(check_random_state(random_state).randint(2**31))
