"""The network that picks one of a time's candidate periods, or none."""

import numpy as np

from lpcore.kernels.pitch.autocorrelation_peaks import PEAKS
from lpcore.kernels.pitch.cues import (
    CANDIDATES,
    CORRELATION,
    LEVEL,
    LOG_PITCH,
    PER_CANDIDATE,
    Analysis,
    Scratch,
    Times,
    candidate_period,
    describe,
)
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.exp2 import exp2
from lpcore.kernels.simd.lanes import write_lanes
from lpcore.kernels.simd.vector import Vec, broadcast, fma, get, lanes, maximum, put, select, splat

TOLERANCE = 0.1  # a candidate this close to the pitch is right
UNITS_AT_ONCE = 4  # every layer's width is a multiple of this
_WRONG_PITCH_COST = 4.0  # in errors of voicing: no pitch is better than a wrong one
_TONE_CORRELATION, _TONE_LEVEL = 0.995, 0.5  # the level is 11 dB below the reference, and above hum


@kernel(inner=True)
def _layer(inputs: Array, weights: Array, least: float, outputs: Array) -> None:
    """weights: (inputs + 1, units), with the biases as the last row. No output is below `least`."""
    count, units = weights.shape[0] - 1, weights.shape[1]
    for unit in range(0, units, UNITS_AT_ONCE):
        a = b = c = d = splat(0.0, inputs)
        for i in range(count + 1):
            x = get(inputs, i) if i < count else splat(1.0, inputs)
            at = i * units + unit
            a, b = fma(x, broadcast(weights, at), a), fma(x, broadcast(weights, at + 1), b)
            c, d = fma(x, broadcast(weights, at + 2), c), fma(x, broadcast(weights, at + 3), d)
        for offset, total in enumerate((a, b, c, d)):
            put(outputs, unit + offset, maximum(least, total))


@kernel(inner=True)
def _low_tone(scratch: Scratch, likeliest: Vec) -> Vec:
    """The middle frame's shortest period, up to the likeliest, after which a loud sound repeats exactly.

    NaN if there is none below 200 Hz. The brief frame misreads a low tone, and the network knows no tones.
    """
    found, longest = splat(np.nan, likeliest), likeliest * (1.0 + TOLERANCE)
    is_loud = get(scratch.cues, LEVEL) > _TONE_LEVEL
    for candidate in range(PEAKS, CANDIDATES):
        period, first = candidate_period(scratch, candidate), candidate * PER_CANDIDATE
        is_tone = is_loud & (period < longest) & (get(scratch.cues, first + LOG_PITCH) < 0.0)
        for side in range(3):
            is_tone &= get(scratch.cues, first + CORRELATION + side) > _TONE_CORRELATION
        found, longest = select(is_tone, period, found), select(is_tone, period, longest)
    return found


@kernel(inner=True)
def _choose(logits: Array, scratch: Scratch, voicing: float) -> Vec:
    """The likeliest period, or NaN if it is not likely. The logit after the candidates' is for "none"."""
    top = splat(-np.inf, logits)
    period = correlation = splat(np.nan, logits)
    for candidate in range(CANDIDATES):
        better, cue = get(logits, candidate) > top, candidate * PER_CANDIDATE + CORRELATION
        own = maximum(maximum(get(scratch.cues, cue), get(scratch.cues, cue + 1)), get(scratch.cues, cue + 2))
        top = select(better, get(logits, candidate), top)
        period = select(better, candidate_period(scratch, candidate), period)
        correlation = select(better, own, correlation)
    # Both frames may offer the same period, and then share its probability.
    odds_for, odds_against = splat(0.0, logits), splat(0.0, logits)
    for candidate in range(CANDIDATES):
        odds = exp2((get(logits, candidate) - top) * np.log2(np.e))
        agrees = abs(period / candidate_period(scratch, candidate) - 1.0) < TOLERANCE
        odds_for += select(agrees, odds, 0.0)
        odds_against += select(agrees, 0.0, _WRONG_PITCH_COST * odds)
    # The odds of "none" are capped, far above all the others together, so that they cannot overflow.
    odds_against += exp2(-maximum(-10.0, top - get(logits, CANDIDATES)) * np.log2(np.e))
    tone = _low_tone(scratch, period)
    found = select(tone > 0.0, tone, select(odds_for > odds_against, period, np.nan))
    return select(correlation >= voicing, found, np.nan)


@kernel
def pitch_rows(
    signal: Array,
    times: Times,
    analysis: Analysis,
    layers: tuple[Array, Array, Array],
    voicing: float,
    scratch: Scratch,
    out: Array,
) -> None:
    """out: (times,) in hertz."""
    for first in range(0, out.size, lanes(signal)):
        describe(signal, times, first, analysis, scratch)
        _layer(scratch.cues, layers[0], 0.0, scratch.frame)
        _layer(scratch.frame, layers[1], 0.0, scratch.lags)
        _layer(scratch.lags, layers[2], -np.inf, scratch.frame)
        hertz = analysis.rate / _choose(scratch.frame, scratch, voicing)
        write_lanes(hertz, out, first, min(lanes(signal), out.size - first))
