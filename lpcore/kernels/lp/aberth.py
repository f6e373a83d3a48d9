"""All roots of A(z) at once by Aberth's iteration, lanes being frames.

Each estimate z takes the step p / (p' - p Σ 1 / (z - other)): Newton's, pushed away from the other estimates
so that no two find the same root (O. Aberth, Mathematics of Computation 27, 1973).
"""

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.lanes import read_rows, write_lanes, write_rows
from lpcore.kernels.simd.vector import LANES, Mask, Vec, any_lane, fma, get, put, select, splat

MOST_SWEEPS = 60
# Convergence is cubic: a step this small, beside both the root and the distance to its neighbours, leaves
# only rounding error behind it.
_TOLERANCE = 3e-5


@kernel(inline=True)
def _evaluate(predictor: Array, order: int, x: Vec, y: Vec, square: Vec) -> tuple[Vec, Vec, Vec, Vec]:
    """The polynomial and its derivative at x + iy, dividing twice by that point's real quadratic."""
    twice = x + x
    b1, b2, c1, c2 = splat(1.0), splat(0.0), splat(0.0), splat(0.0)
    for j in range(order):
        c1, c2 = fma(twice, c1, fma(-square, c2, b2)), c1
        b1, b2 = fma(twice, b1, fma(-square, b2, -get(predictor, j))), b1
    return fma(-x, b2, b1), y * b2, fma(-2.0 * y * y, c2, b2), 2.0 * y * fma(-x, c2, c1)


@kernel(inner=True)
def aberth(predictor: Array, order: int, circle: Array, z: Array, sums: Array) -> Mask:
    """Leaves real and imaginary parts in turn in z. Returns the lanes that have not converged."""
    size = splat(0.0)
    for j in range(order):
        size += abs(get(predictor, j))
    active = (size > 0.0) & (size < np.inf)
    # A(z) = 1 has all its roots at 0, and a predictor that is not finite has NaN: size × 0 gives both.
    for i in range(2 * order):
        put(z, i, select(active, circle[i], size * 0.0))
    for _ in range(MOST_SWEEPS):
        if not any_lane(active):
            break
        # The sums of 1 / (z - other). Each pair is computed once, and serves both with opposite signs.
        for i in range(order):
            x, y = get(z, 2 * i), get(z, 2 * i + 1)
            sx = sy = splat(0.0)
            for j in range(i):
                dx, dy = x - get(z, 2 * j), y - get(z, 2 * j + 1)
                inverse = 1.0 / fma(dx, dx, dy * dy)
                sx, sy = fma(dx, inverse, sx), fma(-dy, inverse, sy)
                put(sums, 2 * j, fma(-dx, inverse, get(sums, 2 * j)))
                put(sums, 2 * j + 1, fma(dy, inverse, get(sums, 2 * j + 1)))
            put(sums, 2 * i, sx)
            put(sums, 2 * i + 1, sy)
        moving = size != size  # no lane, among those that are active
        for i in range(order):
            x, y, sx, sy = get(z, 2 * i), get(z, 2 * i + 1), get(sums, 2 * i), get(sums, 2 * i + 1)
            square = fma(x, x, y * y)
            px, py, qx, qy = _evaluate(predictor, order, x, y, square)
            crowding = fma(fma(sx, sx, sy * sy), square, 1.0)
            moving |= ~(fma(px, px, py * py) * crowding < _TOLERANCE**2 * square * fma(qx, qx, qy * qy))
            qx, qy = fma(py, sy, fma(-px, sx, qx)), fma(-py, sx, fma(-px, sy, qy))
            inverse = 1.0 / fma(qx, qx, qy * qy)
            put(z, 2 * i, select(active, fma(-fma(px, qx, py * qy), inverse, x), x))
            put(z, 2 * i + 1, select(active, fma(fma(px, qy, -py * qx), inverse, y), y))
        active &= moving
    # A root that is real but for rounding is made real.
    for i in range(order):
        y = get(z, 2 * i + 1)
        put(z, 2 * i + 1, select(abs(y) < 1e-12 * abs(get(z, 2 * i)), 0.0, y))
    return active


@kernel
def root_rows(predictor: Array, circle: Array, out: Array, failed: Array, work: Array) -> None:
    """out: (rows, 2 × order), the real view of complex roots."""
    for first in range(0, predictor.shape[0], LANES):
        count = read_rows(predictor, first, work[0])
        unfinished = aberth(work[0], predictor.shape[1], circle, work[1], work[2])
        write_lanes(select(unfinished, 1.0, 0.0), failed, first, count)
        write_rows(work[1], out, first, count)
