"""A cascade of poles and zeros that move."""

import numba
import numpy as np

from lpcore.checks import Array, Floats
from tools.tracker.recording import NOMINAL_RATE

HOP = 32  # samples between changes of the filters


def quadratics(frequencies: Floats, bandwidths: Floats) -> Floats:
    """(..., 2): b and c of the factor 1 - b / z + c / z² that has each pair of roots."""
    radius = np.exp(np.float32(-np.pi / NOMINAL_RATE) * bandwidths.astype(np.float32))
    cosine = np.cos(np.float32(2 * np.pi / NOMINAL_RATE) * frequencies.astype(np.float32))
    return np.stack([2 * radius * cosine, radius**2], axis=-1).astype(float)


@numba.njit(fastmath={"contract"})
def cascade(source: Floats, poles: Floats, zeros: Floats, token: Array, damping: Floats) -> Floats:
    """Filter by quadratics (steps, n, 2) that change every HOP samples. Each has a gain of 1 at 0 Hz.

    token: (steps,), where a change starts the filters afresh. damping: for each sample, the hertz that are
    added to the bandwidth of F1, the first pole after those that go with the zeros.
    """
    out = np.empty(len(source))
    inputs, outputs = np.zeros((zeros.shape[1], 2)), np.zeros((poles.shape[1], 2))
    for step in range(len(poles)):
        if token[step] != token[step - 1]:  # the old state would ring loudly in the new filters
            inputs[:], outputs[:] = 0, 0
        gains = 1 / (1 - zeros[step, :, 0] + zeros[step, :, 1])
        for n in range(step * HOP, (step + 1) * HOP):
            x = source[n]
            for i in range(zeros.shape[1]):
                y = gains[i] * (x - zeros[step, i, 0] * inputs[i, 0] + zeros[step, i, 1] * inputs[i, 1])
                inputs[i, 1], inputs[i, 0], x = inputs[i, 0], x, y
            for i in range(poles.shape[1]):
                shrink = 1 - np.pi / NOMINAL_RATE * damping[n] if i == zeros.shape[1] else 1.0
                b, c = poles[step, i, 0] * shrink, poles[step, i, 1] * shrink**2
                x = (1 - b + c) * x + (b * outputs[i, 0] - c * outputs[i, 1])
                outputs[i, 1], outputs[i, 0] = outputs[i, 0], x
            out[n] = x
    return out
