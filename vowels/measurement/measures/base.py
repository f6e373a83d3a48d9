"""What a measure is: a step where the audio is read, and a step in the calling process."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from lpcore.checks import Array, Floats
from vowels.corpus import Clip
from vowels.measurement.settings import Settings

FORMANTS = 3

# Arrays by name, with a row for each token.
Arrays = dict[str, Array]


class Gathered(NamedTuple):
    """All that `on_clips` returned for some whole speakers' tokens.

    arrays: NaN or 0 for failed tokens, and empty if all failed. status: (tokens,); a measure may write to it.
    speakers: (tokens,), missing where unknown. There are no labels: no measure may depend on them.
    """

    arrays: Arrays
    status: Array
    speakers: pd.Series

    def get(self, name: str, *shape: int) -> Floats:
        """The array (tokens, *shape) of this name, even if every token failed."""
        return self.arrays[name] if self.arrays else np.full((len(self.status), *shape), np.nan)


class Measured(NamedTuple):
    """A measure's columns.

    along: groups of arrays (tokens, shares), under names such as `F1{}`, where `{}` stands for the place.
        A group's columns are written place by place: F1_20, F2_20, F1_50, F2_50.
    whole: arrays (tokens,) by the names of their columns.
    """

    along: list[Arrays]
    whole: Arrays


class Measure(NamedTuple):
    """names: a regular expression for how its columns at a place begin, such as `F1` of F1_50.

    wanted: whether these settings ask for it.
    on_clips: the work on clips at one rate, whose samples may be int16. It runs on threads or other machines.
    finish: from the arrays of all clips to columns.
    lowest_rate: in hertz. Tokens of recordings below it get a status.
    """

    names: str
    wanted: Callable[[Settings], bool]
    on_clips: Callable[[Settings, list[Clip]], Arrays]
    finish: Callable[[Settings, Gathered], Measured]
    lowest_rate: Callable[[Settings], float] = lambda _: 0


def by_clip(clips: list[Clip], rows: Array) -> list[Array]:
    """An array with a row for each token of these clips, as a view for each clip."""
    views, first = [], 0
    for clip in clips:
        views.append(rows[first : first + len(clip.rows)])
        first += len(clip.rows)
    return views


def times_at(clips: list[Clip], shares: Floats) -> list[Floats]:
    """For each clip, (tokens, shares) in seconds from the start of its signal."""
    starts, ends = np.concatenate([clip.spans for clip in clips]).T[..., None]
    return by_clip(clips, starts + shares * (ends - starts))


def numbered(name: str, values: Floats) -> Arrays:
    """A group from values (tokens, shares, n): the name `F#{}` gives `F1{}` to `Fn{}`."""
    return {name.replace("#", str(slot + 1)): values[:, :, slot] for slot in range(values.shape[2])}
