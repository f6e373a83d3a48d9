"""Gaussian units 2**-|x - c|**2, in units of the spread, and the RBF network on them.

A matrix of units has the rows (2 c, -|c|**2). Its affine map, less |x|**2, is then the exponent, at one
operation for each feature. That form cancels far from the origin, where `plain` takes differences instead.
"""

from typing import NamedTuple

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.exp2 import exp2
from lpcore.kernels.simd.tiles import (
    Matrix,
    add_scaled,
    affine,
    fill,
    load_line,
    lowest_power,
    read_tile,
    softmax,
    squared_length,
    store_line,
    tile_rows,
    write_tile,
)
from lpcore.kernels.simd.vector import broadcast, fetch, fma, is_single, lanes, splat, store

# Units that are taken together, so that their exponents stay in the first cache.
BLOCK = 64
# Up to this |x|**2, the expanded square is good to about 1e-11.
NEAR = 2.0**14


class Layer(NamedTuple):
    """Gaussian units, and how a row is brought into their coordinates."""

    scaling: Array
    units: Array
    plain: bool


@kernel(inline=True)
def near_in_single(features: int) -> float:
    """Up to this |x|**2, the expanded square in float32 is good to 1e-4. Each feature adds a rounding."""
    return 1500.0 / (features + 3) ** 0.5


@kernel(inner=True)
def exponents(units: Array, start: int, stop: int, plain: bool, tile: Array, buffer: Array) -> None:
    """A line for each unit: for the tile's first lines x, -|x - c|**2 if plain, and else that plus |x|**2."""
    features = units.shape[1] - 1
    if not plain:
        affine(units, Matrix(start * (features + 1), stop - start, features, False), tile, 0, buffer, 0)
        return
    for j in range(start, stop):
        a = b = c = d = splat(0.0, tile)
        for k in range(features):
            x, center = load_line(tile, k), broadcast(units, j * (features + 1) + k) * 0.5
            p, q, r, s = x[0] - center, x[1] - center, x[2] - center, x[3] - center
            a, b, c, d = fma(-p, p, a), fma(-q, q, b), fma(-r, r, c), fma(-s, s, d)
        store_line(buffer, j - start, (a, b, c, d))


@kernel(inner=True)
def read_queries(rows: Array, picks: Array, first: int, scaling: Array, plain: bool, tile: Array) -> None:
    """Transpose rows into a tile, and after them a line of what is to be taken from their `exponents`."""
    size, width = tile_rows(tile), lanes(tile)
    read_tile(rows, picks, first, scaling, tile, 0)
    for offset in range(0, size, width):
        length = splat(0.0, tile) if plain else squared_length(tile, 0, rows.shape[1], offset)
        store(tile, rows.shape[1] * size + offset, length)


@kernel(inner=True)
def _activate(units: Array, start: int, plain: bool, tile: Array, buffer: Array) -> int:
    """Put a block's activations into the buffer, and return their number."""
    size, width = tile_rows(tile), lanes(tile)
    features, count = units.shape[1] - 1, min(BLOCK, len(units) - start)
    lowest = -60.0 if is_single(tile) else -400.0  # so that no product of two activations is subnormal
    exponents(units, start, start + count, plain, tile, buffer)
    for offset in range(0, size, 2 * width):
        a, b = fetch(tile, features * size + offset), fetch(tile, features * size + offset + width)
        for j in range(count):
            at = j * size + offset
            x, y = exp2(fetch(buffer, at) - a, lowest), exp2(fetch(buffer, at + width) - b, lowest)
            store(buffer, at, x)
            store(buffer, at + width, y)
    return count


@kernel
def activations(rows: Array, picks: Array, layer: Layer, scratch: Array, out: Array) -> None:
    """The activations, in the first rows of out (at least units, picks padded to whole tiles).

    scratch: BLOCK + features + 1 lines.
    """
    size = tile_rows(scratch)
    buffer, tile, tiles = scratch[: BLOCK * size], scratch[BLOCK * size :], out.shape[1] // size
    for first in range(0, len(picks), size):
        read_queries(rows, picks, first, layer.scaling, layer.plain, tile)
        for start in range(0, len(layer.units), BLOCK):
            for j in range(_activate(layer.units, start, layer.plain, tile, buffer)):
                store_line(out, (start + j) * tiles + first // size, load_line(buffer, j))


@kernel
def radial_outputs(
    rows: Array, picks: Array, layer: Layer, weights: Array, temperature: float, scratch: Array, out: Array
) -> None:
    """An RBF network's linear outputs, or for a temperature above 0 their softmax.

    weights: for each BLOCK units a (classes, those units + 1) matrix, flat; the biases add up.
    scratch: BLOCK + features + 1 + 2 * classes lines.
    """
    size = tile_rows(scratch)
    buffer, tile = scratch[: BLOCK * size], scratch[BLOCK * size :]
    classes, part = out.shape[1], rows.shape[1] + 1
    total, factor = part + classes, splat(1 / temperature if temperature else 1.0, scratch)
    for first in range(0, len(picks), size):
        read_queries(rows, picks, first, layer.scaling, layer.plain, tile)
        fill(tile, total, classes, 0.0)
        for start in range(0, len(layer.units), BLOCK):
            count = _activate(layer.units, start, layer.plain, tile, buffer)
            matrix = Matrix(start // BLOCK * classes * (BLOCK + 1), classes, count, False)
            affine(weights, matrix, buffer, 0, tile, part)
            for c in range(classes):
                store_line(
                    tile, total + c, add_scaled(load_line(tile, total + c), factor, load_line(tile, part + c))
                )
        if temperature:
            softmax(tile, total, classes, lowest_power(tile))
        write_tile(tile, total, picks, first, out)
