"""Handing rows and models to the kernels, which work on tiles of rows."""

from collections.abc import Callable
from typing import Any

from lpcore.checks import Array, Floats
from lpcore.kernels.simd.tiles import TILE
from lpcore.kernels.simd.vector import aligned
from lpcore.parallel import run_blocks


def over_tiles(
    work: Callable[[Array, Floats], Any], picks: Array, lines: int, operations: float, together: int = 1
) -> list[Any]:
    """Call work(some picks, scratch of so many lines) on threads, with whole groups of `together` tiles.

    A row costs about so many vector operations.
    """
    return run_blocks(
        lambda start, stop: work(picks[start:stop], aligned(lines * TILE)),
        len(picks),
        10 + operations / 12,
        multiple=together * TILE,
    )
