"""Difference arrays: an interval is + at its start and - at its stop, and prefix sums give the counts."""

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel

# A *slot* is an index into the marks, plus this. Adding a number to a slot rounds it to an integer, and
# leaves the index in the low bits of the float, so no conversion is needed.
SLOT_ZERO = 2.0**52


@kernel(inline=True)
def mark_at(slot: float) -> np.uint32:
    return np.uint32(np.float64(slot).view(np.uint64))


@kernel(inline=True)
def add_marks(marks: Array, slots: Array, first: int, count: int, amount: int) -> None:
    """Add the amount at each of so many slots."""
    for i in range(count):
        marks.flat[mark_at(slots[np.uintp(first + i)])] += amount


@kernel
def sum_marks(marks: Array, first_marks: Array, always_right: int, out: Array) -> None:
    """Write the counts of all rows, one row after another. A row has one mark more than it has points."""
    for row in range(len(first_marks) - 1):
        total = always_right
        for mark in range(np.uintp(first_marks[row]), np.uintp(first_marks[row + 1] - 1)):
            total += marks[mark]
            out[np.uintp(mark - np.uintp(row))] = total
