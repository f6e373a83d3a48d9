"""Gaussian units 2**-|x - c|**2, in units of the spread: the PNN's sums and the RBF network's layer.

A matrix of units has the rows (2 c, -|c|**2). Its affine map, less |x|**2, is then the exponent, at one
operation for each feature. That form cancels far from the origin, so such rows take plain differences.
"""

import numpy as np

from lpcore.kernels.compile import Array, kernel
from lpcore.kernels.exp2 import add_exp2, exp2
from lpcore.kernels.tiles import TILE, affine, gather, load_line, scatter, softmax, squared_length, store_line
from lpcore.kernels.vector import LANES, Vec, any_lane, broadcast, fma, load, maximum, select, splat, store

# Units in a block: they share a class and a bounding box, and their exponents stay in the first cache.
BLOCK = 64
# Up to this |x|**2, the expanded square is good to about 1e-11.
NEAR = 2.0**14


@kernel(inner=True)
def _exponents(units: Array, start: int, stop: int, plain: bool, tile: Array, target: int) -> None:
    """For the tile's first lines x: -|x - c|**2 if plain, and else that plus |x|**2."""
    features = units.shape[1] - 1
    if not plain:
        affine(units, start * (features + 1), features, stop - start, tile, 0, target)
        return
    for j in range(start, stop):
        a = b = c = d = splat(0.0)
        for k in range(features):
            x, center = load_line(tile, k), broadcast(units, j * (features + 1) + k) * 0.5
            p, q, r, s = x[0] - center, x[1] - center, x[2] - center, x[3] - center
            a, b, c, d = fma(-p, p, a), fma(-q, q, b), fma(-r, r, c), fma(-s, s, d)
        store_line(tile, target + j - start, (a, b, c, d))


@kernel(inner=True)
def _raise_to_highest(tile: Array, source: int, count: int, line: int) -> None:
    a, b, c, d = load_line(tile, line)
    for j in range(source, source + count):
        x = load_line(tile, j)
        a, b, c, d = maximum(x[0], a), maximum(x[1], b), maximum(x[2], c), maximum(x[3], d)
    store_line(tile, line, (a, b, c, d))


@kernel(inline=True)
def _box_exponent(boxes: Array, block: int, tile: Array, offset: int) -> Vec:
    """No unit of the block has a higher exponent. boxes is (blocks, features or none, low and high)."""
    total, features = splat(0.0), boxes.shape[1]
    for k in range(features):
        x, at = load(tile, k * TILE + offset), 2 * (block * features + k)
        gap = maximum(maximum(broadcast(boxes, at) - x, x - broadcast(boxes, at + 1)), 0.0)
        total = fma(-gap, gap, total)
    return total


@kernel(inline=True)
def _reaches(boxes: Array, block: int, tile: Array, line: int) -> bool:
    """Whether, in some row, a unit of the block may reach the exponent in a line."""
    found = _box_exponent(boxes, block, tile, 0) >= load(tile, line * TILE)
    for offset in range(LANES, TILE, LANES):
        found |= _box_exponent(boxes, block, tile, offset) >= load(tile, line * TILE + offset)
    return any_lane(found)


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
    tile: Array,
    out: Array,
) -> None:
    """Each class's share of the summed units. Unless plain, NaN for rows that need plain differences.

    blocks: (start, stop, class) of each. floors: units, none of which exceeds the sum of all.
    A row skips the blocks whose units are all below 2**margin times its total, whatever its neighbours do.
    tile: features + 2 + BLOCK + classes lines.
    """
    features, classes = rows.shape[1], out.shape[1]
    shift, cutoff, buffer, sums = features, features + 1, features + 2, features + 2 + BLOCK
    for first in range(0, len(picks), TILE):
        gather(rows, picks, first, scaling, tile, 0)
        for at in range(cutoff * TILE, (cutoff + 1) * TILE, LANES):
            store(tile, at, -np.inf)
        if plain:  # measure from the nearest unit, so that no sum underflows
            for block in range(len(blocks)):
                if _reaches(boxes, block, tile, cutoff):
                    _exponents(units, blocks[block, 0], blocks[block, 1], plain, tile, buffer)
                    _raise_to_highest(tile, buffer, blocks[block, 1] - blocks[block, 0], cutoff)
        else:
            for start in range(0, len(floors), BLOCK):
                _exponents(floors, start, min(start + BLOCK, len(floors)), plain, tile, buffer)
                _raise_to_highest(tile, buffer, min(BLOCK, len(floors) - start), cutoff)
        for offset in range(0, TILE, LANES):
            highest = load(tile, cutoff * TILE + offset)
            length = splat(0.0) if plain else squared_length(tile, 0, features, offset)
            store(tile, shift * TILE + offset, highest if plain else length)
            store(tile, cutoff * TILE + offset, select(length > NEAR, np.inf, highest - length + margin))
        for at in range(sums * TILE, (sums + classes) * TILE, LANES):
            store(tile, at, 0.0)

        for block in range(len(blocks)):
            if not _reaches(boxes, block, tile, cutoff):
                continue
            start, stop, line = blocks[block, 0], blocks[block, 1], sums + blocks[block, 2]
            _exponents(units, start, stop, plain, tile, buffer)
            for offset in range(0, TILE, 2 * LANES):
                shift_a, shift_b = (
                    load(tile, shift * TILE + offset),
                    load(tile, shift * TILE + offset + LANES),
                )
                a = b = splat(0.0)
                for j in range(buffer, buffer + stop - start):
                    a = add_exp2(a, load(tile, j * TILE + offset) - shift_a)
                    b = add_exp2(b, load(tile, j * TILE + offset + LANES) - shift_b)
                for i, total in ((offset + 0, a), (offset + LANES, b)):
                    wanted = _box_exponent(boxes, block, tile, i) >= load(tile, cutoff * TILE + i)
                    store(tile, line * TILE + i, load(tile, line * TILE + i) + select(wanted, total, 0.0))

        for offset in range(sums * TILE, (sums + 1) * TILE, LANES):
            total = splat(0.0)
            for at in range(offset, offset + classes * TILE, TILE):
                total += load(tile, at)
            total = select(total > 2.0**-900, total, np.nan)
            for at in range(offset, offset + classes * TILE, TILE):
                store(tile, at, load(tile, at) / total)
        scatter(tile, sums, picks, first, out)


@kernel(inner=True)
def _foreign_exponents(units: Array, groups: Array, start: int, stop: int, tile: Array, target: int) -> None:
    """As _exponents, but minus infinity for units of a row's own group, which follows its features."""
    features = units.shape[1] - 1
    affine(units, start * (features + 1), features, stop - start, tile, 0, target)
    for offset in range(0, TILE, LANES):
        own = load(tile, features * TILE + offset)
        for j in range(stop - start):
            at = (target + j) * TILE + offset
            store(tile, at, select(broadcast(groups, start + j) == own, -np.inf, load(tile, at)))


@kernel
def held_out_sums(
    rows: Array,
    picks: Array,
    scaling: Array,
    units: Array,
    blocks: Array,
    groups: Array,
    tile: Array,
    out: Array,
) -> None:
    """Class sums over the other groups at a ladder of spreads, relative to each row's nearest such unit.

    rows: the units' own centres. out: (picks, rungs, classes). Each rung's spread is the one before over
    the root of two, so its units are the squares of those before.
    tile: features + 2 + BLOCK + rungs * classes lines.
    """
    features, rungs, classes = rows.shape[1], out.shape[1], out.shape[2]
    highest, buffer, sums = features + 1, features + 2, features + 2 + BLOCK
    for first in range(0, len(picks), TILE):
        gather(rows, picks, first, scaling, tile, 0)
        for i in range(TILE):
            tile[features * TILE + i] = groups[picks[min(first + i, len(picks) - 1)]]
            tile[highest * TILE + i] = -np.inf
        for at in range(sums * TILE, (sums + rungs * classes) * TILE, LANES):
            store(tile, at, 0.0)
        for block in range(len(blocks)):
            _foreign_exponents(units, groups, blocks[block, 0], blocks[block, 1], tile, buffer)
            _raise_to_highest(tile, buffer, blocks[block, 1] - blocks[block, 0], highest)
        for block in range(len(blocks)):
            start, stop = blocks[block, 0], blocks[block, 1]
            _foreign_exponents(units, groups, start, stop, tile, buffer)
            for j in range(buffer, buffer + stop - start):
                for offset in range(0, TILE, LANES):
                    exponent = load(tile, j * TILE + offset) - load(tile, highest * TILE + offset)
                    store(tile, j * TILE + offset, add_exp2(splat(0.0), exponent))
            for rung in range(0, rungs, 2):
                for offset in range(0, TILE, 2 * LANES):
                    at = (sums + rung * classes + blocks[block, 2]) * TILE + offset
                    a, b = load(tile, at), load(tile, at + LANES)
                    c, d = load(tile, at + classes * TILE), load(tile, at + classes * TILE + LANES)
                    for j in range(buffer, buffer + stop - start):
                        i = j * TILE + offset
                        # The floor keeps the fourth power from becoming subnormal, which is slow.
                        x, y = maximum(load(tile, i), 1e-70), maximum(load(tile, i + LANES), 1e-70)
                        a, b, x, y = a + x, b + y, x * x, y * y
                        c, d = c + x, d + y
                        store(tile, i, x * x)
                        store(tile, i + LANES, y * y)
                    store(tile, at, a)
                    store(tile, at + LANES, b)
                    store(tile, at + classes * TILE, c)
                    store(tile, at + classes * TILE + LANES, d)
        for i in range(min(TILE, len(picks) - first)):
            for rung in range(rungs):
                for c in range(classes):
                    out[first + i, rung, c] = tile[(sums + rung * classes + c) * TILE + i]


@kernel(inner=True)
def _activate(units: Array, plain: bool, tile: Array, target: int) -> None:
    """Every unit's activation, floored where a product of two would be subnormal."""
    features = units.shape[1] - 1
    _exponents(units, 0, len(units), plain, tile, target)
    for offset in range(0, TILE, 2 * LANES):
        length_a = splat(0.0) if plain else squared_length(tile, 0, features, offset)
        length_b = splat(0.0) if plain else squared_length(tile, 0, features, offset + LANES)
        for j in range(target, target + len(units)):
            at = j * TILE + offset
            store(tile, at, exp2(maximum(load(tile, at) - length_a, -400.0)))
            store(tile, at + LANES, exp2(maximum(load(tile, at + LANES) - length_b, -400.0)))


@kernel
def activations(
    rows: Array, picks: Array, scaling: Array, units: Array, plain: bool, tile: Array, out: Array
) -> None:
    """The activations, in the first rows of out (at least units, picks padded to whole tiles).

    tile: features + units lines.
    """
    for first in range(0, len(picks), TILE):
        gather(rows, picks, first, scaling, tile, 0)
        _activate(units, plain, tile, rows.shape[1])
        for j in range(len(units)):
            for offset in range(0, TILE, LANES):
                store(out, j * out.shape[1] + first + offset, load(tile, (rows.shape[1] + j) * TILE + offset))


@kernel
def radial_outputs(
    rows: Array,
    picks: Array,
    scaling: Array,
    units: Array,
    plain: bool,
    weights: Array,
    soft: bool,
    tile: Array,
    out: Array,
) -> None:
    """An RBF network's linear outputs, or if soft their softmax.

    weights: (classes, units + 1). tile: features + units + classes lines.
    """
    hidden, outputs = rows.shape[1], rows.shape[1] + len(units)
    for first in range(0, len(picks), TILE):
        gather(rows, picks, first, scaling, tile, 0)
        _activate(units, plain, tile, hidden)
        affine(weights, 0, len(units), len(weights), tile, hidden, outputs)
        if soft:
            softmax(tile, outputs, len(weights), -1000.0)
        scatter(tile, outputs, picks, first, out)
