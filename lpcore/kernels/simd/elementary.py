"""Logarithm, arctangent and cosine of a vector, each good to a few units of rounding."""

from collections.abc import Callable
from math import factorial

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import (
    Vec,
    bits_and,
    bits_or,
    exponent_into,
    fma,
    is_single,
    maximum,
    minimum,
    select,
    splat,
)

# The numbers whose bits are those of the mantissa.
_MANTISSA = float(np.uint64(2**52 - 1).view(np.float64))
_SINGLE_MANTISSA = float(np.uint32(2**23 - 1).view(np.float32))
_TAN_EIGHTH = 2**0.5 - 1


def _series(term: Callable[[int], float], count: int) -> Array:
    return np.array([term(n) for n in reversed(range(count))])


_ARTANH = _series(lambda n: 2 / (2 * n + 1), 10)
_ARCTAN = _series(lambda n: (-1) ** n / (2 * n + 1), 19)
_COSINE = _series(lambda n: (-1) ** n / factorial(2 * n), 11)


@kernel(inline=True)
def _polynomial(coefficients: Array, x: Vec) -> Vec:
    """Horner's rule, highest power first. Float32 needs only the lower half of a series."""
    first = coefficients.size // 2 - 1 if is_single(x) else 0
    total = splat(coefficients[first], x)
    for i in range(first + 1, coefficients.size):
        total = fma(total, x, coefficients[i])
    return total


@kernel(inner=True)
def log(x: Vec) -> Vec:
    """The natural logarithm of a positive, normal number; NaN for anything else."""
    # x is 2**exponent × mantissa, and log(mantissa) = 2 artanh(s) converges fast for a mantissa near 1.
    bits, unit, bias = (_SINGLE_MANTISSA, 2.0**23, 127) if is_single(x) else (_MANTISSA, 2.0**52, 1023)
    mantissa = bits_or(bits_and(x, bits), 1.0)
    exponent = exponent_into(x, unit) - (unit + bias)
    high = mantissa > 2**0.5
    mantissa = select(high, mantissa * 0.5, mantissa)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    result = fma(select(high, exponent + 1.0, exponent), np.log(2.0), s * _polynomial(_ARTANH, s * s))
    return select((x > 0.0) & (x < np.inf), result, np.nan)


@kernel(inner=True)
def angle(y: Vec, x: Vec) -> Vec:
    """The angle of x + i|y|, from 0 to π; NaN at the origin."""
    small, large = minimum(abs(x), abs(y)), maximum(abs(x), abs(y))
    turned = small > large * _TAN_EIGHTH
    t = select(turned, small - large, small) / select(turned, small + large, large)
    result = fma(t, _polynomial(_ARCTAN, t * t), select(turned, np.pi / 4, 0.0))
    result = select(abs(y) > abs(x), np.pi / 2 - result, result)
    return select(x < 0.0, np.pi - result, result)


@kernel(inline=True)
def half_cosine(x: Vec) -> Vec:
    """cos(x / 2) for x from -π to π."""
    return _polynomial(_COSINE, 0.25 * x * x)
