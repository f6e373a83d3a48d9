"""From samples to LP features in one pass: nothing in between leaves the cache."""

from functools import cache
from typing import NamedTuple

import numpy as np

from lpcore.kernels.lp.autocorrelation import correlate
from lpcore.kernels.lp.burg import burg
from lpcore.kernels.lp.covariance import covariance
from lpcore.kernels.lp.levinson import levinson, mark_bad_frames
from lpcore.kernels.lp.recursions import step_up, write_features
from lpcore.kernels.lp.status import NEEDS_DOUBLE, OK
from lpcore.kernels.simd.compile import Array, Kernel, kernel
from lpcore.kernels.simd.lanes import SLACK, gather, pick_rows, write_lanes, write_rows
from lpcore.kernels.simd.vector import (
    Mask,
    Vec,
    aligned,
    any_lane,
    broadcast,
    fma,
    get,
    lanes,
    put,
    select,
    splat,
)

AUTOCORRELATION, BURG, COVARIANCE = range(3)

# Rounding the lags moves the cepstrum in proportion to energy / error × |A|², and for long frames to the root
# of their length. On speech the worst factor seen was 5e-7, so below this much the move is under 2e-3.
_WORST_SINGLE_CONDITION, _USUAL_LENGTH = 2000.0, 400
_OTHER_METHODS = 4.0  # they subtract the frame's ends from the lags, which was seen to triple the move


class Frames(NamedTuple):
    """Where frames lie. Equal lengths are neighbours."""

    source: Array  # flat
    starts: Array
    lengths: Array
    windows: Array  # empty, or end to end the window of each run of equal lengths


class Results(NamedTuple):
    features: Array  # (frames, order), or any number of cepstra
    reflection: Array  # (frames, order), or (frames, 0) if they are not wanted
    error: Array
    status: Array


class Scratch(NamedTuple):
    block: Array
    spare: Array  # what the method needs beyond that
    coefficients: Array  # four rows: lags, reflection coefficients, predictor, features
    picked: Array


def new_scratch(length: int, order: int, count: int, method: int, dtype: np.dtype) -> Scratch:
    """For frames up to that length, and `count` features."""
    width = lanes(dtype)
    spare = {AUTOCORRELATION: 0, BURG: length + SLACK + 3 * (order + 2), COVARIANCE: (order + 1) ** 2}[method]
    block_end = (length + SLACK) * width
    spare_end = block_end + spare * width
    memory = aligned(spare_end + 4 * (max(order, count) + 4) * width, zeroed=False, dtype=dtype)
    coefficients = memory[spare_end:].reshape(4, -1)
    return Scratch(memory[:block_end], memory[block_end:spare_end], coefficients, np.empty(width, np.int64))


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


@kernel(inner=True)
def _single_suffices(energy: Vec, error: Vec, predictor: Array, order: int, length: int, method: int) -> Mask:
    norm = splat(1.0, energy)
    for j in range(order):
        norm = fma(get(predictor, j), get(predictor, j), norm)
    limit = _WORST_SINGLE_CONDITION / max(1.0, length / _USUAL_LENGTH) ** 0.5
    if method != AUTOCORRELATION:
        limit /= _OTHER_METHODS
    return (energy / error * norm < limit) & (energy > 1e-25) & (energy < 1e30) & (error > 0.0)


@cache
def analyser(method: int, single: bool, centre: bool) -> Kernel:
    """The kernel for one method and precision. Branches for the others are pruned before it compiles.

    In float32, a frame that is ill-conditioned or unusual in any way gets the status NEEDS_DOUBLE.
    With `centre`, each frame's mean is taken away before the window is applied.
    """

    def analyse(frames: Frames, order: int, kind: int, results: Results, scratch: Scratch) -> None:
        source, starts, lengths, windows = frames
        block, spare, coefficients, picked = scratch
        lags, k, d, derived = coefficients[0], coefficients[1], coefficients[2], coefficients[3]
        first = offset = 0
        while first < starts.size:
            length, count = lengths[first], 1
            if first and length != lengths[first - 1]:
                offset += lengths[first - 1]
            while count < lanes(block) and first + count < starts.size and lengths[first + count] == length:
                count += 1
            ahead = pick_rows(starts, first, count, picked)
            window = windows[offset : offset + length]
            if centre:
                gather(source, picked, length, window[:0], block)
                energy = _centre_and_window(block, length, window)
            else:
                energy = gather(source, picked, length, window, block)
            for i in range(SLACK):
                put(block, length + i, 0.0)
            scale = splat(1.0, block)
            if not single:  # noqa: SIM102 (Numba prunes only a branch on the constant alone)
                if any_lane(~((energy > 1e-150) & (energy < 1e150))):
                    # A power of two brings squares that overflow or underflow back into range, exactly.
                    scale = select(energy < 1e150, select(energy > 1e-150, 1.0, 2.0**600), 2.0**-600)
                    energy = select(scale == 1.0, energy, _scale(block, length, scale))

            put(lags, 0, energy)
            correlate(block, length, order, lags, source, ahead)
            if method == BURG:
                error, status = burg(block, length, order, lags, k, d, spare)
            elif method == COVARIANCE:
                error, status = covariance(block, length, order, lags, d, k, spare)
                mark_bad_frames(energy, status, order, d)
            else:
                error, status = levinson(lags, order, k, d)
            status = mark_bad_frames(energy, status, order, k)
            if method != COVARIANCE:
                step_up(k, order, d)
            if single:
                sound = _single_suffices(energy, error, d, order, length, method) & (status == OK)
                status = select(sound, OK, NEEDS_DOUBLE)
            write_lanes(status, results.status, first, count)
            write_lanes(select(energy < np.inf, error / scale / scale, np.nan), results.error, first, count)
            write_features(kind, d, k, order, derived, results.features, first, count)
            write_rows(k, results.reflection, first, count)
            first += count

    analyse.__qualname__ += f"{method}{single:d}{centre:d}"
    return kernel(analyse)
