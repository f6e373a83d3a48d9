"""For each sample, the classes that can take the decision from its own under some fusion weights.

Most samples are right or wrong whatever the weights, and most classes never come near the top. The weight
searches see only what is left. Every shortcut here holds for the rounded sums of `linear_decisions`.
"""

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import (
    LANES,
    any_lane,
    load,
    mask_bits,
    maximum,
    minimum,
    select,
    splat,
    store,
)
from lpcore.kernels.weights.combine import TIE, gather

# A lead of this share of the largest score is neither a tie nor rounding.
CLEAR = 4 * TIE
# Added to a score's size, so that margins also cover the absolute rounding of subnormal numbers.
TINY = 1e-280

# A duel sets a sample against one rival. It is a column of `duels`: the sample's index, whether the rival has
# a lower class index and so wins ties, then the members' scores for the true class, and those for the rival.
SAMPLE, EARLIER, SCORES = range(3)


@kernel
def find_rivals(
    scores: Array,
    start: int,
    stop: int,
    y: Array,
    units: Array,
    tile: Array,
    starts: Array,
    sums: Array,
    picks: Array,
    edges: Array,
    duels: Array,
) -> tuple[int, int, int]:
    """List the duels of samples start to stop, which y, units and the duels number from 0.

    A contest is the duels of one sample, from one of the edges to the next. y is padded to whole vectors;
    sums (2 * members, LANES) and picks (LANES * classes + 1,) are scratch. Returns the number of contests
    (-1 if a score is not finite), the number of duels, and the summed units of samples that are always right.
    """
    members, _, classes = scores.shape
    stride = tile.shape[1] * LANES
    keep = members * stride
    # Lanes of each member's score for the true class, and of a mean over classes that come first somewhere.
    own, mix = 0, members * LANES
    contests = count = certain = edges[0] = 0
    poison = splat(0.0)
    for first in range(start, stop, LANES):
        gather(scores, first, stop, tile, starts)
        label = load(y, first - start)
        size = splat(0.0)
        for m in range(members):
            mine, largest, bad = splat(0.0), splat(0.0), splat(0.0)
            for c in range(classes):
                score = load(tile, m * stride + c * LANES)
                mine = select(label == c, score, mine)
                largest = maximum(largest, abs(score))
                bad += score
            store(sums, own + m * LANES, mine)
            store(sums, mix + m * LANES, mine)
            size = maximum(size, largest)
            poison += bad * 0.0
        clear = CLEAR * (size + TINY)

        lost = label < 0.0
        mixed = splat(1.0)
        for c in range(classes):
            least, most = splat(np.inf), splat(-np.inf)
            for m in range(members):
                lead = load(sums, own + m * LANES) - load(tile, m * stride + c * LANES)
                least, most = minimum(least, lead), maximum(most, lead)
            lost |= (most < -clear) | ((label > c) & (most <= 0.0))
            store(tile, keep + c * LANES, select((least < 0.0) | ((label > c) & (least <= clear)), 1.0, 0.0))
            ahead = least < -clear
            mixed += select(ahead, 1.0, 0.0)
            for m in range(members):
                score = select(ahead, load(tile, m * stride + c * LANES), 0.0)
                store(sums, mix + m * LANES, load(sums, mix + m * LANES) + score)

        # A class that trails the mean of other classes in every member is never near the top.
        for c in range(classes):
            gap = splat(np.inf)
            for m in range(members):
                gap = minimum(gap, load(sums, mix + m * LANES) - mixed * load(tile, m * stride + c * LANES))
            trails = (gap > mixed * clear) & (gap < np.inf)
            lost |= trails & (label == c)
            store(tile, keep + c * LANES, select(trails, 0.0, load(tile, keep + c * LANES)))

        found = 0
        for i in range(min(LANES, stop - first)):
            before, alive = found, ~mask_bits(lost) >> i & 1
            for at in range(i, classes * LANES, LANES):
                picks[np.uintp(found)] = at
                found += alive & (tile.flat[np.uintp(keep + at)] != 0.0)
            edges[np.uintp(contests + 1)] = count + found
            contests += found > before
            certain += units[np.uintp(first - start + i)] * (alive & (found == before))
        for k in range(np.uintp(found)):
            sample, column = first - start + picks[k] % LANES, np.uintp(count) + k
            duels[SAMPLE, column], duels[EARLIER, column] = sample, picks[k] // LANES < y[np.uintp(sample)]
            for m in range(members):
                duels[SCORES + m, column] = sums[m, np.uintp(picks[k] % LANES)]
                duels[SCORES + members + m, column] = tile.flat[np.uintp(m * stride + picks[k])]
        count += found
    return -1 if any_lane(poison != 0.0) else contests, count, certain
