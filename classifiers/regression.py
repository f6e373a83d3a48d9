"""Least squares on Gaussian units: growing a network, its output layer, and its error on held-out rows."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from classifiers.units import scaled, unit_matrix
from lpcore.checks import Floats, frozen
from lpcore.kernels.compile import Array
from lpcore.kernels.radial import NEAR, activations
from lpcore.kernels.selection import add_units
from lpcore.kernels.tiles import TILE
from lpcore.kernels.vector import aligned, padded
from lpcore.parallel import run_blocks


class Layer(NamedTuple):
    """Gaussian units as the kernels take them."""

    scaling: Floats
    units: Floats
    plain: bool

    @classmethod
    def on(cls, centers: Floats, scaling: Floats) -> "Layer":
        units = unit_matrix(scaled(centers, scaling))
        return cls(scaling, units, bool(units[:, -1].min() < -NEAR))

    def columns(self, X: Floats, picks: Array, extra: int = 0) -> Floats:
        """(units + 1 + extra, picks): the activations, a row of ones, and zeros."""
        out = np.empty((len(self.units) + 1 + extra, padded(len(picks), TILE)))
        activations(X, picks, *self, aligned(sum(self.units.shape) * TILE), out)
        out[len(self.units)], out[len(self.units) + 1 :] = 1, 0
        return out[:, : len(picks)]

    def among(self, centers: Floats) -> Floats:
        """The units' activations at their own centres: the matrix of the smoothness penalty."""
        return self.columns(frozen(centers), np.arange(len(centers)))[:-1]


class Examples(NamedTuple):
    rows: Floats
    labels: Array
    classes: int

    def columns(self, layer: Layer, picks: Array) -> Floats:
        """(units + 1 + classes, picks): activations, the constant, and one-hot targets."""
        columns = layer.columns(self.rows, picks, self.classes)
        columns[len(layer.units) + 1 + self.labels[picks], np.arange(len(picks))] = 1
        return columns

    def gram(self, layer: Layer, picks: Array) -> Floats:
        """The products of those columns with each other, summed block by block in a fixed order."""
        size = len(layer.units) + 1 + self.classes
        total, block = np.zeros((size, size)), 1024
        wave = block * int(np.clip(2**23 // size**2, 2, 32))  # bounds the memory of the blocks' results

        def work(part: Array) -> Floats:
            columns = self.columns(layer, part)
            return columns @ columns.T

        for first in range(0, len(picks), wave):
            parts = np.split(picks[first : first + wave], range(block, min(wave, len(picks) - first), block))
            for products in run_blocks(
                lambda start, stop, parts=parts: [work(part) for part in parts[start:stop]],  # type: ignore[misc]
                len(parts),
                block * size * (size / 40 + 2),
            ):
                for product in products:
                    total += product
        return total


def output_layer(gram: Floats, units: int, penalty: Floats | float = 0.0) -> Floats:
    """The (classes, units + 1) weights and biases of least squared error plus penalty."""
    jitter = 1e-15 * np.trace(gram[: units + 1, : units + 1])
    while True:
        matrix = gram[: units + 1, : units + 1].copy()
        matrix[:units, :units] += penalty
        matrix.flat[:: units + 2] += jitter
        _, weights, failed = dposv(matrix.T, gram[: units + 1, units + 1 :], lower=1, overwrite_a=1)
        if not failed:
            return np.ascontiguousarray(weights.T)
        jitter *= 100  # dependent units, and rounding has made the matrix indefinite


def grow(gram: Floats, candidates: int, most: int, summed_goal: float) -> Array:
    """The candidates that orthogonal least squares picks, in order."""
    width, most = padded(len(gram), TILE), min(most, candidates)
    columns, lengths = aligned(candidates, width), np.ones(width)
    columns[:, : len(gram)], lengths[: len(gram)] = gram[:candidates], np.diag(gram)
    residual = aligned(len(gram) - candidates, width)
    residual[0], residual[1:, : len(gram)] = lengths, gram[candidates + 1 :]
    lengths[lengths == 0] = 1
    factor, chosen = aligned(most, width), np.empty(most, np.int64)
    count, turn = 0, max(1, 2**28 // (width * (most + len(residual))))
    while count < most:
        stop = min(count + turn, most)
        count = add_units(columns, lengths, summed_goal, count, stop, residual, factor, chosen)
        if count < stop:
            break
    return chosen[:count]


def fit_temperature(outputs: Floats, labels: Array) -> float:
    """The T for which softmax(outputs / T) has the least log loss, with Platt's slightly softened targets."""
    outputs = (outputs - outputs.max(axis=1, keepdims=True)).T.copy()
    doubt = 1 / (len(labels) + 2)
    target = ((1 - doubt) * outputs[labels, np.arange(len(labels))] + doubt * outputs.mean(axis=0)).mean()
    sharpness = 5.0
    for _ in range(20):  # Newton's method, in steps of at most a factor of two
        shares = np.exp(np.maximum(sharpness * outputs, -100))
        shares *= outputs / shares.sum(axis=0)
        means = shares.sum(axis=0)
        curvature = ((shares * outputs).sum(axis=0) - means**2).mean()
        step = (target - means.mean()) / max(curvature, 1e-12)
        before, sharpness = (
            sharpness,
            float(np.clip(sharpness + np.clip(step, -sharpness / 2, sharpness), 0.01, 1e3)),
        )
        if abs(sharpness - before) < 1e-2 * before:
            break
    return 1 / sharpness
