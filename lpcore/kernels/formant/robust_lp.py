"""Linear prediction that discounts the moments of glottal closure, on a block of frames.

Least squares spends its effort on the large errors at each pitch pulse, which pulls formants towards the
harmonics of a high voice. Weighting each sample by the inverse of its recent squared error (the likelihood of
a heavy-tailed excitation) fits the free ringing between the pulses instead.
"""

from typing import NamedTuple

from lpcore.kernels.formant.pulse_shape import pulse_shape
from lpcore.kernels.formant.selective_lp import Scratch, lowest_poles, widen
from lpcore.kernels.lp.covariance import least_squares
from lpcore.kernels.lp.status import VANISHED
from lpcore.kernels.signal.offset import remove_offset
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.lanes import gather, pick_rows, write_rows
from lpcore.kernels.simd.vector import LANES, broadcast, fma, get, put, splat

_ROUNDS = 3


class RobustFit(NamedTuple):
    """How a frame is taken to a lower rate, and weighed there.

    Its new sample i is the old ones from `offset + firsts[i]` on, times `taps[i]`.
    """

    offset: int
    firsts: Array
    taps: Array
    rate: float  # the new one
    taper: Array  # sums to 1, and is shorter than the new frame by the order, which is 3 or more
    circle: Array  # the first guess of the roots


@kernel(inner=True)
def _decimate(block: Array, fit: RobustFit, out: Array) -> None:
    for i in range(fit.firsts.size):
        first, taps = fit.firsts[i], fit.taps[i]
        a = b = c = d = splat(0.0, block)
        for j in range(taps.size):  # four sums in rotation, so that none waits for the one before
            a, b, c, d = b, c, d, fma(get(block, first + j), broadcast(taps, j), a)
        put(out, i, (a + b) + (c + d))


@kernel(inner=True)
def _weighted_covariances(x: Array, weights: Array, count: int, order: int, matrix: Array) -> None:
    """The lower triangle of Σ weights[n] x[n - i] x[n - j], in tiles of two rows by four columns."""
    for row in range(0, order + 1, 2):
        i = min(row, order - 1)  # the last tiles overlap those before them
        for column in range(0, i + 2, 4):
            j = min(column, order - 3)
            a = b = c = d = e = f = g = h = splat(0.0)
            for n in range(order, order + count):
                weight = get(weights, n - order)
                upper, lower = weight * get(x, n - i), weight * get(x, n - i - 1)
                x0, x1, x2, x3 = get(x, n - j), get(x, n - j - 1), get(x, n - j - 2), get(x, n - j - 3)
                a, b, c, d = fma(upper, x0, a), fma(upper, x1, b), fma(upper, x2, c), fma(upper, x3, d)
                e, f, g, h = fma(lower, x0, e), fma(lower, x1, f), fma(lower, x2, g), fma(lower, x3, h)
            sums = a, b, c, d, e, f, g, h
            for step in range(8):
                put(matrix, (i + step // 4) * (order + 1) + j + step % 4, sums[step])


@kernel(inner=True)
def _errors(x: Array, predictor: Array, order: int, count: int, errors: Array) -> None:
    for n in range(count):
        error = get(x, order + n)
        for j in range(order):
            error = fma(-get(predictor, j), get(x, order + n - 1 - j), error)
        put(errors, n, error)


@kernel(inner=True)
def _reweigh(errors: Array, taper: Array, weights: Array) -> None:
    """Divide the taper by the squared error around each sample, plus the frame's mean. Squares the errors."""
    count = taper.size
    mean = splat(0.0)
    for n in range(count):
        square = get(errors, n) * get(errors, n)
        put(errors, n, square)
        mean = fma(square, broadcast(taper, n), mean)
    for n in range(count):
        nearby = get(errors, max(n - 1, 0)) + get(errors, n) + get(errors, min(n + 1, count - 1))
        put(weights, n, broadcast(taper, n) / fma(nearby, 1 / 3, mean))


@kernel
def robust_rows(
    source: Array, starts: Array, fit: RobustFit, poles: Array, pulses: Array, scratch: Scratch
) -> None:
    """poles: (frames, 2 × POLES), the `lowest_poles` of each frame. pulses: its `pulse_shape`."""
    block, decimated = scratch.single[0], scratch.single[1]
    work = scratch.double
    x, weights, errors, matrix, predictor = work[0], work[1], work[2], work[3], work[4]
    length, taper, no_window = fit.firsts.size, fit.taper, block[:0]
    order = length - taper.size
    for first in range(0, starts.size, 2 * LANES):
        count = min(2 * LANES, starts.size - first)
        pick_rows(starts, first, count, scratch.picked)
        gather(source[fit.offset :], scratch.picked, fit.firsts[-1] + fit.taps.shape[1], no_window, block)
        _decimate(block, fit, decimated)
        remove_offset(decimated, length, no_window, float(length))
        for lane in range(0, count, LANES):
            widen(decimated, lane, length, x)
            for n in range(taper.size):
                put(weights, n, broadcast(taper, n))
            for round_ in range(_ROUNDS):
                if round_:
                    _reweigh(errors, taper, weights)
                _weighted_covariances(x, weights, taper.size, order, matrix)
                least_squares(matrix, order, get(matrix, 0) * VANISHED, predictor)
                _errors(x, predictor, order, taper.size, errors)
            pulse_shape(x, errors, taper, order, weights, matrix)
            write_rows(matrix, pulses, first + lane, min(LANES, count - lane))
            lowest_poles(predictor, order, fit.rate, fit.circle, errors, x)
            write_rows(x, poles, first + lane, min(LANES, count - lane))
