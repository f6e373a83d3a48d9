"""From autocorrelation to reflection coefficients: paper A's figure 1, in Schur's arrangement.

Schur's form updates the correlations of the forward and backward errors instead of taking an inner product
at each order, so no step waits on a long sum.
"""

import numpy as np

from lpcore.kernels.lp.recursions import step_up
from lpcore.kernels.lp.status import LARGEST_REFLECTION, NONFINITE, OK, SILENT, SINGULAR, VANISHED
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.lanes import read_rows, write_lanes, write_rows
from lpcore.kernels.simd.vector import (
    LANES,
    Mask,
    Vec,
    fma,
    get,
    maximum,
    minimum,
    prefetch,
    put,
    select,
    splat,
)


@kernel(inline=True)
def safe_reflection(ratio: Vec, alive: Mask) -> tuple[Vec, Mask]:
    """A reflection coefficient that is safe to use, and the lanes that may go on to the next order."""
    k = select(alive & (abs(ratio) < 1 + 1e-9), ratio, 0.0)
    k = maximum(minimum(k, LARGEST_REFLECTION), -LARGEST_REFLECTION)
    return k, alive & (abs(ratio) < LARGEST_REFLECTION)


@kernel(inner=True)
def levinson(lags: Array, order: int, reflection: Array, backward: Array) -> tuple[Vec, Vec]:
    """Returns the residual energy and OK or SINGULAR. Overwrites the lags."""
    error = get(lags, 0)
    noise = error * VANISHED
    alive = error > 0.0
    for i in range(order):
        put(backward, i, get(lags, i))
    for m in range(order):
        k, alive = safe_reflection(get(lags, m + 1) / error, alive)
        put(reflection, m, k)
        error = error * fma(-k, k, 1.0)
        alive &= error > noise
        put(backward, 0, error)
        for i in range(1, order - m):
            f, b = get(lags, m + 1 + i), get(backward, i)
            put(lags, m + 1 + i, fma(-k, b, f))
            put(backward, i, fma(-k, f, b))
    return error, select(alive, OK, SINGULAR)


@kernel(inner=True)
def mark_bad_frames(energy: Vec, status: Vec, order: int, reflection: Array) -> Vec:
    """Silence gets the coefficients of A(z) = 1; a frame that is not finite gets NaN."""
    finite = energy < np.inf
    for m in range(order):
        put(reflection, m, select(finite, select(energy == 0.0, 0.0, get(reflection, m)), np.nan))
    return select(finite, select(energy == 0.0, SILENT, status), NONFINITE)


@kernel
def levinson_rows(
    r: Array, predictor: Array, reflection: Array, error: Array, status: Array, work: Array
) -> None:
    order = predictor.shape[1]
    lags, k, d = work[0], work[1], work[2]
    for first in range(0, r.shape[0], LANES):
        count = read_rows(r, first, lags)
        # The recursion waits on its divisions, which leaves time to bring in the next rows.
        for i in range(0, LANES * (order + 1), 8):
            prefetch(r, (first + 2 * LANES) * (order + 1) + i)
            prefetch(predictor, (first + LANES) * order + i)
            prefetch(reflection, (first + LANES) * order + i)
        spoiled = splat(0.0)  # NaN if any lag is not finite, else 0
        for i in range(order + 1):
            spoiled = fma(get(lags, i), 0.0, spoiled)
        energy = get(lags, 0) + spoiled
        residual, state = levinson(lags, order, k, d)
        write_lanes(mark_bad_frames(energy, state, order, k), status, first, count)
        write_lanes(residual + spoiled, error, first, count)
        step_up(k, order, d)
        write_rows(k, reflection, first, count)
        write_rows(d, predictor, first, count)
