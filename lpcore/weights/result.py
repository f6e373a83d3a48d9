"""What a weight search returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from lpcore.checks import Array, Floats, integer
from lpcore.parallel import run_blocks
from lpcore.weights.samples import Samples


def lowest_equal(merit: Any) -> Any:
    """Merits that are equal on paper can differ in their last digits once weights or conditions enter."""
    return merit - 1e-12 * abs(merit)


@dataclass(frozen=True, eq=False)
class WeightSearch:
    """What `search_weights` found.

    Attributes
    ----------
    weights : ndarray (members,)
        The best weights, which sum to 1.
    accuracy : float
        The share of all samples that `linear` gets right at `weights`; of their weight, if they are weighted.
        For metric="balanced" the classes weigh the same.
    condition_accuracy : dict
        The same for each condition. Empty without conditions.
    exhaustive : bool
        Whether `weights` are proven best: on their grid if there is one, and otherwise among all weights.
    complete : bool
        Whether `grid` holds every point of the grid. Otherwise it holds the best ones, best first.
    grid : ndarray (points, members)
        Weight vectors.
    correct : ndarray (points,)
        The number, or the weight, of the samples that are right at each row of `grid`.
    objective : ndarray (points,)
        What was maximised, at each row of `grid`: the accuracy, or its mean or minimum over the conditions.
        For metric="log_loss" it is the negative of that loss.
    """

    weights: Floats
    accuracy: float
    condition_accuracy: dict[Any, float]
    exhaustive: bool
    complete: bool
    correct: Array = field(repr=False)
    # A grid can have millions of points, so its weights and objectives are worked out only when asked for.
    merit: Array = field(repr=False)
    full_merit: float = field(repr=False)
    weights_at: Callable[[Array], Floats] = field(repr=False)

    @cached_property
    def objective(self) -> Floats:
        return self.merit / self.full_merit

    @cached_property
    def grid(self) -> Floats:
        out = np.empty((len(self.correct), len(self.weights)))

        def fill(start: int, stop: int) -> None:
            out[start:stop] = self.weights_at(np.arange(start, stop))

        run_blocks(fill, len(out), 10 * len(self.weights))
        return out

    def best(self, k: int) -> tuple[Floats, Floats]:
        """The best rows of `grid`, from `weights` downwards. Among equals, those nearer to it come first.

        Parameters
        ----------
        k : int
            How many to return at most.

        Returns
        -------
        weights : ndarray (k, members)
        objective : ndarray (k,)
        """
        rows = self.best_rows(integer(k, "k"))
        return self.weights_at(rows), self.objective[rows]

    def best_rows(self, k: int) -> Array:
        """Where the points that `best` returns stand in `grid`."""
        k = min(k, len(self.objective))
        rows = np.flatnonzero(self.objective >= lowest_equal(np.partition(self.objective, -k)[-k]))
        objective = self.objective[rows]
        rank = np.where(objective >= lowest_equal(objective.max()), np.inf, objective)
        distance = np.square(self.weights_at(rows) - self.weights).sum(axis=1)
        return rows[np.lexsort((distance, -rank))[:k]]


def listed(weights: Floats) -> Callable[[Array], Floats]:
    """`weights_at` for weights (points, members) that are at hand."""
    return partial(np.take, weights, axis=0)


def result_at(samples: Samples, weights: Floats, correct: list[int] | None = None) -> WeightSearch:
    """The result with these weights as its only point. Each condition's correct units may be given."""
    correct = correct or samples.correct(weights)
    total, merit = samples.merit(correct)
    pairs = zip(samples.conditions, correct, strict=True)
    return WeightSearch(
        weights=weights,
        accuracy=total / sum(each.total for each in samples.conditions),
        condition_accuracy={each.name: n / each.total for each, n in pairs if each.name is not None},
        exhaustive=True,
        complete=samples.members == 1,
        correct=samples.amounts(np.array([total])),
        merit=np.array([merit]),
        full_merit=samples.full_merit,
        weights_at=listed(weights[None]),
    )
