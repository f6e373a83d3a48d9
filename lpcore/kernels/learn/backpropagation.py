"""A perceptron's gradient by backpropagation, and steps of Adam along it."""

from typing import NamedTuple

from lpcore.kernels.learn.perceptron import Network, forward
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.tiles import TILE, affine, read_tile
from lpcore.kernels.simd.vector import LANES, Vec, fma, lane_sum, load, select, splat, sqrt, store

BATCH = 64
# Powers of two stop here while training, which keeps subnormal numbers, and their slow arithmetic, away.
_SATURATION = 120.0


class Inputs(NamedTuple):
    rows: Array
    labels: Array
    weights: Array  # of the rows, or none
    noise: Array  # none, or 2**k + BATCH - 1 numbers, runs of which are added to the scaled inputs


class Workspace(NamedTuple):
    tiles: Array  # BATCH // TILE pairs of tiles, activations and then errors, filled with ones
    transposed: Array  # twice the weights' length
    gradient: Array


class AdamState(NamedTuple):
    """A value for each weight. These, the weights and the gradient are padded to whole vectors."""

    mean: Array  # the running mean of the gradient
    square: Array  # and of its square
    decay: Array  # the penalty


@kernel(inner=True)
def _add_products(
    tiles: Array, span: int, source: int, inputs: int, errors: int, units: int, gradient: Array, at: int
) -> None:
    """gradient[j, k] += the sum over a batch of error line j times input line k. Tiles are `span` apart."""
    for j in range(0, units, 2):
        e0, e1 = (errors + j) * TILE, (errors + min(j + 1, units - 1)) * TILE
        for k in range(0, inputs, 4):
            x0, x1 = (source + k) * TILE, (source + min(k + 1, inputs - 1)) * TILE
            x2, x3 = (source + min(k + 2, inputs - 1)) * TILE, (source + min(k + 3, inputs - 1)) * TILE
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0.0)
            for t in range(BATCH // TILE):
                for v in range(4):
                    i = t * span * TILE + v * LANES
                    a, b = load(tiles, e0 + i), load(tiles, e1 + i)
                    x = load(tiles, x0 + i)
                    a0, b0 = fma(a, x, a0), fma(b, x, b0)
                    x = load(tiles, x1 + i)
                    a1, b1 = fma(a, x, a1), fma(b, x, b1)
                    x = load(tiles, x2 + i)
                    a2, b2 = fma(a, x, a2), fma(b, x, b2)
                    x = load(tiles, x3 + i)
                    a3, b3 = fma(a, x, a3), fma(b, x, b3)
            sums_a = lane_sum(a0), lane_sum(a1), lane_sum(a2), lane_sum(a3)
            sums_b = lane_sum(b0), lane_sum(b1), lane_sum(b2), lane_sum(b3)
            for m in range(4):
                if k + m < inputs:
                    gradient[at + j * inputs + k + m] += sums_a[m]
                    if j + 1 < units:
                        gradient[at + (j + 1) * inputs + k + m] += sums_b[m]


@kernel(inline=True)
def _add_noise(noise: Array, seed: int, first: int, features: int, tile: Array, line: int) -> None:
    for k in range(line, line + features):
        seed = seed * 6364136223846793005 + 1442695040888963407  # Knuth's MMIX generator
        at = ((seed >> 40) & (len(noise) - BATCH)) + first
        for offset in range(0, TILE, LANES):
            store(tile, k * TILE + offset, load(tile, k * TILE + offset) + load(noise, at + offset))


@kernel(inline=True)
def _output_errors(
    inputs: Inputs, picks: Array, first: int, network: Network, tiles: Array, outputs: int, errors: int
) -> Vec:
    """Put the loss's slope at each output into the lines from `errors` on. Returns the squared errors."""
    # Biases have no errors, so the lines on either side are free for the rows' labels and weights.
    labels, weights = (errors - 1) * TILE, (errors + network.sizes[-1]) * TILE
    for i in range(TILE):
        row = picks[min(first + i, len(picks) - 1)]
        weight = inputs.weights[row] if len(inputs.weights) else 1.0
        tiles[labels + i], tiles[weights + i] = inputs.labels[row], weight if first + i < len(picks) else 0.0
    squares = splat(0.0)
    for offset in range(0, TILE, LANES):
        label, weight = load(tiles, labels + offset), load(tiles, weights + offset)
        for c in range(network.sizes[-1]):
            output = load(tiles, (outputs + c) * TILE + offset)
            error = output - select(label == c, 1.0, 0.0)
            squares = fma(error * weight, error, squares)
            slope = error if network.softmax else error * output * (1.0 - output)
            store(tiles, (errors + c) * TILE + offset, slope * weight)
    return squares


@kernel(inline=True)
def _backward(network: Network, space: Workspace, line: int) -> None:
    """From the errors of the outputs, which start at a line, add every layer's gradient."""
    sizes, weights, tiles, transposed = network.sizes, network.weights, space.tiles, space.transposed
    span = len(tiles) // BATCH
    half, at = span // 2, 0
    for layer in range(1, len(sizes)):
        at += sizes[layer] * (sizes[layer - 1] + 1)
    for layer in range(len(sizes) - 1, 0, -1):
        inputs, units = sizes[layer - 1], sizes[layer]
        below = line - inputs - 1
        at -= units * (inputs + 1)
        _add_products(tiles, span, below, inputs + 1, half + line, units, space.gradient, at)
        if layer > 1:
            for k in range(inputs):
                for j in range(units):
                    transposed[k * (units + 1) + j] = weights[at + j * (inputs + 1) + k]
                transposed[k * (units + 1) + units] = 0.0
            for base in range(0, span * (BATCH // TILE), span):
                affine(transposed, 0, units, inputs, tiles, base + half + line, tiles, base + half + below)
                for i in range((base + below) * TILE, (base + below + inputs) * TILE, LANES):
                    output = load(tiles, i)
                    slope = select(output > 0, 1.0, 0.0) if network.relu else output * (1.0 - output)
                    store(tiles, i + half * TILE, load(tiles, i + half * TILE) * slope)
        line = below


@kernel
def add_gradient(inputs: Inputs, picks: Array, network: Network, space: Workspace) -> float:
    """Add the gradient of the picked rows' summed loss, and return their summed squared error."""
    tiles, squares = space.tiles, splat(0.0)
    span = len(tiles) // BATCH
    for batch in range(0, len(picks), BATCH):
        outputs = 0
        for t in range(BATCH // TILE):
            first, base = batch + t * TILE, t * span
            read_tile(inputs.rows, picks, first, network.scaling, tiles, base)
            if len(inputs.noise):
                seed = picks[batch] * 65537 + picks[-1]
                _add_noise(inputs.noise, seed, t * TILE, network.sizes[0], tiles, base)
            line = forward(network, -_SATURATION, tiles, base)
            squares += _output_errors(inputs, picks, first, network, tiles, line, line + span // 2)
            outputs = line - base
        _backward(network, space, outputs)
    return lane_sum(squares)


@kernel
def adam_steps(
    inputs: Inputs, picks: Array, network: Network, space: Workspace, state: AdamState, rates: Array
) -> float:
    """One step for each rate, on BATCH picks each. Returns the summed squared error.

    This is Adam (Kingma & Ba 2015) with β₁ = 0.9, but with β₂ = 0.99 and no bias correction. With these two
    rates the biases largely cancel: a step is at most 2.2 times the corrected one, and within a tenth of it
    after 200 steps.
    """
    squares = 0.0
    for step in range(len(rates)):
        squares += add_gradient(inputs, picks[step * BATCH : (step + 1) * BATCH], network, space)
        for i in range(0, len(network.weights), LANES):
            weight = load(network.weights, i)
            # The 1e-30 keeps the moments of a dead unit from becoming subnormal.
            slope = fma(load(state.decay, i), weight, fma(load(space.gradient, i), 1 / BATCH, 1e-30))
            mean = fma(load(state.mean, i), 0.9, slope * 0.1)
            square = fma(load(state.square, i), 0.99, slope * slope * 0.01)
            store(network.weights, i, weight - mean * rates[step] / (sqrt(square) + 1e-8))
            store(state.mean, i, mean)
            store(state.square, i, square)
            store(space.gradient, i, 0.0)
    return squares
