"""A quick change to a low rate by a short polyphase filter, and a signal's power. Lanes are samples."""

from functools import lru_cache

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import LANES, aligned, fma, lane_sum, lanes, load, padded, splat

_PHASE_BITS = 5
_PHASES = 1 << _PHASE_BITS  # an output sample falls at most 1/64 of an input sample from where it should
_ZERO_CROSSINGS = 10  # of the sinc: the filter falls from two thirds of its cutoff to four thirds


@lru_cache(16)
def lowpass_taps(rate: float, cutoff: float) -> Array:
    """(phases, taps): a windowed sinc for each place between two input samples, each summing to 1."""
    spacing = max(1.0, rate / (2 * cutoff))
    count = padded(round(_ZERO_CROSSINGS * spacing), 8)  # whole vectors on any processor
    distance = np.arange(count) - (count // 2 - 1) - (np.arange(_PHASES)[:, None] + 0.5) / _PHASES
    taps = np.sinc(distance / spacing) * (0.54 + 0.46 * np.cos(2 * np.pi * distance / count))
    return np.divide(taps, taps.sum(axis=1, keepdims=True), out=aligned(*taps.shape))


@kernel
def decimate(signal: Array, taps: Array, step: float, gain: float, margin: int, out: Array) -> None:
    """out[margin + i] is the signal at i × step, times the gain. The margins repeat the outer values.

    The first sample is taken from all, so that a large offset costs a float32 result no precision.
    """
    count = taps.shape[1]
    origin = float(signal[0]) if signal.size and abs(signal[0]) < np.inf else 0.0
    for i in range(margin, out.size - margin):
        place = int((i - margin) * step * _PHASES)
        start, phase = (place >> _PHASE_BITS) - (count // 2 - 1), place & (_PHASES - 1)
        if start >= 0 and start + count <= signal.size:
            total = splat(0.0)
            for tap in range(0, count, LANES):
                total = fma(load(signal, start + tap), load(taps, phase * count + tap), total)
            value = lane_sum(total)
        else:
            value = 0.0
            for tap in range(count if signal.size else 0):
                value += signal[min(max(start + tap, 0), signal.size - 1)] * taps[phase, tap]
        out[i] = (value - origin) * gain
    for i in range(margin):
        out[i], out[out.size - 1 - i] = out[margin], out[out.size - 1 - margin]


@kernel(inner=True)
def variance(signal: Array, start: int, length: int) -> float:
    """Of a whole number of vectors of samples. The first is taken from all, so that no offset can cancel."""
    origin = splat(signal[start], signal)
    total = squares = splat(0.0, signal)
    for i in range(start, start + length, lanes(signal)):
        x = load(signal, i, signal) - origin
        total += x
        squares = fma(x, x, squares)
    mean = lane_sum(total) / length
    return lane_sum(squares) / length - mean * mean
