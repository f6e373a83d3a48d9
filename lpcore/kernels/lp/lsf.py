"""Line spectral frequencies, on blocks.

The split Levinson recursion is a three-term recurrence, so 2 + 2 cos ω at the zeros of the sum polynomial,
and of the difference polynomial, are the eigenvalues of two small symmetric tridiagonal matrices built from
the reflection coefficients. Unlike a search on a grid, this cannot miss a close pair.
"""

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.elementary import angle, half_cosine
from lpcore.kernels.simd.vector import Vec, any_lane, fma, get, maximum, minimum, put, select, splat, sqrt

_MOST_SWEEPS = 40
_CONVERGED = 1e-26


@kernel(inner=True)
def _eigenvalues(diagonal: Array, squares: Array, first: int, stop: int) -> None:
    """QL iteration without square roots (Pal, Walker and Kahan), given the squared off-diagonal."""
    for top in range(first, stop - 1):
        for _ in range(_MOST_SWEEPS):
            corner = get(squares, top)
            active = corner > _CONVERGED
            if not any_lane(active):
                break
            half = 0.5 * (get(diagonal, top + 1) - get(diagonal, top))
            root = sqrt(fma(half, half, corner))
            shift = get(diagonal, top) - corner / select(half < 0.0, half - root, half + root)
            gamma = get(diagonal, stop - 1) - shift
            p, c, s = gamma * gamma, splat(1.0), splat(0.0)
            for i in range(stop - 2, top - 1, -1):
                square, entry = maximum(get(squares, i), 1e-100), get(diagonal, i)
                r = p + square
                put(squares, i + 1, select(active, s * r, get(squares, i + 1)))
                fallback, grow, before = c * square, r / p, gamma
                c, s = p / r, square / r
                gamma = fma(c, entry - shift, -s * before)
                put(diagonal, i + 1, select(active, before + (entry - gamma), get(diagonal, i + 1)))
                p = select(c > 1e-150, gamma * gamma * grow, fallback)
            put(squares, top, select(active, s * p, corner))
            put(diagonal, top, select(active, shift + gamma, get(diagonal, top)))


@kernel(inner=True)
def line_frequencies(reflection: Array, order: int, out: Array, terms: Array, squares: Array) -> None:
    """Ascending, in radians; all NaN for an unstable filter."""
    spoiled = splat(0.0)
    for m in range(order):
        spoiled = select(abs(get(reflection, m)) < 1.0, spoiled, np.nan)
    first = 0
    for skip in range(2):  # the sum polynomial, then the difference polynomial
        sign = 1.0 - 2.0 * skip
        for m in range(skip, order):
            before = get(reflection, m - 1) if m else splat(-1.0)
            put(terms, m - skip, fma(-sign, before, 1.0) * fma(sign, get(reflection, m), 1.0) + spoiled)
        put(terms, order - skip, 0.0)
        put(terms, order - skip + 1, 0.0)
        size = (order - skip + 1) >> 1
        for i in range(size):
            put(out, first + i, get(terms, 2 * i) + get(terms, 2 * i + 1))
            put(squares, first + i, get(terms, 2 * i + 1) * get(terms, 2 * i + 2))
        _eigenvalues(out, squares, first, first + size)
        first += size
    # Sort them, descending, by insertion without branches; then turn 2 + 2 cos ω into ω.
    for i in range(1, order):
        value = get(out, i)
        for j in range(i):
            other = get(out, j)
            put(out, j, maximum(value, other))
            value = minimum(value, other)
        put(out, i, value)
    for i in range(order):
        value = get(out, i)
        put(out, i, angle(sqrt(maximum(value * (4.0 - value), 0.0)), value - 2.0) + spoiled)


@kernel(inline=True)
def _multiply(polynomial: Array, degree: int, linear: Vec, square: float) -> None:
    """Times 1 + linear z^-1 + square z^-2, keeping the terms up to `degree`."""
    last = older = splat(0.0)
    for j in range(degree + 1):
        value = get(polynomial, j)
        put(polynomial, j, fma(linear, last, fma(square, older, value)))
        last, older = value, last


@kernel(inner=True)
def lines_to_predictor(lines: Array, order: int, predictor: Array, polynomial: Array) -> None:
    """A(z) is the mean of the two polynomials whose zeros are alternate lines."""
    for j in range(order):
        put(predictor, j, 0.0)
    for skip in range(2):
        for j in range(order + 1):
            put(polynomial, j, 0.0 if j else 1.0)
        size = (order - skip + 1) >> 1
        # Multiplying in the zeros scattered over the circle, not in turn, keeps the partial products small.
        # A stride at the golden section, 0.38 of the way, scatters them most evenly.
        stride = int(0.38 * size) + 1
        while np.gcd(stride, size) > 1 and size:
            stride += 1
        for i in range(size):
            half = half_cosine(get(lines, 2 * (i * stride % size) + skip))
            _multiply(polynomial, order, fma(-4.0 * half, half, 2.0), 1.0)
        # The zeros at 1 and -1.
        if order % 2 == 0:
            _multiply(polynomial, order, splat(1.0 - 2.0 * skip), 0.0)
        elif skip:
            _multiply(polynomial, order, splat(0.0), -1.0)
        for j in range(order):
            put(predictor, j, fma(-0.5, get(polynomial, j + 1), get(predictor, j)))
