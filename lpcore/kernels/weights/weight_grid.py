"""Count the samples that linear fusion gets right at every point of a grid of weights.

Against one competitor a sample is right on one side of a boundary (see `grid_boundaries`), so against all of
them on an interval of each row: from the highest lower end to the lowest upper end. The interval goes into
a difference array, at two slots (see `marks`). Lanes are rows.

Grid points inside a boundary's band, such as exact ties, are decided one by one, by the very sums that
`linear_decisions` makes.
"""

from typing import NamedTuple

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import (
    LANES,
    Mask,
    Vec,
    aligned,
    any_lane,
    broadcast,
    fma,
    get,
    maximum,
    minimum,
    put,
    select,
    splat,
)
from lpcore.kernels.weights.competitors import Pairs
from lpcore.kernels.weights.decisions import lowest_tie
from lpcore.kernels.weights.grid_boundaries import (
    BAND,
    LEVEL,
    SLOPES,
    Block,
    Boundaries,
    find_boundaries,
    list_crossing,
    sift_boundaries,
)
from lpcore.kernels.weights.marks import SLOT_ZERO, add_marks

_VECTORS = 4  # of rows in a tile: enough independent sums to keep the processor busy
TILE = _VECTORS * LANES
_BLOCK = 64  # rows for which the boundaries are sifted once
_MOST_WORK = 10**8  # products spent on points in doubt before Python gets a turn, and can notice Ctrl-C


class Rows(NamedTuple):
    """Rows of a grid, in whole tiles."""

    steps: int  # of the grid
    shares: Array  # (rows, members - 1) the fixed steps, then n
    first_marks: Array  # (rows,) each row owns n + 2 marks from here


class RowTile(NamedTuple):
    """TILE rows, and one sample's interval on each of them."""

    fixed_steps: Array  # (members - 2, TILE)
    weights: Array  # (members, TILE) at the points in hand
    length: Array  # n + 1
    begin: Array  # the slot of j = 0
    end: Array  # the slot of j = n + 1
    start: Array  # the slot from which the sample is surely right
    stop: Array  # and the one up to which it is
    doubt: Array  # at the end in hand, the slot from or up to which it may be right
    point: Array  # a vector of slots in doubt, and one of the slots that close their intervals


def new_row_tile(members: int) -> RowTile:
    return RowTile(aligned(members, TILE), aligned(members, TILE), *aligned(7, TILE))


@kernel(inline=True)
def _load_rows(rows: Rows, first: int, tile: RowTile) -> None:
    fixed = rows.shares.shape[1] - 1
    for i in range(TILE):
        tile.length[i] = rows.shares[first + i, fixed] + 1
        tile.begin[i] = SLOT_ZERO + rows.first_marks[first + i]
        tile.end[i] = tile.begin[i] + tile.length[i]
        for m in range(fixed):
            tile.fixed_steps[m, i] = rows.shares[first + i, m]
            tile.weights[m, i] = rows.shares[first + i, m] / rows.steps


@kernel(inline=True)
def _tighter(a: Vec, b: Vec, upper: bool) -> Vec:
    """Of two upper ends the lower, and of two lower ends the higher."""
    return minimum(a, b) if upper else maximum(a, b)


@kernel(inline=True)
def _store_end(tile: RowTile, vector: int, sure: Vec, maybe: Vec, limit: Array, upper: bool) -> Mask:
    """Store one vector of ends as slots, none beyond `limit`. Returns the rows with points in doubt."""
    begin, furthest = get(tile.begin, vector), get(limit, vector)
    sure, maybe = _tighter(begin + sure, furthest, not upper), _tighter(begin + maybe, furthest, not upper)
    put(tile.stop if upper else tile.start, vector, sure)
    put(tile.doubt, vector, maybe)
    return sure != maybe


@kernel(inline=True)
def _find_end(
    boundaries: Array, listed: Array, first: int, stop: int, tile: RowTile, limit: Array, upper: bool
) -> bool:
    """Store the tightest of a sample's lower (or upper) ends on each row. True if any point is in doubt.

    That is the greatest (or least) of level + slopes · fixed_steps ± band over the listed boundaries. The
    four vectors of rows are spelled out, which keeps them in registers.
    """
    width, fixed = boundaries.shape[1], tile.fixed_steps
    sure0 = sure1 = sure2 = sure3 = splat(0.0)
    if upper:
        sure0, sure1 = get(tile.length, 0), get(tile.length, 1)
        sure2, sure3 = get(tile.length, 2), get(tile.length, 3)
    maybe0, maybe1, maybe2, maybe3 = sure0, sure1, sure2, sure3
    for k in range(first, stop):
        boundary = np.intp(listed[np.uintp(k)]) * width
        j0 = j1 = j2 = j3 = broadcast(boundaries, boundary + LEVEL)
        coefficient, at = SLOPES, 0
        while coefficient < width:
            slope = broadcast(boundaries, boundary + coefficient)
            j0, j1 = fma(slope, get(fixed, at), j0), fma(slope, get(fixed, at + 1), j1)
            j2, j3 = fma(slope, get(fixed, at + 2), j2), fma(slope, get(fixed, at + 3), j3)
            coefficient, at = coefficient + 1, at + _VECTORS
        band = broadcast(boundaries, boundary + BAND)
        sure0, maybe0 = _tighter(sure0, j0 + band, upper), _tighter(maybe0, j0 - band, upper)
        sure1, maybe1 = _tighter(sure1, j1 + band, upper), _tighter(maybe1, j1 - band, upper)
        sure2, maybe2 = _tighter(sure2, j2 + band, upper), _tighter(maybe2, j2 - band, upper)
        sure3, maybe3 = _tighter(sure3, j3 + band, upper), _tighter(maybe3, j3 - band, upper)
    return any_lane(
        _store_end(tile, 0, sure0, maybe0, limit, upper)
        | _store_end(tile, 1, sure1, maybe1, limit, upper)
        | _store_end(tile, 2, sure2, maybe2, limit, upper)
        | _store_end(tile, 3, sure3, maybe3, limit, upper)
    )


@kernel(inline=True)
def _weighted_sum(scores: Array, pair: int, weights: Array, vector: int) -> Vec:
    members, stride = scores.shape
    fused = splat(0.0)
    for m in range(members):
        fused += get(weights, m * _VECTORS + vector) * broadcast(scores, m * stride + pair)
    return fused


@kernel(inner=True)
def _decide_doubts(
    pairs: Pairs, number: int, units: int, steps: int, tile: RowTile, upper: bool, marks: Array
) -> int:
    """Mark the points in doubt at which open sample `number` is right. Returns the products spent."""
    members, first_pair, stop_pair = len(pairs.own), pairs.starts[number], pairs.starts[number + 1]
    work = 0
    for vector in range(_VECTORS):
        if upper:
            slot, stop = get(tile.stop, vector), get(tile.doubt, vector)
        else:
            slot, stop = get(tile.doubt, vector), get(tile.start, vector)
        while any_lane(slot < stop):
            j, n_less_j = slot - get(tile.begin, vector), get(tile.end, vector) - 1.0 - slot
            put(tile.weights, (members - 2) * _VECTORS + vector, j / steps)
            put(tile.weights, (members - 1) * _VECTORS + vector, n_less_j / steps)
            best = own = _weighted_sum(pairs.own, first_pair, tile.weights, vector)
            best_earlier = splat(-np.inf)  # among the classes that win a tie
            for pair in range(first_pair, stop_pair):
                other = _weighted_sum(pairs.other, pair, tile.weights, vector)
                best = maximum(best, other)
                loses_ties = broadcast(pairs.loses_ties, pair) != 0.0
                best_earlier = select(loses_ties, maximum(best_earlier, other), best_earlier)
            right = (slot < stop) & (own >= lowest_tie(best)) & (best_earlier < lowest_tie(best))
            # An interval of one point where the sample is right, and an empty one where it is not.
            put(tile.point, 0, slot)
            put(tile.point, 1, select(right, slot + 1.0, slot))
            add_marks(marks, tile.point, 0, LANES, units)
            add_marks(marks, tile.point, LANES, LANES, -units)
            slot = minimum(slot + 1.0, stop)
            work += members * (2 + stop_pair - first_pair)
    return work


@kernel
def mark_intervals(
    pairs: Pairs, units: Array, rows: Rows, boundaries: Boundaries, block: Block, tile: RowTile, marks: Array
) -> int:
    """Add each open sample's intervals to the difference array `marks`, with the height of its units.

    Returns how many rows are done: all, unless very many points were in doubt.
    """
    pair_count, row_count, steps = pairs.starts[len(pairs.starts) - 1], len(rows.shares), rows.steps
    by_pair, work = boundaries.by_pair, 0
    find_boundaries(pairs, steps, boundaries)
    for first_row in range(0, row_count, _BLOCK):
        stop_row = min(first_row + _BLOCK, row_count)
        sift_boundaries(boundaries, pair_count, steps, rows.shares[first_row:stop_row], block)
        crossing, always_right = list_crossing(pairs, boundaries.gains, block)

        for first in range(first_row, stop_row, TILE):
            _load_rows(rows, first, tile)
            right_from_begin = always_right
            for k in range(crossing):
                each = block.crossing[k]
                gain, earliest_stop = boundaries.gains[each.sample], tile.begin
                if each.first_lower == each.stop_lower:
                    right_from_begin += gain
                else:
                    if _find_end(
                        by_pair, block.lower, each.first_lower, each.stop_lower, tile, tile.end, False
                    ):
                        work += _decide_doubts(
                            pairs, each.number, units[each.sample], steps, tile, False, marks
                        )
                    add_marks(marks, tile.start, 0, TILE, gain)
                    earliest_stop = tile.start
                # An interval without an upper end needs no mark: each row is summed by itself.
                if each.first_upper != each.stop_upper:
                    if _find_end(
                        by_pair, block.upper, each.first_upper, each.stop_upper, tile, earliest_stop, True
                    ):
                        work += _decide_doubts(
                            pairs, each.number, units[each.sample], steps, tile, True, marks
                        )
                    add_marks(marks, tile.stop, 0, TILE, -gain)
            add_marks(marks, tile.begin, 0, TILE, right_from_begin)
            if work > _MOST_WORK:
                return first + TILE
    return row_count
