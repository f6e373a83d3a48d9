"""The grid of weights, in lexicographic order, and the counts on one slab of its rows."""

import math
import threading
from collections import defaultdict
from functools import cached_property

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.kernels.simd.vector import padded
from lpcore.kernels.weights.grid_boundaries import new_block, new_boundaries
from lpcore.kernels.weights.marks import sum_marks
from lpcore.kernels.weights.weight_grid import TILE, Rows, mark_intervals, new_row_tile
from lpcore.parallel import run_blocks
from lpcore.weights.samples import Labelled
from lpcore.weights.scores import Selection, size_of, split

# A slab is the part of a grid that is counted in one pass over the samples. Its counts should fit the
# last-level cache, and its rows should be enough to pay for the pass.
_SLAB_POINTS = 1 << 21
_SLAB_ROWS = 16384
_SLAB_ROWS_TIMES_SAMPLES = 1 << 23
# Sorting rows into boxes pays with more samples than this, and with up to so many members.
_SAMPLES_WORTH_BOXES = 200
_MOST_BOXED = 12


def grid_size(steps: int, members: int) -> int:
    """The number of ways to share the steps among the members. With one member less, the number of rows."""
    return math.comb(steps + max(members - 1, 0), steps)


class Grid:
    """All ways to share `steps` among the members. A row's points differ in the last two members only."""

    def __init__(self, steps: int, members: int, samples: int) -> None:
        self.steps, self.members = steps, members
        self.size, self.rows = grid_size(steps, members), grid_size(steps, members - 1)
        enough_rows = max(_SLAB_ROWS, _SLAB_ROWS_TIMES_SAMPLES // samples)
        self.slab_rows = max(1, min(enough_rows, _SLAB_POINTS // max(steps + 2, members)))
        self.slabs = math.ceil(self.rows / self.slab_rows)
        self.boxed = 3 < members <= _MOST_BOXED and samples > _SAMPLES_WORTH_BOXES

    @cached_property
    def _ways(self) -> list[Array]:
        """[k][n + 1] is the number of ways to share n steps among k + 1 members; [k][0] is 0."""
        ways = [np.minimum(np.arange(self.steps + 2), 1)]
        while len(ways) < self.members:
            ways.append(np.cumsum(ways[-1]))
        return ways

    def shares(self, indices: Array, members: int | None = None) -> Array:
        """The steps (indices, members) of the points at these indices. With one member less: of the rows.

        Counted from the end, the points in which a member leaves fewer steps to the later ones come first.
        So a look-up among the numbers of such points gives each member's share in turn.
        """
        members = members or self.members
        out = np.empty((len(indices), members), np.int64)
        left: Array | int = self.steps
        from_end = self._ways[members - 1][-1] - 1 - indices
        for m in range(members - 1):
            ways = self._ways[members - 1 - m]
            rest = from_end if m == members - 2 else np.searchsorted(ways, from_end, "right") - 1
            out[:, m] = left - rest
            left, from_end = rest, from_end - ways[rest]
        out[:, -1] = left
        return out

    def weights(self, indices: Array) -> Floats:
        return self.shares(indices) / self.steps

    def slab(self, number: int) -> Array:
        """The rows (rows, members - 1) of a slab: the fixed steps, then those that the last two share."""
        first = number * self.slab_rows
        return self.shares(np.arange(first, min(first + self.slab_rows, self.rows)), self.members - 1)

    def first_index(self, slab: int) -> int:
        """The index of a slab's first point."""
        (row,) = self.shares(np.array([slab * self.slab_rows]), self.members - 1)
        rests = self.steps - np.cumsum(row[:-1])
        later = sum(int(self._ways[self.members - 1 - m][rest]) for m, rest in enumerate(rests))
        return self.size - 1 - later - int(row[-1])


def _morton_order(rows: Array) -> Array:
    """An order of the rows in which a block of them fills a small box, which few boundaries cross.

    The sort key interleaves the bits of the fixed steps.
    """
    fixed = rows[:, :-1].T
    bits = np.arange(62 // len(fixed))
    spread_bits = (np.arange(fixed.max() + 1)[:, None] >> bits & 1) @ (1 << bits * len(fixed))
    return np.argsort(sum(spread_bits[steps] << m for m, steps in enumerate(fixed[::-1])))


class Slab:
    """Consecutive rows of a grid, laid out for the kernel."""

    def __init__(self, grid: Grid, number: int) -> None:
        rows = grid.slab(number)
        self.first_marks = np.concatenate([[0], np.cumsum(rows[:, -1] + 2)])
        order = _morton_order(rows) if grid.boxed else np.arange(len(rows))
        # Copies of the last row fill the last tile. They share marks that nobody reads.
        spare = padded(len(rows), TILE) - len(rows)
        self.rows = Rows(
            grid.steps,
            shares=rows[np.append(order, np.full(spare, order[-1]))],
            first_marks=np.append(self.first_marks[order], np.full(spare, self.first_marks[-1])),
        )
        self.mark_count = self.first_marks[-1] + rows[order[-1], -1] + 2
        self.size = self.first_marks[-1] - len(rows)

    def _mark(self, data: Labelled, piece: Selection, marks: Array) -> int:
        """Add a piece of the samples to the marks. Returns its units that are right at all weights."""
        pairs, units, always_right = data.open_samples(piece)
        scratch = new_boundaries(pairs, units), new_block(pairs), new_row_tile(data.scores.members)
        rest = self.rows
        while len(rest.shares):
            done = mark_intervals(pairs, units, rest, *scratch, marks)
            rest = Rows(rest.steps, rest.shares[done:], rest.first_marks[done:])
        return always_right

    def count(self, data: Labelled, samples: Selection) -> Array:
        """The units of these samples that are right at each point."""
        dtype = np.int32 if data.units is None else np.int64
        marks_by_thread: dict[int, Array] = defaultdict(lambda: np.zeros(self.mark_count, dtype))
        pieces = split(samples, data.scores.piece_size)

        def work(start: int, stop: int) -> int:
            marks = marks_by_thread[threading.get_ident()]
            return sum(self._mark(data, piece, marks) for piece in pieces[start:stop])

        piece_ns = size_of(pieces[0]) * (100 + len(self.rows.shares))
        always_right = sum(run_blocks(work, len(pieces), piece_ns))
        marks, *others = marks_by_thread.values()
        for other in others:
            marks += other
        out = np.empty(self.size, np.int64)
        sum_marks(marks, self.first_marks, always_right, out)
        return out
