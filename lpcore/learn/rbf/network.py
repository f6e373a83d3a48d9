"""A trained RBF network, and its outputs."""

from typing import NamedTuple, Self

import numpy as np

from lpcore.checks import Array, Floats, frozen
from lpcore.kernels.learn.radial import BLOCK, NEAR, Layer, activations, radial_outputs
from lpcore.kernels.simd.tiles import TILE
from lpcore.kernels.simd.vector import aligned, padded
from lpcore.learn.scaling import per_spread, scaled, unit_matrix
from lpcore.learn.tiling import over_tiles, read_only

# Float32 is used if its error in an output, over the temperature, is expected to stay below this.
_SINGLE_ERROR = 1e-3


def layer_on(centers: Floats, scaling: Floats) -> Layer:
    """Gaussian units on unscaled centres, for a scaling that measures in spreads."""
    units = unit_matrix(scaled(centers, scaling))
    return read_only(Layer(scaling, units, plain=bool(units[:, -1].min() < -NEAR)))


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
    single_is_enough: bool

    @classmethod
    def of(cls, network: RadialNetwork) -> Self:
        weights, bias = network.weights[:, :-1], network.weights[:, -1]
        blocks = [
            np.column_stack([weights[:, first : first + BLOCK], np.zeros_like(bias) if first else bias])
            for first in range(0, len(network.centers), BLOCK)
        ]
        layer = layer_on(network.centers, per_spread(network.scaling, network.spread))
        # A unit's rounding error grows with its squared distance from the origin, and a weight multiplies it.
        with np.errstate(over="ignore"):
            error = (
                np.finfo(np.float32).eps * np.linalg.norm(weights * (2 - layer.units[:, -1]), axis=1).max()
            )
        enough = error < _SINGLE_ERROR * min(network.temperature, 1) and not layer.plain
        return cls(layer, np.concatenate(blocks, axis=None), len(bias), bool(enough))

    def outputs(self, X: Array, temperature: float, single: bool) -> Array:
        """The output layer (rows, classes), or for a temperature above 0 its softmax.

        If single, the result is float32, and so is the work unless large weights cancel.
        """
        if single and not self.single_is_enough:
            return self.outputs(frozen(X), temperature, False).astype(np.float32)
        dtype = np.float32 if single else np.float64
        layer = read_only(self.layer._replace(units=self.layer.units.astype(dtype, copy=False)))
        weights, out = frozen(self.weights, dtype), np.empty((len(X), self.classes), dtype)
        over_tiles(
            lambda part, tile: radial_outputs(X, part, layer, weights, temperature, tile, out),
            np.arange(len(X)),
            X.shape[1] + 1 + BLOCK + 2 * self.classes,
            len(layer.units) * (X.shape[1] + 18 + self.classes),
            dtype=dtype,
        )
        return out
