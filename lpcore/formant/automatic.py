"""Formants with nothing to set: a small network weighs each vowel's analyses, with its speaker in mind."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lpcore.checks import Array, Floats, Indices
from lpcore.formant.candidates import Candidates, formant_candidates
from lpcore.formant.decoding import read_candidates
from lpcore.formant.frames import CEILINGS
from lpcore.formant.network import probability, shipped_weights
from lpcore.groups import group_sums
from lpcore.kernels.formant.readings import READINGS
from lpcore.lp.analysis import Status, Statuses
from lpcore.parallel import run_each

_BLOCK_SLOTS, _SLOT_NS = 768, 4000


class AutoFormants(NamedTuple):
    """F1 to F3 of each token at each point. A token whose status is not OK has NaN throughout.

    Attributes
    ----------
    frequencies, bandwidths : (n, points, 3)
        In hertz. NaN for a formant above half the sample rate.
    ceiling : (n,)
        In hertz, that of the analysis with the most weight in the middle of the token.
    confidence : (n,)
        The chance, from 0 to 1, that none of the token's frequencies is more than 10% off.
        It is 0 if one of them is above half the sample rate.
    status : (n,)
        `Status.OK`, `SILENT` (or constant), `NONFINITE`, `TOO_SHORT`, or `NO_VOWEL` for noise, a beep or hum.
    errors : (n, points, 3)
        The expected absolute error of each frequency, in hertz.
    alternatives : (n, 2, points, 3)
        The runner-up readings of the whole token in hertz, the likelier first. NaN where there is none.
    """

    frequencies: Floats
    bandwidths: Floats
    ceiling: Floats
    confidence: Floats
    status: Statuses
    errors: Floats
    alternatives: Floats


def _is_known(speaker: Hashable) -> bool:
    try:
        return speaker is not None and bool(speaker == speaker)
    except TypeError:  # pandas.NA
        return False


def _speaker_codes(speakers: Iterable[Hashable] | None, count: int) -> Indices:
    """For each token, the first row of its speaker; its own row if the speaker is unknown."""
    if speakers is None:
        return np.arange(count)
    if isinstance(speakers, str):
        return np.zeros(count, np.int64)
    firsts: dict[Hashable, int] = {}
    try:
        codes = [
            firsts.setdefault(name, row) if _is_known(name) else row for row, name in enumerate(speakers)
        ]
    except TypeError:
        raise ValueError("speakers must be one name, or a name or number for each token") from None
    if len(codes) != count:
        raise ValueError(f"there are {len(codes)} speakers for {count} tokens; give one for each token")
    return np.array(codes, np.int64)


def speaker_voices(voices: Array, codes: Indices) -> tuple[Floats, Indices, Indices]:
    """Each speaker's mean voice and number of tokens, and each token's row in those two."""
    _, rows, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    # Sums of half-precision numbers are exact in double precision, so the tokens' order does not matter.
    return group_sums(voices.astype(float), rows, len(sizes)) / sizes[:, None], sizes, rows


def choose_formants(candidates: Candidates, speakers: Iterable[Hashable] | None = None) -> AutoFormants:
    """The second step of `auto_formants`, for candidates that may come from many calls or machines.

    Parameters
    ----------
    candidates : Candidates
        From `formant_candidates`, or several such concatenated field by field.
    speakers : str or iterable, optional
        One name for all tokens, or one for each, with None or NaN where it is not known.

    Returns
    -------
    AutoFormants
    """
    count, points = candidates.slots.shape
    weights, codes = shipped_weights(), _speaker_codes(speakers, count)
    usable = np.flatnonzero(candidates.status == Status.OK)
    voices, sizes, speaker_rows = speaker_voices(candidates.voices[usable], codes[usable])
    frequencies, bandwidths, errors = np.full((3, count, points, 3), np.nan)
    ceiling, confidence = np.full((2, count), np.nan)
    alternatives = np.full((count, READINGS - 1, points, 3), np.nan)

    def choose(block: slice) -> None:
        rows, own = usable[block], speaker_rows[block]
        part = Candidates._make(field[rows] for field in candidates)
        found = read_candidates(weights, part, voices[own], sizes[own])
        # The network also places formants that the recording cannot hold. They are guesses, so they go.
        hertz = np.where(found.frequencies < part.rate[:, None, None, None] / 2, found.frequencies, np.nan)
        missing = np.isnan(hertz[:, 0])
        frequencies[rows], alternatives[rows] = hertz[:, 0], hertz[:, 1:]
        bandwidths[rows] = np.where(missing, np.nan, found.bandwidths)
        errors[rows] = np.where(
            missing, np.nan, np.exp(weights.errors[0]) * found.spreads ** weights.errors[1]
        )
        chance = probability(weights.confidence, found.cues)
        confidence[rows] = np.where(missing.any(axis=(1, 2)), 0, chance)
        ceiling[rows] = np.minimum(CEILINGS[found.ceiling], part.rate / 2)

    size = max(_BLOCK_SLOTS // candidates.shares.shape[1], 1)
    run_each(choose, [slice(at, at + size) for at in range(0, len(usable), size)], _BLOCK_SLOTS * _SLOT_NS)
    return AutoFormants(frequencies, bandwidths, ceiling, confidence, candidates.status, errors, alternatives)


def auto_formants(
    signal: ArrayLike | Sequence[ArrayLike],
    rate: float,
    spans: ArrayLike | Sequence[ArrayLike],
    *,
    speakers: Iterable[Hashable] | None = None,
    points: ArrayLike = (0.2, 0.5, 0.8),
) -> AutoFormants:
    """F1 to F3 of vowels, with nothing to set by hand.

    Parameters
    ----------
    signal : (samples,) array, or a list of them
        Clipped samples are restored before the analysis.
    rate : float
        In hertz, 6,000 or more.
    spans : (n, 2) array, or a list with one for each signal
        Sample indices [start, end).
    speakers : str or iterable, optional
        One name for all spans, or one for each, in order. Spans that share a name help each other. None or
        NaN is unknown.
    points : array
        Where to measure, as shares of each span from 0 to 1.

    Returns
    -------
    AutoFormants
        A row for each span, in order.

    Examples
    --------
    >>> import lpcore
    >>> vowel = lpcore.synthesize_vowels([700, 1200, 2600, 3500, 4500], [70, 90, 130, 180, 230], 120,
    ...                                  rate=16000, length=4000)
    >>> found = lpcore.auto_formants(vowel, 16000, [[500, 3500]], points=[0.5])
    >>> found.frequencies.round(-2)
    array([[[ 700., 1200., 2600.]]])
    """
    return choose_formants(formant_candidates(signal, rate, spans, points=points), speakers)
