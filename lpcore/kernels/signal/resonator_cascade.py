"""Pulse trains through a cascade of two-pole resonators. Lanes are tokens."""

import math

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import LANES, Vec, fma, lane, load, maximum, select, splat, store

CHUNK = 256  # samples of each token in the scratch buffer
SECTIONS = 4  # resonators that one pass keeps in registers
# The oscillators' state, in pairs of rows. An angle is its sine and cosine, and turns by its step at each
# sample. The slow angle is x and the fast one Mx; the last pair is M and the previous output.
_SLOW, _SLOW_STEP, _FAST, _FAST_STEP, _TERMS, OSCILLATOR_ROWS = range(0, 12, 2)


@kernel(inner=True)
def _impulses(periods: Array, start: int, count: int, buffer: Array) -> None:
    """A unit impulse at the sample nearest to each multiple of the period."""
    for n in range(count):
        store(buffer, n * LANES, 0.0)
    for i in range(LANES):
        for pulse in range(max(int(start / periods[i]) - 1, 0), int((start + count) / periods[i]) + 1):
            n = int(pulse * periods[i] + 0.5) - start
            if 0 <= n < count:
                buffer[n, i] = 1.0


@kernel(inner=True)
def _start_oscillators(periods: Array, state: Array) -> None:
    for i in range(LANES):
        terms = 2 * math.ceil(periods[i] / 2 - 1e-9) - 1  # harmonics -H..H, all below half the rate
        for row, step_row, factor in ((_SLOW, _SLOW_STEP, 1), (_FAST, _FAST_STEP, terms)):
            # Half a period before the first pulse, where the train is quietest.
            state[row, i], state[row + 1, i] = math.sin(factor * math.pi / 2), 0.0
            step = factor * math.pi / periods[i]
            state[step_row, i], state[step_row + 1, i] = math.sin(step), math.cos(step)
        state[_TERMS, i], state[_TERMS + 1, i] = terms, state[_FAST, i]


@kernel(inline=True)
def _pair(array: Array, row: int) -> tuple[Vec, Vec]:
    return load(array, row * LANES), load(array, (row + 1) * LANES)


@kernel(inline=True)
def _keep(array: Array, row: int, pair: tuple[Vec, Vec]) -> None:
    store(array, row * LANES, pair[0])
    store(array, (row + 1) * LANES, pair[1])


@kernel(inline=True)
def _turn(angle: tuple[Vec, Vec], step: tuple[Vec, Vec]) -> tuple[Vec, Vec]:
    (sine, cosine), (step_sine, step_cosine) = angle, step
    return fma(sine, step_cosine, cosine * step_sine), fma(cosine, step_cosine, -sine * step_sine)


@kernel(inner=True)
def _harmonics(state: Array, count: int, buffer: Array) -> None:
    """The first difference of sin(Mx) / sin(x): pulses between samples, with no aliasing."""
    slow, slow_step = _pair(state, _SLOW), _pair(state, _SLOW_STEP)
    fast, fast_step = _pair(state, _FAST), _pair(state, _FAST_STEP)
    terms, last = _pair(state, _TERMS)
    for n in range(count):
        slow_sine, fast_sine = slow[0], fast[0]
        value = select(abs(slow_sine) < 1e-7, terms, fast_sine / slow_sine)  # M is the limit at a pulse
        store(buffer, n * LANES, value - last)
        slow, fast, last = _turn(slow, slow_step), _turn(fast, fast_step), value
    _keep(state, _SLOW, slow)
    _keep(state, _FAST, fast)
    _keep(state, _TERMS, (terms, last))


@kernel(inline=True)
def _ring(x: Vec, weights: tuple[Vec, Vec], past: tuple[Vec, Vec]) -> tuple[Vec, Vec]:
    """One step of a resonator: its output, and the one before."""
    (last_weight, older_weight), (last, older) = weights, past
    return fma(last_weight, last, fma(older_weight, older, x)), last


@kernel(inner=True)
def _resonate(weights: Array, past: Array, row: int, count: int, buffer: Array) -> Vec:
    """Filter the buffer in place through SECTIONS resonators, and return its peak."""
    wa, wb = _pair(weights, row), _pair(weights, row + 2)
    wc, wd = _pair(weights, row + 4), _pair(weights, row + 6)
    a, b, c, d = _pair(past, row), _pair(past, row + 2), _pair(past, row + 4), _pair(past, row + 6)
    peak = splat(0.0)
    for n in range(count):
        a = _ring(load(buffer, n * LANES), wa, a)
        b = _ring(a[0], wb, b)
        c = _ring(b[0], wc, c)
        d = _ring(c[0], wd, d)
        store(buffer, n * LANES, d[0])
        peak = maximum(abs(d[0]), peak)
    _keep(past, row, a)
    _keep(past, row + 2, b)
    _keep(past, row + 4, c)
    _keep(past, row + 6, d)
    return peak


@kernel
def fill_vowels(
    weights: Array, periods: Array, glottal: bool, out: Array, past: Array, state: Array, buffer: Array
) -> None:
    """Fill out (tokens, samples). A glottal token is scaled to a peak of 1/2.

    weights is (groups, 2 * resonators, LANES), with resonators a multiple of SECTIONS: each one's factors of
    y[n - 1] and y[n - 2]. periods is (groups, LANES), in samples. The rest is scratch.
    """
    tokens, length = out.shape
    for group in range(len(periods)):
        first = group * LANES
        lanes = min(LANES, tokens - first)
        for row in range(len(past)):
            store(past, row * LANES, 0.0)
        if glottal:
            _start_oscillators(periods[group], state)
        peak = chunk_peak = splat(0.0)
        for start in range(0, length, CHUNK):
            count = min(CHUNK, length - start)
            if glottal:
                _harmonics(state, count, buffer)
            else:
                _impulses(periods[group], start, count, buffer)
            for row in range(0, len(past), 2 * SECTIONS):
                chunk_peak = _resonate(weights[group], past, row, count, buffer)
            peak = maximum(chunk_peak, peak)
            for i in range(lanes):
                samples = out[first + i, start:]
                for n in range(count):
                    samples[n] = buffer[n, i]
        for i in range(lanes):
            if glottal and lane(peak, i) > 0:
                samples, gain = out[first + i], 0.5 / lane(peak, i)
                for n in range(length):
                    samples[n] *= gain
