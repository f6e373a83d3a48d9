"""Branch and bound for the best weights of two or three members.

A cell is an open polygon, an open segment or a point of the weight simplex, with a list of the lines that
cross it. Samples that have none of those are right or wrong throughout, and the rest bound what the cell can
reach. A cell is cut in the middle while that shortens the lists, and otherwise along one of its lines, which
gives both sides and the part of the line between them. So optima that exist only on ties are found too.
"""

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import LANES, broadcast, fma, load, mask_bits

# A line: the sample's lead over a rival for each member; the width of a tie for each; then, read as integers
# from `tags`, the sample's share of its condition and TAG: the condition, the sample, and 1 if ties lose.
LEAD, WIDTH, SHARE, TAG = 0, 3, 6, 7
LINE = 8
FULL_SHARE = 2.0**61
CONDITION_SHIFT = 32
# A cell on the stack: its numbers of corners and dimensions, its list, the end of all lists still in use, and
# whether to cut it along a line.
CORNERS, DIMENSIONS, FIRST, LAST, USED, ALONG = range(6)
# The best cell's dimensions and corners, how many cells wait, what needs more room, and see `_sides`.
BEST_DIMENSIONS, BEST_CORNERS, WAITING, NEEDS, BLURRED = range(5)
STACK, LISTS = 1, 2

WHOLE = 3  # the "dimensions" of the closed simplex, which splits into its faces
MOST_CORNERS = 16
RING = 2 * MOST_CORNERS
MOST_CHILDREN = 7
SLACK = 1e-11

_FEW_LINES = 6
_NEARLY_HALF = 0.5 - np.pi / 400  # no line of real scores lies on such a cut


@kernel(inline=True)
def _heights(lines: Array, line: int, corners: Array, count: int, heights: Array) -> None:
    """Values at the corners whose zero is the cut: the line's lead, or without one (-1) a way to halve."""
    if count > MOST_CORNERS // 2:
        for v in range(count):
            heights[v] = _NEARLY_HALF - (v < count // 2)
    elif line >= 0:
        for v in range(count):
            lead = width = 0.0
            for m in range(3):
                lead += lines[line, LEAD + m] * corners[m, v]
                width += lines[line, WIDTH + m] * corners[m, v]
            heights[v] = lead if abs(lead) > width else 0.0
    else:
        widest = -1.0
        for m in range(3):
            low, high = 1.0, 0.0
            for v in range(count):
                low, high = min(low, corners[m, v]), max(high, corners[m, v])
            if high - low > widest:
                widest = high - low
                for v in range(count):
                    heights[v] = corners[m, v] - low - _NEARLY_HALF * widest


@kernel(inline=True)
def _cut(corners: Array, count: int, heights: Array, ring: Array) -> tuple[int, int, int]:
    """Ring the corners and the cut's ends. Returns their number, and bits for those above and below."""
    size = above = below = 0
    for v in range(count):
        w = (v + 1) % count
        here, there = heights[v], heights[w]
        for m in range(3):
            ring[m, size] = corners[m, v]
        above |= (here > 0) << size
        below |= (here < 0) << size
        size += 1
        if (count > 2 or w) and min(here, there) < 0 < max(here, there):
            for m in range(3):
                ring[m, size] = there / (there - here) * corners[m, v] + here / (here - there) * corners[m, w]
            size += 1
    return size, above, below


@kernel(inline=True)
def _sides(lines: Array, tags: Array, listed: Array, ring: Array, size: int, seen: Array) -> bool:
    """For each listed line: bits for the ring's points where the sample leads and trails, its tag and share.

    True if some lead is about as large as a tie is wide: too large for rounding, too small to be clear.
    """
    blurred = 0
    for i in range(len(listed)):
        line = listed[i]
        at = np.intp(line) * LINE
        above = below = v = 0
        while v < size:
            a, b, c = load(ring, v), load(ring, RING + v), load(ring, 2 * RING + v)
            lead = fma(
                a, broadcast(lines, at), fma(b, broadcast(lines, at + 1), c * broadcast(lines, at + 2))
            )
            width = c * broadcast(lines, at + WIDTH + 2)
            width = fma(a, broadcast(lines, at + WIDTH), fma(b, broadcast(lines, at + WIDTH + 1), width))
            above |= mask_bits(lead > width) << v
            below |= mask_bits(lead < -width) << v
            blurred |= mask_bits(abs(abs(lead) - 2.0 * width) < 1.99 * width) << v
            v += LANES
        seen[i, 0], seen[i, 1], seen[i, 2], seen[i, 3] = above, below, tags[line, TAG], tags[line, SHARE]
    seen[len(listed), 2] = 1 << 62
    return blurred & (1 << size) - 1 != 0


@kernel(inline=True)
def _narrow(listed: Array, seen: Array, points: int, out: Array, tally: Array) -> int:
    """List the lines that cross the cell with these points of the ring, and return their number.

    Adds to each condition's shares that are surely right (tally[0]) and open (tally[1]).
    """
    count = kept = lost = sure = possible = 0  # lost and last are masks of all bits or none
    for i in range(len(listed)):
        leads, trails, tag = -(seen[i, 0] & points) >> 63, -(seen[i, 1] & points) >> 63, seen[i, 2]
        out[np.uintp(count)] = listed[i]
        lost |= ~leads & (trails | -(tag & 1))
        change = tag ^ seen[np.uintp(i + 1), 2]
        last = (1 - change) >> 63
        count = kept + ((count - kept - (leads & trails)) & ~lost)
        share = seen[i, 3] & last & ~lost
        sure += share & (count - kept - 1) >> 63
        possible += share
        kept += (count - kept) & last
        lost &= ~last
        if change >> CONDITION_SHIFT:
            tally[0, tag >> CONDITION_SHIFT] += sure / FULL_SHARE
            tally[1, tag >> CONDITION_SHIFT] += (possible - sure) / FULL_SHARE
            sure = possible = 0
    return count


@kernel(inline=True)
def _share(tally: Array, luck: float) -> float:
    """The lowest share among the conditions if this part of the open samples is right."""
    least = np.inf
    for condition in range(tally.shape[1]):
        least = min(least, tally[0, condition] + luck * tally[1, condition])
    return least


@kernel(inline=True)
def _beats(bound: float, dimensions: int, best: Array, state: Array) -> bool:
    """Among equally good cells, one of more dimensions is better."""
    return bound > best[0] + (-SLACK if dimensions > state[BEST_DIMENSIONS] else SLACK)


@kernel
def branch_and_bound(
    lines: Array,
    tags: Array,
    lists: Array,
    cells: Array,
    corners: Array,
    tallies: Array,
    order: Array,
    seen: Array,
    ring: Array,
    state: Array,
    best: Array,
    budget: int,
) -> None:
    """Work off the stack for about `budget` lines, or until state[NEEDS] asks for room.

    The stack is order[:state[WAITING]], of rows in cells, corners (cells, 3, MOST_CORNERS) and tallies
    (cells, 2, conditions); the rest of `order` is the free rows. The share to maximise is the lowest of the
    conditions'. best[0] is the best share so far and corners[-1], which is not in `order`, holds its cell.
    """
    while state[WAITING] and budget > 0:
        top = state[WAITING] - 1
        parent = order[top]
        count, dimensions, used = cells[parent, CORNERS], cells[parent, DIMENSIONS], cells[parent, USED]
        listed = lists[cells[parent, FIRST] : cells[parent, LAST]]
        budget -= len(listed) + tallies.shape[2] + 20
        if not _beats(_share(tallies[parent], 1.0), dimensions, best, state):
            state[WAITING] = top
            continue
        if not len(listed) and dimensions < WHOLE:
            state[BEST_DIMENSIONS], state[BEST_CORNERS], state[WAITING] = dimensions, count, top
            best[0] = _share(tallies[parent], 1.0)
            for v in range(count):
                for m in range(3):
                    corners[len(corners) - 1, m, v] = corners[parent, m, v]
            continue
        if top + MOST_CHILDREN >= len(order):
            state[NEEDS] = STACK
            return
        if used + (MOST_CHILDREN if dimensions == WHOLE else 3) * len(listed) >= len(lists):
            state[NEEDS] = LISTS
            return

        along = bool(cells[parent, ALONG]) and count <= MOST_CORNERS // 2
        pick = budget * 40503 % len(listed) if along else 0
        heights = ring[3]
        _heights(lines, np.intp(listed[pick]) if along else -1, corners[parent], count, heights)
        if dimensions == WHOLE:
            heights[0] = heights[1] = heights[2] = 0.0
        size, above, below = _cut(corners[parent], count, heights, ring)
        state[BLURRED] |= _sides(lines, tags, listed, ring, size, seen)
        if along:
            seen[pick, 0], seen[pick, 1] = above, below
        everything = (1 << size) - 1

        waiting = top + 1
        for child in range(everything if dimensions == WHOLE else 2 + along):
            points = everything & ~(below if child == 0 else above if child == 1 else above | below)
            row = order[waiting]
            if dimensions == WHOLE:
                points = child + 1
            found = 0
            for v in range(size):
                if points >> v & 1:
                    for m in range(3):
                        corners[row, m, found] = ring[m, v]
                    found += 1
            own = min(found - 1, dimensions - (child == 2 and dimensions < WHOLE))
            for condition in range(tallies.shape[2]):
                tallies[row, 0, condition], tallies[row, 1, condition] = tallies[parent, 0, condition], 0.0
            crossing = _narrow(listed, seen, points, lists[used:], tallies[row])
            if found and _beats(_share(tallies[row], 1.0), own, best, state):
                cells[row, CORNERS], cells[row, DIMENSIONS] = found, own
                cells[row, FIRST], cells[row, LAST] = used, used + crossing
                stuck = dimensions < WHOLE and crossing > 0.95 * len(listed)
                cells[row, ALONG] = crossing <= _FEW_LINES or (stuck and not along)
                used += crossing
                at = waiting
                while at > top + 1 and _share(tallies[order[at - 1]], 0.5) > _share(tallies[row], 0.5):
                    order[at], order[at - 1] = order[at - 1], order[at]
                    at -= 1
                waiting += 1
        for at in range(top + 1, waiting):
            order[at - 1] = order[at]
            cells[order[at], USED] = used
        order[waiting - 1], state[WAITING] = parent, waiting - 1
