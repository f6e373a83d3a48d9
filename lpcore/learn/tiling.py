"""Handing rows and models to the kernels, which work on tiles of rows."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from lpcore.checks import Array, frozen
from lpcore.kernels.simd.tiles import TILE, tile_rows
from lpcore.kernels.simd.vector import aligned
from lpcore.parallel import run_blocks

Model = TypeVar("Model", bound=NamedTuple)


def read_only(model: Model) -> Model:
    """With read-only views of its arrays, so that a kernel compiles once, however a model was loaded."""
    return model._make(frozen(part, part.dtype) if isinstance(part, np.ndarray) else part for part in model)


def over_tiles(
    work: Callable[[Array, Array], Any],
    picks: Array,
    lines: int,
    operations: float,
    together: int = 1,
    dtype: DTypeLike = np.float64,
) -> list[Any]:
    """Call work(some picks, scratch of so many lines) on threads, with whole groups of `together` tiles.

    A row costs about so many vector operations.
    """
    rows = tile_rows(dtype)
    return run_blocks(
        lambda start, stop: work(picks[start:stop], aligned(lines * rows, dtype=dtype)),
        len(picks),
        10 + operations / 12 * TILE / rows,
        multiple=together * rows,
    )
