"""From candidates and their speakers' voices to formants in hertz, and how doubtful each one is."""

from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.formant.candidates import Candidates
from lpcore.formant.frames import CEILINGS
from lpcore.formant.inputs import ANCHORS, pole_strength
from lpcore.formant.network import Decoding, Weights, decode, logistic
from lpcore.kernels.formant.band_scale import band_to_hertz, hertz_to_band
from lpcore.kernels.formant.readings import (
    BINS,
    PEAK_REACH,
    PEAKS,
    READINGS,
    Evidence,
    add_support,
    follow_readings,
    gather_mass,
    weigh_doubt,
)

LOG_WEIGHT_LIMIT = 8.0  # on the weights that the network gives to each analysis and to its own estimate
USUAL_BREADTH = 5.0  # the log bandwidth that an output of 0 stands for
WIDEST_BIAS = 8  # bands; training takes a greater miss for a wrong peak
LOG_ERROR_LIMIT = 3.0  # on the expected error of the bias


class Readings(NamedTuple):
    """Tokens at their points, before calibration."""

    frequencies: Floats  # (n, READINGS, points, 3) in hertz, the best reading first; NaN for none
    bandwidths: Floats  # (n, points, 3) in hertz
    spreads: Floats  # (n, points, 3): how far each value may be from the resonance, in hertz
    cues: Floats  # (n, k), from which the confidence comes
    ceiling: Array  # (n,): the index of the ceiling with the most weight in the middle


def _corrected(places: Floats, decoding: Decoding) -> tuple[Floats, Floats]:
    """Take the bias towards harmonics out of readings (n, READINGS, slots, 3), if the voice is tidy.

    Only simulation can teach the bias, as nobody knows a real voice's resonances. So in a voice that is less
    regular than a synthesiser's it stays, and only widens the expected error: this also returns how many
    bands (n, slots, 3) may be left of it.
    """
    bias = decoding.bias.clip(-WIDEST_BIAS, WIDEST_BIAS)
    error = np.exp(decoding.bias_error.clip(-LOG_ERROR_LIMIT, LOG_ERROR_LIMIT))
    left = bias * logistic(-decoding.tidy)
    is_best = places == places[:, :1]  # the bias is not that of a runner-up's other peak
    corrected = np.maximum(places - np.where(is_best, (bias - left)[:, None], 0), 0)
    for formant in (1, 2):  # they stay in order
        corrected[..., formant] = np.maximum(corrected[..., formant], corrected[..., formant - 1] + 1)
    return corrected, np.hypot(left, error)


def _evidence(candidates: Candidates, decoding: Decoding) -> tuple[Evidence, Array]:
    """Also the masses (rows, 3, BINS): the network's distributions times the support of trusted poles."""
    shape, rows = candidates.shares.shape, candidates.shares.size
    frequencies, bandwidths = np.moveaxis(candidates.poles, -2, 0).astype(np.float32, order="C")
    places, strengths = hertz_to_band(frequencies), pole_strength(bandwidths)
    trust = np.exp(decoding.analyses.clip(-LOG_WEIGHT_LIMIT, LOG_WEIGHT_LIMIT)).reshape(*shape, 3, -1)
    support = np.ones((rows, 3, BINS), np.float32)
    add_support(places.reshape(rows, -1), strengths.reshape(rows, -1), trust.reshape(rows, 3, -1), support)
    logits = decoding.bands.reshape(rows, 3, BINS)
    # Smaller masses would be slow, subnormal numbers.
    masses = support * np.exp(np.maximum(logits - logits.max(axis=-1, keepdims=True), -60))
    gathered, lifted = np.empty((2, *shape, 3, BINS), np.float32)
    scratch = np.zeros(BINS + 2 * PEAK_REACH, np.float32)
    gather_mass(masses.reshape(-1, BINS), gathered.reshape(-1, BINS), lifted.reshape(-1, BINS), scratch)
    evidence = Evidence(
        shares=candidates.shares.astype(np.float32),
        logits=np.log(lifted),
        gathered=gathered,
        own_weight=np.exp(decoding.own_weight.clip(-LOG_WEIGHT_LIMIT, LOG_WEIGHT_LIMIT)),
        own_breadth=decoding.breadth + USUAL_BREADTH,
        trust=trust / trust.sum(axis=-1, keepdims=True),
        places=places.reshape(*shape, -1),
        strengths=strengths.reshape(*shape, -1),
        breadths=np.log(np.maximum(bandwidths, 1)).reshape(*shape, -1),
    )
    return evidence, masses


def _cues(shares: Array, values: Floats, risks: Floats, anchors: Floats, recording: Array) -> Floats:
    """(n, k): what tells whether a token's values are all right.

    shares: (n, points). values: (n, points, 9), frequencies, bandwidths and spreads. risks: (n, points, 3).
    anchors: (n, 3, 3), the frequencies there. recording: (n, m), what the network says of it.
    """
    # A formant's errors at different points go together, so its worst point stands for them all.
    chance = (1 - risks.max(axis=1)).prod(axis=1)
    early, middle, late = np.log(anchors).swapaxes(0, 1)
    roughness = np.log(abs(middle - (early + late) / 2) + 0.01)
    chance = chance.clip(1e-4, 1 - 1e-4)
    odds = np.log(chance / (1 - chance))
    reach = np.minimum(np.ptp(shares, axis=1), np.ptp(ANCHORS))  # no training token's points reach further
    return np.column_stack([odds, reach, np.log(values).mean(axis=1), roughness, recording])


def read_candidates(weights: Weights, candidates: Candidates, speakers: Array, pooled: Array) -> Readings:
    """Read tokens whose status is OK, given for each its speaker's mean voice over `pooled` (n,) tokens."""
    decoding = decode(weights, candidates.states, candidates.voices, speakers, pooled)
    evidence, masses = _evidence(candidates, decoding)
    count, slots = candidates.shares.shape
    places, breadths = np.full((2, count, READINGS, slots, 3), np.nan)
    follow_readings(
        evidence, places, breadths, np.zeros((3, PEAKS), np.int64), np.zeros((READINGS, 3), np.int64)
    )
    risks, spreads = np.empty((2, count, slots, 3))
    weigh_doubt(
        masses, band_to_hertz(places[:, 0]).reshape(-1, 3), risks.reshape(-1, 3), spreads.reshape(-1, 3)
    )
    places, bias_left = _corrected(places, decoding)
    hertz = band_to_hertz(places)
    spreads = np.hypot(spreads, band_to_hertz(places[:, 0] + bias_left) - hertz[:, 0])

    asked = np.arange(count)[:, None], candidates.slots
    frequencies, bandwidths = hertz.swapaxes(1, 2)[asked].swapaxes(1, 2), np.exp(breadths[:, 0][asked])
    values = np.dstack([frequencies[:, 0], bandwidths, spreads[asked]])
    recording = np.hstack([logistic(decoding.echo[:, : len(ANCHORS)].mean(axis=1)), speakers])
    trust_in_ceilings = evidence.trust[:, ANCHORS.index(0.5), :, : len(CEILINGS)].sum(axis=1)
    return Readings(
        frequencies=frequencies,
        bandwidths=bandwidths,
        spreads=spreads[asked],
        cues=_cues(candidates.shares[asked], values, risks[asked], hertz[:, 0, : len(ANCHORS)], recording),
        ceiling=trust_in_ceilings.argmax(axis=-1),
    )
