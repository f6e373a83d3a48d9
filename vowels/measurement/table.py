"""`measure`: from a source to the finished table."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vowels.corpus import SourceLike, read_source, walk
from vowels.corpus.source import step_aside
from vowels.measurement.columns import measured_columns
from vowels.measurement.recipe import Recipe, parse_ceiling, parse_points
from vowels.normalization import needs_labels, normalize_table

_IDENTITY = ["file", "start", "end", "label", "speaker"]
# The tracker holds about 300 bytes a point until it has seen all of a speaker's tokens.
_ROUND_POINTS = 300_000


def _rounds(speakers: pd.Series, size: int) -> list[NDArray[Any]]:
    """The rows in groups of about this size, each made of whole speakers."""
    codes, names = pd.factorize(speakers)
    codes[codes < 0] = len(names) + np.arange((codes < 0).sum())
    counts = np.bincount(codes)
    rounds = ((np.cumsum(counts) - counts) // size)[codes]
    return [np.flatnonzero(rounds == number) for number in np.unique(rounds)]


def measure(
    source: SourceLike,
    *,
    points: float | str | Sequence[float] = (0.2, 0.5, 0.8),
    ceiling: float | str = "auto",
    f0: bool | None = None,
    tracks: int = 0,
    dct: int = 0,
    lp: str | None = None,
    lp_order: int = 12,
    normalize: str | None = None,
    channel: int | None = None,
    executor: Executor | None = None,
    batch_size: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """Measure every token of a source: one row each, in source order.

    The columns are file, start and end (seconds), label, speaker, F1_20, F2_20, ..., B1_20, ... (hertz),
    duration (seconds), what was asked for below, the source's other columns, and status. A token that
    cannot be measured has NaN for its values and the reason in place of "ok".

    source, and `tier`, `labels`, `speaker_from`, `label`, `speaker`: as for `read_source`.
    points: where to measure, as shares of each token from 0 to 1.
    ceiling: "auto" for `lpcore.auto_formants`, pooled over each speaker, with its `ceiling` (hertz) and
        `confidence` as columns; or a ceiling in hertz, for Praat's values.
    f0: also the fundamental frequency at each point, in hertz: f0_20, ... None: unless the ceiling is fixed.
    tracks: also F1 to F3 in the middles of so many equal slices of each token: F1_t01, ...
    dct: also so many cosine coefficients of each track, in hertz, the mean first: F1_dct0, ...
    lp, lp_order: also this kind of `lpcore.features` at each point: cepstrum1_20, ...
    normalize: also the formants normalised by this method of `normalize_table`: F1_20_lobanov, ...
    channel: which one to read, from 1. None averages them.
    executor, batch_size, progress: as for `vowels.corpus.walk`. The table does not depend on them.
    """
    hertz = parse_ceiling(ceiling)
    recipe = Recipe(
        parse_points(points), hertz, hertz is None if f0 is None else f0, tracks, dct, lp, lp_order
    )
    if normalize is not None:
        needs_labels(normalize)  # refuses a wrong name before the work
    found = read_source(source, **reading)
    parts: list[pd.DataFrame] = []

    def report(done: int, _: int) -> None:
        if progress:
            progress(sum(map(len, parts)) + done, len(found.tokens))

    for rows in _rounds(found.tokens["speaker"], _ROUND_POINTS // len(recipe.shares)):
        tokens = found.tokens.iloc[rows]
        walked = walk(
            replace(found, tokens=tokens),
            recipe,
            raw=True,
            channel=channel,
            executor=executor,
            batch_size=batch_size,
            progress=report,
        )
        measured = pd.DataFrame(measured_columns(recipe, walked, tokens["speaker"].tolist()), tokens.index)
        identity = tokens[_IDENTITY].assign(start=walked.spans[:, 0], end=walked.spans[:, 1])
        parts.append(
            pd.concat([identity, measured, pd.Series(walked.status, tokens.index, name="status")], axis=1)
        )
        del walked
    table = pd.concat(parts).sort_index()
    status = table.pop("status")
    if normalize is not None:
        table = normalize_table(table, normalize)
    carried = found.tokens.drop(columns=_IDENTITY)
    carried = carried.rename(columns=step_aside(carried.columns, [*table.columns, "status"]))
    return found.with_unread(pd.concat([table, carried, status], axis=1))
