"""Praat's `Formant: Track`, and its input, as arrays."""

import numpy as np

from tests.twins.praat import call, parselmouth


def table(formant, slots):
    """Every frame's frequencies and bandwidths, (frames, slots) each."""
    rows = call(formant, "Down to Table", False, False, 6, False, 3, False, 12, True)
    text = call(rows, "List", False).replace("--undefined--", "nan")
    values = np.loadtxt(text.splitlines()[1:], ndmin=2)
    return values[:, : 2 * slots : 2], values[:, 1 : 2 * slots : 2]


def candidates(signal, rate, slots):
    formant = parselmouth.Sound(signal, rate).to_formant_burg(0.005, slots, 5000)
    return formant, *table(formant, slots)


def track(formant, references, costs=(1, 1, 1)):
    return call(formant, "Track", len(references), *references, *[4950] * (5 - len(references)), *costs)
