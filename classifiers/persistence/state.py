"""The checked reading of a model's state from a file that may be damaged."""

import sys
from typing import Any

import numpy as np

from lpcore.checks import Array

MAX_CLASSES = 4096
_LARGEST = sys.float_info.max


class State:
    """The values that a file holds for one model. Each is checked as it is taken; a fault is a ValueError."""

    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    def __contains__(self, name: str) -> bool:
        return self._values.get(name) is not None

    def value(self, name: str, kind: Any = object) -> Any:
        """A value that is an instance of kind."""
        if name not in self._values or not isinstance(self._values[name], kind):
            raise ValueError(f"{name!r} is missing or has the wrong type")
        return self._values[name]

    def array(
        self,
        name: str,
        shape: tuple[int | None, ...],
        *,
        low: float = -_LARGEST,
        high: float = _LARGEST,
        integer: bool = False,
    ) -> Array:
        """A contiguous float64 (or int64) array within closed bounds. None in shape is any length from 1."""
        array = np.asarray(self.value(name, np.ndarray | int | float))
        if array.dtype.kind not in ("iu" if integer else "iuf"):
            raise ValueError(f"{name!r} must hold {'integers' if integer else 'numbers'}, not {array.dtype}")
        if array.ndim != len(shape) or any(
            found != wanted if wanted is not None else not found
            for found, wanted in zip(array.shape, shape, strict=True)
        ):
            raise ValueError(f"{name!r} has the shape {array.shape}, not {shape}")
        array = np.asarray(array, np.int64 if integer else np.float64, order="C")
        if array.size and not low <= array.min() <= array.max() <= high:
            raise ValueError(f"{name!r} has values outside [{low:g}, {high:g}]")
        return array

    def labels(self, name: str) -> Array:
        """Class labels of any type: distinct, and in order."""
        labels = self.value(name, np.ndarray)
        if labels.ndim != 1 or not 1 <= len(labels) <= MAX_CLASSES or not np.all(labels[:-1] < labels[1:]):
            raise ValueError(f"{name!r} must be 1 to {MAX_CLASSES:,} distinct labels in order")
        return labels
