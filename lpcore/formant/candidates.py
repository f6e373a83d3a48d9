"""The automatic tracker's first step: all that needs the audio, for each vowel on its own."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lpcore import checks, clips
from lpcore.checks import Array, Floats, Indices
from lpcore.formant.excerpts import cut_excerpts
from lpcore.formant.frames import ANALYSES
from lpcore.formant.inputs import ANCHORS, network_inputs
from lpcore.formant.network import STATE, VOICE, encode, probability, shipped_weights
from lpcore.kernels.formant.selective_lp import POLES
from lpcore.lp.analysis import Status, Statuses
from lpcore.lp.framing import checked_spans, readable
from lpcore.parallel import run_each

MIN_RATE = 6000
MAX_POINTS = 1000

# Rough costs in nanoseconds. A block of tokens is long enough to hide its Python, and fits the cache.
_SLOT_NS, _SAMPLE_NS, _BLOCK_NS = 12_000, 2, 6_000_000


class Candidates(NamedTuple):
    """What `choose_formants` needs to know of each token: about 330 bytes for each slot.

    Every field has a row for each token, so those of several calls can be concatenated field by field. A
    token's slots are at 0.2, 0.5 and 0.8 of its span, and then at the other points asked for.

    Attributes
    ----------
    states : (n, slots, 96) float16
        The network's description of each slot. It has a meaning only for this version's weights.
    voices : (n, 31) float16
        Likewise, what the token says about its speaker and recording.
    poles : (n, slots, 8, 2, 4) float16
        At seven ceilings and by robust prediction, the frequencies and then the bandwidths of the lowest
        poles, in hertz.
    shares : (n, slots)
        Where the slots are, as shares of the span.
    slots : (n, points)
        The slot of each point.
    vowel_probability : (n,)
        The encoder's belief that the token is a vowel, and not noise, a beep or hum. The status comes from
        a later check, which also knows faint voices and the tone of real rooms.
    rate : (n,)
        In hertz.
    status : (n,)
        As in `AutoFormants`.
    """

    states: Array
    voices: Array
    poles: Array
    shares: Array
    slots: Array
    vowel_probability: Array
    rate: Floats
    status: Statuses


def _slots(points: ArrayLike) -> tuple[Floats, list[int]]:
    """The shares at which a token is analysed, and the place of each point among them."""
    asked = checks.numbers(points, "points").ravel()
    if not 0 < len(asked) <= MAX_POINTS or not ((asked >= 0) & (asked <= 1)).all():
        raise ValueError(f"points must be 1 to {MAX_POINTS:,} shares of the span, each from 0 to 1")
    shares = list(dict.fromkeys([*ANCHORS, *asked.tolist()]))
    return np.array(shares), [shares.index(point) for point in asked.tolist()]


def _tokens(signal: Any, spans: Any) -> tuple[list[Array], Indices]:
    """The signal of each token, and all the spans (n, 2)."""
    if not clips.is_list(signal):
        samples = readable(checks.mono(signal))
        bounds = checked_spans(spans, len(samples))
        return [samples] * len(bounds), bounds
    signals = clips.checked(signal, "signal")
    if not hasattr(spans, "__len__") or len(spans) != len(signals):
        raise ValueError(f"spans must be a list with an (n, 2) array for each of the {len(signals)} signals")
    owners: list[Array] = []
    parts = [np.empty((0, 2), np.int64)]
    for index, (samples, own) in enumerate(zip(signals, spans, strict=True)):
        try:
            parts.append(checked_spans(own, len(samples)))
        except ValueError as error:
            raise ValueError(f"for signal[{index}], {error}") from None
        owners += [readable(samples)] * len(parts[-1])
    return owners, np.concatenate(parts)


def _blocks(spans: Indices, slots: int) -> list[slice]:
    """Runs of tokens of about equal cost."""
    costs = np.cumsum(slots * _SLOT_NS + (spans[:, 1] - spans[:, 0]) * _SAMPLE_NS)
    edges = np.flatnonzero(np.diff(costs // _BLOCK_NS, prepend=-1)).tolist()
    return list(itertools.starmap(slice, itertools.pairwise([*edges, len(spans)])))


def formant_candidates(
    signal: ArrayLike | Sequence[ArrayLike],
    rate: float,
    spans: ArrayLike | Sequence[ArrayLike],
    *,
    points: ArrayLike = (0.2, 0.5, 0.8),
) -> Candidates:
    """Analyse vowels, for `choose_formants`: the first step of `auto_formants`.

    Parameters
    ----------
    signal : (samples,) array, or a list of them
    rate : float
        In hertz, 6,000 or more.
    spans : (n, 2) array, or a list with one for each signal
        Sample indices [start, end). Only a span and 25 ms on either side of it are read.
    points : array
        Where to measure, as shares of each span from 0 to 1.

    Returns
    -------
    Candidates
        A row for each span, in order.
    """
    signals, bounds = _tokens(signal, spans)
    rate = checks.number(rate, "rate (in hertz)", MIN_RATE, checks.MAX_RATE)
    shares, slots = _slots(points)
    count, weights = len(bounds), shipped_weights()
    found = Candidates(
        states=np.empty((count, len(shares), STATE), np.float16),
        voices=np.empty((count, VOICE), np.float16),
        poles=np.empty((count, len(shares), ANALYSES, 2, POLES), np.float16),
        shares=np.tile(shares.astype(np.float32), (count, 1)),
        slots=np.tile(np.array(slots, np.int16), (count, 1)),
        vowel_probability=np.empty(count, np.float32),
        rate=np.full(count, rate),
        status=np.empty(count, np.int8),
    )

    def analyse(rows: slice) -> None:
        excerpts = cut_excerpts(signals[rows], rate, bounds[rows])
        inputs, found.poles[rows] = network_inputs(excerpts, shares)
        found.states[rows], found.voices[rows], vowel, cues = encode(weights, inputs)
        heard = excerpts.status == Status.OK
        no_vowel = probability(weights.screen, cues) < 0.5
        found.vowel_probability[rows] = np.where(heard, vowel, 0)
        found.status[rows] = np.where(heard & no_vowel, Status.NO_VOWEL, excerpts.status)

    run_each(analyse, _blocks(bounds, len(shares)), _BLOCK_NS)
    return found
