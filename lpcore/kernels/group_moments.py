"""Means and scatter of groups of values, and a shift and scale for each group. NaN is a missing value."""

from lpcore.kernels.compile import Array, kernel


@kernel
def group_sums(values: Array, groups: Array, sums: Array) -> None:
    """Fill zeroed sums (groups, 4): the count, the first value, and the sum and squares of the others from it.

    Measuring from a value of the group loses no digits, and gives equal values a scatter of exactly 0.
    """
    for i in range(len(values)):
        value, group = values[i], groups[i]
        if value == value:
            if sums[group, 0] == 0:
                sums[group, 1] = value
            distance = value - sums[group, 1]
            sums[group, 0] += 1
            sums[group, 2] += distance
            sums[group, 3] += distance * distance


@kernel
def shift_and_scale(values: Array, groups: Array, centres: Array, scales: Array) -> None:
    """In place: (value - its group's centre) * its group's scale."""
    for i in range(len(values)):
        values[i] = (values[i] - centres[groups[i]]) * scales[groups[i]]
