"""The best weights with only a few of the members: every subset of that size is searched.

Triplets on a grid are too many to count in full. Each gets a rough upper bound, then a close one if need be,
and only those whose bound reaches the best points so far are counted.
"""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from functools import cache, partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from lpcore.checks import Array, Floats, frozen
from lpcore.kernels.weights.triplet_bounds import WORD, Member, find_ahead, mark_bounds, new_batch, new_strips
from lpcore.parallel import run_blocks, run_each
from lpcore.weights.grid_search import search_grid
from lpcore.weights.result import WeightSearch, listed, result_at
from lpcore.weights.samples import Labelled, Samples
from lpcore.weights.scores import Selection, split
from lpcore.weights.shards import count_in_shards

MOST_BOUNDED_STEPS = 1000  # beyond these, one triplet's marks alone would leave the cache

_ROUGH_STRIPS = 8
_MARKS_AT_A_TIME = 1 << 19
_PIECE_SCORES = 1 << 17  # of one member


class _Point(NamedTuple):
    merit: Any
    subset: int  # its place in lexicographic order
    correct: Any
    weights: Floats  # of all members


class _Leaders:
    """The best points so far. Among equals the earlier subset leads, in whatever order they are searched."""

    def __init__(self, samples: Samples, keep: int) -> None:
        self.samples, self.keep = samples, keep
        self.points: list[_Point] = []
        self.full_merit = 1.0

    def add(self, number: int, members: Array, found: WeightSearch) -> None:
        self.full_merit = found.full_merit
        rows = found.best_rows(self.keep)
        weights = np.zeros((len(rows), self.samples.members))
        weights[:, members] = found.weights_at(rows)
        # Its best points are equal but for rounding, and the one that the search chose must stay first.
        merits = np.sort(found.merit[rows])[::-1].tolist()
        new = map(_Point, merits, [number] * len(rows), found.correct[rows], weights)
        distinct: dict[bytes, _Point] = {}  # subsets share the points that leave a member out
        for point in sorted([*self.points, *new], key=lambda point: (-point.merit, point.subset)):
            distinct.setdefault(point.weights.tobytes(), point)
        self.points = list(distinct.values())[: self.keep]

    def admit(self, number: int, bounds: Any) -> Any:
        """Whether a point of this subset whose merit reached the bound would be among them."""
        if len(self.points) < self.keep:
            return np.ones(np.shape(bounds), bool)
        last = self.points[-1]
        return bounds >= last.merit if number < last.subset else bounds > last.merit

    def result(self) -> WeightSearch:
        merit, _, correct, weights = map(np.array, zip(*self.points, strict=True))
        return replace(
            result_at(self.samples, weights[0]),
            correct=correct,
            merit=merit,
            full_merit=self.full_merit,
            weights_at=listed(weights),
        )


def _all_subsets(members: int, size: int) -> Array:
    return np.array(list(combinations(range(members), size)))


def search_subsets(
    samples: Samples, size: int, keep: int, search: Callable[[Samples], WeightSearch]
) -> WeightSearch:
    """The best points that `search` finds in any subset of so many members."""
    leaders = _Leaders(samples, keep)
    for number, members in enumerate(_all_subsets(samples.members, size)):
        found = search(samples.of_members(members))
        if leaders.admit(number, found.merit.max()):
            leaders.add(number, members, found)
    return leaders.result()


class _Job(NamedTuple):
    """A triplet, and the strips of its grid to bound."""

    members: Array
    first_rows: Array
    last_rows: Array


def _mark_jobs(jobs: list[_Job], steps: int, data: Labelled, samples: Selection) -> Array:
    """The marks (strips of all jobs, steps + 2)."""
    firsts = np.cumsum([0, *(len(job.first_rows) for job in jobs)])
    marks = np.zeros((firsts[-1], steps + 2), np.int64)
    strips = [new_strips(steps, job.first_rows, job.last_rows) for job in jobs]
    members, classes = data.scores.by_member, data.scores.classes
    dtype = np.float32 if all(member.dtype == np.float32 for member in members) else np.float64

    def prepared(piece: Selection, y: Array, m: int) -> Member:
        member = Member(
            frozen(members[m][piece], dtype), np.empty((len(y), math.ceil(classes / WORD)), np.int64)
        )
        find_ahead(member.scores, y, member.ahead)
        return member

    def work(ready: dict[int, Member], y: Array, units: Array, start: int, stop: int) -> None:
        batch = new_batch(classes, steps)
        for k in range(start, stop):
            triplet = tuple(ready[m] for m in jobs[k].members)
            mark_bounds(triplet, y, units, strips[k], batch, marks[firsts[k] : firsts[k + 1]])

    # All jobs take their turn at one piece of the samples, while it is in the cache.
    needed = np.unique([job.members for job in jobs])
    for piece in split(samples, max(_PIECE_SCORES // classes, 64)):
        y, units = frozen(data.y[piece], np.intp), frozen(data.units_of(piece), np.int64)
        ready = dict(zip(needed, run_each(partial(prepared, piece, y), needed, _PIECE_SCORES), strict=True))
        run_blocks(partial(work, ready, y, units), len(jobs), 20 * len(y))
    return marks


class _Bounds(NamedTuple):
    """Merits (strips,) that no point of a strip exceeds."""

    anywhere: Array
    inside: Array  # of the points at which all three members have weight


def _bounds(samples: Samples, jobs: list[_Job], steps: int, executor: Executor | None) -> list[_Bounds]:
    data, merit_of_unit = samples.pooled
    marks = count_in_shards(partial(_mark_jobs, jobs, steps), data, slice(0, samples.count), executor)
    found, columns = [], np.arange(steps + 2)
    by_job = np.split(
        np.cumsum(marks, axis=1), np.cumsum([len(job.first_rows) for job in jobs[:-1]], dtype=int)
    )
    for job, units in zip(jobs, by_job, strict=True):
        inside = (job.last_rows[:, None] > 0) & (columns > 0) & (columns < steps - job.first_rows[:, None])
        found.append(_Bounds(units.max(axis=1) * merit_of_unit, (units * inside).max(axis=1) * merit_of_unit))
    return found


def search_triplets(samples: Samples, steps: int, keep: int, executor: Executor | None) -> WeightSearch:
    """What `search_subsets` gives for triplets on a grid."""
    samples.correct(np.ones(samples.members))  # raises if a score is not finite, which a bound would miss
    triplets, leaders = _all_subsets(samples.members, 3), _Leaders(samples, keep)

    def count(number: int) -> None:
        members = triplets[number]
        leaders.add(number, members, search_grid(samples.of_members(members), steps, keep, executor))

    @cache
    def best_of_pair(pair: tuple[int, int]) -> Any:
        return search_grid(samples.of_members(pair), steps, 1, executor).merit.max()

    def has_leading_edge(number: int) -> bool:
        return any(leaders.admit(number, best_of_pair(pair)) for pair in combinations(triplets[number], 2))

    rows = np.arange(steps + 1)
    strip_of_row = rows * min(_ROUGH_STRIPS, len(rows)) // len(rows)
    first_rows = np.flatnonzero(np.diff(strip_of_row, prepend=-1))
    last_rows = np.append(first_rows[1:] - 1, steps)
    rough: list[Array] = []
    for some in split(triplets, _MARKS_AT_A_TIME // (_ROUGH_STRIPS * (steps + 2))):
        wide = [_Job(members, first_rows, last_rows) for members in some]
        rough += [bounds.anywhere for bounds in _bounds(samples, wide, steps, executor)]

    most_promising, *others = np.argsort(-np.max(rough, axis=1), kind="stable")
    count(most_promising)
    for some in split(np.array(others), max(_MARKS_AT_A_TIME // (len(rows) * (steps + 2)), 1)):
        jobs = {}
        for number in some:
            open_rows = rows[leaders.admit(number, rough[number])[strip_of_row]]
            if len(open_rows):
                jobs[number] = _Job(triplets[number], open_rows, open_rows)
        if not jobs:
            continue
        close = zip(jobs, _bounds(samples, list(jobs.values()), steps, executor), strict=True)
        for number, bounds in sorted(close, key=lambda each: -each[1].inside.max()):
            # Bounds take ties as won. Trees and nearest neighbours tie often, above all alone or in pairs,
            # so on a triplet's edges a bound says little. But triplets share edges, which are counted once.
            if leaders.admit(number, bounds.inside.max()) or (
                leaders.admit(number, bounds.anywhere.max()) and has_leading_edge(number)
            ):
                count(number)
    return leaders.result()
