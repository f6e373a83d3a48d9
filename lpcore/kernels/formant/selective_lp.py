"""Band powers, and formants for many ceilings, from one power spectrum. Lanes are frames.

This is Makhoul's (1975) selective linear prediction: the autocorrelation that resampling to a band would give
is the cosine transform of the spectrum in that band. So any ceiling costs the same at any sample rate.
"""

from typing import NamedTuple

import numpy as np

from lpcore.kernels.formant.formants_from_roots import resonances
from lpcore.kernels.lp.aberth import aberth
from lpcore.kernels.lp.levinson import levinson
from lpcore.kernels.lp.recursions import step_up
from lpcore.kernels.signal.fft import Plan, block_power
from lpcore.kernels.signal.offset import remove_offset
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.lanes import gather, pick_rows, write_rows
from lpcore.kernels.simd.vector import LANES, broadcast, fma, get, load, put, select, splat

LAGS = 12
POLES = 4  # kept of each analysis: where one of the lowest three is spurious, F3 is the fourth
_PART = 2 * LAGS * LANES  # of scratch: room for the complex roots of the highest order
DOUBLE_VECTORS = 520  # enough, at any rate, for the bins below the highest ceiling or a decimated frame


class Transform(NamedTuple):
    """From samples to a power spectrum."""

    window: Array
    area: float  # the window's sum
    plan: Plan


class Filterbank(NamedTuple):
    """Band b is the sum of `counts[b]` bins from `firsts[b]` on, times `weights[b]`."""

    firsts: Array
    counts: Array
    weights: Array


class Analyses(NamedTuple):
    """The first two fields have an entry for each bin, and the others one for each ceiling."""

    emphasis: Array
    floor_shares: Array  # what each bin adds to a floor under the whole spectrum
    bins: Array
    orders: Array
    tops: Array  # hertz
    cosines: Array  # (ceilings, bins, LAGS)
    circles: Array  # the first guess of the roots


class Scratch(NamedTuple):
    """Spectra and filters take single precision, with twice the lanes. Prediction needs double."""

    single: Array  # (2, room for two windows)
    double: Array  # (5, DOUBLE_VECTORS × LANES)
    picked: Array  # (2 × LANES,)


@kernel(inner=True)
def widen(single: Array, lane: int, count: int, double: Array) -> None:
    """Half the lanes of a block's first vectors, from this lane on, as a block in double precision."""
    for i in range(count):
        put(double, i, load(single, 2 * LANES * i + lane))


@kernel(inner=True)
def _cosine_transform(power: Array, bins: int, cosines: Array, lags: Array) -> None:
    """Four lags to a pass, on the even and the odd bins apart, so that eight sums are under way at once."""
    for lag in range(0, LAGS, 4):
        a = b = c = d = a2 = b2 = c2 = d2 = splat(0.0)
        for n in range(bins):
            p, at = get(power, n), n * LAGS + lag
            a, a2 = a2, fma(p, broadcast(cosines, at), a)
            b, b2 = b2, fma(p, broadcast(cosines, at + 1), b)
            c, c2 = c2, fma(p, broadcast(cosines, at + 2), c)
            d, d2 = d2, fma(p, broadcast(cosines, at + 3), d)
        put(lags, lag, a + a2)
        put(lags, lag + 1, b + b2)
        put(lags, lag + 2, c + c2)
        put(lags, lag + 3, d + d2)


@kernel(inner=True)
def lowest_poles(
    predictor: Array, order: int, rate: float, circle: Array, scratch: Array, out: Array
) -> None:
    """POLES frequencies and then POLES bandwidths in hertz, NaN where there is none."""
    roots, frequencies, bandwidths = scratch[:_PART], scratch[_PART:], scratch[2 * _PART :]
    lost = aberth(predictor, order, circle, roots, frequencies)
    resonances(roots, order, splat(rate), frequencies, bandwidths)
    for pole in range(POLES):
        missing = lost | (splat(pole) >= order // 2)
        put(out, pole, select(missing, np.nan, get(frequencies, pole)))
        put(out, POLES + pole, select(missing, np.nan, get(bandwidths, pole)))


@kernel(inner=True)
def _poles(power: Array, analyses: Analyses, out: Array, scratch: Array) -> None:
    """The `lowest_poles` of each ceiling in turn. Overwrites the power."""
    floor = splat(0.0)
    for i in range(analyses.emphasis.size):
        floor = fma(get(power, i), broadcast(analyses.floor_shares, i), floor)
    for i in range(analyses.emphasis.size):
        put(power, i, fma(get(power, i), broadcast(analyses.emphasis, i), floor))

    lags, reflection, predictor = scratch[:_PART], scratch[_PART:], scratch[2 * _PART :]
    for ceiling in range(analyses.orders.size):
        order, rate = analyses.orders[ceiling], 2.0 * analyses.tops[ceiling]
        _cosine_transform(power, analyses.bins[ceiling], analyses.cosines[ceiling], lags)
        levinson(lags, order, reflection, predictor)
        step_up(reflection, order, predictor)
        own = out[2 * POLES * LANES * ceiling :]
        lowest_poles(predictor, order, rate, analyses.circles[ceiling], scratch[3 * _PART :], own)


@kernel
def selective_rows(
    source: Array,
    starts: Array,
    transform: Transform,
    filterbank: Filterbank,
    analyses: Analyses,
    bands: Array,
    poles: Array,
    scratch: Scratch,
) -> None:
    """bands: (frames, bands). poles: (frames, ceilings × 2 × POLES), or no rows to skip the prediction."""
    block, power = scratch.single[0], scratch.single[1]
    window, size = transform.window, 2 * transform.plan[1].size
    for first in range(0, starts.size, 2 * LANES):
        count = min(2 * LANES, starts.size - first)
        pick_rows(starts, first, count, scratch.picked)
        gather(source, scratch.picked, window.size, window, block)
        remove_offset(block, window.size, window, transform.area)
        # Wrapping a long frame around samples its spectrum less finely, which is all that short lags need.
        for i in range(size, window.size):
            put(block, i - size, get(block, i - size) + get(block, i))
        block_power(block, min(window.size, size), transform.plan, power)

        for band in range(filterbank.firsts.size):
            weights, total = filterbank.weights[band], splat(0.0, power)
            for i in range(filterbank.counts[band]):
                total = fma(get(power, filterbank.firsts[band] + i), broadcast(weights, i), total)
            put(block, band, total)
        write_rows(block, bands, first, count)
        for lane in range(0, count if poles.shape[0] else 0, LANES):
            wide_power, results = scratch.double[0], scratch.double[1]
            widen(power, lane, analyses.emphasis.size, wide_power)
            _poles(wide_power, analyses, results, scratch.double[2])
            write_rows(results, poles, first + lane, min(LANES, count - lane))
