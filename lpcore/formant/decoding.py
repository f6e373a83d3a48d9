"""From candidates and their speakers' voices to formants in hertz, and how doubtful each one is."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit, softmax

from lpcore.checks import Array, Floats
from lpcore.formant.candidates import Candidates
from lpcore.formant.inputs import pole_strength
from lpcore.formant.network import Weights, decode
from lpcore.kernels.formant.band_scale import band_to_hertz, hertz_to_band
from lpcore.kernels.formant.readings import BINS, PEAKS, READINGS, Evidence, follow_readings, weigh_doubt

OWN_WEIGHT_LIMIT = 8.0  # on the log of the weight that the network gives its own estimate
USUAL_BREADTH = 5.0  # the log bandwidth that an output of 0 stands for


class Readings(NamedTuple):
    """Tokens at their points, before calibration."""

    frequencies: Floats  # (n, READINGS, points, 3) in hertz, the best reading first; NaN for none
    bandwidths: Floats  # (n, points, 3) in hertz
    spreads: Floats  # (n, points, 3): the mean distance of each distribution from its value, in hertz
    odds: Floats  # (n,): the log odds that no value is 10% off
    ceiling: Array  # (n,): the index of the ceiling with the most weight in the middle


def _evidence(candidates: Candidates, logits: Array, analyses: Array, own: Array) -> Evidence:
    shape = candidates.shares.shape
    logits = logits.reshape(*shape, 3, BINS)
    logits = logits - logits.max(axis=-1, keepdims=True)
    own_weight = np.exp(own[..., :3].clip(-OWN_WEIGHT_LIMIT, OWN_WEIGHT_LIMIT))
    frequencies, bandwidths = np.moveaxis(candidates.poles, -2, 0).astype(np.float32, order="C")
    return Evidence(
        shares=candidates.shares.astype(np.float32),
        logits=logits,
        masses=np.exp(np.maximum(logits, -60)),  # smaller ones would be slow, subnormal numbers
        own=np.stack([own_weight, own[..., 3:] + USUAL_BREADTH], axis=-2),
        places=hertz_to_band(frequencies).reshape(*shape, -1),
        trust=softmax(analyses.reshape(*shape, 3, -1), axis=-1),
        strengths=pole_strength(bandwidths).reshape(*shape, -1),
        breadths=np.log(np.maximum(bandwidths, 1)).reshape(*shape, -1),
    )


def read_candidates(weights: Weights, candidates: Candidates, speakers: Array, pooled: Array) -> Readings:
    """Read tokens whose status is OK, given for each its speaker's mean voice over `pooled` (n,) tokens."""
    logits, analyses, own = decode(weights, candidates.states, candidates.voices, speakers, pooled)
    evidence = _evidence(candidates, logits, analyses, own)
    count, slots = candidates.shares.shape
    places, breadths = np.full((2, count, READINGS, slots, 3), np.nan)
    follow_readings(
        evidence, places, breadths, np.zeros((3, PEAKS), np.int64), np.zeros((READINGS, 3), np.int64)
    )
    hertz = band_to_hertz(places)
    risks, spreads = np.empty((2, count, slots, 3))
    flat = count * slots, 3
    best = np.ascontiguousarray(hertz[:, 0]).reshape(flat)
    weigh_doubt(evidence.masses.reshape(*flat, BINS), best, risks.reshape(flat), spreads.reshape(flat))

    asked = np.arange(count)[:, None], candidates.slots
    # A formant's errors at different points go together, so its worst point stands for them all.
    chance = (1 - risks[asked].max(axis=1)).prod(axis=1)
    return Readings(
        frequencies=hertz.swapaxes(1, 2)[asked].swapaxes(1, 2),
        bandwidths=np.exp(breadths[:, 0][asked]),
        spreads=spreads[asked],
        odds=logit(chance.clip(1e-4, 1 - 1e-4)),
        ceiling=evidence.trust[:, 1, :, :-1].sum(axis=1).argmax(axis=-1),
    )
