"""Power spectra of frames and of all-pole models."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lpcore import checks
from lpcore.checks import Array, Floats
from lpcore.kernels.lp.analysis import Frames
from lpcore.kernels.lp.envelope import TILE, envelope_rows
from lpcore.kernels.signal.fft import plan, power_rows
from lpcore.kernels.simd.lanes import SLACK
from lpcore.kernels.simd.vector import aligned, lanes, padded
from lpcore.lp.framing import Segments, Window
from lpcore.parallel import run_blocks

MAX_SIZE = 1 << 20
MAX_POINTS = 65_537
MAX_POINTS_TIMES_ORDER = 10**7


def power_spectrum(
    frames: ArrayLike,
    *,
    size: int | None = None,
    window: Window = None,
    spans: ArrayLike | None = None,
    dtype: DTypeLike = np.float64,
) -> Array:
    """|FFT|² of each windowed frame.

    Parameters
    ----------
    frames : array_like, shape (..., length)
    size : int, optional
        Of the transform: a power of two, at least the length. By default the smallest such.
    window : str, tuple or array_like of shape (length,), optional
        Weights, or the name of one of SciPy's windows, which is made symmetric.
    spans : array_like of int, shape (n, 2), optional
        Sample indices [start, end), all of one length. `frames` is then one signal, and there are n rows.
    dtype : np.float64 or np.float32
        Of the arithmetic and the result.

    Returns
    -------
    ndarray, shape (..., size // 2 + 1)
        At evenly spaced frequencies from 0 to half the sample rate.

    Examples
    --------
    >>> import lpcore
    >>> lpcore.power_spectrum([1, 0, -1, 0])
    array([0., 4., 0.])
    """
    segments, dtype = Segments(frames, window, spans), checks.precision(dtype)
    length = segments.longest
    if segments.shortest < length:
        raise ValueError("spans must all have the same length")
    size = max(2, 1 << (length - 1).bit_length()) if size is None else size
    size = checks.integer(size, "size", max(2, length), MAX_SIZE)
    if size & (size - 1):
        raise ValueError(f"size must be a power of two, not {size}")
    tables, out = plan(size // 2, dtype), np.empty((segments.count, size // 2 + 1), dtype)

    def work(some: Frames, rows: slice) -> None:
        scratch = aligned(2, (size + SLACK) * lanes(dtype), zeroed=False, dtype=dtype)
        picked = np.empty(lanes(dtype), np.int64)
        power_rows(some.source, some.starts, length, some.windows, tables, out[rows], scratch, picked)

    segments.run(work, 1.5 * size / max(length, 1))
    return segments.restore(out)


@lru_cache(2)
def _delays(points: int, order: int) -> Floats:
    frequencies = np.arange(padded((points + 1) // 2, TILE)).reshape(-1, 1, TILE) * (np.pi / (points - 1))
    phases = frequencies * np.arange(1, order + 1)[:, None]
    return np.stack([np.cos(phases), np.sin(phases)], axis=2, out=aligned(len(phases), order, 2, TILE))


def envelope(predictor: ArrayLike, error: ArrayLike = 1.0, *, points: int = 257) -> Floats:
    """The power spectrum of an all-pole model, error / |A|².

    Parameters
    ----------
    predictor : array_like, shape (..., order)
    error : float or array_like, shape (...)
        With the error that `lpc` gives, the result is on the scale of `power_spectrum`.
    points : int
        The number of evenly spaced frequencies from 0 to half the sample rate.

    Returns
    -------
    ndarray, shape (..., points)

    Examples
    --------
    >>> import lpcore
    >>> lpcore.envelope([0.5], points=3).round(3)
    array([4.   , 0.8  , 0.444])
    """
    rows, shape = checks.coefficient_rows(predictor, "predictor")
    points = checks.integer(points, "points", 2, MAX_POINTS)
    checks.integer(points * rows.shape[1], "points × order", 1, MAX_POINTS_TIMES_ORDER)
    gains = checks.frozen(checks.shaped(checks.numbers(error, "error"), shape, "error")).reshape(-1)
    table, out = _delays(points, rows.shape[1]), np.empty((len(rows), points))

    def work(start: int, stop: int) -> None:
        envelope_rows(
            rows[start:stop], gains[start:stop], table, out[start:stop], aligned(2, len(table) * TILE)
        )

    run_blocks(work, len(rows), points * (0.5 + rows.shape[1] / 30))
    return out.reshape(*shape, points)
