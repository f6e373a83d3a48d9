"""The recogniser's view of a vowel: perceptual LP trajectories, their context, duration and pitch.

Everything is set in hertz and seconds, lies below 4 kHz and is relative to the vowel's own level, so the
features do not depend on the sample rate or the gain. A saved model stands on every constant here: to change
one, raise RECIPE and keep the old values for the models that name them.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import lpcore
from lpcore.checks import Floats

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
_USUAL_PITCH = 150.0

WIDTH = sum(_TERMS) + len(_TERMS) - 1 + 2 * _CONTEXT_TERMS + _PEAK_ORDER * _PEAK_TERMS + 2

_WIDEST_WARP = 0.14
_PITCH_PER_WARP = 1.5
_SNRS = (np.inf, 10, np.inf, 0, np.inf, 20, np.inf, 5)
_EDGE_JITTER = 0.07  # of the duration
_FIRST_CUT, _CUT_EVERY = 2, 6  # these copies have no context, like vowels that were cut out of their words
_NOISE_SAMPLES = 1 << 16
_ROWS_AT_ONCE = 16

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
    power = power[..., : tables.filters.shape[1]]
    # A cubic mean follows the harmonics, which stand above both the noise and the gaps of a high voice.
    bands = np.cbrt((power * power * power) @ tables.filters)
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


def _describe(signal: Floats, rate: int, spans: Floats, copies: int, seed: int) -> Floats:
    tables = _tables(rate, copies)
    length = len(tables.window)
    edges = np.repeat(spans[:, None], copies, axis=1)
    if copies > 1:
        random = np.random.default_rng(seed)
        edges[:, 1:] += random.normal(0, _EDGE_JITTER, edges[:, 1:].shape) * np.diff(edges[:, 1:])
    start, end = edges[..., :1], edges[..., 1:]
    times = np.concatenate([start + (end - start) * _SHARES, start - _CONTEXT, end + _CONTEXT], axis=-1)
    cut = (slice(None), slice(_FIRST_CUT, None, _CUT_EVERY))
    times[cut] = np.clip(times[cut], start[cut] + _WINDOW / 2, end[cut] - _WINDOW / 2)
    firsts = np.clip(times * rate - length / 2, 0, len(signal) - length).astype(np.intp)
    frames = lpcore.frames(signal, length, 1)[firsts]
    if copies > 1:
        vowel = frames[:, 0, : len(_SHARES)]
        amplitude = np.sqrt(np.vecdot(vowel, vowel).mean(axis=-1) / length)[:, None, None]
        for copy in np.flatnonzero(tables.noise_gains):
            places = (
                firsts[:, copy] + random.integers(_NOISE_SAMPLES, size=(len(spans), 1))
            ) % _NOISE_SAMPLES
            frames[:, copy] += tables.noise[places] * (amplitude * tables.noise_gains[copy])
    bands = _bands(frames, tables)
    return np.concatenate([_trajectories(bands), _peaks(bands), np.log(end - start)], axis=-1)


def describe(signal: Floats, rate: int, spans: Floats, copies: int = 1, seed: int = 0) -> Floats:
    """Features (tokens, copies, WIDTH) of the vowels at spans (tokens, 2), in seconds.

    Copy 0 is the recording as it is. The others are for training: each has a longer or shorter vocal tract
    and slightly moved edges, and every second one has white noise.
    """
    if shortfall := max(0, round(_WINDOW * rate) - len(signal)):
        signal = np.pad(signal, (0, shortfall))
    step = max(1, _ROWS_AT_ONCE // copies)
    features = np.empty((len(spans), copies, WIDTH))
    for first in range(0, len(spans), step):
        rows = slice(first, first + step)
        features[rows, :, :-1] = _describe(signal, rate, spans[rows], copies, seed + first)
    f0 = lpcore.pitch(signal, rate, spans[:, :1] + np.diff(spans) * (0.3, 0.5, 0.7), voicing=0)
    median = np.sort(np.where(np.isnan(f0), _USUAL_PITCH, f0))[:, 1:2]
    features[..., -1] = np.log(median) + _PITCH_PER_WARP * _tables(rate, copies).warps
    return features
