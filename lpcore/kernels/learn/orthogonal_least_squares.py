"""Orthogonal least squares (Chen, Cowan & Grant 1991) on a Gram matrix, as a pivoted Cholesky factorisation.

Each step takes the candidate unit that best explains what is left of the targets, and removes its direction
from every column. Only products of columns are needed for that, so the rows of data are never read.
"""

from typing import NamedTuple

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


class Factorization(NamedTuple):
    """Columns are the candidate units, then the constant, then the targets, padded to whole tiles."""

    gram: Array  # (candidates, columns)
    lengths: Array  # (columns,): each one's squared length
    residual: Array  # row 0: what is left of those; row 1 + s: what is left of the products with target s
    factor: Array  # row k: each column's projection on the k-th orthonormalised unit
    chosen: Array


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


@kernel(inline=True)
def _squared_error(residual: Array, lengths: Array, candidates: int) -> float:
    """What is left of the targets once the constant, too, has taken its share."""
    error, constant = 0.0, residual[0, candidates]
    for s in range(1, len(residual)):
        error += residual[0, candidates + s]
        if constant > _DEPENDENT * lengths[candidates]:
            error -= residual[s, candidates] ** 2 / constant
    return max(error, 0.0)


@kernel(inline=True)
def _orthogonalize(gram: Array, factor: Array, k: int, unit: int) -> None:
    """Row k of the factor: the unit's row of the Gram matrix, less its parts along the k earlier units."""
    width = gram.shape[1]
    lines = width // TILE
    for line in range(lines):
        store_line(factor, k * lines + line, load_line(gram, unit * lines + line))
    for top in range(0, k, 8):  # eight earlier units to a pass, so that a line stays in registers
        for line in range(lines):
            row = load_line(factor, k * lines + line)
            for i in range(top, min(top + 8, k)):
                part = -broadcast(factor, i * width + unit)
                row = add_scaled(row, part, load_line(factor, i * lines + line))
            store_line(factor, k * lines + line, row)


@kernel(inline=True)
def _deflate(residual: Array, factor: Array, k: int, unit: int, candidates: int) -> None:
    """Normalise row k of the factor, and take its share from every length and product."""
    width, scale = residual.shape[1], residual[0, unit] ** -0.5
    for i in range(0, width, LANES):
        projection = load(factor, k * width + i) * scale
        store(factor, k * width + i, projection)
        store(residual, i, fma(-projection, projection, load(residual, i)))
    residual[0, unit] = 0.0
    for s in range(1, len(residual)):
        target = splat(-factor[k, candidates + s])
        for i in range(0, width, LANES):
            at = s * width + i
            store(residual, at, fma(target, load(factor, k * width + i), load(residual, at)))


@kernel
def add_units(state: Factorization, goal: float, start: int, stop: int) -> int:
    """Choose units start to stop - 1, and return how many there are.

    They are fewer if the summed squared error fell below the goal (from the second unit on), or if no
    independent candidate is left.
    """
    gram, lengths, residual, factor, chosen = state
    for k in range(start, stop):
        unit = _best_candidate(residual, lengths, len(gram))
        if unit < 0 or (k >= 2 and _squared_error(residual, lengths, len(gram)) < goal):
            return k
        chosen[k] = unit
        _orthogonalize(gram, factor, k, unit)
        _deflate(residual, factor, k, unit, len(gram))
    return stop
