"""Climb to better fusion weights along straight lines.

Margins are linear along a line, so a sample is right on an interval of it, as on a row of a grid. A
difference array gives the counts at some hundred points of the line for the price of one. Lanes are samples.
"""

from typing import NamedTuple

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import (
    LANES,
    floor,
    fma,
    get,
    load,
    maximum,
    minimum,
    put,
    select,
    splat,
    store,
)
from lpcore.kernels.weights.marks import SLOT_ZERO, mark_at

_POINTS = 256  # about so many on a line
_MOST_POINTS = 2 * _POINTS
_NO_WEIGHT = 1e-12

# In place of the member that gives up weight: all the others, in proportion.
EVERYONE = -1


class WorkingSet(NamedTuple):
    """Some samples, in whole vectors, each with the same number of competitors."""

    margins: Array  # (members, competitors, samples)
    units: Array  # (samples,)
    conditions: Array  # (samples,) indices. The lowest count among the conditions is maximised.
    others_right: Array  # (conditions,) the units of the samples outside the set that are taken as right


class Scratch(NamedTuple):
    ends: Array  # (2, samples) the slots at which each sample's interval starts and stops
    marks: Array  # (conditions, points + 1)
    merit: Array  # (points,)
    running: Array  # (points + 1,) sums of the merits


def new_scratch(samples: WorkingSet) -> Scratch:
    marks = np.empty((len(samples.others_right), _MOST_POINTS + 1), np.int64)
    return Scratch(
        np.empty((2, len(samples.units))), marks, np.empty(_MOST_POINTS), np.empty(_MOST_POINTS + 1)
    )


class _Line(NamedTuple):
    """The points t = (p - here) × step, for p below `points`. At t = 0 are the weights in hand."""

    step: float
    here: int
    points: int


@kernel(inline=True)
def _lay_out(back: float, ahead: float) -> _Line:
    """Points from -back to ahead. One falls on 0, and one on -back, where a weight may vanish."""
    here = round(_POINTS * back / (back + ahead))
    step = back / here if here else ahead / _POINTS
    return _Line(step, here, min(here + int(ahead / step) + 1, _MOST_POINTS))


@kernel(inner=True)
def _count(samples: WorkingSet, fused: Array, to: Array, away: Array, line: _Line, scratch: Scratch) -> None:
    """Set scratch.merit for the margins fused + t (to - away), all (competitors, samples)."""
    competitors, count = fused.shape
    ends, marks, merit, _ = scratch
    for first in range(0, count, LANES):
        lower, upper = splat(-1.0), splat(line.points)  # the sample is right strictly between these points
        for at in range(first, competitors * count, count):
            rise = (load(to, at) - load(away, at)) * line.step
            to_zero = load(fused, at) / abs(rise)
            lower = select(rise >= 0.0, maximum(line.here - to_zero, lower), lower)
            upper = select(rise < 0.0, minimum(line.here + to_zero, upper), upper)
        start = minimum(floor(lower) + 1.0, line.points)
        row = load(samples.conditions, first) * marks.shape[1] + SLOT_ZERO
        store(ends, first, row + start)
        store(ends, count + first, row + maximum(-floor(-upper), start))

    for mark in range(marks.size):
        marks.flat[mark] = 0
    for i in range(count):
        marks.flat[mark_at(ends[0, i])] += samples.units[i]
        marks.flat[mark_at(ends[1, i])] -= samples.units[i]
    for condition in range(len(marks)):
        total = samples.others_right[condition]
        for point in range(line.points):
            total += marks[condition, point]
            merit[point] = min(merit[point], total) if condition else total


@kernel(inline=True)
def _smooth(scratch: Scratch, points: int, half_width: int) -> None:
    """Replace each merit by the mean of those around it."""
    merit, running = scratch.merit, scratch.running
    running[0] = 0.0
    for point in range(points):
        running[point + 1] = running[point] + merit[point]
    for point in range(points):
        first, stop = max(point - half_width, 0), min(point + half_width + 1, points)
        merit[point] = (running[stop] - running[first]) / (stop - first)


@kernel(inline=True)
def _best_point(merit: Array, points: int) -> int:
    """The middle of the longest run of best points, which is the furthest from any sample's boundary."""
    best_merit, best_first, best_length = -np.inf, 0, 0
    first = 0
    for point in range(points):
        if merit[point] != merit[first]:
            first = point
        length = point - first + 1
        if merit[point] > best_merit or (merit[point] == best_merit and length > best_length):
            best_merit, best_first, best_length = merit[point], first, length
    return best_first + (best_length - 1) // 2


@kernel
def merit_here(samples: WorkingSet, fused: Array, scratch: Scratch) -> float:
    """The count at the margins fused (competitors, samples)."""
    _count(samples, fused, fused, fused, _Line(1.0, 0, 1), scratch)
    return scratch.merit[0]


@kernel
def climb(
    samples: WorkingSet,
    moves: Array,
    reach: float,
    smoothing: float,
    weights: Array,
    fused: Array,
    scratch: Scratch,
) -> None:
    """For each move (taker, giver) in turn, go to the best point on its line.

    A move passes up to `reach` of the weight from giver to taker, or back. The counts are first averaged
    over that share of the line which `smoothing` gives. fused (competitors, samples) holds the margins at
    `weights`, and both are kept up to date.
    """
    for move in range(len(moves)):
        taker, giver = moves[move, 0], moves[move, 1]
        to = samples.margins[taker]
        if giver == EVERYONE:
            away, ahead = fused, 1.0
            back = weights[taker] / (1.0 - weights[taker]) if weights[taker] < 1.0 - _NO_WEIGHT else 0.0
        else:
            away, back, ahead = samples.margins[giver], weights[taker], weights[giver]
        if taker == giver or back + ahead < _NO_WEIGHT:
            continue
        line = _lay_out(min(back, reach), min(ahead, reach))
        _count(samples, fused, to, away, line, scratch)
        if smoothing:
            _smooth(scratch, line.points, int(smoothing * line.points / 2))
        best = _best_point(scratch.merit, line.points)
        if best == line.here:
            continue

        t = (best - line.here) * line.step
        for vector in range(fused.size // LANES):
            put(fused, vector, fma(get(to, vector) - get(away, vector), t, get(fused, vector)))
        if giver == EVERYONE:
            for m in range(len(weights)):
                weights[m] *= 1.0 - t
        else:
            weights[giver] -= t
        weights[taker] += t
        for m in range(len(weights)):
            if weights[m] < _NO_WEIGHT:
                weights[m] = 0.0
