"""Hillenbrand's words, their hand-edited formants, and how a tracker is scored against them."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import soundfile

import lpcore

RATE = 16_000
POINTS = np.array([0.2, 0.5, 0.8])
CEILINGS = {"man": 5000, "woman": 5500, "boy": 6500, "girl": 6500}


def load(data):
    folder = data / "hillenbrand"
    table = pd.read_csv(folder / "tokens.csv").merge(pd.read_csv(folder / "reference.csv"), on="file")
    spans = table[["start", "end"]].to_numpy()
    return SimpleNamespace(
        table=table,
        signals=[soundfile.read(folder / file)[0] for file in table.file],
        spans=np.round(spans * RATE).astype(int),
        times=spans[:, :1] + POINTS * np.diff(spans),
        reference=table[[f"F{k}_{at}" for at in (20, 50, 80) for k in (1, 2, 3)]]
        .to_numpy(float)
        .reshape(-1, 3, 3),
    )


def errors(found, reference):
    """The share of values that are missing or more than 10% off, and the mean error in hertz."""
    known = np.isfinite(reference)
    miss = abs(found - reference)[known]
    return np.mean(~(miss <= 0.1 * reference[known])), np.nanmean(miss)


def by_group(words):
    """F1 to F3 with the ceiling that a phonetician would set for men, women and children."""
    rows = zip(words.signals, words.times, words.table.group, strict=True)
    return np.array(
        [lpcore.formants(x, RATE, times=t, ceiling=CEILINGS[g]).frequencies[:, :3] for x, t, g in rows]
    )


def candidates(words):
    return lpcore.formant_candidates(words.signals, RATE, words.spans[:, None])
