"""Members' scores of any dtype and layout, how kernels get at them, and the checks on weights."""

from collections.abc import Iterable
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from lpcore.checks import Array, Floats, frozen, real_array

# Some samples: a slice with a start and a stop, or their indices.
Selection = slice | Array

# Scores that have to be converted are copied in pieces of about this many, which stay in the cache.
_PIECE = 1 << 17
_MOST_SAMPLES_IN_PIECE = 2048


def size_of(samples: Selection) -> int:
    return samples.stop - samples.start if isinstance(samples, slice) else len(samples)


@overload
def split(samples: Array, size: int) -> list[Array]: ...
@overload
def split(samples: Selection, size: int) -> list[Selection]: ...
def split(samples: Selection, size: int) -> list[Any]:
    """The samples, so many at a time."""
    if isinstance(samples, slice):
        firsts = range(samples.start, samples.stop, size)
        return [slice(first, min(first + size, samples.stop)) for first in firsts]
    return [samples[first : first + size] for first in range(0, len(samples), size)]


def is_readable(scores: Array) -> bool:
    """Whether kernels can read the scores where they are."""
    return bool(
        scores.dtype in (np.float64, np.float32) and scores.flags.c_contiguous and scores.flags.aligned
    )


def for_kernels(scores: Array) -> Array:
    """The scores as contiguous float32 or float64: a view, if they are that already."""
    return frozen(scores, np.float32 if scores.dtype == np.float32 else np.float64)


class Window(NamedTuple):
    """Samples start to stop of an array (members, samples, classes) that kernels can read."""

    array: Array
    start: int
    stop: int


class Scores:
    """Class scores (members, samples, classes), as one array or a list of one for each member.

    They are only ever read in pieces, so memory maps stay on disk.
    """

    def __init__(self, by_member: Array | list[Array]) -> None:
        self.by_member = by_member
        self.members = len(by_member)
        self.samples, self.classes = by_member[0].shape

    @property
    def piece_size(self) -> int:
        """How many samples to hand to a kernel at a time: whole vectors of them."""
        return min(max(_PIECE // (self.members * self.classes), 16), _MOST_SAMPLES_IN_PIECE) // 8 * 8

    @property
    def in_place(self) -> bool:
        """Whether a window on a slice of the samples needs no copy."""
        return not isinstance(self.by_member, list) and is_readable(self.by_member)

    def window(self, samples: Selection) -> Window:
        """These samples for a kernel. They are copied only if they must be."""
        whole = self.by_member
        if isinstance(whole, list):
            piece = np.array([member[samples] for member in whole])
        elif isinstance(samples, slice) and is_readable(whole):
            return Window(for_kernels(whole), samples.start, samples.stop)
        else:
            piece = whole[:, samples]
        return Window(for_kernels(piece), 0, piece.shape[1])

    def of_members(self, members: Iterable[int]) -> "Scores":
        return Scores([self.by_member[m] for m in members])

    def of_samples(self, samples: Selection) -> "Scores":
        return Scores([member[samples] for member in self.by_member])


def check_scores(scores: Any) -> Scores:
    """Scores from an array (members, samples, classes), or from a list of arrays (samples, classes)."""
    by_member: Array | list[Array]
    if isinstance(scores, list | tuple) and len(scores):
        try:
            by_member = [np.asarray(member) for member in scores]
            (member_shape,) = {member.shape for member in by_member}
        except ValueError:
            raise ValueError("scores must have the same shape (samples, classes) for every member") from None
        shape, arrays = (len(by_member), *member_shape), by_member
    else:
        by_member = np.asarray(scores)
        shape, arrays = by_member.shape, [by_member]
    if len(shape) != 3 or not shape[0] or not shape[2]:
        raise ValueError(f"scores must have shape (members, samples, classes), not {shape}")
    for array in arrays:
        real_array(array, "scores")
    return Scores(by_member)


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
    """As `check_amounts`, and not all zero."""
    array = check_amounts(values, name, count, each)
    if not array.any():
        raise ValueError(f"{name} must not all be zero")
    return array
