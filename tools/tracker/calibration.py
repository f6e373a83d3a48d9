"""Turning a trained network into the product's weights, with a true confidence and expected error."""

import numpy as np
from sklearn.linear_model import GammaRegressor, LogisticRegression
from torch import nn

from lpcore.checks import Array
from lpcore.formant.automatic import speaker_voices
from lpcore.formant.candidates import Candidates
from lpcore.formant.decoding import Readings, read_candidates
from lpcore.formant.inputs import ANCHORS
from lpcore.formant.network import Weights, encode, unpack
from tools.tracker.examples import Examples, Origin
from tools.tracker.recording import TOKENS
from tools.tracker.training import Network


def layers(network: Network) -> dict[str, Array]:
    """Each layer as (inputs + 1, units) in half precision, the bias last."""
    arrays = {}
    for part in ("encoder", "decoder"):
        linear = [layer for layer in getattr(network, part) if isinstance(layer, nn.Linear)]
        for index, layer in enumerate(linear):
            arrays[f"{part}{index}"] = np.vstack([layer.weight.data.T, layer.bias.data]).astype(np.float16)
    return arrays


def read_examples(weights: Weights, examples: Examples, pool: int) -> Readings:
    """What the product reads at the anchors, if each run of `pool` tokens is known to share a speaker."""
    inputs, poles = (field.reshape(-1, *field.shape[2:])[:, : len(ANCHORS)] for field in examples[:2])
    states, voices, vowel = encode(weights, inputs.astype(np.float32))
    count = len(states)
    shares, slots = np.tile(ANCHORS, (count, 1)), np.tile(np.arange(len(ANCHORS)), (count, 1))
    candidates = Candidates(
        states, voices, poles, shares, slots, vowel, np.ones(count), np.zeros(count, np.int8)
    )
    means, sizes, rows = speaker_voices(voices, np.arange(count) // pool)
    return read_candidates(weights, candidates, means[rows], sizes[rows])


def calibrate(arrays: dict[str, Array], held_out: Examples) -> dict[str, Array]:
    """The layers and their calibration, fitted on vowels that training did not see."""
    vowels = Examples._make(field[held_out.origin != Origin.NO_VOWEL] for field in held_out)
    weights = unpack(arrays | {"confidence": np.empty(0), "errors": np.empty(0)})
    parts = [read_examples(weights, vowels, pool) for pool in (1, TOKENS)]
    found = Readings(*map(np.concatenate, zip(*parts, strict=True)))
    truth = np.tile(vowels.formants[:, :, : len(ANCHORS), 0].reshape(-1, len(ANCHORS), 3), (2, 1, 1))
    errors = abs(found.frequencies[:, 0] - truth)

    # The confidence is fitted on the real vowels alone, as simulation holds many voices that nobody has.
    real = np.tile(vowels.origin.repeat(TOKENS), 2) == Origin.REAL
    whole = real & np.isfinite(truth).all(axis=(1, 2))
    right = (errors <= 0.1 * truth).all(axis=(1, 2))
    model = LogisticRegression().fit(found.odds[whole, None], right[whole])
    confidence = np.r_[model.intercept_, model.coef_[0]]
    lines = []
    for formant in range(3):
        spread, error = found.spreads[..., formant], errors[..., formant]
        known = np.isfinite(error)
        model = GammaRegressor(alpha=0).fit(np.log(spread[known, None]), error[known] + 0.01)
        lines.append([model.intercept_, model.coef_[0]])
    return arrays | {"confidence": confidence, "errors": np.transpose(lines)}
