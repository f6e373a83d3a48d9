"""Autocorrelation of a block of frames."""

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.lanes import gather, pick_rows, write_rows
from lpcore.kernels.simd.vector import LANES, fma, get, prefetch, put, splat


@kernel(inner=True)
def correlate(block: Array, length: int, order: int, lags: Array, source: Array, ahead: int) -> None:
    """Lags 1 to order, and up to three more. The block ends in SLACK zeros.

    Four lags to a pass stay in registers, in separate sums for even and odd samples to hide the latency.
    Meanwhile `source` is fetched into the cache from index `ahead`, where the next frames are likely to be.
    """
    last, lines = ahead + length * LANES, LANES // (4 if order > 4 else 2)
    for lag in range(1, order + 1, 4):
        a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0.0)
        y0, y1, y2 = get(block, lag), get(block, lag + 1), get(block, lag + 2)
        for step in range((length - lag + 3) >> 2):
            for line in range(LANES // 2):
                prefetch(source, ahead + 8 * min(line, lines - 1))
            ahead = min(ahead + 8 * lines, last)
            i = 4 * step
            x, y3 = get(block, i), get(block, i + lag + 3)
            a0, a1, a2, a3 = fma(x, y0, a0), fma(x, y1, a1), fma(x, y2, a2), fma(x, y3, a3)
            x, y0 = get(block, i + 1), get(block, i + lag + 4)
            b0, b1, b2, b3 = fma(x, y1, b0), fma(x, y2, b1), fma(x, y3, b2), fma(x, y0, b3)
            x, y1 = get(block, i + 2), get(block, i + lag + 5)
            a0, a1, a2, a3 = fma(x, y2, a0), fma(x, y3, a1), fma(x, y0, a2), fma(x, y1, a3)
            x, y2 = get(block, i + 3), get(block, i + lag + 6)
            b0, b1, b2, b3 = fma(x, y3, b0), fma(x, y0, b1), fma(x, y1, b2), fma(x, y2, b3)
        put(lags, lag, a0 + b0)
        put(lags, lag + 1, a1 + b1)
        put(lags, lag + 2, a2 + b2)
        put(lags, lag + 3, a3 + b3)


@kernel
def autocorrelate(
    source: Array,
    starts: Array,
    length: int,
    window: Array,
    out: Array,
    block: Array,
    lags: Array,
    picked: Array,
) -> None:
    for first in range(0, starts.size, LANES):
        count = min(LANES, starts.size - first)
        ahead = pick_rows(starts, first, count, picked)
        put(lags, 0, gather(source, picked, length, window, block))
        correlate(block, length, out.shape[1] - 1, lags, source, ahead)
        write_rows(lags, out, first, count)
