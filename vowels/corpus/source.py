"""The token table of a source, and the rules that every kind of source shares."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename, dirname, splitext
from typing import NamedTuple

import numpy as np
import pandas as pd

from vowels.corpus.alphabets import split_stress
from vowels.corpus.labels.timit import describe_folder
from vowels.io.text import listing


class Unread(NamedTuple):
    """A label file that could not be read, and the row that its tokens would have started at."""

    row: int
    file: str
    reason: str


@dataclass(frozen=True)
class Source:
    """What `read_source` found.

    tokens: one row per token, in source order, indexed from 0. It always has `label` and `speaker` (text,
        missing where unknown), and with audio `file`, `start` and `end` (seconds; NaN for a whole file).
    root: the absolute folder that relative paths in `file` start from.
    features: for a table of measurements, its float64 columns to classify by; otherwise empty.
    rules: how tokens and speakers were chosen, and what was left out, a sentence each.
    speakers_stated: whether an option named the speakers, so that `check_speakers` need not doubt them.
    """

    tokens: pd.DataFrame
    root: Path
    features: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()
    unread: tuple[Unread, ...] = ()
    label_files: tuple[str, ...] = ()
    speakers_stated: bool = False

    @property
    def has_audio(self) -> bool:
        return not self.features

    @property
    def summary(self) -> str:
        """A few lines for the user: how many tokens and speakers, by which rules."""
        speakers = self.tokens["speaker"].dropna().unique()
        found = f"Found {counted(len(self.tokens), 'token')}"
        if self.has_audio:
            found += f" in {counted(self.tokens['file'].nunique(), 'file')}"
        if not len(speakers):
            return "\n  ".join([f"{found}, speakers unknown.", *self.rules])
        found += f", {counted(len(speakers), 'speaker')}."
        return "\n  ".join([found, *self.rules, f"Speakers' names: {listing(speakers, 4)}."])

    def check_speakers(self) -> None:
        """Before speakers are held out, refuse a layout of folders in which one voice may have two names."""
        first: dict[str, str] = {}
        for name in () if self.speakers_stated else self.tokens["speaker"].dropna().unique():
            other = first.setdefault(basename(name), name)
            if other != name and not any(describe_folder(f"/{name}")):
                raise ValueError(
                    f"{other!r} and {name!r} leave open which folder is the speaker, so a test voice could "
                    "be trained on; use --speaker-from '^([^/]+)/' for the top folder, '([^/]+)/[^/]+$' for "
                    "the last, or `folder` if each path is another speaker"
                )

    @property
    def inputs(self) -> Iterator[Path]:
        """Every file that the source stands on, for `check_writable`."""
        audio = self.tokens["file"].dropna().unique() if "file" in self.tokens else ()
        return (self.root / name for name in (*self.label_files, *audio))

    def with_unread(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table of these tokens, with a row and a `status` added for each label file that was not read."""
        if not self.unread:
            return table
        rows, files, reasons = zip(*self.unread, strict=True)
        order = np.insert(np.arange(len(table)), rows, -1)
        table = table.reindex(order).reset_index(drop=True)
        table.loc[order < 0, "file"] = files
        table.loc[order < 0, "status"] = [f"unreadable labels: {reason}" for reason in reasons]
        return table


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def step_aside(carried: Collection[str], taken: Collection[str]) -> dict[str, str]:
    """New names, ending in _input, for the user's columns whose names we need."""
    names: dict[str, str] = {}
    for name in set(carried).intersection(taken):
        names[name] = name
        while names[name] in carried or names[name] in taken:
            names[name] += "_input"
    return names


def _compile(pattern: str, option: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{option} {pattern!r} is not a regular expression: {error}") from None


def matching(pattern: str, labels: Collection[str]) -> list[bool]:
    """Which labels the pattern matches in full, with or without their stress. Raises ValueError if none."""
    matches = _compile(pattern, "--labels").fullmatch
    wanted = [bool(name and (matches(name) or matches(split_stress(name)[0]))) for name in labels]
    if not any(wanted):
        there = listing(sorted(filter(None, labels)), 100)
        raise ValueError(f"no label matches {pattern!r} in full; the labels are {there}")
    return wanted


def speakers_from_paths(files: Sequence[str], rule: str) -> tuple[list[str | None], str]:
    """The speaker of each file by a rule of `speaker_from`, and the rule in words."""
    if rule == "none":
        return [None] * len(files), "unknown, as asked"
    if rule in ("file", "folder"):
        by_file = [rule == "file" or not dirname(file) for file in files]
        owners = [
            splitext(file)[0] if own else dirname(file) for file, own in zip(files, by_file, strict=True)
        ]
        how = "one to a file" if all(by_file) else "one to a subfolder" + " or loose file" * any(by_file)
        # Two folders of one name, such as anna/day1 and ben/day1, are not one speaker.
        if len(set(map(basename, owners))) < len(set(owners)):
            return list(owners), f"{how}, by its whole path because names recur"
        return [basename(owner) for owner in owners], how
    pattern = _compile(rule, "--speaker-from")
    if not pattern.groups:
        raise ValueError(
            "--speaker-from must be tier, folder, file, none or a regular expression with a (group), "
            f"not {rule!r}"
        )
    speakers: list[str | None] = []
    for file in files:
        if not (match := pattern.search(file)) or not match[1]:
            raise ValueError(f"--speaker-from {rule!r} finds no speaker in {file!r}")
        speakers.append(match[1])
    return speakers, f"what {rule!r} finds in each path"
