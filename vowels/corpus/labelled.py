"""From recordings with .phn or TextGrid labels to a token table.

Files are parsed one by one; vowels, words, stress and neighbours are then found for all of them at once.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from posixpath import basename, dirname, splitext
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vowels.corpus.alphabets import MONOPHTHONGS, SYLLABIC, choose_alphabet, is_vowel, split_stress
from vowels.corpus.labels import timit
from vowels.corpus.labels.textgrid import Tier, parse_textgrid
from vowels.corpus.scan import Recording, Scan, audio_of
from vowels.corpus.source import Source, Unread
from vowels.corpus.speakers import matching, speakers_from_paths
from vowels.corpus.token_ids import token_ids
from vowels.io.audio import open_audio
from vowels.io.text import (
    counted,
    first_in_milliseconds,
    listing,
    milliseconds_message,
    one_spelling,
    read_label_bytes,
)

_NO_WORDS = Tier("", [], [], [])
_SAME_TIME = 0.02  # seconds
_FILES_NAMED, _LABELS_NAMED = 3, 80


class _Stream(NamedTuple):
    """One speaker's phones and words in one recording."""

    file: str
    is_timit: bool
    speaker: str
    phones: Tier
    words: Tier


class _Intervals:
    """Many tiers end to end. `codes` index the distinct labels in `names`."""

    def __init__(self, tiers: list[Tier]) -> None:
        self.stream = np.repeat(np.arange(len(tiers)), [len(tier.labels) for tier in tiers])
        self.starts = np.fromiter(chain.from_iterable(tier.starts for tier in tiers), float, len(self.stream))
        self.ends = np.fromiter(chain.from_iterable(tier.ends for tier in tiers), float, len(self.stream))
        labels = np.fromiter(chain.from_iterable(tier.labels for tier in tiers), object, len(self.stream))
        self.codes, names = pd.factorize(labels)
        self.names = one_spelling(name.strip() for name in names)


def _text(names: Iterable[str | None], codes: NDArray[Any]) -> NDArray[Any]:
    """names[codes], with None for an empty name and for the code -1."""
    return np.array([*(name or None for name in names), None], dtype=object)[codes]


def _reason(file: str, error: Exception) -> str:
    return f"{file}: {getattr(error, 'strerror', error)}".encode(errors="replace").decode()


def _read_timit(root: str, recording: Recording, file: str, wordless: list[str]) -> list[_Stream]:
    try:
        with open_audio(root + file) as audio:
            rate, length = audio.samplerate, audio.frames
    except ValueError:  # its tokens keep their rows, and meet this fault again when they are measured
        rate, length = timit.RATE, 0
    phones = timit.parse_intervals(read_label_bytes(root + recording[".phn"]), rate)
    timit.check_unit(phones.ends[-1] * rate, length / rate, rate)
    words = _NO_WORDS
    if ".wrd" in recording:
        try:
            words = timit.parse_intervals(read_label_bytes(root + recording[".wrd"]), rate)
        except (ValueError, OSError) as error:
            wordless.append(_reason(recording[".wrd"], error))
    return [_Stream(file, True, "", phones, words)]


def _check_origin(path: str, start: float, end: float) -> None:
    """Refuse a tier that was cut out of a longer recording with its audio, and kept its old times."""
    try:
        with open_audio(path) as audio:
            seconds = audio.frames / audio.samplerate
    except ValueError:  # its tokens meet this fault again when they are measured
        return
    if abs(end - start - seconds) < _SAME_TIME / 10:
        raise ValueError(
            f"it is as long as its audio, but starts at {start:g} s; in Praat, use Shift times to start at 0"
        )


def _read_textgrid(root: str, recording: Recording, file: str, wanted: str | None) -> list[_Stream]:
    tiers = parse_textgrid(read_label_bytes(root + recording[".textgrid"]))
    parts = [tier.name.strip().rpartition(" - ") for tier in tiers]
    named = [
        (speaker.strip(), kind.strip().lower(), tier)
        for (speaker, _, kind), tier in zip(parts, tiers, strict=True)
    ]
    words = {speaker: tier for speaker, kind, tier in named if kind in ("word", "words")}
    kinds = ("phone", "phones") if wanted is None else (wanted.strip().lower(),)
    streams = [
        _Stream(file, False, speaker, tier, words.get(speaker, _NO_WORDS))
        for speaker, kind, tier in named
        if kind in kinds or (wanted is not None and tier.name.strip().lower() in kinds)
    ]
    if not streams:
        raise ValueError(
            f"no interval tier is named {' or '.join(map(repr, kinds))}; "
            f"--tier can choose from {listing(tier.name for tier in tiers)}"
        )
    for _, _, _, (_, starts, ends, labels), _ in streams:
        if starts and abs(starts[0]) > _SAME_TIME:
            _check_origin(root + file, starts[0], ends[-1])
        if ends and ends[-1] - starts[0] > len(ends):  # over a second an interval: worth a closer look
            spans = [span for *span, label in zip(starts, ends, labels, strict=True) if label.strip()]
            if (row := first_in_milliseconds([end - start for start, end in spans])) is not None:
                raise ValueError(milliseconds_message(*spans[row]))
    return streams


def _select(phones: _Intervals, from_timit: NDArray[Any], pattern: str | None) -> tuple[NDArray[Any], str]:
    """Which phones are tokens, and the rule in words."""
    if pattern is not None:
        return np.array(matching(pattern, phones.names))[phones.codes], f"labels that match {pattern!r}"
    plain = [split_stress(name)[0] for name in phones.names]
    counts = np.bincount(phones.codes[~from_timit], minlength=len(plain))
    alphabet = choose_alphabet(zip(plain, counts.tolist(), strict=True))
    vowel = np.array([is_vowel(name, alphabet) for name in plain], bool)
    monophthong = np.array([name.lower() in MONOPHTHONGS for name in plain], bool)
    chosen = np.where(from_timit, monophthong[phones.codes], vowel[phones.codes])
    if not chosen.any():
        there = listing(sorted(filter(None, phones.names)), 100)
        raise ValueError(f"no label is a vowel in ARPAbet or IPA; --labels can choose from {there}")
    rules = ["the 13 monophthongs of .phn files"] * bool(from_timit.any())
    rules += [f"the {alphabet} vowels of TextGrids"] * (not from_timit.all())
    return chosen, " and ".join(rules)


def _containing(words: _Intervals, phones: _Intervals) -> NDArray[Any]:
    """For each phone, the index of the word that its middle lies in, or -1."""
    if not len(words.stream):
        return np.full(len(phones.stream), -1)
    middles = phones.starts / 2 + phones.ends / 2
    keys = words.stream + 1j * words.starts  # complex numbers sort by stream, then by time
    order = np.argsort(keys, kind="stable")
    found = order[np.searchsorted(keys[order], phones.stream + 1j * middles, side="right") - 1]
    inside = (words.stream[found] == phones.stream) & (words.starts[found] <= middles)
    return np.where(inside & (middles < words.ends[found]), found, -1)


def _dictionary_stress(
    phones: _Intervals, words: _Intervals, word_of: NDArray[Any], dictionary: Path
) -> NDArray[Any]:
    """Each syllable's stress, in words spoken with as many syllables as the dictionary has; else NaN."""
    entries = timit.read_stresses(dictionary)
    patterns = [entries.get(name.lower(), []) for name in words.names]
    lengths = np.array([len(pattern) for pattern in patterns], int)
    syllabic = np.array([name.lower() in SYLLABIC for name in phones.names], bool)
    rows = np.flatnonzero(syllabic[phones.codes] & (word_of >= 0))
    spoken = np.bincount(word_of[rows])[word_of[rows]]
    rows = rows[spoken == lengths[words.codes[word_of[rows]]]]
    place = pd.Series(rows).groupby(word_of[rows]).cumcount().to_numpy()
    first = (np.cumsum(lengths) - lengths)[words.codes[word_of[rows]]]
    stress = np.full(len(word_of), np.nan)
    stress[rows] = np.fromiter(chain.from_iterable(patterns), float)[first + place]
    return stress


def _speakers(streams: list[_Stream], rule: str | None) -> tuple[list[str | None], str]:
    unnamed = [stream.file for stream in streams if not stream.speaker]
    if rule not in (None, "tier"):
        return speakers_from_paths([stream.file for stream in streams], rule or "")
    if rule and unnamed:
        raise ValueError(
            f"--speaker-from tier needs tiers named like 'SPEAKER - phones', unlike {unnamed[0]!r}"
        )
    others, how = speakers_from_paths(unnamed, "folder")
    if len(unnamed) < len(streams):
        how = "from tier names" + f", else {how}" * bool(unnamed)
    rest = iter(others)
    return [stream.speaker or next(rest) for stream in streams], how


def _spelled(names: Sequence[str], codes: NDArray[Any]) -> str:
    """The distinct names that these codes stand for, in order, for the summary."""
    used = sorted({names[code][:20] for code in pd.unique(codes)} - {""})
    return " ".join(used[:_LABELS_NAMED]) + " ..." * (len(used) > _LABELS_NAMED)


def _tabulate(
    streams: list[_Stream], root: Path, dictionary: Path | None, pattern: str | None, speaker_from: str | None
) -> tuple[pd.DataFrame, NDArray[Any], list[str]]:
    """The token table, the stream of each row, and the rules that made it."""
    phones = _Intervals([stream.phones for stream in streams])
    words = _Intervals([stream.words for stream in streams])
    from_timit = np.array([stream.is_timit for stream in streams])[phones.stream]
    chosen, token_rule = _select(phones, from_timit, pattern)
    speakers, speaker_rule = _speakers(streams, speaker_from)
    rows = np.flatnonzero(chosen)
    owner = phones.stream[rows]
    word_of = _containing(words, phones)
    plain, marked = zip(*map(split_stress, phones.names), strict=True)
    stress = np.array(marked, float)[phones.codes]
    if from_timit.any() and (dictionary := dictionary or timit.find_dictionary(root)):
        looked_up = _dictionary_stress(phones, words, word_of, dictionary)
        stress = np.where(from_timit & np.isnan(stress), looked_up, stress)

    def neighbour(step: int) -> NDArray[Any]:
        same_stream = np.append(phones.stream, -1)[rows + step] == owner
        return _text(plain, np.where(same_stream, np.append(phones.codes, -1)[rows + step], -1))

    columns = {
        "file": _text((stream.file for stream in streams), owner),
        "start": phones.starts[rows] + 0.0,  # -0 becomes 0
        "end": phones.ends[rows],
        "label": _text(plain, phones.codes[rows]),
        "speaker": _text(speakers, owner),
        "word": _text(words.names, np.append(words.codes, -1)[word_of[rows]]),
        "stress": pd.array(stress[rows], dtype="Int64"),
        "previous": neighbour(-1),
        "next": neighbour(1),
    }
    describe = cache(lambda folder: timit.describe_folder(str(root / folder)))
    facts = [
        (splitext(basename(stream.file))[0].lower().partition(".")[0], *describe(dirname(stream.file)))
        for stream in streams
    ]
    if any(sex for _, sex, _, _ in facts):
        for name, values in zip(timit.COLUMNS, zip(*facts, strict=True), strict=True):
            columns[name] = _text(values, owner)
    tokens = pd.DataFrame(columns)
    tiers = _text((stream.speaker for stream in streams), owner)
    tokens.insert(5, "token", token_ids(root, columns["file"], columns["start"], columns["end"], tiers))
    rules = [f"Tokens: {token_rule} ({_spelled(plain, phones.codes[chosen])})."]
    # Labels in another alphabet, such as SAMPA's { and @, show here as vowels that were not taken.
    if pattern is None and (passed := _spelled(plain, phones.codes[~chosen & ~from_timit])):
        rules.append(f"Not taken, unless --labels asks: {passed}")
    return tokens, owner, [*rules, f"Speakers: {speaker_rule}."]


def _mention(names: list[str], noun: str, what: str) -> list[str]:
    return [f"{counted(len(names), noun)} {what}: {listing(names, _FILES_NAMED)}."] if names else []


def _faults(reasons: list[str], noun: str) -> list[str]:
    lines = [f"  {reason}" for reason in reasons[:_FILES_NAMED]]
    return [f"{counted(len(reasons), noun)} could not be read:", *lines] if reasons else []


def read_labelled(
    root: Path, scan: Scan, tier: str | None, labels: str | None, speaker_from: str | None
) -> Source:
    """The tokens of those recordings that have labels. A label file that cannot be read costs only itself."""
    streams: list[_Stream] = []
    unread: list[Unread] = []
    label_files: list[str] = []
    unlabelled: list[str] = []
    wordless: list[str] = []
    prefix = f"{root}/"
    for recording in scan.recordings:
        kind = ".phn" if ".phn" in recording and tier is None else ".textgrid"
        if kind not in recording:
            unlabelled += filter(None, [audio_of(recording)])
            continue
        label_files += recording.values()
        # Labels with no audio keep their rows, under the name that the audio should have.
        file = audio_of(recording) or splitext(recording[kind])[0] + ".wav"
        try:
            if re.search("[\ud800-\udfff]", file):
                raise ValueError("its name is not valid UTF-8; rename it")
            if kind == ".phn":
                streams += _read_timit(prefix, recording, file, wordless)
            else:
                streams += _read_textgrid(prefix, recording, file, tier)
        except (ValueError, OSError) as error:
            name = file.encode(errors="replace").decode()
            unread.append(Unread(len(streams), name, _reason(recording[kind], error)))
    if not streams:
        others = f" (nor could {counted(len(unread) - 1, 'other label file')} be read)" * (len(unread) > 1)
        raise ValueError(
            unread[0].reason + others if unread else f"--tier needs TextGrids, and {root} has none"
        )

    tokens, owner, rules = _tabulate(streams, root, scan.dictionary, labels, speaker_from)
    empty = sorted({stream.file for stream in streams}.difference(tokens["file"].unique()))
    rules += _mention(empty, "file", "with no such token")
    rules += _mention(unlabelled, "audio file", "with no labels")
    rules += _mention(scan.closed, "folder", "could not be opened")
    rules += _faults([fault.reason for fault in unread], "label file")
    rules += _faults(wordless, "word file")
    placed = (fault._replace(row=int(np.searchsorted(owner, fault.row))) for fault in unread)
    return Source(tokens, root, rules=tuple(rules), unread=tuple(placed), label_files=tuple(label_files))
