"""A trained RBF network, and its outputs."""

from typing import NamedTuple, Self

import numpy as np

from lpcore.checks import Array, Floats, frozen
from lpcore.kernels.learn.radial import BLOCK, NEAR, Layer, activations, radial_outputs
from lpcore.kernels.simd.tiles import TILE
from lpcore.kernels.simd.vector import aligned, padded
from lpcore.learn.scaling import per_spread, scaled, unit_matrix
from lpcore.learn.tiling import over_tiles


def layer_on(centers: Floats, scaling: Floats) -> Layer:
    """Gaussian units on unscaled centres, for a scaling that measures in spreads."""
    units = unit_matrix(scaled(centers, scaling))
    return Layer(scaling, units, plain=bool(units[:, -1].min() < -NEAR))


def activation_matrix(layer: Layer, X: Floats, picks: Array, extra: int = 0) -> Floats:
    """(units + 1 + extra, picks): the activations, a row of ones, and zeros."""
    units = len(layer.units)
    out = np.empty((units + 1 + extra, padded(len(picks), TILE)))
    activations(X, picks, layer, aligned((X.shape[1] + 1 + BLOCK) * TILE), out)
    out[units], out[units + 1 :] = 1, 0
    return out[:, : len(picks)]


def among_centers(layer: Layer, centers: Floats) -> Floats:
    """The units' activations at their own centres: the matrix of the smoothness penalty."""
    return activation_matrix(layer, frozen(centers), np.arange(len(centers)))[:-1]


class RadialNetwork(NamedTuple):
    scaling: Floats
    spread: float
    centers: Floats  # (units, features), unscaled
    weights: Floats  # (classes, units + 1), the bias last
    ridge: float
    temperature: float


class Predictor(NamedTuple):
    """A network, laid out for its kernel."""

    layer: Layer
    weights: Floats  # for each BLOCK units a (classes, those units + 1) matrix, flat; the first has the bias
    classes: int

    @classmethod
    def of(cls, network: RadialNetwork) -> Self:
        weights, bias = network.weights[:, :-1], network.weights[:, -1]
        blocks = [
            np.column_stack([weights[:, first : first + BLOCK], np.zeros_like(bias) if first else bias])
            for first in range(0, len(network.centers), BLOCK)
        ]
        layer = layer_on(network.centers, per_spread(network.scaling, network.spread))
        return cls(layer, np.concatenate(blocks, axis=None), len(bias))

    def outputs(self, X: Floats, temperature: float = 0.0) -> Floats:
        """The output layer (rows, classes), or for a temperature above 0 its softmax."""
        out = np.empty((len(X), self.classes))
        over_tiles(
            lambda part, tile: radial_outputs(X, part, self.layer, self.weights, temperature, tile, out),
            np.arange(len(X)),
            X.shape[1] + 1 + BLOCK + 2 * self.classes,
            len(self.layer.units) * (X.shape[1] + 18 + self.classes),
        )
        return out
