"""A perceptron's weights: their layout, and how they start."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from classifiers.base import over_tiles
from lpcore.checks import Array, Floats, integer
from lpcore.kernels.learn.perceptron import network_outputs

MAX_LAYERS, MAX_UNITS, MAX_WEIGHTS = 32, 2**14, 2**24


def weight_count(sizes: Array) -> int:
    return int(sizes[1:] @ (sizes[:-1] + 1))


def layer_sizes(features: int, hidden: Any, classes: int) -> Array:
    layers = list(hidden) if np.ndim(hidden) else [hidden]
    integer(len(layers), "the number of hidden layers", 0, MAX_LAYERS)
    sizes = np.array([features, *(integer(units, "hidden", 1, MAX_UNITS) for units in layers), classes])
    integer(weight_count(sizes), "the number of weights", 1, MAX_WEIGHTS)
    return sizes


def _glorot(sizes: Array, X: Floats, scaling: Floats, rng: np.random.Generator) -> Floats:
    layers = [rng.uniform(-1, 1, (n, m + 1)) * math.sqrt(6 / (m + n)) for m, n in pairwise(sizes)]
    return np.concatenate(layers, axis=None)


def _uniform(sizes: Array, X: Floats, scaling: Floats, rng: np.random.Generator) -> Floats:
    return rng.uniform(-0.5, 0.5, weight_count(sizes))


def _nguyen_widrow(sizes: Array, X: Floats, scaling: Floats, rng: np.random.Generator) -> Floats:
    """Spread the units' active regions evenly over the range of each layer's inputs."""
    low, high = (np.array([X.min(axis=0), X.max(axis=0)]) - scaling[0]) * scaling[1]
    layers = []
    for units in sizes[1:]:
        varies = high > low
        length = 4 * 0.7 * units ** (1 / max(varies.sum(), 1))  # a sigmoid is active on [-4, 4]
        weights = rng.uniform(-1, 1, (units, len(low))) * varies
        weights *= length / np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-300)
        bias = length * np.linspace(-1, 1, units) * np.sign(weights[:, varies.argmax()]) * (units > 1)
        weights *= 2 / np.where(varies, high - low, 1)
        layers.append(np.column_stack([weights, bias - weights @ (low + high) / 2]))
        low, high = np.zeros(units), np.ones(units)
    return np.concatenate(layers, axis=None)


INITIALIZERS = {"glorot": _glorot, "uniform": _uniform, "nguyen-widrow": _nguyen_widrow}


class Network(NamedTuple):
    """The arguments of lpcore.kernels.perceptron."""

    scaling: Floats
    sizes: Array
    weights: Floats
    relu: bool
    soft: bool

    def layers(self) -> list[Floats]:
        """Views (units, inputs + 1) of the weights."""
        ends = np.cumsum(self.sizes[1:] * (self.sizes[:-1] + 1))
        return [
            part.reshape(n, -1)
            for part, n in zip(np.split(self.weights, ends[:-1]), self.sizes[1:], strict=True)
        ]

    def lines(self) -> int:
        return int(self.sizes.sum()) + len(self.sizes)

    def operations(self) -> int:
        return len(self.weights) + 20 * self.lines()

    def outputs(self, X: Floats) -> Floats:
        out = np.empty((len(X), self.sizes[-1]))
        over_tiles(
            lambda part, tile: network_outputs(X, part, *self, tile, out),
            np.arange(len(X)),
            self.lines(),
            self.operations(),
        )
        return out
