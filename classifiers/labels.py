"""Labels and groups of any type, as indices."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from classifiers.persistence import MAX_CLASSES
from lpcore.checks import Array


def _distinct(values: Array) -> tuple[Array, Array]:
    """The distinct values, in order unless they are objects, and the index of each value among them."""
    if values.dtype.kind in "OT" or not len(values):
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


def checked_labels(y: Any) -> Any:
    """Labels for scikit-learn, which would turn a NaN among text into a class, and fail on pandas' NA."""
    array = np.asarray(y)
    if array.ndim != 1 or array.dtype.kind not in "UOT":
        return y
    merge_labels(_distinct(np.asarray(y, object))[0])
    return array.astype(object) if array.dtype.kind == "T" else array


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


def group_numbers(groups: ArrayLike | None, count: int) -> Array | None:
    """Each row's group as a number from 0, or None without groups."""
    return None if groups is None else encode_groups(groups, count)[1]


def group_names(groups: ArrayLike | None) -> Array:
    """The names that `group_numbers` stand for."""
    return np.array([], str) if groups is None else encode_groups(groups, np.size(groups))[0]
