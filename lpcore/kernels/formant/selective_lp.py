"""Formants for many ceilings from one power spectrum: Makhoul's selective linear prediction.

The autocorrelation that resampling to a band would give is the cosine transform of the spectrum in that band.
"""

import numpy as np

from lpcore.kernels.formant.formants_from_roots import resonances
from lpcore.kernels.lp.aberth import aberth
from lpcore.kernels.lp.levinson import levinson
from lpcore.kernels.lp.recursions import step_up
from lpcore.kernels.signal.fft import Plan, block_power
from lpcore.kernels.signal.offset import remove_offset
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.lanes import gather, pick_rows, write_lanes
from lpcore.kernels.simd.vector import LANES, broadcast, fma, get, lane, put, select, splat

LAGS = 12
# A floor below this share of the squared offset is the rounding error of a constant frame.
_ROUNDING = 1e-20


@kernel(inner=True)
def _cosine_transform(power: Array, bins: int, cosines: Array, lags: Array) -> None:
    a = b = c = d = e = f = g = h = i = j = k = m = splat(0.0)
    for n in range(bins):
        p, at = get(power, n), n * LAGS
        a, b = fma(p, broadcast(cosines, at), a), fma(p, broadcast(cosines, at + 1), b)
        c, d = fma(p, broadcast(cosines, at + 2), c), fma(p, broadcast(cosines, at + 3), d)
        e, f = fma(p, broadcast(cosines, at + 4), e), fma(p, broadcast(cosines, at + 5), f)
        g, h = fma(p, broadcast(cosines, at + 6), g), fma(p, broadcast(cosines, at + 7), h)
        i, j = fma(p, broadcast(cosines, at + 8), i), fma(p, broadcast(cosines, at + 9), j)
        k, m = fma(p, broadcast(cosines, at + 10), k), fma(p, broadcast(cosines, at + 11), m)
    sums = a, b, c, d, e, f, g, h, i, j, k, m
    for lag in range(LAGS):
        put(lags, lag, sums[lag])


@kernel
def selective_rows(
    source: Array,
    starts: Array,
    spectrum: tuple[Array, Plan, Array, Array, float],
    bands: tuple[Array, Array, Array, Array, Array],
    out: Array,
    levels: Array,
    work: Array,
    picked: Array,
) -> None:
    """out: (frames, 2, slots, bands or more), frequencies and bandwidths. levels: (frames,), the floors.

    spectrum: the window, the transform, each bin's pre-emphasis and share in the floor, and the window's sum.
    bands: for each, its number of bins, order, top frequency, cosines (bins, LAGS) and first guess of roots.
    """
    window, tables, emphasis, shares, area = spectrum
    counts, orders, tops, cosines, circles = bands
    block, power = work[0], work[1]
    small = 2 * LAGS * LANES
    lags, k, d, z = block[:small], block[small:], block[2 * small :], block[3 * small :]
    size = 2 * tables[1].size
    for first in range(0, starts.size, LANES):
        count = min(LANES, starts.size - first)
        pick_rows(starts, first, count, picked)
        gather(source, picked, window.size, window, block)
        offset = remove_offset(block, window.size, window, area)
        # Wrapping a long frame around samples its spectrum less finely, which is all that short lags need.
        for i in range(size, window.size):
            put(block, i - size, get(block, i - size) + get(block, i))
        block_power(block, min(window.size, size), tables, power)
        level = splat(0.0)
        for i in range(emphasis.size):
            level = fma(get(power, i), shares[i], level)
        constant = level < _ROUNDING * offset * offset
        for i in range(emphasis.size):
            put(power, i, select(constant, 0.0, fma(get(power, i), emphasis[i], level)))
        write_lanes(select(constant, 0.0, level), levels, first, count)

        for band in range(counts.size):
            order = orders[band]
            _cosine_transform(power, counts[band], cosines[band], lags)
            levinson(lags, order, k, d)
            step_up(k, order, d)
            lost = aberth(d, order, circles[band], z, k)
            resonances(z, order, splat(2.0 * tops[band]), lags, k)
            for slot in range(out.shape[2]):
                for part in range(2):
                    value = get(k if part else lags, slot) if slot < order // 2 else splat(np.nan)
                    value = select(lost, np.nan, value)
                    for row in range(count):
                        out[first + row, part, slot, band] = lane(value, row)
