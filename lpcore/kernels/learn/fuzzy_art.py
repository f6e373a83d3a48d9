"""Fuzzy ART with labelled nodes (Carpenter, Grossberg & Rosen 1991): choice, match and update.

Inputs are complement coded. Sums run left to right and choice values are true quotients, so the result does
not depend on the vector width. Lanes are nodes.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from lpcore.kernels.learn.vigilance import GROUP, coarse_scale, passing, to_coarse
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import (
    LANES,
    Vec,
    any_lane,
    broadcast,
    iota,
    lane,
    lane_max,
    lane_min,
    load,
    maximum,
    minimum,
    prefetch,
    select,
    splat,
    store,
)

COUNT, SKIP, RELABEL, TRACK = range(4)
# Match tracking raises the vigilance to this much above the match of the wrong winner.
_EPSILON = 1e-10
# Rows that are screened together once the nodes outgrow the caches.
_SCREENED = 64


class Rule(NamedTuple):
    needed: float  # the least overlap |x ∧ w| that passes vigilance
    rate: float
    choice: float
    on_mismatch: int


class Inputs(NamedTuple):
    exact: Array  # (rows, size): complement coded
    coarse: Array  # the same as 16-bit integers
    labels: Array
    weights: Array  # how many presentations each row is worth, or none


class Nodes(NamedTuple):
    exact: Array  # (vectors, size + 1, LANES): weights and then choice + |w|; if unused, ones and then NaN
    coarse: Array  # (groups, size, GROUP): the weights as 16-bit integers
    votes: Array  # (nodes, classes): summed weights under COUNT, and else one-hot
    # (rows, words): a bit for each of the first groups that is known to fail vigilance for a row. Weights
    # never grow, so it fails for good.
    failed: Array


class Candidates(NamedTuple):
    """Scratch for the vectors of nodes that have one which passes vigilance."""

    overlaps: Array  # a number for each node
    starts: Array  # each vector's first node


@kernel
def complement_code(rows: Array, scaling: Array, out: Inputs) -> None:
    """(a, 1 - a) for a = (rows - scaling[0]) * scaling[1], clipped to [0, 1]."""
    features, scale = rows.shape[1], coarse_scale(out.exact.shape[1])
    for i in range(len(rows)):
        for k in range(features):
            value = (rows[i, k] - scaling[0, k]) * scaling[1, k]
            value = min(value, 1.0) if value > 0 else 0.0
            out.exact[i, k], out.exact[i, features + k] = value, 1.0 - value
            out.coarse[i, k], out.coarse[i, features + k] = (
                to_coarse(value, scale),
                to_coarse(1.0 - value, scale),
            )


@kernel(inline=True)
def _update(nodes: Nodes, node: int, inputs: Array, row: int, rate: float, choice: float) -> None:
    """Move a node so far towards inputs[row] ∧ itself. At the rate 1, an unused node takes the row."""
    size, total = inputs.shape[1], 0.0
    vector, column, scale = node // LANES, node % LANES, coarse_scale(size)
    for k in range(size):
        old = nodes.exact[vector, k, column]
        new = rate * lane(minimum(broadcast(inputs, row * size + k), old), 0) + (1.0 - rate) * old
        nodes.exact[vector, k, column] = new
        nodes.coarse[node // GROUP, k, node % GROUP] = to_coarse(new, scale)
        total += new
    nodes.exact[vector, size, column] = choice + total


@kernel
def set_nodes(weights: Array, choice: float, nodes: Nodes) -> None:
    """Lay out (nodes, size) weights for `learn`."""
    for node in range(len(weights)):
        _update(nodes, node, weights, node, 1.0, choice)


@kernel(inline=True)
def _keep(candidates: Candidates, found: int, overlaps: Vec, start: int, needed: float) -> int:
    """Append a vector of nodes if one passes, without a branch to mispredict. Returns the new count."""
    store(candidates.overlaps, found * LANES, overlaps)
    candidates.starts[found] = start
    return found + any_lane(overlaps >= needed)


@kernel(inline=True)
def _match(inputs: Inputs, row: int, nodes: Nodes, count: int, needed: float, candidates: Candidates) -> int:
    """Collect the vectors of nodes that pass vigilance for a row, and return their number."""
    size, found = inputs.exact.shape[1], 0
    marked = min(count // GROUP, 64 * nodes.failed.shape[1])
    for group in range((count + GROUP - 1) // GROUP):
        word, bit = group >> 6, 1 << (group & 63)
        if group < marked and nodes.failed[row, word] & bit:
            continue
        bits = passing(nodes.coarse, group, inputs.coarse, row, int(needed * coarse_scale(size)))
        if group < marked and not bits:
            nodes.failed[row, word] |= bit
        while bits:  # take the vector of the lowest bit, and clear all its bits
            first = trailing_zeros(bits) // LANES * LANES
            bits &= ~(((1 << LANES) - 1) << first)
            first += group * GROUP
            overlaps, at = splat(0.0), first * (size + 1)
            for k in range(size):
                overlaps += minimum(
                    broadcast(inputs.exact, row * size + k), load(nodes.exact, at + k * LANES)
                )
            found = _keep(candidates, found, overlaps, first, needed)
    return found


@kernel(inline=True)
def _choose(nodes: Array, candidates: Candidates, found: int, needed: float) -> tuple[int, float]:
    """Among the candidates, the first node of the highest choice that passes (or -1), and its overlap."""
    size = nodes.shape[1] - 1
    best, where, overlap = splat(-1.0), splat(-1.0), splat(0.0)
    for i in range(found):
        x, node = load(candidates.overlaps, i * LANES), candidates.starts[i]
        choice = select(x >= needed, x / load(nodes, node * (size + 1) + size * LANES), -1.0)
        better = choice > best
        best, where = maximum(choice, best), select(better, iota() + node, where)
        overlap = select(better, x, overlap)
    first = int(lane_min(select(best == lane_max(best), where, np.inf)))
    return first, lane(overlap, first & (LANES - 1))


@kernel(inner=True)
def _screen(inputs: Array, picks: Array, nodes: Array, groups: int, needed: int, failed: Array) -> None:
    """Mark the groups that fail each row, reading a group from memory once for all the rows."""
    for group in range(groups):
        word, bit = group >> 6, 1 << (group & 63)
        for i in range(len(picks)):
            if not failed[picks[i], word] & bit and not passing(nodes, group, inputs, picks[i], needed):
                failed[picks[i], word] |= bit


@kernel
def learn(
    inputs: Inputs, picks: Array, rule: Rule, nodes: Nodes, count: int, candidates: Candidates
) -> tuple[int, int]:
    """Present the picked rows until there is no room for a node. Returns the rows done and the node count."""
    size, votes = inputs.exact.shape[1], nodes.votes
    for i in range(len(picks)):
        if count == len(votes):
            return i, count
        marked = min(count // GROUP, 64 * nodes.failed.shape[1])
        if i % _SCREENED == 0 and marked * size * GROUP > 2**17:
            needed = int(rule.needed * coarse_scale(size))
            _screen(inputs.coarse, picks[i : i + _SCREENED], nodes.coarse, marked, needed, nodes.failed)
        ahead = picks[min(i + 8, len(picks) - 1)]
        prefetch(inputs.exact, ahead * size)
        prefetch(inputs.coarse, ahead * size)
        prefetch(inputs.labels, ahead)
        prefetch(nodes.failed, ahead * nodes.failed.shape[1])
        row = picks[i]
        label = inputs.labels[row]

        found = _match(inputs, row, nodes, count, rule.needed, candidates)
        node, overlap = _choose(nodes.exact, candidates, found, rule.needed)
        while rule.on_mismatch == TRACK and node >= 0 and not votes[node, label]:
            raised, before, found = (overlap / (size // 2) + _EPSILON) * (size // 2), found, 0
            for j in range(before):
                overlaps = load(candidates.overlaps, j * LANES)
                found = _keep(candidates, found, overlaps, candidates.starts[j], raised)
            node, overlap = _choose(nodes.exact, candidates, found, raised)

        new = node < 0
        if new:
            node, count = count, count + 1
        elif rule.on_mismatch == SKIP and not votes[node, label]:
            continue
        if rule.on_mismatch == RELABEL:
            for c in range(votes.shape[1]):
                votes[node, c] = 0
        weight = inputs.weights[row] if len(inputs.weights) else 1.0
        votes[node, label] = votes[node, label] + weight if rule.on_mismatch == COUNT else 1.0
        rate = rule.rate if weight == 1 else 1.0 - (1.0 - rule.rate) ** weight
        _update(nodes, node, inputs.exact, row, 1.0 if new else rate, rule.choice)
    return len(picks), count
