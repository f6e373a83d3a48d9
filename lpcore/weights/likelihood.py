"""The weights under which the fused probabilities have the least log loss."""

from concurrent.futures import Executor
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from lpcore.checks import Floats
from lpcore.parallel import run_each
from lpcore.weights.grid_search import search_grid
from lpcore.weights.result import WeightSearch, result_at
from lpcore.weights.rules import LEAST_PROBABILITY
from lpcore.weights.samples import Samples
from lpcore.weights.scores import split

_MOST_SUM = 1.02  # leaves room for probabilities that were stored in half precision, or with few decimals
_PIECE = 1 << 16
_LEAST_MIXED = LEAST_PROBABILITY**2  # met only if all weights vanish; a higher floor would spoil the gradient


def check_probabilities(samples: Samples) -> None:
    scores = samples.data.scores
    for m, member in enumerate(scores.by_member):
        for piece in split(slice(0, scores.samples), _PIECE // scores.classes + 1):
            if member[piece].min() < 0 or np.einsum("sc->s", member[piece], dtype=float).max() > _MOST_SUM:
                raise ValueError(
                    "metric='log_loss' needs probabilities, but the scores of "
                    f"member {m} are negative or sum to more than 1"
                )
    samples.correct(np.ones(scores.members))  # raises if a score is not finite


def _true_class(samples: Samples) -> Floats:
    """Each member's probability (members, samples) of the true class."""
    scores, y, _ = samples.data
    out, rows = np.empty((scores.members, scores.samples)), np.arange(scores.samples)
    for row, member in zip(out, scores.by_member, strict=True):
        row[:] = member[rows, y]
    out += LEAST_PROBABILITY
    return out


def search_likelihood(samples: Samples) -> WeightSearch:
    """The least log loss of all weights. It is convex in them, so a descent finds it."""
    truth = _true_class(samples)
    units = samples.pooled.data.units_of(slice(0, samples.count))
    shares = units / units.sum()

    # Adding the weights' sum to the loss puts its minimum where they sum to 1, so bounds are all it needs.
    # einsum, unlike BLAS, gives the same sums on any number of threads.
    def loss(weights: Floats) -> tuple[float, Floats]:
        mixed = np.maximum(np.einsum("m,ms->s", weights, truth), _LEAST_MIXED)
        value = weights.sum() - np.einsum("s,s->", shares, np.log(mixed))
        return value, 1 - np.einsum("ms,s->m", truth, shares / mixed)

    start = np.full(samples.members, 1 / samples.members)
    options = {"ftol": 1e-14, "gtol": 1e-7}
    bounds = [(0, None)] * samples.members
    weights = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    weights = weights / weights.sum() if weights.any() else start
    return replace(result_at(samples, weights), merit=np.array([1 - loss(weights)[0]]), full_merit=1.0)


def search_likelihood_grid(samples: Samples, steps: int, executor: Executor | None) -> WeightSearch:
    """The log loss at every point of a grid that is small enough to store."""
    counted, truth = search_grid(samples, steps, 1, executor), _true_class(samples)
    by_condition = [
        (truth[:, each.samples], samples.data.units_of(each.samples) / each.total)
        for each in samples.conditions
    ]

    def mean_log(weights: Floats) -> Floats:
        means = [
            np.einsum("ps,s->p", np.log(np.einsum("pm,ms->ps", weights, own)), shares)
            for own, shares in by_condition
        ]
        return np.min(means, axis=0) if samples.worst else np.mean(means, axis=0)

    blocks = split(counted.grid, _PIECE // samples.count + 1)
    merit = np.concatenate(run_each(mean_log, blocks, 5 * _PIECE))
    best = result_at(samples, counted.grid[merit.argmax()])
    return replace(
        best,
        complete=True,
        correct=counted.correct,
        merit=merit,
        full_merit=1.0,
        weights_at=counted.weights_at,
    )
