"""Fuzzy ART with labelled nodes (Carpenter, Grossberg & Rosen 1991): choice, match and update.

Inputs are complement coded. Sums run left to right and choice values are true quotients, so the result does
not depend on the vector width.
"""

from typing import NamedTuple

from numba.cpython.unsafe.numbers import trailing_zeros

from lpcore.kernels.learn.art.index import FIRST_NODE, LENGTH, LIST_WIDTH, NO_OVERFLOW, OVERFLOW, add_to_list
from lpcore.kernels.learn.art.vigilance import GROUP, passing, to_coarse
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import (
    LANES,
    broadcast,
    iota,
    lane_max,
    lane_min,
    load,
    load_transposed,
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
# A row is fetched so many presentations ahead, and the nodes on its list half as many.
_AHEAD = 16


class Rule(NamedTuple):
    needed: float  # the least overlap |x ∧ w| that passes vigilance
    rate: float
    choice: float
    on_mismatch: int


class Inputs(NamedTuple):
    exact: Array  # (rows, width): complement coded, and padded with zeros to whole vectors
    coarse: Array  # (rows, size): the same as 16-bit integers
    scale: int  # what 1.0 is worth in those
    labels: Array
    weights: Array  # how many presentations each row is worth, or none


class Nodes(NamedTuple):
    exact: Array  # (nodes, width): the weights
    norms: Array  # choice + |w|
    coarse: Array  # (groups, size, GROUP): as 16-bit integers, which may be older and so larger
    votes: Array  # (nodes, classes): summed weights under COUNT, and else one-hot
    lists: Array  # (rows, LIST_WIDTH): see index.py
    filed: int  # the groups that are in those lists


class Candidates(NamedTuple):
    """Scratch for the nodes that may pass vigilance for a row, in order."""

    nodes: Array
    starts: Array  # (LANES,): the flat indices of some of their weights
    overlaps: Array
    choices: Array


@kernel
def complement_code(rows: Array, scaling: Array, out: Inputs) -> None:
    """(a, 1 - a) for a = (rows - scaling[0]) * scaling[1], clipped to [0, 1]."""
    features, scale = rows.shape[1], out.scale
    for i in range(len(rows)):
        for k in range(features):
            value = (rows[i, k] - scaling[0, k]) * scaling[1, k]
            value = min(value, 1.0) if value > 0 else 0.0
            out.exact[i, k], out.exact[i, features + k] = value, 1.0 - value
            out.coarse[i, k] = to_coarse(value, scale)
            out.coarse[i, features + k] = to_coarse(1.0 - value, scale)


@kernel(inline=True)
def _collect(inputs: Inputs, row: int, nodes: Nodes, count: int, needed: int, found_nodes: Array) -> int:
    """The nodes on a row's list, then later ones that pass the coarse test. Returns their number."""
    found, first_group = 0, nodes.filed
    if nodes.filed:
        first_group = min(nodes.lists[row, OVERFLOW], nodes.filed)
        for i in range(FIRST_NODE, FIRST_NODE + nodes.lists[row, LENGTH]):
            if nodes.lists[row, i] < first_group * GROUP:
                found_nodes[found] = nodes.lists[row, i]
                found += 1
    for group in range(first_group, (count + GROUP - 1) // GROUP):
        bits = passing(nodes.coarse, group, inputs.coarse, row, needed)
        while bits and group * GROUP + trailing_zeros(bits) < count:
            found_nodes[found] = group * GROUP + trailing_zeros(bits)
            found += 1
            bits &= bits - 1  # clears the lowest bit
    return found


@kernel(inline=True)
def _match(inputs: Array, row: int, nodes: Nodes, candidates: Candidates, found: int) -> None:
    """Overlaps |x ∧ w| and choice values. Lanes are candidates; the last fills those to spare."""
    width = inputs.shape[1]
    for first in range(0, found, LANES):
        norms = splat(0.0)
        for i in range(LANES):
            node = candidates.nodes[min(first + i, found - 1)]
            candidates.starts[i], norms = (
                node * width,
                select(iota() == i, broadcast(nodes.norms, node), norms),
            )
        overlaps = splat(0.0)
        for k in range(0, width, LANES):
            columns = load_transposed(nodes.exact, candidates.starts, k)
            for j in range(LANES):
                overlaps += minimum(broadcast(inputs, row * width + k + j), columns[j])
        store(candidates.overlaps, first, overlaps)
        store(candidates.choices, first, overlaps / norms)


@kernel(inline=True)
def _prune(nodes: Nodes, row: int, candidates: Candidates, found: int, needed: float) -> None:
    """Leave on a row's list only the filed nodes that still pass."""
    nodes.lists[row, LENGTH], nodes.lists[row, OVERFLOW] = 0, NO_OVERFLOW
    for i in range(found):
        if candidates.nodes[i] >= nodes.filed * GROUP or nodes.lists[row, OVERFLOW] != NO_OVERFLOW:
            break
        if candidates.overlaps[i] >= needed:
            add_to_list(nodes.lists, row, candidates.nodes[i])


@kernel(inline=True)
def _choose(candidates: Candidates, found: int, needed: float) -> int:
    """The first candidate of the highest choice among those that pass, or -1."""
    best, where = splat(-1.0), splat(-1.0)
    for first in range(0, found, LANES):
        choice = select(load(candidates.overlaps, first) >= needed, load(candidates.choices, first), -1.0)
        best, where = maximum(choice, best), select(choice > best, iota() + first, where)
    return int(lane_min(select(best == lane_max(best), where, found)))


@kernel(inline=True)
def _update(nodes: Nodes, node: int, inputs: Array, row: int, rate: float, choice: float) -> None:
    """Move a node so far towards inputs[row] ∧ itself. At the rate 1, an unused node takes the row."""
    width, total = inputs.shape[1], 0.0
    for k in range(0, width, LANES):
        old = load(nodes.exact, node * width + k)
        store(
            nodes.exact,
            node * width + k,
            rate * minimum(load(inputs, row * width + k), old) + (1.0 - rate) * old,
        )
    for k in range(nodes.coarse.shape[1]):
        total += nodes.exact[node, k]
    nodes.norms[node] = choice + total


@kernel(inline=True)
def _update_coarse(nodes: Nodes, node: int, scale: int) -> None:
    for k in range(nodes.coarse.shape[1]):
        nodes.coarse[node // GROUP, k, node % GROUP] = to_coarse(nodes.exact[node, k], scale)


@kernel(inline=True)
def _fetch_ahead(inputs: Inputs, nodes: Nodes, far: int, near: int) -> None:
    """Rows come in random order, so without this each would wait for memory."""
    width = inputs.exact.shape[1]
    prefetch(inputs.exact, far * width)
    prefetch(inputs.exact, far * width + width - 1)
    prefetch(inputs.coarse, far * inputs.coarse.shape[1])
    prefetch(inputs.coarse, (far + 1) * inputs.coarse.shape[1] - 1)
    prefetch(inputs.labels, far)
    if nodes.filed:
        prefetch(nodes.lists, far * LIST_WIDTH)
        for i in range(FIRST_NODE, FIRST_NODE + nodes.lists[near, LENGTH]):
            node = nodes.lists[near, i]
            prefetch(nodes.exact, node * width)
            prefetch(nodes.exact, node * width + width - 1)
            prefetch(nodes.norms, node)
            prefetch(nodes.votes, node * nodes.votes.shape[1] + inputs.labels[near])


@kernel
def learn(
    inputs: Inputs, picks: Array, rule: Rule, nodes: Nodes, count: int, most: int, candidates: Candidates
) -> tuple[int, int]:
    """Present the picked rows until there are `most` nodes. Returns the rows done and the node count."""
    features, votes, last = inputs.coarse.shape[1] // 2, nodes.votes, len(picks) - 1
    coarse_needed = int(rule.needed * inputs.scale)
    for i in range(len(picks)):
        if count >= most:
            return i, count
        _fetch_ahead(inputs, nodes, picks[min(i + _AHEAD, last)], picks[min(i + _AHEAD // 2, last)])
        row = picks[i]
        label, needed = inputs.labels[row], rule.needed
        found = _collect(inputs, row, nodes, count, coarse_needed, candidates.nodes)
        _match(inputs.exact, row, nodes, candidates, found)
        if nodes.filed:
            _prune(nodes, row, candidates, found, needed)
        while True:
            winner = _choose(candidates, found, needed)
            node = candidates.nodes[winner] if winner >= 0 else -1
            if rule.on_mismatch != TRACK or node < 0 or votes[node, label]:
                break
            needed = (candidates.overlaps[winner] / features + _EPSILON) * features

        weight = inputs.weights[row] if len(inputs.weights) else 1.0
        rate = rule.rate if weight == 1 else 1.0 - (1.0 - rule.rate) ** weight
        if node < 0:
            node, count, rate = count, count + 1, 1.0
        elif rule.on_mismatch == SKIP and not votes[node, label]:
            continue
        if rule.on_mismatch == RELABEL:
            for c in range(votes.shape[1]):
                votes[node, c] = 0
        votes[node, label] = votes[node, label] + weight if rule.on_mismatch == COUNT else 1.0
        _update(nodes, node, inputs.exact, row, rate, rule.choice)
        # The coarse form of a filed node is read only by rows whose lists overflow.
        if node >= nodes.filed * GROUP or nodes.lists[row, OVERFLOW] != NO_OVERFLOW:
            _update_coarse(nodes, node, inputs.scale)
    return len(picks), count
