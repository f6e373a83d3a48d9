"""Orthogonal least squares (Chen, Cowan & Grant 1991) on a Gram matrix, as a pivoted Cholesky factorisation.

The Gram matrix's columns are the candidate units, then the constant, then the targets, padded to whole tiles.
Row k of `factor` holds every column's projection on the k-th orthonormalised unit. Row 0 of `residual` holds
what is left of each column's squared length, and row 1 + s what is left of its product with target s.
"""

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.tiles import TILE, add_scaled, load_line, store_line
from lpcore.kernels.simd.vector import (
    LANES,
    broadcast,
    fma,
    iota,
    lane_max,
    lane_min,
    load,
    select,
    splat,
    store,
)

# A column of which a smaller share than this is left lies in the span of the others, as far as can be told.
_DEPENDENT = 1e-11


@kernel(inner=True)
def _best_candidate(residual: Array, lengths: Array, candidates: int) -> int:
    """The first with the largest sum of squared error reduction ratios, or -1 if none is independent."""
    width = residual.shape[1]
    best, where = splat(-1.0), splat(-1.0)
    for j in range(0, candidates, LANES):
        total, left = splat(0.0), load(residual, j)
        for s in range(1, len(residual)):
            product = load(residual, s * width + j)
            ratio = product * product * (1.0 / lengths[candidates + s])
            total = fma(ratio, ratio, total)
        total /= left * left
        better = (total > best) & (left > load(lengths, j) * _DEPENDENT) & (iota() + j < candidates)
        best, where = select(better, total, best), select(better, iota() + j, where)
    return int(lane_min(select(best == lane_max(best), where, candidates)))


@kernel
def add_units(
    gram: Array,
    lengths: Array,
    goal: float,
    start: int,
    stop: int,
    residual: Array,
    factor: Array,
    chosen: Array,
) -> int:
    """Choose units start to stop - 1 and return how many there are: fewer if the summed squared error fell
    below the goal (from the second unit on) or no independent candidate is left. lengths is gram's diagonal.
    """
    candidates, width = len(gram), gram.shape[1]
    lines = width // TILE
    for k in range(start, stop):
        error, constant = 0.0, residual[0, candidates]
        for s in range(1, len(residual)):
            error += residual[0, candidates + s]
            if constant > _DEPENDENT * lengths[candidates]:  # the bias takes its share last
                error -= residual[s, candidates] ** 2 / constant
        j = _best_candidate(residual, lengths, candidates)
        if j < 0 or (k >= 2 and max(error, 0.0) < goal):
            return k
        chosen[k] = j
        for line in range(lines):
            store_line(factor, k * lines + line, load_line(gram, j * lines + line))
        for top in range(0, k, 8):
            for line in range(lines):
                row = load_line(factor, k * lines + line)
                for i in range(top, min(top + 8, k)):
                    row = add_scaled(
                        row, -broadcast(factor, i * width + j), load_line(factor, i * lines + line)
                    )
                store_line(factor, k * lines + line, row)
        scale = residual[0, j] ** -0.5
        for i in range(0, width, LANES):
            projection = load(factor, k * width + i) * scale
            store(factor, k * width + i, projection)
            store(residual, i, fma(-projection, projection, load(residual, i)))
        residual[0, j] = 0.0
        for s in range(1, len(residual)):
            target = splat(-factor[k, candidates + s])
            for i in range(0, width, LANES):
                store(
                    residual,
                    s * width + i,
                    fma(target, load(factor, k * width + i), load(residual, s * width + i)),
                )
    return stop
