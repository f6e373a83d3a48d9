"""Count the samples that linear fusion gets right at every point of a grid of weights.

A row of the grid fixes the steps of all members but the last two, which share the remaining n as (j, n - j).
Against one rival a sample is right on one side of a line, so against all on an interval of j: its two ends go
into a difference array, and prefix sums give the counts. Lanes are rows.

A line is known to within a narrow band. Grid points inside it, such as exact ties, are decided by the very
sums that `linear_decisions` makes.
"""

import numpy as np

from lpcore.kernels.combine import lowest_tie
from lpcore.kernels.compile import Array, kernel
from lpcore.kernels.rivals import CLEAR, LATER, OWN, SAMPLE, STOP, TINY
from lpcore.kernels.vector import (
    LANES,
    Vec,
    aligned,
    any_lane,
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
# Lines are sifted once for this many rows: most pass by a block without crossing it.
_BLOCK = 128
# Adding this rounds to an integer, which then stands in the low bits. "Slots" below are stored that way.
_ROUNDER = 2.0**52

# A tile holds, for each of its rows: the slots of j = 0 and j = n + 1; the slots where a sample is surely
# right from and to, and possibly so; n + 1; then the fixed steps, and after them the same as weights.
_BEGIN, _END, _FROM, _TO, _MAYBE, _NEXT, _SIZE, _FIXED = range(0, 8 * TILE, TILE)
# A line: j + 1/2 where all fixed steps are 0; the band's half width (negative for an upper end); its slopes.
_LEVEL, _BAND, _SLOPES = range(3)
# A contest that crosses a block: its lines are picks[FIRST:LOWER] from below and picks[UPPER:LAST] from above.
_CONTEST, _FIRST, _LOWER, _UPPER, _LAST, _KEY = range(6)
_MOST_SORTED = 7


def new_scratch(contests: int, rows: int, members: int) -> tuple[Array, ...]:
    """The last arguments of `mark_intervals`, for so many contests and table rows."""
    tile = aligned((_FIXED // TILE + 2 * members) * TILE)
    return (
        np.empty((rows, members)),
        np.empty(rows, np.uint32),
        np.empty(contests, np.int64),
        np.empty((contests, 6), np.uint32),
        np.empty(contests + (_MOST_SORTED + 1) ** 2 + 1, np.uint32),
        tile,
        tile.view(np.uint64),
    )


@kernel(inner=True)
def _draw_lines(contests: Array, table: Array, units: Array, steps: int, lines: Array, gains: Array) -> None:
    """Make a line of each rival, and set what a contest gains where it is surely right of all its lines."""
    members = table.shape[1]
    for k in range(len(contests)):
        own = contests[k, OWN]
        gains[k] = units[contests[k, SAMPLE]]
        lowest, highest = 0.0, 0.0
        for m in range(members):
            lowest, highest = min(lowest, table[own, m]), max(highest, table[own, m])
        share = CLEAR / 40 if (lowest == 0.0) | (highest == 0.0) else 0.0
        for row in range(own + 1, contests[k, STOP]):
            earlier = row < contests[k, LATER]
            size, shadow = max(highest, -lowest), True
            for m in range(members):
                size = max(size, abs(table[row, m]))
                lead = table[own, m] - table[row, m]
                shadow &= (lead if earlier else -lead) <= share * max(abs(table[own, m]) - TINY, 0.0)
            scale = 1 / (size + TINY)
            last = table[own, members - 1] * scale - table[row, members - 1] * scale
            rise = table[own, members - 2] * scale - table[row, members - 2] * scale - last
            run = 1 / (rise if abs(rise) > CLEAR else CLEAR)
            lines[row, _LEVEL] = 0.5 - steps * last * run
            lines[row, _BAND] = 3 * CLEAR * steps * run
            for m in range(members - 2):
                lines[row, _SLOPES + m] = (last - (table[own, m] * scale - table[row, m] * scale)) * run
            if shadow:
                # The rival is behind or within a tie at all weights: its index settles the matter.
                lines[row, :] = 0.0
                lines[row, _LEVEL], lines[row, _BAND] = -2.0, 1.0
                if earlier:
                    gains[k] = 0


@kernel(inner=True)
def _sift(
    contests: Array, lines: Array, gains: Array, steps: int, box: Array, picks: Array, live: Array
) -> tuple[int, int]:
    """Keep the lines that cross the box (middles, then half widths, of the fixed steps).

    Returns how many contests stay live, and the summed gains of those that are right throughout.
    """
    fixed = lines.shape[1] - _SLOPES
    room = steps + 0.0
    for m in range(fixed):
        room -= box[m]
    count = certain = 0
    for k in range(len(contests)):
        first, last = contests[k, OWN], contests[k, STOP]
        lower, upper, lost = first, last, False
        for row in range(first + 1, last):
            middle, band = lines[row, _LEVEL] - 0.5, lines[row, _BAND]
            from_start = from_end = 2 * abs(band)
            for m in range(fixed):
                slope = lines[row, _SLOPES + m]
                middle += slope * box[m]
                from_start += abs(slope) * box[fixed + m]
                from_end += abs(slope + 1) * box[fixed + m]
            before, after = middle + from_start < 0, middle - from_end > room
            picks[lower] = picks[upper - 1] = row
            lower += (band > 0) & ~before
            upper -= (band < 0) & ~after
            lost |= ((band > 0) & after) | ((band < 0) & before)
        live[count, _CONTEST] = k
        live[count, _FIRST], live[count, _LOWER] = first, lower
        live[count, _UPPER], live[count, _LAST] = upper, last
        key = min(lower - first, _MOST_SORTED) * (_MOST_SORTED + 1) + min(last - upper, _MOST_SORTED)
        live[count, _KEY] = key
        count += (key > 0) & ~lost
        certain += gains[k] * ((key == 0) & ~lost)
    return count, certain


@kernel(inner=True)
def _sort(live: Array, count: int, order: Array) -> None:
    """Order contests by their numbers of lines, so that the loops over them are predictable."""
    order[count : count + (_MOST_SORTED + 1) ** 2 + 1] = 0
    for k in range(count):
        order[count + 1 + live[k, _KEY]] += 1
    for key in range((_MOST_SORTED + 1) ** 2):
        order[count + key + 1] += order[count + key]
    for k in range(count):
        at = count + live[k, _KEY]
        order[order[at]] = k
        order[at] += 1


@kernel(inline=True)
def _tighter(a: Vec, b: Vec, upper: bool) -> Vec:
    return minimum(a, b) if upper else maximum(a, b)


@kernel(inline=True)
def _place(tile: Array, at: int, sure: Vec, maybe: Vec, limit: int, upper: bool) -> Vec:
    begin, bound = load(tile, _BEGIN + at), load(tile, limit + at)
    sure, maybe = _tighter(begin + sure, bound, not upper), _tighter(begin + maybe, bound, not upper)
    store(tile, (_TO if upper else _FROM) + at, sure)
    store(tile, _MAYBE + at, maybe)
    return sure != maybe


@kernel(inline=True)
def _find_ends(
    lines: Array, picks: Array, first: int, last: int, tile: Array, limit: int, upper: bool
) -> bool:
    """Store one end of each row's interval, kept within the slots at `limit`. True if any is in doubt."""
    width = lines.shape[1]
    s0 = s1 = s2 = s3 = splat(0.0)
    if upper:
        s0, s1 = load(tile, _SIZE), load(tile, _SIZE + LANES)
        s2, s3 = load(tile, _SIZE + 2 * LANES), load(tile, _SIZE + 3 * LANES)
    m0, m1, m2, m3 = s0, s1, s2, s3
    for pick in range(first, last):
        line = np.intp(picks[np.uintp(pick)]) * width
        j0 = j1 = j2 = j3 = broadcast(lines, line + _LEVEL)
        m, at = _SLOPES, _FIXED
        while m < width:
            slope = broadcast(lines, line + m)
            j0, j1 = fma(slope, load(tile, at), j0), fma(slope, load(tile, at + LANES), j1)
            j2, j3 = fma(slope, load(tile, at + 2 * LANES), j2), fma(slope, load(tile, at + 3 * LANES), j3)
            m, at = m + 1, at + TILE
        band = broadcast(lines, line + _BAND)
        s0, m0 = _tighter(s0, j0 + band, upper), _tighter(m0, j0 - band, upper)
        s1, m1 = _tighter(s1, j1 + band, upper), _tighter(m1, j1 - band, upper)
        s2, m2 = _tighter(s2, j2 + band, upper), _tighter(m2, j2 - band, upper)
        s3, m3 = _tighter(s3, j3 + band, upper), _tighter(m3, j3 - band, upper)
    return any_lane(
        _place(tile, 0, s0, m0, limit, upper)
        | _place(tile, LANES, s1, m1, limit, upper)
        | _place(tile, 2 * LANES, s2, m2, limit, upper)
        | _place(tile, 3 * LANES, s3, m3, limit, upper)
    )


@kernel(inline=True)
def _add(marks: Array, slots: Array, first: int, count: int, amount: int) -> None:
    for i in range(count):
        marks[np.uint32(slots[np.uintp(first + i)])] += amount


@kernel(inline=True)
def _fuse(table: Array, row: int, tile: Array, at: int, weight: Vec, last_weight: Vec) -> Vec:
    members = table.shape[1]
    fused = splat(0.0)
    for m in range(members - 2):
        fused += load(tile, _FIXED + (members + m) * TILE + at) * broadcast(table, row * members + m)
    fused += weight * broadcast(table, (row + 1) * members - 2)
    return fused + last_weight * broadcast(table, (row + 1) * members - 1)


@kernel(inner=True)
def _settle(
    contest: Array,
    table: Array,
    unit: int,
    steps: int,
    tile: Array,
    slots: Array,
    first: int,
    last: int,
    marks: Array,
) -> None:
    """Decide the points in doubt, from the slots at `first` up to those at `last`, one by one."""
    for at in range(0, TILE, LANES):
        slot, stop = load(tile, first + at), load(tile, last + at)
        while any_lane(slot < stop):
            weight = (slot - load(tile, _BEGIN + at)) / steps
            last_weight = (load(tile, _END + at) - 1.0 - slot) / steps
            own = _fuse(table, contest[OWN], tile, at, weight, last_weight)
            earlier, best = splat(-np.inf), own
            for row in range(contest[OWN] + 1, contest[STOP]):
                fused = _fuse(table, row, tile, at, weight, last_weight)
                best = maximum(best, fused)
                earlier = maximum(earlier, fused) if row < contest[LATER] else earlier
            tie = lowest_tie(best)
            store(tile, _NEXT, slot)
            store(
                tile, _NEXT + LANES, select((slot < stop) & (own >= tie) & (earlier < tie), slot + 1.0, slot)
            )
            _add(marks, slots, _NEXT, LANES, unit)
            _add(marks, slots, _NEXT + LANES, LANES, -unit)
            slot = minimum(slot + 1.0, stop)


@kernel
def mark_intervals(
    contests: Array,
    table: Array,
    units: Array,
    steps: int,
    rows: Array,
    offsets: Array,
    marks: Array,
    lines: Array,
    picks: Array,
    gains: Array,
    live: Array,
    order: Array,
    tile: Array,
    slots: Array,
) -> None:
    """Add each contest's intervals to the difference array `marks`.

    rows is (rows, members - 1): the fixed steps, then n. Row r owns n + 2 marks from offsets[r]. After them
    comes a copy of the last row's, which takes what the lanes past the end produce.
    """
    members = table.shape[1]
    fixed = members - 2
    _draw_lines(contests, table, units, steps, lines, gains)
    for block in range(0, len(rows), _BLOCK):
        stop = min(block + _BLOCK, len(rows))
        box = tile[_FIXED:]
        for m in range(fixed):
            least, most = steps, 0
            for r in range(block, stop):
                least, most = min(least, rows[r, m]), max(most, rows[r, m])
            box[m], box[fixed + m] = (most + least) / 2, (most - least) / 2
        count, certain = _sift(contests, lines, gains, steps, box, picks, live)
        _sort(live, count, order)

        for first in range(block, stop, TILE):
            for i in range(TILE):
                r = min(first + i, stop - 1)
                tile[_SIZE + i] = rows[r, fixed] + 1
                tile[_BEGIN + i] = _ROUNDER + offsets[min(first + i, stop)]
                tile[_END + i] = tile[_BEGIN + i] + tile[_SIZE + i]
                for m in range(fixed):
                    tile[_FIXED + m * TILE + i] = rows[r, m]
                    tile[_FIXED + (members + m) * TILE + i] = rows[r, m] / steps
            from_start = certain
            for position in range(count):
                entry = live[order[position]]
                k = entry[_CONTEST]
                limit = _BEGIN
                if entry[_LOWER] == entry[_FIRST]:
                    from_start += gains[k]
                else:
                    limit = _FROM
                    if _find_ends(lines, picks, entry[_FIRST], entry[_LOWER], tile, _END, False):
                        unit = units[contests[k, SAMPLE]]
                        _settle(contests[k], table, unit, steps, tile, slots, _MAYBE, _FROM, marks)
                    _add(marks, slots, _FROM, TILE, gains[k])
                if entry[_UPPER] != entry[_LAST]:
                    if _find_ends(lines, picks, entry[_UPPER], entry[_LAST], tile, limit, True):
                        unit = units[contests[k, SAMPLE]]
                        _settle(contests[k], table, unit, steps, tile, slots, _TO, _MAYBE, marks)
                    _add(marks, slots, _TO, TILE, -gains[k])
            _add(marks, slots, _BEGIN, TILE, from_start)


@kernel
def sum_marks(marks: Array, offsets: Array, certain: int, out: Array) -> None:
    """The counts of all rows, one row after another."""
    for r in range(len(offsets) - 1):
        total = certain
        for slot in range(np.uintp(offsets[r]), np.uintp(offsets[r + 1] - 1)):
            total += marks[slot]
            out[np.uintp(slot - np.uintp(r))] = total
