"""Linear prediction of frames. Signs follow paper A: A(z) = 1 - Σ d[j] z^-j."""

from typing import Literal, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lpcore import checks
from lpcore.checks import MAX_ORDER, Array
from lpcore.kernels.lp.analysis import AUTOCORRELATION, Frames, Results
from lpcore.kernels.lp.autocorrelation import autocorrelate
from lpcore.kernels.lp.levinson import levinson_rows
from lpcore.kernels.lp.recursions import PREDICTOR
from lpcore.kernels.simd.lanes import SLACK
from lpcore.kernels.simd.vector import LANES, aligned, lanes
from lpcore.lp.analysis import METHODS, Analysis, Status, Statuses, checked_order
from lpcore.lp.conversion import KINDS
from lpcore.lp.framing import Segments, Window
from lpcore.parallel import run_blocks


class LinearPrediction(NamedTuple):
    """An all-pole model of each frame.

    Attributes
    ----------
    predictor, reflection : ndarray, shape (..., order)
    error : ndarray, shape (...)
        The residual's summed squares.
    status : ndarray of Status, shape (...)
    """

    predictor: Array
    reflection: Array
    error: Array
    status: Statuses


def _order(order: int, segments: Segments, method: int, lowest: int = 1) -> int:
    order = checked_order(order, segments.longest, method, lowest)
    if order >= segments.longest and not segments.are_spans:
        hint = f"; {checks.STEREO_HINT}" if len(segments.shape) == 1 and segments.longest <= 2 else ""
        raise ValueError(f"order {order} must be below the frame length, {segments.longest}{hint}")
    return order


def autocorrelation(
    frames: ArrayLike, order: int, *, window: Window = None, dtype: DTypeLike = np.float64
) -> Array:
    """R[i] = Σ x[n] x[n + i] of each windowed frame, not divided by the length.

    Parameters
    ----------
    frames : array_like, shape (..., length)
    order : int
        The last lag, in samples.
    window : str, tuple or array_like of shape (length,), optional
        Weights, or the name of one of SciPy's windows, which is made symmetric.
    dtype : np.float64 or np.float32
        Of the arithmetic and the result.

    Returns
    -------
    ndarray, shape (..., order + 1)

    Examples
    --------
    >>> import lpcore
    >>> lpcore.autocorrelation([1, 2, 3], 2)
    array([14.,  8.,  3.])
    """
    segments, dtype = Segments(frames, window), checks.precision(dtype)
    order, length, width = _order(order, segments, AUTOCORRELATION, 0), segments.longest, lanes(dtype)
    out = np.empty((segments.count, order + 1), dtype)

    def work(some: Frames, rows: slice) -> None:
        block, lags = (
            aligned((length + SLACK) * width, dtype=dtype),
            aligned((order + 4) * width, dtype=dtype),
        )
        picked = np.empty(width, np.int64)
        autocorrelate(some.source, some.starts, length, some.windows, out[rows], block, lags, picked)

    segments.run(work, (order + 4) / 20)
    return segments.restore(out)


def levinson(r: ArrayLike) -> LinearPrediction:
    """Solve the normal equations of the autocorrelation method.

    Parameters
    ----------
    r : array_like, shape (..., order + 1)
        Autocorrelations, from lag 0.

    Returns
    -------
    LinearPrediction
        The predictor and reflection coefficients (..., order), the error (...) and the status (...).

    Examples
    --------
    >>> import lpcore
    >>> lpcore.levinson([1, 0.5, 0.25]).predictor
    array([0.5, 0. ])
    """
    rows, shape = checks.coefficient_rows(r, "r", MAX_ORDER + 1)
    count, order = len(rows), rows.shape[1] - 1
    if order < 1:
        raise ValueError("r must hold at least two lags")
    # One allocation is one that the allocator keeps for the next call, instead of faulting new pages in.
    predictor, reflection = np.empty((2, count, order))
    results = predictor, reflection, np.empty(count), np.empty(count, np.int8)

    def work(start: int, stop: int) -> None:
        scratch = aligned(3, (order + 1) * LANES)
        levinson_rows(rows[start:stop], *(out[start:stop] for out in results), scratch)
        if (rows[start:stop, 0] < 0).any():
            raise ValueError("r is not an autocorrelation: its lag 0, the energy, is negative")

    run_blocks(work, count, 15 + order * order / 8, multiple=LANES)
    return LinearPrediction._make(out.reshape(shape + out.shape[1:]) for out in results)


def _analyse(
    segments: Segments, order: int, method: str, kind: int, dtype: DTypeLike, *, reflection: bool
) -> Results:
    """The results in the kernel's order of rows."""
    method_code = checks.choice(method, "method", METHODS)
    analysis = Analysis(_order(order, segments, method_code), method_code, kind, checks.precision(dtype))
    results, short = analysis.new_results(segments.count, reflection=reflection), 0
    if segments.shortest <= analysis.order:  # such spans come first
        short = int(segments.lengths.searchsorted(analysis.order, "right"))
        results.features[:short] = results.reflection[:short] = results.error[:short] = np.nan
        results.status[:short] = Status.TOO_SHORT
    segments.run(
        lambda some, rows: analysis.fill(some, results, rows), analysis.sample_ns(segments.longest), short
    )
    return results


def lpc(
    frames: ArrayLike,
    order: int = 12,
    *,
    method: str = "autocorrelation",
    window: Window = None,
    spans: ArrayLike | None = None,
    dtype: DTypeLike = np.float64,
) -> LinearPrediction:
    """Fit an all-pole model, 1 / A(z) with A(z) = 1 - Σ d[j] z^-j, to each frame.

    Parameters
    ----------
    frames : array_like, shape (..., length)
        Floats or signed integers, with any strides.
    order : int
        The number of poles.
    method : {"autocorrelation", "burg", "covariance"}
    window : str, tuple or array_like of shape (length,), optional
        Weights, or the name of one of SciPy's windows, which is made symmetric.
    spans : array_like of int, shape (n, 2), optional
        Sample indices [start, end). `frames` is then one signal, and the results have n rows. A span no
        longer than the order gets NaN and the status TOO_SHORT.
    dtype : np.float64 or np.float32
        Of the results. Float32 is quicker, and redoes ill-conditioned frames in float64.

    Returns
    -------
    LinearPrediction
        The predictor d and reflection coefficients (..., order), the error (...) and the status (...).

    Examples
    --------
    >>> import lpcore
    >>> lpcore.lpc([1, 2, 3, 2, 1, 0, -1, -2], 3).predictor
    array([ 0.975 , -0.1875, -0.225 ])
    """
    segments = Segments(frames, window, spans)
    results = _analyse(segments, order, method, PREDICTOR, dtype, reflection=True)
    return LinearPrediction(*[segments.restore(rows) for rows in results])


@overload
def features(
    frames: ArrayLike,
    order: int = ...,
    *,
    kind: str = ...,
    method: str = ...,
    window: Window = ...,
    spans: ArrayLike | None = ...,
    return_status: Literal[False] = ...,
    dtype: DTypeLike = ...,
) -> Array: ...
@overload
def features(
    frames: ArrayLike,
    order: int = ...,
    *,
    kind: str = ...,
    method: str = ...,
    window: Window = ...,
    spans: ArrayLike | None = ...,
    return_status: Literal[True],
    dtype: DTypeLike = ...,
) -> tuple[Array, Statuses]: ...
def features(
    frames: ArrayLike,
    order: int = 12,
    *,
    kind: str = "cepstrum",
    method: str = "autocorrelation",
    window: Window = None,
    spans: ArrayLike | None = None,
    return_status: bool = False,
    dtype: DTypeLike = np.float64,
) -> Array | tuple[Array, Statuses]:
    """LP features of each frame, from its samples in one pass.

    Parameters
    ----------
    frames : array_like, shape (..., length)
        Floats or signed integers, with any strides.
    order : int
        The number of poles, and of features.
    kind : {"cepstrum", "predictor", "reflection", "lar", "lsf"}
        Cepstra start at c1. "lar" is log area ratios, and "lsf" line spectral frequencies in radians.
    method : {"autocorrelation", "burg", "covariance"}
    window : str, tuple or array_like of shape (length,), optional
        Weights, or the name of one of SciPy's windows, which is made symmetric.
    spans : array_like of int, shape (n, 2), optional
        Sample indices [start, end). `frames` is then one signal, and the results have n rows. A span no
        longer than the order gets NaN and the status TOO_SHORT.
    return_status : bool
    dtype : np.float64 or np.float32
        Of the result. Float32 is quicker, and keeps cepstra within 2e-3 of float64 by redoing
        ill-conditioned frames in that.

    Returns
    -------
    features : ndarray, shape (..., order)
    status : ndarray of Status, shape (...)
        Only with return_status.

    Examples
    --------
    >>> import lpcore
    >>> vowel = lpcore.synthesize_vowels([730, 1090, 2440], [80, 90, 120], 120, rate=8000, length=8000)
    >>> lpcore.features(lpcore.frames(vowel, 240, 80), 12, window="hamming").shape
    (98, 12)
    """
    segments = Segments(frames, window, spans)
    results = _analyse(segments, order, method, checks.choice(kind, "kind", KINDS), dtype, reflection=False)
    out = segments.restore(results.features)
    return (out, segments.restore(results.status)) if return_status else out
