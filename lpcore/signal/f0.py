"""Fundamental frequency, from the autocorrelation of the band that holds the first harmonics."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from lpcore import checks
from lpcore.checks import Floats
from lpcore.lp.framing import frames
from lpcore.lp.spectra import power_spectrum
from lpcore.parallel import run_blocks

__all__ = ["pitch"]

_PERIODS = 3  # of the lowest pitch, in one window
_LAGS_PER_OCTAVE = 64
_BAND = 1200.0  # hertz
# Every multiple of a period is a period too, so a longer lag must do better by this much per octave.
_OCTAVE_COST = 0.06


@lru_cache(8)
def _tables(rate: float, floor: float, ceiling: float) -> tuple[Floats, int, Floats, Floats, Floats]:
    """The window, the FFT size, each bin's weight, the cosines from bins to lags, and the lags in octaves."""
    window = np.hanning(round(_PERIODS * rate / floor))
    size = 1 << (len(window) * 5 // 4).bit_length()
    octaves = np.arange(-1, np.log2(ceiling / floor) * _LAGS_PER_OCTAVE + 2) / _LAGS_PER_OCTAVE
    lags = 2**octaves / ceiling
    band = max(_BAND, 2 * ceiling)
    hertz = np.fft.rfftfreq(size, 1 / rate)
    hertz = hertz[hertz < band]
    weights = np.clip(4 - 4 * hertz / band, 0, 1) * np.clip(4 * hertz / floor - 3, 0, 1)
    # Dividing by the window's own autocorrelation undoes the decay that it causes (Boersma 1993).
    phase = 2 * np.pi * lags * rate / len(window)
    decay = (1 - phase / (2 * np.pi)) * (2 + np.cos(phase)) / 3 + np.sin(phase) / (2 * np.pi)
    return window, size, weights, np.cos(2 * np.pi * np.outer(hertz, lags)) / decay, octaves


def pitch(
    signal: ArrayLike,
    rate: float,
    times: ArrayLike,
    *,
    floor: float = 60.0,
    ceiling: float = 500.0,
    voicing: float = 0.45,
) -> Floats:
    """The fundamental frequency in Hz at each time, each judged on its own; NaN where there is no voice.

    signal: (samples,). rate: samples per second. times: any shape, in seconds; the result has that shape.
    floor, ceiling: the range to search, in Hz. The window spans three periods of the floor, and is moved
        inwards where it would pass an end of the signal.
    voicing: the least correlation, from 0 to 1, of a period with the next that counts as voiced.
    """
    samples, rate = checks.mono(signal), checks.sample_rate(rate)
    floor = checks.number(floor, "floor (in hertz)", 20, rate / 8)
    ceiling = checks.number(ceiling, "ceiling (in hertz)", floor + 1, min(rate / 4, 5000))
    voicing = checks.number(voicing, "voicing", 0, 1)
    centres = checks.real_array(np.atleast_1d(times), "times").ravel() * rate
    window, size, weights, cosines, octaves = _tables(rate, floor, ceiling)
    inside = (centres >= 0) & (centres <= len(samples))
    if len(samples) < len(window):
        samples = np.pad(samples, (len(window) - len(samples) + 1) // 2)
    starts = np.clip(centres[inside] - len(window) / 2, 0, len(samples) - len(window)).astype(np.int64)
    found = np.empty(len(starts))

    def work(first: int, last: int) -> None:
        cut = frames(samples, len(window), 1)[starts[first:last]]
        power = power_spectrum(cut - cut.mean(1, keepdims=True), size=size, window=window)
        power = power[:, : len(weights)] * weights
        with np.errstate(invalid="ignore", divide="ignore"):
            # Compressing the spectrum keeps one harmonic that a formant lifts from passing for the pitch.
            flattened = np.sqrt(power)
            score = flattened @ cosines / flattened.sum(1, keepdims=True) - _OCTAVE_COST * octaves
            peaks = (score[:, 1:-1] >= score[:, :-2]) & (score[:, 1:-1] > score[:, 2:])
            best = np.where(peaks, score[:, 1:-1], -np.inf).argmax(1) + 1
            before, top, after = score[np.arange(len(best))[:, None], best[:, None] + (-1, 0, 1)].T
            octave = octaves[best] + (before - after) / (2 * _LAGS_PER_OCTAVE * (before - 2 * top + after))
            strength = np.vecdot(power, cosines.T[best]) / power.sum(1)
        voiced = peaks.any(1) & (np.maximum(strength, 0) >= voicing)
        found[first:last] = ceiling * 2 ** -np.where(voiced, octave, np.nan)

    run_blocks(work, len(starts), 8.0 * size)
    result = np.full(len(centres), np.nan)
    result[inside] = found
    return result.reshape(np.shape(times))
