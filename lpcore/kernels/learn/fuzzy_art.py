"""Fuzzy ART with labelled nodes (Carpenter, Grossberg & Rosen 1991): choice, match and update.

Inputs are complement coded. Sums run left to right and choice values are true quotients, so the result does
not depend on the vector width. While learning, lanes are nodes; while predicting, they are rows.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from lpcore.kernels.learn.vigilance import GROUP, coarse, coarse_scale, passing
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.tiles import TILE, Quad, gather, load_line, store_line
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


@kernel
def complement_code(rows: Array, scaling: Array, out: Array, rough: Array) -> None:
    """(a, 1 - a) for a = (rows - scaling[0]) * scaling[1], clipped to [0, 1], and its coarse form."""
    features, scale = rows.shape[1], coarse_scale(out.shape[1])
    for i in range(len(rows)):
        for k in range(features):
            value = (rows[i, k] - scaling[0, k]) * scaling[1, k]
            value = min(value, 1.0) if value > 0 else 0.0
            out[i, k], out[i, features + k] = value, 1.0 - value
            rough[i, k], rough[i, features + k] = coarse(value, scale), coarse(1.0 - value, scale)


@kernel(inline=True)
def _set_node(
    weights: Array, row: int, rate: float, choice: float, node: int, nodes: Array, rough: Array
) -> None:
    """Move a node so far towards weights[row] ∧ itself. At the rate 1, an unused node takes the row."""
    size, total = weights.shape[1], 0.0
    vector, column, scale = node // LANES, node % LANES, coarse_scale(size)
    for k in range(size):
        old = nodes[vector, k, column]
        new = rate * lane(minimum(broadcast(weights, row * size + k), old), 0) + (1.0 - rate) * old
        nodes[vector, k, column], rough[node // GROUP, k, node % GROUP] = new, coarse(new, scale)
        total += new
    nodes[vector, size, column] = choice + total


@kernel
def set_nodes(weights: Array, choice: float, nodes: Array, rough: Array) -> None:
    """Lay out (nodes, size) weights for `learn`."""
    for node in range(len(weights)):
        _set_node(weights, node, 1.0, choice, node, nodes, rough)


@kernel(inline=True)
def _keep(x: Vec, node: int, needed: float, overlaps: Array, starts: Array, found: int) -> int:
    """Append a vector of nodes to the candidates if one of them matches, without a branch."""
    store(overlaps, found * LANES, x)
    starts[found] = node
    return found + any_lane(x >= needed)


@kernel(inline=True)
def _winner(nodes: Array, overlaps: Array, starts: Array, found: int, needed: float) -> tuple[int, float]:
    """Among the candidates, the first node of the highest choice that matches (or -1), and its overlap."""
    size = nodes.shape[1] - 1
    best, where, overlap = splat(-1.0), splat(-1.0), splat(0.0)
    for i in range(found):
        x, node = load(overlaps, i * LANES), starts[i]
        choice = select(x >= needed, x / load(nodes, node * (size + 1) + size * LANES), -1.0)
        better = choice > best
        best, where = maximum(choice, best), select(better, iota() + node, where)
        overlap = select(better, x, overlap)
    first = int(lane_min(select(best == lane_max(best), where, np.inf)))
    return first, lane(overlap, first & (LANES - 1))


@kernel(inner=True)
def _screen(rough_rows: Array, picks: Array, rough: Array, groups: int, needed: int, failed: Array) -> None:
    """Mark the groups that fail each row, reading a group from memory once for all the rows."""
    for group in range(groups):
        word, bit = group >> 6, 1 << (group & 63)
        for i in range(len(picks)):
            if not failed[picks[i], word] & bit and not passing(rough, group, rough_rows, picks[i], needed):
                failed[picks[i], word] |= bit


@kernel
def learn(
    coded: Array,
    rough_rows: Array,
    labels: Array,
    picks: Array,
    needed: float,
    rate: float,
    choice: float,
    rule: int,
    count: int,
    nodes: Array,
    rough: Array,
    votes: Array,
    failed: Array,
    overlaps: Array,
    starts: Array,
) -> tuple[int, int]:
    """Present the picked rows until there is no room for a node. Returns the rows done and the node count.

    needed: the least overlap that passes vigilance.
    nodes: (vectors, size + 1, LANES), weights and then choice + |w|; for unused nodes ones and then NaN.
    rough: (groups, size, GROUP), the coarse weights.
    votes: (nodes, classes), counts under COUNT and else one-hot.
    failed: (rows, words), a bit for each of the first groups that is known to fail vigilance for a row.
        Weights never grow, so it fails for good.
    overlaps, starts: scratch of a number for each node, and an index for each vector of nodes.
    """
    size = coded.shape[1]
    rough_needed = int(needed * coarse_scale(size))
    for i in range(len(picks)):
        if count == len(votes):
            return i, count
        marked = min(count // GROUP, 64 * failed.shape[1])
        if i % _SCREENED == 0 and marked * size * GROUP > 2**17:
            _screen(rough_rows, picks[i : i + _SCREENED], rough, marked, rough_needed, failed)
        ahead = picks[min(i + 8, len(picks) - 1)]
        prefetch(coded, ahead * size)
        prefetch(rough_rows, ahead * size)
        prefetch(labels, ahead)
        prefetch(failed, ahead * failed.shape[1])
        row, found = picks[i], 0
        label = labels[row]
        for group in range((count + GROUP - 1) // GROUP):
            if group < marked and failed[row, group >> 6] & (1 << (group & 63)):
                continue
            bits = passing(rough, group, rough_rows, row, rough_needed)
            if group < marked:
                failed[row, group >> 6] |= (bits == 0) << (group & 63)
            while bits:
                first = trailing_zeros(bits) & -LANES
                bits &= ~(((1 << LANES) - 1) << first)
                first += group * GROUP
                x, at = splat(0.0), first * (size + 1)
                for k in range(size):
                    x += minimum(broadcast(coded, row * size + k), load(nodes, at + k * LANES))
                found = _keep(x, first, needed, overlaps, starts, found)

        node, overlap = _winner(nodes, overlaps, starts, found, needed)
        while rule == TRACK and node >= 0 and not votes[node, label]:
            raised, before, found = (overlap / (size // 2) + _EPSILON) * (size // 2), found, 0
            for j in range(before):
                found = _keep(load(overlaps, j * LANES), starts[j], raised, overlaps, starts, found)
            node, overlap = _winner(nodes, overlaps, starts, found, raised)
        commit = node < 0
        if commit:
            node, count = count, count + 1
        elif rule == SKIP and not votes[node, label]:
            continue
        if rule == RELABEL:
            for c in range(votes.shape[1]):
                votes[node, c] = 0
        votes[node, label] = votes[node, label] + 1 if rule == COUNT else 1
        _set_node(coded, row, 1.0 if commit else rate, choice, node, nodes, rough)
    return len(picks), count


@kernel(inline=True)
def _overlaps(tile: Array, weights: Array, node: int) -> Quad:
    """|x ∧ w| for each row of a tile."""
    a = b = c = d = splat(0.0)
    for k in range(weights.shape[1]):
        x, y = load_line(tile, k), broadcast(weights, node * weights.shape[1] + k)
        a, b, c, d = a + minimum(y, x[0]), b + minimum(y, x[1]), c + minimum(y, x[2]), d + minimum(y, x[3])
    return a, b, c, d


@kernel
def winners(
    rows: Array, picks: Array, scaling: Array, weights: Array, norms: Array, tile: Array, out: Array
) -> None:
    """The first node of the highest choice for each picked row, which is scaled and clipped to [0, 1].

    weights: (nodes, 2 * features). norms: choice + |w|. tile: 2 * features + 1 lines.
    """
    features, size = rows.shape[1], weights.shape[1]
    for first in range(0, len(picks), TILE):
        gather(rows, picks, first, scaling, tile, 0)
        for at in range(0, features * TILE, LANES):
            value = minimum(maximum(load(tile, at), 0.0), 1.0)
            store(tile, at, value)
            store(tile, features * TILE + at, 1.0 - value)
        a = b = c = d = splat(-1.0)
        p = q = r = s = splat(0.0)
        for node in range(len(weights)):
            x, norm = _overlaps(tile, weights, node), broadcast(norms, node)
            # Products rule out nearly every node, at a fraction of the cost of quotients.
            low = norm * (1 - 1e-15)
            if any_lane((x[0] >= a * low) | (x[1] >= b * low) | (x[2] >= c * low) | (x[3] >= d * low)):
                e, f, g, h = x[0] / norm, x[1] / norm, x[2] / norm, x[3] / norm
                p, q = select(e > a, node, p), select(f > b, node, q)
                r, s = select(g > c, node, r), select(h > d, node, s)
                a, b, c, d = maximum(e, a), maximum(f, b), maximum(g, c), maximum(h, d)
        store_line(tile, size, (p, q, r, s))
        for i in range(min(TILE, len(picks) - first)):
            out[picks[first + i]] = tile[size * TILE + i]
