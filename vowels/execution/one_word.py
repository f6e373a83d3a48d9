"""The vowel in a recording whose label has no times."""

from lpcore.checks import Array
from lpcore.signal.vowel_finding import find_vowel


def locate_vowel(signal: Array, rate: int) -> tuple[float, float]:
    """The start and end in seconds."""
    start, end = find_vowel(signal, rate)
    return float(start), float(end)
