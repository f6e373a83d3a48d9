"""Autocorrelation of a block of frames."""

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.lanes import gather, pick_rows, write_rows
from lpcore.kernels.simd.vector import LANES, fma, get, is_single, lanes, prefetch, put, splat

# In float32 the sums start afresh after so many steps of four samples, which cuts their rounding to a third.
_SINGLE_RUN = 16


@kernel(inner=True)
def correlate(block: Array, length: int, order: int, lags: Array, source: Array, ahead: int) -> None:
    """Lags 1 to order, and up to three more. The block ends in SLACK zeros.

    Four lags to a pass stay in registers, in separate sums for even and odd samples to hide the latency.
    Meanwhile `source` is fetched into the cache from index `ahead`, where the next frames are likely to be.
    """
    last, line = ahead + length * lanes(block), 64 // source.itemsize
    # So many cache lines to a step bring in the next frames within the first two passes.
    lines = max(1, min(lanes(block) * (2 if order > 4 else 4) // line, LANES // 2))
    for lag in range(1, order + 1, 4):
        steps = (length - lag + 3) >> 2
        run = _SINGLE_RUN if is_single(block) else steps
        r0 = r1 = r2 = r3 = splat(0.0, block)
        y0, y1, y2 = get(block, lag), get(block, lag + 1), get(block, lag + 2)
        done = 0
        while done < steps:
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0.0, block)
            for step in range(done, min(done + run, steps)):
                for n in range(LANES // 2):
                    prefetch(source, ahead + line * min(n, lines - 1))
                ahead = min(ahead + line * lines, last)
                i = 4 * step
                x, y3 = get(block, i), get(block, i + lag + 3)
                a0, a1, a2, a3 = fma(x, y0, a0), fma(x, y1, a1), fma(x, y2, a2), fma(x, y3, a3)
                x, y0 = get(block, i + 1), get(block, i + lag + 4)
                b0, b1, b2, b3 = fma(x, y1, b0), fma(x, y2, b1), fma(x, y3, b2), fma(x, y0, b3)
                x, y1 = get(block, i + 2), get(block, i + lag + 5)
                a0, a1, a2, a3 = fma(x, y2, a0), fma(x, y3, a1), fma(x, y0, a2), fma(x, y1, a3)
                x, y2 = get(block, i + 3), get(block, i + lag + 6)
                b0, b1, b2, b3 = fma(x, y3, b0), fma(x, y0, b1), fma(x, y1, b2), fma(x, y2, b3)
            r0, r1, r2, r3 = r0 + (a0 + b0), r1 + (a1 + b1), r2 + (a2 + b2), r3 + (a3 + b3)
            done += run
        put(lags, lag, r0)
        put(lags, lag + 1, r1)
        put(lags, lag + 2, r2)
        put(lags, lag + 3, r3)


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
    for first in range(0, starts.size, lanes(block)):
        count = min(lanes(block), starts.size - first)
        ahead = pick_rows(starts, first, count, picked)
        put(lags, 0, gather(source, picked, length, window, block))
        correlate(block, length, out.shape[1] - 1, lags, source, ahead)
        write_rows(lags, out, first, count)
