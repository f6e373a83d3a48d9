"""Sums, means and scatter of the rows in each group, such as a speaker or a class. NaN is a missing value."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lpcore.checks import Array, Floats, frozen, real_array
from lpcore.kernels.learn.group_moments import add_to_groups, copy_positive, shift_and_scale
from lpcore.kernels.simd.vector import LANES

__all__ = ["GroupMoments", "group_moments", "group_sums", "positive_values", "rescale_groups"]


class GroupMoments(NamedTuple):
    """How many values each group has, their mean (NaN if none), and their summed squares about it."""

    size: Floats
    mean: Floats
    scatter: Floats


def _group_indices(groups: ArrayLike, count: int) -> Array:
    """The groups as unsigned indices that a kernel can trust."""
    codes = np.asarray(groups)
    if codes.ndim != 1 or codes.dtype.kind not in "iu":
        raise ValueError(f"groups must be integers of shape (rows,), not {codes.dtype} {codes.shape}")
    indices = frozen(codes, np.intp).view(np.uintp)  # a negative number becomes a huge one
    if len(indices) and indices.max() >= count:
        raise ValueError(f"groups must lie from 0 to {count - 1}, not from {codes.min()} to {codes.max()}")
    return indices


def _accumulate(columns: Sequence[Array] | Array, groups: ArrayLike, count: int) -> Floats:
    """The four sums of `add_to_groups`, as (4, columns, count)."""
    indices = _group_indices(groups, count)
    sums = np.zeros((len(columns), count, 4))
    for column, out in zip(columns, sums, strict=True):
        if column.shape != indices.shape:
            raise ValueError(f"each column must have shape {indices.shape}, like groups, not {column.shape}")
        add_to_groups(frozen(column), indices, out)
    return sums.transpose(2, 0, 1)


def group_moments(columns: Sequence[Array] | Array, groups: ArrayLike, count: int) -> GroupMoments:
    """The size, mean and scatter of each group in each column, in one pass that loses no digits.

    Parameters
    ----------
    columns : sequence of (rows,) arrays, or a (columns, rows) array
        For a table of rows, pass its transpose. NaN is left out.
    groups : (rows,) integers
        Each row's group, from 0 to count - 1.
    count : int
        The number of groups.

    Returns
    -------
    GroupMoments
        `size`, `mean` and `scatter`, each (columns, count). The variance is scatter / (size - 1).
    """
    size, first, total, squares = _accumulate(columns, groups, count)
    shift = total / np.maximum(size, 1)
    return GroupMoments(size, np.where(size > 0, first + shift, np.nan), squares - total * shift)


def group_sums(values: ArrayLike, groups: ArrayLike, count: int) -> Floats:
    """The sum of the rows in each group.

    Parameters
    ----------
    values : (rows, columns) array
        Finite numbers, or NaN, which is left out.
    groups : (rows,) integers
        Each row's group, from 0 to count - 1.
    count : int
        The number of groups.

    Returns
    -------
    (count, columns) array
        0 for a group with no values.

    Examples
    --------
    >>> group_sums([[1.0], [2.0], [4.0]], [0, 2, 0], 3).tolist()
    [[5.0], [0.0], [2.0]]
    """
    size, first, total, _ = _accumulate(real_array(values, "values").T, groups, count)
    return np.ascontiguousarray((size * first + total).T)


def positive_values(values: Array, name: str, *, logarithm: bool = False) -> Floats:
    """A float64 copy of measurements in which 0 stands for a missing one.

    Parameters
    ----------
    values : (rows,) array
        A negative or infinite value raises ValueError.
    name : str
        What the error calls them.
    logarithm : bool
        Whether to give their natural logarithms.

    Returns
    -------
    (rows,) array
        NaN where the value was 0 or NaN.
    """
    padded = values if len(values) >= LANES else np.pad(values, (0, LANES))
    out = np.empty(len(padded))
    if not copy_positive(frozen(padded), logarithm, out):
        wrong = values[(values < 0) | np.isinf(values)][0]
        raise ValueError(f"{name} must be positive and finite, but is {wrong:g}")
    return out[: len(values)]


def rescale_groups(values: Floats, groups: ArrayLike, centres: Floats, scales: Floats) -> None:
    """Replace each value by (value - its group's centre) * its group's scale.

    Parameters
    ----------
    values : (rows,) float64 array
        Changed in place.
    groups : (rows,) integers
        Each row's group.
    centres, scales : (count,) arrays
    """
    indices = _group_indices(groups, min(len(centres), len(scales)))
    if values.shape != indices.shape:
        raise ValueError(f"values must have shape {indices.shape}, like groups, not {values.shape}")
    shift_and_scale(values, indices, frozen(centres), frozen(scales))
