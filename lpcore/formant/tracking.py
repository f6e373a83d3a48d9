"""Continuous formant tracks from each frame's candidates."""

import itertools
import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lpcore.checks import Floats, frozen, integer, real_array
from lpcore.kernels.formant.viterbi import REFERENCE, SLOTS, Candidates, Scratch, Trellis, advance, trace_back
from lpcore.kernels.simd.vector import aligned, padded
from lpcore.parallel import run_blocks

MAX_CANDIDATES = 512
MAX_STATES = 20_000
MAX_FRAMES_TIMES_STATES = 10**9

_CALL_NS = 100_000_000  # a long stretch goes in several kernel calls, so that Ctrl-C is noticed


class Tracks(NamedTuple):
    """The result of `track_formants`.

    Attributes
    ----------
    frequencies, bandwidths : ndarray, shape (..., frames, tracks)
        In hertz; NaN where a track has no candidate.
    slots : ndarray of int, shape (..., frames, tracks)
        Where each value stands among its frame's candidates, or -1.
    cost : ndarray, one value for each stretch
        The path's cost, over the frames that have a candidate for every track.
    """

    frequencies: Floats
    bandwidths: Floats
    slots: NDArray[np.intp]
    cost: Floats


@lru_cache(16)
def _states(slots: int, tracks: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """`states` and `usable` of a Trellis."""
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


def _candidates(frequencies: NDArray[Any], bandwidths: NDArray[Any], extra: ArrayLike) -> Candidates:
    candidates = Candidates(*np.empty((4, *frequencies.shape)))
    candidates.hertz[:], candidates.width[:], candidates.extra[:] = frequencies, bandwidths, extra
    if (candidates.hertz < 0).any() or (candidates.width < 0).any():
        raise ValueError("frequencies and bandwidths must not be negative; NaN marks an absent candidate")
    with np.errstate(all="ignore"):
        np.log2(candidates.hertz, out=candidates.octaves)
        np.divide(candidates.width, candidates.hertz, out=candidates.width)
    return candidates


def _best_slots(
    candidates: Candidates, edges: NDArray[np.intp], settings: Floats, out: NDArray[np.intp], cost: Floats
) -> None:
    (frames, slots), tracks = candidates.hertz.shape, settings.shape[2]
    states, usable = _states(slots, tracks)
    stretch_of = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    trellis = Trellis(
        states,
        usable,
        summaries=np.empty((frames, SLOTS + slots), np.uint16),
        previous=np.empty((frames, len(states)), np.uint16),
    )
    old, new = aligned(2, 2 + tracks, padded(len(states)))
    costs, heights = np.empty((2, tracks, slots))
    scratch = Scratch(old, new, costs, heights, carried=np.array([0, -1]))
    step = max(1, _CALL_NS // (100 + slots**2 + len(states) ** 2))
    for first in range(0, frames, step):
        advance(candidates, stretch_of, settings, trellis, first, min(first + step, frames), scratch, cost)
    trace_back(candidates, edges, settings, trellis, np.empty((tracks + 1, tracks)), out)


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

    The path passes over a frame with fewer candidates than tracks. Those it has then go to the tracks that
    they suit best, and the other tracks are NaN.

    Parameters
    ----------
    frequencies, bandwidths : array_like, shape (..., frames, candidates)
        In hertz, in any order, NaN where absent. Each leading index is a stretch with a path of its own.
    references : array_like, shape (..., tracks)
        In hertz, rising; their number is the number of tracks. The defaults here are Praat's.
    frequency_cost, bandwidth_cost, transition_cost : float or array_like, shape (..., tracks)
        A track pays the first per kHz from its reference, the second times bandwidth / frequency, and the
        third per octave that it moves between frames. Each track and each stretch may have its own.
    candidate_cost : array_like, shape (..., frames, candidates), optional
        An extra cost of choosing each candidate.
    lengths : array_like of int, shape (stretches,), optional
        Frame counts that cut (frames, candidates) into stretches of unequal length.

    Returns
    -------
    Tracks
        Frequencies and bandwidths (..., frames, tracks) in hertz, their slots, and each path's cost.

    Examples
    --------
    >>> import lpcore, numpy as np
    >>> found = np.array([[500, 1500, np.nan], [510, 900, 1520]])
    >>> lpcore.track_formants(found, found / 10, references=[500, 1500]).frequencies
    array([[ 500., 1500.],
           [ 510., 1520.]])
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
        candidates = _candidates(hertz[rows], widths[rows], 0 if extra is None else extra[rows])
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
