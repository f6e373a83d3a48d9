"""Speaker adaptation: how far a voice lies from the training voices, judged from its unlabelled tokens.

A token is taken to be its vowel's mean, plus its speaker's offset, plus noise. Averaged over a speaker:

    the speaker's mean = the usual mean + offset + imbalance

The imbalance comes from saying another mix of vowels than the training speakers did. Plain centring takes it
for part of the voice, and so spoils a speaker who said mostly [i]. Here a first pass, without adaptation,
estimates the mix, and the imbalance is taken out. That pass makes mistakes, which would then confirm
themselves; so only as much imbalance is believed as its mistakes could not explain. A speaker with too few
tokens or too few different vowels is left alone.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from lpcore.checks import Array, Floats
from lpcore.groups import group_moments

# These limits are where adapting stopped paying on subsets of Hillenbrand's speakers' words.
_FEWEST_TOKENS = 6
_FEWEST_VOWELS = 1.5
# The variety that a speaker needs, as a share of that in training. It is less for those with many tokens,
# whose mean is surer and whose rare vowels a weak first pass never names.
_LEAST_VARIETY, _LEAST_VARIETY_OF_MANY, _MANY_TOKENS = 0.6, 0.5, 50


def group_means(values: Floats, groups: Array, count: int, fewest: int = 1) -> Floats:
    """Means (count, columns) that skip NaN. One of fewer than `fewest` values is shrunk towards 0."""
    moments = group_moments(values.T, groups, count)
    return np.ascontiguousarray((np.nan_to_num(moments.mean) * np.minimum(moments.size / fewest, 1)).T)


def _variety(shares: Floats) -> Floats:
    """The effective number of vowels in a mix (..., classes): k if k of them are equally common."""
    return np.exp(entr(shares).sum(axis=-1))


class Offsets(NamedTuple):
    """What to subtract from each token (tokens, features), and which tokens (tokens,) are adapted at all."""

    values: Floats
    adapted: Array


class Adapter(NamedTuple):
    """The training speakers' class means (classes, features), standardised, and class shares (classes,)."""

    means: Floats
    shares: Floats

    def offsets(self, values: Floats, speakers: Array, probabilities: Floats) -> Offsets:
        """The offset of each token's speaker.

        values: (tokens, features), standardised. speakers: (tokens,) numbers, -1 where unknown.
        probabilities: (tokens, classes) from a first pass.
        """
        groups = speakers + 1  # group 0 holds the tokens of unknown speakers
        sizes = np.bincount(groups)
        adapted = self._said_enough(groups, sizes, probabilities.argmax(axis=1))
        adapted[0] = False

        # What each token would be in the mouth of the average speaker.
        expected = probabilities @ self.means
        imbalance = group_means(expected, groups, len(sizes)) - self.shares @ self.means
        # The James-Stein rule: an estimate of squared length L, whose error has the expected squared length
        # E, is best shrunk by the share E / L. That share of the imbalance goes back into the offset.
        error = self._imbalance_error(groups, sizes, probabilities, expected)
        doubted = error / np.maximum(np.vecdot(imbalance, imbalance), error + np.finfo(float).tiny)
        offsets = group_means(values - expected, groups, len(sizes), _FEWEST_TOKENS)
        offsets += doubted[:, None] * imbalance
        offsets[~adapted] = 0
        return Offsets(offsets[groups], adapted[groups])

    def _said_enough(self, groups: Array, sizes: Array, vowels: Array) -> Array:
        """Which speakers have enough tokens, of enough different vowels."""
        classes = len(self.shares)
        said = np.bincount(groups * classes + vowels, minlength=len(sizes) * classes).reshape(-1, classes)
        variety = _variety(said / np.maximum(sizes, 1)[:, None])
        share = np.where(sizes < _MANY_TOKENS, _LEAST_VARIETY, _LEAST_VARIETY_OF_MANY)
        needed = np.maximum(_FEWEST_VOWELS, share * _variety(self.shares))
        return (sizes >= _FEWEST_TOKENS) & (variety > needed)

    def _imbalance_error(
        self, groups: Array, sizes: Array, probabilities: Floats, expected: Floats
    ) -> Floats:
        """The expected squared error of each speaker's imbalance.

        It has two parts: the first pass's own uncertainty, which is the variance of each token's class mean
        under its probabilities; and one mistake that it was sure of, between neighbouring vowels.
        """
        squared_lengths = np.vecdot(self.means, self.means)
        variances = probabilities @ squared_lengths - np.vecdot(expected, expected)
        squared_distances = squared_lengths[:, None] + squared_lengths - 2 * self.means @ self.means.T
        one_mistake = np.sort(squared_distances)[:, 1].mean()
        return (np.bincount(groups, variances) + one_mistake) / np.maximum(sizes, 1) ** 2
