"""The wanted measures, run over a source's audio a few speakers at a time."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.corpus import Clip, Source, Walk, walk
from vowels.execution.walk import Progress
from vowels.io.audio import Channel
from vowels.measurement.columns import named_columns
from vowels.measurement.measures import MEASURES
from vowels.measurement.measures.base import Arrays, Gathered, Measure
from vowels.measurement.settings import Settings
from vowels.schema import Status

# The tracker holds about 300 bytes for each place until it has seen all of a speaker's tokens.
_ROUND_PLACES = 300_000


class Running(NamedTuple):
    """Where and how the audio is read: the arguments of `walk` with these names."""

    channel: Channel = None
    executor: Executor | None = None
    batch_size: int | None = None
    progress: Progress | None = None


def _wanted(settings: Settings) -> dict[str, Measure]:
    return {name: measure for name, measure in MEASURES.items() if measure.wanted(settings)}


def _on_clips(settings: Settings, clips: list[Clip]) -> Arrays:
    """The workers' task: every measure's arrays, named like `f0.f0`."""
    measures, rate = _wanted(settings), clips[0].rate
    needed = max(measure.lowest_rate(settings) for measure in measures.values())
    if rate < needed:
        reason = Status.RATE_TOO_LOW.because(f"{rate:,} Hz, where these settings need {needed:,g}")
        return {"status": np.full(sum(len(clip.rows) for clip in clips), reason, object)}
    return {
        f"{name}.{field}": array
        for name, measure in measures.items()
        for field, array in measure.on_clips(settings, clips).items()
    }


def _gathered_for(name: str, walked: Walk, speakers: pd.Series) -> Gathered:
    """The part of a walk's results that belongs to one measure."""
    prefix = f"{name}."
    arrays = {
        key.removeprefix(prefix): array for key, array in walked.values.items() if key.startswith(prefix)
    }
    return Gathered(arrays, walked.status, speakers)


def _rounds(speakers: pd.Series, size: int) -> list[Array]:
    """The rows in groups of about this size, each made of whole speakers."""
    codes, names = pd.factorize(speakers)
    codes[codes < 0] = len(names) + np.arange((codes < 0).sum())
    counts = np.bincount(codes)
    rounds = ((np.cumsum(counts) - counts) // size)[codes]
    return [np.flatnonzero(rounds == number) for number in np.unique(rounds)]


def _walks(source: Source, settings: Settings, running: Running) -> Iterator[tuple[pd.DataFrame, Walk]]:
    """Some whole speakers' tokens and the measures' arrays for them, until all have had their turn."""
    done = 0

    def report(done_now: int, _: int) -> None:
        if running.progress:
            running.progress(done + done_now, len(source.tokens))

    for rows in _rounds(source.tokens["speaker"], _ROUND_PLACES // len(settings.track_shares)):
        part = source
        if len(rows) < len(source.tokens):
            # Other speakers in the same recordings still help to tell whether the labels fit.
            tokens, others = source.tokens.iloc[rows], source.tokens.drop(source.tokens.index[rows])
            others = pd.concat([others, source.unselected]) if len(source.unselected) else others
            part = replace(source, tokens=tokens, unselected=others[others["file"].isin(tokens["file"])])
        yield (
            part.tokens,
            walk(
                part,
                partial(_on_clips, settings),
                channel=running.channel,
                raw=True,
                together=True,
                pure=True,
                executor=running.executor,
                batch_size=running.batch_size,
                progress=report,
            ),
        )
        done += len(rows)


def measure_tokens(source: Source, settings: Settings, running: Running) -> pd.DataFrame:
    """For each token: `start`, `end`, the measures' columns, `channel`, `audio_offset` and `status`."""
    parts = []
    for tokens, walked in _walks(source, settings, running):
        measured = [
            measure.finish(settings, _gathered_for(name, walked, tokens["speaker"]))
            for name, measure in _wanted(settings).items()
        ]
        parts.append(pd.DataFrame(named_columns(settings, tokens, walked, measured), tokens.index))
        del walked  # before the next round takes as much memory
    return parts[0] if len(parts) == 1 else pd.concat(parts).sort_index()
