"""The PNN's sums of Gaussian units (Parzen windows), class by class.

A block of units serves TILES tiles of rows before the next is read, so the units need not fit any cache.
Scratch is a buffer of BLOCK lines and then TILES tiles, each of the features, two more lines, and the sums.
"""

from typing import NamedTuple

import numpy as np

from lpcore.kernels.learn.radial import BLOCK, NEAR, exponents, read_queries
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.exp2 import add_exp2
from lpcore.kernels.simd.tiles import TILE, fill, load_line, store_line, write_tile
from lpcore.kernels.simd.vector import (
    LANES,
    Vec,
    any_lane,
    broadcast,
    fma,
    load,
    maximum,
    select,
    splat,
    store,
)

TILES = 4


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
    size = (len(scratch) - BLOCK * TILE) // TILES
    return slice(BLOCK * TILE + index * size, BLOCK * TILE + (index + 1) * size)


@kernel(inner=True)
def _block_exponents(patterns: Patterns, block: int, plain: bool, tile: Array, buffer: Array) -> int:
    """Put the `exponents` of a block's weighted units into the buffer, and return their number."""
    start, stop = patterns.blocks[block, 0], patterns.blocks[block, 1]
    exponents(patterns.units, start, stop, plain, tile, buffer)
    if plain:  # differences leave the constants out
        for at in range(0, (stop - start) * TILE, LANES):
            store(buffer, at, load(buffer, at) + broadcast(patterns.log_weights, start + at // TILE))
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
    total, features = splat(0.0), boxes.shape[1]
    for k in range(features):
        x, at = load(tile, k * TILE + offset), 2 * (block * features + k)
        gap = maximum(maximum(broadcast(boxes, at) - x, x - broadcast(boxes, at + 1)), 0.0)
        total = fma(-gap, gap, total)
    return total


@kernel(inner=True)
def _reaches(boxes: Array, block: int, tile: Array, line: int) -> bool:
    """Whether, in some row, a unit of the block may reach the exponent in a line."""
    found = False
    for offset in range(0, TILE, LANES):
        found |= any_lane(_box_exponent(boxes, block, tile, offset) >= load(tile, line * TILE + offset))
    return found


@kernel(inner=True)
def _set_cutoff(
    patterns: Patterns,
    margin: float,
    plain: bool,
    tile: Array,
    buffer: Array,
) -> None:
    """The lines after the features: what to take from `exponents`, and the least exponent that matters."""
    units, blocks, boxes, floors = patterns.units, patterns.blocks, patterns.boxes, patterns.floors
    shift, cutoff = units.shape[1] - 1, units.shape[1]
    fill(tile, cutoff, 1, -np.inf)
    if plain:
        for block in range(len(blocks)):
            if _reaches(boxes, block, tile, cutoff):
                _raise_to_highest(
                    buffer, _block_exponents(patterns, block, plain, tile, buffer), tile, cutoff
                )
    else:
        for start in range(0, len(floors), BLOCK):
            exponents(floors, start, min(start + BLOCK, len(floors)), plain, tile, buffer)
            _raise_to_highest(buffer, min(BLOCK, len(floors) - start), tile, cutoff)
    for offset in range(0, TILE, LANES):
        length, highest = load(tile, shift * TILE + offset), load(tile, cutoff * TILE + offset)
        store(tile, cutoff * TILE + offset, select(length > NEAR, np.inf, highest - length + margin))
        if plain:  # measure from the nearest unit, so that no sum underflows
            store(tile, shift * TILE + offset, highest)


@kernel(inline=True)
def _add_block(
    buffer: Array, count: int, boxes: Array, block: int, tile: Array, shift: int, line: int
) -> None:
    for offset in range(0, TILE, 2 * LANES):
        shift_a, shift_b = load(tile, shift * TILE + offset), load(tile, shift * TILE + offset + LANES)
        a = b = splat(0.0)
        for j in range(count):
            a = add_exp2(a, load(buffer, j * TILE + offset) - shift_a)
            b = add_exp2(b, load(buffer, j * TILE + offset + LANES) - shift_b)
        for half in range(2):
            i = offset + half * LANES
            wanted = _box_exponent(boxes, block, tile, i) >= load(tile, (shift + 1) * TILE + i)
            store(tile, line * TILE + i, load(tile, line * TILE + i) + select(wanted, b if half else a, 0.0))


@kernel
def class_sums(
    rows: Array,
    picks: Array,
    patterns: Patterns,
    margin: float,
    plain: bool,
    scratch: Array,
    out: Array,
) -> None:
    """Each class's share of the summed units. Unless plain, NaN for rows that need plain differences.

    A row skips the blocks whose units are all below 2**margin times its total, whatever its neighbours do.
    """
    blocks, boxes = patterns.blocks, patterns.boxes
    features, classes, sums = rows.shape[1], out.shape[1], rows.shape[1] + 2
    for first in range(0, len(picks), TILES * TILE):
        tiles = min(TILES, (len(picks) - first + TILE - 1) // TILE)
        for t in range(tiles):
            tile = scratch[tile_slice(scratch, t)]
            read_queries(rows, picks, first + t * TILE, patterns.scaling, plain, tile)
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
            for offset in range(sums * TILE, (sums + 1) * TILE, LANES):
                total = splat(0.0)
                for at in range(offset, offset + classes * TILE, TILE):
                    total += load(tile, at)
                total = select(total > 2.0**-900, total, np.nan)
                for at in range(offset, offset + classes * TILE, TILE):
                    store(tile, at, load(tile, at) / total)
            write_tile(tile, sums, picks, first + t * TILE, out)
