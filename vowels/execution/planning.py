"""From a token table to tasks: the tokens of each recording, cut into pieces and packed into batches."""

import os
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.corpus.alphabets import is_consonant
from vowels.corpus.source import Source
from vowels.io.audio import MOST_CHANNELS, Channel
from vowels.schema import Status

# A recording's tokens are cut into pieces at fixed places, so that no result can depend on the batch size.
PIECE_TOKENS = 256
# Channels count from 1. These stand in their place.
UNCHOSEN, MEAN, IN_DOUBT = 0, -1, -2
NOT_SELECTED = -1

TOKEN = np.dtype(
    [
        ("row", np.int64),  # in the token table; NOT_SELECTED for a vowel that only tells about the recording
        ("start", np.float64),  # seconds; NaN if the recording is one word
        ("end", np.float64),
        ("channel", np.int64),
        ("voice", np.int64),  # the same for tokens of one speaker, and -1 if that is unknown
        ("is_vowel", np.bool_),  # as far as its label tells
    ]
)
_CHANNEL_NAMES = {
    **{str(number): number for number in range(1, MOST_CHANNELS + 1)},
    **{"a": 1, "l": 1, "left": 1, "b": 2, "r": 2, "right": 2, "mean": MEAN},
}


class Survey(NamedTuple):
    """What a look at a whole recording showed.

    frames: its length. seeks: whether it can be entered anywhere. channels: (tokens,) the channel of each.
    offset: the seconds to add to a label's time to reach the same place in the audio as we decode it.
    """

    frames: int
    seeks: bool
    offset: float
    channels: Array


class Piece(NamedTuple):
    """Tokens of one recording, in order of time: all that a worker is sent.

    grid_length: the seconds that its TextGrid spans, if it has one.
    known_offset: as `Survey.offset`, for a table that was measured before and needs no second check.
    survey: None if these are all of the recording's tokens, so that the worker can make it.
    """

    path: str
    tokens: Array
    grid_length: float | None = None
    known_offset: float | None = None
    survey: Survey | None = None


def stated_channels(tokens: pd.DataFrame) -> Array | None:
    """The channels in a `channel` column, UNCHOSEN where empty. None if no column holds channels."""
    if "channel" not in tokens:
        return None
    codes, names = pd.factorize(tokens["channel"])
    numbers = [_CHANNEL_NAMES.get(str(name).strip().lower().removesuffix(".0")) for name in names]
    return None if None in numbers else np.array([*numbers, UNCHOSEN])[codes]


def asked_channels(table: pd.DataFrame, channel: Channel) -> Array:
    """Each token's channel as the argument or else the table gives it, or UNCHOSEN."""
    if channel is not None:
        return np.full(len(table), MEAN if channel == "mean" else channel)
    stated = stated_channels(table)
    return np.full(len(table), UNCHOSEN) if stated is None else stated


def _records(table: pd.DataFrame, channel: Channel) -> Array:
    records = np.empty(len(table), TOKEN)
    records["start"], records["end"] = table["start"], table["end"]
    records["channel"] = asked_channels(table, channel)
    # Where speakers are in doubt, a recording's tiers still tell its voices apart.
    voices = pd.factorize(table["speaker"])[0]
    if "tier" in table:
        tiers = pd.factorize(table["tier"])[0]
        voices = (voices + 1) * (tiers.max(initial=0) + 2) + tiers
    records["voice"] = voices
    codes, labels = pd.factorize(table["label"])
    records["is_vowel"] = np.array([*(not is_consonant(str(label)) for label in labels), False])[codes]
    return records


def _row_faults(records: Array, files: Array) -> Array:
    """The status of each token, as far as its row alone shows."""
    status = np.full(len(records), Status.OK.value, object)
    no_start, no_end = np.isnan(records["start"]), np.isnan(records["end"])
    # A row with no times is its whole file, unless other rows show that the file holds more.
    file_has_times = np.isin(files, files[~(no_start & no_end)])
    status[records["end"] <= records["start"]] = Status.END_BEFORE_START.value
    status[(no_start | no_end) & file_has_times] = Status.NO_TIMES.value
    status[files < 0] = Status.NO_FILE.value
    return status


def recordings(source: Source, channel: Channel) -> tuple[list[Piece], Array]:
    """A piece for each recording with all of its usable tokens, and every token's status so far."""
    count = len(source.tokens)
    table = pd.concat([source.tokens, source.unselected]) if len(source.unselected) else source.tokens
    records = _records(table, channel)
    records["row"] = np.where(np.arange(len(table)) < count, np.arange(len(table)), NOT_SELECTED)
    files, names = pd.factorize(table["file"])
    status = _row_faults(records, files)
    usable = status == Status.OK.value
    usable &= np.isin(files, files[:count][usable[:count]])

    order = np.flatnonzero(usable)
    order = order[np.lexsort((records["start"][order], files[order]))]
    records, files = records[order], files[order]
    edges = np.flatnonzero(np.diff(files, prepend=-1, append=-1))
    offsets = [None] * len(order)
    if not source.has_audio or "audio_offset" in table:
        offsets = table.reindex(columns=["audio_offset"]).fillna(0.0).to_numpy(float)[order, 0].tolist()
    root = str(source.root)
    pieces = [
        # os.path is several times faster than pathlib.
        Piece(os.path.join(root, name), records[first:last], source.grid_lengths.get(name), offsets[first])  # noqa: PTH118
        for name, (first, last) in zip(
            names[files[edges[:-1]]].tolist(), pairwise(edges.tolist()), strict=True
        )
    ]
    return pieces, status[:count]


def on_channels(recordings: list[Piece], channels: Array) -> list[Piece]:
    """The recordings with only those tokens to which `channels`, by row, gives one."""
    pieces = []
    for recording in recordings:
        tokens = recording.tokens[recording.tokens["row"] != NOT_SELECTED]
        tokens["channel"] = channels[tokens["row"]]
        if len(tokens := tokens[tokens["channel"] != UNCHOSEN]):
            pieces.append(recording._replace(tokens=tokens))
    return pieces


def cut(recording: Piece, survey: Survey) -> Iterator[Piece]:
    """A recording with many tokens as pieces that different workers can take."""
    for first in range(0, len(recording.tokens), PIECE_TOKENS):
        part = slice(first, first + PIECE_TOKENS)
        yield recording._replace(
            tokens=recording.tokens[part], survey=survey._replace(channels=survey.channels[part])
        )


def batches(pieces: Iterable[Piece], size: int) -> list[list[Piece]]:
    """Runs of pieces with about so many tokens. A recording that must be decoded forward stays in one."""
    runs: list[list[Piece]] = []
    tokens, previous = size, None
    for piece in pieces:
        follows_on = piece.survey is not None and not piece.survey.seeks and piece.path == previous
        if tokens >= size and not follows_on:
            runs.append([])
            tokens = 0
        runs[-1].append(piece)
        tokens, previous = tokens + len(piece.tokens), piece.path
    return runs
