"""A perceptron's gradient by backpropagation, and steps of Adam along it.

A batch is BATCH rows, in as many tiles as that takes. Each tile has a line for every input and unit, and
then as many lines again for their errors, the slopes of the loss.
"""

from typing import NamedTuple

from lpcore.kernels.learn.perceptron import Network, forward
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.tiles import Line, Matrix, add_scaled, affine, read_tile, tile_rows
from lpcore.kernels.simd.vector import (
    Vec,
    broadcast,
    fetch,
    fma,
    get,
    iota,
    is_single,
    lane_sum,
    lanes,
    load_transposed,
    put,
    select,
    splat,
    sqrt,
    store,
)

BATCH = 64
# Lines after the last unit, which `_add_products` may read instead of handling a tail.
SPARE_LINES = 8


class Inputs(NamedTuple):
    rows: Array
    labels: Array
    weights: Array  # of the rows, or none
    noise: Array  # none, or 2**k + BATCH - 1 numbers, runs of which are added to the scaled inputs


class Workspace(NamedTuple):
    tiles: Array  # filled with ones
    transposed: Array  # BATCH vectors
    gradient: Array  # with a vector to spare


class AdamState(NamedTuple):
    """A value for each weight, padded to whole vectors."""

    weights: Array  # the memory of the network's own, which are read-only
    mean: Array  # the running mean of the gradient
    square: Array  # and of its square
    decay: Array  # the penalty


@kernel(inline=True)
def _add_noise(noise: Array, seed: int, first: int, features: int, tile: Array, line: int) -> None:
    size = tile_rows(tile)
    for k in range(line, line + features):
        seed = seed * 6364136223846793005 + 1442695040888963407  # Knuth's MMIX generator
        at = ((seed >> 40) & (len(noise) - BATCH)) + first
        for offset in range(0, size, lanes(tile)):
            store(tile, k * size + offset, fetch(tile, k * size + offset) + fetch(noise, at + offset))


@kernel(inline=True)
def _output_errors(
    inputs: Inputs, picks: Array, first: int, network: Network, tiles: Array, outputs: int, errors: int
) -> Vec:
    """Put the loss's slope at each output into the lines from `errors` on. Returns the squared errors."""
    size, classes = tile_rows(tiles), network.sizes[-1]
    # Biases have no errors, so the lines on either side are free for the rows' labels and weights.
    labels, weights = (errors - 1) * size, (errors + classes) * size
    for i in range(size):
        row = picks[min(first + i, len(picks) - 1)]
        weight = inputs.weights[row] if len(inputs.weights) else 1.0
        tiles[labels + i], tiles[weights + i] = inputs.labels[row], weight if first + i < len(picks) else 0.0
    squares = splat(0.0, tiles)
    for offset in range(0, size, lanes(tiles)):
        label, row_weight = fetch(tiles, labels + offset), fetch(tiles, weights + offset)
        for c in range(classes):
            output = fetch(tiles, (outputs + c) * size + offset)
            error = select(label == c, output - 1.0, output)
            squares = fma(error * row_weight, error, squares)
            slope = error if network.softmax else error * output * (1.0 - output)
            store(tiles, (errors + c) * size + offset, slope * row_weight)
    return squares


@kernel(inline=True)
def _four_units(tiles: Array, at: int) -> Line:
    """One row's value in each of four lines."""
    size = tile_rows(tiles)
    a, b = broadcast(tiles, at), broadcast(tiles, at + size)
    return a, b, broadcast(tiles, at + 2 * size), broadcast(tiles, at + 3 * size)


@kernel(inner=True)
def _add_products(space: Workspace, matrix: Matrix, source: int, errors: int) -> None:
    """gradient[j, k] += the sum over a batch of error line j times input line k.

    Here lanes are inputs, a vector of them at a time, so that no sum has to be taken across lanes.
    """
    tiles, transposed, gradient = space
    size, width, columns = tile_rows(tiles), lanes(tiles), matrix.inputs + 1
    span, zero = len(tiles) // BATCH, splat(0.0, tiles)
    for k in range(0, columns, width):
        inside = iota(tiles) < columns - k  # the lanes beyond add 0 to the next unit's weights
        for row in range(0, BATCH, width):
            square = load_transposed(
                tiles, size, (row // size * span + source + k) * size + row % size, tiles
            )
            for i in range(width):
                put(transposed, row + i, select(inside, square[i], 0.0))
        for j in range(0, matrix.outputs, 8):
            low = high = (zero, zero, zero, zero)
            for t in range(BATCH // size):
                for i in range(size):
                    x, at = get(transposed, t * size + i), (t * span + errors + j) * size + i
                    low = add_scaled(low, x, _four_units(tiles, at))
                    high = add_scaled(high, x, _four_units(tiles, at + 4 * size))
            sums = low + high
            for m in range(8):
                if j + m < matrix.outputs:
                    at = matrix.start + (j + m) * columns + k
                    store(gradient, at, fetch(gradient, at) + sums[m])


@kernel(inline=True)
def _backward(network: Network, space: Workspace, line: int) -> None:
    """From the errors of the outputs, which start at a line, add every layer's gradient."""
    sizes, tiles = network.sizes, space.tiles
    span = len(tiles) // BATCH
    half, at = span // 2, 0
    for layer in range(1, len(sizes)):
        at += sizes[layer] * (sizes[layer - 1] + 1)
    for layer in range(len(sizes) - 1, 0, -1):
        inputs, units = sizes[layer - 1], sizes[layer]
        below = line - inputs - 1
        at -= units * (inputs + 1)
        _add_products(space, Matrix(at, units, inputs, False), below, half + line)
        if layer == 1:
            break
        for base in range(0, span * (BATCH // tile_rows(tiles)), span):
            back = Matrix(at, inputs, units, True)
            affine(network.weights, back, tiles, base + half + line, tiles, base + half + below)
            for vector in range(4 * (base + below), 4 * (base + below + inputs)):
                output, error = get(tiles, vector), get(tiles, vector + 4 * half)
                error = select(output > 0, error, 0.0) if network.relu else error * (output * (1.0 - output))
                put(tiles, vector + 4 * half, error)
        line = below


@kernel(inner=True)
def _add_batch(inputs: Inputs, picks: Array, network: Network, space: Workspace) -> float:
    """Add the gradient of up to BATCH rows' summed loss, and return their summed squared error."""
    tiles, squares, outputs = space.tiles, splat(0.0, space.tiles), 0
    span, size = len(tiles) // BATCH, tile_rows(tiles)
    # Powers of two stop here while training, which keeps subnormal numbers, and their slow arithmetic, away.
    lowest = -30.0 if is_single(tiles) else -120.0
    for t in range(BATCH // size):
        first, base = t * size, t * span
        read_tile(inputs.rows, picks, first, network.scaling, tiles, base)
        if len(inputs.noise):
            _add_noise(inputs.noise, picks[0] * 65537 + picks[-1], first, network.sizes[0], tiles, base)
        line = forward(network, lowest, tiles, base)
        squares += _output_errors(inputs, picks, first, network, tiles, line, line + span // 2)
        outputs = line - base
    _backward(network, space, outputs)
    return lane_sum(squares)


@kernel
def add_gradient(inputs: Inputs, picks: Array, network: Network, space: Workspace) -> float:
    """Add the gradient of the picked rows' summed loss, and return their summed squared error."""
    squares = 0.0
    for first in range(0, len(picks), BATCH):
        squares += _add_batch(inputs, picks[first : first + BATCH], network, space)
    return squares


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
    least = 1e-15 if is_single(state.weights) else 1e-30  # keeps a dead unit's moments from being subnormal
    for step in range(len(rates)):
        squares += _add_batch(inputs, picks[step * BATCH : (step + 1) * BATCH], network, space)
        rate = splat(rates[step], state.weights)
        for i in range(len(state.weights) // lanes(state.weights)):
            weight = get(state.weights, i)
            slope = fma(get(state.decay, i), weight, fma(get(space.gradient, i), 1 / BATCH, least))
            mean = fma(get(state.mean, i), 0.9, slope * 0.1)
            square = fma(get(state.square, i), 0.99, slope * slope * 0.01)
            put(state.weights, i, weight - mean * rate / (sqrt(square) + 1e-8))
            put(state.mean, i, mean)
            put(state.square, i, square)
            put(space.gradient, i, 0.0)
    return squares
