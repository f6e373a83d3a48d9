"""Restoring clipped samples: fit predictors to the signal, solve for the samples, and repeat."""

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.kernels.formant.janssen import restore_stretches
from lpcore.lp.prediction import lpc

# Chosen on clipped copies of speechocean's vowels, by the error of the restored spectra.
_ORDER_SECONDS, _HIGHEST_ORDER = 0.00125, 64
_FRAME_SECONDS, _HOP_SECONDS = 0.064, 0.024
_ROUNDS = 5


def declip(samples: Array, clipped: Array, rate: float) -> Floats:
    """The samples (n,), with those marked as clipped (n,) moved outwards from zero to where they belong."""
    order = min(round(_ORDER_SECONDS * rate), _HIGHEST_ORDER)
    length, hop = round(_FRAME_SECONDS * rate), round(_HOP_SECONDS * rate)
    restored = np.zeros(len(samples) + 2 * length)
    restored[length:-length] = samples
    places = np.flatnonzero(clipped) + length
    rails = restored[places]

    # Each frame restores its middle hop and a little more, so that no run of clipped samples stays cut in
    # two.
    middles = np.unique(places // hop) * hop + hop // 2
    frames = middles[:, None] + np.array([0, length]) - length // 2
    stretches = np.searchsorted(places, middles[:, None] + np.array([-1, 1]) * (hop // 2 + order))
    longest = np.diff(stretches).max(initial=0)
    factor, scratch = np.empty((longest, order + 1)), np.empty(longest + order + 1)
    for _ in range(_ROUNDS):
        predictors = lpc(restored, order, spans=frames, window="hann").predictor
        restore_stretches(restored, places, rails, stretches, predictors, factor, scratch)
    return restored[length:-length]
