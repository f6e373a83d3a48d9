"""A table of measurements as a reviewer needs it: its tokens, their audio, and its formants by place."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lpcore.checks import Array, Floats
from lpcore.files import StrPath
from vowels.analysis.columns import flags, formant_titles, long_tokens, measurements, statuses_of
from vowels.corpus import Source, SourceLike, read_source, token_ids
from vowels.io.cells import frame_cells
from vowels.measurement.measures.base import FORMANTS
from vowels.schema import FormantColumn, Status


class Place(NamedTuple):
    """Formants that were measured together.

    share: how far into the vowel, from 0 to 1; None where the table's `time` says, as for FAVE's points.
    titles: the columns of F1 to F3, None where the table lacks one. in_track: a slice, and not a point.
    """

    share: float | None
    titles: tuple[str | None, ...]
    in_track: bool


def read_measured(table: SourceLike, audio_folder: StrPath | None, sheet: str | None) -> Source:
    """The table's tokens, with the columns `file`, `start` and `end`, and at least one place."""
    source = read_source(table, sheet=sheet)
    tokens = source.tokens
    if not places(tokens):
        raise ValueError("there are no formants such as F1_50 here; give a table that `measure` wrote")
    if not {"file", "start", "end"} <= set(tokens.columns):
        raise ValueError("the table needs the columns file, start and end, as `measure` writes them")
    if long_tokens(tokens) is not None:
        raise ValueError(
            "this is a long table; give one with a row for each token (its corrections serve both)"
        )
    if audio_folder is None:
        return source
    folder = Path(audio_folder).absolute()
    # Ids stand on the audio. If the table has none, they were just made without it.
    spans = tokens["file"], tokens["start"], tokens["end"]
    if (tokens["token"] == token_ids(source.root, *spans)).all():
        tokens = tokens.assign(token=token_ids(folder, *spans))
    return replace(source, tokens=tokens.assign(audio_folder=str(folder)))


def places(tokens: pd.DataFrame) -> list[Place]:
    """The points, and then the slices of a track, each in order of time."""
    titles = formant_titles(tokens.columns)
    wheres = {(column.kind, column.place) for column in titles if column.kind != "dct"}
    slices = max((place or 0 for kind, place in wheres if kind == "slice"), default=0)
    found = []
    for kind, place in wheres:
        if place is None:
            share = None if "time" in tokens else 0.5
        elif kind == "slice":
            share = (place - 0.5) / slices
        else:
            share = place / 100
        own = tuple(titles.get(FormantColumn(number + 1, kind, place)) for number in range(FORMANTS))
        if any(own):
            found.append(Place(share, own, kind == "slice"))
    return sorted(found, key=lambda place: (place.in_track, place.share or 0))


def shares(tokens: pd.DataFrame, where: list[Place]) -> Floats:
    """(tokens, places): how far into its token each place lies."""
    result = np.empty((len(tokens), len(where)))
    for index, place in enumerate(where):
        if place.share is None:
            own = (tokens["time"] - tokens["start"]) / (tokens["end"] - tokens["start"])
            result[:, index] = own.fillna(0.5).clip(0, 1)
        else:
            result[:, index] = place.share
    return result


def frequencies(tokens: pd.DataFrame, where: list[Place]) -> Floats:
    """(tokens, places, FORMANTS) in hertz."""
    result = np.full((len(tokens), len(where), FORMANTS), np.nan)
    for index, place in enumerate(where):
        for number, title in enumerate(place.titles):
            if title is not None:
                result[:, index, number] = measurements(tokens, title)
    return result


def is_corrected(tokens: pd.DataFrame) -> Array:
    if "corrected" not in tokens:
        return np.zeros(len(tokens), bool)
    return flags(frame_cells(tokens[["corrected"]], "the table"), "corrected")


def applied_corrections(tokens: pd.DataFrame, where: list[Place]) -> pd.DataFrame:
    """Corrections, as `read_corrections` gives them, that would restore an earlier round's work.

    The table does not say which of a corrected row's values were changed, so all its formants are given.
    """
    corrected, rejected = is_corrected(tokens), statuses_of(tokens) == Status.REJECTED.value
    titles = [title for place in where for title in place.titles if title is not None]
    rows = corrected | rejected
    settled = tokens[rows]
    hertz = {title: np.where(corrected[rows], measurements(settled, title), np.nan) for title in titles}
    return pd.DataFrame({"token": settled["token"].to_numpy(), **hertz, "reject": rejected[rows]})


def texts(tokens: pd.DataFrame, name: str) -> list[str]:
    """A column as text, which is empty where the column or a value is missing."""
    if name not in tokens:
        return [""] * len(tokens)
    return ["" if pd.isna(value) else str(value) for value in tokens[name].tolist()]
