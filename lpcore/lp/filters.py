"""Pre-emphasis, and filtering by a predictor in both directions."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lpcore import checks
from lpcore.checks import Floats
from lpcore.kernels.lp.filters import CHUNK, TILE, all_pole_filter, inverse_filter
from lpcore.kernels.simd.vector import LANES, aligned
from lpcore.lp.framing import readable
from lpcore.parallel import run_blocks

_SAMPLES_PER_CALL = 1 << 18


def _prepared(
    signal: ArrayLike, predictor: ArrayLike, hop: int | None
) -> tuple[NDArray[Any], Floats, int, Floats]:
    """The signal as rows, the predictor as (rows or 1, frames, order), the hop, and room for the result."""
    array = checks.real_array(signal, "signal")
    rows, shape = checks.coefficient_rows(predictor, "predictor")
    samples, frames = array.shape[-1], 1
    if hop is not None:
        hop = checks.integer(hop, "hop")
        if not shape or not shape[-1]:
            raise ValueError("with hop, predictor must have shape (..., frames, order), with a frame or more")
        shape, frames = shape[:-1], shape[-1]
    try:
        leading = np.broadcast_shapes(array.shape[:-1], shape)
    except ValueError:
        raise ValueError(
            f"signals of leading shape {array.shape[:-1]} do not match predictors of {shape}"
        ) from None
    if not shape:
        checks.refuse_channels_last(array)
    count, order = math.prod(leading), rows.shape[1]
    if len(rows) > frames and shape != leading:
        rows = checks.frozen(np.broadcast_to(rows.reshape(*shape, frames, order), (*leading, frames, order)))
    if array.shape[:-1] != leading:
        array = np.broadcast_to(array, (*leading, samples))
    hop = max(1, min(hop or samples, samples))
    return (
        readable(array).reshape(count, samples),
        rows.reshape(-1, frames, order),
        hop,
        np.empty(array.shape),
    )


def residual(signal: ArrayLike, predictor: ArrayLike, *, hop: int | None = None) -> Floats:
    """The prediction error e[n] = x[n] - Σ d[j] x[n - j], starting from rest.

    signal: (..., samples). predictor: (..., order); leading axes broadcast. With `hop`, predictor is
    (..., frames, order): frame i holds from sample i × hop, and the last one to the end.
    Returns (..., samples).
    """
    rows, d, step, out = _prepared(signal, predictor, hop)

    def work(first: int, stop: int) -> None:
        inverse_filter(
            rows, d, step, first, stop, out.reshape(rows.shape), aligned(d.shape[2] + CHUNK + TILE)
        )

    run_blocks(work, out.size, 0.5 + d.shape[2] / 12)
    return out


def synthesize(excitation: ArrayLike, predictor: ArrayLike, *, hop: int | None = None) -> Floats:
    """The inverse of `residual`, with the same shapes: x[n] = e[n] + Σ d[j] x[n - j], starting from rest."""
    rows, d, step, out = _prepared(excitation, predictor, hop)
    (count, samples), order = rows.shape, d.shape[2]
    flat, result = rows.reshape(-1), out.reshape(rows.shape)

    def work(first: int, stop: int) -> None:
        scratch = aligned((order + CHUNK) * LANES), aligned(order * LANES), np.empty(LANES, np.int64)
        for start in range(0, samples, _SAMPLES_PER_CALL):
            span = start, min(start + _SAMPLES_PER_CALL, samples)
            all_pole_filter(flat, d, step, (first, stop), span, result, *scratch)

    run_blocks(work, count, samples * (1 + order / 10), multiple=LANES)
    return out


def pre_emphasize(signal: ArrayLike, coefficient: float = 0.97) -> Floats:
    """y[n] = x[n] - coefficient × x[n - 1] along the last axis, with y[0] = x[0].

    Praat's pre-emphasis from F hertz is a coefficient of exp(-2π F / rate).
    """
    return residual(signal, [checks.number(coefficient, "coefficient")])
