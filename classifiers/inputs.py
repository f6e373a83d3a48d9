"""Labels, groups, held-out rows and the scaling of features."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from classifiers.storage import MAX_CLASSES
from lpcore.checks import Array, Floats, integer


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


def checkable(labels: Array, fold: Array) -> Array:
    """The rows whose class is also in another fold. The rest, held out, could only be got wrong."""
    some = np.zeros(labels.max() + 1, fold.dtype)
    some[labels] = fold
    return (np.bincount(labels, fold != some[labels]) > 0)[labels]


def folds(groups: ArrayLike | None, labels: Array, wanted: int, rng: np.random.Generator) -> Array:
    """Each row's fold, of about equal sizes. Groups stay whole, unless most rows' classes then lie in one."""
    count = len(labels)
    if groups is not None:
        codes = encode_groups(groups, count)[1]
        sizes = np.bincount(codes)
        order = rng.permutation(len(sizes))
        fold = np.empty(len(sizes), np.int64)
        fold[order] = (np.cumsum(sizes[order]) - sizes[order] / 2) * wanted / count
        fold = np.unique(fold, return_inverse=True)[1][codes]
        if checkable(labels, fold).mean() >= 0.5:
            return fold
    return rng.permutation(count) % wanted


def sample(rows: Array, most: int, rng: np.random.Generator) -> Array:
    """The rows, or so many of them at random, in their order."""
    return rows if len(rows) <= most else rows[np.sort(rng.choice(len(rows), most, replace=False))]


def wants_scaling(scale: Any, automatic: bool) -> bool:
    if isinstance(scale, bool | np.bool_):
        return bool(scale)
    if not is_auto(scale):
        raise ValueError(f"scale must be 'auto', True or False, not {scale!r}")
    return automatic


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def tame_columns(X: Floats) -> Iterator[tuple[slice, Floats]]:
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
    for part, columns in tame_columns(X):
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
