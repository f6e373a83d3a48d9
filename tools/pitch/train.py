"""Fit the network that picks one of `lpcore.pitch`'s candidates, or none. It sees only simulated speech.

python -m tools.pitch.train
"""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

from lpcore.checks import Array
from lpcore.kernels.pitch.choice import TOLERANCE, UNITS_AT_ONCE
from lpcore.kernels.pitch.cues import CANDIDATES, CUES, cue_rows, frequencies, new_scratch
from lpcore.signal.f0 import HIGHEST, LOWEST, WEIGHTS_FILE, analysis_for, prepare
from tools.pitch.simulate import RATE, sentence

SENTENCES, TIMES = 5000, 120
HIDDEN = 96, 48


def examples(seed: int, sentences: int) -> tuple[Array, Array]:
    """The network's inputs, and for each the best candidate from 0, or CANDIDATES if none is right."""
    random = np.random.default_rng(seed)
    analysis = analysis_for(LOWEST, HIGHEST)
    features, classes = [], []
    for _ in range(sentences):
        sound, f0 = sentence(random)
        samples = random.integers(len(sound), size=TIMES)
        signal, times = prepare([sound], RATE, samples / RATE, np.array([TIMES]), analysis)
        cues = np.empty((TIMES, CUES), np.float32)
        cue_rows(signal, times, analysis, new_scratch(analysis), cues)
        errors = np.abs(f0[samples, None] / frequencies(cues) - 1)
        features.append(cues)
        classes.append(np.where(errors.min(axis=1) < TOLERANCE, errors.argmin(axis=1), CANDIDATES))
    return np.concatenate(features), np.concatenate(classes)


def fit(features: Array, classes: Array) -> MLPClassifier:
    network = MLPClassifier(HIDDEN, batch_size=512, alpha=1e-3, warm_start=True, random_state=0)
    warnings.simplefilter("ignore", ConvergenceWarning)
    # Adam's steps shrink in stages, each a new optimiser on the weights so far.
    for step, epochs in (5e-3, 12), (1e-3, 6), (2e-4, 3):
        network.set_params(learning_rate_init=step, max_iter=epochs).fit(features, classes)
    return network


def main() -> None:
    network = fit(*examples(0, SENTENCES))
    features, classes = examples(1, SENTENCES // 10)
    print(f"Log loss on new simulated sentences: {log_loss(classes, network.predict_proba(features)):.3f}")
    # A layer is its weights, with its biases as the last row.
    layers = [np.vstack(pair) for pair in zip(network.coefs_, network.intercepts_, strict=True)]
    np.savez(
        WEIGHTS_FILE, *(np.pad(layer, ((0, 0), (0, -layer.shape[1] % UNITS_AT_ONCE))) for layer in layers)
    )


if __name__ == "__main__":
    main()
