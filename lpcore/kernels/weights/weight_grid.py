"""Count the samples that linear fusion gets right at every point of a grid of weights.

A row of the grid fixes the steps of all members but the last two, which share the remaining n as (j, n - j).
Against one rival a sample is right on one side of a line, so against all on an interval of j: its two ends go
into a difference array, and prefix sums give the counts. Lanes are rows.

A line is known to within a narrow band. Grid points inside it, such as exact ties, are decided by the very
sums that `linear_decisions` makes.
"""

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import (
    LANES,
    Vec,
    aligned,
    any_lane,
    broadcast,
    fma,
    load,
    mask_bits,
    maximum,
    minimum,
    padded,
    select,
    splat,
    store,
)
from lpcore.kernels.weights.combine import TIE, lowest_tie
from lpcore.kernels.weights.rivals import CLEAR, EARLIER, SAMPLE, SCORES, TINY

TILE = 4 * LANES
# Lines are sifted once for this many rows: most pass by a block without crossing it.
_BLOCK = 64
_MOST_WORK = 10**8
# Adding this rounds to an integer, which then stands in the low bits. "Slots" below are stored that way.
_ROUNDER = 2.0**52

# A tile holds, for each of its rows: the slots of j = 0 and j = n + 1; the slots where a sample is surely
# right from and to, and possibly so; n + 1; then the fixed steps, and after them the same as weights.
_BEGIN, _END, _FROM, _TO, _MAYBE, _NEXT, _SIZE, _FIXED = range(0, 8 * TILE, TILE)
# A duel's line: j + 1/2 at fixed steps of 0, the band's half width (negative at an upper end), slopes.
_LEVEL, _BAND, _SLOPES = range(3)
# What a line does to a block, in a form that can be summed: bound it from below or above, or shut it out.
_BITS = 17  # a call takes fewer than 2**17 duels
_COUNT = 2**_BITS - 1
_BELOW, _ABOVE, _SHUT = 1, 2**_BITS, 2 ** (2 * _BITS)
# A contest that crosses a block: its sample, and its ranges in the lists of lower and upper ends.
_CONTEST, _SAMPLE, _LOWER, _LOWER_STOP, _UPPER, _UPPER_STOP, _KEY, _ENTRY = range(8)
_SORTED = 6
_KEYS = _SORTED**2


def new_scratch(edges: Array, members: int) -> tuple[Array, ...]:
    """The last arguments of `mark_intervals`."""
    duels = padded(int(edges[-1])) + LANES
    tile = aligned((_FIXED // TILE + 2 * members) * TILE)
    return (
        aligned(members + 1, duels, zeroed=False),
        np.empty((duels, members)),
        np.empty(duels, np.int64),
        np.empty((2, duels), np.uint32),
        np.empty((2, len(edges), _ENTRY), np.uint32),
        np.empty(_KEYS + 1, np.uint32),
        tile,
        tile.view(np.uint64),
    )


@kernel(inner=True)
def _draw_lines(duels: Array, count: int, steps: int, columns: Array, lines: Array, gains: Array) -> None:
    """Write each duel's line as a column and as a row. A sample gains nothing where a shadow beats it."""
    members, stride, width = lines.shape[1], duels.shape[1], columns.shape[1]
    for first in range(0, count, LANES):
        own, rival = SCORES * stride + first, (SCORES + members) * stride + first
        earlier = load(duels, EARLIER * stride + first) != 0.0
        lowest = highest = size = splat(0.0)
        apart = earlier & ~earlier
        for at in range(0, members * stride, stride):
            mine, other = load(duels, own + at), load(duels, rival + at)
            lowest, highest, size = minimum(lowest, mine), maximum(highest, mine), maximum(size, abs(other))
            apart |= select(earlier, mine - other, other - mine) > TIE / 10 * maximum(abs(mine) - TINY, 0.0)
        # A shadow is a rival that, at all weights, either ties or does what its index does in a tie. It needs
        # no line, whose band could cover the grid.
        shadow = ~apart & ((lowest == 0.0) | (highest == 0.0))
        scale = 1.0 / (maximum(size, maximum(highest, -lowest)) + TINY)
        at = (members - 1) * stride
        last = load(duels, own + at) * scale - load(duels, rival + at) * scale
        rise = load(duels, own + at - stride) * scale - load(duels, rival + at - stride) * scale - last
        run = select(shadow, 0.0, 1.0 / select(abs(rise) > CLEAR, rise, CLEAR))
        store(columns, _LEVEL * width + first, select(shadow, -1.0, 0.5) - steps * last * run)
        store(columns, _BAND * width + first, select(shadow, CLEAR, 3 * CLEAR * steps * run))
        for m in range(members - 2):
            lead = load(duels, own + m * stride) * scale - load(duels, rival + m * stride) * scale
            store(columns, (_SLOPES + m) * width + first, (last - lead) * run)
        beaten = mask_bits(shadow & earlier)
        if beaten:
            for i in range(min(LANES, count - first)):
                gains[int(duels[SAMPLE, first + i])] *= ~beaten >> i & 1
    for m in range(members):
        for line in range(count):
            lines[line, m] = columns[m, line]


@kernel(inner=True)
def _sift(columns: Array, count: int, steps: int, box: Array, running: Array, picks: Array) -> None:
    """List the lower and upper ends that cross a box: the middles, then half widths, of the fixed steps.

    running[i] sums what the lines before i do to it.
    """
    members, width = len(columns) - 1, columns.shape[1]
    for first in range(0, count, LANES):
        middle, band = load(columns, _LEVEL * width + first) - 0.5, load(columns, _BAND * width + first)
        from_start = from_end = 2.0 * abs(band)
        room = splat(steps)
        for m in range(members - 2):
            slope = load(columns, (_SLOPES + m) * width + first)
            middle, room = fma(slope, broadcast(box, 2 * m), middle), room - broadcast(box, 2 * m)
            from_start = fma(abs(slope), broadcast(box, 2 * m + 1), from_start)
            from_end = fma(abs(slope + 1.0), broadcast(box, 2 * m + 1), from_end)
        before, after = middle + from_start < 0.0, middle - from_end > room
        lower = select(before, 0.0, select(after, _SHUT, _BELOW))
        store(
            columns,
            members * width + first,
            select(band > 0.0, lower, select(after, 0.0, select(before, _SHUT, _ABOVE))),
        )
    total = running[0] = 0
    for line in range(count):
        picks[0, np.uintp(total & _COUNT)] = picks[1, np.uintp(total >> _BITS & _COUNT)] = line
        total += int(columns[members, line])
        running[line + 1] = total


@kernel(inner=True)
def _enter(
    edges: Array, duels: Array, gains: Array, running: Array, live: Array, heads: Array
) -> tuple[int, int]:
    """Put the contests that cross the block into live[1], by their numbers of lines, for predictable loops.

    Returns how many they are, and the summed gains of those that are right throughout.
    """
    count = certain = 0
    for key in range(_KEYS + 1):
        heads[key] = 0
    for k in range(len(edges) - 1):
        first, last = running[np.uintp(edges[k])], running[np.uintp(edges[k + 1])]
        key = min((last - first) & _COUNT, _SORTED - 1) * _SORTED
        key += min((last - first) >> _BITS & _COUNT, _SORTED - 1)
        at, sample = np.uintp(count), np.uintp(np.intp(duels[SAMPLE, np.uintp(edges[k])]))
        live[0, at, _CONTEST], live[0, at, _SAMPLE], live[0, at, _KEY] = k, sample, key
        live[0, at, _LOWER], live[0, at, _LOWER_STOP] = first & _COUNT, last & _COUNT
        live[0, at, _UPPER], live[0, at, _UPPER_STOP] = (
            first >> _BITS & _COUNT,
            last >> _BITS & _COUNT,
        )
        count += (key > 0) & (last - first < _SHUT)
        certain += gains[sample] * (last == first)
    for k in range(count):
        heads[live[0, k, _KEY] + np.uintp(1)] += 1
    for key in range(_KEYS):
        heads[key + 1] += heads[key]
    for k in range(count):
        at = heads[live[0, k, _KEY]]
        heads[live[0, k, _KEY]] = at + 1
        for field in range(_KEY):
            live[1, at, field] = live[0, k, field]
    return count, certain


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
        line = np.intp(picks[np.uintp(upper), np.uintp(pick)]) * width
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
def _fuse(duels: Array, first: int, tile: Array, at: int) -> Vec:
    members = (len(duels) - SCORES) // 2
    fused = splat(0.0)
    for m in range(members):
        fused += load(tile, _FIXED + (members + m) * TILE + at) * broadcast(duels, first + m * duels.shape[1])
    return fused


@kernel(inner=True)
def _settle(
    duels: Array, contest: Array, unit: int, steps: int, tile: Array, slots: Array, upper: bool, marks: Array
) -> int:
    """Decide the points in doubt at one end of the intervals, one by one. Returns how much work that was."""
    work = 0
    members, stride = (len(duels) - SCORES) // 2, duels.shape[1]
    last_weight = _FIXED + (2 * members - 1) * TILE
    for at in range(0, TILE, LANES):
        slot, stop = (
            load(tile, (_TO if upper else _MAYBE) + at),
            load(tile, (_MAYBE if upper else _FROM) + at),
        )
        while any_lane(slot < stop):
            store(tile, last_weight - TILE + at, (slot - load(tile, _BEGIN + at)) / steps)
            store(tile, last_weight + at, (load(tile, _END + at) - 1.0 - slot) / steps)
            own = _fuse(duels, SCORES * stride + contest[0], tile, at)
            earlier, best = splat(-np.inf), own
            for duel in range(contest[0], contest[1]):
                fused = _fuse(duels, (SCORES + members) * stride + duel, tile, at)
                best = maximum(best, fused)
                earlier = select(
                    broadcast(duels, EARLIER * stride + duel) != 0.0, maximum(earlier, fused), earlier
                )
            right = (slot < stop) & (own >= lowest_tie(best)) & (earlier < lowest_tie(best))
            store(tile, _NEXT, slot)
            store(tile, _NEXT + LANES, select(right, slot + 1.0, slot))
            _add(marks, slots, _NEXT, LANES, unit)
            _add(marks, slots, _NEXT + LANES, LANES, -unit)
            slot = minimum(slot + 1.0, stop)
            work += members * (2 + contest[1] - contest[0])
    return work


@kernel
def mark_intervals(
    edges: Array,
    duels: Array,
    units: Array,
    gains: Array,
    steps: int,
    rows: Array,
    begins: Array,
    marks: Array,
    columns: Array,
    lines: Array,
    running: Array,
    picks: Array,
    live: Array,
    heads: Array,
    tile: Array,
    slots: Array,
) -> int:
    """Add each contest's intervals to the difference array `marks`. gains is a copy of the samples' units.

    rows is (rows, members - 1), padded to whole tiles: the fixed steps, then n. Row r owns n + 2 marks from
    begins[r]. Returns how many rows are done: all, unless very many points were in doubt.
    """
    members = lines.shape[1]
    fixed, work = members - 2, 0
    _draw_lines(duels, edges[len(edges) - 1], steps, columns, lines, gains)
    for block in range(0, len(rows), _BLOCK):
        stop = min(block + _BLOCK, len(rows))
        for m in range(fixed):
            least, most = steps, 0
            for r in range(block, stop):
                least, most = min(least, rows[r, m]), max(most, rows[r, m])
            tile[2 * m], tile[2 * m + 1] = (most + least) / 2, (most - least) / 2
        _sift(columns, edges[len(edges) - 1], steps, tile, running, picks)
        count, certain = _enter(edges, duels, gains, running, live, heads)

        for first in range(block, stop, TILE):
            for i in range(TILE):
                tile[_SIZE + i] = rows[first + i, fixed] + 1
                tile[_BEGIN + i] = _ROUNDER + begins[first + i]
                tile[_END + i] = tile[_BEGIN + i] + tile[_SIZE + i]
                for m in range(fixed):
                    tile[_FIXED + m * TILE + i] = rows[first + i, m]
                    tile[_FIXED + (members + m) * TILE + i] = rows[first + i, m] / steps
            from_start = certain
            for k in range(count):
                entry = live[1, k]
                gain, limit = gains[entry[_SAMPLE]], _BEGIN
                if entry[_LOWER] == entry[_LOWER_STOP]:
                    from_start += gain
                else:
                    limit = _FROM
                    if _find_ends(lines, picks, entry[_LOWER], entry[_LOWER_STOP], tile, _END, False):
                        contest, unit = edges[entry[_CONTEST] :], units[entry[_SAMPLE]]
                        work += _settle(duels, contest, unit, steps, tile, slots, False, marks)
                    _add(marks, slots, _FROM, TILE, gain)
                if entry[_UPPER] != entry[_UPPER_STOP]:
                    if _find_ends(lines, picks, entry[_UPPER], entry[_UPPER_STOP], tile, limit, True):
                        contest, unit = edges[entry[_CONTEST] :], units[entry[_SAMPLE]]
                        work += _settle(duels, contest, unit, steps, tile, slots, True, marks)
                    _add(marks, slots, _TO, TILE, -gain)
            _add(marks, slots, _BEGIN, TILE, from_start)
            if work > _MOST_WORK:
                return first + TILE
    return len(rows)


@kernel
def sum_marks(marks: Array, offsets: Array, certain: int, out: Array) -> None:
    """The counts of all rows, one row after another."""
    for r in range(len(offsets) - 1):
        total = certain
        for slot in range(np.uintp(offsets[r]), np.uintp(offsets[r + 1] - 1)):
            total += marks[slot]
            out[np.uintp(slot - np.uintp(r))] = total
