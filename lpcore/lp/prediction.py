"""Linear prediction of frames. Signs follow paper A: A(z) = 1 - Σ d[j] z^-j."""

from enum import IntEnum
from typing import Any, Literal, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lpcore import checks
from lpcore.checks import MAX_ORDER, Floats
from lpcore.kernels.lp import status as codes
from lpcore.kernels.lp.analysis import AUTOCORRELATION, BURG, COVARIANCE, analyser
from lpcore.kernels.lp.autocorrelation import autocorrelate
from lpcore.kernels.lp.levinson import levinson_rows
from lpcore.kernels.lp.recursions import LSF, PREDICTOR, REFLECTION
from lpcore.kernels.simd.lanes import SLACK
from lpcore.kernels.simd.vector import LANES, aligned
from lpcore.lp.conversion import KINDS, convert
from lpcore.lp.framing import Indices, Segments, Window
from lpcore.parallel import run_blocks

Statuses = NDArray[np.int8]

# A kernel cannot be interrupted within a frame.
MAX_ORDER_TIMES_LENGTH, MAX_COVARIANCE_ORDER = 1 << 28, 512

METHODS = {"autocorrelation": AUTOCORRELATION, "burg": BURG, "covariance": COVARIANCE}


class Status(IntEnum):
    """What a frame was. A bad frame never spoils the others in its batch."""

    OK = codes.OK
    SILENT = codes.SILENT  # all zero: the features of A(z) = 1
    SINGULAR = codes.SINGULAR  # the residual vanished: the remaining reflection coefficients are 0
    NONFINITE = codes.NONFINITE  # NaN or infinity among the samples: NaN
    UNSTABLE = codes.UNSTABLE  # covariance method only: log area ratios and line frequencies are NaN
    TOO_SHORT = 5  # a span with too few samples for the analysis: NaN
    NO_VOWEL = 6  # `auto_formants` only: noise, a beep or hum


class LinearPrediction(NamedTuple):
    """predictor and reflection: (..., order). error: (...), the residual's summed squares. status: (...)."""

    predictor: Floats
    reflection: Floats
    error: Floats
    status: Statuses


def _order(order: int, segments: Segments, lowest: int = 1) -> int:
    order = checks.integer(order, "order", lowest, MAX_ORDER)
    if order >= segments.shortest:
        what = "frame length" if segments.shortest == segments.longest else "length of the shortest span"
        hint = f"; {checks.STEREO_HINT}" if len(segments.shape) == 1 and segments.longest <= 2 else ""
        raise ValueError(f"order {order} must be below the {what}, {segments.shortest}{hint}")
    checks.integer(order * segments.longest, "order × frame length", 0, MAX_ORDER_TIMES_LENGTH)
    return order


def autocorrelation(frames: ArrayLike, order: int, *, window: Window = None) -> Floats:
    """R[i] = Σ x[n] x[n + i] of each windowed frame, not divided by the length.

    frames: (..., length). window: None, an array (length,) or a SciPy window name (symmetric).
    Returns (..., order + 1).
    """
    segments = Segments(frames, window)
    order, length = _order(order, segments, 0), segments.longest
    out = np.empty((segments.count, order + 1))

    def work(source: NDArray[Any], starts: Indices, _: Indices, weights: Floats, rows: slice) -> None:
        block, lags = aligned((length + SLACK) * LANES), aligned((order + 4) * LANES)
        autocorrelate(source, starts, length, weights, out[rows], block, lags, np.empty(LANES, np.int64))

    segments.run(work, (order + 4) / 20)
    return segments.restore(out)


def levinson(r: ArrayLike) -> LinearPrediction:
    """Solve the normal equations for autocorrelations r of shape (..., order + 1)."""
    rows, shape = checks.coefficient_rows(r, "r", MAX_ORDER + 1)
    count, order = len(rows), rows.shape[1] - 1
    if order < 1:
        raise ValueError("r must hold at least two lags")
    if (rows[:, 0] < 0).any():
        raise ValueError("r is not an autocorrelation: its lag 0, the energy, is negative")
    results = np.empty((count, order)), np.empty((count, order)), np.empty(count), np.empty(count, np.int8)

    def work(start: int, stop: int) -> None:
        levinson_rows(
            rows[start:stop], *(out[start:stop] for out in results), aligned(3, (order + 1) * LANES)
        )

    run_blocks(work, count, 30 + order * order / 2, multiple=LANES)
    return LinearPrediction._make(out.reshape(shape + out.shape[1:]) for out in results)


def analyse(
    segments: Segments, order: int, method: int, kind: int, *, centre: bool = False, reflection: bool = False
) -> tuple[Floats, Floats, Floats, Statuses]:
    """Features, reflection coefficients (if asked for), error and status, as the kernel's rows."""
    count, sample_ns = segments.count, (order + 6) / 18
    if method == COVARIANCE:
        checks.integer(order, "the order of the covariance method", 1, MAX_COVARIANCE_ORDER)
        sample_ns += order**3 / 24 / max(segments.longest, 1)
    out, k = np.empty((count, order)), np.empty((count, order * reflection))
    error, status = np.empty(count), np.empty(count, np.int8)
    run = analyser(method)

    def work(source: NDArray[Any], starts: Indices, lengths: Indices, windows: Floats, rows: slice) -> None:
        block = (int(lengths[-1]) + SLACK) * LANES
        spare = block + (0, block + 3 * (order + 2) * LANES, (order + 1) ** 2 * LANES)[method]
        memory = aligned(spare + 4 * (order + 4) * LANES, zeroed=False)
        scratch = (
            memory[:block],
            memory[block:spare],
            memory[spare:].reshape(4, -1),
            np.empty(LANES, np.int64),
        )
        results = out[rows], k[rows], error[rows], status[rows]
        run(source, starts, lengths, windows, centre, kind, results, scratch)

    segments.run(work, sample_ns)
    return out, k, error, status


def lpc(
    frames: ArrayLike,
    order: int = 12,
    *,
    method: str = "autocorrelation",
    window: Window = None,
    spans: ArrayLike | None = None,
) -> LinearPrediction:
    """Fit an all-pole model to each frame.

    frames: (..., length), any real dtype and strides. method: "autocorrelation", "burg" or "covariance".
    window: None, an array (length,) or a SciPy window name (symmetric).
    spans: (n, 2) sample indices [start, end); `frames` is then one signal, and the results have n rows.
    """
    segments = Segments(frames, window, spans)
    method_code = checks.choice(method, "method", METHODS)
    results = analyse(segments, _order(order, segments), method_code, PREDICTOR, reflection=True)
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
) -> Floats: ...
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
) -> tuple[Floats, Statuses]: ...
def features(
    frames: ArrayLike,
    order: int = 12,
    *,
    kind: str = "cepstrum",
    method: str = "autocorrelation",
    window: Window = None,
    spans: ArrayLike | None = None,
    return_status: bool = False,
) -> Floats | tuple[Floats, Statuses]:
    """LP features (..., order) of each frame, and with return_status each frame's Status (...).

    kind: "predictor", "reflection", "lar" (log area ratios), "cepstrum" (c1 to c_order) or "lsf" (radians).
    The other arguments are those of `lpc`.
    """
    segments = Segments(frames, window, spans)
    code, method_code = checks.choice(kind, "kind", KINDS), checks.choice(method, "method", METHODS)
    out, _, _, status = analyse(
        segments, _order(order, segments), method_code, REFLECTION if code == LSF else code
    )
    out = segments.restore(convert(out, "reflection", "lsf") if code == LSF else out)
    return (out, segments.restore(status)) if return_status else out
