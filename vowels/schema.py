"""What our tables say: the one grammar of column names, and the statuses of a token."""

import re
from enum import StrEnum
from typing import Literal, NamedTuple

IDENTITY = ("file", "start", "end", "label", "speaker")


class Status(StrEnum):
    """Whether a user can rely on a token's row and, if not, why. Tables hold these as plain text."""

    OK = "ok"

    # The token table and the label files
    NO_FILE = "no file is named"
    NO_TIMES = "start or end is missing"
    END_BEFORE_START = "end is not after start"
    UNREADABLE_LABELS = "unreadable labels"
    LABELS_DO_NOT_FIT = "the labels do not fit the audio"

    # The audio
    AUDIO_NOT_FOUND = "audio file not found"
    UNREADABLE_AUDIO = "unreadable audio file"
    EMPTY_AUDIO = "the audio file is empty"
    BEFORE_AUDIO = "starts before the audio"
    AFTER_AUDIO = "past the end of the audio"
    TOO_SHORT = "shorter than three samples"
    NOT_FINITE = "samples that are not finite numbers"
    SILENCE = "silence"
    TOO_LONG = "longer than the limit"
    RATE_TOO_LOW = "the sample rate is too low"
    NO_CHANNEL = "no such channel"
    CHANNEL_IN_DOUBT = "the speaker's channel is in doubt"

    # Measurement
    NO_FORMANTS = "no formants at these points: silent, or too near the edge of the audio"
    NO_VOWEL = "no vowel in the sound"
    SEVERAL_VOWELS = "no times are given, and the file holds several vowels"

    # Review and exclusions
    REJECTED = "rejected in review"
    EXCLUDED = "excluded"

    # Normalisation
    NO_SPEAKER = "the speaker is unknown"
    TOO_FEW_TOKENS = "too few tokens of this speaker"
    TOO_FEW_VOWELS = "too few different vowels of this speaker"
    NOT_NORMALIZED = "could not be normalised"
    NO_F1_F2 = "F1 or F2 is missing"

    # Recognition
    NO_LABEL = "no label"
    NO_FEATURES = "every feature is missing"
    UNLIKE_TRAINING = "unlike any vowel in training"

    def because(self, cause: object) -> str:
        """This status with its particular cause, such as `unreadable labels: line 3 has no end`."""
        return f"{self}: {cause}"


class FormantColumn(NamedTuple):
    """What the name of a column of frequencies says.

    number: 0 for f0, 1 for F1, and so on.
    kind: "plain" (`F1`), "point" (`F1_50`), "slice" of a track (`F1_t03`) or "dct" term (`F1_dct0`).
    place: the point as a percentage of the vowel, the slice from 1, or the term from 0. None if plain.
    """

    number: int
    kind: Literal["plain", "point", "slice", "dct"] = "plain"
    place: float | None = None

    @property
    def suffix(self) -> str:
        """What columns that were measured together share: `_50`, `_t03`, `_dct0` or nothing."""
        if self.place is None:
            return ""
        if self.kind == "slice":
            return f"_t{int(self.place):02}"
        if self.kind == "dct":
            return f"_dct{int(self.place)}"
        return f"_{self.place:g}"

    @property
    def name(self) -> str:
        """The name as `measure` spells it."""
        stem = f"F{self.number}" if self.number else "f0"
        return stem + self.suffix


# Matched against `header_key`, in which the decimal point of `F1_12.5` has become an underscore.
_FORMANT = re.compile(
    r"f(?P<number>[0-9])"
    r"(?:_(?:(?P<point>[0-9]+(?:[_p][0-9]+)?)|t(?P<slice>[0-9]+)|dct(?P<dct>[0-9]+)))?"
    r"(?:_hz)?"
)


def header_key(name: object) -> str:
    """A header without its case and punctuation: `Start (s)` is start_s."""
    return re.sub(r"[\W_]+", "_", str(name).lower()).strip("_")


def formant_column(name: object) -> FormantColumn | None:
    """What a header such as `F1`, `f2.50`, `F1 (Hz)` or `F3_t07` names, or None if it is no formant or f0."""
    match = _FORMANT.fullmatch(header_key(name))
    if match is None:
        return None
    number = int(match["number"])
    if match["point"]:
        return FormantColumn(number, "point", float(re.sub("[_p]", ".", match["point"])))
    if match["slice"]:
        return FormantColumn(number, "slice", int(match["slice"]))
    if match["dct"]:
        return FormantColumn(number, "dct", int(match["dct"]))
    return FormantColumn(number)


def point_name(share: float) -> str:
    """The ending of a column measured at this share of the vowel: 0.2 is `20` and 0.125 is `12.5`."""
    return f"{round(100 * share, 2):g}"
