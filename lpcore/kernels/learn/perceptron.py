"""The forward pass of a multilayer perceptron.

A tile has a line for each input and unit, and after each layer a line of ones for the bias.
"""

from typing import NamedTuple

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.exp2 import LOG2_E, add_exp2
from lpcore.kernels.simd.tiles import (
    Matrix,
    affine,
    largest,
    lowest_power,
    read_tile,
    softmax,
    tile_rows,
    write_tile,
)
from lpcore.kernels.simd.vector import fetch, lanes, maximum, minimum, splat, store


class Network(NamedTuple):
    """A perceptron, and how a row is scaled on its way in."""

    scaling: Array
    sizes: Array  # the inputs, and then the units of each layer
    weights: Array  # each layer's (units, inputs + 1) matrix in turn, flat, with the bias last in each row
    relu: bool  # whether hidden units are rectifiers, or else sigmoids
    softmax: bool  # outputs are a softmax under the cross-entropy, or else sigmoids under the squared error


@kernel(inner=True)
def forward(network: Network, lowest: float, tile: Array, line: int) -> int:
    """Run the inputs at a line through every layer and return the first line of the outputs.

    No sigmoid or softmax falls below about 2**lowest.
    """
    size, width = tile_rows(tile), lanes(tile)
    at, sizes = 0, network.sizes
    for layer in range(1, len(sizes)):
        inputs, units, hidden = sizes[layer - 1], sizes[layer], layer < len(sizes) - 1
        affine(network.weights, Matrix(at, units, inputs, False), tile, line, tile, line + inputs + 1)
        at += units * (inputs + 1)
        line += inputs + 1
        if network.softmax and not hidden:
            softmax(tile, line, units, lowest)
        elif network.relu and hidden:
            for i in range(line * size, (line + units) * size, width):
                store(tile, i, minimum(maximum(fetch(tile, i), 0.0), largest(tile)))
        else:
            for i in range(line * size, (line + units) * size, width):
                power = maximum(minimum(fetch(tile, i) * -LOG2_E, -lowest), lowest)
                store(tile, i, 1.0 / add_exp2(splat(1.0, tile), power))
    return line


@kernel
def network_outputs(rows: Array, picks: Array, network: Network, tile: Array, out: Array) -> None:
    """The output layer for the picked rows."""
    size = tile_rows(tile)
    for first in range(0, len(picks), size):
        read_tile(rows, picks, first, network.scaling, tile, 0)
        write_tile(tile, forward(network, lowest_power(tile), tile, 0), picks, first, out)
