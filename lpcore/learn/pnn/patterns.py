"""Laying out the training rows, and the class probabilities that they give."""

from itertools import pairwise

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.kernels.learn.kd_tree import sort_into_leaves
from lpcore.kernels.learn.parzen import TILES, Patterns, class_sums
from lpcore.kernels.learn.radial import BLOCK
from lpcore.kernels.simd.tiles import tile_rows
from lpcore.learn.examples import Examples
from lpcore.learn.holdout import class_order
from lpcore.learn.scaling import scaled, unit_matrix
from lpcore.learn.tiling import over_tiles, read_only
from lpcore.parallel import run_each

# With more features than this, bounding boxes rule out too little to pay for themselves.
_MOST_BOXED_FEATURES = 8
_SORTED_TOGETHER = 2**19


def _sort_runs(points: Floats, order: Array, edges: Array, leaf: int) -> None:
    """Bring neighbours together between each two edges, in points and order alike."""
    runs = [
        slice(start, min(start + _SORTED_TOGETHER, stop))
        for first, stop in pairwise(edges)
        for start in range(first, stop, _SORTED_TOGETHER)
    ]
    run_each(lambda run: sort_into_leaves(points[run], order[run], leaf), runs, 150 * len(points) / len(runs))


def class_blocks(labels: Array) -> tuple[Array, Array, Array]:
    """The order that sorts rows by class, the classes' edges, and (start, stop, class) of each block."""
    edges = np.concatenate([[0], np.cumsum(np.bincount(labels))])
    starts = np.concatenate([np.arange(edges[c], edges[c + 1], BLOCK) for c in range(len(edges) - 1)])
    order = class_order(labels)
    return order, edges, np.column_stack([starts, np.append(starts[1:], len(labels)), labels[order[starts]]])


def unboxed(points: Floats, log_weights: Floats, scaling: Floats, blocks: Array) -> Patterns:
    """Patterns on scaled points, of which no block is ever skipped."""
    units = unit_matrix(points)
    units[:, -1] += log_weights
    return Patterns(scaling, units, log_weights, blocks, np.empty((len(blocks), 0, 2)), units[:0])


def lay_out(examples: Examples, scaling: Floats) -> Patterns:
    """The rows as Gaussian units, for a scaling that measures in spreads."""
    order, edges, blocks = class_blocks(examples.labels)
    points, boxed = scaled(examples.rows[order], scaling), examples.rows.shape[1] <= _MOST_BOXED_FEATURES
    if boxed:
        _sort_runs(points, order, edges, BLOCK)
    log_weights = np.log2(examples.weights_of(order))
    patterns = unboxed(points, log_weights - log_weights.max(), scaling, blocks)
    if not boxed:
        return patterns
    starts, sizes = blocks[:, 0], blocks[:, 1] - blocks[:, 0]
    boxes = np.dstack([np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)])
    # By Jensen's inequality, a block's sum is at least its size times 2 ** (its mean exponent).
    floors = np.add.reduceat(patterns.units, starts) / sizes[:, None]
    floors[:, -1] += np.log2(sizes)
    return patterns._replace(boxes=boxes, floors=floors)


def in_single(patterns: Patterns) -> Patterns:
    """The patterns in float32. A unit that overflows is 0 anyway at every row near enough to use them."""
    names = "units", "log_weights", "boxes", "floors"
    with np.errstate(over="ignore"):
        return patterns._replace(**{name: getattr(patterns, name).astype(np.float32) for name in names})


def probabilities(patterns: Patterns, X: Array, classes: int, tolerance: float) -> Array:
    """Each class's share (rows, classes) of the summed units, skipping what cannot move it by `tolerance`.

    It has the precision of the patterns. In float32, a row that needs float64 is NaN.
    """
    patterns, dtype = read_only(patterns), patterns.units.dtype
    count, features, rows = len(patterns.units), X.shape[1], tile_rows(dtype)
    margin = float(np.log2(tolerance) - np.log2(count)) if tolerance else -np.inf
    picks, out = np.arange(len(X)), np.empty((len(X), classes), dtype)
    if patterns.boxes.size and len(X) > rows and count > 16 * BLOCK:
        # A tile skips a block only if all its rows do, so neighbours should share a tile.
        with np.errstate(over="ignore", invalid="ignore"):
            _sort_runs(np.nan_to_num(X * patterns.scaling[1]), picks, np.array([0, len(X)]), rows)

    def work(part: Array, tile: Array) -> None:
        class_sums(X, part, patterns, margin, False, tile, out)
        if dtype == np.float64 and len(far := part[np.isnan(out[part, 0])]):
            class_sums(X, far, patterns, margin, True, tile, out)

    lines = BLOCK + TILES * (features + 2 + classes)
    over_tiles(work, picks, lines, count * (features + 14) / 2, TILES, dtype)
    return out
