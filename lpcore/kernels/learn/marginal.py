"""What missing features change in the log scores of normal distributions. Lanes are classes.

Fill the missing features m of a row x with zeros. Integrating them out instead lowers the squared distance
to its least value over them, and shrinks the determinant. With P the inverse covariance, g = P (x - mean)
and L Lᵀ = P[m, m], the log score gains |L⁻¹ g[m]|² / 2 - log det L. So a row costs a Cholesky factorisation
only as large as what it lacks.
"""

from typing import NamedTuple

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.elementary import log
from lpcore.kernels.simd.vector import LANES, Vec, broadcast, fma, get, lane, maximum, put, splat, sqrt


class Scratch(NamedTuple):
    row: Array  # (features + 1,): the scaled row, and 1
    missing: Array  # (features,) indices
    factor: Array  # missing² vectors: L, with its diagonal inverted
    solved: Array  # a vector for each missing feature: L⁻¹ g


@kernel(inline=True)
def _read_row(rows: Array, row: int, scaling: Array, scratch: Scratch, before: int) -> tuple[int, bool]:
    """How many features a row lacks, and whether they are the `before` ones that are in the scratch."""
    count, same = 0, True
    for k in range(rows.shape[1]):
        x = (rows[row, k] - scaling[0, k]) * scaling[1, k]
        scratch.row[k] = min(max(x, -1e100), 1e100) if x == x else 0.0
        if rows[row, k] != rows[row, k]:
            same &= count < before and scratch.missing[count] == k
            scratch.missing[count] = k
            count += 1
    return count, same and count == before


@kernel(inline=True)
def _factorize(precision: Array, missing: Array, count: int, factor: Array) -> Vec:
    """Cholesky's factor of P[m, m], row by row. Returns -log det L."""
    total = splat(0.0)
    for i in range(count):
        for j in range(i + 1):
            left = get(precision, missing[i] * precision.shape[1] + missing[j])
            for k in range(j):
                left = fma(-get(factor, i * count + k), get(factor, j * count + k), left)
            if j < i:
                put(factor, i * count + j, left * get(factor, j * count + j))
            else:
                put(factor, i * count + i, 1.0 / sqrt(maximum(left, 1e-100)))
        total += log(get(factor, i * count + i))
    return total


@kernel(inline=True)
def _solve(precision: Array, scratch: Scratch, count: int) -> Vec:
    """|L⁻¹ g[m]|², by forward substitution."""
    squares, width = splat(0.0), precision.shape[1]
    for i in range(count):
        g = splat(0.0)
        for k in range(width):
            g = fma(get(precision, scratch.missing[i] * width + k), broadcast(scratch.row, k), g)
        for k in range(i):
            g = fma(-get(scratch.factor, i * count + k), get(scratch.solved, k), g)
        g *= get(scratch.factor, i * count + i)
        put(scratch.solved, i, g)
        squares = fma(g, g, squares)
    return squares


@kernel
def marginal_gains(
    rows: Array, picks: Array, scaling: Array, precisions: Array, scratch: Scratch, out: Array
) -> None:
    """What each picked row's log scores gain, into out (rows, classes).

    precisions: (vectors of classes, features, features + 1, LANES), P and then the column -P mean.
    """
    scratch.row[-1] = 1.0
    for vector in range(len(precisions)):
        precision, count, determinant = precisions[vector], 0, splat(0.0)
        for i in range(len(picks)):
            count, same = _read_row(rows, picks[i], scaling, scratch, count)
            if not same:  # where a whole column is missing, one factor serves every row
                determinant = _factorize(precision, scratch.missing, count, scratch.factor)
            gain = fma(_solve(precision, scratch, count), 0.5, determinant)
            for c in range(min(LANES, out.shape[1] - vector * LANES)):
                out[picks[i], vector * LANES + c] = lane(gain, c)
