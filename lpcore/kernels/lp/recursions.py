"""The recursions between predictor, reflection coefficients, log area ratios and cepstrum, on blocks.

A(z) = 1 - Σ d[j] z^-(j+1), and the last predictor coefficient of each order is its reflection coefficient.
"""

import numpy as np

from lpcore.kernels.lp.status import LARGEST_REFLECTION
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.elementary import log
from lpcore.kernels.simd.lanes import write_rows
from lpcore.kernels.simd.vector import Vec, fma, get, maximum, put, select, splat

PREDICTOR, REFLECTION, LAR, CEPSTRUM, LSF = range(5)


@kernel(inner=True)
def step_up(reflection: Array, order: int, predictor: Array) -> None:
    for m in range(order):
        k = get(reflection, m)
        for j in range((m + 1) >> 1):
            low, high = get(predictor, j), get(predictor, m - 1 - j)
            put(predictor, j, fma(-k, high, low))
            put(predictor, m - 1 - j, fma(-k, low, high))
        put(predictor, m, k)


@kernel(inner=True)
def step_down(predictor: Array, order: int, reflection: Array) -> Vec:
    """Returns the largest magnitude among the reflection coefficients."""
    largest = splat(0.0, predictor)
    for j in range(order):
        put(reflection, j, get(predictor, j))
    for m in range(order - 1, -1, -1):
        k = get(reflection, m)
        largest = maximum(abs(k), largest)
        k = select(abs(k) == 1.0, k * LARGEST_REFLECTION, k)
        gain = 1.0 / fma(-k, k, 1.0)
        for j in range((m + 1) >> 1):
            low, high = get(reflection, j), get(reflection, m - 1 - j)
            put(reflection, j, fma(k, high, low) * gain)
            put(reflection, m - 1 - j, fma(k, low, high) * gain)
    return largest


@kernel(inner=True)
def log_area_ratios(reflection: Array, order: int, out: Array) -> None:
    """Paper A's equation 11; all NaN for an unstable filter."""
    spoiled = splat(0.0, reflection)
    for m in range(order):
        spoiled = select(abs(get(reflection, m)) < 1.0, spoiled, np.nan)
    for m in range(order):
        k = get(reflection, m)
        put(out, m, log((1.0 - k) / (1.0 + k)) + spoiled)


@kernel(inner=True)
def cepstrum(predictor: Array, order: int, count: int, out: Array) -> None:
    """Paper A's equation 3 with its missing factor, run on n·c(n) so that the sum needs no weights."""
    for n in range(count):
        total = get(predictor, n) * (n + 1.0) if n < order else splat(0.0, predictor)
        for j in range(max(0, n - order), n):
            total = fma(get(out, j), get(predictor, n - 1 - j), total)
        put(out, n, total)
    for n in range(count):
        put(out, n, get(out, n) / (n + 1.0))


@kernel(inner=True)
def cepstrum_to_predictor(values: Array, order: int, predictor: Array) -> None:
    """Overwrites the cepstrum."""
    for n in range(order):
        total = get(values, n) * (n + 1.0)
        put(values, n, total)
        for j in range(n):
            total = fma(-get(values, n - 1 - j), get(predictor, j), total)
        put(predictor, n, total / (n + 1.0))


@kernel(inner=True)
def write_features(
    kind: int,
    predictor: Array,
    reflection: Array,
    order: int,
    spare: Array,
    out: Array,
    first: int,
    count: int,
) -> None:
    """Write `count` rows of any kind but LSF."""
    values = spare
    if kind == CEPSTRUM:
        cepstrum(predictor, order, out.shape[1], values)
    elif kind == LAR:
        log_area_ratios(reflection, order, values)
    else:
        values = predictor if kind == PREDICTOR else reflection
    write_rows(values, out, first, count)
