"""The search for the weights under which linear fusion is most often right."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fusion.contests import Samples
from fusion.grid import Grid, Slab, check_steps
from fusion.optimum import best_weights
from lpcore.checks import Array, Floats, integer
from lpcore.parallel import run_blocks, run_each

MAX_STORED = 5_000_000
MAX_KEPT = 10_000

# Merits that are equal on paper can differ in their last digits once weights or conditions enter.
_SAME = 1 - 1e-12
_SLABS_AT_A_TIME = 256
_POINTS_AT_A_TIME = 16384
_FALLBACK_STEPS = 600


@dataclass(frozen=True, eq=False)
class WeightSearch:
    """What `search_weights` found.

    weights: (members,), the best weights, which sum to 1.
    accuracy: the share of all samples (of their weight, if weighted) that `linear` gets right at `weights`.
    condition_accuracy: the same for each condition; empty without conditions.
    grid: (k, members), every weight vector of the grid if `complete`, else the best ones, best first.
    correct: (k,), the number (or weight) of samples that are right at each row of `grid`.
    objective: (k,), the share that was maximised: the accuracy, or its mean or minimum over conditions.
    """

    weights: Floats
    accuracy: float
    condition_accuracy: dict[Any, float]
    complete: bool
    correct: Array = field(repr=False)
    _merit: Array = field(repr=False)
    _full_merit: float = field(repr=False)
    _weights_at: Callable[[Array], Floats] = field(repr=False)

    @cached_property
    def objective(self) -> Floats:
        return self._merit / self._full_merit

    @cached_property
    def grid(self) -> Floats:
        out = np.empty((len(self.correct), len(self.weights)))

        def fill(start: int, stop: int) -> None:
            out[start:stop] = self._weights_at(np.arange(start, stop))

        run_blocks(fill, len(out), 10 * len(self.weights))
        return out

    def best(self, k: int) -> tuple[Floats, Floats]:
        """Up to k weight vectors (k, members) and their objectives (k,), from `weights` downwards."""
        k = min(integer(k, "k"), len(self.objective))
        rows = np.flatnonzero(self.objective >= np.partition(self.objective, -k)[-k] * _SAME)
        weights, objective = self._weights_at(rows), self.objective[rows]
        rank = np.where(objective >= objective.max() * _SAME, np.inf, objective)
        order = np.lexsort((np.square(weights - self.weights).sum(axis=1), -rank))[:k]
        return weights[order], objective[order]


class _Points(NamedTuple):
    indices: Array
    correct: Array
    merit: Array


def _leading(merit: Array, k: int) -> Array:
    """Where the k highest stand, highest first and otherwise in their order."""
    level = np.partition(merit, -k)[-k] if k < len(merit) else merit.min()
    rows = np.append(np.flatnonzero(merit > level), np.flatnonzero(merit == level)[:k])
    return rows[np.argsort(-merit[rows], kind="stable")[:k]]


def _merged(parts: list[_Points], k: int) -> _Points:
    indices, correct, merit = map(np.concatenate, zip(*parts, strict=True))
    rows = _leading(merit, k)
    return _Points(indices[rows], correct[rows], merit[rows])


def _weights_at(grid: Grid, rows: Array) -> Floats:
    return grid.points(rows) / grid.steps


class _GridSearch:
    """Counts the grid slab by slab. Slabs are kept if the grid is small, and counted again if need be."""

    def __init__(self, samples: Samples, grid: Grid) -> None:
        self.samples, self.grid = samples, grid
        self.stored: dict[int, tuple[int, Array, Array]] = {}

    def count(self, number: int) -> tuple[int, Array, Array]:
        """The index of the slab's first point, and its points' correct units and merits."""
        if number in self.stored:
            return self.stored[number]
        slab = Slab(self.grid, number, self.samples.count)
        correct, merit = self.samples.merit(
            slab.count(self.samples, each) for each in self.samples.conditions
        )
        if self.grid.size * max(1, self.grid.members / 10) <= MAX_STORED:
            self.stored[number] = slab.first_index, correct, merit
        return slab.first_index, correct, merit

    def each(self, work: Callable[[int], Any], slabs: Any) -> list[Any]:
        # Threads share out the slabs where there are many, and otherwise the samples within each.
        many = len(slabs) >= min(16, len(self.samples.conditions[0].pieces))
        return run_each(work, list(slabs), 3e7 * many)

    def reaching(self, first: int, merit: Array, peak: Any) -> Iterator[tuple[Array, Array]]:
        """The indices and steps of a slab's points that are as good as the peak, some at a time."""
        # Comparing whole numbers with a whole number is quicker.
        level = math.ceil(peak * _SAME) if merit.dtype.kind == "i" else peak * _SAME
        indices = first + np.flatnonzero(merit >= level)
        for start in range(0, len(indices), _POINTS_AT_A_TIME):
            some = indices[start : start + _POINTS_AT_A_TIME]
            yield some, self.grid.points(some)

    def survey(self, slab: int, keep: int) -> tuple[float, int, Array, _Points | None]:
        """A slab's peak, the number and summed steps of the points on it, and its best if not stored."""
        first, correct, merit = self.count(slab)
        peak, size, total = merit.max(), 0, np.zeros(self.grid.members, np.int64)
        for indices, points in self.reaching(first, merit, peak):
            size, total = size + len(indices), total + np.einsum("ij->j", points)
        if slab in self.stored:
            return peak, size, total, None
        rows = _leading(merit, keep)
        return peak, size, total, _Points(first + rows, correct[rows], merit[rows])

    def nearest(self, slab: int, peak: float, centre: Floats) -> tuple[float, int]:
        first, _, merit = self.count(slab)
        best = np.inf, -1
        for indices, points in self.reaching(first, merit, peak):
            offsets = points - centre
            distances = np.einsum("ij,ij->i", offsets, offsets)
            best = min(best, (distances.min(), indices[distances.argmin()]))
        return best

    def run(self, keep: int) -> tuple[int, _Points | None]:
        """The index of the best point nearest the centroid of all best ones, and the best if not stored."""
        surveys, leaders = [], []
        for first in range(0, self.grid.slabs, _SLABS_AT_A_TIME):
            slabs = range(first, min(first + _SLABS_AT_A_TIME, self.grid.slabs))
            for *survey, best in self.each(partial(self.survey, keep=keep), slabs):
                surveys.append(survey)
                leaders += [best] if best else []
            leaders = leaders and [_merged(leaders, keep)]
        peaks, sizes, sums = map(np.array, zip(*surveys, strict=True))
        top = np.flatnonzero(peaks >= peaks.max() * _SAME)
        centre = sums[top].sum(axis=0) / sizes[top].sum()
        _, winner = min(self.each(partial(self.nearest, peak=peaks.max(), centre=centre), top.tolist()))
        return winner, leaders[0] if leaders else None


def _at(samples: Samples, weights: Floats, right: list[int]) -> WeightSearch:
    """The result with these weights as its only row, given each condition's correct units."""
    total, merit = samples.merit(right)
    pairs = zip(samples.conditions, right, strict=True)
    return WeightSearch(
        weights=weights,
        accuracy=total / samples.total,
        condition_accuracy={each.name: n / each.total for each, n in pairs if each.name is not None},
        complete=samples.members == 1,
        correct=samples.amounts(np.array([total])),
        _merit=np.array([merit]),
        _full_merit=samples.full_merit,
        _weights_at=partial(np.take, weights[None], axis=0),
    )


def _search_grid(samples: Samples, steps: int, keep: int) -> WeightSearch:
    grid = Grid(steps, samples.members, samples.count)
    search = _GridSearch(samples, grid)
    winner, leaders = search.run(keep)
    weights = _weights_at(grid, np.array([winner]))[0]
    if leaders:
        result = _at(samples, weights, samples.correct(weights))
        rows = np.flatnonzero(leaders.indices != winner)[: keep - 1]
        indices, correct, merit = (column[rows] for column in leaders)
        return replace(
            result,
            correct=np.append(result.correct, samples.amounts(correct)),
            _merit=np.append(result._merit, merit),
            _weights_at=partial(np.take, _weights_at(grid, np.append(winner, indices)), axis=0),
        )
    _, counts, merits = zip(*map(search.count, range(grid.slabs)), strict=True)
    correct = np.concatenate(counts) if len(counts) > 1 else counts[0]
    several = len(samples.conditions) > 1
    return replace(
        _at(samples, weights, samples.correct(weights) if several else [int(correct[winner])]),
        complete=True,
        correct=samples.amounts(correct),
        _merit=np.concatenate(merits) if several else correct,
        _weights_at=partial(_weights_at, grid),
    )


def _search_exactly(samples: Samples) -> WeightSearch:
    weights, share = best_weights(samples)
    results = [_at(samples, weights, samples.correct(weights))]
    if results[0].objective[0] < share:
        # The optimum hangs on a tie that rounding decides, as where scores of both signs cancel to 0.
        weights = _search_grid(samples, _FALLBACK_STEPS, 1).weights
        results.append(_at(samples, weights, samples.correct(weights)))
    return max(results, key=lambda result: result.objective[0])


def search_weights(
    scores: ArrayLike,
    y: ArrayLike,
    *,
    steps: int | None = 100,
    sample_weight: ArrayLike | None = None,
    conditions: ArrayLike | None = None,
    across: str = "mean",
    keep: int = 100,
) -> WeightSearch:
    """Find the weights under which `linear` is most often right.

    scores: (members, samples, classes), of any real dtype; a memory map is read piece by piece.
    y: (samples,) class indices.
    steps: try every weight vector in multiples of 1 / steps, and return the best one that is nearest to the
        centroid of all best ones. None finds the exact optimum, for up to three members.
    sample_weight: (samples,), or "balanced" to maximise the mean of the classes' recalls.
    conditions: (samples,) labels of test conditions, such as signal-to-noise ratios. The search then
        maximises the "mean" or the "worst" of their accuracies, as `across` says.
    keep: how many of the best points to return from a grid of over five million, which is not stored.
    """
    samples = Samples(scores, y, sample_weight, conditions, across)
    keep = integer(keep, "keep", 1, MAX_KEPT)
    check_steps(steps, samples.members, samples.count)
    if samples.members == 1:
        return _at(samples, np.ones(1), samples.correct(np.ones(1)))
    return _search_exactly(samples) if steps is None else _search_grid(samples, int(steps), keep)
