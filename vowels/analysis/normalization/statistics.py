"""Each speaker's means and deviations."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.groups import group_moments
from vowels.analysis.columns import Groups

# A deviation below this share of the mean is rounding error.
_ROUNDING = 1e-12


class Statistics(NamedTuple):
    """Of formants in hertz, or of their logarithms. The last speaker stands for the rows that have none.

    tokens, mean, deviation: (formants, speakers). The mean is NaN where there is none to rely on.
    vowel_means: (formants, speakers, labels), or empty if the method reads no labels.
    corners: the indices of the labels that the user named as [i] and [a].
    """

    tokens: Floats
    mean: Floats
    deviation: Floats
    vowel_means: Floats = np.empty(0)
    corners: tuple[int, int] | None = None


def nanmean(values: Floats, axis: int) -> Floats:
    """NumPy's, without the warning where every value is missing."""
    return np.nansum(values, axis) / np.isfinite(values).sum(axis)


def token_statistics(by_formant: list[list[Floats]], groups: Array, count: int) -> Statistics:
    """Over each group's tokens, with all the columns (rows,) of one formant taken together."""
    columns = [values for own in by_formant for values in own]
    moments = group_moments(columns, groups, count)
    tokens, mean, deviation = np.zeros((3, len(by_formant), count))
    first = 0
    for formant, own in enumerate(by_formant):
        size, means, scatter = (moment[first : first + len(own)] for moment in moments)
        first += len(own)
        means = np.where(size > 0, means, 0)
        tokens[formant] = size.max(axis=0, initial=0)
        mean[formant] = (size * means).sum(axis=0) / size.sum(axis=0)
        # The scatter of the whole is that within each column, plus that of the columns' means.
        whole = (scatter + size * (means - mean[formant]) ** 2).sum(axis=0)
        deviation[formant] = np.sqrt(whole / (size.sum(axis=0) - 1))
    return Statistics(tokens, mean, np.where(deviation > _ROUNDING * np.abs(mean), deviation, 0))


def vowel_means(by_formant: list[list[Floats]], speakers: Groups, labels: Groups) -> Floats:
    """(formants, speakers, labels), with a last label of NaN for the tokens that have none."""
    count, width = len(speakers.names) + 1, len(labels.names) + 1
    cells = token_statistics(by_formant, speakers.codes * width + labels.codes, count * width)
    means = cells.mean.reshape(-1, count, width)
    means[:, :, -1] = np.nan
    return means


def over_vowels(statistics: Statistics) -> Statistics:
    """With the mean and deviation of the vowel means in place of the tokens', so that each counts once."""
    means = statistics.vowel_means
    mean = nanmean(means, 2)
    scatter = np.nansum((means - mean[:, :, None]) ** 2, axis=2)
    return statistics._replace(mean=mean, deviation=np.sqrt(scatter / (np.isfinite(means).sum(axis=2) - 1)))


def corner_indices(corners: Sequence[Any], labels: Groups) -> tuple[int, int]:
    if len(corners) != 2 or not all(corner in labels.names for corner in corners):
        raise ValueError(f"corners= must be two of the labels {labels.names}, not {corners!r}")
    return labels.names.index(corners[0]), labels.names.index(corners[1])
