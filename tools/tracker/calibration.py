"""Turning a trained network into the product's weights, with a screen, a confidence and expected errors."""

import numpy as np
from sklearn.linear_model import GammaRegressor
from sklearn.neural_network import MLPClassifier
from torch import nn

from lpcore.checks import Array, Floats
from lpcore.formant.automatic import speaker_voices
from lpcore.formant.candidates import Candidates
from lpcore.formant.decoding import Readings, read_candidates
from lpcore.formant.inputs import ANCHORS
from lpcore.formant.network import Encoding, Weights, encode
from tools.tracker.examples import NO_VOWELS, REAL, Examples
from tools.tracker.recording import TOKENS
from tools.tracker.training import Network

_FITS, _EPOCHS = 4, 12
_VOWELS_LOST = 0.01  # by the screen, of examples among which many are faint or damaged beyond use


def layers(network: Network) -> dict[str, Array]:
    """Each layer as (inputs + 1, units) in half precision, the bias last."""
    arrays = {}
    for part in ("encoder", "decoder"):
        linear = [layer for layer in getattr(network, part) if isinstance(layer, nn.Linear)]
        for index, layer in enumerate(linear):
            arrays[f"{part}{index}"] = np.vstack([layer.weight.data.T, layer.bias.data]).astype(np.float16)
    return arrays


def _encode(weights: Weights, examples: Examples) -> Encoding:
    inputs = examples.inputs[:, :, : len(ANCHORS)].astype(np.float32)
    return encode(weights, inputs.reshape(-1, *inputs.shape[2:]))


def _read(weights: Weights, examples: Examples, slots: list[int]) -> tuple[Readings, Floats]:
    """What the product reads at these anchors, and the truth: of each token alone, then with its speaker."""
    states, voices, vowel, _ = _encode(weights, examples)
    count = len(states)
    poles = examples.poles.reshape(count, *examples.poles.shape[2:])[:, : len(ANCHORS)]
    shares, asked = np.tile(ANCHORS, (count, 1)), np.tile(slots, (count, 1))
    candidates = Candidates(
        states, voices, poles, shares, asked, vowel, np.ones(count), np.zeros(count, np.int8)
    )
    parts = []
    for pool in (1, TOKENS):
        means, sizes, rows = speaker_voices(voices, np.arange(count) // pool)
        parts.append(read_candidates(weights, candidates, means[rows], sizes[rows]))
    truth = examples.formants[..., 0, :][:, :, slots].reshape(count, len(slots), 3)
    return Readings(*map(np.concatenate, zip(*parts, strict=True))), np.tile(truth, (2, 1, 1))


def _perceptron(cues: Array, answers: Array, units: int, penalty: float) -> tuple[Array, Array]:
    """Two layers that give the mean log odds of several fits, with the scaling of the cues folded in."""
    mean, scale = cues.mean(axis=0), cues.std(axis=0)
    scaled = ((cues - mean) / scale).astype(np.float32)
    hidden, output, bias = [], [], 0.0
    for seed in range(_FITS):
        model = MLPClassifier(
            units, alpha=penalty, batch_size=512, learning_rate_init=3e-3, random_state=seed
        )
        for _ in range(_EPOCHS):
            model.partial_fit(scaled, answers, classes=[False, True])
        matrix = model.coefs_[0] / scale[:, None]
        hidden.append(np.vstack([matrix, model.intercepts_[0] - mean @ matrix]))
        output.append(model.coefs_[1])
        bias += model.intercepts_[1]
    return np.hstack(hidden).astype(np.float32), (np.vstack([*output, bias]) / _FITS).astype(np.float32)


def fit_screen(weights: Weights, examples: Examples) -> dict[str, Array]:
    """The layers that find tokens with no vowel. Log odds of zero lose `_VOWELS_LOST`."""
    cues = _encode(weights, examples).cues
    vowel = ~examples.come_from(NO_VOWELS)
    spare = np.arange(len(cues)) // TOKENS % 5 == 0
    hidden, output = _perceptron(cues[~spare], vowel[~spare], units=32, penalty=0.3)
    odds = np.maximum(cues[spare & vowel] @ hidden[:-1] + hidden[-1], 0) @ output[:-1] + output[-1]
    output[-1] -= np.quantile(odds, _VOWELS_LOST)
    return {"screen0": hidden, "screen1": output}


def fit_confidence(weights: Weights, vowels: Examples) -> dict[str, Array]:
    """The layers that give the confidence, from vowels that training did not see."""
    real = np.tile(vowels.come_from(REAL), 2)
    cues, right = [], []
    for slots in ([1], [0, 1, 2]):
        found, truth = _read(weights, vowels, slots)
        known = np.isfinite(truth).all(axis=(1, 2))
        cues.append(np.column_stack([found.cues, real])[known])
        right.append((abs(found.frequencies[:, 0] - truth) <= 0.1 * truth).all(axis=(1, 2))[known])
    hidden, output = _perceptron(np.concatenate(cues), np.concatenate(right), units=16, penalty=0.1)
    # The last cue told real from simulated. Simulation is too harsh a judge, with many voices that nobody
    # has, and model labels too kind a one, as they share the tracker's errors. So the cue is fixed half way.
    return {"confidence0": np.vstack([hidden[:-2], 0.5 * hidden[-2] + hidden[-1]]), "confidence1": output}


def fit_errors(weights: Weights, examples: Examples) -> dict[str, Array]:
    """The lines from spreads to expected errors, from vowels that training did not see."""
    found, truth = _read(weights, examples, [0, 1, 2])
    errors, lines = abs(found.frequencies[:, 0] - truth), []
    for formant in range(3):
        spread, error = found.spreads[..., formant], errors[..., formant]
        known = np.isfinite(error)
        model = GammaRegressor(alpha=0).fit(np.log(spread[known, None]), error[known] + 0.01)
        lines.append([model.intercept_, model.coef_[0]])
    return {"errors": np.transpose(lines)}
