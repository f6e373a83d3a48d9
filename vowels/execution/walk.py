"""The one way to work through the audio of a source's tokens: in batches, here or on an executor."""

import math
import os
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import Executor, Future, as_completed
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lpcore import checks
from lpcore.checks import Array
from lpcore.parallel import thread_count, threads
from vowels.corpus.source import Source
from vowels.forking import forked_workers
from vowels.io.audio import check_channel, open_audio, read_samples

WHOLE_FILE_SECONDS = 30.0
MARGIN_SECONDS = 0.1
LONGEST_TOKEN_SECONDS = 60.0
# Aligners round times to hundredths, so the last label may end just after the audio.
_OVERSHOOT_SECONDS = 0.00501
# A file's tokens are cut into pieces at fixed places, so that no result can depend on the batch size.
_PIECE_TOKENS = 256
_GROUP_SAMPLES = 1 << 18


class Clip(NamedTuple):
    """A whole file of up to 30 s, or one token of a longer file with 100 ms on each side.

    signal: (samples,) float64 with full scale at 1. rate: Hz.
    rows: (n,) the tokens' rows in the table, rising.
    spans: (n, 2) their starts and ends in seconds from the signal's start. They may overshoot it by 5 ms.
    bounded: False where the table gave no times, so that the spans are the whole file.
    """

    signal: Array
    rate: int
    spans: Array
    rows: Array
    bounded: bool


Work = Callable[[Any], Mapping[str, Array]]  # takes a Clip, or with `together` a list of them


@dataclass(frozen=True)
class Walk:
    """What `walk` gathered, a row for each token of the source.

    values: the work's arrays by name, NaN (0 if not floats) for failed tokens; empty if all failed.
    status: (tokens,) "ok" or the reason. spans: (tokens, 2) seconds, with those of whole files filled in.
    """

    values: dict[str, Array]
    status: Array
    spans: Array

    @property
    def ok(self) -> Array:
        return self.status == "ok"


class _Piece(NamedTuple):
    """Tokens of one file: all that a worker is sent."""

    path: str
    rows: list[int]
    spans: list[list[float]]


class _Outcome(NamedTuple):
    rows: Array
    values: dict[str, Array]
    failures: dict[int, str]
    lengths: dict[int, float]  # of files that are one token


def _span_fault(start: float, end: float, duration: float) -> str | None:
    if start < -_OVERSHOOT_SECONDS:
        return "starts before the audio"
    if end > duration + _OVERSHOOT_SECONDS or start >= duration:
        return "past the end of the audio"
    if end - start > LONGEST_TOKEN_SECONDS:
        return f"longer than the limit of {LONGEST_TOKEN_SECONDS:g} s"
    return None


def _sample_fault(signal: Array, rate: int, start: float, end: float, floats: bool) -> str | None:
    if fault := _span_fault(start, end, len(signal) / rate):  # a cut file may hold less than its header says
        return fault
    samples = signal[max(0, int(start * rate)) : max(1, math.ceil(end * rate))]
    if floats and not np.isfinite(samples).all():
        return "samples that are not finite numbers"
    inner = samples[1:-1]  # the outer two may belong to the neighbours
    if not len(inner):
        return "shorter than three samples"
    return "silence" if inner[0] == inner[len(inner) // 2] and inner.min() == inner.max() else None


def _clips(piece: _Piece, channel: int | None, raw: bool, outcome: _Outcome) -> Iterator[Clip]:
    """The piece's audio. Tokens that have none go into the outcome's failures."""
    try:
        audio = open_audio(piece.path)
    except ValueError as error:
        outcome.failures.update(dict.fromkeys(piece.rows, str(error)))
        return
    with audio:
        rate, length = audio.samplerate, audio.frames
        floats = audio.subtype in ("FLOAT", "DOUBLE")
        tokens = list(zip(piece.rows, piece.spans, strict=True))
        if not (bounded := not math.isnan(piece.spans[0][0])):
            tokens = [(row, [0.0, length / rate]) for row in piece.rows]
            outcome.lengths.update(dict.fromkeys(piece.rows, length / rate))
        whole = length <= WHOLE_FILE_SECONDS * rate
        for group in [tokens] if whole else [[token] for token in tokens]:
            first, last = 0, length
            try:
                if not length:
                    raise ValueError("the audio file is empty")
                if not whole:
                    start, end = group[0][1]
                    if fault := _span_fault(start, end, length / rate):
                        raise ValueError(fault)
                    first = max(0, round((start - MARGIN_SECONDS) * rate))
                    last = min(length, round((end + MARGIN_SECONDS) * rate))
                signal = read_samples(audio, first, last - first, channel, raw=raw)
            except ValueError as error:
                outcome.failures.update((row, str(error)) for row, _ in group)
                continue
            rows, spans = [], []
            for row, (start, end) in group:
                start, end = start - first / rate, end - first / rate
                if fault := _sample_fault(signal, rate, start, end, floats):
                    outcome.failures[row] = fault
                else:
                    rows.append(row)
                    spans.append((start, end))
            if rows:
                yield Clip(signal, rate, np.array(spans), np.array(rows), bounded)


def _groups(clips: Iterator[Clip], most_samples: int) -> Iterator[list[Clip]]:
    """Runs of clips at one rate, each ending once it holds so many samples."""
    for _, run in groupby(clips, lambda clip: clip.rate):
        group, samples = [], 0
        for clip in run:
            group.append(clip)
            if (samples := samples + len(clip.signal)) >= most_samples:
                yield group
                group, samples = [], 0
        if group:
            yield group


def _run_batch(work: Work, channel: int | None, raw: bool, together: bool, batch: list[_Piece]) -> _Outcome:
    outcome = _Outcome(np.empty(0, int), {}, {}, {})
    rows, results = [], []
    with threads(1):  # batches are the unit of parallel work
        clips = (clip for piece in batch for clip in _clips(piece, channel, raw, outcome))
        for group in _groups(clips, _GROUP_SAMPLES if together else 0):
            try:
                results.append(work(group if together else group[0]))
                rows += [clip.rows for clip in group]
            except ValueError as error:
                outcome.failures.update((int(row), str(error)) for clip in group for row in clip.rows)
    if not results:
        return outcome
    values = {name: np.concatenate([result[name] for result in results]) for name in results[0]}
    return outcome._replace(rows=np.concatenate(rows), values=values)


def _plan(source: Source, spans: Array, status: Array, batch_size: int) -> list[list[_Piece]]:
    """Batches of the tokens whose rows make sense. The others get their status."""
    codes, files = pd.factorize(source.tokens["file"])
    untimed = np.isnan(spans)
    # A row with no times is its whole file, unless other rows show that the file holds more.
    has_times = np.isin(codes, codes[~untimed.all(axis=1)])
    status[spans[:, 1] <= spans[:, 0]] = "end is not after start"
    status[untimed.any(axis=1) & has_times] = "start or end is missing"
    status[codes < 0] = "no file is named"
    rows = np.flatnonzero(status == "ok")
    rows = rows[np.argsort(codes[rows], kind="stable")]
    edges = np.flatnonzero(np.diff(codes[rows], prepend=-1, append=-1)).tolist()
    row_list, span_list, code_list, names = (
        rows.tolist(),
        spans[rows].tolist(),
        codes[rows].tolist(),
        files.tolist(),
    )
    batches: list[list[_Piece]] = []
    size, root = batch_size, str(source.root)
    for begin, finish in pairwise(edges):
        path = os.path.join(root, names[code_list[begin]])  # noqa: PTH118 (several times faster)
        for first in range(begin, finish, _PIECE_TOKENS):
            last = min(first + _PIECE_TOKENS, finish)
            if size >= batch_size:
                batches.append([])
                size = 0
            batches[-1].append(_Piece(path, row_list[first:last], span_list[first:last]))
            size += last - first
    return batches


def _outcomes(
    run: Callable[[list[_Piece]], _Outcome], batches: list[list[_Piece]], executor: Executor | None
) -> Generator[_Outcome, None, None]:
    """The outcome of each batch, in any order."""
    with ExitStack() as stack:
        if executor is None:
            # The first batch loads the kernels, which forks then share. The second shows the pace.
            yield from map(run, batches[:1])
            began = time.thread_time()
            yield from map(run, batches[1:2])
            batches = batches[2:]
            seconds = (time.thread_time() - began) * len(batches)
            executor = stack.enter_context(forked_workers(seconds, min(thread_count(), len(batches))))
        if executor is None:
            yield from map(run, batches)
            return
        futures: set[Future[_Outcome]] = set()
        stack.callback(lambda: [future.cancel() for future in futures])
        futures.update(executor.submit(run, batch) for batch in batches)
        for future in as_completed(futures):
            futures.remove(future)
            yield future.result()


def walk(
    source: Source,
    work: Work,
    *,
    channel: int | None = None,
    raw: bool = False,
    together: bool = False,
    executor: Executor | None = None,
    batch_size: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Walk:
    """Call work(clip) on the audio of every token, and gather its arrays in the order of `source.tokens`.

    work returns named arrays with a row for each of the clip's tokens. One named "status" may give reasons
        for single tokens; a ValueError costs the clip's tokens only. It must pickle to go to other processes.
    channel: which one to read, from 1; None averages them.
    raw: hand 16-bit audio over as int16, which is quicker for work that does not depend on the level.
    together: hand work a list of clips at one rate, which spares many small calls on short files.
    executor: any `concurrent.futures.Executor`, which is sent paths and spans. None works in this thread, or
        in forks of this process inside `vowels.forking.allow_forks`.
    batch_size: about how many tokens go into a task. No result depends on it.
    progress: called with (tokens done, tokens in all).
    """
    if "file" not in source.tokens:
        raise ValueError("this table has no `file` column, so there is no audio to work on")
    check_channel(channel)
    if batch_size is None:
        batch_size = 256 if executor else 64
    checks.integer(batch_size, "batch_size")
    total = len(source.tokens)
    result = Walk(
        {}, np.full(total, "ok", dtype=object), source.tokens[["start", "end"]].to_numpy(float, copy=True)
    )
    batches = _plan(source, result.spans, result.status, batch_size)
    done = total - int(result.ok.sum())
    run = partial(_run_batch, work, channel, raw, together)
    with closing(_outcomes(run, batches, executor)) as outcomes:
        for outcome in outcomes:
            for name, values in outcome.values.items():
                if name != "status" and name not in result.values:
                    result.values[name] = np.empty((total, *values.shape[1:]), values.dtype)
                result.values.get(name, result.status)[outcome.rows] = values
            for row, reason in outcome.failures.items():
                result.status[row] = reason
            for row, length in outcome.lengths.items():
                result.spans[row] = 0, length
            done += len(outcome.rows) + len(outcome.failures)
            if progress:
                progress(done, total)
    failed = ~result.ok
    for values in result.values.values():
        values[failed] = np.nan if values.dtype.kind == "f" else 0
    return result
