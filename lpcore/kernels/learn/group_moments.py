"""Means and scatter of groups of values, and a shift and scale for each group. NaN is a missing value."""

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.elementary import log
from lpcore.kernels.simd.vector import LANES, any_lane, fma, lane_sum, load, select, splat, store

# Rows are looked at in runs of this many, a multiple of the vector's width.
_RUN = 32
# The columns of a group's sums.
_COUNT, _ORIGIN, _TOTAL, _SQUARES = range(4)


@kernel
def copy_positive(values: Array, logarithm: bool, out: Array) -> bool:
    """Copy LANES or more values, or their logarithms; 0 gives NaN. False if one is negative or infinite."""
    bad = splat(0.0) > 0.0
    for first in range(0, len(values), LANES):
        at = min(first, len(values) - LANES)  # the last vector overlaps the one before it
        value = load(values, at)
        bad |= (value < 0.0) | (value == np.inf)
        store(out, at, log(value) if logarithm else select(value > 0.0, value, np.nan))
    return not any_lane(bad)


@kernel
def add_to_groups(values: Array, groups: Array, sums: Array) -> None:
    """Fill zeroed sums (groups, 4): the count, the first value, summed distances from it, and their squares.

    Measuring from a value of the group loses no digits, and gives equal values a scatter of exactly 0.
    """
    for first in range(0, len(values), _RUN):
        stop, group = min(first + _RUN, len(values)), groups[first]
        # Tables mostly keep a group's rows together. A whole run of one group that has its origin already is
        # summed in vectors; any other run goes row by row. The XOR finds a change of group without a branch.
        mixed = np.uintp(stop - first < _RUN or sums[group, _COUNT] == 0)
        for i in range(np.uintp(first), np.uintp(stop)):
            mixed |= groups[i] ^ group
        if not mixed:
            count = total = squares = splat(0.0)
            for at in range(first, stop, LANES):
                distances = load(values, at) - sums[group, _ORIGIN]
                count += select(distances == distances, 1.0, 0.0)
                distances = select(distances == distances, distances, 0.0)
                total, squares = total + distances, fma(distances, distances, squares)
            sums[group, _COUNT] += lane_sum(count)
            sums[group, _TOTAL] += lane_sum(total)
            sums[group, _SQUARES] += lane_sum(squares)
            continue
        for i in range(np.uintp(first), np.uintp(stop)):
            value, group = values[i], groups[i]
            if value == value:
                if sums[group, _COUNT] == 0:
                    sums[group, _ORIGIN] = value
                distance = value - sums[group, _ORIGIN]
                sums[group, _COUNT] += 1
                sums[group, _TOTAL] += distance
                sums[group, _SQUARES] += distance * distance


@kernel
def shift_and_scale(values: Array, groups: Array, centres: Array, scales: Array) -> None:
    """In place: (value - its group's centre) * its group's scale."""
    for i in range(len(values)):
        values[i] = (values[i] - centres[groups[i]]) * scales[groups[i]]
