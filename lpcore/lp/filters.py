"""Pre-emphasis, and filtering by a predictor in both directions."""

import math
from functools import partial
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lpcore import checks
from lpcore.checks import Array, Floats
from lpcore.kernels.lp.filters import CHUNK, Filter, all_pole_lanes, all_pole_rows, inverse_filter
from lpcore.kernels.signal.pre_emphasis import emphasize_rows
from lpcore.kernels.simd.vector import LANES, aligned
from lpcore.lp.framing import readable
from lpcore.parallel import run_blocks

_AT_REST = checks.frozen(np.zeros(1))
_SAMPLES_PER_CALL = 1 << 18  # so that Ctrl-C is noticed
_SHORTEST_HOP_FOR_LANES = 8  # below it, transposing each frame's predictors costs more than lanes save


def _checked_state(state: ArrayLike, shape: tuple[int, ...]) -> Floats:
    return checks.frozen(checks.shaped(checks.numbers(state, "state"), shape, "state"))


def _final_state(state: Floats, samples: Array) -> Floats:
    """The last samples, of which some may still be the old state's."""
    order = state.shape[-1]
    return np.concatenate([state, samples[..., -order:]], axis=-1)[..., -order:]


def _timing(hop: int | None, length: int | None, center: bool) -> tuple[int, int]:
    """The hop, and the sample at which the middle hop of the first frame starts."""
    if hop is None:
        if length is not None or center:
            raise ValueError("length= and center= place a sequence of predictors, so they need hop=")
        return 1, 0
    hop = checks.integer(hop, "hop", 1, 2**40)
    length = hop if length is None else checks.integer(length, "length", 1, 2**40)
    return hop, (length - hop) // 2 - (length // 2 if center else 0)


def _prepared(
    array: Array, predictor: ArrayLike, hop: int | None, length: int | None, center: bool, state: Any
) -> tuple[Array, Filter, tuple[int, ...]]:
    """The signal as rows, the filter, and the leading shape that signals and predictors broadcast to."""
    rows, shape = checks.coefficient_rows(predictor, "predictor")
    samples, frames, order = array.shape[-1], 1, rows.shape[1]
    step, offset = _timing(hop, length, center)
    if hop is not None:
        if not shape or not shape[-1]:
            raise ValueError("with hop, predictor must have shape (..., frames, order), with a frame or more")
        shape, frames = shape[:-1], shape[-1]
    try:
        leading = np.broadcast_shapes(array.shape[:-1], shape)
    except ValueError:
        raise ValueError(
            f"signals of leading shape {array.shape[:-1]} do not match predictors of {shape}"
        ) from None
    if not shape and state is None:  # a chunk of a stream may be that short
        checks.refuse_channels_last(array)
    if len(rows) != frames and shape != leading:
        rows = checks.frozen(np.broadcast_to(rows.reshape(*shape, frames, order), (*leading, frames, order)))
    if array.shape[:-1] != leading:
        array = np.broadcast_to(array, (*leading, samples))
    past = checks.frozen(np.zeros(order)) if state is None else _checked_state(state, (*leading, order))
    model = Filter(rows.reshape(-1, frames * order), frames, step, offset, past.reshape(-1, order))
    return readable(array).reshape(math.prod(leading), samples), model, leading


@overload
def residual(
    signal: ArrayLike,
    predictor: ArrayLike,
    *,
    hop: int | None = ...,
    length: int | None = ...,
    center: bool = ...,
    state: None = ...,
) -> Floats: ...
@overload
def residual(
    signal: ArrayLike,
    predictor: ArrayLike,
    *,
    hop: int | None = ...,
    length: int | None = ...,
    center: bool = ...,
    state: ArrayLike,
) -> tuple[Floats, Floats]: ...
def residual(
    signal: ArrayLike,
    predictor: ArrayLike,
    *,
    hop: int | None = None,
    length: int | None = None,
    center: bool = False,
    state: ArrayLike | None = None,
) -> Floats | tuple[Floats, Floats]:
    """The prediction error e[n] = x[n] - Σ d[j] x[n - j].

    Parameters
    ----------
    signal : array_like, shape (..., samples)
    predictor : array_like, shape (..., order), or with `hop` (..., frames, order)
        Its leading axes broadcast against the signal's.
    hop, length : int, optional
    center : bool
        As they were given to `frames`. Each predictor then holds for the middle `hop` samples of its frame,
        the first also before that and the last to the end. `length` is by default the hop.
    state : array_like, shape (..., order), optional
        The samples of x before this chunk, the oldest first. Give 0 for the first chunk, and then what the
        previous call returned, as with SciPy's `zi`.

    Returns
    -------
    error : ndarray, shape (..., samples)
    state : ndarray, shape (..., order)
        Only if a state was given.

    Examples
    --------
    >>> import lpcore
    >>> error, state = lpcore.residual([2, 4], [0.5], state=0)
    >>> error, lpcore.residual([6, 8], [0.5], state=state)[0]
    (array([2., 3.]), array([4., 5.]))
    """
    rows, model, leading = _prepared(checks.samples(signal), predictor, hop, length, center, state)
    out, order = np.empty(rows.shape), model.state.shape[1]
    run_blocks(lambda first, stop: inverse_filter(rows, model, first, stop, out), out.size, 0.2 + order / 30)
    error = out.reshape(*leading, rows.shape[1])
    return error if state is None else (error, _final_state(model.state, rows).reshape(*leading, order))


@overload
def synthesize(
    excitation: ArrayLike,
    predictor: ArrayLike,
    *,
    hop: int | None = ...,
    length: int | None = ...,
    center: bool = ...,
    state: None = ...,
) -> Floats: ...
@overload
def synthesize(
    excitation: ArrayLike,
    predictor: ArrayLike,
    *,
    hop: int | None = ...,
    length: int | None = ...,
    center: bool = ...,
    state: ArrayLike,
) -> tuple[Floats, Floats]: ...
def synthesize(
    excitation: ArrayLike,
    predictor: ArrayLike,
    *,
    hop: int | None = None,
    length: int | None = None,
    center: bool = False,
    state: ArrayLike | None = None,
) -> Floats | tuple[Floats, Floats]:
    """The inverse of `residual`: x[n] = e[n] + Σ d[j] x[n - j].

    Parameters
    ----------
    excitation : array_like, shape (..., samples)
    predictor : array_like, shape (..., order), or with `hop` (..., frames, order)
        Its leading axes broadcast against the excitation's.
    hop, length : int, optional
    center : bool
        As they were given to `frames`. Each predictor then holds for the middle `hop` samples of its frame,
        the first also before that and the last to the end. `length` is by default the hop.
    state : array_like, shape (..., order), optional
        The samples of x before this chunk, the oldest first. Give 0 for the first chunk, and then what the
        previous call returned, as with SciPy's `zi`.

    Returns
    -------
    signal : ndarray, shape (..., samples)
    state : ndarray, shape (..., order)
        Only if a state was given.

    Examples
    --------
    >>> import lpcore
    >>> lpcore.synthesize([1, 0, 0], [0.5])
    array([1.  , 0.5 , 0.25])
    """
    array = checks.samples(excitation, "excitation")
    rows, model, leading = _prepared(array, predictor, hop, length, center, state)
    out, samples, order = np.empty(rows.shape), rows.shape[1], model.state.shape[1]
    in_lanes = hop is None or model.hop >= _SHORTEST_HOP_FOR_LANES

    def work(first: int, stop: int) -> None:
        middle = stop - (stop - first) % LANES if in_lanes else first  # the rows from here on go one by one
        scratch = aligned((2 * order + CHUNK) * LANES, zeroed=False), np.empty(LANES, np.int64)
        for start in range(0, samples, _SAMPLES_PER_CALL):
            span = start, min(start + _SAMPLES_PER_CALL, samples)
            if first < middle:
                all_pole_lanes(rows.reshape(-1), model, (first, middle), span, out, *scratch)
            if middle < stop:
                all_pole_rows(rows, model, (middle, stop), span, out)

    run_blocks(work, len(rows), samples * (0.5 + order / 20), multiple=LANES if in_lanes else 1)
    signal = out.reshape(*leading, samples)
    return signal if state is None else (signal, _final_state(model.state, out).reshape(*leading, order))


@overload
def pre_emphasize(
    signal: ArrayLike, coefficient: float = ..., *, state: None = ..., dtype: DTypeLike = ...
) -> Array: ...
@overload
def pre_emphasize(
    signal: ArrayLike, coefficient: float = ..., *, state: ArrayLike, dtype: DTypeLike = ...
) -> tuple[Array, Floats]: ...
def pre_emphasize(
    signal: ArrayLike,
    coefficient: float = 0.97,
    *,
    state: ArrayLike | None = None,
    dtype: DTypeLike = np.float64,
) -> Array | tuple[Array, Floats]:
    """y[n] = x[n] - coefficient × x[n - 1] along the last axis.

    Parameters
    ----------
    signal : array_like, shape (..., samples)
    coefficient : float
        Praat's pre-emphasis from F hertz is exp(-2π F / rate).
    state : array_like, shape (..., 1), optional
        The sample before this chunk, which is otherwise 0. Give 0 for the first chunk, and then what the
        previous call returned, as with SciPy's `zi`.
    dtype : np.float64 or np.float32
        Of the arithmetic and the result.

    Returns
    -------
    emphasized : ndarray, shape (..., samples)
    state : ndarray, shape (..., 1)
        Only if a state was given.

    Examples
    --------
    >>> import lpcore
    >>> lpcore.pre_emphasize([2, 4, 4], 0.5)
    array([2., 3., 2.])
    """
    array, coefficient = checks.samples(signal), checks.number(coefficient, "coefficient")
    if state is None:
        checks.refuse_channels_last(array)
    past = _AT_REST if state is None else _checked_state(state, (*array.shape[:-1], 1))
    out = np.empty(array.shape, checks.precision(dtype))
    work = partial(
        emphasize_rows, readable(array).ravel(), array.shape[-1], past.ravel(), coefficient, out.ravel()
    )
    run_blocks(work, out.size, 0.1)
    return out if state is None else (out, _final_state(past, array))
