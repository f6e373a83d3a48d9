"""Gaussian noise from random bits, by Box and Muller's transform."""

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.elementary import half_cosine, log
from lpcore.kernels.simd.vector import LANES, fma, load, maximum, select, sqrt, store

# Words for so many radii, then as many angles. Not LANES: a seed must give the same noise on any processor.
PAIRS = 8
BATCH = 2 * PAIRS


@kernel
def add_gaussian_noise(
    words: Array, samples: Array, first: int, levels: Array, length: int, out: Array
) -> None:
    """out = samples + levels[row] × noise, for a piece of flattened rows that starts at index `first`.

    words: uint32, as many as out has values: the samples rounded up to a multiple of BATCH.
    """
    for batch in range(0, len(out), BATCH):
        for i in range(batch, batch + PAIRS, LANES):
            radius = sqrt(-2.0 * log((load(words, i) + 0.5) * 2.0**-32))
            angle = fma(load(words, i + PAIRS) + 0.5, np.pi * 2.0**-31, -np.pi)
            half = half_cosine(angle)
            cosine = fma(half + half, half, -1.0)
            sine = sqrt(maximum(fma(-cosine, cosine, 1.0), 0.0))
            store(out, i, radius * cosine)
            store(out, i + PAIRS, radius * select(angle < 0.0, -sine, sine))
    for row in range(first // length, (first + len(samples) - 1) // length + 1):
        start, stop = max(row * length - first, 0), min((row + 1) * length - first, len(samples))
        clean, mixed, level = samples[start:stop], out[start:stop], levels[row]
        for n in range(stop - start):
            mixed[n] = clean[n] + level * mixed[n]
