"""What the classifiers' kernels share. Lanes are rows of data, so no model depends on the vector width.

A tile holds rows transposed: a line of four vectors for each feature or unit. Tiles are flat scratch arrays
of either precision, and the arguments called `source`, `target` and `line` count lines from the start of one.
"""

from typing import Any, NamedTuple

from numba import types, uintp
from numba.extending import lower_builtin, type_callable

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.exp2 import LOG2_E, exp2
from lpcore.kernels.simd.vector import (
    LANES,
    Vec,
    broadcast,
    fetch,
    fma,
    get,
    is_single,
    lanes,
    maximum,
    minimum,
    put,
    select,
    splat,
    store,
)
from lpcore.kernels.simd.vector_type import I64, vector_like

# The rows of a float64 tile.
TILE = 4 * LANES
Line = tuple[Vec, Vec, Vec, Vec]

# The lines of sums that `affine` keeps in registers. AVX-512 has 32 of those, and AVX2 has 16.
_LINES_AT_ONCE = 4 if LANES == 8 else 2


class Matrix(NamedTuple):
    """Where an affine map lies in flat weights: (outputs, inputs + 1), with the bias last in each row.

    If transposed, what lies there is the map in the other direction, whose bias is left out.
    """

    start: int
    outputs: int
    inputs: int
    transposed: bool


def tile_rows(like: Any) -> int:
    """The rows of a tile of this precision. Like `lanes`, it is a constant in a kernel."""
    return 4 * lanes(like)


type_callable(tile_rows)(lambda _: lambda like: types.intp)
lower_builtin(tile_rows, types.Any)(
    lambda _, __, signature, ___: I64(4 * vector_like(signature.args[0]).count)
)


@kernel(inline=True)
def largest(tile: Array) -> float:
    """Features and units are cut off here, so that their squares stay finite."""
    return 1e15 if is_single(tile) else 1e100


@kernel(inline=True)
def load_line(tile: Array, line: int) -> Line:
    return get(tile, 4 * line), get(tile, 4 * line + 1), get(tile, 4 * line + 2), get(tile, 4 * line + 3)


@kernel(inline=True)
def store_line(tile: Array, line: int, x: Line) -> None:
    put(tile, 4 * line, x[0])
    put(tile, 4 * line + 1, x[1])
    put(tile, 4 * line + 2, x[2])
    put(tile, 4 * line + 3, x[3])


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
    for vector in range(4 * line, 4 * (line + count)):
        put(tile, vector, value)


@kernel(inner=True)
def read_tile(rows: Array, picks: Array, first: int, scaling: Array, tile: Array, target: int) -> None:
    """Transpose (rows[picks[first:]] - scaling[0]) * scaling[1] into a tile. The last pick fills the rest.

    The scaling is done in float64, so features of any size fit a float32 tile. NaN becomes 0.
    An unsigned index spares the test for a negative one.
    """
    size, features, limit = tile_rows(tile), rows.shape[1], largest(tile)
    for i in range(size):
        row = picks[min(first + i, len(picks) - 1)]
        for k in range(features):
            tile[uintp((target + k) * size + i)] = (rows[row, k] - scaling[0, k]) * scaling[1, k]
    for vector in range(4 * target, 4 * (target + features)):
        x = get(tile, vector)
        put(tile, vector, select(x == x, minimum(maximum(x, -limit), limit), 0.0))


@kernel(inner=True)
def write_tile(tile: Array, source: int, picks: Array, first: int, out: Array) -> None:
    """Transpose lines of a tile into out[picks[first:]]."""
    size = tile_rows(tile)
    for i in range(min(size, len(picks) - first)):
        row = picks[first + i]
        for k in range(out.shape[1]):
            out[row, k] = tile[uintp((source + k) * size + i)]


@kernel(inline=True)
def _bias_line(weights: Array, matrix: Matrix, row: int) -> Line:
    bias = splat(0.0, weights) if matrix.transposed else broadcast(weights, row + matrix.inputs)
    return bias, bias, bias, bias


@kernel(inner=True)
def affine(weights: Array, matrix: Matrix, tile: Array, source: int, out: Array, target: int) -> None:
    """Map lines of a tile to lines of out. The last output is repeated to fill a pass."""
    output_step, input_step = (1, matrix.outputs + 1) if matrix.transposed else (matrix.inputs + 1, 1)
    last = matrix.outputs - 1
    for j0 in range(0, matrix.outputs, _LINES_AT_ONCE):
        j1, j2, j3 = min(j0 + 1, last), min(j0 + 2, last), min(j0 + 3, last)
        row_a, row_b = matrix.start + j0 * output_step, matrix.start + j1 * output_step
        row_c, row_d = matrix.start + j2 * output_step, matrix.start + j3 * output_step
        a, b = _bias_line(weights, matrix, row_a), _bias_line(weights, matrix, row_b)
        c, d = _bias_line(weights, matrix, row_c), _bias_line(weights, matrix, row_d)
        for k in range(matrix.inputs):
            x = load_line(tile, source + k)
            a = add_scaled(a, broadcast(weights, row_a + k * input_step), x)
            b = add_scaled(b, broadcast(weights, row_b + k * input_step), x)
            c = add_scaled(c, broadcast(weights, row_c + k * input_step), x)
            d = add_scaled(d, broadcast(weights, row_d + k * input_step), x)
        store_line(out, target + j0, a)
        store_line(out, target + j1, b)
        if _LINES_AT_ONCE == 4:  # otherwise the compiler drops c and d
            store_line(out, target + j2, c)
            store_line(out, target + j3, d)


@kernel(inline=True)
def squared_length(tile: Array, source: int, count: int, offset: int) -> Vec:
    """The sum of squares over some lines, for the vector that lies `offset` rows into the tile."""
    total = splat(0.0, tile)
    for k in range(source, source + count):
        x = fetch(tile, k * tile_rows(tile) + offset)
        total = fma(x, x, total)
    return total


@kernel(inline=True)
def lowest_power(tile: Array) -> float:
    """The least power of two for a probability: its share of a sum is still not subnormal, which is slow."""
    return -100.0 if is_single(tile) else -1000.0


@kernel(inner=True)
def softmax(tile: Array, line: int, count: int, lowest: float) -> None:
    """Turn lines of natural-log scores into probabilities, none below 2**lowest times the largest."""
    size = tile_rows(tile)
    for first in range(line * size, (line + 1) * size, lanes(tile)):
        stop = first + count * size
        top, total = fetch(tile, first), splat(0.0, tile)
        for at in range(first, stop, size):
            top = maximum(fetch(tile, at), top)
        for at in range(first, stop, size):
            power = exp2((fetch(tile, at) - top) * LOG2_E, lowest)
            store(tile, at, power)
            total += power
        share = 1.0 / total
        for at in range(first, stop, size):
            store(tile, at, fetch(tile, at) * share)
