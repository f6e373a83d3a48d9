"""For each sample, its competitors: the classes that some fusion weights can put ahead of its true class.

Most samples are right or wrong whatever the weights, and most classes never come near the top. The exact
searches see only the *open* samples that are left, as pairs of a sample and a competitor. A pair's *margin*
is the true class's score less the competitor's; it is linear in the weights.

Every shortcut here holds for the rounded sums of `linear_decisions`. Lanes are samples.
"""

from typing import NamedTuple

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import (
    LANES,
    Mask,
    Vec,
    aligned,
    any_lane,
    get,
    load,
    mask_bits,
    maximum,
    minimum,
    put,
    select,
    splat,
)
from lpcore.kernels.weights.decisions import TIE, Tile, fill_tile, new_tile

# A margin of this share of the largest score is neither a tie nor rounding.
CLEAR = 4 * TIE
# Added to a score's size, so that tolerances also cover the absolute rounding of subnormal numbers.
TINY = 1e-280


class Pairs(NamedTuple):
    """The pairs of a piece of the samples, ordered by sample."""

    starts: Array  # (open samples + 1,) where each open sample's pairs begin
    sample: Array  # (pairs,) counted from the start of the piece
    loses_ties: Array  # (pairs,) 1 if the competitor has the lower class index, else 0
    own: Array  # (members, pairs) the scores of the true class
    other: Array  # (members, pairs) those of the competitor


def new_pairs(members: int, samples: int, classes: int) -> Pairs:
    room = samples * classes + 3 * LANES  # takes whole vectors, and keeps rows off each other's cache sets
    own, other = np.empty((2, members, room))
    return Pairs(np.empty(samples + 2, np.intp), np.empty(room, np.uintp), np.empty(room), own, other)


class Scratch(NamedTuple):
    tile: Tile
    own: Array  # a vector for each member: its score for the true class
    top_sum: Array  # likewise: its summed scores for the true class and for all that can clearly beat it
    competes: Array  # a vector for each class: 1 or 0
    found: Array  # flat indices into `competes`


def new_scratch(members: int, classes: int) -> Scratch:
    by_member = aligned(members, LANES), aligned(members, LANES)
    found = np.empty(LANES * classes + 1, np.uintp)
    return Scratch(new_tile(members, classes), *by_member, aligned(classes, LANES), found)


@kernel(inline=True)
def _pick_true_class(scratch: Scratch, classes: int, label: Vec) -> tuple[Vec, Vec]:
    """Fill scratch.own. Returns the size of a clear margin, and NaN where a score is not finite, else 0."""
    members, width, _ = scratch.tile.scores.shape
    size = check = splat(0.0)
    for m in range(members):
        own = largest = total = splat(0.0)
        for c in range(classes):
            score = get(scratch.tile.scores, m * width + c)
            own = select(label == c, score, own)
            largest = maximum(largest, abs(score))
            total += score
        put(scratch.own, m, own)
        put(scratch.top_sum, m, own)
        size = maximum(size, largest)
        check += total * 0.0
    return CLEAR * (size + TINY), check


@kernel(inline=True)
def _mark_competitors(scratch: Scratch, classes: int, label: Vec, clear: Vec) -> Mask:
    """Fill scratch.competes. Returns the samples that are wrong at all weights."""
    scores = scratch.tile.scores
    members, width, _ = scores.shape
    wrong = label < 0.0  # none so far
    top_count = splat(1.0)
    # A fused margin lies between the least and the greatest of the members' margins.
    for c in range(classes):
        least, greatest = splat(np.inf), splat(-np.inf)
        for m in range(members):
            margin = get(scratch.own, m) - get(scores, m * width + c)
            least, greatest = minimum(least, margin), maximum(greatest, margin)
        loses_ties = label > c
        wrong |= (greatest < -clear) | (loses_ties & (greatest <= 0.0))
        put(scratch.competes, c, select((least < 0.0) | (loses_ties & (least <= clear)), 1.0, 0.0))
        can_win = least < -clear
        top_count += select(can_win, 1.0, 0.0)
        for m in range(members):
            put(
                scratch.top_sum, m, get(scratch.top_sum, m) + select(can_win, get(scores, m * width + c), 0.0)
            )

    # A class that trails the mean of those top classes in every member always trails one of them.
    for c in range(classes):
        gap = splat(np.inf)
        for m in range(members):
            gap = minimum(gap, get(scratch.top_sum, m) - top_count * get(scores, m * width + c))
        trails = (gap > top_count * clear) & (gap < np.inf)
        wrong |= trails & (label == c)
        put(scratch.competes, c, select(trails, 0.0, get(scratch.competes, c)))
    return wrong


@kernel(inline=True)
def _write_pairs(scratch: Scratch, found: int, first: int, y: Array, pairs: Pairs, count: int) -> None:
    """Append the pairs in scratch.found, whose lane 0 is sample `first`, to the `count` that there are."""
    members, width, _ = scratch.tile.scores.shape
    for k in range(np.uintp(found)):
        at, pair = scratch.found[k], np.uintp(count) + k
        competitor, lane = at // np.uintp(LANES), at % np.uintp(LANES)
        sample = np.uintp(first) + lane
        pairs.sample[pair] = sample
        pairs.loses_ties[pair] = np.intp(competitor) < y[sample]
        for m in range(members):
            pairs.own[m, pair] = scratch.own[m, lane]
            pairs.other[m, pair] = scratch.tile.scores.flat[np.uintp(m * width * LANES) + at]


@kernel
def find_competitors(
    scores: Array, start: int, stop: int, y: Array, units: Array, scratch: Scratch, pairs: Pairs
) -> tuple[int, int]:
    """List the pairs of samples start to stop, which y (in whole vectors), units and pairs number from 0.

    Returns the number of open samples, or -1 if a score is not finite, and the summed units of the samples
    that are always right.
    """
    classes = scores.shape[2]
    open_samples = count = always_right = pairs.starts[0] = 0
    all_checks = splat(0.0)
    for first in range(0, stop - start, LANES):
        fill_tile(scores, start + first, stop, scratch.tile)
        label = load(y, first)
        clear, check = _pick_true_class(scratch, classes, label)
        all_checks += check
        hopeful_lanes = mask_bits(~_mark_competitors(scratch, classes, label, clear))

        # No branch here could be predicted. So every candidate is written, and stays if the count moves on.
        found = 0
        for i in range(min(LANES, stop - start - first)):
            before, hopeful = found, hopeful_lanes >> i & 1
            for at in range(i, classes * LANES, LANES):
                scratch.found[np.uintp(found)] = at
                found += hopeful & (scratch.competes.flat[np.uintp(at)] != 0.0)
            pairs.starts[np.uintp(open_samples + 1)] = count + found
            open_samples += found > before
            always_right += units[np.uintp(first + i)] * (hopeful & (found == before))
        _write_pairs(scratch, found, first, y, pairs, count)
        count += found
    if any_lane(all_checks != 0.0):
        return -1, 0
    return open_samples, always_right
