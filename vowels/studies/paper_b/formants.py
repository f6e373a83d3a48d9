"""Paper B's formants: the paper's own analysis, and the continuous tracks that it proposes."""

from functools import partial

import numpy as np

import lpcore
from lpcore.checks import Array
from vowels.corpus import Clip
from vowels.schema import Status

POINTS = np.array([0.2, 0.5, 0.8])  # shares of a vowel
MIDDLE = 1  # the paper's only point
_ORDER = 10
# The order and bandwidth cost that came closest to Hillenbrand's edited formants, among orders above 10.
TRACKED_ORDER, _BANDWIDTH_COST = 12, 3.0
_NEUTRAL_TUBE = np.array([0.1, 0.3, 0.5])  # F1 to F3 as shares of a ceiling that holds five formants
_MARGIN = 0.03  # seconds: half a window and a step
_SHORTEST = 0.051  # seconds: a window, and room for rounding

_formants = partial(lpcore.formants, method="autocorrelation")


def _spliced(clip: Clip, spans: Array) -> tuple[Array, Array]:
    """Only the vowels, each with room for a window; and the seconds (tokens, 1) by which each has moved."""
    edges = np.clip((spans + np.array([-_MARGIN, _MARGIN])) * clip.rate, 0, len(clip.signal)).astype(int)
    firsts, stops = edges.T
    new_firsts = np.cumsum(stops - firsts) - (stops - firsts)
    signal = np.concatenate([clip.signal[first:stop] for first, stop in edges])
    return signal, (new_firsts - firsts)[:, None] / clip.rate


def _tracked(clip: Clip, ceiling: float, spans: Array, times: Array, references: Array) -> Array:
    """(tokens, points, 3): the frames nearest to the times, on each token's best path from start to end."""
    signal, moved = _spliced(clip, spans)
    if len(signal) < _SHORTEST * clip.rate:
        return np.full((*times.shape, 3), np.nan)
    candidates = _formants(signal, clip.rate, ceiling=ceiling, order=TRACKED_ORDER)

    def nearest_frames(seconds: Array) -> Array:
        return np.rint(np.interp(seconds + moved, candidates.times, np.arange(len(candidates.times)))).astype(
            int
        )

    # The tracker takes the tokens' frames one after another. Frame f of token t stands at f + shifts[t].
    firsts, lasts = nearest_frames(spans).T
    lengths = lasts - firsts + 1
    shifts = np.cumsum(lengths) - lengths - firsts
    frames = np.arange(lengths.sum()) - np.repeat(shifts, lengths)
    tracks = lpcore.track_formants(
        candidates.frequencies[frames],
        candidates.bandwidths[frames],
        references=references,
        bandwidth_cost=_BANDWIDTH_COST,
        lengths=lengths,
    )
    return tracks.frequencies[nearest_frames(times) + shifts[:, None]]


def measure_clip(ceilings: Array, clip: Clip) -> dict[str, Array]:
    """F1 to F3 in hertz (tokens, points, 3), "plain" and "tracked", given all tokens' ceilings."""
    plain, tracked = np.full((2, len(clip.rows), len(POINTS), 3), np.nan)
    if len(clip.signal) < _SHORTEST * clip.rate:
        return {"plain": plain, "tracked": tracked, "status": np.full(len(clip.rows), Status.NO_FORMANTS)}
    too_low = ceilings[clip.rows] > clip.rate / 2
    for ceiling in np.unique(ceilings[clip.rows][~too_low]):
        own = ceilings[clip.rows] == ceiling
        spans = clip.spans[own]
        times = spans[:, :1] + np.diff(spans) * POINTS
        measured = _formants(clip.signal, clip.rate, ceiling=ceiling, order=_ORDER, times=times.ravel())
        plain[own] = measured.frequencies[:, :3].reshape(-1, len(POINTS), 3)
        # Each token's own formants are its references: Praat's fixed ones pass over the low F3 of "bird".
        references = np.median(np.where(np.isnan(plain[own]), ceiling * _NEUTRAL_TUBE, plain[own]), axis=1)
        tracked[own] = _tracked(clip, ceiling, spans, times, references)
    return {"plain": plain, "tracked": tracked, "status": np.where(too_low, Status.RATE_TOO_LOW, Status.OK)}
