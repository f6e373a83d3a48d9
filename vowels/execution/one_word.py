"""The vowel in a recording whose label has no times."""

import numpy as np

import lpcore
from lpcore.checks import Array, Floats
from lpcore.signal.levels import FRAME_RATE, vowel_band_levels
from lpcore.signal.vowel_finding import find_vowel
from vowels.io.decoding import AudioError
from vowels.schema import Status

# A diphthong or a creak may be found as two peaks, and a final stop's release as a weak third. Syllables are
# stronger, further apart or more. Set by hand; bench/test_measure.py gives the rates on words and sentences.
_STRONG, _AUDIBLE = 10.0, 15.0  # dB of energy below the strongest peak
_CONSONANT_SECONDS = 0.08
_MOST_PEAKS = 3
_LOWEST_RATE = 4000


def _has_several_vowels(signal: Array, rate: int, start: float, end: float) -> bool:
    peaks: Floats = lpcore.find_vowels(signal, rate) / rate
    if len(peaks) < 2:
        return False
    levels = vowel_band_levels(signal, rate)
    energies = np.array([levels[first : last + 1].max() for first, last in (peaks * FRAME_RATE).astype(int)])
    energies += 10 * np.log10(peaks[:, 1] - peaks[:, 0])
    strong = peaks[energies > energies.max() - _STRONG]
    middles = strong.mean(axis=1)
    return bool(
        (energies > energies.max() - _AUDIBLE).sum() > _MOST_PEAKS
        or (len(strong) > 1 and ((middles < start) | (middles > end)).any())
        or (strong[1:, 0] - strong[:-1, 1] >= _CONSONANT_SECONDS).any()
    )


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
