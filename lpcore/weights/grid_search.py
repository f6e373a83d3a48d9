"""The search of a whole grid: count it slab by slab, and pick the most central of the best points."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.parallel import run_each
from lpcore.weights.grid import Grid, Slab, grid_size
from lpcore.weights.result import WeightSearch, listed, lowest_equal, result_at
from lpcore.weights.samples import Samples
from lpcore.weights.shards import count_in_shards

MAX_STORED = 5_000_000

_SLABS_AT_A_TIME = 256
_POINTS_AT_A_TIME = 16384
_SLAB_NS = 3e7


class _Counts(NamedTuple):
    """Of the points of one slab."""

    correct: Array
    merit: Array


class _Points(NamedTuple):
    indices: Array
    correct: Array
    merit: Array


class _Peak(NamedTuple):
    """A slab's highest merit, with the number and the summed steps (members,) of the points that reach it."""

    merit: float
    points: int
    summed_steps: Array


def _highest(merit: Array, k: int) -> Array:
    """Where the k highest stand, highest first and otherwise in their order."""
    level = np.partition(merit, -k)[-k] if k < len(merit) else merit.min()
    rows = np.append(np.flatnonzero(merit > level), np.flatnonzero(merit == level)[:k])
    return rows[np.argsort(-merit[rows], kind="stable")[:k]]


def _best_of(parts: list[_Points], k: int) -> _Points:
    indices, correct, merit = map(np.concatenate, zip(*parts, strict=True))
    rows = _highest(merit, k)
    return _Points(indices[rows], correct[rows], merit[rows])


def is_stored(steps: int, members: int) -> bool:
    """Whether all counts are kept. With many members, the size of `WeightSearch.grid` is the limit."""
    return grid_size(steps, members) * max(1, members / 10) <= MAX_STORED


class _GridSearch:
    """Slabs are kept if the grid is small. Otherwise those with a best point are counted a second time."""

    def __init__(self, samples: Samples, grid: Grid, executor: Executor | None) -> None:
        self.samples, self.grid, self.executor = samples, grid, executor
        self.stored: dict[int, _Counts] = {}

    def count(self, number: int) -> _Counts:
        if number in self.stored:
            return self.stored[number]
        count, samples = Slab(self.grid, number).count, self.samples
        correct = (
            count_in_shards(count, samples.data, each.samples, self.executor) for each in samples.conditions
        )
        counts = _Counts(*samples.merit(correct))
        if is_stored(self.grid.steps, self.grid.members):
            self.stored[number] = counts
        return counts

    def over_slabs(self, work: Callable[[int], Any], slabs: Sequence[int]) -> list[Any]:
        """Threads share out the slabs where there are many, and otherwise the samples within each."""
        pieces = self.samples.count / len(self.samples.conditions) / self.samples.data.scores.piece_size
        if len(slabs) >= min(16, pieces):
            return run_each(work, list(slabs), _SLAB_NS)
        return [work(slab) for slab in slabs]

    def reaching(self, slab: int, merit: Array, peak: float) -> Iterator[tuple[Array, Array]]:
        """The indices and steps of a slab's points that are as good as the peak, some at a time."""
        level = lowest_equal(peak)
        if merit.dtype.kind == "i":  # comparing whole numbers with a whole number is quicker
            level = math.ceil(level)
        indices = self.grid.first_index(slab) + np.flatnonzero(merit >= level)
        for start in range(0, len(indices), _POINTS_AT_A_TIME):
            some = indices[start : start + _POINTS_AT_A_TIME]
            yield some, self.grid.shares(some)

    def survey(self, slab: int, keep: int) -> tuple[_Peak, _Points | None]:
        """A slab's peak and, unless the slab is stored, its best points."""
        correct, merit = self.count(slab)
        highest, points, summed_steps = merit.max(), 0, np.zeros(self.grid.members, np.int64)
        for _, steps in self.reaching(slab, merit, highest):
            points, summed_steps = points + len(steps), summed_steps + np.einsum("ij->j", steps)
        peak = _Peak(highest, points, summed_steps)
        if slab in self.stored:
            return peak, None
        rows = _highest(merit, keep)
        return peak, _Points(self.grid.first_index(slab) + rows, correct[rows], merit[rows])

    def nearest(self, slab: int, peak: float, centre: Floats) -> tuple[float, int]:
        """The squared distance and the index of the slab's best point that is nearest to the centre."""
        best = np.inf, -1
        for indices, steps in self.reaching(slab, self.count(slab).merit, peak):
            offsets = steps - centre
            distances = np.einsum("ij,ij->i", offsets, offsets)
            best = min(best, (distances.min(), indices[distances.argmin()]))
        return best

    def run(self, keep: int) -> tuple[int, _Points | None]:
        """The index of the best point nearest the centroid of all best ones, and the best if not stored."""
        peaks: list[_Peak] = []
        leaders: list[_Points] = []
        for first in range(0, self.grid.slabs, _SLABS_AT_A_TIME):
            slabs = range(first, min(first + _SLABS_AT_A_TIME, self.grid.slabs))
            for peak, points in self.over_slabs(partial(self.survey, keep=keep), slabs):
                peaks.append(peak)
                if points:
                    leaders.append(points)
            if leaders:
                leaders = [_best_of(leaders, keep)]
        highest = max(peak.merit for peak in peaks)
        top = [slab for slab, peak in enumerate(peaks) if peak.merit >= lowest_equal(highest)]
        centre = np.sum([peaks[s].summed_steps for s in top], axis=0) / sum(peaks[s].points for s in top)
        _, winner = min(self.over_slabs(partial(self.nearest, peak=highest, centre=centre), top))
        return winner, leaders[0] if leaders else None


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def search_grid(samples: Samples, steps: int, keep: int, executor: Executor | None = None) -> WeightSearch:
    """Try all weights in multiples of 1 / steps. Of a grid too large to store, `keep` points are returned."""
    grid = Grid(steps, samples.members, samples.count)
    search = _GridSearch(samples, grid, executor)
    winner, leaders = search.run(keep)
    (weights,) = grid.weights(np.array([winner]))
    if leaders:
        result = result_at(samples, weights)
        others = np.flatnonzero(leaders.indices != winner)[: keep - 1]
        return replace(
            result,
            correct=np.append(result.correct, samples.amounts(leaders.correct[others])),
            merit=np.append(result.merit, leaders.merit[others]),
            weights_at=listed(grid.weights(np.append(winner, leaders.indices[others]))),
        )
    slabs = [search.stored[number] for number in range(grid.slabs)]
    correct = _joined([slab.correct for slab in slabs])
    if len(samples.conditions) == 1:
        result, merit = result_at(samples, weights, [int(correct[winner])]), correct
    else:
        result, merit = result_at(samples, weights), _joined([slab.merit for slab in slabs])
    return replace(
        result, complete=True, correct=samples.amounts(correct), merit=merit, weights_at=grid.weights
    )
