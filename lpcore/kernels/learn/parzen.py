"""The PNN's sums of Gaussian units (Parzen windows), class by class.

A block of units serves TILES tiles of rows before the next is read, so the units need not fit any cache.
Scratch is a buffer of BLOCK lines and then TILES tiles, each of the features, two more lines, and the sums.
"""

from typing import NamedTuple

import numpy as np

from lpcore.kernels.learn.radial import BLOCK, NEAR, exponents, near_in_single, read_queries
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.exp2 import add_exp2
from lpcore.kernels.simd.tiles import fill, load_line, store_line, tile_rows, write_tile
from lpcore.kernels.simd.vector import (
    Vec,
    any_lane,
    broadcast,
    fetch,
    fma,
    is_single,
    lanes,
    maximum,
    select,
    splat,
    store,
)

TILES = 4
# In float32, units are multiplied by two to this power, which nearly doubles the range of their exponents.
_SINGLE_HEADROOM = 90.0


class Patterns(NamedTuple):
    """The training rows as units (see radial.py), sorted by class and cut into blocks of at most BLOCK."""

    scaling: Array
    units: Array
    log_weights: Array  # (units,): log2 of weights of at most 1, which the units' constants include
    blocks: Array  # (blocks, 3): the start, the stop and the class
    boxes: Array  # (blocks, features or none, 2): the lowest and highest coordinates
    floors: Array  # a unit for each block, which nowhere exceeds the block's sum


@kernel(inline=True)
def tile_slice(scratch: Array, index: int) -> slice:
    size = tile_rows(scratch)
    each = (len(scratch) - BLOCK * size) // TILES
    return slice(BLOCK * size + index * each, BLOCK * size + (index + 1) * each)


@kernel(inner=True)
def _block_exponents(patterns: Patterns, block: int, plain: bool, tile: Array, buffer: Array) -> int:
    """Put the `exponents` of a block's weighted units into the buffer, and return their number."""
    size, width = tile_rows(tile), lanes(tile)
    start, stop = patterns.blocks[block, 0], patterns.blocks[block, 1]
    exponents(patterns.units, start, stop, plain, tile, buffer)
    if plain:  # differences leave the constants out
        for at in range(0, (stop - start) * size, width):
            store(buffer, at, fetch(buffer, at) + broadcast(patterns.log_weights, start + at // size))
    return stop - start


@kernel(inner=True)
def _raise_to_highest(buffer: Array, count: int, tile: Array, line: int) -> None:
    a, b, c, d = load_line(tile, line)
    for j in range(count):
        x = load_line(buffer, j)
        a, b, c, d = maximum(x[0], a), maximum(x[1], b), maximum(x[2], c), maximum(x[3], d)
    store_line(tile, line, (a, b, c, d))


@kernel(inline=True)
def _box_exponent(boxes: Array, block: int, tile: Array, offset: int) -> Vec:
    """No unit of the block has a higher exponent."""
    size = tile_rows(tile)
    total, features = splat(0.0, tile), boxes.shape[1]
    for k in range(features):
        x, at = fetch(tile, k * size + offset), 2 * (block * features + k)
        gap = maximum(maximum(broadcast(boxes, at) - x, x - broadcast(boxes, at + 1)), 0.0)
        total = fma(-gap, gap, total)
    return total


@kernel(inner=True)
def _reaches(boxes: Array, block: int, tile: Array, line: int) -> bool:
    """Whether, in some row, a unit of the block may reach the exponent in a line."""
    size, width = tile_rows(tile), lanes(tile)
    found = False
    for offset in range(0, size, width):
        found |= any_lane(_box_exponent(boxes, block, tile, offset) >= fetch(tile, line * size + offset))
    return found


@kernel(inner=True)
def _set_cutoff(patterns: Patterns, margin: float, plain: bool, tile: Array, buffer: Array) -> None:
    """The lines after the features: what to take from `exponents`, and the least exponent that matters.

    That is `margin` below a lower bound on the row's total: its nearest unit if plain, and else the highest
    of the blocks' floors. A row too far out for the expanded square skips them all, and so becomes NaN.
    """
    size, width = tile_rows(tile), lanes(tile)
    units, blocks, boxes, floors = patterns.units, patterns.blocks, patterns.boxes, patterns.floors
    shift, cutoff = units.shape[1] - 1, units.shape[1]
    near = near_in_single(shift) if is_single(tile) else NEAR
    fill(tile, cutoff, 1, -np.inf)
    if plain:
        for block in range(len(blocks)):
            if _reaches(boxes, block, tile, cutoff):
                count = _block_exponents(patterns, block, plain, tile, buffer)
                _raise_to_highest(buffer, count, tile, cutoff)
    else:
        for start in range(0, len(floors), BLOCK):
            exponents(floors, start, min(start + BLOCK, len(floors)), plain, tile, buffer)
            _raise_to_highest(buffer, min(BLOCK, len(floors) - start), tile, cutoff)
    for offset in range(0, size, width):
        length, highest = fetch(tile, shift * size + offset), fetch(tile, cutoff * size + offset)
        store(tile, cutoff * size + offset, select(length > near, np.inf, highest - length + margin))
        if plain:  # measure from the nearest unit, so that no sum underflows
            store(tile, shift * size + offset, highest)
        elif is_single(tile):
            store(tile, shift * size + offset, length - _SINGLE_HEADROOM)


@kernel(inline=True)
def _add_block(
    buffer: Array, count: int, boxes: Array, block: int, tile: Array, shift: int, line: int
) -> None:
    """Add two to the buffer's exponents to a line of sums, in the rows that the block reaches."""
    size, shifts = tile_rows(tile), load_line(tile, shift)
    a = b = c = d = splat(0.0, tile)
    for j in range(count):
        x = load_line(buffer, j)
        a, b = add_exp2(a, x[0] - shifts[0]), add_exp2(b, x[1] - shifts[1])
        c, d = add_exp2(c, x[2] - shifts[2]), add_exp2(d, x[3] - shifts[3])
    store_line(buffer, 0, (a, b, c, d))
    for offset in range(0, size, lanes(tile)):
        reached = _box_exponent(boxes, block, tile, offset) >= fetch(tile, (shift + 1) * size + offset)
        at = line * size + offset
        store(tile, at, fetch(tile, at) + select(reached, fetch(buffer, offset), 0.0))


@kernel(inline=True)
def _to_shares(tile: Array, line: int, classes: int) -> None:
    """Divide the sums by their total, or make them NaN if that is not far above the floor under each unit."""
    size, least = tile_rows(tile), 2.0**-80 if is_single(tile) else 2.0**-900
    for first in range(line * size, (line + 1) * size, lanes(tile)):
        total = splat(0.0, tile)
        for at in range(first, first + classes * size, size):
            total += fetch(tile, at)
        total = select(total > least, total, np.nan)
        for at in range(first, first + classes * size, size):
            store(tile, at, fetch(tile, at) / total)


@kernel
def class_sums(
    rows: Array, picks: Array, patterns: Patterns, margin: float, plain: bool, scratch: Array, out: Array
) -> None:
    """Each class's share of the summed units. NaN for rows that need float64, or then plain differences.

    A row skips the blocks whose units are all below 2**margin times its total, whatever its neighbours do.
    """
    size, blocks, boxes = tile_rows(scratch), patterns.blocks, patterns.boxes
    features, classes, sums = rows.shape[1], out.shape[1], rows.shape[1] + 2
    for first in range(0, len(picks), TILES * size):
        tiles = min(TILES, (len(picks) - first + size - 1) // size)
        for t in range(tiles):
            tile = scratch[tile_slice(scratch, t)]
            read_queries(rows, picks, first + t * size, patterns.scaling, plain, tile)
            _set_cutoff(patterns, margin, plain, tile, scratch)
            fill(tile, sums, classes, 0.0)
        for block in range(len(blocks)):
            for t in range(tiles):
                tile = scratch[tile_slice(scratch, t)]
                if _reaches(boxes, block, tile, features + 1):
                    count = _block_exponents(patterns, block, plain, tile, scratch)
                    _add_block(scratch, count, boxes, block, tile, features, sums + blocks[block, 2])
        for t in range(tiles):
            tile = scratch[tile_slice(scratch, t)]
            _to_shares(tile, sums, classes)
            write_tile(tile, sums, picks, first + t * size, out)
