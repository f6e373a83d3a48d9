"""What every linear prediction of frames shares: its settings, its statuses, and the call of its kernel."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpcore import checks
from lpcore.checks import MAX_ORDER, Array
from lpcore.kernels.lp import status as codes
from lpcore.kernels.lp.analysis import (
    AUTOCORRELATION,
    BURG,
    COVARIANCE,
    Frames,
    Results,
    analyser,
    new_scratch,
)
from lpcore.kernels.lp.recursions import LSF, REFLECTION
from lpcore.lp.conversion import convert
from lpcore.lp.framing import pick

Statuses = NDArray[np.int8]

METHODS = {"autocorrelation": AUTOCORRELATION, "burg": BURG, "covariance": COVARIANCE}

# A kernel cannot be interrupted within a frame.
MAX_ORDER_TIMES_LENGTH, MAX_COVARIANCE_ORDER = 1 << 28, 512

_DOUBLE = np.dtype(np.float64)


class Status(IntEnum):
    """What a frame or span was. A bad one never spoils the others in its batch.

    Attributes
    ----------
    OK
    SILENT
        All zeros. It gets the features of A(z) = 1.
    SINGULAR
        The residual vanished. The remaining reflection coefficients are 0.
    NONFINITE
        NaN or infinity is among the samples. The results are NaN.
    UNSTABLE
        From the covariance method only. Log area ratios and line spectral frequencies are NaN.
    TOO_SHORT
        Too few samples for the analysis. The results are NaN.
    NO_VOWEL
        From `auto_formants` only: noise, a beep or hum.
    """

    OK = codes.OK
    SILENT = codes.SILENT
    SINGULAR = codes.SINGULAR
    NONFINITE = codes.NONFINITE
    UNSTABLE = codes.UNSTABLE
    TOO_SHORT = 5
    NO_VOWEL = 6


def checked_order(order: int, length: int, method: int = AUTOCORRELATION, lowest: int = 1) -> int:
    """An order within the limits for frames up to that length."""
    order = checks.integer(order, "order", lowest, MAX_ORDER)
    if method == COVARIANCE:
        checks.integer(order, "the order of the covariance method", 1, MAX_COVARIANCE_ORDER)
    checks.integer(order * length, "order × frame length", 0, MAX_ORDER_TIMES_LENGTH)
    return order


class Analysis(NamedTuple):
    """Checked settings. `method` and `kind` are the kernel's codes."""

    order: int
    method: int
    kind: int
    dtype: np.dtype[Any] = _DOUBLE
    centre: bool = False  # take each frame's mean away

    def sample_ns(self, length: int) -> float:
        """A rough cost of one sample of a frame."""
        solving = self.order**3 / 24 if self.method == COVARIANCE else 0
        double_ns = (self.order + 6) / 30 + solving / max(length, 1)
        # Float32 takes half of that, and gains from still longer blocks, as each has a second pass to set up.
        return double_ns if self.dtype == _DOUBLE else double_ns / 8

    def new_results(self, frames: int, count: int | None = None, *, reflection: bool = False) -> Results:
        """Room for so many frames, with `count` features if that is not the order."""
        return Results(
            np.empty((frames, count or self.order), self.dtype),
            np.empty((frames, self.order if reflection else 0), self.dtype),
            np.empty(frames, self.dtype),
            np.empty(frames, np.int8),
        )

    def fill(self, frames: Frames, results: Results, rows: slice = slice(None)) -> None:
        """Analyse the frames, on this thread, into those rows of the results."""
        out = Results(*[array[rows] for array in results])
        if self.kind == LSF:
            self._replace(kind=REFLECTION).fill(frames, out)
            out.features[:] = convert(out.features, "reflection", "lsf")
            return
        single, count = self.dtype != _DOUBLE, out.features.shape[1]
        scratch = new_scratch(int(frames.lengths[-1]), self.order, count, self.method, self.dtype)
        rounded = frames._replace(windows=frames.windows.astype(self.dtype)) if single else frames
        analyser(self.method, single, self.centre)(rounded, self.order, self.kind, out, scratch)
        if single and (again := np.flatnonzero(out.status == codes.NEEDS_DOUBLE)).size:
            double = self._replace(dtype=_DOUBLE)
            exact = double.new_results(len(again), count, reflection=bool(out.reflection.size))
            double.fill(pick(frames, again), exact)
            with np.errstate(over="ignore"):
                for array, values in zip(out, exact, strict=True):
                    array[again] = values
            self._keep_stable(out, again)

    def _keep_stable(self, out: Results, rows: Array) -> None:
        """Rounding to float32 must not take a reflection coefficient that is just below 1 up to it."""
        below_one = np.nextafter(np.float32(1), np.float32(0))
        rows = rows[out.status[rows] != Status.UNSTABLE]
        for k in (out.reflection, out.features) if self.kind == REFLECTION else (out.reflection,):
            k[rows] = k[rows].clip(-below_one, below_one)
