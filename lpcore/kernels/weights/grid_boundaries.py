"""Where each pair's margin changes sign on a grid of weights, and which pairs matter to a block of its rows.

A row of the grid fixes the steps of all members but the last two, which share the remaining n as (j, n - j).
Along a row a margin is linear in j, so it is zero at

    j = level + sum(slope[m] * fixed_steps[m]).

That *boundary* is a lower end of the j at which the sample is right if the margin rises with j, and otherwise
an upper end. Rounding and the tie rule blur it into a narrow band. Lanes are pairs.
"""

from typing import NamedTuple

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import (
    LANES,
    aligned,
    broadcast,
    fma,
    load,
    mask_bits,
    maximum,
    minimum,
    padded,
    select,
    splat,
    store,
)
from lpcore.kernels.weights.competitors import CLEAR, TINY, Pairs
from lpcore.kernels.weights.decisions import TIE

# A boundary's coefficients: its level + 1/2, so that rounding gives the first j beyond it; the half width of
# its band, which is negative for an upper end; then the slopes.
LEVEL, BAND, SLOPES = range(3)

# A boundary passes a block of rows by, is a lower or an upper end in it, or makes its sample wrong in all of
# it. Three counters share one integer, so that one running sum counts the last three kinds.
_COUNTER_BITS = 17  # a call takes fewer than 2**17 pairs
_PASSES, _LOWER, _UPPER, _EXCLUDES = 0, 1, 2**_COUNTER_BITS, 2 ** (2 * _COUNTER_BITS)

# Samples are sorted by their numbers of lower and upper ends, each counted up to this less one.
_SORTED_ENDS = 6

# An open sample with boundaries in a block. Its ends are ranges of `Block.lower` and `Block.upper`.
_FIELDS = ["number", "sample", "first_lower", "stop_lower", "first_upper", "stop_upper", "sort_key"]
_CROSSING = np.dtype([(name, np.uint32) for name in _FIELDS], align=True)


class Boundaries(NamedTuple):
    by_coefficient: Array  # (members, pairs in whole vectors), to work on many boundaries at once
    by_pair: Array  # (pairs, members), the same, to work on many rows at once
    gains: Array  # (samples,) the units that a sample adds between its ends


def new_boundaries(pairs: Pairs, units: Array) -> Boundaries:
    members, room = len(pairs.own), padded(int(pairs.starts[-1])) + LANES
    return Boundaries(aligned(members, room, zeroed=False), np.empty((room, members)), units.copy())


class Block(NamedTuple):
    """What is known of the block of rows in hand."""

    middle: Array  # (members,) the centre of the box that holds its fixed steps
    reach: Array  # (members,) half the sides of that box
    kinds: Array  # (pairs,) _PASSES, _LOWER, _UPPER or _EXCLUDES
    running: Array  # (pairs + 1,) the sum of the kinds before each pair
    lower: Array  # the pairs that are lower ends
    upper: Array  # and upper ends
    unsorted: Array  # of _CROSSING
    crossing: Array  # the same, sorted
    key_starts: Array  # for the counting sort


def new_block(pairs: Pairs) -> Block:
    room = padded(int(pairs.starts[-1])) + LANES
    middle, reach = np.empty((2, len(pairs.own)))
    lower, upper = np.empty((2, room), np.uint32)
    unsorted, crossing = np.empty((2, len(pairs.starts)), _CROSSING)
    key_starts = np.empty(_SORTED_ENDS**2 + 1, np.uint32)
    kinds, running = np.empty(room), np.empty(room, np.int64)
    return Block(middle, reach, kinds, running, lower, upper, unsorted, crossing, key_starts)


@kernel(inner=True)
def find_boundaries(pairs: Pairs, steps: int, boundaries: Boundaries) -> None:
    """Work out every pair's boundary, and clear the gain of a sample that always loses a tie."""
    members, stride = pairs.own.shape
    count, out = pairs.starts[len(pairs.starts) - 1], boundaries.by_coefficient
    width = out.shape[1]
    for first in range(0, count, LANES):
        loses_ties = load(pairs.loses_ties, first) != 0.0
        lowest = highest = size = splat(0.0)
        can_upset = size != 0.0  # none so far
        for m in range(members):
            own, other = load(pairs.own, m * stride + first), load(pairs.other, m * stride + first)
            lowest, highest, size = minimum(lowest, own), maximum(highest, own), maximum(size, abs(other))
            lead_of_tie_loser = select(loses_ties, own - other, other - own)
            can_upset |= lead_of_tie_loser > TIE / 10 * maximum(abs(own) - TINY, 0.0)
        # If the class that loses ties never leads by more than a tie, and the true class's scores have one
        # sign and so cannot cancel, the pair's outcome is fixed. Its band could cover the grid, so it gets a
        # boundary before the start of every row instead.
        fixed = ~can_upset & ((lowest == 0.0) | (highest == 0.0))
        always_lost = mask_bits(fixed & loses_ties)
        if always_lost:
            for i in range(min(LANES, count - first)):
                if always_lost >> i & 1:
                    boundaries.gains[pairs.sample[first + i]] = 0

        scale = 1.0 / (maximum(size, maximum(highest, -lowest)) + TINY)
        at = (members - 1) * stride + first
        last = load(pairs.own, at) * scale - load(pairs.other, at) * scale
        rise = load(pairs.own, at - stride) * scale - load(pairs.other, at - stride) * scale - last
        run = select(fixed, 0.0, 1.0 / select(abs(rise) > CLEAR, rise, CLEAR))  # steps of j per margin
        store(out, LEVEL * width + first, select(fixed, -1.0, 0.5) - steps * last * run)
        store(out, BAND * width + first, select(fixed, CLEAR, 3 * CLEAR * steps * run))
        for m in range(members - 2):
            at = m * stride + first
            margin = load(pairs.own, at) * scale - load(pairs.other, at) * scale
            store(out, (SLOPES + m) * width + first, (last - margin) * run)
    for coefficient in range(members):
        for pair in range(count):
            boundaries.by_pair[pair, coefficient] = out[coefficient, pair]


@kernel(inline=True)
def _lower_count(kinds: int) -> int:
    return kinds & (_UPPER - 1)


@kernel(inline=True)
def _upper_count(kinds: int) -> int:
    return _lower_count(kinds >> _COUNTER_BITS)


@kernel(inner=True)
def sift_boundaries(boundaries: Boundaries, count: int, steps: int, rows: Array, block: Block) -> None:
    """List the lower and upper ends that lie inside some of these rows of the grid. Most lie outside all."""
    coefficients = boundaries.by_coefficient
    members, width = coefficients.shape
    for m in range(members - 2):
        least, most = steps, 0
        for r in range(len(rows)):
            least, most = min(least, rows[r, m]), max(most, rows[r, m])
        block.middle[m], block.reach[m] = (most + least) / 2, (most - least) / 2

    for first in range(0, count, LANES):
        # The boundary in the middle row, and how far it can move from j = 0 and from j = n within the box.
        j, band = load(coefficients, LEVEL * width + first) - 0.5, load(coefficients, BAND * width + first)
        from_start = from_end = 2.0 * abs(band)
        n = splat(steps)
        for m in range(members - 2):
            slope = load(coefficients, (SLOPES + m) * width + first)
            j, n = fma(slope, broadcast(block.middle, m), j), n - broadcast(block.middle, m)
            from_start = fma(abs(slope), broadcast(block.reach, m), from_start)
            from_end = fma(abs(slope + 1.0), broadcast(block.reach, m), from_end)
        before, after = j + from_start < 0.0, j - from_end > n
        as_lower = select(before, _PASSES, select(after, _EXCLUDES, _LOWER))
        as_upper = select(after, _PASSES, select(before, _EXCLUDES, _UPPER))
        store(block.kinds, first, select(band > 0.0, as_lower, as_upper))

    # Each pair is written to both lists, and stays in the one whose count moves on.
    total = block.running[0] = 0
    for pair in range(count):
        block.lower[np.uintp(_lower_count(total))] = pair
        block.upper[np.uintp(_upper_count(total))] = pair
        total += int(block.kinds[pair])
        block.running[pair + 1] = total


@kernel(inner=True)
def list_crossing(pairs: Pairs, gains: Array, block: Block) -> tuple[int, int]:
    """Fill block.crossing with the samples that are right in a part of the block.

    They are sorted by their numbers of ends, so that the processor can predict the loops over those.
    Returns how many they are, and the summed gains of the samples that are right in all of the block.
    """
    count = always_right = 0
    for number in range(len(pairs.starts) - 1):
        first_pair = np.uintp(pairs.starts[number])
        before, after = block.running[first_pair], block.running[np.uintp(pairs.starts[number + 1])]
        kinds = after - before
        key = min(_lower_count(kinds), _SORTED_ENDS - 1) * _SORTED_ENDS
        key += min(_upper_count(kinds), _SORTED_ENDS - 1)
        entry = block.unsorted[np.uintp(count)]
        entry.number, entry.sample, entry.sort_key = number, pairs.sample[first_pair], key
        entry.first_lower, entry.stop_lower = _lower_count(before), _lower_count(after)
        entry.first_upper, entry.stop_upper = _upper_count(before), _upper_count(after)
        count += (kinds != _PASSES) & (kinds < _EXCLUDES)  # no branch: an entry stays if the count moves on
        always_right += gains[pairs.sample[first_pair]] * (kinds == _PASSES)

    starts = block.key_starts
    for key in range(len(starts)):
        starts[key] = 0
    for k in range(count):
        starts[block.unsorted[k].sort_key + np.uintp(1)] += 1
    for key in range(len(starts) - 1):
        starts[key + 1] += starts[key]
    for k in range(count):
        entry = block.unsorted[k]
        block.crossing[starts[entry.sort_key]] = entry
        starts[entry.sort_key] += 1
    return count, always_right
