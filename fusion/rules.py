"""The three combination rules of Byorick, Ramachandran and Polikar."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from fusion.scores import check_amounts, check_scores, check_weights, not_finite, piece_size, readable
from lpcore.checks import Floats, frozen, number
from lpcore.kernels.simd.compile import Array, Kernel
from lpcore.kernels.weights.combine import linear_decisions, new_batch, new_tile, vote_decisions
from lpcore.lp.framing import Indices
from lpcore.parallel import run_blocks


def _decide(
    rule: Kernel, new_scratch: Callable[[int, int], tuple[Array, ...]], scores: Array, weights: Floats
) -> Indices:
    members, samples, classes = scores.shape
    # Scaling by a power of two changes no rounding, and keeps extreme weights from overflowing.
    exponent = math.frexp(weights.max())[1]
    weights = frozen(np.ldexp(weights, -exponent) if abs(exponent) > 30 else weights)
    out = np.empty(samples, np.intp)
    size = piece_size(scores)

    def work(start: int, stop: int) -> None:
        scratch = new_scratch(members, classes)
        for first in range(start, stop, size):
            piece = slice(first, min(first + size, stop))
            if not rule(*readable(scores, piece), weights, *scratch, out[piece]):
                raise not_finite()

    run_blocks(work, samples, 0.5 * members * classes + 3, multiple=size)
    return out


def linear(scores: ArrayLike, weights: ArrayLike | None = None) -> Indices:
    """The class with the highest weighted sum of scores, as indices (samples,).

    scores: (members, samples, classes). weights: (members,), not negative; None is equal weights.
    Sums within 1e-12 (relative) of the best are tied, and the lowest index wins.
    """
    array = check_scores(scores)
    members = len(array)
    checked = np.full(members, 1 / members) if weights is None else check_weights(weights, "weights", members)
    return _decide(linear_decisions, new_batch, array, checked)


def vote(scores: ArrayLike, weights: Floats) -> Indices:
    """The class with the greatest weight of votes, for weights (members,) that are already checked."""
    return _decide(vote_decisions, new_tile, check_scores(scores), weights)


def majority_vote(scores: ArrayLike) -> Indices:
    """The class that most members put first, as indices (samples,).

    scores: (members, samples, classes). A tied vote goes to the highest summed score.
    """
    array = check_scores(scores)
    return vote(array, np.ones(len(array)))


def vote_weights(errors: ArrayLike, members: int, floor: float = 1e-6) -> Floats:
    rates = check_amounts(errors, "errors", members, "member")
    if (rates > 1).any():
        raise ValueError(f"errors must be shares between 0 and 1, but one is {rates.max():g}")
    if number(floor, "floor", 0, 1) == 0:
        raise ValueError("floor must be above 0, or a member without errors gets an infinite weight")
    return np.abs(np.log(np.maximum(rates, floor)))


def weighted_majority_vote(scores: ArrayLike, errors: ArrayLike, *, floor: float = 1e-6) -> Indices:
    """A vote in which each member counts ln(1 / error), as class indices (samples,).

    scores: (members, samples, classes). errors: (members,), shares between 0 and 1, clipped below at floor.
    A tied vote goes to the highest summed score.
    """
    array = check_scores(scores)
    return vote(array, vote_weights(errors, len(array), floor))
