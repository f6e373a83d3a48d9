"""The methods of normalisation, found through one table.

All but the Bark differences give (value - centre) * scale, where the value is a formant in hertz or its
logarithm. So a method is a function from the speakers' statistics to their centres and scales.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from lpcore.checks import Floats, choice
from vowels.analysis.normalization.statistics import Statistics, nanmean
from vowels.schema import FormantColumn

# The mean log formant of the speakers in the Atlas of North American English (Labov, Ash & Boberg 2006).
_ATLAS_LOG_MEAN = 6.896874
# Syrdal & Gopal (1986): the formants whose distances in Bark are taken.
BARK_PAIRS = (3, 1), (3, 2), (2, 1)
_UNIT = re.compile(r"[\W_]+hz\W*$", re.IGNORECASE)


class Scaling(NamedTuple):
    """Each broadcasts to (formants, speakers), and is NaN where a speaker cannot be normalised."""

    centre: Floats | float = 0.0
    scale: Floats | float = 1.0


def bark(hertz: Floats) -> Floats:
    """Traunmüller (1990), without the constant -0.53, which cancels in a difference."""
    return 26.81 * hertz / (1960 + hertz)


def _log_size(means: Floats) -> Floats:
    """The mean over formants. One that a speaker lacks is taken to lie where it does for the others."""
    present = np.isfinite(means)
    complete = present[present.any(axis=1)].all(axis=0)
    typical = nanmean(means[:, complete] if complete.any() else means, 1)
    return nanmean(means - typical[:, None], 0) + nanmean(typical, 0)


def _log_centre(speakers: Statistics) -> Scaling:
    return Scaling(speakers.mean, 1 / np.log(10))


def _lobanov(speakers: Statistics) -> Scaling:
    return Scaling(speakers.mean, np.where(speakers.deviation > 0, 1 / speakers.deviation, np.nan))


def _nearey1(speakers: Statistics) -> Scaling:
    return Scaling(speakers.mean)


def _nearey2(speakers: Statistics) -> Scaling:
    return Scaling(_log_size(speakers.mean))


def _labov(speakers: Statistics) -> Scaling:
    return Scaling(scale=np.exp(_ATLAS_LOG_MEAN - _log_size(speakers.mean[:2])))


def _watt_fabricius(speakers: Statistics) -> Scaling:
    """Divide by the centroid of a triangle: [i], [a], and a corner whose F1 and F2 are both [i]'s F1."""
    has_both = np.isfinite(speakers.vowel_means[:2]).all(axis=0)
    f1, f2 = np.where(has_both, speakers.vowel_means[:2], np.nan)  # each (speakers, labels)
    if speakers.corners is None:
        f1_i, f2_i = np.fmin.reduce(f1, axis=1), np.fmax.reduce(f2, axis=1)
        a = np.where(has_both, f1, -np.inf).argmax(axis=1)
    else:
        i, a = speakers.corners
        f1_i, f2_i = f1[:, i], f2[:, i]
    everyone = np.arange(len(f1))
    centroid = np.array([2 * f1_i + f1[everyone, a], f2_i + f2[everyone, a] + f1_i]) / 3
    possible = (has_both.sum(axis=1) > 1) & np.isfinite(speakers.mean[:2])
    return Scaling(scale=np.where(possible, 1 / centroid, np.nan))


def _delta_f(speakers: Statistics) -> Scaling:
    """Johnson (2020): a uniform tube has formant k at (k - 1/2) times the spacing of its formants."""
    places = np.arange(len(speakers.mean)) + 0.5
    return Scaling(scale=1 / nanmean(speakers.mean / places[:, None], 0))


class Method(NamedTuple):
    """A row of the table of methods.

    scaling: None for the Bark differences, which need no speakers.
    log_statistics, log_values: whether the statistics, and the values that are scaled, are logarithms.
    formants: how many it needs, from F1 up.
    corners: whether it looks for corner vowels among the labels. It then gives only F1 and F2.
    """

    name: str
    scaling: Callable[[Statistics], Scaling] | None
    log_statistics: bool = False
    log_values: bool = False
    formants: int = 1
    corners: bool = False


METHODS = {
    method.name: method
    for method in (
        Method("log-centre", _log_centre, log_statistics=True, log_values=True),
        Method("lobanov", _lobanov),
        Method("nearey1", _nearey1, log_statistics=True, log_values=True),
        Method("nearey2", _nearey2, log_statistics=True, log_values=True),
        Method("labov", _labov, log_statistics=True, formants=2),
        Method("watt-fabricius", _watt_fabricius, formants=2, corners=True),
        Method("bark-difference", None, formants=3),
        Method("delta-f", _delta_f),
    )
}


def find_method(name: str) -> Method:
    """The method of this name. Case, spaces and punctuation do not matter."""
    typed = re.sub(r"[\W_]", "", str(name).lower()).replace("center", "centre").replace("δ", "delta")
    spelled = next((known for known in METHODS if known.replace("-", "") == typed), name)
    return choice(spelled, "the normalisation method", METHODS)


def reads_labels(method: Method, average: str) -> bool:
    """Whether the labels have a part in the normalised values."""
    by_vowel = choice(average, "average", {"tokens": False, "vowels": True})
    return method.corners or (by_vowel and method.scaling is not None)


def normalized_title(key: FormantColumn, titles: Mapping[FormantColumn, Any], method: Method) -> str:
    """What a method calls its result for one of these columns. Bark differences count through BARK_PAIRS."""
    if method.scaling is None:
        high, low = BARK_PAIRS[key.number - 1]
        return f"Z{high}_Z{low}{key.suffix}"
    return f"{_UNIT.sub('', titles[key].strip())}_{method.name.replace('-', '_')}"
