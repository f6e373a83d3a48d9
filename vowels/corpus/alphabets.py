"""Which labels are vowels, in ARPAbet and in IPA."""

import re
import unicodedata
from collections.abc import Iterable

MONOPHTHONGS = ("iy", "ih", "eh", "ey", "ae", "aa", "ah", "ao", "ow", "uh", "uw", "ux", "er")
ARPABET_VOWELS = frozenset([*MONOPHTHONGS, "aw", "ay", "oy", "ax", "ix", "axr", "ax-h"])
SYLLABIC = ARPABET_VOWELS | {"el", "em", "en", "eng"}

# The letters of the IPA vowel chart, then Praat's backslash spellings of them.
_IPA_VOWEL = (
    r"(?:[iyɨʉɯuɪʏʊeøɘɵɤoəɛœɜɞʌɔæɐaɶɑɒɚɝᵻᵿ]"
    r"|\\(?:i-|u-|mt|ic|yc|hs|o/|e-|o-|rh|sw|ef|oe|er|kb|vt|ct|ae|at|Oe|as|ab|sr))"
)
# More vowels and off-glides, modifier letters (length, tone), diacritics, and length or tone typed in ASCII.
_IPA_REST = r"(?:[jwɥɰɹ\u02b0-\u036f\u1dc0-\u1dff‿:0-9]|\\:f)"
_IPA = re.compile(f"{_IPA_VOWEL}(?:{_IPA_VOWEL}|{_IPA_REST})*")
_IPA_STRESS = {"ˈ": 1, "ˌ": 2}


def split_stress(label: str) -> tuple[str, int | None]:
    """A label without its ARPAbet stress digit or leading IPA stress mark, and that stress."""
    if label[-1:] in ("0", "1", "2") and label[:-1].lower() in SYLLABIC:
        return label[:-1], int(label[-1])
    if label[:1] in _IPA_STRESS and label[1:]:
        return label[1:], _IPA_STRESS[label[0]]
    return label, None


def is_vowel(phone: str, alphabet: str) -> bool:
    """Whether a label without stress is a vowel of "ARPAbet" or "IPA"."""
    if alphabet == "ARPAbet":
        return phone.lower() in ARPABET_VOWELS
    return bool(_IPA.fullmatch(unicodedata.normalize("NFD", phone)))


def choose_alphabet(counts: Iterable[tuple[str, int]]) -> str:
    """The alphabet that most of the vowels among these counted phones are written in."""
    arpabet = ipa = 0
    for phone, count in counts:
        if is_vowel(phone, "ARPAbet"):
            arpabet += count
        elif phone != "y" and is_vowel(phone, "IPA"):  # y is a letter of both
            ipa += count
    return "ARPAbet" if arpabet > ipa else "IPA"


def is_consonant(label: str) -> bool:
    """Whether a label is plainly a consonant or a pause, whatever its alphabet."""
    return bool(re.fullmatch("[b-df-hj-np-tw-xz]{1,3}|pau|epi|sil|h#", label.lower()))
