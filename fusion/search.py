"""The search for the weights under which linear fusion is most often right."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fusion.contests import Samples
from fusion.grid import Grid, check_steps, count_slab
from fusion.optimum import best_weights
from fusion.scores import Array
from lpcore.checks import Floats, integer
from lpcore.parallel import run_blocks

MAX_STORED = 5_000_000
MAX_KEPT = 10_000

# Shares that are equal on paper can differ by this much once weights or conditions enter.
_SAME = 1e-12
_SLABS_AT_A_TIME = 256
_STARTING_STEPS = 60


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
    objective: Floats = field(repr=False)
    _weights_at: Callable[[Array], Floats] = field(repr=False)

    @cached_property
    def grid(self) -> Floats:
        out = np.empty((len(self.correct), len(self.weights)))

        def fill(start: int, stop: int) -> None:
            out[start:stop] = self._weights_at(np.arange(start, stop))

        run_blocks(fill, len(out), 10 * len(self.weights))
        return out

    def best(self, k: int) -> tuple[Floats, Floats]:
        """Up to k weight vectors (k, members) and their objectives (k,), best first, starting at `weights`."""
        k = min(integer(k, "k"), len(self.objective))
        rows = np.flatnonzero(self.objective >= np.partition(self.objective, -k)[-k] - _SAME)
        weights, objective = self._weights_at(rows), self.objective[rows]
        rank = np.where(objective >= objective.max() - _SAME, np.inf, objective)
        order = np.lexsort((np.square(weights - self.weights).sum(axis=1), -rank))[:k]
        return weights[order], objective[order]


class _Points(NamedTuple):
    indices: Array
    correct: Array
    objective: Floats


def _leading(parts: list[_Points], k: int) -> _Points:
    """The k best of the points, best first and otherwise in their order."""
    indices, correct, objective = (np.concatenate(column) for column in zip(*parts, strict=True))
    rows = np.flatnonzero(
        objective >= np.partition(objective, -min(k, len(objective)))[-min(k, len(objective))]
    )
    rows = rows[np.argsort(-objective[rows], kind="stable")[:k]]
    return _Points(indices[rows], correct[rows], objective[rows])


def _weights_at(grid: Grid, rows: Array) -> Floats:
    return grid.points(rows) / grid.steps


class _GridSearch:
    """Counts the grid slab by slab. Slabs are kept if the grid is small, and counted again if need be."""

    def __init__(self, samples: Samples, grid: Grid) -> None:
        self.samples, self.grid = samples, grid
        self.stored: dict[int, tuple[int, Array, Floats]] = {}

    def count(self, slab: int) -> tuple[int, Array, Floats]:
        """The index of the slab's first point, and its correct units and objectives."""
        if slab in self.stored:
            return self.stored[slab]
        rows, samples = self.grid.slab(slab), self.samples
        counts = (count_slab(samples, condition, self.grid.steps, rows) for condition in samples.conditions)
        result = self.grid.first_index(rows[0]), *samples.objective(counts)
        if self.grid.size <= MAX_STORED:
            self.stored[slab] = result
        return result

    def each(self, work: Callable[[int], Any], slabs: Any) -> list[Any]:
        # Threads share out the slabs where there are many, and otherwise the samples within each.
        many = len(slabs) >= min(16, len(self.samples.conditions[0].pieces))
        blocks = run_blocks(lambda a, b: [work(slab) for slab in slabs[a:b]], len(slabs), 3e7 * many)
        return [result for block in blocks for result in block]

    def survey(self, slab: int, keep: int) -> tuple[float, int, Array, _Points | None]:
        """A slab's peak, the number and summed steps of the points on it, and its best points if not stored."""
        first, correct, objective = self.count(slab)
        peak = objective.max()
        top = self.grid.points(first + np.flatnonzero(objective >= peak - _SAME))
        best = None
        if slab not in self.stored:
            best = _leading([_Points(first + np.arange(len(correct)), correct, objective)], keep)
        return peak, len(top), np.einsum("ij->j", top), best

    def nearest(self, slab: int, level: float, centre: Floats) -> tuple[float, int]:
        first, _, objective = self.count(slab)
        indices = first + np.flatnonzero(objective >= level)
        offsets = self.grid.points(indices) - centre
        distances = np.einsum("ij,ij->i", offsets, offsets)
        return distances.min(), indices[distances.argmin()]

    def run(self, keep: int) -> tuple[int, _Points | None]:
        """The index of the best point nearest the centroid of all best ones, and the best if not stored."""
        surveys, leaders = [], []
        for first in range(0, self.grid.slabs, _SLABS_AT_A_TIME):
            slabs = range(first, min(first + _SLABS_AT_A_TIME, self.grid.slabs))
            for *survey, best in self.each(partial(self.survey, keep=keep), slabs):
                surveys.append(survey)
                leaders += [best] if best else []
            leaders = leaders and [_leading(leaders, keep)]
        peaks, sizes, sums = map(np.array, zip(*surveys, strict=True))
        level = peaks.max() - _SAME
        top = np.flatnonzero(peaks >= level)
        centre = sums[top].sum(axis=0) / sizes[top].sum()
        _, winner = min(self.each(partial(self.nearest, level=level, centre=centre), top.tolist()))
        return winner, leaders[0] if leaders else None


def _at(samples: Samples, weights: Floats) -> WeightSearch:
    """The result with these weights as its only row."""
    right = samples.correct(weights)
    total, merit = samples.objective(right)
    pairs = zip(samples.conditions, right, strict=True)
    return WeightSearch(
        weights=weights,
        accuracy=total / samples.total,
        condition_accuracy={each.name: n / each.total for each, n in pairs if each.name is not None},
        complete=samples.members == 1,
        correct=samples.amounts(np.array([total])),
        objective=np.array([merit]),
        _weights_at=partial(np.take, weights[None], axis=0),
    )


def _search_grid(samples: Samples, steps: int, keep: int) -> WeightSearch:
    grid = Grid(steps, samples.members, samples.count)
    search = _GridSearch(samples, grid)
    winner, leaders = search.run(keep)
    result = _at(samples, _weights_at(grid, np.array([winner]))[0])
    if leaders:
        rows = np.flatnonzero(leaders.indices != winner)[: keep - 1]
        indices, correct, objective = (column[rows] for column in leaders)
        return replace(
            result,
            correct=np.append(result.correct, samples.amounts(correct)),
            objective=np.append(result.objective, objective),
            _weights_at=partial(np.take, _weights_at(grid, np.append(winner, indices)), axis=0),
        )
    _, counts, objectives = zip(*map(search.count, range(grid.slabs)), strict=True)
    correct, objective = (np.concatenate(c) if len(c) > 1 else c[0] for c in (counts, objectives))
    return replace(
        result,
        complete=True,
        correct=samples.amounts(correct),
        objective=objective,
        _weights_at=partial(_weights_at, grid),
    )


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
        return _at(samples, np.ones(1))
    if steps is None:
        return _at(samples, best_weights(samples, _search_grid(samples, _STARTING_STEPS, 1).weights))
    return _search_grid(samples, int(steps), keep)
