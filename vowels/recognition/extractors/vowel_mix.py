"""Whether a speaker said about the same mix of vowels as the speakers that a model was trained on.

Normalisation takes a speaker's mean and spread for their voice. If they said mostly [i], or only the corner
vowels, every token lands in the wrong place, and the model is sure of a wrong answer. Without labels there
are two signs of that, and a speaker is refused only for both:

- log(F2 / F1), which runs from open back vowels to close front ones, has another mean or spread. So it has
  for an unusual voice.
- The standardised tokens fill the chart in another shape. So they do in another dialect.
"""

from itertools import product
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from classifiers import State
from lpcore.checks import Array, Floats
from vowels.schema import formant_column

# The shape is the density of the tokens at these places, in standard deviations of F1 and F2.
_PLACES, _BLUR = list(product(range(-2, 3), repeat=2)), 0.5
# These limits part Peterson & Barney's and Hillenbrand's speakers from subsets of their vowels. The spread
# may be narrower by more than it may be wider, as it is in quick speech.
_MEAN_ROOM, _NARROWEST, _WIDEST, _LEAST_RADIUS = 0.18, 0.7, 1.3, 0.17
_USUAL_SPEAKERS = 0.99  # the share of the training speakers whose shapes lie within the radius
_FEWEST_SPEAKERS = 3


def speaker_mixes(table: pd.DataFrame, speakers: pd.Series) -> pd.DataFrame:
    """A row for each speaker with F1 and F2: the mean and deviation of log(F2 / F1), and then the shape."""

    def hertz(number: int) -> pd.Series:
        columns = {name: formant_column(name) for name in table.columns}
        own = [
            name for name, each in columns.items() if each and each.number == number and each.kind != "dct"
        ]
        return table[own].where(table[own] > 0).mean(axis=1).astype(float)

    formants = pd.DataFrame({"F1": hertz(1), "F2": hertz(2)})[speakers.notna()].dropna()
    who = speakers.loc[formants.index].astype("category")  # grouped many times over
    voices = formants.groupby(who, observed=True)
    z = (formants - voices.transform("mean")) / voices.transform("std")
    ratios = np.log(formants["F2"] / formants["F1"]).groupby(who, observed=True)
    closeness = (np.exp(-((z["F1"] - f1) ** 2 + (z["F2"] - f2) ** 2) / (2 * _BLUR**2)) for f1, f2 in _PLACES)
    shape = [each.groupby(who, observed=True).mean() for each in closeness]
    return pd.concat([ratios.mean(), ratios.std(), *shape], axis=1).dropna()


class UsualMix(NamedTuple):
    """The median of the training speakers' mixes, and how far from its shape theirs lie."""

    mix: Floats
    radius: float

    @classmethod
    def of(cls, mixes: pd.DataFrame) -> Self | None:
        """From `speaker_mixes`; None if the speakers are too few to tell."""
        if len(mixes) < _FEWEST_SPEAKERS:
            return None
        median = np.median(mixes, axis=0)
        distances = np.linalg.norm((mixes.to_numpy() - median)[:, 2:], axis=1)
        return cls(
            median, max(_LEAST_RADIUS, float(np.quantile(distances, _USUAL_SPEAKERS, method="higher")))
        )

    @classmethod
    def restore(cls, state: State) -> Self:
        """From the entries of a file that are named as its fields."""
        return cls(state.array("mix", (2 + len(_PLACES),)), float(state.array("radius", (), low=0)))

    def excludes(self, mixes: pd.DataFrame) -> Array:
        """Which of these speakers show both signs."""
        (mean, spread), (usual_mean, usual_spread) = mixes.to_numpy().T[:2], self.mix[:2]
        other_spread = (spread < _NARROWEST * usual_spread) | (spread > _WIDEST * usual_spread)
        other_shape = np.linalg.norm((mixes.to_numpy() - self.mix)[:, 2:], axis=1) > self.radius
        return ((np.abs(mean - usual_mean) > _MEAN_ROOM) | other_spread) & other_shape
