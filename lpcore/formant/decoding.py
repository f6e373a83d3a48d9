"""From candidates and their speakers' voices to formants in hertz, and how doubtful each one is."""

from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.formant.candidates import Candidates
from lpcore.formant.frames import CEILINGS
from lpcore.formant.inputs import ANCHORS, pole_strength
from lpcore.formant.network import Weights, decode
from lpcore.kernels.formant.band_scale import band_to_hertz, hertz_to_band
from lpcore.kernels.formant.readings import (
    BINS,
    PEAKS,
    READINGS,
    Evidence,
    add_support,
    follow_readings,
    weigh_doubt,
)

LOG_WEIGHT_LIMIT = 8.0  # on the weights that the network gives to each analysis and to its own estimate
USUAL_BREADTH = 5.0  # the log bandwidth that an output of 0 stands for

# On a voice unlike those in training the network is surer than it should be, above all of F1 at a high pitch.
# So a sharp pole on which the analyses agree makes each formant up to so many times likelier. These round
# numbers were picked on half of Hillenbrand's speakers and on synthetic vowels.
_CONSENSUS_ODDS = np.array([[1000], [100], [100]], np.float32)
_VOTES = np.array([0.7 / len(CEILINGS)] * len(CEILINGS) + [0.3], np.float32)  # robust prediction is last
_CONSENSUS_REACH = 10  # bands from the network's own peak; further off, a sharp pole is another resonance
_NEARBY = (abs(np.arange(BINS) - np.arange(BINS)[:, None]) <= _CONSENSUS_REACH).astype(np.float32)


class Readings(NamedTuple):
    """Tokens at their points, before calibration."""

    frequencies: Floats  # (n, READINGS, points, 3) in hertz, the best reading first; NaN for none
    bandwidths: Floats  # (n, points, 3) in hertz
    spreads: Floats  # (n, points, 3): the mean distance of each distribution from its value, in hertz
    cues: Floats  # (n, k), from which the confidence comes
    ceiling: Array  # (n,): the index of the ceiling with the most weight in the middle


def _support(places: Array, strengths: Array, trust: Array) -> Array:
    """(n, slots, 3, BINS): how much the poles speak for each band, given trust (n, slots, 3, analyses)."""
    rows = len(places) * places.shape[1]
    support = np.zeros((rows, 3, BINS), np.float32)
    add_support(places.reshape(rows, -1), strengths.reshape(rows, -1), trust.reshape(rows, 3, -1), support)
    return support.reshape(*trust.shape[:-1], BINS)


def _evidence(candidates: Candidates, logits: Array, analyses: Array, own: Array) -> Evidence:
    """Multiply the network's distributions by the support of the poles that it trusts, or that agree."""
    shape = candidates.shares.shape
    frequencies, bandwidths = np.moveaxis(candidates.poles, -2, 0).astype(np.float32, order="C")
    places, strengths = hertz_to_band(frequencies), pole_strength(bandwidths)
    trust = np.exp(analyses.clip(-LOG_WEIGHT_LIMIT, LOG_WEIGHT_LIMIT)).reshape(*shape, 3, -1)
    logits = logits.reshape(*shape, 3, BINS) + np.log(1 + _support(places, strengths, trust))
    consensus = _support(places, strengths, np.tile(_VOTES, (*shape, 3, 1)))
    logits += np.log(1 + _CONSENSUS_ODDS * consensus**2 * _NEARBY[logits.argmax(axis=-1)])
    logits -= logits.max(axis=-1, keepdims=True)
    own_weight = np.exp(own[..., :3].clip(-LOG_WEIGHT_LIMIT, LOG_WEIGHT_LIMIT))
    return Evidence(
        shares=candidates.shares.astype(np.float32),
        logits=logits,
        masses=np.exp(np.maximum(logits, -60)),  # smaller ones would be slow, subnormal numbers
        own=np.stack([own_weight, own[..., 3:] + USUAL_BREADTH], axis=-2),
        trust=trust / trust.sum(axis=-1, keepdims=True),
        places=places.reshape(*shape, -1),
        strengths=strengths.reshape(*shape, -1),
        breadths=np.log(np.maximum(bandwidths, 1)).reshape(*shape, -1),
    )


def _cues(shares: Array, values: Floats, risks: Floats, anchors: Floats, speakers: Array) -> Floats:
    """(n, k): what tells whether a token's values are all right.

    shares: (n, points). values: (n, points, 9), frequencies, bandwidths and spreads. risks: (n, points, 3).
    anchors: (n, 3, 3), the frequencies there. speakers: their mean voices, which also describe the recording.
    """
    # A formant's errors at different points go together, so its worst point stands for them all.
    chance = (1 - risks.max(axis=1)).prod(axis=1)
    early, middle, late = np.log(anchors).swapaxes(0, 1)
    roughness = np.log(abs(middle - (early + late) / 2) + 0.01)
    chance = chance.clip(1e-4, 1 - 1e-4)
    odds = np.log(chance / (1 - chance))
    reach = np.minimum(np.ptp(shares, axis=1), np.ptp(ANCHORS))  # no training token's points reach further
    return np.column_stack([odds, reach, np.log(values).mean(axis=1), roughness, speakers])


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
    frequencies, bandwidths = hertz.swapaxes(1, 2)[asked].swapaxes(1, 2), np.exp(breadths[:, 0][asked])
    values = np.dstack([frequencies[:, 0], bandwidths, spreads[asked]])
    return Readings(
        frequencies=frequencies,
        bandwidths=bandwidths,
        spreads=spreads[asked],
        cues=_cues(candidates.shares[asked], values, risks[asked], hertz[:, 0, : len(ANCHORS)], speakers),
        ceiling=evidence.trust[:, 1, :, :-1].sum(axis=1).argmax(axis=-1),
    )
