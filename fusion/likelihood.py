"""Mixture weights and a temperature that minimise the log loss of held-out probabilities."""

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import softmax

from fusion.scores import Array
from lpcore.checks import Floats

TEMPERATURES = (0.1, 10.0)

# No probability counts as less than this, so that one confident mistake cannot decide a fit.
_FLOOR = 1e-12
_NEGLIGIBLE_WEIGHT = 1e-3
_MOST_ROWS = 20_000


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


def _logits(probabilities: Floats) -> Floats:
    return np.log(probabilities + _FLOOR)


def tempered(probabilities: Floats, temperature: float) -> Floats:
    """Probabilities to the power 1 / temperature, not yet normalised. Their order stays as it is."""
    return np.exp(_logits(probabilities) / temperature)


def fit_temperature(probabilities: Floats, y: Array) -> float:
    every = -(-len(y) // _MOST_ROWS)
    logits, y = _logits(probabilities[::every]), y[::every]
    # One more row that could be of any class: without a held-out error, the temperature would fall to 0.
    truth = (logits[np.arange(len(y)), y].sum() + logits.mean()) / (len(y) + 1)

    def loss(log_temperature: float) -> float:
        sharpness = np.exp(-log_temperature)
        return np.log(np.einsum("ij->i", np.exp(logits * sharpness))).mean() - sharpness * truth

    return float(np.exp(minimize_scalar(loss, bounds=np.log(TEMPERATURES), options={"xatol": 1e-3}).x))
