"""Upper bounds on the counts of three members' grid, for whole strips of its rows at once.

At the point (i, j, steps - i - j) a competitor does no harm if i·a + j·b + (steps - i - j)·c >= 0, where a, b
and c are the members' margins. Taking the most favourable i of a strip, and ties as won, widens the interval
of j in which a sample is right. Marked as `weight_grid` marks the true ones, the widened intervals give
counts that no point of the strip exceeds. A strip of one row is bounded almost exactly.

Samples go through flat loops, a batch at a time, since nested loops of uneven lengths stall the
processor.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import (
    LANES,
    aligned,
    broadcast,
    floor,
    fma,
    get,
    iota,
    load,
    maximum,
    minimum,
    padded,
    prefetch,
    put,
    select,
    store,
)
from lpcore.kernels.weights.competitors import CLEAR, TINY
from lpcore.kernels.weights.marks import SLOT_ZERO, add_marks

WORD = 64  # classes in one word of `Member.ahead`
_BATCH = 64  # open samples
_LOWER, _UPPER = range(2)


class Member(NamedTuple):
    scores: Array  # (samples, classes)
    ahead: Array  # (samples, words) a bit for each class that it puts clearly ahead of the true one


@kernel
def find_ahead(scores: Array, y: Array, ahead: Array) -> None:
    samples, classes = scores.shape
    for sample in range(samples):
        own = np.float64(scores[sample, y[sample]])
        for word in range(ahead.shape[1]):
            bits = 0
            for bit in range(min(WORD, classes - word * WORD)):
                other = scores[sample, np.uintp(word * WORD + bit)]
                bits |= int(other - own > CLEAR * (abs(own) + abs(other) + TINY)) << bit
            ahead[sample, word] = bits


class Strips(NamedTuple):
    """Strips of rows, in whole vectors. Strip k owns row k of the marks."""

    steps: int
    middle: Array  # the first member's steps in the middle of each strip
    reach: Array  # and from there to its first and last rows
    length: Array  # the points in its longest row


def new_strips(steps: int, first_rows: Array, last_rows: Array) -> Strips:
    count = len(first_rows)
    middle, reach, length = aligned(3, padded(count))
    middle[:count], reach[:count] = (first_rows + last_rows) / 2, (last_rows - first_rows) / 2
    length[:count] = steps - first_rows + 1
    return Strips(steps, middle, reach, length)


class Batch(NamedTuple):
    """Some open samples, and their pairs with competitors."""

    samples: Array  # (_BATCH,)
    owner: Array  # (pairs,) indices into `samples`
    own: Array  # (3, pairs) the members' scores for the true class
    other: Array  # (3, pairs) and for the competitor
    level: Array  # (pairs,) a lower end is j >= level + slope·i, an upper end -j >= level + slope·i
    slope: Array
    side: Array  # (pairs,) _LOWER or _UPPER
    ends: Array  # for each sample and side, a value for each strip
    has_end: Array  # (_BATCH, 2)
    listed: Array  # flat indices of the ends that there are


def new_batch(classes: int, steps: int) -> Batch:
    pairs = _BATCH * classes + 3 * LANES
    samples, owner = np.empty(_BATCH, np.uintp), np.empty(pairs, np.uintp)
    ends, has_end = aligned(_BATCH * 2 * padded(steps + 1)), np.empty((_BATCH, 2), bool)
    (own, other), (level, slope, side) = aligned(2, 3, pairs), aligned(3, pairs)
    return Batch(samples, owner, own, other, level, slope, side, ends, has_end, np.empty(2 * _BATCH, np.intp))


@kernel(inline=True)
def _list_open(members: tuple[Member, ...], units: Array, sample: int, batch: Batch) -> tuple[int, int, int]:
    """Fill batch.samples from this sample on.

    Returns their number, the next sample, and the units that were passed over as always right.
    """
    a, b, c = members
    count = always_right = 0
    while sample < len(units) and count < _BATCH:
        in_some = in_all = 0
        at = np.uintp(sample)
        for word in range(a.ahead.shape[1]):
            in_some |= a.ahead[at, word] | b.ahead[at, word] | c.ahead[at, word]
            in_all |= a.ahead[at, word] & b.ahead[at, word] & c.ahead[at, word]
        for member in members:  # both ends of the scores that `_list_pairs` will read
            prefetch(member.scores, (sample + 1) * a.scores.shape[1] - 1)
            prefetch(member.scores, sample * a.scores.shape[1])
        batch.samples[np.uintp(count)] = sample  # it stays if the count moves on
        count += (in_some != 0) & (in_all == 0)
        always_right += units[at] * (in_some == 0)
        sample += 1
    return count, sample, always_right


@kernel(inline=True)
def _list_pairs(members: tuple[Member, ...], y: Array, count: int, batch: Batch) -> int:
    a, b, c = members
    pair = np.uintp(0)
    for owner in range(count):
        sample = batch.samples[owner]
        label = np.uintp(y[sample])
        own_a, own_b, own_c = a.scores[sample, label], b.scores[sample, label], c.scores[sample, label]
        for word in range(a.ahead.shape[1]):
            bits = a.ahead[sample, word] | b.ahead[sample, word] | c.ahead[sample, word]
            while bits:
                other = np.uintp(word * WORD + trailing_zeros(bits))
                batch.owner[pair] = owner
                batch.own[0, pair], batch.other[0, pair] = own_a, a.scores[sample, other]
                batch.own[1, pair], batch.other[1, pair] = own_b, b.scores[sample, other]
                batch.own[2, pair], batch.other[2, pair] = own_c, c.scores[sample, other]
                pair += np.uintp(1)
                bits &= bits - 1
    return int(np.intp(pair))


@kernel(inline=True)
def _find_boundaries(pairs: int, steps: int, batch: Batch) -> None:
    """Lanes are pairs."""
    stride = batch.own.shape[1]
    for first in range(0, pairs, LANES):
        own_a, other_a = load(batch.own, first), load(batch.other, first)
        own_b, other_b = load(batch.own, stride + first), load(batch.other, stride + first)
        own_c, other_c = load(batch.own, 2 * stride + first), load(batch.other, 2 * stride + first)
        size = maximum(maximum(abs(own_a), abs(own_b)), abs(own_c))
        size = maximum(maximum(abs(other_a), abs(other_b)), maximum(abs(other_c), size))
        tolerance = CLEAR * (size + TINY)
        a, b, c = own_a - other_a, own_b - other_b, own_c - other_c
        # The margin rises by b - c with each j. If that is next to nothing, a slight rise is the safe guess.
        run = 1.0 / maximum(abs(b - c), tolerance)
        store(batch.level, first, -(c + tolerance) * run * steps)
        store(batch.slope, first, (c - a) * run)
        store(batch.side, first, select(b - c < -tolerance, _UPPER, _LOWER))


@kernel(inline=True)
def _find_ends(count: int, pairs: int, strips: Strips, batch: Batch) -> None:
    """Keep each sample's tightest end on either side. Lanes are strips."""
    vectors = len(strips.middle) // LANES
    for owner in range(count):
        batch.has_end[owner, _LOWER] = batch.has_end[owner, _UPPER] = False
        for v in range(vectors):
            put(batch.ends, (2 * owner + _LOWER) * vectors + v, 0.0)
            put(batch.ends, (2 * owner + _UPPER) * vectors + v, 1.0 - get(strips.length, v))
    for pair in range(pairs):
        end = 2 * np.intp(batch.owner[pair]) + np.intp(batch.side[pair])
        batch.has_end.flat[np.uintp(end)] = True
        level, slope = broadcast(batch.level, pair), broadcast(batch.slope, pair)
        for v in range(vectors):
            loosest = fma(get(strips.reach, v), -abs(slope), fma(get(strips.middle, v), slope, level))
            put(batch.ends, end * vectors + v, maximum(loosest, get(batch.ends, end * vectors + v)))


@kernel(inline=True)
def _mark_ends(count: int, units: Array, strips: Strips, batch: Batch, marks: Array) -> int:
    """Returns the units of the samples that have no lower end, and so count from the start of each strip."""
    width = len(strips.middle)
    for owner in range(count):  # turn the ends into indices of marks
        for first in range(0, width, LANES):
            lower, upper = (2 * owner + _LOWER) * width + first, (2 * owner + _UPPER) * width + first
            start = minimum(-floor(-load(batch.ends, lower)), load(strips.length, first))
            stop = maximum(floor(-load(batch.ends, upper)) + 1.0, start)
            row = (iota() + first) * marks.shape[1] + SLOT_ZERO
            store(batch.ends, lower, row + start)
            store(batch.ends, upper, row + stop)
    listed = from_start = 0
    for end in range(2 * count):
        batch.listed[np.uintp(listed)] = end
        listed += batch.has_end.flat[end]
    for owner in range(count):
        from_start += units[batch.samples[owner]] * (not batch.has_end[owner, _LOWER])
    for k in range(listed):
        end = batch.listed[k]
        amount = units[batch.samples[np.uintp(end >> 1)]]
        add_marks(marks, batch.ends, end * width, len(marks), -amount if end & 1 == _UPPER else amount)
    return from_start


@kernel
def mark_bounds(
    members: tuple[Member, ...], y: Array, units: Array, strips: Strips, batch: Batch, marks: Array
) -> None:
    """Add the samples of three members to the difference arrays marks (strips, steps + 2)."""
    sample = from_start = 0
    while sample < len(y):
        count, sample, always_right = _list_open(members, units, sample, batch)
        pairs = _list_pairs(members, y, count, batch)
        _find_boundaries(pairs, strips.steps, batch)
        _find_ends(count, pairs, strips, batch)
        from_start += always_right + _mark_ends(count, units, strips, batch, marks)
    for strip in range(len(marks)):
        marks[strip, 0] += from_start
