"""The pitch feature of `plp`: each frame on its own, by the autocorrelation of its first harmonics.

Unlike `lpcore.pitch` it has no voicing decision and no continuity, so it gives a number even in heavy noise.
Saved recognisers were trained on exactly these numbers.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lpcore.checks import Array, Floats
from lpcore.lp.spectra import power_spectrum

_FLOOR, _CEILING = 60.0, 500.0  # hertz
WINDOW = 3 / _FLOOR  # seconds: three periods of the lowest pitch
_LAGS_PER_OCTAVE = 64
_BAND = 1200.0  # hertz
_TOKENS_AT_ONCE = 48

# Each lag, in octaves below the ceiling, with one to spare at either end.
_OCTAVES = np.arange(-1, np.log2(_CEILING / _FLOOR) * _LAGS_PER_OCTAVE + 2) / _LAGS_PER_OCTAVE


class _Analysis(NamedTuple):
    window: Floats
    fft_size: int
    passband: Floats  # (bins,) weights
    to_lags: Floats  # (bins, lags)


@lru_cache(8)
def _analysis(rate: int, dtype: type) -> _Analysis:
    window = np.hanning(round(3 * rate / _FLOOR))
    fft_size = 1 << (len(window) * 5 // 4).bit_length()
    lags = 2**_OCTAVES / _CEILING
    hertz = np.fft.rfftfreq(fft_size, 1 / rate)
    hertz = hertz[hertz < _BAND]
    passband = np.clip(4 - 4 * hertz / _BAND, 0, 1) * np.clip(4 * hertz / _FLOOR - 3, 0, 1)
    # Dividing by the window's own autocorrelation undoes the decay that it causes (Boersma 1993).
    phase = 2 * np.pi * lags * rate / len(window)
    decay = (1 - phase / (2 * np.pi)) * (2 + np.cos(phase)) / 3 + np.sin(phase) / (2 * np.pi)
    to_lags = np.cos(2 * np.pi * np.outer(hertz, lags)) / decay
    return _Analysis(window, fft_size, passband.astype(dtype), to_lags.astype(dtype))


def _pitch(frames: Floats, analysis: _Analysis, octave_cost: float) -> Floats:
    """The pitch of frames (tokens, points, samples), which are overwritten."""
    dtype = analysis.to_lags.dtype
    frames -= frames.mean(axis=-1, keepdims=True)
    power = power_spectrum(frames, size=analysis.fft_size, window=analysis.window, dtype=dtype)
    # Compressing the spectrum keeps one harmonic that a formant lifts from passing for the pitch.
    compressed = np.sqrt(power[..., : len(analysis.passband)] * analysis.passband)
    with np.errstate(invalid="ignore", divide="ignore"):
        compressed /= compressed.sum(axis=-1, keepdims=True)
        # One product for each token, so that its rounding cannot depend on the others.
        score = (compressed @ analysis.to_lags).reshape(-1, len(_OCTAVES))
        score -= (octave_cost * _OCTAVES).astype(dtype)
        inner = score[:, 1:-1]
        peaks = (inner >= score[:, :-2]) & (inner > score[:, 2:])
        best = np.where(peaks, inner, -np.inf).argmax(axis=1) + 1
        # The vertex of the parabola through the best lag and its neighbours.
        before, top, after = np.take_along_axis(score, best[:, None] + (-1, 0, 1), axis=1).T
        octaves = _OCTAVES[best] + (before - after) / (2 * _LAGS_PER_OCTAVE * (before - 2 * top + after))
    return _CEILING * 2 ** -np.where(peaks.any(axis=1), octaves, np.nan)


def frame_pitch(signal: Floats, rate: int, centres: Array, octave_cost: float, dtype: type) -> Floats:
    """The pitch in hertz around samples (tokens, points), each half a `WINDOW` or more inside the signal.

    It is NaN where the autocorrelation has no peak. Every multiple of a period is a period too, so a longer
    lag must do better by `octave_cost` for each octave. The spectra are taken in the precision `dtype`.
    """
    analysis = _analysis(rate, dtype)
    length = len(analysis.window)
    frames, firsts = sliding_window_view(signal, length), centres - (length + 1) // 2
    blocks = np.array_split(firsts, -(-len(firsts) // _TOKENS_AT_ONCE))
    return np.concatenate([_pitch(frames[block], analysis, octave_cost) for block in blocks]).reshape(
        centres.shape
    )
