"""Labels for clean, real vowels from linear prediction alone. They are model-labelled, and no truth.

Each ceiling's tracks get a cost, as negative log odds, and the label is a trimmed weighted mean over the
ceilings. The weights of the costs are those of release 0.1.0's tracker, which this restates.
"""

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.formant.excerpts import Excerpts, cut_excerpts
from lpcore.formant.frames import CEILINGS, analyse_frames
from tools.tracker.recording import SHARES, Recording

_INNER = slice(1, -1)  # the shares at which costs are taken
_PRIOR = 17 * np.log(CEILINGS / 5500) ** 2
_ROUGHNESS = 0.55  # per log of a track's mean distance from a smooth curve
_BREADTH = np.array([1.4, 1.4, 0.3])  # per log of B1, B2 and B3
_DISAGREEMENT, _FAR = 2.4, 200.0  # for a formant this many hertz or more from every robust pole
_HIGH_F1, _HIGHEST_F1 = 6.5, 1200.0  # per log of the excess
_TRIM = 0.3  # of the weight, at each end
_NEAR = 150.0  # hertz between a formant and the robust pole that refines it

# A value becomes a label if the ceilings agree within this share of it, and its pole is sharp enough.
_WIDEST_SPREAD = 0.035
_BROADEST = np.array([300, 400, 550])  # hertz

# Shares of F1 to F3. Harmonics lie too close together to move F3 by much, so it keeps its true value.
_GREATEST_BIAS = np.array([0.15, 0.08, 0])
_FAILED = 2.5  # times that: a pole further off is not the formant's, and the true value stands

_BROADEST_ROBUST = 700  # hertz; a broader pole only shapes the slope


def _costs(frequencies: Floats, bandwidths: Floats, robust: Floats) -> Floats:
    """(n, ceilings) from tracks (n, frames, 3, ceilings), mixed evenly with the speaker's mean."""
    logs = np.log(np.where(np.isnan(frequencies), CEILINGS, frequencies))
    curves = np.cos(np.pi * np.outer(SHARES[_INNER], range(3)))
    smooth = np.einsum("ab,nbkc->nakc", curves @ np.linalg.pinv(curves), logs)
    costs = _PRIOR + _ROUGHNESS * np.log(abs(logs - smooth).mean(axis=1) + 0.01).sum(axis=1)
    costs += _BREADTH @ np.log(np.nan_to_num(bandwidths, nan=2000) + 50).mean(axis=1)
    costs += _HIGH_F1 * np.maximum(logs[:, :, 0] - np.log(_HIGHEST_F1), 0).mean(axis=1)
    distances = np.fmin(abs(frequencies[..., None] - robust[:, :, None, None]).min(axis=-1), _FAR)
    costs += _DISAGREEMENT / _FAR * distances.mean(axis=1).sum(axis=1)
    return (costs + costs.mean(axis=0)) / 2


def _trimmed_weights(frequencies: Floats, weights: Floats) -> Floats:
    """What is left of each ceiling's weight once the lowest and highest frequencies are trimmed away."""
    order = frequencies.argsort(axis=-1)
    passed = np.take_along_axis(weights, order, axis=-1).cumsum(axis=-1).clip(_TRIM, 1 - _TRIM)
    middle = np.diff(passed, axis=-1, prepend=_TRIM) / (1 - 2 * _TRIM)
    return np.take_along_axis(middle, order.argsort(axis=-1), axis=-1)


def label(excerpts: Excerpts) -> Array:
    """(n, SHARES, 2, 3): frequencies and bandwidths of one speaker's tokens, NaN where they are doubtful."""
    poles = analyse_frames(excerpts.samples, excerpts.rate, excerpts.frame_starts(SHARES)).poles.astype(float)
    frequencies, bandwidths = poles[:, :, :-1, :, :3].transpose(3, 0, 1, 4, 2)
    robust = np.where(poles[:, :, -1, 1] < _BROADEST_ROBUST, poles[:, :, -1, 0], np.inf)
    costs = _costs(frequencies[:, _INNER], bandwidths[:, _INNER], robust[:, _INNER])
    weights = np.exp(costs.min(axis=1, keepdims=True) - costs)
    weights = np.broadcast_to(
        (weights / weights.sum(axis=1, keepdims=True))[:, None, None], frequencies.shape
    )
    frequencies, bandwidths = np.nan_to_num(frequencies, nan=9000), np.nan_to_num(bandwidths, nan=9000)
    middle = _trimmed_weights(frequencies, weights)
    frequency, bandwidth = np.vecdot(middle, frequencies), np.vecdot(middle, bandwidths)

    spread = np.vecdot(weights, np.minimum(abs(frequencies / frequency[..., None] - 1), 0.2))
    gaps = robust[..., None, :] - frequency[..., None]
    distances = np.minimum(abs(gaps), _NEAR)
    paired = (distances == distances.min(axis=-1, keepdims=True)) & (distances < _NEAR)
    paired &= distances == distances.min(axis=-2, keepdims=True)
    frequency = frequency + 0.5 * gaps.sum(axis=-1, where=paired)

    # A doubtful formant may be a spurious pole, which would give the wrong number to those above it.
    sound = np.logical_and.accumulate((spread < _WIDEST_SPREAD) & (bandwidth < _BROADEST), axis=-1)
    # A value must also lie near the median of the five frames around it, most of which must be sound.
    around = np.clip(np.arange(len(SHARES))[:, None] + np.arange(-2, 3), 0, len(SHARES) - 1)
    sound &= abs(frequency / np.median(frequency[:, around], axis=2) - 1) < 0.08
    sound &= sound[:, around].mean(axis=2) > 0.5
    return np.where(sound[:, :, None], np.stack([frequency, bandwidth], axis=2), np.nan)


def lp_frequencies(recording: Recording, shares: Floats, size: float) -> Floats:
    """(TOKENS, shares, 3): about what `label` would say of a clean recording if it never took a wrong pole.

    These lean towards the harmonics as the labels of real vowels do, so both teach the network one thing.
    size: the speaker's formants over a man's.
    """
    formants = recording.formants_at(shares)[:, :, 0]
    excerpts = cut_excerpts([recording.samples] * len(formants), recording.rate, recording.spans)
    poles = analyse_frames(excerpts.samples, excerpts.rate, excerpts.frame_starts(shares)).poles
    gaps = np.nan_to_num(poles[:, :, None, :, 0], nan=9000) - formants[..., None, None]
    nearest = np.take_along_axis(gaps, abs(gaps).argmin(axis=-1, keepdims=True), axis=-1)[..., 0]
    apt_ceilings = abs(np.log(CEILINGS / (5000 * size))).argsort()[:3]
    usual, robust = np.median(nearest[..., apt_ceilings], axis=-1), nearest[..., -1]
    bias = np.where(abs(robust - usual) < _NEAR, (usual + robust) / 2, usual)
    limit = _GREATEST_BIAS * formants
    return formants + np.where(abs(bias) < _FAILED * limit, bias.clip(-limit, limit), 0)
