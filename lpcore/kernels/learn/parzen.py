"""The PNN's sums of Gaussian units (Parzen windows), class by class.

units: as in radial.py, sorted by class. blocks: (start, stop, class) of each run of at most BLOCK of them.
A block serves GROUP tiles of rows before the next is read, so the units need not fit any cache.
scratch: a buffer of BLOCK lines and then GROUP tiles, each of the features, two more lines, and the sums.
"""

import numpy as np

from lpcore.kernels.learn.radial import BLOCK, NEAR, exponents, prepare
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.exp2 import add_exp2, exp2
from lpcore.kernels.simd.tiles import TILE, fill, load_line, scatter, store_line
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

GROUP = 4


@kernel(inline=True)
def _tile(scratch: Array, index: int) -> slice:
    size = (len(scratch) - BLOCK * TILE) // GROUP
    return slice(BLOCK * TILE + index * size, BLOCK * TILE + (index + 1) * size)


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
    units: Array,
    blocks: Array,
    boxes: Array,
    floors: Array,
    margin: float,
    plain: bool,
    tile: Array,
    buffer: Array,
) -> None:
    """The lines after the features: what to take from `exponents`, and the least exponent that matters."""
    shift, cutoff = units.shape[1] - 1, units.shape[1]
    fill(tile, cutoff, 1, -np.inf)
    if plain:
        for block in range(len(blocks)):
            if _reaches(boxes, block, tile, cutoff):
                exponents(units, blocks[block, 0], blocks[block, 1], plain, tile, buffer)
                _raise_to_highest(buffer, blocks[block, 1] - blocks[block, 0], tile, cutoff)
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
    scaling: Array,
    units: Array,
    blocks: Array,
    boxes: Array,
    floors: Array,
    margin: float,
    plain: bool,
    scratch: Array,
    out: Array,
) -> None:
    """Each class's share of the summed units. Unless plain, NaN for rows that need plain differences.

    boxes: (blocks, features or none, low and high). floors: units, none of which exceeds the sum of all.
    A row skips the blocks whose units are all below 2**margin times its total, whatever its neighbours do.
    """
    features, classes, sums = rows.shape[1], out.shape[1], rows.shape[1] + 2
    for first in range(0, len(picks), GROUP * TILE):
        tiles = min(GROUP, (len(picks) - first + TILE - 1) // TILE)
        for t in range(tiles):
            tile = scratch[_tile(scratch, t)]
            prepare(rows, picks, first + t * TILE, scaling, plain, tile)
            _set_cutoff(units, blocks, boxes, floors, margin, plain, tile, scratch)
            fill(tile, sums, classes, 0.0)
        for block in range(len(blocks)):
            start, stop = blocks[block, 0], blocks[block, 1]
            for t in range(tiles):
                tile = scratch[_tile(scratch, t)]
                if _reaches(boxes, block, tile, features + 1):
                    exponents(units, start, stop, plain, tile, scratch)
                    _add_block(scratch, stop - start, boxes, block, tile, features, sums + blocks[block, 2])
        for t in range(tiles):
            tile = scratch[_tile(scratch, t)]
            for offset in range(sums * TILE, (sums + 1) * TILE, LANES):
                total = splat(0.0)
                for at in range(offset, offset + classes * TILE, TILE):
                    total += load(tile, at)
                total = select(total > 2.0**-900, total, np.nan)
                for at in range(offset, offset + classes * TILE, TILE):
                    store(tile, at, load(tile, at) / total)
            scatter(tile, sums, picks, first + t * TILE, out)


@kernel(inner=True)
def _relative_units(
    buffer: Array, groups: Array, start: int, count: int, tile: Array, line: int, rungs: int, classes: int
) -> None:
    """Turn exponents into units relative to the highest so far, and rescale the sums where that has risen.

    From `line` on, the tile has the rows' groups, whose own units are left out, the highest, and the sums.
    """
    for offset in range(0, TILE, LANES):
        own, before = load(tile, line * TILE + offset), load(tile, (line + 1) * TILE + offset)
        highest = before
        for j in range(count):
            exponent = select(broadcast(groups, start + j) == own, -np.inf, load(buffer, j * TILE + offset))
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
def _add_rungs(buffer: Array, count: int, tile: Array, line: int, rungs: int, classes: int) -> None:
    """Add the units to a line, their squares to the next rung's, and so on, two rungs to a pass."""
    for rung in range(0, rungs, 2):
        for offset in range(0, TILE, 2 * LANES):
            at, below = (line + rung * classes) * TILE + offset, (line + (rung + 1) * classes) * TILE + offset
            a, b, c, d = load(tile, at), load(tile, at + LANES), load(tile, below), load(tile, below + LANES)
            for j in range(count):
                i = j * TILE + offset
                # The floor keeps the fourth power from becoming subnormal, which is slow.
                x, y = maximum(load(buffer, i), 1e-70), maximum(load(buffer, i + LANES), 1e-70)
                a, b, x, y = a + x, b + y, x * x, y * y
                c, d = c + x, d + y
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
    scaling: Array,
    units: Array,
    blocks: Array,
    groups: Array,
    rungs: int,
    scratch: Array,
    out: Array,
) -> None:
    """Class sums over the other groups at a ladder of spreads, relative to each row's nearest such unit.

    rows: the units' own centres. out: (picks, rungs * classes), for an even number of rungs. Each rung's
    spread is the one before over the root of two, so its units are the squares of those before.
    """
    features, classes, sums = rows.shape[1], out.shape[1] // rungs, rows.shape[1] + 2
    for first in range(0, len(picks), GROUP * TILE):
        tiles = min(GROUP, (len(picks) - first + TILE - 1) // TILE)
        for t in range(tiles):
            tile = scratch[_tile(scratch, t)]
            prepare(rows, picks, first + t * TILE, scaling, True, tile)
            for i in range(TILE):
                tile[features * TILE + i] = groups[picks[min(first + t * TILE + i, len(picks) - 1)]]
            fill(tile, features + 1, 1, -1e300)
            fill(tile, sums, rungs * classes, 0.0)
        for block in range(len(blocks)):
            start, stop = blocks[block, 0], blocks[block, 1]
            for t in range(tiles):
                tile = scratch[_tile(scratch, t)]
                exponents(units, start, stop, False, tile, scratch)
                _relative_units(scratch, groups, start, stop - start, tile, features, rungs, classes)
                _add_rungs(scratch, stop - start, tile, sums + blocks[block, 2], rungs, classes)
        for i in range(first, min(first + GROUP * TILE, len(picks))):
            tile = scratch[_tile(scratch, (i - first) // TILE)]
            for k in range(out.shape[1]):
                out[i, k] = tile[(sums + k) * TILE + i % TILE]
