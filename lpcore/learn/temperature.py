"""Calibrating scores by a softmax temperature."""

import numpy as np

from lpcore.checks import Array, Floats


def fit_temperature(outputs: Floats, labels: Array, weights: Floats | None = None) -> float:
    """The T for which softmax(outputs / T) has the least log loss, with Platt's slightly softened targets.

    Parameters
    ----------
    outputs : (rows, classes) array
    labels : (rows,) class indices
    weights : (rows,) array, optional

    Returns
    -------
    float
        From 0.001 to 100.
    """
    outputs = (outputs - outputs.max(axis=1, keepdims=True)).T.copy()
    share = np.full(len(labels), 1 / len(labels)) if weights is None else weights / weights.sum()
    doubt = 1 / (len(labels) + 2)
    # At the least loss, the output that the softmax expects equals that of the targets.
    target = share @ ((1 - doubt) * outputs[labels, np.arange(len(labels))] + doubt * outputs.mean(axis=0))
    sharpness = 5.0  # 1 / T
    for _ in range(20):  # Newton's method, in steps of at most a factor of two
        terms = np.exp(np.maximum(sharpness * outputs, -100))
        terms *= outputs / terms.sum(axis=0)
        expected = terms.sum(axis=0)
        curvature = share @ ((terms * outputs).sum(axis=0) - expected**2)
        step = np.clip((target - share @ expected) / max(curvature, 1e-12), -sharpness / 2, sharpness)
        before, sharpness = sharpness, float(np.clip(sharpness + step, 0.01, 1e3))
        if abs(sharpness - before) < 1e-2 * before:
            break
    return 1 / sharpness
