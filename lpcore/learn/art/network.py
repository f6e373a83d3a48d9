"""Trained networks, and their class probabilities."""

from typing import NamedTuple, Self

import numpy as np

from lpcore.checks import Floats
from lpcore.kernels.learn.art_choice import winners
from lpcore.learn.tiling import over_tiles


class Network(NamedTuple):
    weights: Floats  # (nodes, 2 * features)
    votes: Floats  # (nodes, classes)


def unit_scaling(bounds: Floats) -> Floats:
    """The offsets and factors that map bounds to [0, 1], and a constant feature to 0."""
    half = bounds[1] / 2 - bounds[0] / 2
    return np.array([bounds[0], np.divide(0.5, half, out=np.zeros_like(half), where=half > 1e-300)])


class _Voter(NamedTuple):
    weights: Floats
    norms: Floats  # choice + |w|
    shares: Floats  # (nodes, classes): what a node adds to the probabilities


class Ensemble(NamedTuple):
    """Networks whose probabilities are averaged."""

    scaling: Floats
    voters: list[_Voter]

    @classmethod
    def of(cls, networks: list[Network], bounds: Floats, choice: float, passes: int, factors: Floats) -> Self:
        """passes: the count that stands for one row, or 0 if nodes have one label each.
        factors: the classes' weights.
        """
        voters = []
        for weights, votes in networks:
            norms = choice + np.cumsum(weights, axis=1)[:, -1]  # left to right, as the kernels sum
            # One imaginary row, shared among the classes, keeps a node that saw few rows from being certain.
            shares = (votes + passes / votes.shape[1]) * factors
            voters.append(
                _Voter(weights, norms, shares / (shares.sum(axis=1, keepdims=True) * len(networks)))
            )
        return cls(unit_scaling(bounds), voters)

    def _shares(self, X: Floats, voter: _Voter) -> Floats:
        nodes = np.empty(len(X), np.int64)
        over_tiles(
            lambda part, tile: winners(X, part, self.scaling, voter.weights, voter.norms, tile, nodes),
            np.arange(len(X)),
            voter.weights.shape[1] + 1,
            voter.weights.size + 3 * len(voter.weights),
        )
        return voter.shares.take(nodes, axis=0)

    def probabilities(self, X: Floats) -> Floats:
        total = self._shares(X, self.voters[0])
        for voter in self.voters[1:]:
            total += self._shares(X, voter)
        return total
