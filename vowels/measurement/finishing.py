"""After measuring, in order: corrections, exclusions, classes, outliers, normalisation, metadata."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from lpcore.files import StrPath
from vowels import analysis
from vowels.analysis.columns import TableLike, with_columns
from vowels.corpus import Source
from vowels.normalization import needs_labels, normalize_table


class Finishing(NamedTuple):
    """The arguments of `measure` with these names."""

    corrections: TableLike | None = None
    min_duration: float | None = None
    exclude_overlaps: bool = False
    exclude_words: StrPath | Iterable[str] | None = None
    recode: TableLike | None = None
    normalize: str | None = None
    metadata: TableLike | None = None

    def prepared(self, source: Source) -> "Finishing":
        """With the user's tables read. Whatever can be refused before the audio is read, is refused here."""
        if self.normalize is not None:
            needs_labels(self.normalize)  # refuses a wrong name
            source.check_speakers()
        if self.metadata is not None:
            source.check_speakers()
        ready = self._replace(
            corrections=None if self.corrections is None else analysis.read_corrections(self.corrections),
            exclude_words=None if self.exclude_words is None else analysis.read_words(self.exclude_words),
            recode=None if self.recode is None else analysis.read_rules(self.recode),
            metadata=None if self.metadata is None else analysis.read_metadata(self.metadata),
        )
        ready._exclude(source.tokens[:0].assign(duration=0.0))
        return ready

    def _exclude(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.min_duration is None and not self.exclude_overlaps and self.exclude_words is None:
            return table
        return analysis.exclude(
            table, min_duration=self.min_duration, overlaps=self.exclude_overlaps, words=self.exclude_words
        )

    def for_all_vowels(self, table: pd.DataFrame) -> pd.DataFrame:
        """The steps that need all of a speaker's vowels."""
        if self.corrections is not None:
            table = analysis.apply_corrections(table, self.corrections)
        table = self._exclude(table)
        if self.recode is not None:
            table = analysis.recode(table, self.recode)
        table = with_columns(table, {"outlier": analysis.outlier_scores(table).to_numpy()})
        if self.normalize is not None:
            table = normalize_table(table, self.normalize)
        return table

    def for_selection(self, table: pd.DataFrame) -> pd.DataFrame:
        """The steps for the rows that the user gets."""
        return table if self.metadata is None else analysis.join_metadata(table, self.metadata)
