"""Trained networks, and their class probabilities."""

from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats, frozen
from lpcore.kernels.learn.art.choice import winners
from lpcore.learn.tiling import over_tiles


class Network(NamedTuple):
    weights: Floats  # (nodes, 2 * features)
    votes: Floats  # (nodes, classes)


def unit_scaling(bounds: Floats) -> Floats:
    """The offsets and factors that map bounds to [0, 1], and a constant feature to 0."""
    half = bounds[1] / 2 - bounds[0] / 2
    return np.array([bounds[0], np.divide(0.5, half, out=np.zeros_like(half), where=half > 1e-300)])


def choice_norms(weights: Floats, choice: float) -> Floats:
    """choice + |w|, summed left to right as the kernels do."""
    return choice + np.cumsum(weights, axis=1)[:, -1]


def widened(network: Network, classes: int, places: Array) -> Network:
    """With room for more classes, in which those so far stand at `places`."""
    votes = np.zeros((len(network.votes), classes))
    votes[:, places] = network.votes
    return Network(network.weights, votes)


def rescaled(network: Network, bounds: Floats, wider: Floats) -> Network:
    """The same boxes, in the coordinates of wider bounds."""
    if (bounds == wider).all():
        return network
    factor = unit_scaling(wider)[1]
    below, above = (bounds[0] / 2 - wider[0] / 2) * factor * 2, (wider[1] / 2 - bounds[1] / 2) * factor * 2
    # A weight is a box's distance from the low bound, or in the second half from the high one.
    weights = network.weights * np.tile(1 - below - above, 2) + np.append(below, above)
    return Network(np.clip(weights, 0, 1), network.votes)


class Ensemble:
    """Networks whose probabilities are averaged.

    passes: the count that stands for one row, or 0 if nodes have one label each.
    """

    def __init__(
        self, networks: list[Network], bounds: Floats, choice: float, passes: int, class_factors: Floats
    ) -> None:
        self.networks, self.bounds, self.choice = networks, bounds, choice
        self.passes, self.class_factors = passes, class_factors
        self._scaling = unit_scaling(bounds)
        self._norms = [choice_norms(network.weights, choice) for network in networks]
        # One imaginary row, shared among the classes, keeps a node that saw few rows from being certain.
        counts = [(network.votes + passes / len(class_factors)) * class_factors for network in networks]
        self._shares = [part / (part.sum(axis=1, keepdims=True) * len(networks)) for part in counts]

    def _winners(self, X: Floats, index: int) -> Array:
        scaling, weights, norms = map(
            frozen, (self._scaling, self.networks[index].weights, self._norms[index])
        )
        out = np.empty(len(X), np.int64)
        over_tiles(
            lambda part, tile: winners(X, part, scaling, weights, norms, tile, out),
            np.arange(len(X)),
            weights.shape[1] + 1,
            weights.size + 3 * len(weights),
        )
        return out

    def probabilities(self, X: Floats) -> Floats:
        total = self._shares[0].take(self._winners(X, 0), axis=0)
        for index in range(1, len(self.networks)):
            total += self._shares[index].take(self._winners(X, index), axis=0)
        return total
