"""Praat's windowed-sinc interpolation, lanes being taps."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.elementary import half_cosine
from lpcore.kernels.simd.vector import (
    LANES,
    aligned,
    floor,
    fma,
    get,
    iota,
    lane_sum,
    load,
    padded,
    put,
    select,
    splat,
)

DEPTH = 50  # samples on each side: the precision that Praat's formant analysis asks of its resampler
TAPS = padded(2 * DEPTH)
_LEFT = DEPTH - 1  # the tap on the sample at or just before the position
_PIECES, _TERMS = 16, 7  # of the polynomials that stand in for sines and cosines


class Positions(NamedTuple):
    """Output j lies at origin + j × ratio among the input samples."""

    origin: float
    ratio: float
    advance: int  # with a table of phases, each period of outputs moves so many samples on


class Weights(NamedTuple):
    curves: Array  # from `weight_curves`
    table: Array  # (period + 1, TAPS): the weights of each phase, and a spare row
    lefts: Array  # (period,): the sample at or just before each phase. Empty if there is no short period.


@kernel(inner=True)
def _weights(fraction: float, depth: int, out: Array) -> None:
    """Near the signal's ends the depth shrinks, down to a cubic and then a straight line."""
    if fraction == 0 or depth < 3:
        for i in range(TAPS // LANES):
            put(out, i, 0.0)
        rest = 1 - fraction
        bend = 0.5 * fraction * rest if depth == 2 else 0.0
        out[_LEFT - 1], out[_LEFT + 2] = -bend * rest, -bend * fraction
        out[_LEFT], out[_LEFT + 1] = rest + bend * (2 - 3 * fraction), fraction + bend * (3 * fraction - 1)
        return
    # sinc times a raised cosine. The sinc's sine is the same at every tap, but for its sign.
    odd = iota() - 2.0 * floor(0.5 * iota())
    sine = (2.0 * odd - 1.0) * (math.sin(np.pi * min(fraction, 1 - fraction)) / np.pi)
    for i in range(TAPS // LANES):
        back = (_LEFT - i * LANES) - iota()
        distance = back + fraction
        taper = half_cosine(
            distance * select(back >= 0.0, np.pi / (depth + fraction), np.pi / (depth + 1 - fraction))
        )
        put(out, i, select((back < depth) & (back >= -depth), sine * taper * taper / distance, 0.0))


@kernel
def weight_table(fractions: Array, table: Array) -> None:
    for row in range(fractions.size):
        _weights(fractions[row], DEPTH, table[row])


@cache
def weight_curves() -> Array:
    """The weights as polynomials in the fraction, good to 1e-12: (pieces, falling powers, TAPS)."""
    nodes = np.polynomial.chebyshev.chebpts1(_TERMS) / 2
    table = aligned(_PIECES, _TERMS, TAPS)
    weight_table((np.arange(_PIECES)[:, None] + 0.5 + nodes).ravel() / _PIECES, table.reshape(-1, TAPS))
    table[:] = np.linalg.solve(np.vander(nodes), table)
    return table


@kernel(inline=True)
def _curve_weights(curves: Array, fraction: float, out: Array) -> None:
    piece = int(fraction * _PIECES)
    offset = splat(fraction * _PIECES - piece - 0.5)
    for i in range(TAPS // LANES):
        total = load(curves, piece * _TERMS * TAPS + i * LANES)
        for term in range(1, _TERMS):
            total = fma(total, offset, load(curves, (piece * _TERMS + term) * TAPS + i * LANES))
        put(out, i, total)


@kernel
def fill_phases(origin: float, ratio: float, curves: Array, table: Array, lefts: Array) -> None:
    """Weights for each output of one period of a rational ratio."""
    for phase in range(lefts.size):
        position = origin + phase * ratio + 1  # not negative, so that the fraction is exact and below 1
        lefts[phase] = int(position) - 1
        _curve_weights(curves, position - int(position), table[phase])


@kernel
def interpolate(
    source: Array,
    samples: int,
    positions: Positions,
    tables: Weights,
    starts: Array,
    length: int,
    emphasis: float,
    out: Array,
    spare: Array,
) -> None:
    """Fill out[start : start + length] for ascending starts, with first-order pre-emphasis.

    The samples begin at source[TAPS], and have TAPS finite values after them too.
    """
    origin, ratio, advance = positions
    curves, table, lefts = tables
    period = lefts.size
    done, previous = -1, 0.0
    for start in starts:
        first, stop = max(start - 1, done, 0), min(start + length, out.size)
        phase, shift = (first % period, first // period * advance) if period else (0, 0)
        for j in range(first, stop):
            left = lefts[phase] + shift if period else -1
            weights = table[phase]
            if not _LEFT <= left < samples - DEPTH:  # no table, or near an end
                position = min(max(origin + j * ratio, 0.0), samples - 1.0)
                left, weights = int(position), spare
                if _LEFT <= left < samples - DEPTH:
                    _curve_weights(curves, position - left, spare)
                else:
                    _weights(position - left, min(left + 1, samples - 1 - left), spare)
            a = b = c = d = splat(0.0)
            for i in range(TAPS // LANES):
                a, b, c, d = b, c, d, fma(load(source, left + TAPS - _LEFT + i * LANES), get(weights, i), a)
            value = lane_sum((a + b) + (c + d))
            if j >= start:
                out[j] = value - emphasis * previous
            previous = value
            if period:
                phase, shift = (0, shift + advance) if phase + 1 == period else (phase + 1, shift)
        done = max(done, stop)
