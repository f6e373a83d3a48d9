"""A multilayer perceptron: its outputs, its gradient by backpropagation, and two rules that follow it.

sizes: the inputs and then the units of each layer. weights: each layer's (units, inputs + 1) matrix in turn,
flat, with the bias last in each row. Hidden units are sigmoids, or with `relu` rectifiers. With `soft` the
output layer is a softmax and the loss is the cross-entropy; without, it is sigmoid and the loss is half the
squared error.
A tile has a line for each input and unit, and after each layer a line of ones for the bias.
"""

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.exp2 import LOG2_E, add_exp2
from lpcore.kernels.simd.tiles import TILE, affine, gather, scatter, softmax
from lpcore.kernels.simd.vector import (
    LANES,
    fma,
    iota,
    lane_sum,
    load,
    maximum,
    minimum,
    select,
    splat,
    sqrt,
    store,
)

BATCH = 64
# Powers of two stop here while training, which keeps subnormal numbers, and their slow arithmetic, away.
_SATURATION = 120.0


@kernel(inner=True)
def _forward(
    sizes: Array, weights: Array, relu: bool, soft: bool, lowest: float, tile: Array, line: int
) -> int:
    """Run the inputs at a line through every layer and return the first line of the outputs."""
    at = 0
    for layer in range(1, len(sizes)):
        inputs, units = sizes[layer - 1], sizes[layer]
        affine(weights, at, inputs, units, tile, line, tile, line + inputs + 1)
        at += units * (inputs + 1)
        line += inputs + 1
        if soft and layer == len(sizes) - 1:
            softmax(tile, line, units, lowest)
        elif relu and layer < len(sizes) - 1:
            for i in range(line * TILE, (line + units) * TILE, LANES):
                store(tile, i, minimum(maximum(load(tile, i), 0.0), 1e100))
        else:
            for i in range(line * TILE, (line + units) * TILE, LANES):
                power = maximum(minimum(load(tile, i) * -LOG2_E, -lowest), lowest)
                store(tile, i, 1.0 / add_exp2(splat(1.0), power))
    return line


@kernel
def network_outputs(
    rows: Array,
    picks: Array,
    scaling: Array,
    sizes: Array,
    weights: Array,
    relu: bool,
    soft: bool,
    tile: Array,
    out: Array,
) -> None:
    """The output layer for the picked rows."""
    for first in range(0, len(picks), TILE):
        gather(rows, picks, first, scaling, tile, 0)
        scatter(tile, _forward(sizes, weights, relu, soft, -1000.0, tile, 0), picks, first, out)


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
        seed = seed * 6364136223846793005 + 1442695040888963407
        at = ((seed >> 40) & (len(noise) - BATCH)) + first
        for offset in range(0, TILE, LANES):
            store(tile, k * TILE + offset, load(tile, k * TILE + offset) + load(noise, at + offset))


@kernel
def add_gradient(
    rows: Array,
    labels: Array,
    picks: Array,
    scaling: Array,
    sizes: Array,
    weights: Array,
    relu: bool,
    soft: bool,
    tiles: Array,
    transposed: Array,
    gradient: Array,
    noise: Array,
) -> float:
    """Add the gradient of the picked rows' summed loss, and return their summed squared error.

    tiles: BATCH // TILE pairs of tiles, activations and then errors, filled with ones.
    transposed: scratch of twice the weights' length.
    noise: none, or 2**k + BATCH - 1 numbers, runs of which are added to the scaled inputs.
    """
    span = len(tiles) // BATCH
    half, last = span // 2, len(sizes) - 1
    squares = splat(0.0)
    for batch in range(0, len(picks), BATCH):
        line = 0
        for t in range(BATCH // TILE):
            first = batch + t * TILE
            gather(rows, picks, first, scaling, tiles, t * span)
            if len(noise):
                _add_noise(noise, picks[batch] * 65537 + picks[-1], t * TILE, sizes[0], tiles, t * span)
            line = _forward(sizes, weights, relu, soft, -_SATURATION, tiles, t * span)
            spare = (t * span + half) * TILE  # inputs have no errors, so their line can hold the labels
            for i in range(TILE):
                tiles[spare + i] = labels[picks[min(first + i, len(picks) - 1)]]
            for offset in range(0, TILE, LANES):
                label, present = load(tiles, spare + offset), iota() < len(picks) - first - offset
                for c in range(sizes[last]):
                    i = (line + c) * TILE + offset
                    output = load(tiles, i)
                    error = select(present, output - select(label == c, 1.0, 0.0), 0.0)
                    squares = fma(error, error, squares)
                    store(tiles, i + half * TILE, error if soft else error * output * (1.0 - output))
            line -= t * span
        at = 0
        for layer in range(last):
            at += sizes[layer + 1] * (sizes[layer] + 1)
        for layer in range(last, 0, -1):
            inputs, units = sizes[layer - 1], sizes[layer]
            below = line - inputs - 1
            at -= units * (inputs + 1)
            _add_products(tiles, span, below, inputs + 1, half + line, units, gradient, at)
            if layer > 1:
                for k in range(inputs):
                    for j in range(units):
                        transposed[k * (units + 1) + j] = weights[at + j * (inputs + 1) + k]
                    transposed[k * (units + 1) + units] = 0.0
                for base in range(0, span * (BATCH // TILE), span):
                    affine(
                        transposed, 0, units, inputs, tiles, base + half + line, tiles, base + half + below
                    )
                    for i in range((base + below) * TILE, (base + below + inputs) * TILE, LANES):
                        output = load(tiles, i)
                        slope = select(output > 0, 1.0, 0.0) if relu else output * (1.0 - output)
                        store(tiles, i + half * TILE, load(tiles, i + half * TILE) * slope)
            line = below
    return lane_sum(squares)


@kernel
def adam_steps(
    rows: Array,
    labels: Array,
    picks: Array,
    scaling: Array,
    sizes: Array,
    weights: Array,
    relu: bool,
    soft: bool,
    tiles: Array,
    transposed: Array,
    gradient: Array,
    noise: Array,
    moments: Array,
    decay: Array,
    rates: Array,
) -> float:
    """One step of Adam (Kingma & Ba) for each rate, on BATCH picks each. Returns the summed squared error.

    weights, gradient, decay (each weight's penalty) and the two rows of moments are padded to whole vectors.
    """
    size, squares = len(weights), 0.0
    for step in range(len(rates)):
        batch = picks[step * BATCH : (step + 1) * BATCH]
        squares += add_gradient(
            rows, labels, batch, scaling, sizes, weights, relu, soft, tiles, transposed, gradient, noise
        )
        for i in range(0, size, LANES):
            weight = load(weights, i)
            slope = fma(load(decay, i), weight, fma(load(gradient, i), 1 / BATCH, 1e-30))
            mean = fma(load(moments, i), 0.9, slope * 0.1)
            square = fma(load(moments, size + i), 0.99, slope * slope * 0.01)
            store(weights, i, weight - mean * rates[step] / (sqrt(square) + 1e-8))
            store(moments, i, mean)
            store(moments, size + i, square)
            store(gradient, i, 0.0)
    return squares
