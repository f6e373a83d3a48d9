"""Formants that need no ceiling: weigh each vowel's analyses, with help from the speaker's other vowels."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lpcore.checks import Floats
from lpcore.formant.candidates import CEILINGS, Candidates, formant_candidates
from lpcore.lp.prediction import Status, Statuses
from lpcore.parallel import run_blocks

_SPEAKER_SHARE = 0.5
_TRIM = 0.3  # of the weight, at each end
_LEAST_SUPPORT = 0.1  # of the weight; a formant that fewer analyses find is missing
_NEAR = 150.0  # Hz between a formant and the robust pole that refines it
# Log odds that no value is 10% off: a constant, and slopes on the worst log spread and log of B / F.
_CONFIDENCE = (-4.1, -0.85, -2.5)


class AutoFormants(NamedTuple):
    """frequencies, bandwidths: (n, points, 3), F1 to F3 in hertz, NaN where there is none.

    ceiling: (n,) in hertz, that of the analysis with the most weight.
    confidence: (n,) from 0 to 1, about the chance that none of the token's frequencies is 10% off.
    status: (n,); a token that is SILENT (or constant) or NONFINITE has NaN throughout.
    """

    frequencies: Floats
    bandwidths: Floats
    ceiling: Floats
    confidence: Floats
    status: Statuses


def _is_known(speaker: Hashable) -> bool:
    try:
        return speaker is not None and bool(speaker == speaker)
    except TypeError:  # pandas.NA
        return False


def _pooled(costs: Floats, usable: np.ndarray, speakers: Iterable[Hashable]) -> Floats:
    """Each token's costs mixed with the mean of its speaker's."""
    seen: dict[Hashable, int] = {}
    names = [speakers] * len(costs) if isinstance(speakers, str) else speakers
    try:
        codes = np.array([seen.setdefault(name, len(seen)) if _is_known(name) else -1 for name in names], int)
    except TypeError:
        raise ValueError("speakers must be one name, or a name or number for each token") from None
    if len(codes) != len(costs):
        raise ValueError(f"there are {len(codes)} speakers for {len(costs)} tokens; give one for each token")
    rows = np.flatnonzero(usable & (codes >= 0))
    codes, pooled = codes[rows], costs.copy()
    sums = np.column_stack([np.bincount(codes, column) for column in costs[rows].T])
    pooled[rows] += _SPEAKER_SHARE * (sums[codes] / np.bincount(codes)[codes, None] - costs[rows])
    return pooled


def _refined(frequencies: Floats, poles: Floats) -> Floats:
    """Half way to the robust pole, where a formant and a pole are each other's nearest and close."""
    gaps = poles[..., None, :] - frequencies[..., None]
    distances = np.fmin(abs(gaps), _NEAR)
    paired = (distances == distances.min(axis=-1, keepdims=True)) & (distances < _NEAR)
    paired &= distances == distances.min(axis=-2, keepdims=True)
    return frequencies + 0.5 * gaps.sum(axis=-1, where=paired)


def _combine(candidates: Candidates, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Trimmed weighted means over the ceilings, and the confidence in them."""
    order = candidates.frequencies.argsort(axis=-1, kind="stable")
    flat = order + np.arange(0, order.size, len(CEILINGS)).reshape(*order.shape[:-1], 1)
    frequencies, bandwidths = (np.take(values, flat) for values in candidates[1:3])
    found = frequencies == frequencies
    ranked = weights[np.arange(len(weights))[:, None, None, None], order] * found
    passed = ranked.cumsum(axis=-1)
    support = np.where(passed[..., -1] >= _LEAST_SUPPORT, passed[..., -1], np.nan)
    passed = (passed / support[..., None]).clip(_TRIM, 1 - _TRIM)
    middle = np.diff(passed, axis=-1, prepend=_TRIM) / (1 - 2 * _TRIM)
    frequency, bandwidth = (np.vecdot(middle, np.fmax(values, 0)) for values in (frequencies, bandwidths))

    spread = np.vecdot(ranked, np.fmin(abs(frequencies / frequency[..., None] - 1), 0.2)) + 0.2 * (
        1 - support
    )
    constant, per_spread, per_breadth = _CONFIDENCE
    odds = np.exp(constant) * (spread.max(axis=(1, 2)) + 0.002) ** per_spread
    odds *= ((bandwidth / frequency).max(axis=(1, 2)) + 0.05) ** per_breadth
    return _refined(frequency, candidates.poles.astype(np.float64)), bandwidth, np.fmax(odds / (1 + odds), 0)


def choose_formants(candidates: Candidates, speakers: Iterable[Hashable] | None = None) -> AutoFormants:
    """The second step of `auto_formants`, for candidates that may come from many signals or machines.

    speakers: one name for all tokens, or one for each, with None or NaN where it is not known.
    """
    count, points = candidates.frequencies.shape[:2]
    usable = candidates.status == Status.OK
    costs = candidates.costs if speakers is None else _pooled(candidates.costs, usable, speakers)
    weights = np.exp(costs.min(axis=1, keepdims=True) - costs)
    weights /= weights.sum(axis=1, keepdims=True)
    ceiling = np.minimum(CEILINGS[costs.argmin(axis=1)], candidates.rate / 2)
    frequencies, bandwidths = np.empty((2, count, points, 3))
    confidence = np.empty(count)

    def work(start: int, stop: int) -> None:
        rows = slice(start, stop)
        part = Candidates._make(field[rows] for field in candidates)
        frequencies[rows], bandwidths[rows], confidence[rows] = _combine(part, weights[rows])

    run_blocks(work, count, 4000 * points)
    for values in (frequencies, bandwidths, ceiling, confidence):
        values[~usable] = np.nan
    return AutoFormants(frequencies, bandwidths, ceiling, confidence, candidates.status)


def auto_formants(
    signal: ArrayLike,
    rate: float,
    spans: ArrayLike,
    *,
    speakers: Iterable[Hashable] | None = None,
    points: ArrayLike = (0.2, 0.5, 0.8),
) -> AutoFormants:
    """F1 to F3 of vowels, with nothing to set by hand.

    signal: (samples,) at `rate` hertz, 6,000 or more. spans: (n, 2) sample indices [start, end).
    speakers: a name for each span, or one for all. Spans that share it help each other; None is unknown.
    points: where to measure, as shares of each span.

    For vowels in several signals, concatenate their `formant_candidates` and call `choose_formants`.
    """
    return choose_formants(formant_candidates(signal, rate, spans, points=points), speakers)
