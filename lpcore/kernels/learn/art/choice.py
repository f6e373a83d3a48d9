"""The node that each row chooses in a trained Fuzzy ART network. Lanes are rows.

As in fuzzy_art.py, sums run left to right and choice values are true quotients.
"""

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.tiles import TILE, Line, load_line, read_tile, store_line
from lpcore.kernels.simd.vector import (
    LANES,
    any_lane,
    broadcast,
    load,
    maximum,
    minimum,
    select,
    splat,
    store,
)


@kernel(inline=True)
def _overlaps(tile: Array, weights: Array, node: int) -> Line:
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
        read_tile(rows, picks, first, scaling, tile, 0)
        for at in range(0, features * TILE, LANES):
            value = minimum(maximum(load(tile, at), 0.0), 1.0)
            store(tile, at, value)
            store(tile, features * TILE + at, 1.0 - value)
        a = b = c = d = splat(-1.0)  # the highest choice so far, in each of a line's four vectors
        p = q = r = s = splat(0.0)  # and its node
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
