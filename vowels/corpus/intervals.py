"""The tiers of all recordings end to end, so that the work on them is done once, on arrays."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.corpus.labels.base import Tier
from vowels.io.text import one_spelling


class Intervals:
    """For each interval: its `tier`'s index, `starts` and `ends` in seconds, and `codes` into `names`."""

    def __init__(self, tiers: Sequence[Tier]) -> None:
        self.tier_count = len(tiers)
        self.tier = np.repeat(np.arange(len(tiers)), [len(tier.labels) for tier in tiers])
        count = len(self.tier)
        self.starts = np.fromiter(chain.from_iterable(tier.starts for tier in tiers), float, count)
        self.ends = np.fromiter(chain.from_iterable(tier.ends for tier in tiers), float, count)
        labels = np.fromiter(chain.from_iterable(tier.labels for tier in tiers), object, count)
        self.codes, names = pd.factorize(labels)
        self.names = one_spelling(name.strip() for name in names)

    def count_by_tier(self, counted_names: Array) -> Array:
        """How many intervals of each tier have one of the names that this mask picks."""
        return np.bincount(self.tier[counted_names[self.codes]], minlength=self.tier_count)


def pick(values: Array, indices: Array, missing: object = -1) -> Array:
    """values[indices], with `missing` for an index just outside them: -1 or their length."""
    return np.append(values, np.array([missing]))[indices]


def as_text(names: Iterable[str | None], codes: Array) -> Array:
    """names[codes], with None for an empty name and for the code -1."""
    return np.array([*(name or None for name in names), None], dtype=object)[codes]
