"""From samples to LP features in one pass: nothing in between leaves the cache."""

from functools import cache

import numpy as np

from lpcore.kernels.lp.autocorrelation import correlate
from lpcore.kernels.lp.burg import burg
from lpcore.kernels.lp.covariance import covariance
from lpcore.kernels.lp.levinson import levinson, mark_bad_frames
from lpcore.kernels.lp.recursions import step_up, write_features
from lpcore.kernels.simd.compile import Array, Kernel, kernel
from lpcore.kernels.simd.lanes import SLACK, gather, pick_rows, write_lanes, write_rows
from lpcore.kernels.simd.vector import LANES, Vec, any_lane, broadcast, fma, get, put, select, splat

AUTOCORRELATION, BURG, COVARIANCE = range(3)


@kernel(inner=True)
def _scale(block: Array, length: int, factor: Vec) -> Vec:
    """Multiply each frame by its factor. Returns the energy."""
    energy = splat(0.0, block)
    for i in range(length):
        x = get(block, i) * factor
        put(block, i, x)
        energy = fma(x, x, energy)
    return energy


@kernel(inner=True)
def _centre_and_window(block: Array, length: int, window: Array) -> Vec:
    """Take each frame's mean away and then window it, as Praat's `To LPC` does. Returns the energy."""
    mean = energy = splat(0.0, block)
    for i in range(length):
        mean += get(block, i)
    mean /= length
    for i in range(length):
        x = (get(block, i) - mean) * broadcast(window, i, block)
        put(block, i, x)
        energy = fma(x, x, energy)
    return energy


@cache
def analyser(method: int) -> Kernel:
    """The kernel for one method; branches for the others are pruned before it compiles."""

    def analyse(
        source: Array,
        starts: Array,
        lengths: Array,
        windows: Array,
        centre: bool,
        kind: int,
        results: tuple[Array, Array, Array, Array],
        scratch: tuple[Array, Array, Array, Array],
    ) -> None:
        """Equal lengths are neighbours, and `windows` is empty or holds one window for each run of them.

        Reflection coefficients are written only if their array has columns.
        """
        out, reflection, error, status = results
        block, spare, work, picked = scratch
        lags, k, d, derived = work[0], work[1], work[2], work[3]
        order = out.shape[1]
        first = offset = 0
        while first < starts.size:
            length, count = lengths[first], 1
            if first and length != lengths[first - 1]:
                offset += lengths[first - 1]
            while count < LANES and first + count < starts.size and lengths[first + count] == length:
                count += 1
            ahead = pick_rows(starts, first, count, picked)
            window = windows[offset : offset + length]
            energy = gather(source, picked, length, window[: 0 if centre else length], block)
            for i in range(SLACK):
                put(block, length + i, 0.0)
            scale = splat(1.0)
            if centre:
                energy = _centre_and_window(block, length, window)
            if any_lane(~((energy > 1e-150) & (energy < 1e150))):
                # A power of two brings squares that overflow or underflow back into range, exactly.
                scale = select(energy < 1e150, select(energy > 1e-150, 1.0, 2.0**600), 2.0**-600)
                energy = select(scale == 1.0, energy, _scale(block, length, scale))

            put(lags, 0, energy)
            correlate(block, length, order, lags, source, ahead)
            if method == BURG:
                residual, state = burg(block, length, order, lags, k, d, spare)
            elif method == COVARIANCE:
                residual, state = covariance(block, length, order, lags, d, k, spare)
                mark_bad_frames(energy, state, order, d)
            else:
                residual, state = levinson(lags, order, k, d)
            write_lanes(mark_bad_frames(energy, state, order, k), status, first, count)
            write_lanes(select(energy < np.inf, residual / scale / scale, np.nan), error, first, count)
            if method != COVARIANCE:
                step_up(k, order, d)
            write_features(kind, d, k, order, derived, out, first, count)
            write_rows(k, reflection, first, count)
            first += count

    analyse.__qualname__ += str(method)
    return kernel(analyse)
