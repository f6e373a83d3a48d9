"""Phonetic alphabets. A new one is an `Alphabet` in `inventories`, and an entry in `ALPHABETS`."""

from vowels.corpus.alphabets.inventories import (
    ALPHABETS,
    ARPABET,
    ARPABET_VOWELS,
    IPA,
    MONOPHTHONGS,
    SYLLABIC,
    Alphabet,
    Kind,
    is_consonant,
    is_pause,
    split_stress,
)
from vowels.corpus.alphabets.praat_symbols import to_unicode

__all__ = [
    "ALPHABETS",
    "ARPABET",
    "ARPABET_VOWELS",
    "IPA",
    "MONOPHTHONGS",
    "SYLLABIC",
    "Alphabet",
    "Kind",
    "is_consonant",
    "is_pause",
    "split_stress",
    "to_unicode",
]
