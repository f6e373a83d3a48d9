"""What the reader of a label format is given, and what it returns."""

from collections.abc import Callable
from typing import NamedTuple

from vowels.io.text import first_in_milliseconds, milliseconds_message, read_label_bytes


class Tier(NamedTuple):
    """Labelled intervals, with times in seconds."""

    name: str
    starts: list[float]
    ends: list[float]
    labels: list[str]


NO_WORDS = Tier("", [], [], [])


class Track(NamedTuple):
    """One speaker's phones and words in one recording.

    owner: what the file calls the speaker, if anything. others: a tier for each of its other speakers.
    """

    phones: Tier
    words: Tier = NO_WORDS
    owner: str = ""
    others: tuple[Tier, ...] = ()


class Request(NamedTuple):
    """The paths of one recording's files, and the tiers that were asked for."""

    audio: str
    labels: str
    words: str | None = None
    tier: str | None = None
    word_tier: str | None = None


class Labels(NamedTuple):
    """length: the seconds at which the file says that it ends. word_fault: why words could not be read."""

    tracks: list[Track]
    length: float | None = None
    word_fault: Exception | None = None


def with_word_file(phones: Tier, path: str | None, parse: Callable[[bytes], Tier]) -> Labels:
    """One speaker's phones, with the words of a second file. If that is damaged, only the words are lost."""
    try:
        words = parse(read_label_bytes(path)) if path else NO_WORDS
    except (ValueError, OSError) as error:
        return Labels([Track(phones)], word_fault=error)
    return Labels([Track(phones, words)])


def check_seconds(tier: Tier) -> None:
    """Refuse a tier whose times are too large to be seconds."""
    # Only a tier whose intervals average over a second needs a closer look.
    if tier.ends and tier.ends[-1] - tier.starts[0] > len(tier.ends):
        intervals = zip(tier.starts, tier.ends, tier.labels, strict=True)
        spans = [(start, end) for start, end, label in intervals if label.strip()]
        if (row := first_in_milliseconds([end - start for start, end in spans])) is not None:
            raise ValueError(milliseconds_message(*spans[row]))
