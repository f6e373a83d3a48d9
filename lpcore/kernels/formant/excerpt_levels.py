"""Bringing excerpts to one level, and finding those that are silent, not finite or clipped."""

import numpy as np

from lpcore.kernels.lp.status import NONFINITE, OK, SILENT
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import (
    LANES,
    fma,
    lane_max,
    lane_min,
    lane_sum,
    load,
    maximum,
    minimum,
    select,
    splat,
    store,
)

# An excerpt runs from -1 to 1. It is clipped if more samples lie beyond RAIL than between _NEAR_RAIL and
# RAIL, where rounded peaks have four times as many, and if they are enough to matter.
RAIL, _NEAR_RAIL = 0.996, 0.9
_LEAST_CLIPPED = 0.003  # of the samples


@kernel(inner=True)
def _extend(x: Array, first: int, stop: int, reach: int) -> None:
    """Fill the outside of [first, stop) with the nearest samples' mean, so that an offset makes no step."""
    count = min(reach, stop - first)
    if first > 0:
        total = 0.0
        for i in range(count):
            total += x[first + i] / count
        for i in range(first):
            x[i] = total
    if stop < x.size:
        total = 0.0
        for i in range(count):
            total += x[stop - 1 - i] / count
        for i in range(stop, x.size):
            x[i] = total


@kernel(inner=True)
def _is_constant(x: Array) -> bool:
    i = 1
    while i < x.size and x[i] == x[0]:
        i += 1
    return i >= x.size


@kernel
def level_excerpts(
    samples: Array, edges: Array, recorded: Array, spans: Array, reach: int, status: Array, clipped: Array
) -> None:
    """Scale each excerpt to run from -1 to 1, in place. One whose status is not OK becomes zeros.

    edges: (n + 1,), multiples of LANES. recorded, spans: (n, 2), from the excerpt's start, the part that
    holds samples and the vowel. status: (n,), read and written. clipped: (n, 2), whether at the bottom and at
    the top.
    """
    for row in range(status.size):
        x = samples[edges[row] : edges[row + 1]]
        lowest, highest = 0.0, 0.0
        if status[row] == OK:
            _extend(x, recorded[row, 0], recorded[row, 1], reach)
            low, high, spoiled = splat(np.inf), splat(-np.inf), splat(0.0)
            for i in range(0, x.size, LANES):
                value = load(x, i)
                low, high, spoiled = minimum(value, low), maximum(value, high), fma(value, 0.0, spoiled)
            lowest, highest = lane_min(low), lane_max(high)
            if lane_sum(spoiled) != 0.0:
                status[row] = NONFINITE
            elif highest - lowest < 1e-300 or _is_constant(x[spans[row, 0] : spans[row, 1]]):
                status[row] = SILENT
        if status[row] != OK:
            for i in range(0, x.size, LANES):
                store(x, i, 0.0)
            continue

        middle, scale = 0.5 * highest + 0.5 * lowest, 1.0 / (0.5 * highest - 0.5 * lowest)
        at_bottom = near_bottom = at_top = near_top = splat(0.0)
        for i in range(0, x.size, LANES):
            value = (load(x, i) - middle) * scale
            store(x, i, value)
            at_bottom += select(value <= -RAIL, 1.0, 0.0)
            near_bottom += select((value <= -_NEAR_RAIL) & (value > -RAIL), 1.0, 0.0)
            at_top += select(value >= RAIL, 1.0, 0.0)
            near_top += select((value >= _NEAR_RAIL) & (value < RAIL), 1.0, 0.0)
        clipped[row, 0] = lane_sum(at_bottom) > max(lane_sum(near_bottom), _LEAST_CLIPPED * x.size)
        clipped[row, 1] = lane_sum(at_top) > max(lane_sum(near_top), _LEAST_CLIPPED * x.size)
