"""Linear prediction that discounts the moments of glottal closure, on a block of frames.

Least squares spends its effort on the large errors at each pitch pulse, which pulls formants towards the
harmonics of a high voice. Weighting each sample by the inverse of its recent squared error (the likelihood of
a heavy-tailed excitation) fits the free ringing between the pulses instead.
"""

from lpcore.kernels.lp.covariance import least_squares
from lpcore.kernels.lp.status import VANISHED
from lpcore.kernels.signal.offset import remove_offset
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.lanes import gather, pick_rows, write_rows
from lpcore.kernels.simd.vector import LANES, broadcast, fma, get, put, splat

_ROUNDS = 3


@kernel(inner=True)
def _weighted_covariances(
    x: Array, weights: Array, count: int, order: int, scaled: Array, matrix: Array
) -> None:
    for i in range(order + 1):
        for n in range(count):
            put(scaled, n, get(weights, n) * get(x, order + n - i))
        for j in range(0, i + 1, 4):
            a = b = c = d = splat(0.0)
            at = order - min(j + 3, order)
            for n in range(count):
                value = get(scaled, n)
                a, b = fma(value, get(x, at + n + 3), a), fma(value, get(x, at + n + 2), b)
                c, d = fma(value, get(x, at + n + 1), c), fma(value, get(x, at + n), d)
            sums = a, b, c, d
            for step in range(4):
                put(matrix, i * (order + 1) + order - at - 3 + step, sums[step])


@kernel(inner=True)
def _reweigh(x: Array, predictor: Array, order: int, taper: Array, errors: Array, weights: Array) -> None:
    count = taper.size
    mean = splat(0.0)
    for n in range(count):
        error = get(x, order + n)
        for j in range(order):
            error = fma(-get(predictor, j), get(x, order + n - 1 - j), error)
        put(errors, n, error * error)
        mean = fma(error * error, broadcast(taper, n), mean)
    for n in range(count):
        nearby = get(errors, max(n - 1, 0)) + get(errors, n) + get(errors, min(n + 1, count - 1))
        put(weights, n, broadcast(taper, n) / fma(nearby, 1 / 3, mean))


@kernel
def robust_rows(source: Array, starts: Array, taper: Array, out: Array, work: Array, picked: Array) -> None:
    """Predictors of order 3 or more, from frames of order + len(taper) samples. The taper sums to 1."""
    order = out.shape[1]
    x, weights, spare, matrix, predictor = work[0], work[1], work[2], work[3], work[4]
    for first in range(0, starts.size, LANES):
        count = min(LANES, starts.size - first)
        pick_rows(starts, first, count, picked)
        gather(source, picked, order + taper.size, taper[:0], x)
        remove_offset(x, order + taper.size, taper[:0], order + taper.size)
        for n in range(taper.size):
            put(weights, n, broadcast(taper, n))
        for round_ in range(_ROUNDS):
            if round_:
                _reweigh(x, predictor, order, taper, spare, weights)
            _weighted_covariances(x, weights, taper.size, order, spare, matrix)
            least_squares(matrix, order, get(matrix, 0) * VANISHED, predictor)
        write_rows(predictor, out, first, count)
