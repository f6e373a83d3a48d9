"""A perceptron's weights: their layout, how they start, and the outputs that they give."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from lpcore.checks import Array, Floats, integer
from lpcore.kernels.learn.perceptron import Network, network_outputs
from lpcore.learn.tiling import over_tiles, read_only

MAX_LAYERS, MAX_UNITS, MAX_WEIGHTS = 32, 2**14, 2**24


def largest_weight(dtype: DTypeLike) -> float:
    """With larger weights, a layer's sums could overflow."""
    return 1e18 if dtype == np.float32 else 1e150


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


def layers(sizes: Array, weights: Floats) -> list[Floats]:
    """Each layer's view (units, inputs + 1) of flat weights."""
    ends = np.cumsum(sizes[1:] * (sizes[:-1] + 1))
    parts = np.split(weights[: ends[-1]], ends[:-1])
    return [part.reshape(units, -1) for part, units in zip(parts, sizes[1:], strict=True)]


def tile_lines(network: Network) -> int:
    return int(network.sizes.sum()) + len(network.sizes)


def row_operations(network: Network) -> int:
    """A rough cost of one row's forward pass."""
    return len(network.weights) + 20 * tile_lines(network)


def outputs(network: Network, X: Array) -> Array:
    """The output layer (rows, classes), in the precision of the weights."""
    network, out = read_only(network), np.empty((len(X), network.sizes[-1]), network.weights.dtype)
    over_tiles(
        lambda part, tile: network_outputs(X, part, network, tile, out),
        np.arange(len(X)),
        tile_lines(network),
        row_operations(network),
        dtype=out.dtype,
    )
    return out
