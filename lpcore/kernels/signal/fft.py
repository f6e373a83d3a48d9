"""Fourier transforms of power-of-two size, lanes being separate signals.

Complex values are pairs of vectors, the real part first.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import DTypeLike

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.lanes import gather, pick_rows, write_rows
from lpcore.kernels.simd.vector import Vec, broadcast, fma, get, lanes, put

Plan = tuple[Array, Array]


@lru_cache(32)
def plan(size: int, dtype: DTypeLike = np.float64) -> Plan:
    """For `size` complex or twice as many real points: exp(-πi t / size), and the bit-reversed order."""
    order = np.zeros(1, np.int64)
    while order.size < size:
        order = np.concatenate([2 * order, 2 * order + 1])
    return np.exp(-1j * np.pi / size * np.arange(2 * size)).view(np.float64).astype(dtype), order


@kernel(inline=True)
def times(x: Vec, y: Vec, c: Vec, s: Vec) -> tuple[Vec, Vec]:
    """The complex product (x + iy)(c + is)."""
    return fma(x, c, -y * s), fma(x, s, y * c)


@kernel(inline=True)
def _put_turned(z: Array, i: int, x: Vec, y: Vec, turns: Array, t: int) -> None:
    x, y = times(x, y, broadcast(turns, t), broadcast(turns, t + 1))
    put(z, i, x)
    put(z, i + 1, y)


@kernel(inline=True)
def _butterfly(z: Array, i: int, gap: int) -> tuple[Vec, ...]:
    """The transform of four points that lie `gap` vectors apart, in bit-reversed order."""
    ax, ay, bx, by = get(z, i), get(z, i + 1), get(z, i + gap), get(z, i + gap + 1)
    cx, cy, dx, dy = (
        get(z, i + 2 * gap),
        get(z, i + 2 * gap + 1),
        get(z, i + 3 * gap),
        get(z, i + 3 * gap + 1),
    )
    ax, ay, cx, cy = ax + cx, ay + cy, ax - cx, ay - cy
    bx, by, dx, dy = bx + dx, by + dy, by - dy, dx - bx
    return ax + bx, ay + by, ax - bx, ay - by, cx + dx, cy + dy, cx - dx, cy - dy


@kernel(inner=True)
def fft(z: Array, size: int, turns: Array) -> None:
    """In place, two halvings to a pass. The result is in bit-reversed order."""
    span = size
    while span > 4:
        gap, stride = span >> 1, 4 * size // span
        for group in range(size // span):
            for j in range(span >> 2):
                i, t = 2 * (group * span + j), j * stride
                ax, ay, bx, by, cx, cy, dx, dy = _butterfly(z, i, gap)
                put(z, i, ax)
                put(z, i + 1, ay)
                _put_turned(z, i + gap, bx, by, turns, 2 * t)
                _put_turned(z, i + 2 * gap, cx, cy, turns, t)
                _put_turned(z, i + 3 * gap, dx, dy, turns, 3 * t)
        span >>= 2
    if span == 4:
        for group in range(size >> 2):
            values = _butterfly(z, 8 * group, 2)
            for j in range(8):
                put(z, 8 * group + j, values[j])
    elif span == 2:
        for group in range(size >> 1):
            for j in range(2):
                a, b = get(z, 4 * group + j), get(z, 4 * group + j + 2)
                put(z, 4 * group + j, a + b)
                put(z, 4 * group + j + 2, a - b)


@kernel(inline=True)
def untangle(ax: Vec, ay: Vec, bx: Vec, by: Vec, turns: Array, k: int) -> tuple[Vec, Vec, Vec, Vec]:
    """Twice bins k and size - k of a real signal, from those bins of its samples taken in pairs as complex.

    Given the conjugates of a real signal's bins, the same step gives the conjugates of the pairs' bins.
    """
    ex, ey = ax + bx, ay - by
    ox, oy = times(ay + by, bx - ax, broadcast(turns, 2 * k), broadcast(turns, 2 * k + 1))
    return ex + ox, ey + oy, ex - ox, oy - ey


@kernel(inline=True)
def real_bins(z: Array, tables: Plan, k: int) -> tuple[Vec, Vec, Vec, Vec]:
    """`untangle` on the result of `fft`."""
    turns, order = tables
    a, b = 2 * order[k], 2 * order[(order.size - k) & (order.size - 1)]
    return untangle(get(z, a), get(z, a + 1), get(z, b), get(z, b + 1), turns, k)


@kernel(inner=True)
def block_power(block: Array, length: int, tables: Plan, power: Array) -> None:
    """The power spectra of frames that are padded with zeros here. Overwrites the frames."""
    turns, order = tables
    size = order.size
    for i in range(length, 2 * size):
        put(block, i, 0.0)
    fft(block, size, turns)
    for k in range(size // 2 + 1):
        ax, ay, bx, by = real_bins(block, tables, k)
        put(power, k, 0.25 * fma(ax, ax, ay * ay))
        put(power, size - k, 0.25 * fma(bx, bx, by * by))


@kernel
def power_rows(
    source: Array,
    starts: Array,
    length: int,
    window: Array,
    tables: Plan,
    out: Array,
    work: Array,
    picked: Array,
) -> None:
    block, power = work[0], work[1]
    for first in range(0, starts.size, lanes(block)):
        count = min(lanes(block), starts.size - first)
        pick_rows(starts, first, count, picked)
        gather(source, picked, length, window, block)
        block_power(block, length, tables, power)
        write_rows(power, out, first, count)
