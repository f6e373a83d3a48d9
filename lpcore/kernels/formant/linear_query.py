"""Praat's linear query: a value at any time, from the frames on either side of it."""

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel


@kernel
def bracket(
    times: Array, grid: tuple[float, float, int], duration: float, frames: Array, shares: Array
) -> None:
    """frames: (2, n), the nearest frame and the other one. shares: the other's weight, NaN out of range."""
    first, step, count = grid
    for i in range(times.size):
        position = (times[i] - first) / step
        defined = -0.5 <= position < count - 0.5 and 0 <= times[i] <= duration
        position = min(position, count - 1.0) if position > 0 else 0.0
        near = int(position + 0.5)
        frames[0, i] = frames[1, i] = near
        if position != near:
            frames[1, i] = near + 1 if position > near else near - 1
        shares[i] = abs(position - near) if defined else np.nan


@kernel
def blend(values: Array, rows: Array, shares: Array, out: Array) -> None:
    """Slot by slot, with no matching of tracks. Where the other frame has no value, the nearest stands."""
    for i in range(shares.size):
        for slot in range(values.shape[1]):
            near, other = values[rows[0, i], slot], values[rows[1, i], slot]
            out[i, slot] = near + shares[i] * (other - near if other == other else 0.0)
