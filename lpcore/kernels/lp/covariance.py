"""The covariance method on a block of frames: least squares over the samples that have a full past."""

from lpcore.kernels.lp.recursions import step_down
from lpcore.kernels.lp.status import LARGEST_REFLECTION, OK, SINGULAR, UNSTABLE, VANISHED
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import Mask, Vec, fma, get, maximum, minimum, put, select


@kernel(inner=True)
def _covariances(block: Array, length: int, order: int, lags: Array, matrix: Array) -> None:
    """matrix[i, j] = Σ x[n - i] x[n - j] over n = order ... length - 1, for j <= i."""
    size = order + 1
    for lag in range(size):
        total = get(lags, lag)
        for n in range(lag, order):
            total = fma(-get(block, n), get(block, n - lag), total)
        put(matrix, lag * size, total)
        for j in range(size - lag - 1):
            total = fma(get(block, order - 1 - j), get(block, order - 1 - j - lag), total)
            total = fma(-get(block, length - 1 - j), get(block, length - 1 - j - lag), total)
            put(matrix, (j + 1 + lag) * size + j + 1, total)


@kernel(inner=True)
def least_squares(matrix: Array, order: int, noise: Vec, predictor: Array) -> tuple[Vec, Mask]:
    """Solve by LDLᵀ, one order at a time, until a pivot or the residual falls to the noise.

    Returns the residual energy and the lanes where that never happened.
    """
    size = order + 1
    error = get(matrix, 0)
    alive = error > noise
    for m in range(1, size):
        pivot = get(matrix, m * size + m)
        alive &= pivot > noise
        inverse = select(alive, 1.0 / pivot, 0.0)
        target = get(matrix, m * size)
        gain = target * inverse
        put(predictor, m - 1, gain)
        error = fma(-gain, target, error)
        alive &= error > noise
        for i in range(m + 1, size):
            factor = get(matrix, i * size + m) * inverse
            put(matrix, m * size + i, factor)
            put(matrix, i * size, fma(-factor, target, get(matrix, i * size)))
            for j in range(m + 1, i + 1):
                put(matrix, i * size + j, fma(-factor, get(matrix, j * size + m), get(matrix, i * size + j)))
    for m in range(order, 0, -1):
        total = get(predictor, m - 1)
        for i in range(order, m, -1):
            total = fma(-get(matrix, m * size + i), get(predictor, i - 1), total)
        put(predictor, m - 1, total)
    return error, alive


@kernel(inner=True)
def covariance(
    block: Array, length: int, order: int, lags: Array, predictor: Array, reflection: Array, matrix: Array
) -> tuple[Vec, Vec]:
    """Returns the residual energy and OK, SINGULAR or UNSTABLE."""
    _covariances(block, length, order, lags, matrix)
    error, alive = least_squares(matrix, order, get(lags, 0) * VANISHED, predictor)
    # A frame that is predicted exactly, such as a sinusoid, has its poles on the unit circle up to rounding.
    unstable = step_down(predictor, order, reflection) > select(alive, LARGEST_REFLECTION, 1 + 1e-6)
    for m in range(order):
        k = get(reflection, m)
        put(reflection, m, select(unstable, k, maximum(minimum(k, LARGEST_REFLECTION), -LARGEST_REFLECTION)))
    return maximum(error, 0.0), select(unstable, UNSTABLE, select(alive, OK, SINGULAR))
