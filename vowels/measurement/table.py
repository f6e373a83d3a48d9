"""`measure`: the workers' results, finished in the calling process and laid out as a table."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from lpcore.checks import Floats
from vowels.corpus import SourceLike, Walk, read_source, walk
from vowels.corpus.source import step_aside
from vowels.measurement.recipe import FORMANTS, Recipe, parse_points, point_name
from vowels.normalization import needs_labels, normalize_table

_IDENTITY = ["file", "start", "end", "label", "speaker"]
# A millionth of a hertz is far below any meaning, and short numbers make tables smaller and quicker.
_DECIMALS = 6


def _gathered(walked: Walk, name: str, *shape: int) -> Floats:
    """What the workers returned under this name, (tokens, *shape), even if every token failed."""
    return walked.values[name] if walked.values else np.full((len(walked.status), *shape), np.nan)


def _formants(recipe: Recipe, walked: Walk) -> tuple[Floats, Floats]:
    """Frequencies and bandwidths (tokens, shares, FORMANTS). Here all of a speaker's tokens are at hand."""
    shape = len(recipe.shares), FORMANTS
    return _gathered(walked, "frequencies", *shape), _gathered(walked, "bandwidths", *shape)


def _cosine_coefficients(tracks: Floats, count: int) -> Floats:
    """(tokens, count, formants): the mean of each track, then the amplitudes of its cosines, in hertz.

    Gaps are bridged by straight lines, unless they make up more than half of the track.
    """
    slices = np.arange(tracks.shape[1])
    tracks = tracks.copy()
    gaps = np.isnan(tracks).sum(axis=1)
    for token, formant in np.argwhere((gaps > 0) & (2 * gaps <= len(slices))):
        track = tracks[token, :, formant]
        track[:] = np.interp(slices, slices[~np.isnan(track)], track[~np.isnan(track)])
    basis = 2 / len(slices) * np.cos(np.pi * np.outer(np.arange(count), slices + 0.5) / len(slices))
    basis[0] /= 2
    return np.einsum("ks,tsf->tkf", basis, tracks)


def _columns(stem: str, places: Sequence[str], values: Floats) -> Iterator[tuple[str, Floats]]:
    """Columns such as F1_20, F2_20, ... from values (tokens, places, n)."""
    for at, place in enumerate(places):
        for slot in range(values.shape[2]):
            yield f"{stem}{slot + 1}_{place}", values[:, at, slot]


def _measurements(recipe: Recipe, walked: Walk) -> dict[str, Floats]:
    """The measured columns. Tokens with no formant anywhere get their status here."""
    frequencies, bandwidths = _formants(recipe, walked)
    walked.status[walked.ok & np.isnan(frequencies).all(axis=(1, 2))] = (
        "no formants at these points: silent, or too near the edge of the audio"
    )
    points = [point_name(point) for point in recipe.points]
    tracks = frequencies[:, len(points) :]
    columns = dict([*_columns("F", points, frequencies), *_columns("B", points, bandwidths)])
    columns["duration"] = walked.spans[:, 1] - walked.spans[:, 0]
    if recipe.f0:
        columns.update(
            zip((f"f0_{point}" for point in points), _gathered(walked, "f0", len(points)).T, strict=True)
        )
    columns.update(_columns("F", [f"t{index + 1:02}" for index in range(recipe.tracks)], tracks))
    if recipe.dct:
        terms = [f"dct{index}" for index in range(recipe.dct)]
        columns.update(_columns("F", terms, _cosine_coefficients(tracks, recipe.dct)))
    if recipe.lp:
        columns.update(_columns(recipe.lp, points, _gathered(walked, "lp", len(points), recipe.lp_order)))
    failed = ~walked.ok
    return {
        name: np.where(failed, np.nan, values).round(9 if name == "duration" else _DECIMALS)
        for name, values in columns.items()
    }


def measure(
    source: SourceLike,
    *,
    points: float | str | Sequence[float] = (0.2, 0.5, 0.8),
    ceiling: float | None = None,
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
    ceiling: Praat's formant ceiling in hertz. None is 5,500, or less where the sample rate needs it.
    f0: also the fundamental frequency at each point, in hertz: f0_20, ... None: unless the ceiling is fixed.
    tracks: also F1 to F3 in the middles of so many equal slices of each token: F1_t01, ...
    dct: also so many cosine coefficients of each track, in hertz, the mean first: F1_dct0, ...
    lp, lp_order: also this kind of `lpcore.features` at each point: cepstrum1_20, ...
    normalize: also the formants normalised by this method of `normalize_table`: F1_20_lobanov, ...
    channel: which one to read, from 1. None averages them.
    executor, batch_size, progress: as for `vowels.corpus.walk`. The table does not depend on them.
    """
    if f0 is None:
        f0 = not isinstance(ceiling, Real)
    recipe = Recipe(parse_points(points), ceiling, f0, tracks, dct, lp, lp_order)
    if normalize is not None:
        needs_labels(normalize)  # refuses a wrong name before the work
    found = read_source(source, **reading)
    walked = walk(
        found, recipe, channel=channel, raw=True, executor=executor, batch_size=batch_size, progress=progress
    )
    identity = found.tokens[_IDENTITY].assign(start=walked.spans[:, 0], end=walked.spans[:, 1])
    table = pd.concat([identity, pd.DataFrame(_measurements(recipe, walked), copy=False)], axis=1)
    if normalize is not None:
        table = normalize_table(table, normalize)
    carried = found.tokens.drop(columns=_IDENTITY)
    carried = carried.rename(columns=step_aside(carried.columns, [*table.columns, "status"]))
    return found.with_unread(pd.concat([table, carried, pd.Series(walked.status, name="status")], axis=1))
