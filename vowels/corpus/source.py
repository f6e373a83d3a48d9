"""The token table of a source."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.corpus.token_ids import token_ids
from vowels.io.text import counted, listing
from vowels.schema import Status


class Unread(NamedTuple):
    """A label file that could not be read, and the row that its tokens would have started at."""

    row: int
    file: str
    reason: str


@dataclass(frozen=True)
class Source:
    """What `read_source` found.

    Attributes
    ----------
    tokens : DataFrame
        A row for each token, in source order, indexed from 0. It always has `label` and `speaker` (text,
        missing where unknown) and the id `token`; with audio also `file`, `start` and `end` (seconds, NaN if
        no times are given).
    root : Path
        The absolute folder that relative paths in `file` start from.
    features : tuple of str
        For a table of measurements, its float64 columns to classify by; otherwise empty.
    rules : tuple of str
        How tokens and speakers were chosen, and what was left out, a sentence each.
    unread : tuple of Unread
        The label files that could not be read.
    label_files : tuple of str
        The label files or the table, from `root`.
    speaker_doubt : str or None
        Why the layout leaves speakers in doubt, and the option that settles it. Those tokens have no speaker.
    unselected : DataFrame
        The vowels that `labels` left out, in the columns of `tokens`, for normalisation and corrections.
        Its index is the row of `tokens` that each would stand before.
    unlabelled : bool
        Whether the rows are whole recordings with no labels, whose vowels are yet to be found.
    features_stated : bool
        Whether `features` were asked for by name.
    grid_lengths : mapping of str to float
        For each `file` with a TextGrid, the time in seconds at which the grid says that it ends.
    """

    tokens: pd.DataFrame
    root: Path
    features: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()
    unread: tuple[Unread, ...] = ()
    label_files: tuple[str, ...] = ()
    speaker_doubt: str | None = None
    unselected: pd.DataFrame = field(default_factory=pd.DataFrame)
    unlabelled: bool = False
    features_stated: bool = False
    grid_lengths: Mapping[str, float] = field(default_factory=dict)

    @property
    def has_audio(self) -> bool:
        """Whether the tokens stand for audio, and not for measurements."""
        return not self.features

    @property
    def summary(self) -> str:
        """A few lines for the user: how many tokens and speakers, by which rules."""
        speakers = self.tokens["speaker"].dropna().unique()
        if self.unlabelled:
            found = f"Found {counted(len(self.tokens), 'recording')} with no labels"
        else:
            found = f"Found {counted(len(self.tokens), 'token')}"
            if self.has_audio:
                found += f" in {counted(self.tokens['file'].nunique(), 'file')}"
        if not len(speakers):
            return "\n  ".join([f"{found}, speakers unknown.", *self.rules])
        found += f", {counted(len(speakers), 'speaker')}."
        return "\n  ".join([found, *self.rules, f"Speakers' names: {listing(speakers, 4)}."])

    def check_speakers(self) -> None:
        """Raise ValueError if the speakers are in doubt. Call it before normalising or folding."""
        if self.speaker_doubt:
            raise ValueError(self.speaker_doubt)

    @property
    def inputs(self) -> Iterator[Path]:
        """Every file that the source stands on, for `check_writable`."""
        audio = self.tokens["file"].dropna().unique() if "file" in self.tokens else ()
        return (self.root / name for name in (*self.label_files, *audio))

    def with_unselected(self) -> tuple["Source", Array]:
        """This source with `unselected` among its tokens, in source order; and which rows were selected."""
        count = len(self.tokens)
        if self.unselected.empty:
            return self, np.ones(count, bool)
        before = np.minimum(self.unselected.index, count)
        order = np.insert(np.arange(count), before, count + np.arange(len(before)))
        tokens = pd.concat([self.tokens, self.unselected]).iloc[order].reset_index(drop=True)
        return replace(self, tokens=tokens, unselected=tokens[:0], unread=()), order < count

    def with_unread(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table of these tokens, with a row and a `status` added for each label file that was not read."""
        if not self.unread:
            return table
        rows, files, reasons = zip(*self.unread, strict=True)
        order = np.insert(np.arange(len(table)), rows, -1)
        added = order < 0
        table = table.reindex(order).reset_index(drop=True)
        table.loc[added, "file"] = files
        table.loc[added, "status"] = [Status.UNREADABLE_LABELS.because(reason) for reason in reasons]
        if "token" in table:
            no_times = np.full(len(files), np.nan)
            table.loc[added, "token"] = token_ids(self.root, files, no_times, no_times)
        return table


def split_selection(table: pd.DataFrame, selected: Collection[bool]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The selected rows; and the others, each indexed by the selected row that it would stand before."""
    chosen = np.asarray(selected, bool)
    if chosen.all():
        return table, table[:0]
    return table[chosen].reset_index(drop=True), table[~chosen].set_axis(np.cumsum(chosen)[~chosen])


def rename_clashes(carried: Collection[str], taken: Collection[str]) -> dict[str, str]:
    """New names, ending in _input, for the user's columns whose names we need."""
    names: dict[str, str] = {}
    for name in sorted(set(carried).intersection(taken)):
        names[name] = name
        while names[name] in carried or names[name] in taken:
            names[name] += "_input"
    return names
