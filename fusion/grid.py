"""The grid of weights, in lexicographic order, and the counts on one slab of its rows."""

import math
import threading
from collections import defaultdict
from functools import cached_property

import numpy as np

from fusion.contests import Condition, Samples
from lpcore.checks import Array, integer
from lpcore.kernels.simd.vector import padded
from lpcore.kernels.weights.weight_grid import TILE, mark_intervals, new_scratch, sum_marks
from lpcore.parallel import run_blocks

MAX_STEPS = 1_000_000
MAX_MEMBERS = 1000
MAX_POINTS = 2_000_000_000
MAX_ROWS_TIMES_SAMPLES = 10**12

_SLAB_POINTS = 1 << 21
_SLAB_ROWS = 16384
_SAMPLES_WORTH_BOXES = 200
_MOST_BOXED = 12
_SLAB_ROWS_TIMES_SAMPLES = 1 << 23


def _ways(steps: int, members: int) -> int:
    return math.comb(steps + max(members - 1, 0), steps)


def check_steps(steps: int | None, members: int, samples: int) -> None:
    """Refuse a search that is past the limits."""
    integer(members, "the number of members in a search", 1, MAX_MEMBERS)
    if steps is None:
        if members > 3:
            raise ValueError(f"the exact optimum (steps=None) takes up to three members, not {members}")
        return
    steps = integer(steps, "steps", 1, MAX_STEPS)
    size = _ways(steps, members)
    points = f"{size:,}" if size < 1e30 else f"about 10^{math.log10(size):.0f}"
    what = f"steps={steps} for {members} members is a grid of {points} points"
    if size > MAX_POINTS:
        raise ValueError(f"{what}, and the limit is {MAX_POINTS:,}: use fewer steps")
    if _ways(steps, members - 1) * samples > MAX_ROWS_TIMES_SAMPLES:
        raise ValueError(f"{what}, too large to search for {samples:,} samples: use fewer steps")


class Grid:
    """All ways to share `steps` among the members. A row's points differ in the last two only."""

    def __init__(self, steps: int, members: int, samples: int) -> None:
        self.steps, self.members = steps, members
        self.size, self.rows = _ways(self.steps, members), _ways(self.steps, members - 1)
        rows = max(_SLAB_ROWS, _SLAB_ROWS_TIMES_SAMPLES // samples)
        self.slab_rows = max(1, min(rows, _SLAB_POINTS // max(self.steps + 2, members)))
        self.slabs = -(-self.rows // self.slab_rows)

    @cached_property
    def _shares(self) -> list[Array]:
        """[k][n + 1] is the number of ways to share n steps among k + 1 members; [k][0] is 0."""
        ways = [np.minimum(np.arange(self.steps + 2), 1)]
        while len(ways) < self.members:
            ways.append(np.cumsum(ways[-1]))
        return ways

    def points(self, indices: Array, members: int | None = None) -> Array:
        """The steps (indices, members) of the points at these indices. With one member less: of the rows."""
        members = members or self.members
        out = np.empty((len(indices), members), np.int64)
        left: Array | int = self.steps
        from_end = self._shares[members - 1][-1] - 1 - indices
        for m in range(members - 1):
            ways = self._shares[members - 1 - m]
            rest = from_end if m == members - 2 else np.searchsorted(ways, from_end, "right") - 1
            out[:, m] = left - rest
            left, from_end = rest, from_end - ways[rest]
        out[:, -1] = left
        return out

    def first_index(self, row: Array) -> int:
        """The index of a row's first point."""
        rests = self.steps - np.cumsum(row[:-1])
        later = sum(int(self._shares[self.members - 1 - m][rest]) for m, rest in enumerate(rests))
        return self.size - 1 - later - int(row[-1])


def _in_boxes(rows: Array) -> Array:
    """The rows in Morton's order, in which a block of them fills a small box that few lines cross."""
    fixed = rows[:, :-1].T
    bits = np.arange(62 // len(fixed))
    spread = (np.arange(fixed.max() + 1)[:, None] >> bits & 1) @ (1 << bits * len(fixed))
    return np.argsort(sum(spread[steps] << m for m, steps in enumerate(fixed[::-1])))


class Slab:
    """Consecutive rows of a grid, laid out for the kernel."""

    def __init__(self, grid: Grid, number: int, samples: int) -> None:
        first = number * grid.slab_rows
        rows = grid.points(np.arange(first, min(first + grid.slab_rows, grid.rows)), grid.members - 1)
        self.steps, self.first_index = grid.steps, grid.first_index(rows[0])
        self.offsets = np.concatenate([[0], np.cumsum(rows[:, -1] + 2)])
        worth_it = 3 < grid.members <= _MOST_BOXED and samples > _SAMPLES_WORTH_BOXES
        order = _in_boxes(rows) if worth_it else np.arange(len(rows))
        # Copies of the last row fill the last tile. They share marks that nobody reads.
        spare = padded(len(rows), TILE) - len(rows)
        self.rows = rows[np.append(order, np.full(spare, order[-1]))]
        self.begins = np.append(self.offsets[order], np.full(spare, self.offsets[-1]))

    def count(self, samples: Samples, condition: Condition) -> Array:
        """The units of one condition that are right at each point."""
        size, dtype = (
            self.offsets[-1] + self.rows[-1, -1] + 2,
            np.int32 if samples.units is None else np.int64,
        )
        by_thread: dict[int, Array] = defaultdict(lambda: np.zeros(size, dtype))

        def work(start: int, stop: int) -> int:
            marks, always = by_thread[threading.get_ident()], 0
            for piece in condition.pieces[start:stop]:
                edges, duels, units, certain = samples.contests(piece)
                scratch, gains, done = new_scratch(edges, samples.members), units.copy(), 0
                while done < len(self.rows):
                    rest = self.rows[done:], self.begins[done:]
                    done += mark_intervals(edges, duels, units, gains, self.steps, *rest, marks, *scratch)
                always += certain
            return always

        per_piece = samples.count / sum(len(each.pieces) for each in samples.conditions)
        certain = sum(run_blocks(work, len(condition.pieces), per_piece * (100 + len(self.rows))))
        marks, *others = by_thread.values()
        for other in others:
            marks += other
        out = np.empty(self.offsets[-1] - len(self.offsets) + 1, np.int64)
        sum_marks(marks, self.offsets, certain, out)
        return out
