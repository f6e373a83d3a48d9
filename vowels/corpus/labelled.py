"""From recordings with label files to a token table.

Files are parsed one by one; vowels, words, stress and neighbours are then found for all of them at once.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import splitext
from typing import NamedTuple

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.corpus import context
from vowels.corpus.alphabets import ARPABET, MONOPHTHONGS, Kind
from vowels.corpus.intervals import Intervals, as_text, pick
from vowels.corpus.labels import FORMATS, timit
from vowels.corpus.labels.base import Request, Track
from vowels.corpus.options import Options
from vowels.corpus.phones import Phones, interpret, matching_phones
from vowels.corpus.scan import Recording, Scan, audio_of
from vowels.corpus.source import Source, Unread, split_selection
from vowels.corpus.speakers import find_speakers
from vowels.corpus.token_ids import token_ids
from vowels.io.text import counted, has_valid_name, listing

_FILES_NAMED, _LABELS_NAMED = 3, 80


@dataclass
class _Parsed:
    """All label files of a source. The first three lists have an entry for each track."""

    tracks: list[Track] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    from_timit: list[bool] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)  # `row` counts tracks, until the tokens are known
    grid_lengths: dict[str, float] = field(default_factory=dict)
    label_files: list[str] = field(default_factory=list)
    unlabelled: list[str] = field(default_factory=list)
    word_faults: list[str] = field(default_factory=list)


class _Selection(NamedTuple):
    """Which phones are tokens, which are vowels for the speakers' statistics, and the rule in words."""

    chosen: Array
    vowels: Array
    rule: str


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _reason(file: str, error: Exception) -> str:
    return _printable(f"{file}: {getattr(error, 'strerror', error)}")


def _parse_recording(root: str, recording: Recording, options: Options, parsed: _Parsed) -> bool:
    """Add a recording's tracks, or its fault. Returns whether it has labels."""
    suffixes = (suffix for suffix in FORMATS if FORMATS[suffix].has_tiers or options.tier is None)
    if (suffix := next(filter(recording.__contains__, suffixes), None)) is None:
        return False
    word_file = recording.get(FORMATS[suffix].word_suffix or "")
    # Labels with no audio keep their rows, under the name that the audio should have.
    file = audio_of(recording) or splitext(recording[suffix])[0] + ".wav"

    def path(name: str) -> str:
        return os.path.join(root, name)  # noqa: PTH118 (several times faster)

    words = word_file and path(word_file)
    request = Request(path(file), path(recording[suffix]), words, options.tier, options.word_tier)
    try:
        if not has_valid_name(file):
            raise ValueError("its name is not valid UTF-8; rename it")
        labels = FORMATS[suffix].read(request)
    except (ValueError, OSError) as error:
        parsed.unread.append(Unread(len(parsed.tracks), _printable(file), _reason(recording[suffix], error)))
        return True
    if labels is None:
        return False
    parsed.tracks += labels.tracks
    parsed.files += [file] * len(labels.tracks)
    parsed.from_timit += [suffix == ".phn"] * len(labels.tracks)
    if labels.length is not None:
        parsed.grid_lengths[file] = labels.length
    if word_file and labels.word_fault:
        parsed.word_faults.append(_reason(word_file, labels.word_fault))
    return True


def _why_no_vowels(phones: Phones) -> str:
    """Why no phone was taken, and what to do."""
    symbols = phones.symbols
    there = listing(sorted({symbol.written for symbol in symbols} - {""}), 100)
    foreign = [symbol for symbol in symbols if symbol.kind == Kind.FOREIGN]
    if foreign and any(symbol.kind == Kind.VOWEL for symbol in symbols):
        strangers = listing((symbol.written for symbol in foreign), 5)
        cause = f"the labels are in no known alphabet ({foreign[0].alphabet.name} lacks {strangers})"
    elif any(symbol.kind == Kind.VOWEL for symbol in symbols):
        cause = "no label is one of the 13 monophthongs that are taken from .phn files"
    else:
        cause = "no label is a vowel in ARPAbet, IPA, SAMPA or pinyin"
    return f"{cause}; labels= can choose from {there}"


def _select(parsed: _Parsed, intervals: Intervals, phones: Phones, pattern: str | None) -> _Selection:
    in_arpabet = np.array([symbol.alphabet is ARPABET for symbol in phones.symbols], bool)[phones.codes]
    monophthong = np.array([symbol.label.lower() in MONOPHTHONGS for symbol in phones.symbols], bool)
    as_timit = np.array(parsed.from_timit)[intervals.tier] & in_arpabet
    vowels = np.where(as_timit, monophthong[phones.codes], phones.are(Kind.VOWEL))
    vowels &= phones.recognised[intervals.tier]
    if pattern is not None:
        return _Selection(matching_phones(pattern, phones), vowels, f"labels that match {pattern!r}")
    if not vowels.any():
        raise ValueError(_why_no_vowels(phones))
    rules = ["the 13 monophthongs of .phn files"] if (vowels & as_timit).any() else []
    alphabets = {phones.symbols[code].alphabet.name for code in pd.unique(phones.codes[vowels & ~as_timit])}
    rules += [f"the vowels of {name}" for name in sorted(alphabets)]
    return _Selection(vowels, vowels, " and ".join(rules))


def _tabulate(
    root: Path, dictionary: Path | None, parsed: _Parsed, intervals: Intervals, phones: Phones, rows: Array
) -> pd.DataFrame:
    """The table of these phones, with no speakers yet."""
    track = intervals.tier[rows]
    words = Intervals([track.words for track in parsed.tracks])
    word_of = context.containing_words(words, intervals)
    stress = np.array([symbol.stress for symbol in phones.symbols], float)[phones.codes]
    if any(parsed.from_timit) and (dictionary := dictionary or timit.find_dictionary(root)):
        unmarked = np.array(parsed.from_timit)[intervals.tier] & np.isnan(stress)
        stress = np.where(unmarked, context.dictionary_stress(intervals, words, word_of, dictionary), stress)

    files = as_text(parsed.files, track)
    owners = as_text((track.owner for track in parsed.tracks), track)
    starts, ends = intervals.starts[rows] + 0.0, intervals.ends[rows]  # -0 becomes 0
    # An id names its tier only where it must, so that a table of the same times gives the same ids.
    id_tiers = np.where(context.coincidences(parsed.tracks, intervals, rows), owners, np.array(None))
    recordings = [*parsed.files, *(fault.file for fault in parsed.unread), *parsed.unlabelled]
    columns = {
        "file": files,
        "start": starts,
        "end": ends,
        "label": as_text((symbol.label for symbol in phones.symbols), phones.codes[rows]),
        "token": token_ids(root, files, starts, ends, id_tiers, recordings=recordings),
        "word": as_text(words.names, pick(words.codes, word_of[rows])),
        "stress": pd.array(stress[rows], dtype="Int64"),
        **context.neighbouring_phones(intervals, phones, rows),
        **context.word_context(words, word_of, phones, rows),
        "overlap": pd.array(context.overlaps(parsed.tracks, intervals, rows), dtype="boolean"),
    }
    if any(track.owner for track in parsed.tracks):
        columns["tier"] = owners
    for name, values in timit.describe_files(root, parsed.files).items():
        columns[name] = as_text(values, track)
    return pd.DataFrame(columns)


def _spelled(phones: Phones, among: Array) -> str:
    """The distinct labels of these phones, in order, for the summary."""
    used = sorted({phones.symbols[code].label[:20] for code in pd.unique(phones.codes[among])} - {""})
    return " ".join(used if len(used) <= _LABELS_NAMED else [*used[:_LABELS_NAMED], "..."])


def _left_out(parsed: _Parsed, scan: Scan, empty: Sequence[str]) -> list[str]:
    """The summary's lines on files that gave no tokens."""
    lines = []
    for names, noun, what in (
        (empty, "file", "with no such token"),
        (parsed.unlabelled, "audio file", "with no labels"),
        (scan.closed, "folder", "could not be opened"),
    ):
        if names:
            lines.append(f"{counted(len(names), noun)} {what}: {listing(names, _FILES_NAMED)}.")
    if parsed.unlabelled and not all(map(audio_of, scan.recordings)):
        lines.append(
            "Some labels have no audio beside them. If they lie in a folder of their own, pass labels_from=."
        )
    label_faults = [fault.reason for fault in parsed.unread]
    for reasons, noun in ((label_faults, "label file"), (parsed.word_faults, "word file")):
        if reasons:
            lines.append(f"{counted(len(reasons), noun)} could not be read:")
            lines += [f"  {reason}" for reason in reasons[:_FILES_NAMED]]
    return lines


def read_labelled(root: Path, scan: Scan, options: Options) -> Source | None:
    """The tokens of the recordings that have labels, or None if none has. A bad file costs only itself."""
    parsed = _Parsed()
    for recording in scan.recordings:
        if _parse_recording(str(root), recording, options, parsed):
            parsed.label_files += recording.values()
        elif audio := audio_of(recording):
            parsed.unlabelled.append(audio)
    if not parsed.grid_lengths and not parsed.unread:
        options.refuse("tier", "word_tier", because="the source has no TextGrids")
    if not parsed.tracks:
        if not parsed.unread:
            return None
        reason, others = parsed.unread[0].reason, len(parsed.unread) - 1
        raise ValueError(
            f"{reason} (nor could {counted(others, 'other label file')} be read)" if others else reason
        )
    options.refuse("label", "speaker", "features", "sheet", because="the source is not a table")

    intervals = Intervals([track.phones for track in parsed.tracks])
    phones = interpret(intervals)
    selection = _select(parsed, intervals, phones, options.labels)
    if options.labels is None:
        for track in np.flatnonzero(~phones.recognised).tolist():
            reason = f"{parsed.files[track]}: its labels are in no known alphabet"
            parsed.unread.append(Unread(track, parsed.files[track], reason))
    speakers = find_speakers(
        root, parsed.files, [track.owner for track in parsed.tracks], options.speaker_from
    )

    rows = np.flatnonzero(selection.chosen | selection.vowels)
    table = _tabulate(root, scan.dictionary, parsed, intervals, phones, rows)
    table.insert(table.columns.get_loc("token"), "speaker", as_text(speakers.names, intervals.tier[rows]))
    tokens, unselected = split_selection(table, selection.chosen[rows])

    rules = [f"Tokens: {selection.rule} ({_spelled(phones, selection.chosen)})."]
    if options.labels is None and (foreign := _spelled(phones, phones.are(Kind.FOREIGN))):
        rules.append(f"Not known, and not taken unless labels= asks: {foreign}")
    rules += speakers.summary
    empty = set(parsed.files).difference(tokens["file"].unique(), (fault.file for fault in parsed.unread))
    rules += _left_out(parsed, scan, sorted(empty))
    token_tracks = intervals.tier[selection.chosen]
    unread = [fault._replace(row=int(np.searchsorted(token_tracks, fault.row))) for fault in parsed.unread]
    return Source(
        tokens,
        root,
        rules=tuple(rules),
        unread=tuple(sorted(unread, key=lambda fault: fault.row)),
        label_files=tuple(parsed.label_files),
        speaker_doubt=speakers.doubt,
        unselected=unselected,
        grid_lengths=parsed.grid_lengths,
    )
