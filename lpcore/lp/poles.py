"""The poles of an all-pole model, and the resonances that they stand for."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lpcore import checks
from lpcore.checks import MAX_ORDER, Floats
from lpcore.kernels.formant.formants_from_roots import resonance_rows
from lpcore.kernels.lp.aberth import root_rows
from lpcore.kernels.lp.predictor_from_roots import predictor_rows
from lpcore.kernels.simd.vector import LANES, aligned
from lpcore.parallel import run_blocks

_MOST_IMAGINARY = 1e-8  # of the squared coefficients: more than rounding to single precision leaves


@lru_cache(16)
def starting_circle(order: int) -> Floats:
    """First guesses, turned off the symmetry about the real axis, which would keep them from real roots."""
    radius = 0.9 ** min(1, 10 / order)  # where the poles of speech lie: nearer to 1 at higher orders
    angles = 2 * np.pi / order * (np.arange(order) + 0.4)
    return (radius * np.exp(1j * angles)).view(np.float64)


def roots(predictor: ArrayLike) -> NDArray[np.complex128]:
    """The poles of 1 / A(z), which are the roots of z^p - d[1] z^(p-1) - ... - d[p].

    Parameters
    ----------
    predictor : array_like, shape (..., order)

    Returns
    -------
    ndarray of complex, shape (..., order)
        In no particular order; NaN for a predictor that is not finite.

    Examples
    --------
    >>> import lpcore
    >>> sorted(lpcore.roots([0.0, 0.25]).real.round(6).tolist())
    [-0.5, 0.5]
    """
    rows, shape = checks.coefficient_rows(predictor, "predictor")
    count, order = rows.shape
    out = np.empty((count, order), np.complex128)

    def work(start: int, stop: int) -> None:
        failed, part = np.empty(stop - start, np.bool_), out[start:stop]
        root_rows(
            rows[start:stop],
            starting_circle(order),
            part.view(np.float64),
            failed,
            aligned(3, 2 * order * LANES),
        )
        for row in failed.nonzero()[0]:  # rare: multiple roots, or coefficients of very unequal size
            companion = np.eye(order, k=-1)
            companion[0] = rows[start + row]
            part[row] = np.linalg.eigvals(companion)

    run_blocks(work, count, 30 + 4 * order * order, multiple=LANES)
    return out.reshape(*shape, order)


def predictor_from_roots(roots: ArrayLike) -> Floats:
    """The predictor whose poles these are: the inverse of `roots`.

    Parameters
    ----------
    roots : array_like of complex, shape (..., order)
        In any order. Each is real, or one of a conjugate pair.

    Returns
    -------
    ndarray, shape (..., order)
        NaN where a root is not finite.

    Examples
    --------
    >>> import lpcore
    >>> lpcore.predictor_from_roots([0.5 + 0.5j, 0.5 - 0.5j]).round(6)
    array([ 1. , -0.5])
    """
    array = np.asarray(roots)
    if array.dtype.kind not in "cfi" or not array.ndim:
        raise ValueError(f"roots must be an array of numbers, not {array.dtype} of shape {array.shape}")
    order = checks.integer(array.shape[-1], "the length of the last axis of roots", 1, MAX_ORDER)
    rows = checks.frozen(array, np.complex128).reshape(-1, order).view(np.float64)
    circle = np.exp(-2j * np.pi / (order + 1) * np.arange(order + 1)).view(np.float64)
    out, imaginary = np.empty((len(rows), order)), np.empty(len(rows))

    def work(start: int, stop: int) -> None:
        part = slice(start, stop)
        predictor_rows(rows[part], circle, out[part], imaginary[part], aligned(3, 2 * (order + 1) * LANES))

    run_blocks(work, len(rows), 20 + order * order / 3, multiple=LANES)
    if (unpaired := imaginary > _MOST_IMAGINARY).any():
        raise ValueError(
            f"roots must be real or in conjugate pairs, and those of row {unpaired.argmax()} are not"
        )
    return out.reshape(array.shape)


def resonances(predictor: ArrayLike, rate: float) -> tuple[Floats, Floats]:
    """The frequencies and bandwidths of the poles between 50 Hz and rate / 2 - 50 Hz.

    Parameters
    ----------
    predictor : array_like, shape (..., order)
    rate : float
        The sample rate in hertz.

    Returns
    -------
    frequencies, bandwidths : ndarray, shape (..., order // 2)
        In hertz, by rising frequency and padded with NaN.

    Examples
    --------
    >>> import lpcore
    >>> [hertz.round().tolist() for hertz in lpcore.resonances([0.0, -0.81], 8000)]
    [[2000.0], [268.0]]
    """
    rate, poles = checks.sample_rate(rate), roots(predictor)
    *shape, order = poles.shape
    rows = poles.reshape(-1, order).view(np.float64)
    frequencies, bandwidths = np.empty((2, len(rows), order // 2))

    def work(start: int, stop: int) -> None:
        part = slice(start, stop)
        resonance_rows(rows[part], rate, frequencies[part], bandwidths[part], aligned(3, 2 * order * LANES))

    run_blocks(work, len(rows), 10 * order, multiple=LANES)
    return frequencies.reshape(*shape, order // 2), bandwidths.reshape(*shape, order // 2)
