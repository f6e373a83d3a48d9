"""The vowel in a recording whose label has no times."""

from itertools import pairwise

import numpy as np

import lpcore
from lpcore.checks import Array, Floats
from lpcore.signal.levels import FRAME_RATE, vowel_band_levels
from lpcore.signal.word_vowel import vowel_of_word
from vowels.io.decoding import AudioError
from vowels.schema import Status

# A diphthong or a creak may be found as two peaks. Syllables are stronger, better parted or more.
# Set by hand; bench/test_measure.py gives the rates on words and sentences.
_STRONG, _AUDIBLE = 10.0, 25.0  # dB of energy below the strongest peak
_TREMOR, _CONSONANT = 5.0, 11.0  # dB by which the level dips at most in a held vowel, and in any vowel
_MOST_PEAKS = 3
# The release of a final stop can be as loud as the vowel, but is much shorter.
_LONGEST_RELEASE_FRAMES, _RELEASE_SHARE = 8, 0.4
_LOWEST_RATE = 4000


def _are_syllables(levels: Floats, peaks: Array, start: float, end: float) -> bool:
    """Whether these peaks (n, 2), in frames, are more than the one vowel from start to end."""
    tops = np.array([first + levels[first : last + 1].argmax() for first, last in peaks])
    energies = levels[tops] + 10 * np.log10(peaks[:, 1] - peaks[:, 0])
    smooth = np.convolve(levels, np.full(3, 1 / 3), "same")

    def dip(one: int, other: int) -> float:
        return float(min(smooth[one], smooth[other]) - smooth[one : other + 1].min())

    audible, strong = (tops[energies > energies.max() - depth].tolist() for depth in (_AUDIBLE, _STRONG))
    if 1 + sum(dip(one, other) > _TREMOR for one, other in pairwise(audible)) > _MOST_PEAKS:
        return True
    return any(
        dip(one, other) > (_CONSONANT if start * FRAME_RATE <= one and other <= end * FRAME_RATE else _TREMOR)
        for one, other in pairwise(strong)
    )


def locate_vowel(signal: Array, rate: int) -> tuple[float, float]:
    """The start and end in seconds of a word's one vowel. Raises `AudioError` if there are several."""
    if rate < _LOWEST_RATE:
        raise AudioError(
            Status.RATE_TOO_LOW.because(f"{rate:,} Hz, and finding a vowel needs {_LOWEST_RATE:,}")
        )
    if signal.dtype.kind == "f":  # so that powers neither overflow nor vanish
        signal = np.nan_to_num(signal, posinf=0, neginf=0)
        signal /= abs(signal).max()
    start, end = map(float, vowel_of_word(signal, rate))
    peaks = lpcore.find_vowels(signal, rate) * FRAME_RATE // rate
    lengths = peaks[:, 1] - peaks[:, 0]
    if len(peaks) > 1 and lengths[-1] <= min(_LONGEST_RELEASE_FRAMES, _RELEASE_SHARE * lengths[:-1].sum()):
        if start * FRAME_RATE < peaks[-2, 1] < peaks[-1, 0] < end * FRAME_RATE:
            end = float(peaks[-2, 1]) / FRAME_RATE
        peaks = peaks[:-1]
    if len(peaks) > 1 and _are_syllables(vowel_band_levels(signal, rate), peaks, start, end):
        raise AudioError(Status.SEVERAL_VOWELS)
    return start, end
