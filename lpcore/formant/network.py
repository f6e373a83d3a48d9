"""The tracker's small networks and their shipped weights, which `tools/tracker` makes.

The encoder sees one point of a token. It gives a state for the decoder, and its part of what the token says
about the voice and about being a vowel at all. The decoder adds the mean voice of the speaker's tokens, and
gives a distribution over frequency for each formant, how far to trust each analysis of linear prediction, and
the bias that is common to them all.

Two tiny ones are fitted afterwards: the screen finds tokens with no vowel, and one gives the confidence.
"""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.formant.frames import ANALYSES
from lpcore.formant.inputs import ANCHORS, DURATION
from lpcore.kernels.formant.dense import dense
from lpcore.kernels.formant.readings import BINS
from lpcore.kernels.simd.vector import aligned, lanes, padded

STATE, VOICE = 96, 31
LARGEST_POOL = 8  # training never pools more tokens, so the decoder is told of no more
OUTPUTS = (3 * BINS, 3 * ANALYSES, 3, 3, 3, 3, 1, 1)  # the widths of the fields of `Decoding`


class Weights(NamedTuple):
    """Layers as `dense` takes them, and the straight lines that calibrate the expected errors."""

    encoder: list[Array]
    decoder: list[Array]
    screen: list[Array]
    confidence: list[Array]
    errors: Floats  # (2, 3): each formant's intercept and slope, from log hertz to log hertz


class Encoding(NamedTuple):
    """What the encoder makes of each token."""

    states: Array  # (n, slots, STATE) float16
    voices: Array  # (n, VOICE) float16
    vowel_probability: Array  # (n,)
    cues: Array  # (n, k), for the screen


class Decoding(NamedTuple):
    """What the decoder says of each slot (n, slots, ...), for each formant in turn."""

    bands: Array  # logits: where linear prediction would find the formant in a clean recording
    analyses: Array  # the log weight of each analysis's poles
    own_weight: Array  # the log weight of the network's own estimate beside them
    breadth: Array  # that estimate's log bandwidth, from the usual one
    bias: Array  # bands by which that reading misses the resonance, as it leans towards a harmonic
    bias_error: Array  # the log of the expected error of that, in bands
    tidy: Array  # for all three: the log odds of a voice as regular as a synthesiser's
    echo: Array  # likewise: the logit of the square root of a room's share of the power


def _panels(layer: Array) -> Array:
    """(inputs + 1, units) as columns two vectors wide."""
    width = 2 * lanes(np.dtype(np.float32))
    whole = np.pad(layer, [(0, 0), (0, padded(layer.shape[1], width) - layer.shape[1])])
    panels = aligned(whole.shape[1] // width, len(whole), width, dtype=np.float32)
    panels[:] = whole.reshape(len(whole), -1, width).swapaxes(0, 1)
    return panels


def unpack(arrays: Mapping[str, Array]) -> Weights:
    """Weights from the arrays of their file."""
    encoder, decoder, screen, confidence = (
        [_panels(arrays[name]) for name in sorted(arrays) if name.startswith(part)]
        for part in ("encoder", "decoder", "screen", "confidence")
    )
    return Weights(encoder, decoder, screen, confidence, arrays["errors"])


@cache
def shipped_weights() -> Weights:
    """The weights in the package."""
    with (files("lpcore.formant") / "weights.npz").open("rb") as file, np.load(file) as arrays:
        return unpack(arrays)


def logistic(log_odds: Array) -> Array:
    """SciPy's `expit`, whose import would add a fifth to every start."""
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


def _run(layers: list[Array], inputs: Array) -> Array:
    """A perceptron with rectifiers between its layers, on the last axis."""
    x = inputs.reshape(-1, inputs.shape[-1])
    for panels in layers:
        if x.shape[1] != panels.shape[1] - 1:  # the kernel would read beyond the weights
            raise ValueError("a layer does not fit its inputs; hidden layers need a multiple of 32 units")
        out = np.empty((len(x), panels.shape[0] * panels.shape[2]), np.float32)
        dense(x, panels, -np.inf if panels is layers[-1] else 0.0, out)
        x = out
    return x.reshape(*inputs.shape[:-1], -1)


def probability(layers: list[Array], cues: Array) -> Array:
    """(n,): the answer of the screen or the confidence to its cues (n, k)."""
    return logistic(_run(layers, np.ascontiguousarray(cues, np.float32))[:, 0])


def encode(weights: Weights, inputs: Array) -> Encoding:
    """Run the encoder on (n, slots, INPUTS)."""
    outputs = _run(weights.encoder, inputs)
    anchors = outputs[:, : len(ANCHORS), : STATE + VOICE + 1]
    means = anchors.mean(axis=1)
    voices, vowel_odds = means[:, STATE:-1], anchors[..., -1]
    # Half way to the most vowel-like anchor, as a loosely labelled span may be half silence.
    vowel = logistic((vowel_odds.mean(axis=1) + vowel_odds.max(axis=1)) / 2)
    # Noise and hum stay the same from anchor to anchor, where a voice changes.
    cues = np.hstack([np.sort(vowel_odds), means, np.ptp(anchors, axis=1), inputs[:, 0, DURATION, None]])
    return Encoding(outputs[..., :STATE].astype(np.float16), voices.astype(np.float16), vowel, cues)


def decode(weights: Weights, states: Array, voices: Array, speakers: Array, pooled: Array) -> Decoding:
    """Run the decoder, given each token's speaker as the mean voice of `pooled` (n,) tokens."""
    inputs = np.empty((*states.shape[:2], STATE + 2 * VOICE + 1), np.float32)
    inputs[..., :STATE] = states
    inputs[..., STATE:] = np.column_stack([voices, speakers, 1 / np.minimum(pooled, LARGEST_POOL)])[:, None]
    return Decoding(*np.split(_run(weights.decoder, inputs), np.cumsum(OUTPUTS), axis=-1)[:-1])
