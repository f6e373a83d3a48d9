"""What every extractor of features does, and several of them side by side."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator

from classifiers import Saveable, State
from lpcore.checks import Array, Floats
from vowels.corpus import Source
from vowels.execution.walk import Progress
from vowels.io.audio import Channel
from vowels.recognition.members import Member
from vowels.schema import Status


class Request(NamedTuple):
    """How to extract.

    training: whether altered copies of each token are welcome.
    snr: decibels below each vowel at which to add white noise to audio; None adds none.
    channel, progress: as for `vowels.corpus.walk`.
    """

    training: bool = False
    snr: float | None = None
    channel: Channel = None
    progress: Progress | None = None


class Examples(NamedTuple):
    """The features of a source's tokens.

    values: (tokens, copies, features), NaN where missing. Copy 0 is the token as it is.
    status: (tokens,) "ok", or why the token has no values.
    spans: (tokens, 2) the vowels' times in seconds, if audio was read.
    """

    values: Floats
    status: Array
    spans: Floats | None = None

    def take(self, rows: Array) -> "Examples":
        spans = None if self.spans is None else self.spans[rows]
        return Examples(self.values[rows], self.status[rows], spans)


class Extractor(Saveable, BaseEstimator):
    """Turns a source's tokens into numbers, for a `Recognizer`.

    A subclass defines `extract`, or derives from `AudioExtractor` and defines `describe`. To be saved with a
    model it needs a `kind`, as any `classifiers.Saveable` does.

    The recogniser calls `prepare` and then `extract` once, on the whole source. What is learned from labels
    belongs in `fit`, which is called on a copy for each fold and sees only that fold's training tokens.

    Attributes
    ----------
    group : str
        What members call these columns. "features" are pooled with other extractors', adapted to the speaker
        and seen by the usual members. Any other name keeps them apart, for the extractor's own `members`.
    uses_speakers : bool
        Whether a token's values depend on who spoke it.
    width_ : int
        The number of columns, once fitted.
    """

    group = "features"
    width_: int

    @property
    def uses_speakers(self) -> bool:
        return False

    def prepare(self, source: Source, labels: Array) -> None:
        """Settle what to extract from a training source whose tokens have these class indices (or -1)."""

    def extract(self, source: Source, request: Request) -> Examples:
        """The features of every token, reading no label."""
        raise NotImplementedError

    def fit(self, values: Floats, labels: Array, speakers: Array) -> Self:
        """Learn from training values (tokens, copies, features), class indices and speakers' numbers."""
        self.width_ = values.shape[2]
        return self

    def transform(self, examples: Examples) -> Examples:
        """Apply what `fit` learned to extracted examples. `width_` is the number of columns after it."""
        return examples

    def apply(self, source: Source, request: Request) -> Examples:
        """What the fitted extractor makes of a new source: `extract`, then `transform`."""
        return self.transform(self.extract(source, request))

    def emphasis(self) -> Floats:
        """The standard deviation (width_,) that each column is given. A low one counts for less."""
        return np.ones(self.width_)

    def members(self) -> list[Member]:
        """Members that join the fusion with this extractor."""
        return []

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "width_")

    def _state(self) -> dict[str, object]:
        return {"width": self.width_}

    def _restore(self, state: State) -> None:
        self.width_ = int(state.array("width", (), low=1, integer=True))


def joint_status(parts: Sequence[Examples]) -> Array:
    """Each token's first reason for failing among several extractors' examples, or "ok"."""
    status = parts[0].status
    for part in parts[1:]:
        status = np.where(status == Status.OK, part.status, status)
    return status


def count_incomplete(parts: Sequence[Examples]) -> int:
    """How many tokens have some features but not all."""
    missing = np.any([np.isnan(part.values[:, 0]).any(axis=1) for part in parts], axis=0)
    return int(missing[joint_status(parts) == Status.OK].sum())
