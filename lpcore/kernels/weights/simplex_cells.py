"""Cells of the simplex of three weights, and the lines on which samples change between right and wrong.

A cell is an open polygon, an open segment or a point, given by its corners. Each pair of a sample and a
competitor has a line on which its margin is zero. A margin is linear, so its signs at the corners say whether
the sample leads in all of the cell, trails in all of it, or has a line that crosses it.
"""

from typing import NamedTuple

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import LANES, Vec, aligned, fma, load, mask_bits

MOST_CORNERS = 16
FULL_SHARE = 2.0**61  # shares are integers, so that their sums are exact

_OWNER = [("share", "i8"), ("sample", "i4"), ("condition", "i2"), ("loses_ties", "?")]
# Each member's margin and the width of a tie for it; then the sample's share of its condition, and so on.
LINE = np.dtype([("margin", "f8", 3), ("tie", "f8", 3), *_OWNER], align=True)
# Bits for the points of an outline at which a line's sample leads, and trails.
_SIGNS = np.dtype([("leads", "i8"), ("trails", "i8"), *_OWNER], align=True)

# A tally is (2, conditions): the share that is right in all of a cell, and the share that is in a part of it.
SURE, OPEN = range(2)

_MOST_POINTS = 2 * MOST_CORNERS
_NEARLY_HALF = 0.5 - np.pi / 400  # no line of real scores lies on such a cut


class Cut(NamedTuple):
    """Scratch for the cut of one cell."""

    heights: Array  # a value for each corner, which is zero on the cut
    outline: Array  # (3, points) the corners and the two ends of the cut, in order
    signs: Array  # (lines + 1,) of _SIGNS


def new_cut(lines: int) -> Cut:
    return Cut(np.zeros(MOST_CORNERS), aligned(3, _MOST_POINTS), np.empty(lines + 1, _SIGNS))


@kernel(inline=True)
def cut_along(line: np.void, corners: Array, count: int, heights: Array) -> None:
    """Set the heights to the line's margins."""
    for corner in range(count):
        margin = tie = 0.0
        for m in range(3):
            margin += line["margin"][m] * corners[m, corner]
            tie += line["tie"][m] * corners[m, corner]
        heights[corner] = margin if abs(margin) > tie else 0.0


@kernel(inline=True)
def cut_in_half(corners: Array, count: int, heights: Array) -> None:
    """Set the heights so as to halve the cell's widest range of a weight, or its corners if they are many."""
    if count > MOST_CORNERS // 2:
        for corner in range(count):
            heights[corner] = _NEARLY_HALF - 1 if corner < count // 2 else _NEARLY_HALF
        return
    widest = -1.0
    for m in range(3):
        low, high = 1.0, 0.0
        for corner in range(count):
            low, high = min(low, corners[m, corner]), max(high, corners[m, corner])
        if high - low > widest:
            widest = high - low
            for corner in range(count):
                heights[corner] = corners[m, corner] - low - _NEARLY_HALF * widest


@kernel(inline=True)
def draw_outline(corners: Array, count: int, cut: Cut) -> tuple[int, int, int]:
    """Fill cut.outline. Returns its number of points, and bits for those above and below the cut."""
    points = above = below = 0
    for corner in range(count):
        following = (corner + 1) % count
        here, there = cut.heights[corner], cut.heights[following]
        for m in range(3):
            cut.outline[m, points] = corners[m, corner]
        above |= (here > 0) << points
        below |= (here < 0) << points
        points += 1
        is_edge = count > 2 or following > 0  # a segment has no second edge that leads back
        if is_edge and min(here, there) < 0 < max(here, there):
            near, far = there / (there - here), here / (here - there)
            for m in range(3):
                cut.outline[m, points] = near * corners[m, corner] + far * corners[m, following]
            points += 1
    return points, above, below


@kernel(inline=True)
def _at_points(coefficients: Array, outline: Array, first: int) -> Vec:
    total = load(outline, 2 * _MOST_POINTS + first) * coefficients[2]
    total = fma(load(outline, _MOST_POINTS + first), coefficients[1], total)
    return fma(load(outline, first), coefficients[0], total)


@kernel(inline=True)
def find_signs(lines: Array, listed: Array, points: int, cut: Cut) -> bool:
    """Fill cut.signs for the listed lines. Lanes are points of the outline.

    True if some margin is about as large as a tie is wide: too large for rounding, too small to be clear.
    """
    blurred = 0
    for i in range(len(listed)):
        line, signs = lines[listed[i]], cut.signs[i]
        leads = trails = first = 0
        while first < points:
            margin, tie = (
                _at_points(line.margin, cut.outline, first),
                _at_points(line.tie, cut.outline, first),
            )
            leads |= mask_bits(margin > tie) << first
            trails |= mask_bits(margin < -tie) << first
            blurred |= mask_bits(abs(abs(margin) - 2.0 * tie) < 1.99 * tie) << first  # 0.01 to 3.99 ties
            first += LANES
        signs.leads, signs.trails, signs.share = leads, trails, line.share
        signs.sample, signs.condition, signs.loses_ties = line.sample, line.condition, line.loses_ties
    after_last = cut.signs[len(listed)]
    after_last.sample = after_last.condition = -1
    return (blurred & ((1 << points) - 1)) != 0


@kernel(inline=True)
def _mask(condition: bool) -> int:
    """All bits or none. `x & _mask(c)` is `x if c else 0`, with no branch for the processor to guess."""
    return -int(condition)


@kernel(inline=True)
def keep_crossing(listed: Array, cut: Cut, corners: int, out: Array, tally: Array) -> int:
    """List the lines that cross the cell whose corners are these bits of the outline. Returns their number.

    A sample's lines stand together. If it loses against one competitor in all of the cell, all its lines are
    dropped. Otherwise its share goes into the tally: as sure if no line is left, and else as open.
    """
    count = 0  # lines in `out`
    finished = 0  # those of them that belong to earlier samples
    lost = sure = possible = 0
    for i in range(len(listed)):
        signs, following = cut.signs[i], cut.signs[np.uintp(i + 1)]
        leads, trails = _mask(signs.leads & corners != 0), _mask(signs.trails & corners != 0)
        lost |= ~leads & (trails | _mask(signs.loses_ties))
        out[np.uintp(count)] = listed[i]
        crossing = (count - finished + (leads & trails & 1)) & ~lost  # of this sample
        count = finished + crossing

        sample_ends = _mask(signs.sample != following.sample)
        share = signs.share & sample_ends & ~lost
        possible += share
        sure += share & _mask(crossing == 0)
        finished += crossing & sample_ends
        lost &= ~sample_ends
        if signs.condition != following.condition:
            tally[SURE, signs.condition] += sure / FULL_SHARE
            tally[OPEN, signs.condition] += (possible - sure) / FULL_SHARE
            sure = possible = 0
    return count
