"""What the tracker's network is told about each point of a token. Training uses this same code."""

from functools import lru_cache

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.formant.excerpts import Excerpts
from lpcore.formant.frames import ANALYSES, analyse_frames, band_powers
from lpcore.kernels.formant.band_scale import BANDS, hertz_to_band
from lpcore.kernels.formant.pulse_shape import PULSE
from lpcore.kernels.formant.selective_lp import POLES
from lpcore.kernels.formant.tracker_inputs import map_poles, mix_spectra

# Shares of a span. The anchors are always its first three slots, whatever points are asked for. With the
# frames between them they make the grid from which a point's context comes, so no point depends on another.
ANCHORS = (0.2, 0.5, 0.8)
_BETWEEN = (0.1, 0.3, 0.4, 0.6, 0.7, 0.9)
_GRID = np.array(ANCHORS + _BETWEEN)
_CONTEXT = 0.35  # of the span, on either side of a point

SPECTRA = 4  # the point's frame, the frames before it, those after it, and the whole token
_UNREST_POOL = 4  # bands to an input that tells how much they change during the token
# Where each part of the inputs starts. The spectra come first.
_POLE_MAP = SPECTRA * BANDS
_PLACES = _POLE_MAP + BANDS
_BREADTHS = _PLACES + ANALYSES * POLES
_PULSE = _BREADTHS + ANALYSES * POLES
_UNREST = _PULSE + PULSE
_SHARE = _UNREST + BANDS // _UNREST_POOL
_RESTORED = _SHARE + 1
DURATION = _RESTORED + 1
INPUTS = DURATION + 1


def pole_strength(bandwidths: Array) -> Array:
    """How much a pole counts: 1 if it is perfectly sharp, and a half at a bandwidth of 200 Hz."""
    return 200 / (bandwidths + 200)


@lru_cache(16)
def _mixes(shares: tuple[float, ...]) -> Array:
    """(slots, SPECTRA, grid + 1): the weights of the grid's frames and of the slot's own in each spectrum."""
    ahead = _GRID - np.array(shares)[:, None]
    near = np.maximum(1 - abs(ahead) / _CONTEXT, 0)
    mixes = np.zeros((len(shares), SPECTRA, len(_GRID) + 1))
    mixes[:, :3, -1] = 1, 0.5, 0.5
    # A frame fades in as it falls behind or ahead, which keeps the inputs continuous along the token.
    mixes[:, 1, :-1] = near * np.clip(-ahead / 0.1, 0, 1)
    mixes[:, 2, :-1] = near * np.clip(ahead / 0.1, 0, 1)
    mixes[:, 3, :-1] = 1
    return (mixes / mixes.sum(axis=-1, keepdims=True)).astype(np.float32)


def network_inputs(excerpts: Excerpts, shares: Floats) -> tuple[Array, Array]:
    """Describe each token at shares (slots,) of its span, of which the first are the ANCHORS.

    Returns
    -------
    inputs : (n, slots, INPUTS) float32
        Each is scaled to a range of a few units.
    poles : (n, slots, ANALYSES, 2, POLES) float32
        Frequencies and then bandwidths in hertz, NaN where there is none.
    """
    samples, rate = excerpts.samples, excerpts.rate
    own, poles, pulses = analyse_frames(samples, rate, excerpts.frame_starts(shares))
    between = band_powers(samples, rate, excerpts.frame_starts(np.array(_BETWEEN)))
    grid = np.concatenate([own[:, : len(ANCHORS)], between], axis=1)
    inputs = np.empty((*own.shape[:2], INPUTS), np.float32)
    unrest = np.empty((len(own), BANDS), np.float32)
    mix_spectra(grid, own, _mixes(tuple(shares)), inputs, unrest)
    pooled = sum(unrest[:, first::_UNREST_POOL] for first in range(_UNREST_POOL)) / _UNREST_POOL
    inputs[..., _UNREST:_SHARE] = np.log(pooled + 0.02)[:, None] + 1

    rows = inputs.reshape(-1, INPUTS)
    frequencies, bandwidths = (poles[..., part, :].reshape(len(rows), -1) for part in range(2))
    # fmin turns a missing pole into a very broad one at the top of the scale.
    places, bandwidths = hertz_to_band(frequencies), np.fmin(bandwidths, 2000)
    map_poles(places, pole_strength(bandwidths), rows, _POLE_MAP)
    rows[:, _PLACES:_BREADTHS] = np.fmin(places, BANDS) / 32 - 2
    rows[:, _BREADTHS:_PULSE] = np.log((bandwidths + 50) / 250)
    inputs[..., _PULSE:_UNREST] = pulses
    inputs[..., _SHARE] = 3 * shares - 1.5
    inputs[..., _RESTORED] = 8 * np.sqrt(excerpts.restored[:, None])
    inputs[..., DURATION] = np.log(np.clip(excerpts.lengths[:, None] / rate, 0.02, 0.5) / 0.12)
    return inputs, poles
