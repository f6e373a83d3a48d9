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
    maximum,
    minimum,
    select,
    splat,
)

_MANTISSA = float(np.uint64(2**52 - 1).view(np.float64))
_TAN_EIGHTH = 2**0.5 - 1


def _series(term: Callable[[int], float], count: int) -> Array:
    return np.array([term(n) for n in reversed(range(count))])


_ARTANH = _series(lambda n: 2 / (2 * n + 1), 10)
_ARCTAN = _series(lambda n: (-1) ** n / (2 * n + 1), 19)
_COSINE = _series(lambda n: (-1) ** n / factorial(2 * n), 11)


@kernel(inline=True)
def _polynomial(coefficients: Array, x: Vec) -> Vec:
    total = splat(coefficients[0])
    for i in range(1, coefficients.size):
        total = fma(total, x, coefficients[i])
    return total


@kernel(inner=True)
def log(x: Vec) -> Vec:
    """The natural logarithm of a positive, normal number; NaN for anything else."""
    mantissa = bits_or(bits_and(x, _MANTISSA), 1.0)
    exponent = exponent_into(x, 2.0**52) - (2.0**52 + 1023)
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
