"""The names that a table's columns may go by."""

from collections.abc import Sequence
from typing import NamedTuple

from vowels.corpus.tables.measurements import has_formants
from vowels.corpus.tables.times import Times, find_times, time_header
from vowels.io.cells import Cells
from vowels.io.text import listing
from vowels.schema import formant_column, header_key

# Best first, as `header_key` spells them.
_FILE = ("file", "filename", "file_name", "path", "filepath", "file_path", "audio", "wav")
_LABEL = ("label", "vowel", "phone", "phoneme", "class", "y")
_SPEAKER = ("speaker", "speaker_id")
# With audio, a speaker is pooled over, so these do only in a table of measurements.
_LOOSE_SPEAKER = ("talker", "subject", "participant")
HEADERS = {"file": _FILE, "label": _LABEL, "speaker": _SPEAKER + _LOOSE_SPEAKER}
_KNOWN = frozenset().union(*HEADERS.values())


class Roles(NamedTuple):
    """The columns, if any, that say which token a row is."""

    file: str | None
    times: Times | None
    label: str | None
    speaker: str | None

    @property
    def columns(self) -> set[str | None]:
        return {self.file, *(self.times.columns if self.times else ()), self.label, self.speaker}


def is_known(name: str) -> bool:
    """Whether a cell looks like one of the headers that mean something here."""
    return header_key(name) in _KNOWN or bool(formant_column(name) or time_header(name))


def find_column(cells: Cells, names: Sequence[str]) -> str | None:
    """The column with the first of these names, exactly or else in any spelling."""
    for name in names:
        found = [column for column in cells.columns if column == name]
        found = found or [column for column in cells.columns if header_key(column) == header_key(name)]
        if len(found) > 1:
            raise ValueError(f"{cells.name}: both {found[0]!r} and {found[1]!r} could be the column {name!r}")
        if found:
            return found[0]
    return None


def named_column(cells: Cells, name: str) -> str:
    """The column that the user asked for."""
    if (column := find_column(cells, [name])) is None:
        raise ValueError(f"{cells.name} has no column {name!r}; its columns are {listing(cells.columns)}")
    return column


def lists_tokens(cells: Cells) -> bool:
    """Whether a table beside audio says what to measure, unlike a list of speakers or our own output."""
    keys = set(map(header_key, cells.columns))
    if keys.issuperset({"token", "status"}):
        return False
    return not keys.isdisjoint({*_FILE, "label", "vowel", "phone", "phoneme", "start"}) or has_formants(keys)


def find_roles(cells: Cells, label: str | None, speaker: str | None) -> Roles:
    """The usual columns, or those that `label` and `speaker` name."""
    file = find_column(cells, _FILE)
    speakers = _SPEAKER if file else HEADERS["speaker"]
    return Roles(
        file,
        find_times(cells) if file else None,
        find_column(cells, _LABEL) if label is None else named_column(cells, label),
        find_column(cells, speakers) if speaker is None else named_column(cells, speaker),
    )
