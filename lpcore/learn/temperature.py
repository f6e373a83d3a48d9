"""Calibrating scores by a softmax temperature."""

import numpy as np

from lpcore.checks import Array, Floats


def fit_temperature(outputs: Floats, labels: Array) -> float:
    """The T for which softmax(outputs / T) has the least log loss, with Platt's slightly softened targets."""
    outputs = (outputs - outputs.max(axis=1, keepdims=True)).T.copy()
    doubt = 1 / (len(labels) + 2)
    target = ((1 - doubt) * outputs[labels, np.arange(len(labels))] + doubt * outputs.mean(axis=0)).mean()
    sharpness = 5.0
    for _ in range(20):  # Newton's method, in steps of at most a factor of two
        shares = np.exp(np.maximum(sharpness * outputs, -100))
        shares *= outputs / shares.sum(axis=0)
        means = shares.sum(axis=0)
        curvature = ((shares * outputs).sum(axis=0) - means**2).mean()
        step = (target - means.mean()) / max(curvature, 1e-12)
        before, sharpness = (
            sharpness,
            float(np.clip(sharpness + np.clip(step, -sharpness / 2, sharpness), 0.01, 1e3)),
        )
        if abs(sharpness - before) < 1e-2 * before:
            break
    return 1 / sharpness
