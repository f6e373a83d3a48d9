"""Frames and windows, and how kernels read them where they lie."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeGuard

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike, NDArray

from lpcore import checks
from lpcore.checks import Floats, Indices
from lpcore.kernels.lp.analysis import Frames
from lpcore.kernels.simd.vector import lanes
from lpcore.parallel import run_blocks

Window = str | tuple[Any, ...] | ArrayLike | None

MAX_LENGTH = 1 << 24
MOST_LANES = lanes(np.float32)

_READ_IN_PLACE = tuple(map(np.dtype, ("float64", "float32", "int16", "int32")))
_NO_WINDOW = checks.frozen(np.empty(0))
_SAMPLES_PER_COPY = 1 << 16
# These spare the second that importing scipy.signal takes.
_NUMPY_WINDOWS: dict[str, Callable[[int], Any]] = {
    "hamming": np.hamming,
    "hann": np.hanning,
    "blackman": np.blackman,
}


def frames(signal: ArrayLike, length: int, hop: int, *, center: bool = False) -> NDArray[Any]:
    """Cut a signal into overlapping frames without copying it.

    Parameters
    ----------
    signal : array_like, shape (..., samples)
    length, hop : int
        In samples.
    center : bool
        Centre frame i on sample i × hop, instead of starting it there. As in librosa, the signal is first
        copied with length // 2 zeros on each side.

    Returns
    -------
    ndarray, shape (..., frames, length)
        A read-only view. Samples after the last whole frame are left out.

    Examples
    --------
    >>> import lpcore
    >>> lpcore.frames([1, 2, 3, 4, 5], 3, 2).tolist()
    [[1, 2, 3], [3, 4, 5]]
    >>> lpcore.frames([1, 2, 3, 4, 5], 3, 2, center=True).tolist()
    [[0, 1, 2], [2, 3, 4], [4, 5, 0]]
    """
    array = checks.samples(signal)
    length, hop = checks.integer(length, "length"), checks.integer(hop, "hop")
    if center:
        checks.refuse_channels_last(array)
        margin = checks.integer(length, "length", 1, MAX_LENGTH) // 2
        array = np.pad(array, [(0, 0)] * (array.ndim - 1) + [(margin, margin)])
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
    return window_weights(weights, length)


_remembered_window = lru_cache(16)(_named_window)


def _is_name(window: Window) -> TypeGuard[str | tuple[Any, ...]]:
    return isinstance(window, str) or (
        isinstance(window, tuple) and bool(window) and isinstance(window[0], str)
    )


def window_weights(window: Window, length: int) -> Floats:
    """The checked weights, which are empty for no window."""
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


def readable_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype itself if kernels read it, else float64."""
    return dtype if dtype in _READ_IN_PLACE else np.dtype(np.float64)


def readable(signal: NDArray[Any]) -> NDArray[Any]:
    """Samples in a form that kernels read: as they are where possible, else as float64."""
    return checks.frozen(signal, readable_dtype(signal.dtype))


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


def pick(frames: Frames, rows: Indices) -> Frames:
    """Some of the frames, in ascending order, with the windows that they need."""
    windows, lengths = frames.windows, frames.lengths[rows]
    if windows.size and frames.lengths[0] != frames.lengths[-1]:
        had = np.unique(frames.lengths)
        windows = checks.frozen(windows[np.repeat(np.isin(had, lengths), had)])
    return Frames(frames.source, frames.starts[rows], lengths, windows)


class Segments:
    """A stack of frames, or spans of one signal, checked and ready for a kernel.

    A kernel sees spans sorted by length, so that those which share a vector have one length and one window.
    """

    def __init__(self, frames: ArrayLike, window: Window, spans: ArrayLike | None = None) -> None:
        self._name: Window = None  # of the window, if each length needs its own
        self._rank: Indices | None = None
        self._flat: tuple[NDArray[Any], Indices] | None  # the samples, and where each frame starts in them
        self.are_spans = spans is not None
        if spans is None:
            self._stack = checks.samples(frames, "frames")
            self.shape = self._stack.shape[:-1]
            self.shortest = self.longest = checks.integer(self._stack.shape[-1], "the frame length")
            self.count = math.prod(self.shape)
            self._flat = _flat(self._stack)
            self.lengths = np.full(self.count, self.longest)
        else:
            signal = checks.mono(frames, "with spans, the signal")
            bounds = checked_spans(spans, len(signal))
            lengths = bounds[:, 1] - bounds[:, 0]
            self._rank = np.argsort(lengths, kind="stable")
            self.count, self.shape = len(bounds), (len(bounds),)
            self._flat = readable(signal), bounds[self._rank, 0]
            self.lengths = lengths[self._rank]
            self.shortest, self.longest = self.lengths[[0, -1]].tolist() if self.count else (0, 0)
        checks.integer(self.longest, "the length of a frame or span", 0, MAX_LENGTH)
        if self.shortest != self.longest and _is_name(window):
            self._name, window = window, None
        elif self.shortest < self.longest and window is not None:
            raise ValueError("spans of unequal length need a window name, not an array")
        self._window = window_weights(window, self.longest) if self.longest else _NO_WINDOW

    def run(self, work: Callable[[Frames, slice], None], sample_ns: float, skip: int = 0) -> None:
        """Call work(frames, rows) over all rows but the first `skip`, in blocks and on threads."""

        def block(start: int, stop: int) -> None:
            rows = slice(start + skip, stop + skip)
            if not self._flat:
                self._run_copies(work, rows)
                return
            (source, starts), lengths, windows = self._flat, self.lengths[rows], self._window
            if self._name is not None:
                each = [_named_window(self._name, length) for length in np.unique(lengths)]
                windows = checks.frozen(np.concatenate(each))
            work(Frames(source, starts[rows], lengths, windows), rows)

        run_blocks(block, self.count - skip, (self.longest + 50) * sample_ns, multiple=MOST_LANES)

    def _run_copies(self, work: Callable[[Frames, slice], None], block: slice) -> None:
        """For a stack that kernels cannot read where it lies: a few frames at a time, as float64."""
        step = max(1, _SAMPLES_PER_COPY // self.longest // MOST_LANES) * MOST_LANES
        for first in range(block.start, block.stop, step):
            rows = slice(first, min(first + step, block.stop))
            if self._stack.ndim <= 2:
                some = np.atleast_2d(self._stack)[rows]
            else:
                some = self._stack[np.unravel_index(np.arange(rows.start, rows.stop), self.shape)]
            source = checks.frozen(some).reshape(-1)
            starts = np.arange(0, source.size, self.longest)
            work(Frames(source, starts, self.lengths[rows], self._window), rows)

    def restore(self, rows: NDArray[Any]) -> NDArray[Any]:
        """A kernel's rows in the caller's order and shape."""
        if self._rank is None:
            return rows.reshape(self.shape + rows.shape[1:])
        out = np.empty_like(rows)
        out[self._rank] = rows
        return out
