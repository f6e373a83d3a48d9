"""Branch and bound for the best weights of two or three members.

A cell of the simplex (see `simplex_cells`) carries the list of lines that cross it. Samples with no such line
are right or wrong throughout, and counting all the others as right bounds what the cell can reach. A cell
whose bound cannot beat the best so far is dropped; one without lines is the new best; any other is cut.

A cell is cut in half while that shortens the lists, and otherwise along one of its lines, which gives both
sides and the part of the line between them. So optima that exist only on ties are found too.
"""

from typing import NamedTuple

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.weights.simplex_cells import (
    MOST_CORNERS,
    OPEN,
    SURE,
    Cut,
    cut_along,
    cut_in_half,
    draw_outline,
    find_signs,
    keep_crossing,
)

SAME_SHARE = 1e-11  # shares closer than this differ by rounding alone

_CELL = np.dtype(
    [
        ("corners", "f8", (3, MOST_CORNERS)),
        ("corner_count", "i8"),
        ("dimensions", "i8"),
        ("first", "i8"),  # its lines are Stack.lists[first:stop]
        ("stop", "i8"),
        ("lists_end", "i8"),  # when its turn comes, the lists are free from here
        ("cut_on_line", "?"),
    ],
    align=True,
)
_PROGRESS = np.dtype([("waiting", "i8"), ("best_share", "f8"), ("best", _CELL), ("blurred", "?")], align=True)

# The "dimensions" of the first cell, the closed simplex. It splits into its inside, edges and corners.
_CLOSED = 3
_MOST_CHILDREN = 7
_FEW_LINES = 6
_HARDLY_SHORTER = 0.95
_CELL_COST = 20  # the fixed work for a cell, in lines
_SCRAMBLE = 40503  # 2**16 / the golden ratio: Knuth's multiplicative hash

# Why `branch_and_bound` returns.
PAUSED, LISTS_FULL, STACK_FULL = range(3)


class Stack(NamedTuple):
    """The cells that wait to be cut, most promising on top."""

    cells: Array  # of _CELL
    tallies: Array  # (cells, 2, conditions)
    order: Array  # indices of the waiting cells from the bottom up, then of the free ones
    lists: Array  # indices of lines
    progress: Array  # (1,) of _PROGRESS


def new_stack(size: int, members: int, lines: int, always_right: Array) -> Stack:
    """A stack that holds the closed simplex, given the share of each condition that is always right."""
    cells, tallies = np.zeros(size, _CELL), np.ones((size, 2, len(always_right)))
    cells["corners"][0, :, :3] = np.eye(3)
    cells["corner_count"][0], cells["dimensions"][0] = members, _CLOSED
    cells["stop"][0] = cells["lists_end"][0] = lines
    tallies[0, SURE] = always_right
    lists = np.empty((_MOST_CHILDREN + 2) * lines + 1, np.uint32)
    lists[:lines] = np.arange(lines)
    progress = np.zeros(1, _PROGRESS)
    progress["waiting"], progress["best"]["dimensions"] = 1, -1
    return Stack(cells, tallies, np.arange(size), lists, progress)


@kernel(inline=True)
def _share(tally: Array, part_of_open: float) -> float:
    """The lowest share among the conditions if this part of the open samples is right. 1 gives the bound."""
    least = np.inf
    for condition in range(tally.shape[1]):
        least = min(least, tally[SURE, condition] + part_of_open * tally[OPEN, condition])
    return least


@kernel(inline=True)
def _can_win(tally: Array, dimensions: int, progress: np.void) -> bool:
    """Whether a cell may beat the best so far. Among equally good cells, one of more dimensions is better."""
    if dimensions > progress["best"]["dimensions"]:
        return _share(tally, 1.0) > progress["best_share"] - SAME_SHARE
    return _share(tally, 1.0) > progress["best_share"] + SAME_SHARE


@kernel(inline=True)
def _copy_corners(outline: Array, points: int, chosen: int, corners: Array) -> int:
    """Make the points whose bits are set in `chosen` a cell's corners. Returns their number."""
    count = 0
    for point in range(points):
        if chosen >> point & 1:
            for m in range(3):
                corners[m, count] = outline[m, point]
            count += 1
    return count


@kernel(inline=True)
def _sort_in(stack: Stack, lowest: int, at: int) -> None:
    """Let the cell at this place in the stack sink below those, from `lowest` up, that promise more."""
    order = stack.order
    promise = _share(stack.tallies[order[at]], 0.5)
    while at > lowest and _share(stack.tallies[order[at - 1]], 0.5) > promise:
        order[at], order[at - 1] = order[at - 1], order[at]
        at -= 1


@kernel(inline=True)
def _split_top(lines: Array, stack: Stack, cut: Cut, seed: int) -> None:
    """Replace the top cell by those of its parts that can win."""
    cells, tallies, order, progress = stack.cells, stack.tallies, stack.order, stack.progress[0]
    top = progress.waiting - 1
    parent_index = order[top]
    parent = cells[parent_index]
    listed, closed = stack.lists[parent.first : parent.stop], parent.dimensions == _CLOSED

    on_line = parent.cut_on_line and parent.corner_count <= MOST_CORNERS // 2
    pick = seed * _SCRAMBLE % len(listed) if on_line else 0
    if closed:
        cut.heights[0] = cut.heights[1] = cut.heights[2] = 0.0
    elif on_line:
        cut_along(lines[listed[pick]], parent.corners, parent.corner_count, cut.heights)
    else:
        cut_in_half(parent.corners, parent.corner_count, cut.heights)
    points, above, below = draw_outline(parent.corners, parent.corner_count, cut)
    progress.blurred |= find_signs(lines, listed, points, cut)
    if on_line:  # whatever rounding says, the ends of the cut lie on its line
        cut.signs[pick].leads, cut.signs[pick].trails = above, below

    all_points = (1 << points) - 1
    children = all_points if closed else 3 if on_line else 2
    waiting, lists_end = top + 1, parent.lists_end
    for number in range(children):
        if closed:  # each set of its corners spans a face
            chosen, most_dimensions = number + 1, 2
        elif number < 2:  # one side, with the ends of the cut
            chosen, most_dimensions = all_points & ~(above if number else below), parent.dimensions
        else:  # the cut itself
            chosen, most_dimensions = all_points & ~(above | below), parent.dimensions - 1
        child, tally = cells[order[waiting]], tallies[order[waiting]]
        child.corner_count = _copy_corners(cut.outline, points, chosen, child.corners)
        child.dimensions = min(child.corner_count - 1, most_dimensions)
        for condition in range(tally.shape[1]):
            tally[SURE, condition], tally[OPEN, condition] = tallies[parent_index, SURE, condition], 0.0
        crossing = keep_crossing(listed, cut, chosen, stack.lists[lists_end:], tally)
        if child.corner_count and _can_win(tally, child.dimensions, progress):
            child.first, child.stop = lists_end, lists_end + crossing
            halving_failed = not closed and not on_line and crossing > _HARDLY_SHORTER * len(listed)
            child.cut_on_line = crossing <= _FEW_LINES or halving_failed
            lists_end += crossing
            _sort_in(stack, top + 1, waiting)
            waiting += 1

    # The children move down into the parent's place, and its cell is free.
    for at in range(top + 1, waiting):
        order[at - 1] = order[at]
        cells[order[at]].lists_end = lists_end
    order[waiting - 1], progress.waiting = parent_index, waiting - 1


@kernel
def branch_and_bound(lines: Array, stack: Stack, cut: Cut, budget: int) -> int:
    """Work off the stack for about `budget` lines, maximising the lowest of the conditions' shares.

    Returns PAUSED, or what needs more room before the next call. The search is over when no cell waits.
    """
    progress = stack.progress[0]
    while progress.waiting and budget > 0:
        index = stack.order[progress.waiting - 1]
        cell, tally = stack.cells[index], stack.tallies[index]
        crossing, closed = cell.stop - cell.first, cell.dimensions == _CLOSED
        budget -= crossing + tally.shape[1] + _CELL_COST
        if not _can_win(tally, cell.dimensions, progress):
            progress.waiting -= 1
        elif not crossing and not closed:
            progress.best, progress.best_share = cell, _share(tally, 1.0)
            progress.waiting -= 1
        elif progress.waiting + _MOST_CHILDREN > len(stack.order):
            return STACK_FULL
        elif cell.lists_end + (_MOST_CHILDREN if closed else 3) * crossing >= len(stack.lists):
            return LISTS_FULL
        else:
            _split_top(lines, stack, cut, budget)
    return PAUSED
