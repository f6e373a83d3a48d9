"""How all samples stand at some weights, and the copy of some samples' margins that a climb works on."""

import math
from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.kernels.simd.vector import aligned, padded
from lpcore.kernels.weights import ranking
from lpcore.kernels.weights.line_search import WorkingSet
from lpcore.parallel import run_blocks, run_each
from lpcore.weights.samples import Samples
from lpcore.weights.scores import Scores, for_kernels, is_readable

MOST_COMPETITORS = 12  # of a sample in a working set that does not hold all classes
_PIECE_SCORES = 1 << 16


class Point(NamedTuple):
    """Weights, and how all samples stand there."""

    weights: Floats
    correct: list[int]  # the units that are right in each condition
    merit: float
    standings: ranking.Standings


def standings_at(scores: Scores, y: Array, weights: Floats, competitors: int) -> ranking.Standings:
    """One pass over the members that have weight."""
    room = padded(scores.samples)
    out = ranking.Standings(np.empty(room), np.empty(room), np.empty((competitors, room)))
    labels = np.zeros(room, np.intp)
    labels[: len(y)] = y
    size = padded(_PIECE_SCORES // scores.classes + 1)
    weighted = [(scores.by_member[m], weights[m]) for m in np.flatnonzero(weights)]

    def work(start: int, stop: int) -> None:
        scratch, memory = ranking.new_scratch(scores.classes, competitors), aligned(size, scores.classes)
        for first in range(start, stop, size):
            fused = memory[: stop - first]
            fused.fill(0)
            for member, weight in weighted:
                ranking.add_member(for_kernels(member[first : first + len(fused)]), weight, fused)
            ranking.rank_classes(fused[None], labels, scratch, out, first)

    run_blocks(work, scores.samples, (0.4 * len(weighted) + 1) * scores.classes, multiple=size)
    return out


def evaluate(samples: Samples, weights: Floats) -> Point:
    scores, y, _ = samples.data
    # The more classes there are, the more of them come close to the top: 2 of 13 are kept, and 4 of 40.
    competitors = min(max(round(math.sqrt(scores.classes) / 1.5), 2), MOST_COMPETITORS, scores.classes - 1)
    standings = standings_at(scores, y, weights, competitors)
    correct = samples.units_by_condition(standings.right[: samples.count] != 0)
    return Point(weights, correct, samples.merit(correct)[1], standings)


def working_set(
    samples: Samples, rows: Array, competitors: Array, others_right: Array | None = None
) -> WorkingSet:
    """These samples, with their competitors (kept, rows). A mask (samples,) says which others are right."""
    scores, y, _ = data = samples.pooled.data
    count = len(rows)
    filled = np.minimum(np.arange(padded(count)), count - 1)  # the last sample fills the last vector
    rows, competitors = rows[filled], np.ascontiguousarray(competitors[:, filled], np.intp)
    margins = aligned(scores.members, *competitors.shape, zeroed=False)

    def places(positions: Array) -> ranking.Places:
        return ranking.Places(positions * scores.classes + y[rows], positions * scores.classes + competitors)

    in_whole, in_copy = places(rows), places(np.arange(len(rows)))

    def gather(m: int) -> None:
        member = scores.by_member[m]
        if is_readable(member):
            ranking.gather_margins(for_kernels(member), in_whole, margins[m])
        else:
            ranking.gather_margins(for_kernels(member[rows]), in_copy, margins[m])

    run_each(gather, range(scores.members), 10 * count)
    units = data.units_of(rows)
    units[count:] = 0
    if not samples.worst:
        return WorkingSet(margins, units, np.zeros(len(rows), np.intp), np.zeros(1, np.int64))
    outside = np.zeros(len(samples.conditions), np.int64)
    if others_right is not None:
        np.add.at(outside, samples.condition_indices, data.units_of(slice(0, samples.count)) * others_right)
    return WorkingSet(margins, units, samples.condition_indices[rows], outside)
