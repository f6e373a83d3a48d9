"""How far two vowels of one speaker overlap, from the means and covariances of their clouds in a plane."""

from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.groups import group_moments, group_sums

# A cloud whose F1 and F2 correlate more closely than this, as 1 - r², lies on a line.
_FLAT = 1e-10


class Clouds(NamedTuple):
    """size (groups,), mean (groups, 2), and scatter (groups, 2, 2): summed products about the mean."""

    size: Floats
    mean: Floats
    scatter: Floats

    @property
    def has_area(self) -> Array:
        """Which clouds have three tokens or more, not all on a line."""
        variances = self.scatter[:, 0, 0] * self.scatter[:, 1, 1]
        return (self.size > 2) & (np.linalg.det(self.scatter) > _FLAT * variances)

    def take(self, groups: Array) -> "Clouds":
        return Clouds(self.size[groups], self.mean[groups], self.scatter[groups])


def clouds(points: Floats, groups: Array, count: int) -> Clouds:
    """The cloud of each group's points (tokens, 2), none of which is missing."""
    moments = group_moments(points.T, groups, count)
    centred = points - moments.mean.T[groups]
    products = (centred[:, :, None] * centred[:, None, :]).reshape(-1, 4)
    return Clouds(moments.size[0], moments.mean.T, group_sums(products, groups, count).reshape(-1, 2, 2))


def _squared_distance(first: Clouds, second: Clouds, metric: Floats) -> Floats:
    """Mahalanobis's, between the means."""
    gap = first.mean - second.mean
    return np.vecdot(gap, np.linalg.solve(metric, gap[:, :, None])[:, :, 0])


def pillai(first: Clouds, second: Clouds) -> tuple[Floats, Floats]:
    """Pillai's trace of a one-way MANOVA, from 0 (merged) to 1 (distinct), and its p-value.

    With two groups, the scatter between them over that within has one eigenvalue, and the trace is
    eigenvalue / (1 + eigenvalue). Its F test has 2 and n - 3 degrees of freedom, whose tail is a power.
    """
    size = first.size + second.size
    weight = first.size * second.size / size
    eigenvalue = weight * _squared_distance(first, second, first.scatter + second.scatter)
    return eigenvalue / (1 + eigenvalue), (1 + eigenvalue) ** -((size - 3) / 2)


def bhattacharyya_distance(first: Clouds, second: Clouds) -> Floats:
    """Between normal distributions with the clouds' means and covariances (divisor n - 1)."""
    one, other = (cloud.scatter / (cloud.size - 1)[:, None, None] for cloud in (first, second))
    both = (one + other) / 2
    shapes = np.linalg.det(both) / np.sqrt(np.linalg.det(one) * np.linalg.det(other))
    return _squared_distance(first, second, both) / 8 + np.log(shapes) / 2
