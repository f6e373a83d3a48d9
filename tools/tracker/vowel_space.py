"""Which vowels a simulated speaker says: Peterson and Barney's (1952), and any other that can be made."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from lpcore.checks import Floats
from tools.tracker.recording import log_uniform


@cache
def peterson_barney() -> tuple[Floats, Floats]:
    """F1 to F3 (speakers, 20, 3) with each speaker scaled to the men's mean, and the speakers' sizes."""
    table = pd.read_csv(Path(__file__).parents[2] / "vowels/data/peterson_barney.csv")
    logs = np.log(table[["F1", "F2", "F3"]].to_numpy(float)).reshape(-1, 20, 3)
    means = logs.mean(axis=(1, 2))
    sizes = np.exp(means - means[(table["group"] == "man").to_numpy()[::20]].mean())
    return np.exp(logs) / sizes[:, None, None], sizes


def _english(random: Generator, size: float, count: int) -> Floats:
    """Blends of the vowels of a speaker of about this size, as a child's are no mere copy of a man's."""
    speakers, sizes = peterson_barney()
    nearest = abs(np.log(sizes / size) + random.normal(0, 0.1, len(sizes))).argmin()
    vowels = speakers[nearest] * random.lognormal(0, [0.06, 0.03, 0.03])
    one, other = vowels[random.integers(len(vowels), size=(2, count))]
    blend = random.beta(0.4, 2.5, (count, 1))
    return one ** (1 - blend) * other**blend


def _anywhere(random: Generator, count: int) -> Floats:
    f1 = log_uniform(random, 220, 880, count)
    back, front = np.maximum(f1 + 170, 540), 2500 - 1.1 * (f1 - 220)
    f2 = back + (front - back) * random.beta(0.7, 0.8, count)
    f3 = random.uniform(np.maximum(f2 + 200, 2050), np.maximum(f2 + 900, 2850))
    return np.column_stack([f1, f2, f3])


def vowel_targets(random: Generator, size: float, count: int) -> Floats:
    """(count, 3): F1 to F3 of one speaker, on a man's scale. size: that speaker's formants over a man's."""
    foreign = random.random((count, 1)) < random.beta(0.5, 1.2)
    targets = np.where(foreign, _anywhere(random, count), _english(random, size, count))
    return targets * random.lognormal(0, 0.03, (count, 3))
