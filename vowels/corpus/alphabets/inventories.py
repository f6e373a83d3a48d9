"""Which labels are vowels, in ARPAbet, IPA, SAMPA and X-SAMPA, pinyin and Wells's lexical sets.

To an alphabet, a label is a vowel, something that is surely no vowel, or foreign. Foreign labels may be
vowels of another alphabet, so their number tells which alphabet a source is in, if any.
"""

import re
from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

from vowels.corpus.alphabets.praat_symbols import to_unicode

MONOPHTHONGS = ("iy", "ih", "eh", "ey", "ae", "aa", "ah", "ao", "ow", "uh", "uw", "ux", "er")
ARPABET_VOWELS = frozenset([*MONOPHTHONGS, "aw", "ay", "oy", "ax", "ix", "axr", "ax-h"])
SYLLABIC = ARPABET_VOWELS | {"el", "em", "en", "eng"}

# What aligners and corpora write where nobody speaks.
_PAUSE = re.compile(
    r"|[#_.*-]+|h#|<p:?>|<eps>|<nib>"
    r"|[<{\[(+]?(?:s?sil(?:ence|[be])?|sp|sl|pause|pau|ns|nsn|noise|br|brth|breath|iver|[be]_trans)[>}\])+]?",
    re.IGNORECASE,
)
# Not phones in any alphabet: tags in brackets, remarks, and marks of unknown speech.
_TAG = re.compile(r"""[<{\[(+].+[>}\])+]|.+[\s"].*|spn|unk|oov|epi|[?!]+""", re.IGNORECASE | re.DOTALL)
_WORD = "(?!..?_.$)[A-Za-z_]{4,}"  # such as LAUGH or VOCNOISE, but not Kaldi's phone ah_B


class Kind(IntEnum):
    """What a label is to an alphabet."""

    VOWEL = 0
    OTHER = 1
    FOREIGN = 2


class Alphabet(NamedTuple):
    """vowel and other match whole labels without their stress. stress_marks may lead a label."""

    name: str
    vowel: re.Pattern[str]
    other: re.Pattern[str]
    stress_marks: Mapping[str, int] = {"ˈ": 1, "ˌ": 2, "\\'1": 1, "\\'2": 2}
    stress_digits: bool = False

    def split_stress(self, label: str) -> tuple[str, int | None]:
        """A label without its stress, and that stress: 1 for primary, 2 for secondary, 0 for unstressed."""
        if self.stress_digits and label[-1:] in ("0", "1", "2") and label[:-1].lower() in SYLLABIC:
            return label[:-1], int(label[-1])
        for mark, stress in self.stress_marks.items():
            if label.startswith(mark) and label != mark:
                return label.removeprefix(mark), stress
        return label, None

    def kind(self, label: str) -> Kind:
        """What a label, as it is written, is in this alphabet."""
        phone = to_unicode(self.split_stress(label)[0])
        if self.vowel.fullmatch(phone):
            return Kind.VOWEL
        if self.other.fullmatch(phone) or is_pause(phone) or _TAG.fullmatch(phone):
            return Kind.OTHER
        return Kind.FOREIGN


_ARPABET_VOWEL = "|".join(sorted(ARPABET_VOWELS))
ARPABET = Alphabet(
    "ARPAbet",
    re.compile(f"(?:{_ARPABET_VOWEL})n?", re.IGNORECASE),  # Buckeye marks nasalised vowels with an n
    re.compile(f"[b-df-hj-np-tv-z]+|el|em|en|eng|{_WORD}", re.IGNORECASE),
    stress_digits=True,
)

# The vowel chart; then letters of older and Sinological use, and look-alikes that people type.
_IPA_LETTERS = "iyɨʉɯuɪʏʊeøɘɵɤoəɛœɜɞʌɔæɐaɶɑɒɚɝᵻᵿ" + "ɩɷɿʅᴀᴇǝεα"
# Length, tone, diacritics and raised letters.
_IPA_MODIFIERS = "\u02b0-\u036f\u1d2c-\u1d6a\u1d9b-\u1dffⁿⁱ⁰¹²³⁴-⁹\ua700-\ua71f"
_OTHER_SCRIPTS = "\u0400-\u1cff\u2e80-\ua6ff\ua800-\U0010ffff"
IPA = Alphabet(
    "IPA",
    re.compile(f"[ʰʱˀʲʷⁿ]?[jwɥ]?[{_IPA_LETTERS}][{_IPA_LETTERS}{_IPA_MODIFIERS}jwɥɰɹ‿:0-9]*"),
    # No vowel letter of IPA or SAMPA, but for the y of spellings such as ny.
    re.compile(f"(?![0-9])[^{_IPA_LETTERS}AEIOUYVQ@{{}}&{_OTHER_SCRIPTS}]+y?|{_WORD}"),
)

# X-SAMPA (Wells 1995) includes the SAMPA of each language, save Swedish u0. `_` starts a diacritic or tone.
_SAMPA_LETTER = r"(?:u0|[IU@3]\\|[aeiouyAEIOUYVQ@{}&1236789]|M(?!\\))"
_SAMPA_MODIFIER = r"(?::\\?+|[~`]|_[^\s_][\\0-9]*+)"
# Capitals could spell any ARPAbet vowel, but only OY is in use.
_NOT_ARPABET = f"(?!(?!OY$)(?:{_ARPABET_VOWEL.upper()})[012]?$)"
SAMPA = Alphabet(
    "SAMPA",
    re.compile(f"{_NOT_ARPABET}[jwH?]?{_SAMPA_LETTER}(?:{_SAMPA_LETTER}|{_SAMPA_MODIFIER}|[jwH]|r\\\\)*"),
    re.compile(rf"(?:M\\|[b-df-hj-np-tv-xzB-DF-HJ-LNPR-TWXZ45?!|=<>\\'-]|{_SAMPA_MODIFIER})+y?|{_WORD}"),
    stress_marks={'"': 1, "'": 1, "%": 2},
)

# v stands for ü, and ix, iy or iz for the i after a sibilant.
_PINYIN_FINAL = "(?:i[xyz]|(?:[aeiouv][\u0300-\u030c]*){1,3}(?:ng?)?r?)"
_PINYIN_INITIAL = re.compile(f"[b-df-hj-np-tw-z]+|[zcs]h|(?![aeiouv]){_WORD}")
PINYIN = Alphabet("pinyin", re.compile(f"{_PINYIN_FINAL}(?:_?[0-5])?"), _PINYIN_INITIAL)
_PINYIN_WITH_TONES = PINYIN._replace(vowel=re.compile(f"{_PINYIN_FINAL}_?[0-5]"))

_LEXICAL_SETS = """KIT DRESS TRAP LOT STRUT FOOT BATH CLOTH NURSE FLEECE FACE PALM THOUGHT GOAT GOOSE PRICE
    CHOICE MOUTH NEAR SQUARE START NORTH FORCE CURE happY lettER commA"""  # Wells (1982)
WELLS = Alphabet(
    "Wells's lexical sets",
    re.compile("|".join(f"{name}|{name.upper()}" for name in _LEXICAL_SETS.split())),
    re.compile("[b-df-hj-np-tv-z]{1,3}", re.IGNORECASE),
)

# Where several alphabets know every label, the first is taken. `aa y` is ARPAbet and `a1 y` is pinyin, in
# both of which y is a consonant; `a y` is IPA, in which it is a vowel.
ALPHABETS = (ARPABET, _PINYIN_WITH_TONES, IPA, SAMPA, PINYIN, WELLS)


def is_pause(label: str) -> bool:
    """Whether a label says that its speaker is not speaking."""
    return bool(_PAUSE.fullmatch(label))


def is_consonant(label: str) -> bool:
    """Whether a label is plainly a consonant, a pause or a tag. An unknown word may name a vowel."""
    if is_pause(label) or _TAG.fullmatch(label):
        return True
    kinds = {alphabet.kind(label) for alphabet in ALPHABETS}
    return Kind.OTHER in kinds and Kind.VOWEL not in kinds and not re.fullmatch(f"{_WORD}|[0-9]+", label)


def split_stress(label: str) -> tuple[str, int | None]:
    """A label without its ARPAbet stress digit or leading IPA stress mark, and that stress."""
    return ARPABET.split_stress(label)
