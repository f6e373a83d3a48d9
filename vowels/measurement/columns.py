"""The workers' results, finished in the calling process and named as columns."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

import lpcore
from lpcore.checks import Floats
from vowels.corpus import Walk
from vowels.measurement.recipe import FORMANTS, Recipe, point_name

# A millionth of a hertz is far below any meaning, and short numbers make tables smaller and quicker.
_DECIMALS = 6


def _gathered(walked: Walk, name: str, *shape: int) -> Floats:
    """What the workers returned under this name, (tokens, *shape), even if every token failed."""
    return walked.values[name] if walked.values else np.full((len(walked.status), *shape), np.nan)


def _formants(
    recipe: Recipe, walked: Walk, speakers: Sequence[Hashable]
) -> tuple[Floats, Floats, dict[str, Floats]]:
    """Frequencies and bandwidths (tokens, shares, FORMANTS), and the automatic tracker's own columns."""
    if recipe.ceiling is None and walked.values:
        fields = {
            **walked.values,
            "status": np.where(walked.ok, walked.values["frame_status"], lpcore.Status.SILENT),
        }
        found = lpcore.choose_formants(
            lpcore.Candidates._make(map(fields.get, lpcore.Candidates._fields)), speakers
        )
        walked.status[walked.ok & (found.status == lpcore.Status.NONFINITE)] = (
            "samples that are not finite numbers"
        )
        return found.frequencies, found.bandwidths, {"ceiling": found.ceiling, "confidence": found.confidence}
    shape = len(recipe.shares), FORMANTS
    own = {name: _gathered(walked, name) for name in ("ceiling", "confidence") if recipe.ceiling is None}
    return _gathered(walked, "frequencies", *shape), _gathered(walked, "bandwidths", *shape), own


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


def measured_columns(recipe: Recipe, walked: Walk, speakers: Sequence[Hashable]) -> dict[str, Floats]:
    """The columns of tokens that include all of their speakers'. Those with no formants get their status."""
    frequencies, bandwidths, tracker = _formants(recipe, walked, speakers)
    walked.status[walked.ok & np.isnan(frequencies).all(axis=(1, 2))] = (
        "no formants at these points: silent, or too near the edge of the audio"
    )
    points = [point_name(point) for point in recipe.points]
    tracks = frequencies[:, len(points) :]
    columns = dict([*_columns("F", points, frequencies), *_columns("B", points, bandwidths)])
    columns["duration"] = walked.spans[:, 1] - walked.spans[:, 0]
    columns.update(tracker)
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
