"""What a PNN remembers, and all that follows from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lpcore.checks import Array, Floats, frozen
from lpcore.learn.examples import Examples
from lpcore.learn.holdout import sample_every_class
from lpcore.learn.pnn.patterns import Patterns, in_single, lay_out, probabilities
from lpcore.learn.pnn.spread import choose_spread
from lpcore.learn.scaling import column_scaling, per_spread


def thinned(examples: Examples, most: int) -> Examples:
    """So many random rows, and a few of each rare class."""
    rows = np.arange(len(examples.rows))
    return examples.take(sample_every_class(rows, examples.labels, most, np.random.default_rng(0)))


def joined(first: Examples, second: Examples) -> Examples:
    """The rows of both, whose labels and groups are numbered alike. Negative groups stand for none."""
    both = first, second
    weights: Floats | None = None
    if first.weights is not None or second.weights is not None:
        weights = np.concatenate([part.weights_of(np.arange(len(part.rows))) for part in both])
    groups: Array | None = None
    if first.groups is not None or second.groups is not None:
        groups = np.concatenate(
            [np.full(len(part.rows), -1) if part.groups is None else part.groups for part in both]
        )
        groups = np.where(groups < 0, -1 - np.arange(len(groups)), groups)  # each is a group of its own
    labels = np.concatenate([first.labels, second.labels])
    return Examples(np.vstack([first.rows, second.rows]), labels, second.classes, weights, groups)


@dataclass
class Memory:
    """The training rows. The rest is found when first needed, so that adding rows in chunks stays cheap."""

    examples: Examples
    class_factors: Floats
    given_spread: float | None
    standardize: bool

    def _weighted(self) -> Examples:
        return self.examples.times_classes(self.class_factors)

    @cached_property
    def scaling(self) -> Floats:
        return column_scaling(self.examples.rows, self.standardize, self.examples.weights)

    @cached_property
    def spread(self) -> float:
        return self.given_spread or choose_spread(self._weighted(), self.scaling)

    @cached_property
    def patterns(self) -> Patterns:
        return lay_out(self._weighted(), per_spread(self.scaling, self.spread))

    @cached_property
    def _single_patterns(self) -> Patterns:
        return in_single(self.patterns)

    def probabilities(self, X: Array, tolerance: float, single: bool) -> Array:
        """(rows, classes). If single, in float32; rows for which that is too coarse go through float64."""
        if not single:
            return probabilities(self.patterns, X, self.examples.classes, tolerance)
        out = probabilities(self._single_patterns, X, self.examples.classes, tolerance)
        if len(far := np.flatnonzero(np.isnan(out[:, 0]))):
            out[far] = probabilities(self.patterns, frozen(X[far]), self.examples.classes, tolerance)
        return out
