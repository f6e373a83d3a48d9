"""Where the vowel is in a recording of one word. Unlike `find_vowels`, this answers even in heavy noise."""

import numpy as np

from lpcore.checks import Floats
from lpcore.lp.framing import frames
from lpcore.lp.spectra import power_spectrum

_WINDOW, _HOP = 0.016, 0.005  # seconds
_BAND = 300, 3000  # hertz: above a voice bar, below most frication
_LOUD_FRAMES = 7  # the peak is the level that so many frames reach, which a click's do not
_THRESHOLD = 0.3  # of the way from the background to the peak


def vowel_of_word(signal: Floats, rate: int) -> tuple[float, float]:
    """The start and end in seconds of the longest loud stretch, bridging short dips."""
    length, hop = round(_WINDOW * rate), round(_HOP * rate)
    if len(signal) < 4 * length:
        return 0.0, len(signal) / rate
    power = power_spectrum(frames(signal, length, hop), window="hamming")
    low, high = (round(edge / rate * 2 * (power.shape[1] - 1)) for edge in _BAND)
    amplitudes = np.sqrt(power[:, low:high])
    level = np.convolve(amplitudes.mean(axis=1), np.full(3, 1 / 3), "same")
    # Between formants even a vowel is weak, so this stays low where the file holds nothing else.
    quietest = amplitudes[np.argsort(level)[: 1 + len(level) // 10]].mean(axis=0)
    background = np.sort(quietest)[len(quietest) // 2]
    margin = _THRESHOLD * abs(np.sort(level)[-_LOUD_FRAMES] - background)
    # The run with the largest sum. With the cap, length counts for more than loudness.
    totals = np.concatenate([[0], np.minimum(level - background - margin, margin).cumsum()])
    stop = (totals - np.minimum.accumulate(totals)).argmax()
    if not stop:
        return 0.0, len(signal) / rate
    first = totals[:stop].argmin()
    return (first * hop + (length - hop) / 2) / rate, (stop * hop + (length - hop) / 2) / rate
