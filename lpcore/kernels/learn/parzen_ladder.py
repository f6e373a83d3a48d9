"""The PNN's held-out sums at a whole ladder of spreads, for about the cost of two.

Each rung's spread is the one before over the root of two, so its units are the squares of those before.
Patterns and scratch are as in parzen.py.
"""

from typing import NamedTuple

import numpy as np

from lpcore.kernels.learn.parzen import TILES, Patterns, tile_slice
from lpcore.kernels.learn.radial import exponents
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.exp2 import add_exp2, exp2
from lpcore.kernels.simd.tiles import TILE, fill, read_tile
from lpcore.kernels.simd.vector import LANES, any_lane, broadcast, fma, load, maximum, select, splat, store


class Neighbourhoods(NamedTuple):
    """A row is classified without the rows whose place is within `reach` of its own."""

    places: Array
    reach: float


@kernel(inner=True)
def _relative_units(
    buffer: Array,
    near: Neighbourhoods,
    start: int,
    count: int,
    tile: Array,
    line: int,
    rungs: int,
    classes: int,
) -> None:
    """Turn exponents into units relative to the highest so far, and rescale the sums where that has risen.

    From `line` on, the tile has the rows' places, the highest, and the sums.
    """
    for offset in range(0, TILE, LANES):
        own, before = load(tile, line * TILE + offset), load(tile, (line + 1) * TILE + offset)
        highest = before
        for j in range(count):
            left_out = abs(broadcast(near.places, start + j) - own) <= near.reach
            exponent = select(left_out, -np.inf, load(buffer, j * TILE + offset))
            store(buffer, j * TILE + offset, exponent)
            highest = maximum(exponent, highest)
        for j in range(count):
            store(buffer, j * TILE + offset, add_exp2(splat(0.0), load(buffer, j * TILE + offset) - highest))
        if any_lane(highest > before):
            store(tile, (line + 1) * TILE + offset, highest)
            for rung in range(rungs):
                factor = exp2((before - highest) * (1 << rung), -200.0)
                for c in range(classes):
                    at = (line + 2 + rung * classes + c) * TILE + offset
                    store(tile, at, maximum(load(tile, at) * factor, 1e-200))


@kernel(inner=True)
def _add_rungs(buffer: Array, weights: Array, tile: Array, line: int, rungs: int, classes: int) -> None:
    """Add the weighted units to a line, their squares to the next rung's, and so on, two rungs to a pass."""
    for rung in range(0, rungs, 2):
        for offset in range(0, TILE, 2 * LANES):
            at, below = (line + rung * classes) * TILE + offset, (line + (rung + 1) * classes) * TILE + offset
            a, b, c, d = load(tile, at), load(tile, at + LANES), load(tile, below), load(tile, below + LANES)
            for j in range(len(weights)):
                i, weight = j * TILE + offset, broadcast(weights, j)
                # The floor keeps the fourth power from becoming subnormal, which is slow.
                x, y = maximum(load(buffer, i), 1e-70), maximum(load(buffer, i + LANES), 1e-70)
                a, b, x, y = fma(weight, x, a), fma(weight, y, b), x * x, y * y
                c, d = fma(weight, x, c), fma(weight, y, d)
                store(buffer, i, x * x)
                store(buffer, i + LANES, y * y)
            store(tile, at, a)
            store(tile, at + LANES, b)
            store(tile, below, c)
            store(tile, below + LANES, d)


@kernel
def held_out_sums(
    rows: Array,
    picks: Array,
    patterns: Patterns,
    weights: Array,
    near: Neighbourhoods,
    scratch: Array,
    out: Array,
) -> None:
    """Class sums of the units outside each picked row's neighbourhood, relative to the nearest of them.

    rows: the units' own centres. patterns: without their weights, which must not be squared with them.
    out: (picks, rungs, classes), for an even number of rungs.
    """
    blocks, features, rungs, classes = patterns.blocks, rows.shape[1], out.shape[1], out.shape[2]
    sums = features + 2
    for first in range(0, len(picks), TILES * TILE):
        tiles = min(TILES, (len(picks) - first + TILE - 1) // TILE)
        for t in range(tiles):
            tile = scratch[tile_slice(scratch, t)]
            read_tile(rows, picks, first + t * TILE, patterns.scaling, tile, 0)
            for i in range(TILE):
                tile[features * TILE + i] = near.places[picks[min(first + t * TILE + i, len(picks) - 1)]]
            fill(tile, features + 1, 1, -1e300)
            fill(tile, sums, rungs * classes, 0.0)
        for block in range(len(blocks)):
            start, stop = blocks[block, 0], blocks[block, 1]
            for t in range(tiles):
                tile = scratch[tile_slice(scratch, t)]
                exponents(patterns.units, start, stop, False, tile, scratch)
                _relative_units(scratch, near, start, stop - start, tile, features, rungs, classes)
                _add_rungs(scratch, weights[start:stop], tile, sums + blocks[block, 2], rungs, classes)
        for i in range(first, min(first + TILES * TILE, len(picks))):
            tile = scratch[tile_slice(scratch, (i - first) // TILE)]
            for rung in range(rungs):
                for c in range(classes):
                    out[i, rung, c] = tile[(sums + rung * classes + c) * TILE + i % TILE]
