"""Synthetic vowels, noise at a given signal-to-noise ratio, and perturbed feature vectors."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from lpcore import checks
from lpcore.checks import Array, numbers, shaped
from lpcore.kernels.signal.box_muller import BATCH, add_gaussian_noise
from lpcore.kernels.signal.resonator_cascade import CHUNK, OSCILLATOR_ROWS, SECTIONS, fill_vowels
from lpcore.kernels.simd.vector import LANES, aligned, padded
from lpcore.parallel import run_blocks

__all__ = ["add_noise", "perturb", "synthesize_vowels"]

Seed = int | np.random.Generator | None

MOST_FORMANTS = 64
MOST_SAMPLES = 10_000_000
# A resonator at 0 Hz this wide shapes the glottal pulse, as in Klatt's synthesiser of 1980: flat to 50 Hz,
# then 12 dB less per octave.
_GLOTTAL_BANDWIDTH = 100.0
_NOISE_PIECE = 2**15  # samples, which stay in the cache


def _generator(random_state: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise ValueError(
            f"random_state must be a seed from 0 up or a generator, not {random_state!r}"
        ) from None


def _resonator_weights(formants: Array, bandwidths: Array, rate: float) -> Array:
    """The poles exp((-πB ± 2πiF) / rate) of (tokens, resonators), as the kernel takes them.

    Returns (groups of LANES tokens, 2 × resonators, LANES): the factors of y[n - 1] and y[n - 2] in turn.
    """
    tokens, count = formants.shape
    radius = np.exp(bandwidths * (-np.pi / rate))
    weights = np.zeros((padded(tokens), padded(count, SECTIONS), 2))
    weights[:tokens, :count, 0] = 2 * radius * np.cos(formants * (2 * np.pi / rate))
    weights[:tokens, :count, 1] = -radius * radius
    weights[:tokens, :count][np.isnan(formants)] = 0
    return weights.reshape(-1, LANES, 2 * weights.shape[1]).transpose(0, 2, 1).copy()


def synthesize_vowels(
    formants: ArrayLike,
    bandwidths: ArrayLike,
    pitch: ArrayLike,
    *,
    rate: float,
    length: int,
    source: Literal["glottal", "impulse"] = "glottal",
) -> Array:
    """Steady vowels from an all-pole filter that starts at rest. Nothing is random.

    Parameters
    ----------
    formants : array_like, shape (..., k)
        In hertz, below rate / 2; NaN where a token has none.
    bandwidths : array_like, shape (..., k)
        In hertz.
    pitch : array_like, shape (...)
        In hertz. Formants, bandwidths and pitch broadcast against each other.
    rate : float
        The sample rate in hertz.
    length : int
        The samples in each token.
    source : {"glottal", "impulse"}
        "glottal" has every harmonic of exactly that pitch, falling by 6 dB per octave as a voice does after
        the lips, and each token peaks at 0.5. "impulse" is paper A's: unit impulses from sample 0, each at
        the nearest sample, with no shaping and no scaling.

    Returns
    -------
    ndarray, shape (..., length)

    Examples
    --------
    >>> import lpcore
    >>> lpcore.synthesize_vowels([730, 1090, 2440], [80, 90, 120], [110, 220], rate=8000, length=800).shape
    (2, 800)
    """
    glottal = checks.choice(source, "source", {"glottal": True, "impulse": False})
    rate, length = checks.sample_rate(rate), checks.integer(length, "length (in samples)", 0, MOST_SAMPLES)
    centres, widths = numbers(formants, "formants"), numbers(bandwidths, "bandwidths")
    f0 = numbers(pitch, "pitch")
    if not centres.ndim or not 1 <= centres.shape[-1] <= MOST_FORMANTS:
        raise ValueError(f"formants needs 1 to {MOST_FORMANTS} values on its last axis, not {centres.shape}")
    count = centres.shape[-1]
    try:
        shape = np.broadcast_shapes(centres.shape, widths.shape, (*f0.shape, 1))[:-1]
    except ValueError:
        raise ValueError(
            f"formants {centres.shape}, bandwidths {widths.shape} and pitch {f0.shape} do not broadcast"
        ) from None
    centres = shaped(centres, (*shape, count), "formants").reshape(-1, count)
    widths = shaped(widths, (*shape, count), "bandwidths").reshape(-1, count)
    if ((centres <= 0) | (centres >= rate / 2)).any():
        raise ValueError(
            f"formants must lie between 0 and half the rate, {rate / 2:g} Hz; NaN leaves one out"
        )
    if not ((widths > 0) | np.isnan(centres)).all():
        raise ValueError("bandwidths must be positive")
    if not ((f0 >= 1) & (f0 < rate / 2)).all():
        raise ValueError(f"pitch must be at least 1 Hz and below half the rate, {rate / 2:g} Hz")

    tokens = len(centres)
    if glottal:
        centres = np.column_stack([np.zeros(tokens), centres])
        widths = np.column_stack([np.full(tokens, _GLOTTAL_BANDWIDTH), widths])
    weights = _resonator_weights(centres, widths, rate)
    periods = np.full((len(weights), LANES), rate)
    periods.reshape(-1)[:tokens] = rate / np.broadcast_to(f0, shape).ravel()
    out = np.empty((tokens, length))

    def work(start: int, stop: int) -> None:
        groups = slice(start // LANES, padded(stop) // LANES)
        scratch = aligned(weights.shape[1], LANES), aligned(OSCILLATOR_ROWS, LANES), aligned(CHUNK, LANES)
        fill_vowels(weights[groups], periods[groups], glottal, out[start:stop], *scratch)

    run_blocks(work, tokens, length * (1 + count / 8), multiple=LANES)
    return out.reshape(*shape, length)


def _mean_square(samples: Array, span: ArrayLike | None) -> Array:
    """Of each row's finite samples within its span."""
    length = samples.shape[-1]
    inside: Array | bool = True
    if span is not None:
        edges = np.asarray(span)
        if edges.dtype.kind not in "iu" or edges.shape[-1:] != (2,):
            raise ValueError("span must be two whole sample indices, (2,) or (..., 2)")
        first, stop = edges[..., :1], edges[..., 1:]
        if not ((first >= 0) & (first < stop) & (stop <= length)).all():
            raise ValueError(f"span must satisfy 0 <= start < end <= {length}")
        if edges.ndim == 1:
            return _mean_square(samples[..., edges[0] : edges[1]], None)
        shaped(edges, (*samples.shape[:-1], 2), "span")
        inside = (np.arange(length) >= first) & (np.arange(length) < stop)
    elif np.isfinite(energy := np.vecdot(samples, samples)).all():
        return energy / max(length, 1)
    counted = np.isfinite(samples) & inside
    measured = np.where(counted, samples, 0.0)
    return np.vecdot(measured, measured) / np.maximum(counted.sum(-1), 1)


def add_noise(
    signal: ArrayLike, snr: ArrayLike, *, span: ArrayLike | None = None, random_state: Seed = None
) -> Array:
    """Add white Gaussian noise of variance (mean square) / 10 ** (snr / 10).

    Parameters
    ----------
    signal : array_like, shape (..., samples)
        Each row has its own level, measured on its finite samples. Silence stays silent.
    snr : float or array_like, shape (...)
        The signal-to-noise ratio in decibels. Infinity adds nothing.
    span : array_like of int, shape (2,) or (..., 2), optional
        The first and one past the last sample over which the level is measured, such as the vowel of a word.
        The noise still covers the whole row.
    random_state : int or numpy.random.Generator, optional

    Returns
    -------
    ndarray, shape (..., samples)
        A float64 copy.

    Examples
    --------
    >>> import lpcore, numpy as np
    >>> print(lpcore.add_noise(np.ones(100_000), 20, random_state=0).std().round(2))
    0.1
    """
    samples = checks.frozen(checks.samples(signal))
    checks.refuse_channels_last(samples)
    rows, length = samples.shape[:-1], samples.shape[-1]
    ratio = shaped(numbers(snr, "snr"), rows, "snr")
    if not (ratio >= -300).all():
        raise ValueError("snr must be a number of decibels, -300 or more")
    levels = checks.frozen(np.sqrt(_mean_square(samples, span)) * 10 ** (ratio / -20)).ravel()
    rng, flat, out = _generator(random_state), samples.ravel(), np.empty(padded(samples.size, BATCH))
    for first in range(0, len(flat), _NOISE_PIECE):
        piece = slice(first, first + _NOISE_PIECE)
        words = rng.integers(2**64, size=len(out[piece]) // 2, dtype=np.uint64).view(np.uint32)
        add_gaussian_noise(words, flat[piece], first, levels, length, out[piece])
    return out[: len(flat)].reshape(samples.shape)


def perturb(features: ArrayLike, size: ArrayLike, *, random_state: Seed = None) -> Array:
    """Move every value by its own amount, uniform between -size and size.

    Parameters
    ----------
    features : array_like
        Of any shape, usually (tokens, dimensions).
    size : float or array_like
        In the features' units: one value, or any shape that broadcasts, such as one for each dimension.
    random_state : int or numpy.random.Generator, optional

    Returns
    -------
    ndarray
        A float64 copy, in the shape of the features.
    """
    values, reach = numbers(features, "features"), numbers(size, "size")
    if not (np.isfinite(reach) & (reach >= 0)).all():
        raise ValueError("size must be finite and not negative")
    moved = _generator(random_state).uniform(-1, 1, values.shape)
    moved *= shaped(reach, values.shape, "size")
    moved += values
    return moved
