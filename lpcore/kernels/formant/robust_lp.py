"""Linear prediction that discounts the moments of glottal closure, on a block of frames.

Least squares spends its effort on the large errors at each pitch pulse, which pulls formants towards the
harmonics of a high voice. Weighting each sample by the inverse of its recent squared error (the likelihood of
a heavy-tailed excitation) fits the free ringing between the pulses instead.
"""

from typing import NamedTuple

from lpcore.kernels.formant.selective_lp import lowest_poles
from lpcore.kernels.lp.covariance import least_squares
from lpcore.kernels.lp.status import VANISHED
from lpcore.kernels.signal.offset import remove_offset
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.lanes import gather, pick_rows, write_rows
from lpcore.kernels.simd.vector import LANES, broadcast, fma, get, put, splat

_ROUNDS = 3


class Decimator(NamedTuple):
    """Takes a frame to a lower rate: output i is the samples from `firsts[i]` on, times `taps[i]`."""

    firsts: Array
    taps: Array  # (outputs, taps)


@kernel(inner=True)
def _decimate(block: Array, decimator: Decimator, out: Array) -> None:
    for i in range(decimator.firsts.size):
        first, taps = decimator.firsts[i], decimator.taps[i]
        a = b = c = d = splat(0.0)
        for j in range(taps.size):  # four sums in rotation, so that none waits for the one before
            a, b, c, d = b, c, d, fma(get(block, first + j), broadcast(taps, j), a)
        put(out, i, (a + b) + (c + d))


@kernel(inner=True)
def _weighted_covariances(
    x: Array, weights: Array, count: int, order: int, scaled: Array, matrix: Array
) -> None:
    """The lower triangle of Σ weights[n] x[n - i] x[n - j], four columns to a pass."""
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
    """Divide the taper by the squared error around each sample, plus the frame's mean squared error."""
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
def robust_rows(
    source: Array,
    starts: Array,
    decimator: Decimator,
    taper: Array,
    circle: Array,
    rate: float,
    out: Array,
    work: Array,
    picked: Array,
) -> None:
    """out: (frames, 2 × POLES), from frames that the decimator takes to this rate and to order + len(taper)
    samples. The order is 3 or more, and the taper sums to 1.
    """
    length = decimator.firsts.size
    order = length - taper.size
    x, weights, spare, matrix, predictor = work[0], work[1], work[2], work[3], work[4]
    no_window = taper[:0]
    for first in range(0, starts.size, LANES):
        count = min(LANES, starts.size - first)
        pick_rows(starts, first, count, picked)
        gather(source, picked, decimator.firsts[-1] + decimator.taps.shape[1], no_window, spare)
        _decimate(spare, decimator, x)
        remove_offset(x, length, no_window, float(length))
        for n in range(taper.size):
            put(weights, n, broadcast(taper, n))
        for round_ in range(_ROUNDS):
            if round_:
                _reweigh(x, predictor, order, taper, spare, weights)
            _weighted_covariances(x, weights, taper.size, order, spare, matrix)
            least_squares(matrix, order, get(matrix, 0) * VANISHED, predictor)
        lowest_poles(predictor, order, rate, circle, spare, x)
        write_rows(x, out, first, count)
