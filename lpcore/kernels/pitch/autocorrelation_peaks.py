"""A frame's candidate periods: the peaks of its autocorrelation (Boersma 1993).

The autocorrelation is taken from the amplitude spectrum rather than the power, so that one harmonic which a
formant lifts does not pass for the pitch. Lags count half samples.
"""

from typing import NamedTuple

import numpy as np

from lpcore.kernels.signal.fft import Plan, block_power, fft, plan, real_bins
from lpcore.kernels.signal.offset import remove_offset
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.lanes import gather
from lpcore.kernels.simd.vector import Vec, any_lane, broadcast, fma, get, put, select, splat, sqrt

PEAKS = 3  # kept in each frame

_SHORTEST_LAG = 5
_WINDOW_PERIODS = 2.5  # of the lowest pitch
_OCTAVE_COST = 0.03  # every multiple of a period is a period too, so a longer lag must do better


class Window(NamedTuple):
    """The tables for frames of one length."""

    weights: Array
    fft_plan: Plan
    band_weights: Array  # of the spectrum's bins
    half_turns: Array  # (bins, 2): the cosine and sine of π × bin / the transform's size
    lag_gain: Array  # undoes the decay that the window causes
    lag_cost: Array


def window_for(rate: float, lowest: float, highest: float) -> Window:
    """The tables for frames that are long enough for the lowest pitch. All three are in hertz."""
    weights = np.hanning(round(_WINDOW_PERIODS * rate / lowest))
    size = 1 << (len(weights) * 5 // 4 - 1).bit_length()
    hertz = np.arange(size // 2) * rate / size
    angles = np.pi * hertz / rate
    # The band fades in above rumble, and out towards the edge of the decimation filter.
    band_weights = np.clip(2 * hertz / lowest - 1, 0, 1) * np.clip(2.5 - 2 * hertz / highest, 0, 1)
    lags = np.arange(round(2 * rate / lowest) + 3) / 2
    phase = 2 * np.pi * lags / len(weights)
    hann_autocorrelation = (1 - phase / (2 * np.pi)) * (2 + np.cos(phase)) / 3 + np.sin(phase) / (2 * np.pi)
    octaves = np.log2(np.maximum(lags * highest / rate, 1))
    return Window(
        weights=weights.astype(np.float32),
        fft_plan=plan(size // 2, np.float32),
        band_weights=band_weights.astype(np.float32),
        half_turns=np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32),
        lag_gain=(1 / hann_autocorrelation).astype(np.float32),
        lag_cost=(_OCTAVE_COST * octaves).astype(np.float32),
    )


@kernel(inner=True)
def _cosine_transform(power: Array, window: Window, frame: Array) -> None:
    """Replace a power spectrum by c[m] / c[0] × lag_gain[m], where c[m] = Σ amplitude[k] cos(πkm / n).

    One real FFT of only n points does it. If each amplitude is shared between
    places k and n - k as 1/2 ∓ sin(πk / n), bin j has the real part c[2j] and the imaginary part
    c[2j - 1] - c[2j + 1].
    """
    turns, order = window.fft_plan
    bins = window.band_weights.size
    total = odd = splat(0.0, frame)
    put(frame, 0, 0.0)  # the band holds neither of the spectrum's ends
    put(frame, bins, 0.0)
    for k in range(1, bins):
        amplitude = sqrt(get(power, k)) * broadcast(window.band_weights, k)
        cosine, sine = broadcast(window.half_turns, 2 * k), broadcast(window.half_turns, 2 * k + 1)
        put(frame, k, amplitude * (0.5 - sine))
        put(frame, 2 * bins - k, amplitude * (0.5 + sine))
        total += amplitude
        odd = fma(amplitude, cosine, odd)
    fft(frame, order.size, turns)
    scale = 1.0 / total
    for lag in range(0, window.lag_gain.size, 2):
        twice_real, twice_imaginary, _, _ = real_bins(frame, window.fft_plan, lag // 2)
        odd = fma(twice_imaginary, -0.5, odd)  # c[-1] equals c[1], where this starts
        put(power, lag, 0.5 * twice_real * scale * broadcast(window.lag_gain, lag))
        if lag + 1 < window.lag_gain.size:
            put(power, lag + 1, odd * scale * broadcast(window.lag_gain, lag + 1))


@kernel(inner=True)
def autocorrelate(signal: Array, starts: Array, window: Window, frame: Array, lags: Array) -> None:
    """Fill the block `lags` for the frames at `starts`. `frame` is scratch."""
    length = window.weights.size
    gather(signal, starts, length, window.weights, frame)
    remove_offset(frame, length, window.weights, (length - 1) / 2)
    block_power(frame, length, window.fft_plan, lags)
    _cosine_transform(lags, window, frame)


@kernel(inline=True)
def _keep_best(periods: Array, scores: Array, first: int, period: Vec, score: Vec) -> None:
    """Insert a peak into each lane's peaks, which are sorted best first."""
    for slot in range(first, first + PEAKS):
        old_period, old_score = get(periods, slot), get(scores, slot)
        better = score > old_score
        put(periods, slot, select(better, period, old_period))
        put(scores, slot, select(better, score, old_score))
        period, score = select(better, old_period, period), select(better, old_score, score)


@kernel(inner=True)
def find_peaks(lags: Array, window: Window, periods: Array, scores: Array, first: int) -> None:
    """Write PEAKS periods in samples, and their scores, from slot `first`. Missing peaks score 0."""
    for slot in range(first, first + PEAKS):
        put(periods, slot, 0.5 * _SHORTEST_LAG)
        put(scores, slot, 0.0)
    for lag in range(_SHORTEST_LAG, window.lag_gain.size - 1):
        left, top, right = get(lags, lag - 1), get(lags, lag), get(lags, lag + 1)
        is_peak = (top >= left) & (top > right) & (top > get(scores, first + PEAKS - 1))
        if any_lane(is_peak):
            # The vertex of the parabola through the three values.
            shift = 0.5 * (left - right) / (left - 2.0 * top + right)
            score = fma(0.25 * (right - left), shift, top) - broadcast(window.lag_cost, lag)
            _keep_best(periods, scores, first, 0.5 * (shift + lag), select(is_peak, score, 0.0))
