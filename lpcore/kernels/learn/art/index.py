"""An index from each training row to the few Fuzzy ART nodes that can pass vigilance for it.

Weights never grow, so a node that fails a row fails it for good. A new node is a point, which passes for
many rows, but it soon grows into a box that passes only for rows in or near it. So once a group of nodes is
no longer young, it is filed: the rows that each node passes are looked up in a k-d tree, and the node is
added to their lists. A row then meets only its own list and the young nodes, however many there are in all.
"""

from typing import NamedTuple

from numba.cpython.unsafe.numbers import trailing_zeros

from lpcore.kernels.learn.art.vigilance import GROUP, passing
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import prefetch

# A row's list is LIST_WIDTH integers: its length, the first group that did not fit, and the nodes in order.
LENGTH, OVERFLOW, FIRST_NODE = range(3)
LIST_WIDTH = 32
NO_OVERFLOW = 2**31 - 1


class RowTree(NamedTuple):
    """Coarse rows in leaves of GROUP neighbours. Overlap is symmetric, so they are laid out as nodes are."""

    order: Array  # the row at each place
    leaves: Array  # (leaves, size, GROUP)
    maxima: Array  # (branches, size, GROUP): for each leaf, an input that overlaps as much as any in it


@kernel(inline=True)
def add_to_list(lists: Array, row: int, node: int) -> None:
    length = lists[row, LENGTH]
    if FIRST_NODE + length < LIST_WIDTH:
        lists[row, FIRST_NODE + length], lists[row, LENGTH] = node, length + 1
    elif lists[row, OVERFLOW] == NO_OVERFLOW:
        lists[row, OVERFLOW] = node // GROUP


@kernel(inline=True)
def _rows_passed(
    nodes: Array, node: int, needed: int, tree: RowTree, branch: int, lists: Array, out: Array
) -> int:
    """Put the rows of a branch that a node passes into out, ask for their lists, and return their number."""
    count, leaves = 0, passing(tree.maxima, branch, nodes, node, needed)
    while leaves:
        leaf = branch * GROUP + trailing_zeros(leaves)
        leaves &= leaves - 1  # clears the lowest bit
        rows = passing(tree.leaves, leaf, nodes, node, needed) if leaf < len(tree.leaves) else 0
        while rows and leaf * GROUP + trailing_zeros(rows) < len(tree.order):
            out[count] = tree.order[leaf * GROUP + trailing_zeros(rows)]
            prefetch(lists, out[count] * LIST_WIDTH)
            count += 1
            rows &= rows - 1
    return count


@kernel
def file_group(nodes: Array, first_node: int, needed: int, tree: RowTree, lists: Array, rows: Array) -> None:
    """Add coarse nodes (GROUP, size) to the lists of the rows whose overlap with them reaches `needed`.

    rows: scratch (2, GROUP²). One node's rows are added while the next one's lists come from memory.
    """
    # Branches are outermost, so that their leaves stay in the cache for all the nodes.
    for branch in range(len(tree.maxima)):
        count = _rows_passed(nodes, 0, needed, tree, branch, lists, rows[0])
        for node in range(GROUP):
            own, following = rows[node % 2, :count], rows[(node + 1) % 2]
            if node + 1 < GROUP:
                count = _rows_passed(nodes, node + 1, needed, tree, branch, lists, following)
            for i in range(len(own)):
                add_to_list(lists, own[i], first_node + node)
