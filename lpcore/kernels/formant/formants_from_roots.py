"""From the roots of A(z) to sorted frequencies and bandwidths, by Praat's rules."""

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.elementary import angle, log
from lpcore.kernels.simd.lanes import read_rows, write_rows
from lpcore.kernels.simd.vector import LANES, Vec, fma, get, put, select, splat

MARGIN = 50.0  # Hz kept clear of 0 and of half the rate, as in Praat


@kernel(inner=True)
def resonances(z: Array, order: int, rate: Vec, frequencies: Array, bandwidths: Array) -> None:
    """The first order // 2 vectors of each result hold the formants in hertz, and NaN after the last."""
    for i in range(order):
        x, y = get(z, 2 * i), get(z, 2 * i + 1)
        frequency = angle(y, x) * rate * (0.5 / np.pi)
        kept = (y > 0.0) & (frequency >= MARGIN) & (frequency <= 0.5 * rate - MARGIN)
        put(frequencies, i, select(kept, frequency, np.inf))
        put(bandwidths, i, fma(x, x, y * y))
    # A selection sort without branches. Until the end, `bandwidths` holds the roots' squared radii.
    for slot in range(order // 2):
        lowest, square = get(frequencies, slot), get(bandwidths, slot)
        for i in range(slot + 1, order):
            frequency, other = get(frequencies, i), get(bandwidths, i)
            lower = frequency < lowest
            put(frequencies, i, select(lower, lowest, frequency))
            put(bandwidths, i, select(lower, square, other))
            lowest, square = select(lower, frequency, lowest), select(lower, other, square)
        found = lowest < np.inf
        put(frequencies, slot, select(found, lowest, np.nan))
        # The absolute value reflects a root outside the unit circle into it.
        put(bandwidths, slot, select(found, abs(log(square)) * rate * (0.5 / np.pi), np.nan))


@kernel
def resonance_rows(roots: Array, rate: float, frequencies: Array, bandwidths: Array, work: Array) -> None:
    for first in range(0, roots.shape[0], LANES):
        count = read_rows(roots, first, work[0])
        resonances(work[0], roots.shape[1] // 2, splat(rate), work[1], work[2])
        write_rows(work[1], frequencies, first, count)
        write_rows(work[2], bandwidths, first, count)
