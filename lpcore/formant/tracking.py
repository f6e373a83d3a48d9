"""Continuous formant tracks from each frame's candidates."""

import itertools
import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lpcore.checks import Floats, frozen, integer, real_array
from lpcore.kernels.formant.viterbi import REFERENCE, SLOTS, advance, trace_back
from lpcore.kernels.simd.vector import aligned, padded
from lpcore.parallel import run_blocks

MAX_CANDIDATES = 512
MAX_STATES = 20_000
MAX_FRAMES_TIMES_STATES = 10**9

_CALL_NS = 100_000_000


class Tracks(NamedTuple):
    """frequencies and bandwidths (..., frames, tracks) in Hz, NaN where a track has no candidate.

    slots: the same shape; where each value stands among its frame's candidates, or -1.
    cost: the path's cost for each stretch, over the frames that have a candidate for every track.
    """

    frequencies: Floats
    bandwidths: Floats
    slots: NDArray[np.intp]
    cost: Floats


@lru_cache(16)
def _states(slots: int, tracks: int) -> tuple[NDArray[Any], NDArray[Any]]:
    if (count := math.comb(slots, tracks)) > MAX_STATES:
        raise ValueError(
            f"{tracks} tracks can be chosen from {slots} candidates in {count:,} ways, and the limit is "
            f"{MAX_STATES:,}: give fewer candidates"
        )
    choices = sorted(itertools.combinations(range(slots), tracks), key=lambda choice: choice[::-1])
    usable = [math.comb(k, tracks) for k in range(slots + 1)]
    return frozen(np.reshape(choices, (-1, tracks)), np.uint16), frozen(np.array(usable), np.intp)


def _like(values: ArrayLike, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    array = real_array(values, name)
    if array.shape != shape:
        raise ValueError(f"{name} must have the shape of the frequencies, {shape}, not {array.shape}")
    return array


def _settings(given: dict[str, ArrayLike], stretches: tuple[int, ...]) -> Floats:
    """(stretches, 4, tracks), or a single row if the stretches share it."""
    tracks = integer(
        real_array(given["references"], "references").shape[-1], "the number of references", 1, 64
    )
    arrays = {name: real_array(np.atleast_1d(value), name) for name, value in given.items()}
    shape = (*stretches, tracks) if any(array.ndim > 1 for array in arrays.values()) else (tracks,)
    settings = np.empty((*shape[:-1], len(arrays), tracks))
    for row, (name, array) in enumerate(arrays.items()):
        if not (np.isfinite(array) & (array >= 0)).all():
            raise ValueError(f"{name} must be finite and not negative")
        try:
            settings[..., row, :] = array
        except ValueError:
            raise ValueError(
                f"{name} must broadcast to (stretches, tracks), {(*stretches, tracks)}, not {array.shape}"
            ) from None
    if (np.diff(settings[..., REFERENCE, :]) < 0).any():
        raise ValueError("references must rise from track to track, as the tracks do")
    return settings.reshape(-1, len(arrays), tracks)


def _edges(shape: tuple[int, ...], lengths: ArrayLike | None) -> tuple[NDArray[np.intp], tuple[int, ...]]:
    """Where the stretches start and end among all frames, and the shape of one value per stretch."""
    if lengths is None:
        return np.arange(math.prod(shape[:-2]) + 1) * shape[-2], shape[:-2]
    sizes = real_array(lengths, "lengths")
    if len(shape) != 2:
        raise ValueError(f"with lengths, frequencies must have shape (frames, candidates), not {shape}")
    whole = sizes.ndim == 1 and (sizes.dtype.kind != "f" or not sizes.size)
    if not whole or ((sizes < 0) | (sizes > shape[0])).any() or sizes.sum() != shape[0]:
        raise ValueError(f"lengths must be whole numbers, not negative, that add up to the {shape[0]} frames")
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.intp)]), sizes.shape


def _best_slots(
    candidates: Floats, edges: NDArray[np.intp], settings: Floats, out: Any, cost: Floats
) -> None:
    _, frames, slots = candidates.shape
    tracks = settings.shape[2]
    states, usable = _states(slots, tracks)
    stretch_of = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    summaries, previous = (
        np.empty((frames, SLOTS + slots), np.uint16),
        np.empty((frames, len(states)), np.uint16),
    )
    scratch = aligned(2, 2 + tracks, padded(len(states))), np.empty((2, tracks, slots)), np.array([0, -1])
    step = max(1, _CALL_NS // (100 + slots**2 + len(states) ** 2))
    for first in range(0, frames, step):
        last = min(first + step, frames)
        advance(
            candidates, stretch_of, settings, states, usable, first, last, *scratch, summaries, previous, cost
        )
    trace_back(candidates, edges, settings, states, summaries, previous, np.empty((tracks + 1, tracks)), out)


def track_formants(
    frequencies: ArrayLike,
    bandwidths: ArrayLike,
    *,
    references: ArrayLike = (550.0, 1650.0, 2750.0),
    frequency_cost: ArrayLike = 1.0,
    bandwidth_cost: ArrayLike = 1.0,
    transition_cost: ArrayLike = 1.0,
    candidate_cost: ArrayLike | None = None,
    lengths: ArrayLike | None = None,
) -> Tracks:
    """The cheapest path that gives each track one candidate per frame, as Praat's `Formant: Track`.

    frequencies, bandwidths: (..., frames, candidates) in Hz, in any order, NaN where absent. Each leading
        index is a stretch with a path of its own.
    references: (tracks,) in Hz, rising; their number is the number of tracks.
    frequency_cost, bandwidth_cost, transition_cost: a track pays the first per kHz from its reference, the
        second times bandwidth / frequency, and the third per octave that it moves between frames. They and
        the references broadcast to (..., tracks), so each track and each stretch may have its own.
    candidate_cost: shaped like frequencies; an extra cost of choosing each candidate.
    lengths: (stretches,) frame counts that cut (frames, candidates) into stretches of unequal length.

    The path passes over a frame with fewer candidates than tracks. Those it has then go to the tracks that
    they suit best, and the other tracks are NaN.
    """
    hertz = real_array(frequencies, "frequencies")
    shape = hertz.shape
    if hertz.ndim < 2:
        raise ValueError(f"frequencies must have shape (..., frames, candidates), not {shape}")
    slots = integer(shape[-1], "the number of candidates in a frame", 1, MAX_CANDIDATES)
    hertz, widths = hertz.reshape(-1, slots), _like(bandwidths, "bandwidths", shape).reshape(-1, slots)
    extra = (
        None if candidate_cost is None else _like(candidate_cost, "candidate_cost", shape).reshape(-1, slots)
    )
    edges, stretches = _edges(shape, lengths)
    given = {
        "references": references,
        "frequency_cost": frequency_cost,
        "bandwidth_cost": bandwidth_cost,
        "transition_cost": transition_cost,
    }
    settings = _settings(given, stretches)
    tracks = settings.shape[2]
    states = len(_states(slots, tracks)[0])
    if (longest := np.diff(edges).max(initial=0)) * states > MAX_FRAMES_TIMES_STATES:
        raise ValueError(
            f"a stretch of {longest:,} frames with {states:,} states is too long: cut it with lengths"
        )
    values = np.empty((2, len(hertz), tracks))
    choices, cost = np.empty((len(hertz), tracks), np.intp), np.zeros(len(edges) - 1)

    def work(start: int, stop: int) -> None:
        rows = slice(edges[start], edges[stop])
        candidates = np.empty((4, rows.stop - rows.start, slots))
        candidates[0], candidates[2], candidates[3] = (
            hertz[rows],
            widths[rows],
            0 if extra is None else extra[rows],
        )
        if (candidates[:3:2] < 0).any():
            raise ValueError("frequencies and bandwidths must not be negative; NaN marks an absent candidate")
        with np.errstate(all="ignore"):
            np.log2(candidates[0], out=candidates[1])
            candidates[2] /= candidates[0]
        chosen = choices[rows]
        own = settings[start:stop] if len(settings) > 1 else settings
        _best_slots(candidates, edges[start : stop + 1] - rows.start, own, chosen, cost[start:stop])
        flat = chosen + np.arange(0, len(chosen) * slots, slots)[:, None]
        for out, source in zip(values, (hertz, widths), strict=True):
            out[rows] = source[rows].take(flat)
            out[rows][chosen < 0] = np.nan

    run_blocks(work, len(edges) - 1, len(hertz) / max(len(edges) - 1, 1) * (60 + 8 * states))
    shape = (*shape[:-1], tracks)
    return Tracks(
        values[0].reshape(shape), values[1].reshape(shape), choices.reshape(shape), cost.reshape(stretches)
    )
