"""The combination rules: decisions and probabilities from members' scores and checked weights (members,)."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lpcore.checks import Array, Floats, frozen
from lpcore.kernels.simd.compile import Kernel
from lpcore.kernels.weights import decisions
from lpcore.parallel import run_blocks
from lpcore.weights.scores import Scores, not_finite, split

# No probability counts as less than this, so that one confident mistake cannot decide a fit.
LEAST_PROBABILITY = 1e-12


def _decide(rule: Kernel, new_scratch: Callable[[int, int], Any], scores: Scores, weights: Floats) -> Array:
    # Scaling by a power of two changes no rounding, and keeps extreme weights from overflowing.
    exponent = math.frexp(weights.max())[1]
    weights = frozen(np.ldexp(weights, -exponent) if abs(exponent) > 30 else weights)
    out = np.empty(scores.samples, np.intp)
    size = scores.piece_size

    def work(start: int, stop: int) -> None:
        scratch = new_scratch(scores.members, scores.classes)
        for piece in split(slice(start, stop), stop - start if scores.in_place else size):
            if not rule(*scores.window(piece), weights, scratch, out[piece]):
                raise not_finite()

    run_blocks(work, scores.samples, 0.5 * scores.members * scores.classes + 3, multiple=size)
    return out


def highest_sum(scores: Scores, weights: Floats) -> Array:
    """The class indices (samples,) with the highest weighted sum of scores. A tie goes to the lowest."""
    return _decide(decisions.linear_decisions, decisions.new_linear_scratch, scores, weights)


def most_votes(scores: Scores, weights: Floats) -> Array:
    """The class indices (samples,) with the greatest weight of votes. A tie goes to the highest sum."""
    return _decide(decisions.vote_decisions, decisions.new_vote_scratch, scores, weights)


def first_choices(member: Array) -> Array:
    """The class indices (samples,) that one member's scores (samples, classes) put first."""
    return highest_sum(Scores(member[None]), np.ones(1))


def vote_weights(errors: Floats, floor: float) -> Floats:
    """ln(1 / error) for each member, with the errors clipped below at `floor`."""
    return np.abs(np.log(np.maximum(errors, floor)))


def fused_probabilities(scores: Floats, weights: Floats, voting: bool, temperature: float = 1.0) -> Floats:
    """The weighted mean of the scores, or the shares of the votes, as (samples, classes).

    They are raised to the power 1 / temperature and sum to 1. The rule's own decision is always the highest.
    """
    samples = np.arange(scores.shape[1])
    if voting:
        decided, fused = most_votes(Scores(scores), weights), np.zeros_like(scores[0])
        for weight, member in zip(weights, scores, strict=True):
            fused[samples, first_choices(member)] += weight
    else:
        decided, fused = highest_sum(Scores(scores), weights), np.einsum("m,mrc->rc", weights, scores)
    if temperature != 1:
        fused += LEAST_PROBABILITY
        fused /= fused[samples, decided, None]
        fused = np.exp(np.log(fused, out=fused) / temperature, out=fused)
    sums = np.einsum("rc->r", fused)
    if len(blank := np.flatnonzero(sums == 0)):
        fused[blank], sums[blank] = 1, fused.shape[1]
    fused /= sums[:, None]
    # Where a tie was broken, the winner leads by the least amount there is.
    tied = np.flatnonzero(fused.argmax(axis=1) != decided)
    fused[tied, decided[tied]] = np.nextafter(fused[tied].max(axis=1), np.inf)
    return fused
