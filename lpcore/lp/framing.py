"""Frames and windows, and how kernels read them where they lie."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeGuard

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike, NDArray

from lpcore import checks
from lpcore.checks import Floats
from lpcore.kernels.simd.vector import LANES
from lpcore.parallel import run_blocks

Window = str | tuple[Any, ...] | ArrayLike | None
Indices = NDArray[np.int64]

MAX_LENGTH = 1 << 24

_READ_IN_PLACE = tuple(map(np.dtype, ("float64", "float32", "int16", "int32")))
_NO_WINDOW = checks.frozen(np.empty(0))
_SAMPLES_PER_COPY = 1 << 16
# These spare the second that importing scipy.signal takes.
_NUMPY_WINDOWS: dict[str, Callable[[int], Any]] = {
    "hamming": np.hamming,
    "hann": np.hanning,
    "blackman": np.blackman,
}


def frames(signal: ArrayLike, length: int, hop: int) -> NDArray[Any]:
    """Cut a signal into overlapping frames without copying it.

    signal: (..., samples). length, hop: in samples.
    Returns a read-only view (..., frames, length). Samples after the last whole frame are left out.
    """
    array = checks.real_array(signal, "signal")
    length, hop = checks.integer(length, "length"), checks.integer(hop, "hop")
    samples, stride = array.shape[-1], array.strides[-1]
    if samples < length:
        stereo = f"; {checks.STEREO_HINT}" if array.ndim > 1 else ""
        raise ValueError(
            f"signal of shape {array.shape} is shorter than one frame of {length} samples{stereo}"
        )
    shape = (*array.shape[:-1], (samples - length) // hop + 1, length)
    return as_strided(
        array, shape, (*array.strides[:-1], stride * min(hop, samples), stride), writeable=False
    )


def _named_window(name: Any, length: int) -> Floats:
    if isinstance(name, str) and name in _NUMPY_WINDOWS:
        return checks.frozen(_NUMPY_WINDOWS[name](length))
    from scipy.signal import get_window

    try:
        with np.errstate(all="ignore"):
            weights = get_window(name, length, fftbins=False)
    except (ValueError, TypeError) as error:
        raise ValueError(f"window {name!r} is not one that SciPy makes: {error}") from None
    return _window(weights, length)


_remembered_window = lru_cache(16)(_named_window)


def _is_name(window: Window) -> TypeGuard[str | tuple[Any, ...]]:
    return isinstance(window, str) or (
        isinstance(window, tuple) and bool(window) and isinstance(window[0], str)
    )


def _window(window: Window, length: int) -> Floats:
    if window is None:
        return _NO_WINDOW
    if _is_name(window):
        hashable = isinstance(window, str) or all(isinstance(part, str | float | int) for part in window)
        return (_remembered_window if hashable else _named_window)(window, length)
    weights = checks.real_array(window, "window")
    if weights.shape != (length,):
        raise ValueError(f"window has shape {weights.shape}, but frames have {length} samples")
    if not np.isfinite(weights).all():
        raise ValueError("window holds NaN or infinity")
    return checks.frozen(weights)


def _flat(array: NDArray[Any]) -> tuple[NDArray[Any], Indices] | None:
    """The memory under an array as one read-only row, and where each frame starts in it, if possible."""
    if array.dtype not in _READ_IN_PLACE or not array.flags.aligned:
        return None
    if array.flags.c_contiguous:
        return checks.frozen(array.reshape(-1), array.dtype), np.arange(0, array.size, array.shape[-1])
    *steps, inner = (stride // array.itemsize for stride in array.strides)
    if inner != 1 or min(steps) < 0 or any(stride % array.itemsize for stride in array.strides):
        return None
    starts = np.zeros(1, np.int64)
    for extent, step in zip(array.shape, steps, strict=False):
        starts = (starts[:, None] + np.arange(extent) * step).ravel()
    return as_strided(array, (starts[-1] + array.shape[-1],), (array.itemsize,), writeable=False), starts


def readable(signal: NDArray[Any]) -> NDArray[Any]:
    """Samples in a form that kernels read: as they are where possible, else as float64."""
    return checks.frozen(signal, signal.dtype if signal.dtype in _READ_IN_PLACE else np.float64)


def checked_spans(spans: ArrayLike, samples: int) -> Indices:
    array = np.asarray(spans)
    if array.size == 0:
        return np.empty((0, 2), np.int64)
    if array.ndim != 2 or array.shape[1] != 2:
        raise ValueError(f"spans must have shape (n, 2), not {array.shape}")
    if array.dtype.kind not in "iuf" or (array.dtype.kind == "f" and (array != np.round(array)).any()):
        raise ValueError("spans must be whole sample indices, not seconds")
    wrong = (array[:, 0] < 0) | (array[:, 1] > samples) | (array[:, 1] < array[:, 0])
    if wrong.any():
        row = wrong.argmax()
        raise ValueError(f"spans[{row}] is {array[row].tolist()}: need 0 <= start <= end <= {samples}")
    return array.astype(np.int64)


class Segments:
    """A stack of frames, or spans of one signal, checked and ready for a kernel.

    A kernel sees spans sorted by length, so that those which share a vector have one length and one window.
    """

    def __init__(self, frames: ArrayLike, window: Window, spans: ArrayLike | None = None) -> None:
        self._name: Window = None
        self._rank: Indices | None = None
        self._flat: tuple[NDArray[Any], Indices] | None
        if spans is None:
            self._stack = checks.real_array(frames, "frames")
            self.shape = self._stack.shape[:-1]
            self.shortest = self.longest = checks.integer(self._stack.shape[-1], "the frame length")
            self.count = math.prod(self.shape)
            self._flat = _flat(self._stack)
            self._lengths = np.full(self.count, self.longest)
        else:
            signal = checks.mono(frames, "with spans, the signal")
            bounds = checked_spans(spans, len(signal))
            lengths = bounds[:, 1] - bounds[:, 0]
            self._rank = np.argsort(lengths, kind="stable")
            self.count, self.shape = len(bounds), (len(bounds),)
            self._flat = readable(signal), bounds[self._rank, 0]
            self._lengths = lengths[self._rank]
            self.shortest, self.longest = self._lengths[[0, -1]].tolist() if self.count else (2**62, 0)
        checks.integer(self.longest, "the length of a frame or span", 0, MAX_LENGTH)
        if self.shortest != self.longest and _is_name(window):
            self._name, window = window, None
        elif self.shortest < self.longest and window is not None:
            raise ValueError("spans of unequal length need a window name, not an array")
        self._window = _window(window, self.longest) if self.longest else _NO_WINDOW

    @classmethod
    def at(cls, signal: NDArray[Any], starts: Indices, window: Floats) -> "Segments":
        """Windowed frames at starts that the caller has made sure of."""
        self = cls.__new__(cls)
        self._name = self._rank = None
        self._flat, self._window = (readable(signal), starts), window
        self.count, self.shape = len(starts), starts.shape
        self.shortest = self.longest = len(window)
        self._lengths = np.full(self.count, self.longest)
        return self

    def run(
        self, work: Callable[[NDArray[Any], Indices, Indices, Floats, slice], None], sample_ns: float
    ) -> None:
        """Call work(source, starts, lengths, windows, rows) over all rows, in blocks and on threads."""

        def block(start: int, stop: int) -> None:
            lengths, windows = self._lengths[start:stop], self._window
            if self._name is not None:
                windows = checks.frozen(
                    np.concatenate([_named_window(self._name, n) for n in np.unique(lengths)])
                )
            if self._flat:
                return work(self._flat[0], self._flat[1][start:stop], lengths, windows, slice(start, stop))
            step = max(1, _SAMPLES_PER_COPY // self.longest // LANES) * LANES
            for first in range(start, stop, step):
                rows = slice(first, min(first + step, stop))
                source = checks.frozen(self._copy(rows)).reshape(-1)
                work(source, np.arange(0, source.size, self.longest), self._lengths[rows], windows, rows)

        run_blocks(block, self.count, self.longest * sample_ns + 50, multiple=LANES)

    def _copy(self, rows: slice) -> NDArray[Any]:
        if self._stack.ndim <= 2:
            return np.atleast_2d(self._stack)[rows]
        return self._stack[np.unravel_index(np.arange(rows.start, rows.stop), self.shape)]

    def restore(self, rows: NDArray[Any]) -> NDArray[Any]:
        """A kernel's rows in the caller's order and shape."""
        if self._rank is None:
            return rows.reshape(self.shape + rows.shape[1:])
        out = np.empty_like(rows)
        out[self._rank] = rows
        return out
