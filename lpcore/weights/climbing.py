"""The search for many members' weights: a climb along lines, from several starts.

Lines are searched on a *working set*, a bounded copy of some samples' margins that fits the cache. The first
is a random draw, on which each start climbs to its region. Later ones hold the samples that are nearest to
changing sides at the best weights so far. A step counts only if all samples confirm it.
"""

import itertools
import math
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats, frozen
from lpcore.kernels.simd.vector import aligned
from lpcore.kernels.weights import line_search, ranking
from lpcore.kernels.weights.line_search import EVERYONE, WorkingSet
from lpcore.parallel import run_each
from lpcore.weights.result import WeightSearch, result_at
from lpcore.weights.rules import first_choices
from lpcore.weights.samples import Samples
from lpcore.weights.working_set import MOST_COMPETITORS, Point, evaluate, standings_at, working_set


class _Sweep(NamedTuple):
    """One line for each member against all others, and one against a member picked at random."""

    reach: float  # the most weight that a move passes on, in members' equal shares
    smoothing: float  # the share of a line over which counts are averaged, so that chance peaks trap no climb


class _Schedule(NamedTuple):
    """Sweeps over all members, then restarts of `_RESTART` over those that have weight."""

    sweeps: list[_Sweep]
    restart_lines: int = 0  # about so many lines go to the restarts


# The schedules were chosen on simulated members and on classifiers of ONZE's vowels, as the shortest that
# stay ahead of greedy selection. bench/test_fusion.py checks that on other draws.
_ON_A_DRAW = _Schedule([_Sweep(math.inf, 0.1), _Sweep(4, 0.2)])
_THINNING = _Schedule([_Sweep(math.inf, 0.3)])
_SETTLING = _Schedule([_Sweep(2, 0.4), _Sweep(1, 0.3)])
_FINISHING = _Schedule([_Sweep(1, 0.2), _Sweep(0.5, 0), _Sweep(0.25, 0)], 120)
_EXPLORING = _Schedule([_Sweep(4, 0.1), _Sweep(2, 0), _Sweep(1, 0), _Sweep(0.5, 0)], 240)
_ON_ALL_SAMPLES = _Schedule([_Sweep(math.inf, 0.1), _Sweep(4, 0.1), _Sweep(math.inf, 0), _Sweep(1, 0)], 400)
_ONLY_UPWARDS = _Schedule([_Sweep(1, 0), _Sweep(0.25, 0)], 200)
_RESTART = [_Sweep(0.5, 0), _Sweep(0.25, 0)]
_JITTER = 0.15  # a restart begins at the best weights, each times a random factor of about this spread

_FEW_PAIRS = 1 << 16  # up to so many, the working set is all samples against all classes
_DRAWN_SAMPLES = 1024
_NEAR_SHARE = 0.15
_FEWEST_NEAR = 5000
_SAMPLES_OF_FURTHER_ROUNDS, _MOST_FURTHER_ROUNDS = 30_000, 3
_CHANCE_GAIN = 0.12  # times ln(members) √samples: the samples that a round gains on simulated, flat tops
_GREEDY_ROUNDS = 25
_MOST_MARGINS = 1 << 23


class _Climbed(NamedTuple):
    merit: float  # on the working set
    weights: Floats


_best = partial(max, key=attrgetter("merit"))  # the first of equals


def _fused(working: WorkingSet, weights: Floats) -> Floats:
    """The margins (competitors, samples) at these weights."""
    fused = aligned(*working.margins.shape[1:])
    for m in np.flatnonzero(weights):
        ranking.add_member(frozen(working.margins[m]), weights[m], fused)
    return fused


def _sweep(
    working: WorkingSet, start: Floats, sweeps: list[_Sweep], takers: Array, rng: np.random.Generator
) -> _Climbed:
    weights = start.copy()
    fused, scratch = _fused(working, weights), line_search.new_scratch(working)
    for reach, smoothing in sweeps:
        weighted = np.flatnonzero(weights)
        moves = np.full((2, len(takers), 2), EVERYONE)
        moves[:, :, 0] = rng.permutation(takers)
        moves[1, :, 1] = weighted[rng.integers(len(weighted), size=len(takers))]
        line_search.climb(
            working, moves.reshape(-1, 2), reach / len(weighted), float(smoothing), weights, fused, scratch
        )
    return _Climbed(line_search.merit_here(working, fused, scratch), weights / weights.sum())


def _climb(working: WorkingSet, start: Floats, schedule: _Schedule, seed: int = 0) -> _Climbed:
    """Counts are rugged near their top, so restarts from close by often end a little higher."""
    rng = np.random.default_rng(seed)
    best = _sweep(working, start, schedule.sweeps, np.arange(len(start)), rng)
    weighted = np.flatnonzero(best.weights)
    for _ in range(schedule.restart_lines // (2 * len(_RESTART) * max(len(weighted), 2))):
        nearby = best.weights * rng.lognormal(0, _JITTER, len(start))
        best = _best(best, _sweep(working, nearby / nearby.sum(), _RESTART, weighted, rng))
    return best


def _greedy_selection(working: WorkingSet) -> Floats:
    """Caruana's ensemble selection: each round adds the member that helps most, repeats allowed."""
    total, picks = np.zeros_like(working.margins[0]), np.zeros(len(working.margins))
    rounds = []
    for _ in range(_GREEDY_ROUNDS):
        counts = [working.units @ ((total + margins).min(axis=0) > 0) for margins in working.margins]
        total += working.margins[np.argmax(counts)]
        picks[np.argmax(counts)] += 1
        rounds.append(_Climbed(max(counts), picks / picks.sum()))
    return _best(rounds).weights


def _equal_weights(chosen: Array, members: int) -> Floats:
    weights = np.zeros(members)
    weights[chosen] = 1 / len(chosen)
    return weights


def _thinned(working: WorkingSet, weights: Floats) -> Floats:
    """The best mixture of the weights, and of versions that leave out their light members.

    Many weak members together can do harm, where no line for one of them shows a gain above the noise.
    """
    heavy = weights >= np.square(weights).sum() / 2  # for k equal weights, half of 1 / k
    versions = np.array([weights, weights * heavy, heavy])
    versions /= versions.sum(axis=1, keepdims=True)
    as_members = working._replace(margins=np.array([_fused(working, each) for each in versions]))
    return np.einsum("v,vm->m", _climb(as_members, np.eye(3)[0], _THINNING).weights, versions)


def _climb_from_starts(samples: Samples, ranked: Array, whole: bool) -> Floats:
    """Climb from the best member, the best few, and all of them: on all samples, or else on a draw."""
    scores, y, _ = samples.data
    counts = sorted({1, round(math.sqrt(scores.members)), scores.members})
    starts = [_equal_weights(ranked[:count], scores.members) for count in counts]
    rows = np.arange(samples.count)
    if not whole:
        size = max(_DRAWN_SAMPLES, _DRAWN_SAMPLES * MOST_COMPETITORS // (2 * scores.classes))
        size = min(size, samples.count, _MOST_MARGINS // (scores.members * MOST_COMPETITORS))
        rows = np.sort(np.random.default_rng(0).choice(samples.count, size, replace=False))
    if whole or scores.classes - 1 <= MOST_COMPETITORS:
        competitors = (y[rows] + np.arange(1, scores.classes)[:, None]) % scores.classes
    else:
        few = starts[len(starts) // 2]
        competitors = standings_at(scores.of_samples(rows), y[rows], few, MOST_COMPETITORS).competitors
    working = working_set(samples, rows, competitors)
    climb = partial(_climb, working, schedule=_ON_ALL_SAMPLES if whole else _ON_A_DRAW)
    climbed = run_each(climb, starts, 1e5 * scores.members)
    if whole:
        climbed.append(_climb(working, _greedy_selection(working), _ONLY_UPWARDS))
    return _best(climbed).weights


def _climb_near(samples: Samples, point: Point, schedule: _Schedule, seed: int) -> Floats:
    """Climb on the samples that are nearest to changing sides at the point."""
    right, distance, competitors = (each[..., : samples.count] for each in point.standings)
    size = max(_FEWEST_NEAR, int(_NEAR_SHARE * samples.count))
    size = min(size, samples.count, _MOST_MARGINS // (samples.members * len(competitors)))
    near = np.zeros(samples.count, bool)
    near[np.argpartition(distance, size - 1)[:size]] = True
    rows = np.flatnonzero(near)
    working = working_set(samples, rows, competitors[:, rows], (right != 0) & ~near)
    return _climb(working, _thinned(working, point.weights), schedule, seed).weights


def _climb_in_rounds(samples: Samples, best: Point) -> Point:
    """Each round takes a new working set, as the samples that are near have changed."""
    seeds = itertools.count()

    def after_round(point: Point, schedule: _Schedule) -> Point:
        return _best(point, evaluate(samples, _climb_near(samples, point, schedule, next(seeds))))

    before = after_round(best, _SETTLING)
    best = after_round(before, _FINISHING)
    # Real members often make a long, flat ridge. It is followed while the gains are more than chance.
    chance_gain = _CHANCE_GAIN * math.log(samples.members) * samples.full_merit / math.sqrt(samples.count)
    for _ in range(_MOST_FURTHER_ROUNDS):
        if best.merit - before.merit > chance_gain:
            before, best = best, after_round(after_round(best, _EXPLORING), _FINISHING)
    # The fewer the samples, the more rugged their counts are, and the less a round costs.
    for _ in range(min(_SAMPLES_OF_FURTHER_ROUNDS // samples.count, _MOST_FURTHER_ROUNDS)):
        best = after_round(best, _EXPLORING)
    return best


def search_by_climbing(samples: Samples) -> WeightSearch:
    """Good weights for any number of members: never worse than equal weights, or than any member alone."""
    scores, y, _ = samples.data
    alone = [samples.units_by_condition(first_choices(member) == y) for member in scores.by_member]
    merits = np.array([samples.merit(correct)[1] for correct in alone])
    ranked = np.argsort(-merits, kind="stable")
    if scores.classes == 1:
        return result_at(samples, _equal_weights(ranked, scores.members))

    whole = samples.count * (scores.classes - 1) <= min(_FEW_PAIRS, _MOST_MARGINS // scores.members)
    best = evaluate(samples, _climb_from_starts(samples, ranked, whole))
    equal = _equal_weights(ranked, scores.members)
    if samples.merit(samples.correct(equal))[1] > best.merit:
        best = evaluate(samples, equal)
    if merits.max() > best.merit:
        best = evaluate(samples, _equal_weights(ranked[:1], scores.members))
    if not whole:
        best = _climb_in_rounds(samples, best)
    return replace(result_at(samples, best.weights, best.correct), exhaustive=False)
