"""The waveform around the moments of glottal closure, averaged over a frame. Lanes are frames.

A power spectrum has lost the phase, which tells F1 from a strong harmonic, and a voice from its echo or from
hum. Correlating the signal with the cube of its prediction error brings that back with no pitch marks: the
cube is large only at the closures, and its product with the signal is the same for either polarity.
"""

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.elementary import log
from lpcore.kernels.simd.vector import broadcast, fma, get, maximum, minimum, put, select, splat, sqrt

_LAGS, _FIRST_LAG, _LAG_STEP = 40, -28, 2  # at 9 kHz, from 3.1 ms before a closure to 5.6 ms after it
PULSE = _LAGS + 2
_LEAK = 0.8  # of the sum that gives the frame back some of its low frequencies
_GAIN = 6.0  # gives the correlations a deviation near 1
_TINY = 1e-30


@kernel(inner=True)
def pulse_shape(x: Array, errors: Array, taper: Array, order: int, smooth: Array, out: Array) -> None:
    """out: _LAGS correlations, and scaled logs of the errors' kurtosis and of their share of the power.

    x: the frame. errors: of its samples from `order` on; they are overwritten. smooth: scratch.
    """
    count = taper.size
    for n in range(count + _LAG_STEP * _LAGS):
        put(smooth, n, splat(0.0))
    # The mean of neighbours lets the lags skip every other sample. Sample n lands at n - order - _FIRST_LAG.
    running = splat(0.0)
    for n in range(1, order + count):
        running = fma(running, _LEAK, get(x, n) + get(x, n - 1))
        put(smooth, n - order - _FIRST_LAG, running)

    power = smooth_power = second = fourth = sixth = splat(_TINY)
    for n in range(count):
        weight, error = broadcast(taper, n), get(errors, n)
        sample, smoothed = get(x, order + n), get(smooth, n - _FIRST_LAG)
        cube = weight * error * error * error
        power = fma(weight * sample, sample, power)
        smooth_power = fma(weight * smoothed, smoothed, smooth_power)
        second = fma(weight * error, error, second)
        fourth = fma(cube, error, fourth)
        sixth = fma(cube, error * error * error, sixth)
        put(errors, n, cube)

    scale = _GAIN / sqrt(sixth * smooth_power)
    for lag in range(0, _LAGS, 4):
        a = b = c = d = splat(0.0)
        for n in range(count):
            cube, at = get(errors, n), n + _LAG_STEP * lag
            a, b = fma(cube, get(smooth, at), a), fma(cube, get(smooth, at + _LAG_STEP), b)
            c, d = (
                fma(cube, get(smooth, at + 2 * _LAG_STEP), c),
                fma(cube, get(smooth, at + 3 * _LAG_STEP), d),
            )
        sums = a, b, c, d
        for step in range(4):
            put(out, lag + step, sums[step] * scale)
    kurtosis, unpredicted = fourth / (second * second), second / power
    put(out, _LAGS, 1.5 * log(minimum(maximum(kurtosis, 1.0), 100.0) / 6))
    put(out, _LAGS + 1, 0.5 * log(minimum(maximum(unpredicted, 1e-5), 1.0) / 0.05))
    for i in range(PULSE):  # a frame of digital silence has no predictor
        put(out, i, select(second < np.inf, get(out, i), 0.0))
