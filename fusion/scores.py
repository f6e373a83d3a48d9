"""Checks on scores and weights, and how the kernels get at scores of any dtype and layout."""

import numpy as np
from numpy.typing import ArrayLike

from lpcore.checks import Array, Floats, frozen, real_array

# Scores that have to be converted are copied in pieces of about this many, which stay in the cache.
_PIECE = 1 << 17
_MOST_SAMPLES_IN_PIECE = 2048


def check_scores(scores: ArrayLike) -> Array:
    try:
        array = np.asarray(scores)
    except ValueError:
        raise ValueError("scores must have the same shape (samples, classes) for every member") from None
    if array.ndim != 3 or not array.shape[0] or not array.shape[2]:
        raise ValueError(f"scores must have shape (members, samples, classes), not {array.shape}")
    return real_array(array, "scores")


def not_finite() -> ValueError:
    return ValueError("scores must be finite, but they contain NaN or infinity (or their sum overflows)")


def check_amounts(values: ArrayLike, name: str, count: int, each: str) -> Floats:
    """One finite number that is not negative for each member or sample."""
    array = real_array(values, name).astype(np.float64, copy=False)
    if array.shape != (count,):
        raise ValueError(f"{name} must have shape ({count},), one for each {each}, not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, not NaN or infinity")
    if (array < 0).any():
        raise ValueError(f"{name} must not be negative, but one is {array.min():g}")
    return array


def check_weights(values: ArrayLike, name: str, count: int, each: str = "member") -> Floats:
    array = check_amounts(values, name, count, each)
    if not array.any():
        raise ValueError(f"{name} must not all be zero")
    return array


def piece_size(scores: Array) -> int:
    """How many samples to hand to a kernel at a time."""
    return int(np.clip(_PIECE // (scores.shape[0] * scores.shape[2]), 16, _MOST_SAMPLES_IN_PIECE)) // 8 * 8


def readable(scores: Array, samples: slice | Array) -> tuple[Array, int, int]:
    """An array that kernels can read, and where the samples start and stop in it. Copies only if it must."""
    in_place = scores.dtype in (np.float64, np.float32) and scores.flags.c_contiguous and scores.flags.aligned
    if in_place and isinstance(samples, slice):
        return frozen(scores, scores.dtype), samples.start, samples.stop
    piece = frozen(scores[:, samples])
    return piece, 0, piece.shape[1]
