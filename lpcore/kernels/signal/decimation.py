"""A quick change to a low rate by a short polyphase filter, and a signal's power. Lanes are samples."""

from functools import lru_cache

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import aligned, fetch, fma, lane_sum, lanes, load, padded, splat, store

WIDEST = 16  # float32 lanes on any processor

_CHUNK = 256  # output samples, whose input stays in the cache
_PHASE_BITS = 5
_PHASES = 1 << _PHASE_BITS  # an output sample falls at most 1/64 of an input sample from where it should
_ZERO_CROSSINGS = 10  # of the sinc: the filter falls from two thirds of its cutoff to four thirds


@lru_cache(16)
def lowpass_taps(rate: float, cutoff: float) -> Array:
    """(phases, taps): a windowed sinc for each place between two input samples, each summing to 1."""
    spacing = max(1.0, rate / (2 * cutoff))
    count = padded(round(_ZERO_CROSSINGS * spacing), WIDEST)  # whole vectors on any processor
    distance = np.arange(count) - (count // 2 - 1) - (np.arange(_PHASES)[:, None] + 0.5) / _PHASES
    taps = np.sinc(distance / spacing) * (0.54 + 0.46 * np.cos(2 * np.pi * distance / count))
    return np.divide(taps, taps.sum(axis=1, keepdims=True), out=aligned(*taps.shape, dtype=np.float32))


def new_buffer(taps: Array, step: float) -> Array:
    """Scratch for `decimate`."""
    return aligned(int(_CHUNK * step) + taps.shape[1] + 2 * WIDEST, zeroed=False, dtype=np.float32)


@kernel(inner=True)
def _read(signal: Array, start: int, count: int, origin: float, buffer: Array) -> None:
    """Samples from `start` as float32, less the origin. Beyond its ends the signal keeps its outer values."""
    for i in range(0, count, lanes(buffer)):
        if start + i >= 0 and start + i + lanes(buffer) <= signal.size:
            store(buffer, i, load(signal, start + i, buffer) - origin)
        else:
            for j in range(i, i + lanes(buffer)):
                buffer[j] = signal[min(max(start + j, 0), signal.size - 1)] - origin if signal.size else 0.0


@kernel(inline=True)
def _place(index: int, step: float) -> tuple[int, int]:
    """The input sample at or before an output sample, and the phase of the filter for what is left."""
    place = int(index * step * _PHASES)
    return place >> _PHASE_BITS, place & (_PHASES - 1)


@kernel
def decimate(
    signal: Array, taps: Array, step: float, gain: float, margin: int, buffer: Array, out: Array
) -> None:
    """out[margin + i] is the signal at i × step, times the gain. The margins repeat the outer values.

    The margin must not be 0. The first sample is taken from all, so that no offset reaches the sums.
    """
    count, outputs = taps.shape[1], out.size - 2 * margin
    origin = float(signal[0]) if signal.size and abs(signal[0]) < np.inf else 0.0
    for first in range(0, outputs, _CHUNK):
        stop = min(first + _CHUNK, outputs)
        base = _place(first, step)[0]
        _read(signal, base - (count // 2 - 1), _place(stop, step)[0] - base + count, origin, buffer)
        # Two outputs at a time hide the latency of the sums.
        for i in range(first, stop, 2):
            (at_a, phase_a), (at_b, phase_b) = _place(i, step), _place(i + 1, step)
            a = b = splat(0.0, buffer)
            for vector in range(count // lanes(buffer)):
                tap = vector * lanes(buffer)
                a = fma(fetch(buffer, at_a - base + tap), fetch(taps, phase_a * count + tap), a)
                b = fma(fetch(buffer, at_b - base + tap), fetch(taps, phase_b * count + tap), b)
            out[margin + i], out[margin + i + 1] = lane_sum(a) * gain, lane_sum(b) * gain
    for i in range(margin):
        out[i], out[out.size - 1 - i] = out[margin], out[out.size - 1 - margin]


@kernel(inner=True)
def variance(signal: Array, start: int, length: int, like: Array) -> float:
    """Of a whole number of vectors of samples. The first is taken from all, so that no offset can cancel."""
    origin = splat(signal[start], like)
    total = squares = splat(0.0, like)
    for i in range(start, start + length, lanes(like)):
        x = load(signal, i, like) - origin
        total += x
        squares = fma(x, x, squares)
    mean = lane_sum(total) / length
    return lane_sum(squares) / length - mean * mean
