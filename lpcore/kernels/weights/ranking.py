"""Fused scores, built one member at a time, and how each sample stands in them."""

import math
from typing import NamedTuple

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import (
    LANES,
    aligned,
    get,
    load,
    maximum,
    minimum,
    prefetch,
    put,
    select,
    splat,
    store,
)
from lpcore.kernels.weights.competitors import TINY
from lpcore.kernels.weights.decisions import TIE, Tile, fill_tile, first_of_best, new_tile

# How far ahead scores are asked for, so that they arrive from memory in time.
_SCORES_AHEAD, _SAMPLES_AHEAD = 512, 32


@kernel
def add_member(member: Array, weight: float, fused: Array) -> None:
    """Add weight × member to fused, both (samples, classes), rounding as `linear_decisions` does."""
    whole = member.size // LANES * LANES
    for at in range(0, whole, LANES):
        prefetch(member, at + _SCORES_AHEAD)
        store(fused, at, load(fused, at) + weight * load(member, at))
    for at in range(whole, member.size):
        fused.flat[at] += weight * member.flat[at]


class Standings(NamedTuple):
    """How samples stand at some weights. All arrays are float64, with whole vectors of samples."""

    right: Array  # (samples,) 1 or 0
    distance: Array  # (samples,) the size of the margin over the best other class, relative to their scores
    competitors: Array  # (kept, samples) the other classes with the highest scores, highest first


class Scratch(NamedTuple):
    tile: Tile
    top_scores: Array  # a vector for each competitor that is kept
    top_classes: Array


def new_scratch(classes: int, kept: int) -> Scratch:
    return Scratch(new_tile(1, classes), aligned(kept, LANES), aligned(kept, LANES))


@kernel
def rank_classes(fused: Array, y: Array, scratch: Scratch, out: Standings, start: int) -> None:
    """Write the standings of fused (1, samples, classes) to `out`, from `start` on. Lanes are samples."""
    _, samples, classes = fused.shape
    kept, stride = out.competitors.shape
    tile, top_scores, top_classes = scratch
    for first in range(0, samples, LANES):
        fill_tile(fused, first, samples, tile)
        label, own = load(y, start + first), splat(0.0)
        for rank in range(kept):
            put(top_scores, rank, -np.inf)
        for c in range(classes):
            score, index = get(tile.scores, c), splat(c)
            own = select(label == c, score, own)
            score = select(label == c, -np.inf, score)
            for rank in range(kept):  # an insertion sort: the lower of the two moves on
                held_score, held_index = get(top_scores, rank), get(top_classes, rank)
                higher = score > held_score
                put(top_scores, rank, maximum(score, held_score))
                put(top_classes, rank, select(higher, index, held_index))
                score, index = minimum(score, held_score), select(higher, held_index, index)
        other = get(top_scores, 0)
        store(out.right, start + first, select(first_of_best(tile.scores, 0, classes) == label, 1.0, 0.0))
        store(out.distance, start + first, abs(own - other) / (abs(own) + abs(other) + TINY))
        for rank in range(kept):
            store(out.competitors, rank * stride + start + first, get(top_classes, rank))


class Places(NamedTuple):
    """Flat indices into a member's scores, for samples in whole vectors."""

    own: Array  # (samples,) of the true class
    other: Array  # (competitors, samples)


@kernel
def gather_margins(member: Array, places: Places, out: Array) -> None:
    """Write the member's margins (competitors, samples).

    The width of a tie is added where the true class wins ties, and otherwise taken off. So a sample is right
    just where all its fused margins are above 0.
    """
    competitors, samples = out.shape
    for i in range(samples):
        later = min(i + _SAMPLES_AHEAD, samples - 1)
        prefetch(member, places.own[later])
        prefetch(member, places.other[0, later])
        prefetch(member, places.other[competitors - 1, later])
        own = np.float64(member.flat[np.uintp(places.own[i])])
        tie = TIE * abs(own) + TINY
        for k in range(competitors):
            place = places.other[k, i]
            out[k, i] = own - member.flat[np.uintp(place)] + math.copysign(tie, place - places.own[i])
