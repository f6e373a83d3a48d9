"""Fused probabilities, and the weights and temperature that minimise their log loss on held-out rows."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from fusion.rules import linear, vote
from lpcore.checks import Array, Floats
from lpcore.learn.temperature import fit_temperature

# No probability counts as less than this, so that one confident mistake cannot decide a fit.
_FLOOR = 1e-12
_NEGLIGIBLE_WEIGHT = 1e-3
_MOST_ROWS = 20_000


def probabilities(scores: Floats, weights: Floats, voting: bool, temperature: float = 1.0) -> Floats:
    """The scores' weighted mean, or the shares of the votes, (rows, classes). The decision is highest."""
    decisions = (vote if voting else linear)(scores, weights)
    if voting:
        fused = np.zeros_like(scores[0])
        for weight, member in zip(weights, scores, strict=True):
            fused[np.arange(len(fused)), linear(member[None])] += weight
    else:
        fused = np.einsum("m,mrc->rc", weights, scores)
    if temperature != 1:
        fused += _FLOOR
        fused /= fused[np.arange(len(fused)), decisions, None]
        fused = np.exp(np.log(fused, out=fused) / temperature, out=fused)
    sums = np.einsum("rc->r", fused)
    if len(blank := np.flatnonzero(sums == 0)):
        fused[blank], sums[blank] = 1, fused.shape[1]
    fused /= sums[:, None]
    # Where a tie was broken, the winner leads by the least amount there is.
    tied = np.flatnonzero(fused.argmax(axis=1) != decisions)
    fused[tied, decisions[tied]] = np.nextafter(fused[tied].max(axis=1), np.inf)
    return fused


def likeliest_weights(scores: Floats, y: Array) -> Floats:
    """The weights (members,) whose mixture gives the true classes the highest likelihood."""
    truth = scores[:, np.arange(len(y)), y] + _FLOOR

    def loss(logits: Floats) -> tuple[float, Floats]:
        weights = softmax(logits)
        mixed = weights @ truth
        return -np.log(mixed).mean(), weights * (1 - truth @ (1 / mixed) / len(y))

    weights = softmax(minimize(loss, np.zeros(len(scores)), jac=True, method="L-BFGS-B", tol=1e-10).x)
    weights[weights < _NEGLIGIBLE_WEIGHT * weights.max()] = 0
    return weights / weights.sum()


def likeliest_temperature(scores: Floats, y: Array, weights: Floats, voting: bool) -> float:
    every = -(-len(y) // _MOST_ROWS)
    return fit_temperature(np.log(probabilities(scores[:, ::every], weights, voting) + _FLOOR), y[::every])
