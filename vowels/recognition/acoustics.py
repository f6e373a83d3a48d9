"""The recogniser's view of a vowel: perceptual LP trajectories, their context, duration and pitch.

Everything is set in hertz and seconds, lies below 4 kHz and is relative to the vowel's own level, so the
features do not depend on the sample rate or the gain. A saved model stands on every constant here: to change
one, raise RECIPE and keep the old values for the models that name them.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import lpcore
from lpcore.checks import Array, Floats

RECIPE = 1
LOWEST_RATE = 8000

_WINDOW = 0.032  # seconds
_SHARES = (np.arange(20) + 0.5) / 20  # where frames lie in the vowel
_CONTEXT = np.array([0.02, 0.04])  # and how many seconds before and after it
_BANDS, _LOWEST, _HIGHEST, _KNEE = 36, 80, 3700, 1000  # hertz; spacing turns logarithmic above the knee
_QUIET_BANDS, _KEPT_NOISE, _FLOOR = 3, 0.05, 1e-3
_ORDER = 14
_TERMS = (14, 12, 8, 4)  # the highest cepstrum kept in each term of the trajectory's cosine series
_CONTEXT_TERMS = 5
_PEAK_ORDER, _PEAK_TERMS = 8, 2
_PITCH_WINDOW, _USUAL_PITCH = 0.05, 150.0  # seconds, hertz

WIDTH = sum(_TERMS) + len(_TERMS) - 1 + 2 * _CONTEXT_TERMS + _PEAK_ORDER * _PEAK_TERMS + 2

_WIDEST_WARP = 0.14
_PITCH_PER_WARP = 1.5
_SNRS = (np.inf, 10, np.inf, 0, np.inf, 20, np.inf, 5)
_EDGE_JITTER = 0.07  # of the duration
_FIRST_CUT, _CUT_EVERY = 2, 6  # these copies have no context, like vowels that were cut out of their words
_NOISE_SAMPLES = 1 << 16
_SAMPLES_AT_ONCE = 1 << 16

_CENTRES = np.linspace(np.log1p(_LOWEST / _KNEE), np.log1p(_HIGHEST / _KNEE), _BANDS)
_EMPHASIS = np.sqrt(1 + (_KNEE * np.expm1(_CENTRES) / 500) ** 2)
_TO_LAGS = _EMPHASIS[:, None] * np.cos(
    np.outer(np.arange(_BANDS) + 0.5, np.arange(_ORDER + 1)) * np.pi / _BANDS
)
_SMOOTHING = np.exp(-0.5 * np.subtract.outer(_SHARES, _SHARES) ** 2 * len(_SHARES) ** 2)
_SMOOTHING /= _SMOOTHING.sum(axis=1, keepdims=True)
_COSINES = np.cos(np.pi * np.outer(np.arange(len(_TERMS)), _SHARES)) / len(_SHARES)


class _Tables(NamedTuple):
    window: Floats
    size: int
    filters: Floats  # (copies, bins, bands)
    warps: Floats  # (copies,) natural logarithms
    noise_gains: Floats  # (copies,) relative to the vowel's amplitude
    noise: Floats  # overlapping frames of white noise


@lru_cache(16)
def _tables(rate: int, copies: int) -> _Tables:
    window = np.hamming(round(_WINDOW * rate))
    size = 1 << (len(window) - 1).bit_length()
    # Steps of the golden ratio start at no warp, and spread evenly however many copies are taken.
    warps = _WIDEST_WARP * (2 * ((0.5 + np.arange(copies) * (5**0.5 - 1) / 2) % 1) - 1)
    hertz = np.fft.rfftfreq(size, 1 / rate)
    scale = np.log1p(np.outer(np.exp(warps), hertz) / _KNEE)[..., None]
    centres = np.minimum(_CENTRES, scale[:, -1:])  # a warp may ask for bands that the recording lacks
    filters = np.maximum(0, 1 - np.abs(scale - centres) / (_CENTRES[1] - _CENTRES[0]))
    filters = filters[:, : np.flatnonzero(filters.any(axis=(0, 2)))[-1] + 1]
    # The same noise density at every rate: the ratios are those of a 16 kHz recording.
    gains = 10 ** (np.resize(_SNRS, copies) / -20) * np.sqrt(rate / 16_000)
    noise = np.random.default_rng(0).standard_normal(
        _NOISE_SAMPLES + len(window) if copies > 1 else len(window)
    )
    filters /= filters.sum(axis=1, keepdims=True)
    return _Tables(window, size, filters, warps, gains, sliding_window_view(noise, len(window)))


def _bands(frames: Floats, tables: _Tables) -> Floats:
    """Band powers (tokens, copies, frames, bands), less the noise, relative to the vowel's level."""
    power = lpcore.power_spectrum(frames, size=tables.size, window=tables.window)
    power = power[..., : tables.filters.shape[1]].copy()
    # A cubic mean follows the harmonics, which stand above both the noise and the gaps of a high voice.
    power *= power * power
    bands = np.cbrt(power @ tables.filters)
    vowel = bands[..., : len(_SHARES), :]
    vowel[:] = _SMOOTHING @ vowel
    average = np.sort(vowel.mean(axis=-2, keepdims=True))
    noise = average[..., :_QUIET_BANDS].mean(axis=-1, keepdims=True)
    level = average.mean(axis=-1, keepdims=True) + np.finfo(float).tiny
    return np.maximum(bands - noise, _KEPT_NOISE * noise) / level + _FLOOR


def _trajectories(bands: Floats) -> Floats:
    """Perceptual linear prediction (Hermansky 1990) of each frame, and its course through the vowel."""
    model = lpcore.levinson(np.sqrt(bands) @ _TO_LAGS)
    gain = np.log(model.error)
    gain -= gain[..., : len(_SHARES)].mean(axis=-1, keepdims=True)
    cepstra = np.concatenate([gain[..., None], lpcore.convert(model.predictor, "predictor", "cepstrum")], -1)
    series = _COSINES @ cepstra[..., : len(_SHARES), :]
    terms = [series[..., k, (k == 0) : highest + 1] for k, highest in enumerate(_TERMS)]
    outside = cepstra[..., len(_SHARES) :, :_CONTEXT_TERMS]
    context = outside.reshape(*outside.shape[:2], 2, len(_CONTEXT), -1).mean(axis=-2)
    return np.concatenate([*terms, context[..., 0, :], context[..., 1, :]], axis=-1)


def _peaks(bands: Floats) -> Floats:
    """The course of line spectral frequencies. They move with the formants, but cannot be mistracked."""
    model = lpcore.levinson(bands[..., : len(_SHARES), :] @ _TO_LAGS[:, : _PEAK_ORDER + 1])
    series = _COSINES[:_PEAK_TERMS] @ lpcore.convert(model.predictor, "predictor", "lsf")
    return series.reshape(*series.shape[:2], -1)


def _frames(
    signal: Floats, rate: int, edges: Floats, limits: Array, places: Array, tables: _Tables
) -> Floats:
    """Frames (tokens, copies, frames, samples), each copy with its noise from its own place in the store.

    limits: (tokens, 2), the first sample and the length of each token's recording within the signal.
    """
    length = len(tables.window)
    start, end = edges[..., :1], edges[..., 1:]
    times = np.concatenate([start + (end - start) * _SHARES, start - _CONTEXT, end + _CONTEXT], axis=-1)
    cut = (slice(None), slice(_FIRST_CUT, None, _CUT_EVERY))
    times[cut] = np.clip(times[cut], start[cut] + _WINDOW / 2, end[cut] - _WINDOW / 2)
    origin, samples = limits.T[..., None, None]
    firsts = np.clip(times * rate - length / 2, 0, samples - length).astype(np.intp)
    frames = lpcore.frames(signal, length, 1)[origin + firsts]
    if len(noisy := np.flatnonzero(tables.noise_gains)):
        vowel = frames[:, 0, : len(_SHARES)]
        amplitude = np.sqrt(np.vecdot(vowel, vowel).mean(axis=-1) / length)[:, None, None]
        for copy in noisy:
            noise = tables.noise[(firsts[:, copy] + places[:, copy, None]) % _NOISE_SAMPLES]
            frames[:, copy] += noise * (amplitude * tables.noise_gains[copy])
    return frames


def _pitch(signal: Floats, rate: int, spans: Floats, limits: Array) -> Floats:
    """Each vowel's median pitch (tokens, 1). Only digital silence has none."""
    origin, samples = limits.T[..., None]
    reach = _PITCH_WINDOW * rate / 2 + 1
    centres = np.clip((spans[:, :1] + np.diff(spans) * (0.3, 0.5, 0.7)) * rate, reach, samples - reach)
    f0 = lpcore.pitch(signal, rate, (origin + centres.astype(np.intp) + 0.25) / rate, voicing=0)
    return np.sort(np.where(np.isnan(f0), _USUAL_PITCH, f0))[:, 1:2]


def describe(
    signals: Sequence[Floats], rate: int, spans: Sequence[Floats], copies: int, seeds: Array
) -> Floats:
    """Features (tokens, copies, WIDTH) of the vowels in several signals, at spans (n, 2) seconds in each.

    Copy 0 is the recording as it is. The others are for training: each has a longer or shorter vocal tract
    and slightly moved edges, and every second one has white noise. seeds: (tokens,) for those draws.
    """
    tables, shortest = _tables(rate, copies), round(_PITCH_WINDOW * rate) + 4
    signals = [each if len(each) >= shortest else np.pad(each, (0, shortest - len(each))) for each in signals]
    sizes = np.array([len(each) for each in signals])
    limits = np.repeat(
        np.column_stack([sizes.cumsum() - sizes, sizes]), [len(each) for each in spans], axis=0
    )
    signal, vowels = np.concatenate(signals), np.concatenate(spans)

    edges = np.repeat(vowels[:, None], copies, axis=1)
    places = np.zeros(edges.shape[:2], np.intp)
    for row, seed in enumerate(seeds if copies > 1 else ()):
        random = np.random.default_rng(seed)
        edges[row, 1:] += random.normal(0, _EDGE_JITTER, (copies - 1, 2)) * np.diff(vowels[row])
        places[row] = random.integers(_NOISE_SAMPLES, size=copies)
    step = max(1, _SAMPLES_AT_ONCE // (tables.size * len(_SHARES) * copies))
    blocks = (slice(first, first + step) for first in range(0, len(edges), step))
    bands = np.concatenate(
        [
            _bands(_frames(signal, rate, edges[rows], limits[rows], places[rows], tables), tables)
            for rows in blocks
        ]
    )
    log_pitch = np.log(_pitch(signal, rate, vowels, limits)) + _PITCH_PER_WARP * tables.warps
    return np.dstack([_trajectories(bands), _peaks(bands), np.log(np.diff(edges)), log_pitch])
