"""Speaker adaptation: how far a voice lies from the training voices, judged from its unlabelled tokens.

Subtracting a speaker's mean is right only if they said the usual mix of vowels. So the mix is estimated from
a first pass and its effect is taken out, and a speaker with too few different vowels is left alone.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from lpcore.checks import Array, Floats

_FEWEST_TOKENS = 6
# The effective number of vowels that a speaker needs, as a share of that in training. It is less for those
# with many tokens, whose mean is surer and whose rare vowels a weak first pass never names.
_LEAST_VARIETY, _LEAST_VARIETY_OF_MANY, _MANY_TOKENS = 0.6, 0.5, 50


def group_sums(values: Floats, groups: Array, count: int) -> Floats:
    """The sums (count, columns) of the rows (rows, columns) in each group."""
    return np.column_stack([np.bincount(groups, column, count) for column in values.T])


def group_means(values: Floats, groups: Array, count: int, fewest: int = 1) -> Floats:
    """Means that skip NaN. One that stands on fewer than `fewest` values is shrunk towards 0."""
    present = ~np.isnan(values)
    counts = (
        np.bincount(groups, minlength=count)[:, None] if present.all() else group_sums(present, groups, count)
    )
    return group_sums(np.where(present, values, 0), groups, count) / np.maximum(counts, fewest)


def _variety(shares: Floats) -> Floats:
    return np.exp(entr(shares).sum(axis=-1))


class Adapter(NamedTuple):
    """The training speakers' class means (classes, features), standardised, and class shares (classes,)."""

    means: Floats
    shares: Floats

    def offsets(self, values: Floats, speakers: Array, probabilities: Floats) -> tuple[Floats, Array]:
        """What to subtract from values (tokens, features), and which tokens (tokens,) have enough to go on.

        speakers: (tokens,) numbers, -1 where unknown. probabilities: (tokens, classes) from a first pass.
        """
        who, classes = speakers + 1, len(self.shares)
        sizes = np.bincount(who)
        count, n = len(sizes), np.maximum(sizes, 1)[:, None]
        said = np.bincount(who * classes + probabilities.argmax(axis=1), minlength=count * classes)
        variety = _variety(said.reshape(count, classes) / n)
        needed = np.where(sizes < _MANY_TOKENS, _LEAST_VARIETY, _LEAST_VARIETY_OF_MANY) * _variety(
            self.shares
        )
        enough = (sizes >= _FEWEST_TOKENS) & (variety > np.maximum(1.5, needed))
        enough[0] = False

        expected = probabilities @ self.means
        imbalance = group_sums(expected, who, count) / n - self.shares @ self.means
        # A first pass that errs would confirm itself, so an imbalance that its own uncertainty and one sure
        # mistake between neighbouring vowels could explain is not believed (a James-Stein estimate).
        lengths = np.vecdot(self.means, self.means)
        gaps = lengths[:, None] + lengths - 2 * self.means @ self.means.T
        mistake = np.sort(gaps)[:, 1].mean()
        uncertainty = np.bincount(who, probabilities @ lengths - np.vecdot(expected, expected))
        noise = (uncertainty + mistake) / n[:, 0] ** 2
        doubted = noise / np.maximum(np.vecdot(imbalance, imbalance), noise + np.finfo(float).tiny)
        offsets = group_means(values - expected, who, count, _FEWEST_TOKENS) + doubted[:, None] * imbalance
        return (offsets * enough[:, None])[who], enough[who]
