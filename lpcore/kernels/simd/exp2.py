"""Two to the power of a vector."""

import numpy as np

from lpcore.kernels.simd.compile import kernel
from lpcore.kernels.simd.vector import Vec, add_to_exponent, fma, is_single, maximum, splat

LOG2_E = float(np.log2(np.e))

# Adding this rounds to an integer and leaves that integer in the low bits.
_ROUNDER, _SINGLE_ROUNDER = 1.5 * 2.0**52, 1.5 * 2.0**23


def _series(degree: int) -> list[float]:
    """The coefficients of (2**f - 1) / f on [-1/2, 1/2], so that 2**0 is exactly 1."""
    # The interval is a little lopsided, so that no node falls on f = 0.
    fit = np.polynomial.Chebyshev.interpolate(
        lambda f: np.expm1(f * np.log(2)) / f, degree - 1, domain=(-0.5, 0.5 + 1e-9)
    )
    return list(map(float, fit.convert(kind=np.polynomial.Polynomial).coef))


_C1, _C2, _C3, _C4, _C5, _C6, _C7, _C8, _C9, _C10 = _series(10)
_Q1, _Q2, _Q3, _Q4, _Q5, _Q6, _Q7 = _series(7)
_S1, _S2, _S3, _S4, _S5 = _series(5)


@kernel(inline=True)
def exp2(x: Vec, lowest: float = -1020.0) -> Vec:
    """2**x for x up to 1023, within 1e-14 relative. Anything below `lowest`, or NaN, counts as that.

    In float32 it is for x from -125 to 127, within 4e-7.
    """
    if is_single(x):
        x = maximum(x, lowest if lowest > -125.0 else -125.0)
        whole = x + _SINGLE_ROUNDER
        f = x - (whole - _SINGLE_ROUNDER)
        return add_to_exponent(fma(fma(fma(fma(fma(_S5, f, _S4), f, _S3), f, _S2), f, _S1), f, 1.0), whole)
    x = maximum(x, lowest)
    whole = x + _ROUNDER
    f = x - (whole - _ROUNDER)
    g = f * f  # two short chains, which the processor overlaps better than one long one
    even = fma(fma(fma(fma(fma(_C10, g, _C8), g, _C6), g, _C4), g, _C2), g, 1.0)
    p = fma(fma(fma(fma(fma(_C9, g, _C7), g, _C5), g, _C3), g, _C1), f, even)
    return add_to_exponent(p, whole)


@kernel(inline=True)
def add_exp2(total: Vec, x: Vec) -> Vec:
    """total + 2**x, with the power within 1.2e-10 relative: 13 operations against exp2's 17 and a sum.

    In float32 it is within 4e-7, and x counts as at least -125.
    """
    # With the exponent's bias added, `whole` shifted into place is the power of two itself.
    rounder = _SINGLE_ROUNDER + 127 if is_single(x) else _ROUNDER + 1023
    x = maximum(x, -125.0 if is_single(x) else -1020.0)
    whole = x + rounder
    f = x - (whole - rounder)
    if is_single(x):
        p = fma(fma(fma(fma(_S5, f, _S4), f, _S3), f, _S2), f, _S1)
    else:
        p = fma(fma(fma(fma(fma(fma(_Q7, f, _Q6), f, _Q5), f, _Q4), f, _Q3), f, _Q2), f, _Q1)
    return fma(fma(p, f, 1.0), add_to_exponent(splat(0.0, x), whole), total)
