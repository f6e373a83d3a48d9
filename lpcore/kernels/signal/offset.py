"""Removing a recording's constant offset from a block of frames."""

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import Vec, broadcast, fma, get, put, splat


@kernel(inner=True)
def remove_offset(block: Array, length: int, window: Array, area: float) -> Vec:
    """Take each frame's mean away, and return it.

    The frames have been multiplied by the window, unless that is empty. area is its sum, or else the length.
    """
    a = b = c = d = splat(0.0, block)
    for i in range(length):
        a, b, c, d = b, c, d, a + get(block, i)
    mean = ((a + b) + (c + d)) / area
    for i in range(length):
        put(
            block,
            i,
            fma(-mean, broadcast(window, i, block) if window.size else splat(1.0, block), get(block, i)),
        )
    return mean
