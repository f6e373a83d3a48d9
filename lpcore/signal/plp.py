"""A vowel as numbers: perceptual LP trajectories (Hermansky 1990), their context, duration and pitch.

Everything is set in hertz and seconds, lies below 4 kHz and is relative to the vowel's own level, so the
features do not depend on the sample rate or the gain.

The constants were chosen by cross-validation over the speakers of Hillenbrand's words and of the TIMIT
sample. Saved recognisers stand on all but those of the training copies, so any other change is a new recipe.
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lpcore.checks import Array, Floats
from lpcore.lp.conversion import convert
from lpcore.lp.prediction import levinson
from lpcore.lp.spectra import power_spectrum
from lpcore.signal import plp_pitch

LOWEST_RATE = 8000

# Frames
_WINDOW = 0.032  # seconds
_FRAMES = 20  # in the vowel
_SHARES = (np.arange(_FRAMES) + 0.5) / _FRAMES  # where they lie in it
_CONTEXT = np.array([0.02, 0.04])  # more frames lie so many seconds before the vowel, and after it
_FAR_CONTEXT = np.array([0.07, 0.11, 0.17])  # and these, from recipe 2 on
_SAMPLES_AT_ONCE = 1 << 18  # a block of frames stays in the processor's cache

# Bands
_BANDS, _LOWEST, _HIGHEST = 36, 80, 3700  # their number, and the outer centres in hertz
_KNEE = 1000  # hertz; their spacing turns from linear to logarithmic here
_EMPHASIS_CORNER = 500  # hertz; higher bands are lifted, as by the ear's equal-loudness curve
_QUIET_BANDS = 3  # the mean of the quietest is taken for noise
_KEPT_NOISE = 0.05  # subtracting it leaves at least this share, since a hole in the spectrum misleads LP
_LEAST_SINGLE_POWER = 1e-11  # of a token's greatest
_FLOOR = 1e-3  # of the vowel's mean band power

# Features
_ORDER = 14
_HIGHEST_CEPSTRA = (14, 12, 8, 4)  # kept in each term of the trajectory's cosine series
_CONTEXT_CEPSTRA = 5
_LSF_ORDER, _LSF_TERMS = 8, 2
_USUAL_PITCH = 150.0  # hertz, for digital silence, which has none

_TRAJECTORY_WIDTH = sum(top + 1 for top in _HIGHEST_CEPSTRA) - 1  # the mean of c0 is 0, and is left out
WIDTH = _TRAJECTORY_WIDTH + 2 * _CONTEXT_CEPSTRA + _LSF_ORDER * _LSF_TERMS + 2
FAR_WIDTH = 2 * len(_FAR_CONTEXT) * _CONTEXT_CEPSTRA

# Training copies
_WIDEST_WARP = 0.14  # natural logarithm of the factor on frequency
_PITCH_PER_WARP = 1.5  # between men, women and children, log pitch varies more than log formants
_SNRS = (10, 0, 4, 0, 20, 0, 4, 0)  # decibels, in turn, for every second copy
_SNR_RATE = 16_000  # they are those of a recording at this rate; the noise's density is the same at any
_EDGE_JITTER = 0.07  # standard deviation, as a share of the duration
_CUT_COPIES = slice(2, None, 6)  # these have no context, like vowels that were cut out of their words
_NOISE_SAMPLES = 1 << 16

_CENTRES = np.linspace(np.log1p(_LOWEST / _KNEE), np.log1p(_HIGHEST / _KNEE), _BANDS)
_EMPHASIS = np.sqrt(1 + (_KNEE * np.expm1(_CENTRES) / _EMPHASIS_CORNER) ** 2)
# (bands, lags): the autocorrelation is the cosine transform of the power spectrum.
_TO_LAGS = _EMPHASIS[:, None] * np.cos(
    np.outer(np.arange(_BANDS) + 0.5, np.arange(_ORDER + 1)) * np.pi / _BANDS
)
# (frames, frames): a Gaussian over time, with a standard deviation of one frame.
_SMOOTHING = np.exp(-0.5 * (np.subtract.outer(_SHARES, _SHARES) * _FRAMES) ** 2)
_SMOOTHING /= _SMOOTHING.sum(axis=1, keepdims=True)
# (terms, frames): from a trajectory to its mean, slope, curvature and so on.
_COSINES = np.cos(np.pi * np.outer(np.arange(len(_HIGHEST_CEPSTRA)), _SHARES)) / _FRAMES


class _Recipe(NamedTuple):
    """What differs between the versions of the features."""

    dtype: type  # of the spectra
    contexts: tuple[Floats, ...]
    pitch_shares: tuple[float, ...]  # where in the vowel the pitch is taken
    octave_cost: float


_RECIPES = {
    1: _Recipe(np.float64, (_CONTEXT,), (0.3, 0.5, 0.7), 0.06),
    2: _Recipe(np.float32, (_CONTEXT, _FAR_CONTEXT), (0.2, 0.35, 0.5, 0.65, 0.8), 0.04),
}


class Alterations(NamedTuple):
    """How each training copy differs from the recording. Both are (copies,), and 0 for the first.

    warps: natural logarithms of the factor on frequency, which stands for another length of vocal tract.
    noise_gains: the amplitude of added white noise, relative to the vowel's.
    """

    warps: Floats
    noise_gains: Floats


def alterations(rate: float, copies: int) -> Alterations:
    """The alterations of so many copies of a recording at this sample rate."""
    # Steps of the golden ratio start at no warp, and spread evenly however many copies are taken.
    places = (0.5 + np.arange(copies) * (5**0.5 - 1) / 2) % 1
    gains = np.zeros(copies)
    gains[1::2] = 10 ** (np.resize(_SNRS, copies // 2) / -20) * np.sqrt(rate / _SNR_RATE)
    return Alterations(_WIDEST_WARP * (2 * places - 1), gains)


class _Analysis(NamedTuple):
    """What depends only on the sample rate, the number of copies and the precision."""

    rate: int
    window: Floats
    fft_size: int
    filters: Floats  # (copies, bins, bands): triangles, on each copy's warped axis
    altered: Alterations
    noise: Floats  # (places, window): overlapping frames of white noise


@lru_cache(16)
def _analysis(rate: int, copies: int, dtype: type) -> _Analysis:
    window, altered = np.hamming(round(_WINDOW * rate)), alterations(rate, copies)
    fft_size = 1 << (len(window) - 1).bit_length()
    hertz = np.fft.rfftfreq(fft_size, 1 / rate)
    scale = np.log1p(np.outer(np.exp(altered.warps), hertz) / _KNEE)[..., None]
    centres = np.minimum(_CENTRES, scale[:, -1:])  # a warp may ask for bands that the recording lacks
    filters = np.maximum(0, 1 - np.abs(scale - centres) / (_CENTRES[1] - _CENTRES[0]))
    last_bin = np.flatnonzero(filters.any(axis=(0, 2)))[-1]
    filters = filters[:, : last_bin + 1] / filters.sum(axis=1, keepdims=True)
    stored = _NOISE_SAMPLES if copies > 1 else 0
    noise = np.random.default_rng(0).standard_normal(stored + len(window))
    noise_frames: Array = sliding_window_view(noise.astype(dtype), len(window))
    return _Analysis(rate, window, fft_size, filters.astype(dtype), altered, noise_frames)


class _Tokens(NamedTuple):
    """Vowels in recordings that lie end to end in one array."""

    origins: Array  # (tokens,) the first sample of each token's recording
    lengths: Array  # (tokens,) that recording's samples
    edges: Floats  # (tokens, copies, 2) start and end, in seconds from its origin
    noise_places: Array  # (tokens, copies) where in the stored noise each copy's begins

    def take(self, rows: slice) -> "_Tokens":
        return _Tokens(*(field[rows] for field in self))


def _tokens(lengths: Array, spans: Sequence[Floats], copies: int, seeds: Array) -> _Tokens:
    counts, vowels = [len(each) for each in spans], np.concatenate(spans)
    edges = np.repeat(vowels[:, None], copies, axis=1)
    places = np.zeros(edges.shape[:2], np.intp)
    if copies > 1:
        for row, seed in enumerate(seeds):
            random = np.random.default_rng(seed)
            edges[row, 1:] += random.normal(0, _EDGE_JITTER, (copies - 1, 2)) * np.diff(vowels[row])
            places[row] = random.integers(_NOISE_SAMPLES, size=copies)
    return _Tokens(np.repeat(lengths.cumsum() - lengths, counts), np.repeat(lengths, counts), edges, places)


def _frame_starts(tokens: _Tokens, analysis: _Analysis, contexts: Sequence[Floats]) -> Array:
    """Each frame's first sample in its recording, (tokens, copies, frames).

    The vowel's frames come first, then each context's before it and after it.
    """
    length = len(analysis.window)
    start, end = tokens.edges[..., :1], tokens.edges[..., 1:]
    outside = [side for offsets in contexts for side in (start - offsets, end + offsets)]
    times = np.concatenate([start + (end - start) * _SHARES, *outside], axis=-1)
    cut = np.s_[:, _CUT_COPIES]
    times[cut] = np.clip(times[cut], start[cut] + _WINDOW / 2, end[cut] - _WINDOW / 2)
    latest = tokens.lengths[:, None, None] - length
    return np.clip(times * analysis.rate - length / 2, 0, latest).astype(np.intp)


def _spectra(signal: Floats, starts: Array, tokens: _Tokens, analysis: _Analysis) -> Floats:
    """Power spectra (tokens, copies, frames, bins), each copy's with its noise."""
    length, gains = len(analysis.window), analysis.altered.noise_gains
    transform = partial(
        power_spectrum, size=analysis.fft_size, window=analysis.window, dtype=analysis.filters.dtype
    )
    firsts = tokens.origins[:, None, None] + starts
    if not gains.any():  # then the frames need not be copied
        spans = firsts.reshape(-1, 1) + np.array([0, length])
        return transform(signal, spans=spans).reshape(*starts.shape, -1)
    frames = sliding_window_view(signal, length)[firsts]
    vowel = frames[:, 0, :_FRAMES]
    amplitude = np.sqrt(np.vecdot(vowel, vowel).mean(axis=-1) / length)[:, None, None]
    for copy in np.flatnonzero(gains):
        places = (starts[:, copy] + tokens.noise_places[:, copy, None]) % _NOISE_SAMPLES
        frames[:, copy] += analysis.noise[places] * (amplitude * gains[copy])
    return transform(frames)


def _band_powers(spectra: Floats, analysis: _Analysis) -> Floats:
    """Band powers (tokens, copies, frames, bands)."""
    power, dtype = spectra[..., : analysis.filters.shape[1]].copy(), spectra.dtype
    if dtype == np.float32:  # whose range must hold the cubes
        power /= power.max(axis=(-2, -1), keepdims=True) + np.finfo(dtype).tiny
        power += _LEAST_SINGLE_POWER
    # A cubic mean follows the harmonics, which stand above both the noise and the gaps of a high voice.
    power *= power * power
    return np.cbrt(power @ analysis.filters)


def _relative(bands: Floats) -> Floats:
    """Band powers smoothed over time, less the noise, and relative to the vowel's level."""
    vowel = bands[..., :_FRAMES, :]
    vowel[:] = _SMOOTHING @ vowel
    average = np.sort(vowel.mean(axis=-2, keepdims=True))
    noise = average[..., :_QUIET_BANDS].mean(axis=-1, keepdims=True)
    level = average.mean(axis=-1, keepdims=True) + np.finfo(float).tiny
    return np.maximum(bands - noise, _KEPT_NOISE * noise) / level + _FLOOR


def _cepstra(bands: Floats) -> Floats:
    """Cepstra (..., frames, order + 1) of all-pole models of loudness. c0 is relative to the vowel's."""
    model = levinson(np.sqrt(bands) @ _TO_LAGS)
    gain = np.log(model.error)
    gain -= gain[..., :_FRAMES].mean(axis=-1, keepdims=True)
    return np.concatenate([gain[..., None], convert(model.predictor, "predictor", "cepstrum")], axis=-1)


def _trajectory(cepstra: Floats) -> list[Floats]:
    """The cosine terms of the cepstra's course through the vowel."""
    series = _COSINES @ cepstra[..., :_FRAMES, :]
    terms = [series[..., term, : highest + 1] for term, highest in enumerate(_HIGHEST_CEPSTRA)]
    terms[0] = terms[0][..., 1:]
    return terms


def _context(cepstra: Floats) -> list[Floats]:
    """The first cepstra's mean just before the vowel, their mean just after it, and all further out."""
    outside, near = cepstra[..., _FRAMES:, :_CONTEXT_CEPSTRA], len(_CONTEXT)
    before, after, far = np.split(outside, [near, 2 * near], axis=-2)
    return [before.mean(axis=-2), after.mean(axis=-2), far.reshape(*far.shape[:2], -1)]


def _line_spectrum(bands: Floats) -> Floats:
    """The course of line spectral frequencies. They move with the formants, but cannot be mistracked."""
    model = levinson(bands[..., :_FRAMES, :] @ _TO_LAGS[:, : _LSF_ORDER + 1])
    series = _COSINES[:_LSF_TERMS] @ convert(model.predictor, "predictor", "lsf")
    return series.reshape(*series.shape[:2], -1)


def _median_pitch(signal: Floats, rate: int, tokens: _Tokens, recipe: _Recipe) -> Floats:
    """Each vowel's pitch in hertz, (tokens, 1)."""
    spans, reach = tokens.edges[:, 0], plp_pitch.WINDOW * rate / 2 + 1
    centres = (spans[:, :1] + np.diff(spans) * recipe.pitch_shares) * rate
    centres = np.clip(centres, reach, tokens.lengths[:, None] - reach).astype(np.intp)
    f0 = plp_pitch.frame_pitch(
        signal, rate, tokens.origins[:, None] + centres, recipe.octave_cost, recipe.dtype
    )
    return np.median(np.where(np.isnan(f0), _USUAL_PITCH, f0), axis=1, keepdims=True)


def level_step(features: Floats) -> Floats:
    """How far the log loudness just outside each vowel is from its own, from features (..., columns)."""
    before = _TRAJECTORY_WIDTH
    return np.abs(features[..., [before, before + _CONTEXT_CEPSTRA]]).max(axis=-1)


def vowel_features(
    signals: Sequence[Floats],
    rate: int,
    spans: Sequence[Floats],
    copies: int,
    seeds: Array,
    *,
    recipe: int = 2,
) -> Floats:
    """Describe the vowels of several recordings, and altered copies of them for training.

    Parameters
    ----------
    signals : sequence of ndarray, each (samples,)
        Finite floating-point samples with no offset.
    rate : int
        Their sample rate in hertz, from `LOWEST_RATE` up.
    spans : sequence of ndarray, each (n, 2)
        The starts and ends of each recording's vowels, in seconds.
    copies : int
        Copy 0 is the recording as it is. Each other one has its `alterations`, and slightly moved edges.
    seeds : ndarray of int, (tokens,)
        For each token's random edges and noise.
    recipe : {1, 2}
        2 takes spectra in single precision, has a pitch that holds better in noise, and adds `FAR_WIDTH`
        columns at the end: cepstra 70, 110 and 170 ms before the vowel and after it.

    Returns
    -------
    ndarray, (tokens, copies, columns)
        The first `WIDTH` are the cepstra's trajectory (41), their context (10), the trajectory of line
        spectral frequencies (16), and the logarithms of the duration in seconds and of the pitch in hertz.
    """
    settings = _RECIPES[recipe]
    analysis, shortest = _analysis(rate, copies, settings.dtype), round(plp_pitch.WINDOW * rate) + 4
    signals = [each if len(each) >= shortest else np.pad(each, (0, shortest - len(each))) for each in signals]
    signal = np.concatenate(signals)
    tokens = _tokens(np.array([len(each) for each in signals]), spans, copies, seeds)

    starts, blocks = _frame_starts(tokens, analysis, settings.contexts), []
    step = max(1, _SAMPLES_AT_ONCE // (analysis.fft_size * _FRAMES * copies))
    for first in range(0, len(starts), step):
        rows = slice(first, first + step)
        blocks.append(_band_powers(_spectra(signal, starts[rows], tokens.take(rows), analysis), analysis))
    bands = _relative(np.concatenate(blocks, dtype=np.float64))
    cepstra = _cepstra(bands)
    before, after, far = _context(cepstra)
    log_duration = np.log(np.diff(tokens.edges))
    log_pitch = (
        np.log(_median_pitch(signal, rate, tokens, settings)) + _PITCH_PER_WARP * analysis.altered.warps
    )
    return np.dstack(
        [*_trajectory(cepstra), before, after, _line_spectrum(bands), log_duration, log_pitch, far]
    )
