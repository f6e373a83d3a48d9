"""What the classifiers' kernels share. Lanes are rows of data, so no model depends on the vector width.

A tile holds TILE rows transposed: a line of four vectors for each feature or unit. Tiles are flat scratch
arrays, and the arguments called `source`, `target` and `line` count lines from the start of one.
"""

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.exp2 import LOG2_E, exp2
from lpcore.kernels.simd.vector import (
    LANES,
    Vec,
    broadcast,
    fma,
    load,
    maximum,
    minimum,
    select,
    splat,
    store,
)

TILE = 4 * LANES
Line = tuple[Vec, Vec, Vec, Vec]

# Features are cut off here, so that their squares stay finite.
_LARGEST = 1e100


@kernel(inline=True)
def load_line(tile: Array, line: int) -> Line:
    at = line * TILE
    return load(tile, at), load(tile, at + LANES), load(tile, at + 2 * LANES), load(tile, at + 3 * LANES)


@kernel(inline=True)
def store_line(tile: Array, line: int, x: Line) -> None:
    at = line * TILE
    store(tile, at, x[0])
    store(tile, at + LANES, x[1])
    store(tile, at + 2 * LANES, x[2])
    store(tile, at + 3 * LANES, x[3])


@kernel(inline=True)
def add_scaled(total: Line, factor: Vec, x: Line) -> Line:
    return (
        fma(factor, x[0], total[0]),
        fma(factor, x[1], total[1]),
        fma(factor, x[2], total[2]),
        fma(factor, x[3], total[3]),
    )


@kernel(inner=True)
def fill(tile: Array, line: int, count: int, value: float) -> None:
    for at in range(line * TILE, (line + count) * TILE, LANES):
        store(tile, at, value)


@kernel(inner=True)
def read_tile(rows: Array, picks: Array, first: int, scaling: Array, tile: Array, target: int) -> None:
    """Transpose (rows[picks[first:]] - scaling[0]) * scaling[1] into a tile. The last pick fills the rest.

    A factor of 0 gives 0, even for NaN.
    """
    for i in range(TILE):
        row = picks[min(first + i, len(picks) - 1)]
        for k in range(rows.shape[1]):
            tile[(target + k) * TILE + i] = rows[row, k]
    for k in range(rows.shape[1]):
        for at in range((target + k) * TILE, (target + k + 1) * TILE, LANES):
            x = (load(tile, at) - scaling[0, k]) * scaling[1, k]
            store(tile, at, select(x == x, minimum(maximum(x, -_LARGEST), _LARGEST), 0.0))


@kernel(inner=True)
def write_tile(tile: Array, source: int, picks: Array, first: int, out: Array) -> None:
    """Transpose lines of a tile into out[picks[first:]]."""
    for i in range(min(TILE, len(picks) - first)):
        row = picks[first + i]
        for k in range(out.shape[1]):
            out[row, k] = tile[(source + k) * TILE + i]


@kernel(inner=True)
def affine(
    weights: Array, at: int, inputs: int, outputs: int, tile: Array, source: int, out: Array, target: int
) -> None:
    """Multiply lines by the (outputs, inputs + 1) matrix at a flat index, whose last column is a bias."""
    for j in range(0, outputs, 2):
        other = min(j + 1, outputs - 1)
        row_a, row_b = at + j * (inputs + 1), at + other * (inputs + 1)
        bias_a, bias_b = broadcast(weights, row_a + inputs), broadcast(weights, row_b + inputs)
        a, b = (bias_a, bias_a, bias_a, bias_a), (bias_b, bias_b, bias_b, bias_b)
        for k in range(inputs):
            x = load_line(tile, source + k)
            a = add_scaled(a, broadcast(weights, row_a + k), x)
            b = add_scaled(b, broadcast(weights, row_b + k), x)
        store_line(out, target + j, a)
        store_line(out, target + other, b)


@kernel(inline=True)
def squared_length(tile: Array, source: int, count: int, offset: int) -> Vec:
    """The sum of squares over some lines, for the vector that lies `offset` rows into the tile."""
    total = splat(0.0)
    for k in range(source, source + count):
        x = load(tile, k * TILE + offset)
        total = fma(x, x, total)
    return total


@kernel(inner=True)
def softmax(tile: Array, line: int, count: int, lowest: float) -> None:
    """Turn lines of natural-log scores into probabilities, none below 2**lowest times the largest."""
    for first in range(line * TILE, (line + 1) * TILE, LANES):
        stop = first + count * TILE
        top, total = load(tile, first), splat(0.0)
        for at in range(first, stop, TILE):
            top = maximum(load(tile, at), top)
        for at in range(first, stop, TILE):
            power = exp2((load(tile, at) - top) * LOG2_E, lowest)
            store(tile, at, power)
            total += power
        share = 1.0 / total
        for at in range(first, stop, TILE):
            store(tile, at, load(tile, at) * share)
