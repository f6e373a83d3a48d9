"""Fused probabilities, and the weights and temperature that minimise their log loss on held-out rows."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from lpcore.checks import Array, Floats
from lpcore.learn.temperature import fit_temperature
from lpcore.weights.rules import LEAST_PROBABILITY, fused_probabilities

_NEGLIGIBLE_WEIGHT = 1e-3
_MOST_ROWS = 20_000


def likeliest_weights(scores: Floats, y: Array) -> Floats:
    """The weights (members,) whose mixture gives the true classes the highest likelihood."""
    truth = scores[:, np.arange(len(y)), y] + LEAST_PROBABILITY

    def loss(logits: Floats) -> tuple[float, Floats]:
        weights = softmax(logits)
        mixed = weights @ truth
        return -np.log(mixed).mean(), weights * (1 - truth @ (1 / mixed) / len(y))

    weights = softmax(minimize(loss, np.zeros(len(scores)), jac=True, method="L-BFGS-B", tol=1e-10).x)
    weights[weights < _NEGLIGIBLE_WEIGHT * weights.max()] = 0
    return weights / weights.sum()


def likeliest_temperature(scores: Floats, y: Array, weights: Floats, voting: bool) -> float:
    every = -(-len(y) // _MOST_ROWS)
    return fit_temperature(
        np.log(fused_probabilities(scores[:, ::every], weights, voting) + LEAST_PROBABILITY), y[::every]
    )
