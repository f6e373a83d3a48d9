"""The measures' arrays, named as the columns of the wide table."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.analysis.cosines import cosine_terms
from vowels.corpus import Walk
from vowels.execution.planning import MEAN
from vowels.measurement import fave
from vowels.measurement.measures.base import FORMANTS, Arrays, Measured
from vowels.measurement.settings import Settings
from vowels.schema import FormantColumn, Status

# A millionth of a hertz is far below any meaning, and short numbers make tables smaller and quicker.
_DECIMALS, _TIME_DECIMALS = 6, 9
_FREQUENCIES = [f"F{number}{{}}" for number in range(1, FORMANTS + 1)]


def _at_places(groups: Iterable[Arrays], places: dict[str, Any]) -> Arrays:
    """places: for each ending of a name, the index of its place, which may differ from token to token."""
    columns = {}
    for group in groups:
        for suffix, place in places.items():
            for name, values in group.items():
                rows = np.arange(len(values)) if np.ndim(place) else slice(None)
                columns[name.format(suffix)] = values[rows, place]
    return columns


def _track_columns(settings: Settings, groups: list[Arrays], frequencies: Arrays) -> Arrays:
    places = {suffix: settings.first_slice + index for index, suffix in enumerate(settings.slice_suffixes)}
    columns = _at_places(groups if settings.long else [frequencies], places)
    if settings.dct:
        terms = {
            name: cosine_terms(values[:, settings.first_slice :], settings.dct)
            for name, values in frequencies.items()
        }
        columns |= _at_places(
            [terms], {FormantColumn(1, "dct", term).suffix: term for term in range(settings.dct)}
        )
    return columns


def _channels(walked: Walk) -> Any:
    """Each token's channel, missing where none was read."""
    if (walked.channels == MEAN).any():
        names = walked.channels.astype(str).astype(object)
        names[walked.channels < 1] = None
        names[walked.channels == MEAN] = "mean"
        return names
    return pd.arrays.IntegerArray(walked.channels, walked.channels < 1)


def named_columns(settings: Settings, tokens: pd.DataFrame, walked: Walk, measured: list[Measured]) -> Arrays:
    """The columns of some tokens. Those with no formants at all get their status."""
    groups = [group for measure in measured for group in measure.along]
    along = {name: values for group in groups for name, values in group.items()}
    frequencies = {name: along[name] for name in _FREQUENCIES}
    starts, ends = walked.spans.T
    durations = ends - starts

    places: dict[str, int | Array] = {suffix: index for index, suffix in enumerate(settings.point_suffixes)}
    columns: Arrays = {}
    if settings.fave:
        choices = slice(len(settings.points), settings.first_slice)
        chosen = fave.choose_places(tokens, along["F1{}"][:, choices], along["intensity{}"][:, choices])
        places = {"": len(settings.points) + chosen, **places}
        columns = {"time": starts + fave.SHARES[chosen] * durations}
    columns |= _at_places(groups, places)
    columns["duration"] = durations
    for measure in measured:
        columns |= measure.whole
    columns |= _track_columns(settings, groups, frequencies)

    no_formants = np.all([np.isnan(values).all(axis=1) for values in frequencies.values()], axis=0)
    walked.status[walked.ok & no_formants] = Status.NO_FORMANTS.value
    failed = ~walked.ok
    for name, values in columns.items():
        decimals = _TIME_DECIMALS if name == "duration" else _DECIMALS
        columns[name] = np.where(failed, np.nan, values).astype(float, copy=False).round(decimals)
    place_in_audio = {"channel": _channels(walked), "audio_offset": walked.offsets.round(_TIME_DECIMALS)}
    return {"start": starts, "end": ends, **columns, **place_in_audio, "status": walked.status}
