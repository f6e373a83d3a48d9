"""What a model learns from."""

from typing import NamedTuple, Self

import numpy as np

from lpcore.checks import Array, Floats, frozen


class Examples(NamedTuple):
    rows: Floats  # (rows, features)
    labels: Array  # (rows,) class indices
    classes: int
    weights: Floats | None = None  # (rows,), above 0
    groups: Array | None = None  # (rows,) integers that name what is held out together

    def take(self, picks: Array) -> Self:
        return self._replace(
            rows=frozen(self.rows[picks]),
            labels=self.labels[picks],
            weights=None if self.weights is None else self.weights[picks],
            groups=None if self.groups is None else self.groups[picks],
        )

    def weighted(self, weights: Floats | None) -> Self:
        """The examples with these weights, less the rows that have none."""
        examples = self._replace(weights=weights)
        return examples if weights is None or weights.all() else examples.take(np.flatnonzero(weights))

    def times_classes(self, factors: Floats) -> Self:
        """With each row's weight multiplied by its class's factor."""
        if (factors == 1).all():
            return self
        return self.weighted(factors[self.labels] * (1 if self.weights is None else self.weights))

    def normalized(self) -> Self:
        """With weights of mean 1, so that their unit does not change the strength of a penalty."""
        return self if self.weights is None else self._replace(weights=self.weights / self.weights.mean())

    def weights_of(self, picks: Array) -> Floats:
        return np.ones(len(picks)) if self.weights is None else self.weights[picks]

    def totals(self) -> Floats:
        """The summed weight of each class."""
        return np.bincount(self.labels, self.weights, self.classes).astype(float)
