"""Least squares on Gaussian units: choosing them, and the output layer above them."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dposv
from scipy.optimize import minimize

from lpcore.checks import Array, Floats
from lpcore.kernels.learn.orthogonal_least_squares import Factorization, add_units
from lpcore.kernels.learn.radial import Layer
from lpcore.kernels.simd.tiles import TILE
from lpcore.kernels.simd.vector import aligned, padded
from lpcore.learn.examples import Examples
from lpcore.learn.rbf.network import activation_matrix
from lpcore.parallel import run_blocks, run_each


def _split(picks: Array, size: int) -> list[Array]:
    return [picks[first : first + size] for first in range(0, len(picks), size)]


def design(examples: Examples, layer: Layer, picks: Array) -> Floats:
    """(units + 1 + classes, picks): activations, constant and one-hot targets, times the weights' roots."""
    columns = activation_matrix(layer, examples.rows, picks, examples.classes)
    columns[len(layer.units) + 1 + examples.labels[picks], np.arange(len(picks))] = 1
    if examples.weights is not None:
        columns *= np.sqrt(examples.weights[picks])
    return columns


def gram_matrix(examples: Examples, layer: Layer, picks: Array) -> Floats:
    """The products of the design's rows with each other, summed block by block in a fixed order."""
    size = len(layer.units) + 1 + examples.classes
    total, block = np.zeros((size, size)), 1024
    wave = block * int(np.clip(2**23 // size**2, 2, 32))  # bounds the memory of the blocks' results

    def work(part: Array) -> Floats:
        columns = design(examples, layer, part)
        return columns @ columns.T

    for some in _split(picks, wave):
        for products in run_each(work, _split(some, block), block * size * (size / 40 + 2)):
            total += products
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


def choose_units(gram: Floats, candidates: int, most: int, summed_goal: float) -> Array:
    """The candidates that orthogonal least squares picks, in order."""
    width, most = padded(len(gram), TILE), min(most, candidates)
    columns, lengths = aligned(candidates, width), np.ones(width)
    columns[:, : len(gram)], lengths[: len(gram)] = gram[:candidates], np.diag(gram)
    residual = aligned(len(gram) - candidates, width)
    residual[0], residual[1:, : len(gram)] = lengths, gram[candidates + 1 :]
    lengths[lengths == 0] = 1
    state = Factorization(columns, lengths, residual, aligned(most, width), np.empty(most, np.int64))
    count, turn = 0, max(1, 2**28 // (width * (most + len(residual))))  # short turns, so that Ctrl-C is heard
    while count < most:
        stop = min(count + turn, most)
        count = add_units(state, summed_goal, count, stop)
        if count < stop:
            break
    return state.chosen[:count]


def minimize_log_loss(
    examples: Examples,
    layer: Layer,
    picks: Array,
    weights: Floats,
    gram: Floats,
    penalty: Floats,
    temperature: float,
) -> Floats:
    """Move an output layer w towards the least T · (log loss of softmax(outputs / T)) + w · penalty · w.

    The factor T puts the log loss on about the scale of the squared error, for which the penalty was chosen.
    gram: an estimate of the picks' Gram matrix. In the coordinates that it whitens, a few steps are enough.
    """
    size = weights.shape[1]
    penalty = np.pad(2 * penalty, (0, 1))
    # A softmax's curvature is about p (1 - p) for each class.
    curvature = gram[:size, :size] * (0.5 / examples.classes / temperature) + penalty
    root = np.linalg.cholesky(curvature + np.eye(size) * 1e-13 * np.trace(curvature))
    parts = _split(picks, max(256, 2**17 // size))
    part_ns = len(parts[0]) * (size + 100) * examples.classes / 5
    blocks = run_each(lambda part: activation_matrix(layer, examples.rows, part), parts, part_ns)

    def unwhitened(point: Floats) -> Floats:
        return solve_triangular(root, point.reshape(size, -1), trans="T", lower=True, check_finite=False).T

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        weights = unwhitened(point)
        sharp = weights / temperature

        def work(start: int, stop: int) -> tuple[float, Floats]:
            loss, gradient = 0.0, np.zeros(weights.shape)
            for columns, part in zip(blocks[start:stop], parts[start:stop], strict=True):
                scores = sharp @ columns
                scores -= scores.max(axis=0)
                right, row_weights = (examples.labels[part], np.arange(len(part))), examples.weights_of(part)
                loss -= float(scores[right] @ row_weights)
                totals = np.exp(np.maximum(scores, -100, out=scores), out=scores).sum(axis=0)
                loss += float(np.log(totals) @ row_weights)
                scores *= row_weights / totals
                scores[right] -= row_weights
                gradient += scores @ columns.T
            return loss, gradient

        losses, gradients = zip(*run_blocks(work, len(blocks), part_ns), strict=True)
        pull = weights @ penalty
        gradient = solve_triangular(root, sum(gradients, pull).T, lower=True, check_finite=False)
        return temperature * sum(losses) + np.vdot(pull, weights) / 2, gradient.ravel()

    start = (root.T @ weights.T).ravel()
    options = {"maxiter": 12, "ftol": 3e-4, "gtol": 0}
    result = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    return np.ascontiguousarray(unwhitened(result.x))
