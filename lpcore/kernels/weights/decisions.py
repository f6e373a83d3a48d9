"""Decisions from several members' class scores (members, samples, classes). Lanes are samples."""

from typing import NamedTuple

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

# Scores this close, relative to the higher one, are tied: some thousand roundings of a float64.
TIE = 1e-12
_BATCH = 32  # samples that are summed at a time


class Tile(NamedTuple):
    """The scores of LANES samples, transposed."""

    scores: Array  # (members, classes in whole vectors, LANES)
    starts: Array  # (LANES,) where each sample begins in a member's scores


def new_tile(members: int, classes: int) -> Tile:
    return Tile(aligned(members, padded(classes), LANES), np.empty(LANES, np.intp))


class LinearScratch(NamedTuple):
    fused: Array  # the weighted sums of a batch, sample after sample, and room to read past the last
    by_class: Array  # those of LANES samples, a vector for each class


def new_linear_scratch(members: int, classes: int) -> LinearScratch:
    return LinearScratch(aligned(_BATCH * classes + LANES), aligned(padded(classes), LANES))


class VoteScratch(NamedTuple):
    tile: Tile
    votes: Array  # a vector for each class
    sums: Array  # likewise: the summed scores, which break ties


def new_vote_scratch(members: int, classes: int) -> VoteScratch:
    return VoteScratch(new_tile(members, classes), aligned(classes, LANES), aligned(classes, LANES))


@kernel(inner=True)
def fill_tile(scores: Array, first: int, stop: int, tile: Tile) -> None:
    """Set tile.scores[member, class, i] to that of sample first + i. Lanes past stop repeat the last one."""
    members, samples, classes = scores.shape
    width = tile.scores.shape[1]
    for i in range(LANES):
        tile.starts[i] = min(first + i, stop - 1) * classes
    for m in range(members):
        base = m * samples * classes
        if base + tile.starts[LANES - 1] + width <= scores.size:
            for c in range(0, width, LANES):
                columns = load_transposed(scores, tile.starts, base + c)
                for k in range(LANES):
                    put(tile.scores, m * width + c + k, columns[k])
        else:  # whole vectors would reach past the end of the scores
            for i in range(LANES):
                for c in range(classes):
                    tile.scores[m, c, i] = scores[m, min(first + i, stop - 1), c]


@kernel(inline=True)
def lowest_tie(best: Vec) -> Vec:
    """The lowest score that ties with the best."""
    return best - TIE * abs(best)


@kernel(inline=True)
def first_of_best(by_class: Array, start: int, classes: int) -> Vec:
    """The lowest class that ties with the best, among the vectors from `start` on."""
    best = splat(-np.inf)
    for c in range(classes):
        best = maximum(best, get(by_class, start + c))
    threshold, winner = lowest_tie(best), splat(0.0)
    for c in range(classes - 1, -1, -1):
        winner = select(get(by_class, start + c) >= threshold, c, winner)
    return winner


@kernel(inline=True)
def nan_unless_finite(by_class: Array, start: int, classes: int) -> Vec:
    """0 where all the vectors are finite, and otherwise NaN: that is what a product with 0 gives."""
    check = splat(0.0)
    for c in range(classes):
        check = fma(get(by_class, start + c), 0.0, check)
    return check


@kernel
def linear_decisions(
    scores: Array, start: int, stop: int, weights: Array, scratch: LinearScratch, out: Array
) -> bool:
    """Write the class with the best weighted sum for samples start to stop. False if a sum is not finite."""
    members, samples, classes = scores.shape
    fused, by_class = scratch
    check = splat(0.0)
    for first in range(start, stop, _BATCH):
        count = min(_BATCH, stop - first)
        whole = count * classes // LANES * LANES
        # The weight searches repeat this sum term by term, so that both round alike.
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
                    put(by_class, c + k, columns[k])
            check += nan_unless_finite(by_class, 0, classes)
            winner = first_of_best(by_class, 0, classes)
            for i in range(min(LANES, count - group)):
                out[np.uintp(first - start + group + i)] = lane(winner, i)
    return not any_lane(check != 0.0)


@kernel
def vote_decisions(
    scores: Array, start: int, stop: int, weights: Array, scratch: VoteScratch, out: Array
) -> bool:
    """Like linear_decisions, for weighted votes. A tied vote goes to the highest summed score."""
    members, _, classes = scores.shape
    tile, votes, sums = scratch
    width = tile.scores.shape[1]
    check = splat(0.0)
    for first in range(start, stop, LANES):
        fill_tile(scores, first, stop, tile)
        for c in range(classes):
            put(votes, c, 0.0)
            put(sums, c, 0.0)
        most = splat(0.0)
        for m in range(members):
            choice = first_of_best(tile.scores, m * width, classes)
            for c in range(classes):
                tally = get(votes, c) + select(choice == c, weights[m], 0.0)
                put(votes, c, tally)
                put(sums, c, get(sums, c) + get(tile.scores, m * width + c))
                most = maximum(most, tally)
        check += nan_unless_finite(sums, 0, classes)
        for c in range(classes):
            put(sums, c, select(get(votes, c) >= lowest_tie(most), get(sums, c), -np.inf))
        winner = first_of_best(sums, 0, classes)
        for i in range(min(LANES, stop - first)):
            out[first - start + i] = lane(winner, i)
    return not any_lane(check != 0.0)
