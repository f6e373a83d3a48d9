"""Praat itself, through parselmouth, as arrays."""

import numpy as np
import pytest

parselmouth = pytest.importorskip("parselmouth")
call = parselmouth.praat.call


def analysis(signal, rate, *, ceiling=5500, order=10, method="burg", window_length=0.025, step=0.005):
    sound = parselmouth.Sound(signal, rate)
    if method == "burg":
        return sound.to_formant_burg(step, order / 2, ceiling, window_length, 50)
    model = call(sound.resample(2 * ceiling, 50), f"To LPC ({method})", order, window_length, step, 50)
    return call(model, "To Formant")


def query(formant, times, slots=5):
    """Frequencies and bandwidths, (times, slots) each."""
    return [
        np.array([[read(slot + 1, time) for slot in range(slots)] for time in times])
        for read in (formant.get_value_at_time, formant.get_bandwidth_at_time)
    ]
