"""Two to the power of a vector."""

import numpy as np

from lpcore.kernels.compile import kernel
from lpcore.kernels.vector import Vec, add_to_exponent, fma, maximum

# Adding this rounds to an integer and leaves that integer in the low bits.
_ROUNDER = 1.5 * 2.0**52
# (2**f - 1) / f on [-1/2, 1/2], so that 2**0 is exactly 1.
_C1, _C2, _C3, _C4, _C5, _C6, _C7, _C8, _C9, _C10 = (
    np.polynomial.Chebyshev.interpolate(lambda f: np.expm1(f * np.log(2)) / f, 9, domain=(-0.5, 0.5))
    .convert(kind=np.polynomial.Polynomial)
    .coef.tolist()
)


@kernel(inline=True)
def exp2(x: Vec) -> Vec:
    """2**x for x up to 1023, within 1e-14 relative. Anything below -1020, or NaN, counts as -1020."""
    x = maximum(x, -1020.0)
    whole = x + _ROUNDER
    f = x - (whole - _ROUNDER)
    p = fma(fma(fma(fma(fma(_C10, f, _C9), f, _C8), f, _C7), f, _C6), f, _C5)
    p = fma(fma(fma(fma(fma(p, f, _C4), f, _C3), f, _C2), f, _C1), f, 1.0)
    return add_to_exponent(p, whole)
