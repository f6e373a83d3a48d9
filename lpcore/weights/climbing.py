"""The search for many members' weights: a climb along lines, from several starts.

Lines are searched on a *working set*, a bounded copy of some samples' margins that fits the cache. The first
is a random draw, on which each start climbs to its region. Later ones hold the samples that are nearest to
changing sides at the best weights so far. A step counts only if all samples confirm it.
"""

import math
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats, frozen
from lpcore.kernels.simd.vector import aligned, padded
from lpcore.kernels.weights import line_search, ranking
from lpcore.kernels.weights.line_search import EVERYONE, WorkingSet
from lpcore.parallel import run_blocks, run_each
from lpcore.weights.result import WeightSearch, result_at
from lpcore.weights.rules import first_choices
from lpcore.weights.samples import Samples
from lpcore.weights.scores import Scores, for_kernels, is_readable


class _Sweep(NamedTuple):
    """One line for each member against all others, and one against a member picked at random."""

    reach: float  # the most weight that a move passes on, in members' equal shares
    smoothing: float  # the share of a line over which counts are averaged, so that chance peaks trap no climb


class _Schedule(NamedTuple):
    """Sweeps over all members, then restarts of `_RESTART` over those that have weight."""

    sweeps: list[_Sweep]
    restart_lines: int = 0  # about so many lines go to the restarts


# The schedules were chosen on simulated members of many kinds, as the shortest that stay ahead of greedy
# selection. bench/test_fusion.py checks that on other draws.
_ON_A_DRAW = _Schedule([_Sweep(math.inf, 0.1), _Sweep(4, 0.2)])
_NEAR_THE_BEST = [
    _Schedule([_Sweep(2, 0.4), _Sweep(1, 0.3)]),
    _Schedule([_Sweep(1, 0.2), _Sweep(0.5, 0), _Sweep(0.25, 0)], 120),
]
_ON_ALL_SAMPLES = _Schedule([_Sweep(math.inf, 0.1), _Sweep(4, 0.1), _Sweep(math.inf, 0), _Sweep(1, 0)], 400)
_RESTART = [_Sweep(0.5, 0), _Sweep(0.25, 0)]
_JITTER = 0.15  # a restart begins at the best weights, each times a random factor of about this spread

_FEW_PAIRS = 1 << 15  # up to so many, the working set is all samples against all classes
_DRAWN_SAMPLES = 1024
_DRAWN_COMPETITORS = 12
_NEAR_SHARE = 0.15
_FEWEST_NEAR = 2048
_MOST_MARGINS = 1 << 23
_PIECE_SCORES = 1 << 16


class _Point(NamedTuple):
    """Weights, and how all samples stand there."""

    weights: Floats
    correct: list[int]  # the units that are right in each condition
    merit: float
    standings: ranking.Standings


class _Climbed(NamedTuple):
    merit: float  # on the working set
    weights: Floats


_best = partial(max, key=attrgetter("merit"))  # the first of equals


def _standings(scores: Scores, y: Array, weights: Floats, competitors: int) -> ranking.Standings:
    """One pass over the members that have weight."""
    room = padded(scores.samples)
    out = ranking.Standings(np.empty(room), np.empty(room), np.empty((competitors, room)))
    labels = np.zeros(room, np.intp)
    labels[: len(y)] = y
    size = padded(_PIECE_SCORES // scores.classes + 1)
    weighted = [(scores.by_member[m], weights[m]) for m in np.flatnonzero(weights)]

    def work(start: int, stop: int) -> None:
        scratch, memory = ranking.new_scratch(scores.classes, competitors), aligned(size, scores.classes)
        for first in range(start, stop, size):
            fused = memory[: stop - first]
            fused.fill(0)
            for member, weight in weighted:
                ranking.add_member(for_kernels(member[first : first + len(fused)]), weight, fused)
            ranking.rank_classes(fused[None], labels, scratch, out, first)

    run_blocks(work, scores.samples, (0.4 * len(weighted) + 1) * scores.classes, multiple=size)
    return out


def _evaluate(samples: Samples, weights: Floats) -> _Point:
    scores, y, _ = samples.data
    # The more classes there are, the more of them come close to the top: 2 of 13 are kept, and 4 of 40.
    competitors = min(max(round(math.sqrt(scores.classes) / 1.5), 2), _DRAWN_COMPETITORS, scores.classes - 1)
    standings = _standings(scores, y, weights, competitors)
    correct = samples.units_by_condition(standings.right[: samples.count] != 0)
    return _Point(weights, correct, samples.merit(correct)[1], standings)


def _working_set(
    samples: Samples, rows: Array, competitors: Array, others_right: Array | None = None
) -> WorkingSet:
    """These samples, with their competitors (kept, rows). A mask (samples,) says which others are right."""
    scores, y, _ = data = samples.pooled.data
    count = len(rows)
    filled = np.minimum(np.arange(padded(count)), count - 1)  # the last sample fills the last vector
    rows, competitors = rows[filled], np.ascontiguousarray(competitors[:, filled], np.intp)
    margins = aligned(scores.members, *competitors.shape, zeroed=False)

    def places(positions: Array) -> ranking.Places:
        return ranking.Places(positions * scores.classes + y[rows], positions * scores.classes + competitors)

    in_whole, in_copy = places(rows), places(np.arange(len(rows)))

    def gather(m: int) -> None:
        member = scores.by_member[m]
        if is_readable(member):
            ranking.gather_margins(for_kernels(member), in_whole, margins[m])
        else:
            ranking.gather_margins(for_kernels(member[rows]), in_copy, margins[m])

    run_each(gather, range(scores.members), 10 * count)
    units = data.units_of(rows)
    units[count:] = 0
    if not samples.worst:
        return WorkingSet(margins, units, np.zeros(len(rows), np.intp), np.zeros(1, np.int64))
    outside = np.zeros(len(samples.conditions), np.int64)
    if others_right is not None:
        np.add.at(outside, samples.condition_indices, data.units_of(slice(0, samples.count)) * others_right)
    return WorkingSet(margins, units, samples.condition_indices[rows], outside)


def _sweep(
    working: WorkingSet, start: Floats, sweeps: list[_Sweep], takers: Array, rng: np.random.Generator
) -> _Climbed:
    weights = start.copy()
    fused, scratch = aligned(*working.margins.shape[1:]), line_search.new_scratch(working)
    for m in np.flatnonzero(weights):
        ranking.add_member(frozen(working.margins[m]), weights[m], fused)
    for reach, smoothing in sweeps:
        weighted = np.flatnonzero(weights)
        moves = np.full((2, len(takers), 2), EVERYONE)
        moves[:, :, 0] = rng.permutation(takers)
        moves[1, :, 1] = weighted[rng.integers(len(weighted), size=len(takers))]
        line_search.climb(
            working, moves.reshape(-1, 2), reach / len(weighted), float(smoothing), weights, fused, scratch
        )
    return _Climbed(line_search.merit_here(working, fused, scratch), weights / weights.sum())


def _climb(working: WorkingSet, start: Floats, schedule: _Schedule) -> _Climbed:
    """Counts are rugged near their top, so restarts from close by often end a little higher."""
    rng = np.random.default_rng(0)
    best = _sweep(working, start, schedule.sweeps, np.arange(len(start)), rng)
    weighted = np.flatnonzero(best.weights)
    for _ in range(schedule.restart_lines // (2 * len(_RESTART) * max(len(weighted), 2))):
        nearby = best.weights * rng.lognormal(0, _JITTER, len(start))
        best = _best(best, _sweep(working, nearby / nearby.sum(), _RESTART, weighted, rng))
    return best


def _equal_weights(chosen: Array, members: int) -> Floats:
    weights = np.zeros(members)
    weights[chosen] = 1 / len(chosen)
    return weights


def _climb_from_starts(samples: Samples, ranked: Array, whole: bool) -> Floats:
    """Climb from the best member, the best few, and all of them: on all samples, or else on a draw."""
    scores, y, _ = samples.data
    counts = sorted({1, round(math.sqrt(scores.members)), scores.members})
    starts = [_equal_weights(ranked[:count], scores.members) for count in counts]
    rows = np.arange(samples.count)
    if not whole:
        size = max(_DRAWN_SAMPLES, _DRAWN_SAMPLES * _DRAWN_COMPETITORS // (2 * scores.classes))
        size = min(size, samples.count, _MOST_MARGINS // (scores.members * _DRAWN_COMPETITORS))
        rows = np.sort(np.random.default_rng(0).choice(samples.count, size, replace=False))
    if whole or scores.classes - 1 <= _DRAWN_COMPETITORS:
        competitors = (y[rows] + np.arange(1, scores.classes)[:, None]) % scores.classes
    else:
        few = starts[len(starts) // 2]
        competitors = _standings(scores.of_samples(rows), y[rows], few, _DRAWN_COMPETITORS).competitors
    climb = partial(
        _climb, _working_set(samples, rows, competitors), schedule=_ON_ALL_SAMPLES if whole else _ON_A_DRAW
    )
    return _best(run_each(climb, starts, 1e5 * scores.members)).weights


def _climb_near(samples: Samples, point: _Point, schedule: _Schedule) -> Floats:
    """Climb on the samples that are nearest to changing sides at the point."""
    right, distance, competitors = (each[..., : samples.count] for each in point.standings)
    size = max(_FEWEST_NEAR, int(_NEAR_SHARE * samples.count))
    size = min(size, samples.count, _MOST_MARGINS // (samples.members * len(competitors)))
    near = np.zeros(samples.count, bool)
    near[np.argpartition(distance, size - 1)[:size]] = True
    rows = np.flatnonzero(near)
    working = _working_set(samples, rows, competitors[:, rows], (right != 0) & ~near)
    return _climb(working, point.weights, schedule).weights


def search_by_climbing(samples: Samples) -> WeightSearch:
    """Good weights for any number of members: never worse than equal weights, or than any member alone."""
    scores, y, _ = samples.data
    alone = [samples.units_by_condition(first_choices(member) == y) for member in scores.by_member]
    merits = np.array([samples.merit(correct)[1] for correct in alone])
    ranked = np.argsort(-merits, kind="stable")
    if scores.classes == 1:
        return result_at(samples, _equal_weights(ranked, scores.members))

    whole = samples.count * (scores.classes - 1) <= min(_FEW_PAIRS, _MOST_MARGINS // scores.members)
    best = _evaluate(samples, _climb_from_starts(samples, ranked, whole))
    best = _best(best, _evaluate(samples, _equal_weights(ranked, scores.members)))
    if merits.max() > best.merit:
        best = _evaluate(samples, _equal_weights(ranked[:1], scores.members))
    if not whole:
        for schedule in _NEAR_THE_BEST:
            best = _best(best, _evaluate(samples, _climb_near(samples, best, schedule)))
    return replace(result_at(samples, best.weights, best.correct), exhaustive=False)
