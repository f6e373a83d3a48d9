"""Argument checks that the public functions share. Each raises ValueError and names the cause."""

import math
import operator
import sys
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from lpcore.kernels.simd.compile import Array as Array

T = TypeVar("T")

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

MAX_ORDER = 1024
MIN_RATE, MAX_RATE = 100, 1_000_000
_LARGEST = sys.float_info.max
_PRECISIONS = np.dtype(np.float64), np.dtype(np.float32)
STEREO_HINT = "samples go on the last axis, so pick a channel of stereo audio or transpose it"


def integer(value: Any, name: str, lowest: int = 1, highest: int | None = None) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise ValueError(f"{name} must be an integer, not {value!r}") from None
    if number < lowest:
        raise ValueError(f"{name} must be at least {lowest}, not {number}")
    if highest is not None and number > highest:
        raise ValueError(f"{name} must be at most {highest:,}, not {number:,}")
    return number


def number(value: Any, name: str, lowest: float = -math.inf, highest: float = math.inf) -> float:
    """A finite real number within closed bounds."""
    if isinstance(value, (np.ndarray, np.generic)) and not value.ndim:
        value = value.item()
    if not isinstance(value, (float, int, np.floating)) or not -_LARGEST <= value <= _LARGEST:
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    if not lowest <= value <= highest:
        bound = f"at least {lowest:g}" if value < lowest else f"at most {highest:g}"
        raise ValueError(f"{name} must be {bound}, not {value:g}")
    return float(value)


def sample_rate(value: Any, name: str = "rate") -> float:
    return number(value, f"{name} (in hertz)", MIN_RATE, MAX_RATE)


def choice(value: Any, name: str, options: Mapping[str, T]) -> T:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return options[value]


def real_array(values: ArrayLike, name: str) -> NDArray[Any]:
    """An array of real numbers with at least one axis, in its own dtype and strides."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} must be one array, but its rows have unequal lengths") from None
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    if array.ndim == 0:
        raise ValueError(f"{name} must be an array, not a single number")
    return array


def samples(values: ArrayLike, name: str = "signal") -> NDArray[Any]:
    """Audio as a `real_array`. Unsigned samples are refused, as nothing says which value is silence."""
    array = real_array(values, name)
    if array.dtype.kind == "u":
        raise ValueError(
            f"{name} holds unsigned samples ({array.dtype}), whose silence is not 0: subtract their offset "
            f"first, as in samples - {2 ** (8 * array.itemsize - 1)}.0"
        )
    return array


def precision(dtype: DTypeLike) -> np.dtype[Any]:
    """The `dtype` argument of a call that can work in single precision."""
    try:
        if dtype is not None and (checked := np.dtype(dtype)) in _PRECISIONS:
            return checked
    except (TypeError, ValueError):
        pass
    raise ValueError(f"dtype must be np.float32 or np.float64, not {dtype!r}")


def numbers(values: ArrayLike, name: str) -> Floats:
    """A float64 array, which may be a single number."""
    return real_array(np.atleast_1d(values), name).astype(float, copy=False).reshape(np.shape(values))


def shaped(values: NDArray[Any], shape: tuple[int, ...], name: str) -> NDArray[Any]:
    """A view of the values, broadcast to the shape."""
    try:
        return np.broadcast_to(values, shape)
    except ValueError:
        raise ValueError(f"{name} has shape {values.shape}, which does not fit {shape}") from None


def refuse_channels_last(signals: NDArray[Any]) -> None:
    """Audio readers give (samples, channels), which would pass for many signals of one or two samples."""
    if signals.ndim == 2 and 0 < signals.shape[1] <= 2 < len(signals):
        raise ValueError(f"signal has shape {signals.shape}: {STEREO_HINT}")


def mono(signal: ArrayLike, name: str = "signal") -> NDArray[Any]:
    """The `samples` of one channel."""
    array = samples(signal, name)
    if array.ndim != 1:
        raise ValueError(
            f"{name} must be one channel with shape (samples,), not {array.shape}: "
            "for stereo audio, pick a channel"
        )
    return array


def frozen(array: NDArray[Any], dtype: Any = np.float64) -> NDArray[Any]:
    """A contiguous, aligned, read-only view or copy, so that a kernel compiles once for any input."""
    array = np.asarray(array, dtype, order="C")
    view = array.view() if array.flags.aligned else array.copy()
    view.setflags(write=False)
    return view


def coefficient_rows(values: ArrayLike, name: str, most: int = MAX_ORDER) -> tuple[Floats, tuple[int, ...]]:
    """Coefficients (..., n) as float64 rows, and their leading shape."""
    array = real_array(values, name)
    width = integer(array.shape[-1], f"the length of the last axis of {name}", 1, most)
    return frozen(array).reshape(-1, width), array.shape[:-1]
