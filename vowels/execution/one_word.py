"""The vowel in a recording whose label has no times."""

from itertools import pairwise

import numpy as np

import lpcore
from lpcore.checks import Array
from lpcore.signal.levels import FRAME_RATE, vowel_band_levels
from lpcore.signal.vowel_finding import find_vowel
from vowels.io.decoding import AudioError
from vowels.schema import Status

# A diphthong or a creak may be found as two peaks, and a final stop's release as a weak third. Syllables are
# stronger, better parted or more. Set by hand; bench/test_measure.py gives the rates on words and sentences.
_STRONG, _AUDIBLE = 10.0, 15.0  # dB of energy below the strongest peak
_CONSONANT = 12.0  # dB by which the level dips between two syllables
_MOST_PEAKS = 3
_LOWEST_RATE = 4000


def _has_several_vowels(signal: Array, rate: int, start: float, end: float) -> bool:
    peaks = lpcore.find_vowels(signal, rate) * FRAME_RATE // rate
    if len(peaks) < 2:
        return False
    levels = vowel_band_levels(signal, rate)
    tops = np.array([first + levels[first : last + 1].argmax() for first, last in peaks])
    energies = levels[tops] + 10 * np.log10(peaks[:, 1] - peaks[:, 0])
    if (energies > energies.max() - _AUDIBLE).sum() > _MOST_PEAKS:
        return True
    for one, other in pairwise(tops[energies > energies.max() - _STRONG].tolist()):
        is_outside = one < start * FRAME_RATE or other > end * FRAME_RATE
        dip = (
            min(levels[one], levels[other])
            - np.convolve(levels, np.full(3, 1 / 3), "same")[one : other + 1].min()
        )
        if is_outside or dip > _CONSONANT:
            return True
    return False


def locate_vowel(signal: Array, rate: int) -> tuple[float, float]:
    """The start and end in seconds of a word's one vowel. Raises `AudioError` if there are several."""
    if rate < _LOWEST_RATE:
        raise AudioError(
            Status.RATE_TOO_LOW.because(f"{rate:,} Hz, where finding a vowel needs {_LOWEST_RATE:,}")
        )
    start, end = find_vowel(signal, rate)
    if _has_several_vowels(signal, rate, start, end):
        raise AudioError(Status.SEVERAL_VOWELS)
    return float(start), float(end)
