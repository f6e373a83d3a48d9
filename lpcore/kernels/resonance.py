"""Fuzzy ART with labelled nodes (Carpenter, Grossberg & Rosen 1991): choice, match and update.

Inputs are complement coded. Sums run left to right and choice values are true quotients, so the result does
not depend on the vector width. While learning, lanes are nodes; while predicting, they are rows.
"""

import numpy as np

from lpcore.kernels.compile import Array, kernel
from lpcore.kernels.tiles import TILE, Quad, gather, load_line, store_line
from lpcore.kernels.vector import (
    LANES,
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
def complement_code(rows: Array, scaling: Array, out: Array) -> None:
    """(a, 1 - a) for a = (rows - scaling[0]) * scaling[1], clipped to [0, 1]."""
    features = rows.shape[1]
    for i in range(len(rows)):
        for k in range(features):
            value = (rows[i, k] - scaling[0, k]) * scaling[1, k]
            value = min(value, 1.0) if value > 0 else 0.0
            out[i, k], out[i, features + k] = value, 1.0 - value


@kernel(inline=True)
def _overlaps(tiles: Array, line: int, other: Array, at: int, size: int) -> Quad:
    """|a ∧ b| of each column a of a tile and the vector b at a flat index."""
    a = b = c = d = splat(0.0)
    for k in range(size):
        x, y = load_line(tiles, line + k), broadcast(other, at + k)
        a, b, c, d = a + minimum(y, x[0]), b + minimum(y, x[1]), c + minimum(y, x[2]), d + minimum(y, x[3])
    return a, b, c, d


@kernel(inline=True)
def _any_match(x: Quad, needed: float) -> bool:
    return any_lane(maximum(maximum(x[0], x[1]), maximum(x[2], x[3])) >= needed)


@kernel(inner=True)
def _winner(nodes: Array, overlaps: Array, starts: Array, found: int, needed: float) -> tuple[int, float]:
    """Among the vectors found, the first node of the highest choice that matches (or -1), and its overlap."""
    size = nodes.shape[1] - 1
    best, where, overlap = splat(-1.0), splat(-1.0), splat(0.0)
    for i in range(found):
        x, node = load(overlaps, i * LANES), starts[i]
        choice = x / load(nodes, node + (node & -TILE) * size + size * TILE)
        better = (x >= needed) & (choice > best)
        best, where = select(better, choice, best), select(better, iota() + node, where)
        overlap = select(better, x, overlap)
    first = lane_min(select(best == lane_max(best), where, np.inf))
    return int(first), lane(overlap, int(first) & (LANES - 1))


@kernel(inner=True)
def _screen(coded: Array, picks: Array, nodes: Array, groups: int, needed: float, failed: Array) -> None:
    """Mark the groups that fail each row, reading a group from memory once for all the rows."""
    size = coded.shape[1]
    for group in range(groups):
        word, bit = group >> 6, 1 << (group & 63)
        for i in range(len(picks)):
            row = picks[i]
            if not failed[row, word] & bit:
                matched = _any_match(_overlaps(nodes, group * (size + 1), coded, row * size, size), needed)
                failed[row, word] |= 0 if matched else bit


@kernel
def learn(
    coded: Array,
    labels: Array,
    picks: Array,
    needed: float,
    rate: float,
    choice: float,
    rule: int,
    count: int,
    nodes: Array,
    votes: Array,
    failed: Array,
    overlaps: Array,
    starts: Array,
) -> tuple[int, int]:
    """Present the picked rows until there is no room for a node. Returns the rows done and the node count.

    needed: the least overlap that passes vigilance.
    nodes: (groups, size + 1, TILE), weights and then choice + |w|; unused nodes have weights of -1.
    votes: (nodes, classes), counts under COUNT and else one-hot.
    failed: (rows, words), a bit for each of the first groups that is known to fail vigilance for a row.
        Weights never grow, so it fails for good.
    overlaps, starts: scratch of a number for each node, and an index for each vector of nodes.
    """
    size = coded.shape[1]
    for i in range(len(picks)):
        if count == len(votes):
            return i, count
        marked = min(count // TILE, 64 * failed.shape[1])
        if i % _SCREENED == 0 and marked * size * TILE > 2**15:
            _screen(coded, picks[i : i + _SCREENED], nodes, marked, needed, failed)
        ahead = picks[min(i + 8, len(picks) - 1)]
        prefetch(coded, ahead * size)
        prefetch(labels, ahead)
        prefetch(failed, ahead * failed.shape[1])
        row, found = picks[i], 0
        label = labels[row]
        for group in range((count + TILE - 1) // TILE):
            if group < marked and failed[row, group >> 6] & (1 << (group & 63)):
                continue
            x, before = _overlaps(nodes, group * (size + 1), coded, row * size, size), found
            for v in range(4):
                store(overlaps, found * LANES, x[v])
                starts[found] = group * TILE + v * LANES
                found += any_lane(x[v] >= needed)
            if group < marked:
                failed[row, group >> 6] |= (found == before) << (group & 63)

        node, overlap = _winner(nodes, overlaps, starts, found, needed)
        while rule == TRACK and node >= 0 and not votes[node, label]:
            raised = (overlap / (size // 2) + _EPSILON) * (size // 2)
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
        group, column, total = node // TILE, node % TILE, 0.0
        for k in range(size):
            old = nodes[group, k, column]
            new = coded[row, k] if commit else rate * min(coded[row, k], old) + (1.0 - rate) * old
            nodes[group, k, column] = new
            total += new
        nodes[group, size, column] = choice + total
    return len(picks), count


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
            x, norm = _overlaps(tile, 0, weights, node * size, size), broadcast(norms, node)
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
