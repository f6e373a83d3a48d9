"""Decisions from several members' class scores (members, samples, classes). Lanes are samples."""

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import (
    LANES,
    Vec,
    aligned,
    any_lane,
    fma,
    get,
    lane,
    load,
    load_transposed,
    maximum,
    padded,
    prefetch,
    put,
    select,
    splat,
    store,
)

TIE = 1e-12
_BATCH = 32


def new_tile(members: int, classes: int) -> tuple[Array, Array]:
    """Scratch for `gather`, with room for two more members."""
    return aligned(members + 2, padded(classes), LANES), np.empty(LANES, np.intp)


def new_batch(members: int, classes: int) -> tuple[Array]:
    """Scratch for `linear_decisions`."""
    return (aligned((classes + LANES) * (LANES + _BATCH)),)


@kernel(inner=True)
def gather(scores: Array, first: int, stop: int, tile: Array, starts: Array) -> None:
    """Set tile[member, class, i] to the score of sample first + i. Lanes past stop repeat the last sample."""
    members, samples, classes = scores.shape
    width = tile.shape[1]
    for i in range(LANES):
        starts[i] = min(first + i, stop - 1) * classes
    for m in range(members):
        base = m * samples * classes
        if base + starts[LANES - 1] + width <= scores.size:
            for c in range(0, width, LANES):
                columns = load_transposed(scores, starts, base + c)
                for k in range(LANES):
                    store(tile, (m * width + c + k) * LANES, columns[k])
        else:
            for i in range(LANES):
                for c in range(classes):
                    tile[m, c, i] = scores[m, min(first + i, stop - 1), c]


@kernel(inline=True)
def lowest_tie(best: Vec) -> Vec:
    """The lowest score that ties with the best."""
    return best - TIE * abs(best)


@kernel(inline=True)
def _first_reaching(tile: Array, start: int, classes: int, threshold: Vec) -> Vec:
    winner = splat(0.0)
    for c in range(classes - 1, -1, -1):
        winner = select(load(tile, start + c * LANES) >= threshold, c, winner)
    return winner


@kernel
def linear_decisions(
    scores: Array, start: int, stop: int, weights: Array, scratch: Array, out: Array
) -> bool:
    """Write the class with the best weighted sum for samples start to stop. False if a sum is not finite."""
    members, samples, classes = scores.shape
    fused = scratch[(classes + LANES) * LANES :]
    poison = splat(0.0)
    for first in range(start, stop, _BATCH):
        count = min(_BATCH, stop - first)
        whole = count * classes // LANES * LANES
        # The weight search repeats this sum term by term, so that both round alike.
        for m in range(members):
            base, weight = (m * samples + first) * classes, weights[m]
            for at in range(0, whole, LANES):
                prefetch(scores, base + at + _BATCH * classes)
                store(fused, at, (load(fused, at) if m else splat(0.0)) + weight * load(scores, base + at))
            for at in range(whole, count * classes):
                fused[at] = (fused[at] if m else 0.0) + weight * scores.flat[base + at]
        for group in range(0, count, LANES):
            for c in range(0, classes, LANES):
                columns = load_transposed(fused, classes, group * classes + c)
                for k in range(LANES):
                    put(scratch, c + k, columns[k])
            best, total = splat(-np.inf), splat(0.0)
            for c in range(classes):
                best, total = maximum(best, get(scratch, c)), fma(get(scratch, c), 0.0, total)
            poison += total
            winner = _first_reaching(scratch, 0, classes, lowest_tie(best))
            for i in range(min(LANES, count - group)):
                out[np.uintp(first - start + group + i)] = lane(winner, i)
    return not any_lane(poison != 0.0)


@kernel
def vote_decisions(
    scores: Array, start: int, stop: int, weights: Array, tile: Array, starts: Array, out: Array
) -> bool:
    """Like linear_decisions, for weighted votes. A tied vote goes to the highest summed score."""
    members, _, classes = scores.shape
    stride = tile.shape[1] * LANES
    votes, sums = members * stride, (members + 1) * stride
    poison = splat(0.0)
    for first in range(start, stop, LANES):
        gather(scores, first, stop, tile, starts)
        for c in range(0, classes * LANES, LANES):
            store(tile, votes + c, 0.0)
            store(tile, sums + c, 0.0)
        most = splat(0.0)
        for m in range(members):
            best = splat(-np.inf)
            for c in range(classes):
                best = maximum(best, load(tile, m * stride + c * LANES))
            choice = _first_reaching(tile, m * stride, classes, lowest_tie(best))
            for c in range(classes):
                at = c * LANES
                tally = load(tile, votes + at) + select(choice == c, weights[m], 0.0)
                store(tile, votes + at, tally)
                store(tile, sums + at, load(tile, sums + at) + load(tile, m * stride + at))
                most = maximum(most, tally)
        best = splat(-np.inf)
        for c in range(0, classes * LANES, LANES):
            summed = load(tile, sums + c)
            poison += summed * 0.0
            summed = select(load(tile, votes + c) >= lowest_tie(most), summed, -np.inf)
            store(tile, sums + c, summed)
            best = maximum(best, summed)
        winner = _first_reaching(tile, sums, classes, lowest_tie(best))
        for i in range(min(LANES, stop - first)):
            out[first - start + i] = lane(winner, i)
    return not any_lane(poison != 0.0)
