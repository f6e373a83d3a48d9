"""Copying excerpts at one level, and finding those that are silent, not finite or clipped."""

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
def _fill(out: Array, like: Array) -> None:
    """Fill with the mean of other samples, or with zero if there are none."""
    mean = 0.0
    for i in range(like.size if out.size else 0):
        mean += like[i] / like.size
    for i in range(out.size):
        out[i] = mean


@kernel
def level_excerpts(
    signal: Array,
    rows: tuple[int, int],
    spans: Array,
    window: int,
    edges: Array,
    samples: Array,
    status: Array,
    clipped: Array,
) -> None:
    """Copy some rows' spans of a signal, with half a window on either side, scaled to run from -1 to 1.

    Each goes to samples[edges[row] : edges[row + 1]]. One whose status (read and written) is not OK becomes
    zeros, and the others must have LANES samples. clipped: (n, 2), whether at the bottom and at the top.
    """
    for row in range(rows[0], rows[1]):
        out, start, end = samples[edges[row] : edges[row + 1]], spans[row, 0], spans[row, 1]
        origin = start - window // 2
        first, stop = max(origin, 0), min(origin + out.size, signal.size)
        lowest = highest = 0.0
        if status[row] == OK:
            low, high, spoiled = splat(np.inf), splat(-np.inf), splat(0.0)
            for i in range(first, stop, LANES):
                value = load(signal, min(i, stop - LANES))  # the last vector overlaps the one before
                low, high, spoiled = minimum(value, low), maximum(value, high), fma(value, 0.0, spoiled)
            lowest, highest = lane_min(low), lane_max(high)
            differing = start + 1
            while differing < end and signal[differing] == signal[start]:
                differing += 1
            if lane_sum(spoiled) != 0.0:
                status[row] = NONFINITE
            elif differing == end or highest - lowest < 1e-300:
                status[row] = SILENT
        if status[row] != OK:
            _fill(out, out[:0])
            continue

        middle, scale = 0.5 * highest + 0.5 * lowest, 1.0 / (0.5 * highest - 0.5 * lowest)
        at_bottom = near_bottom = at_top = near_top = splat(0.0)
        for i in range(first, stop, LANES):
            at = min(i, stop - LANES)
            value = (load(signal, at) - middle) * scale
            store(out, at - origin, value)
            at_bottom += select(value <= -RAIL, 1.0, 0.0)
            near_bottom += select(value <= -_NEAR_RAIL, 1.0, 0.0)
            at_top += select(value >= RAIL, 1.0, 0.0)
            near_top += select(value >= _NEAR_RAIL, 1.0, 0.0)
        enough = _LEAST_CLIPPED * out.size
        clipped[row, 0] = lane_sum(at_bottom) > max(lane_sum(near_bottom - at_bottom), enough)
        clipped[row, 1] = lane_sum(at_top) > max(lane_sum(near_top - at_top), enough)
        # Beyond its ends the signal stays at the level that it has there, so that an offset makes no step.
        recorded = out[first - origin : stop - origin]
        _fill(out[: first - origin], recorded[: window // 2])
        _fill(out[stop - origin :], recorded[-(window // 2) :])
