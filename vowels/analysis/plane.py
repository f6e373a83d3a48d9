"""Where each token lies in the plane of F1 and F2, for summaries and charts."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lpcore.checks import Array, Floats
from vowels.analysis.columns import (
    formant_titles,
    is_normalized,
    long_tokens,
    measurements,
    middle_titles,
    numbers,
    statuses_of,
    usable_rows,
)
from vowels.analysis.normalization.methods import METHODS, Method, normalized_title
from vowels.io.text import listing
from vowels.schema import FormantColumn, Status, formant_column, point_name

# A long table's point becomes a column if this share of the tokens have it. FAVE's differs by token.
_COMMON = 0.9
# A long table's column as what was measured, and what was then made of it: F1 and _lobanov.
_STEM = re.compile(r"([Ff][0-9]|Z[0-9]_Z[0-9])(.*)")


class Plane(NamedTuple):
    """The titles of the two columns at the vowel's middle, and of the two at each place along its path."""

    middle: Sequence[Any]
    path: Sequence[Sequence[Any]]
    method: Method | None = None

    def points(self, table: pd.DataFrame) -> Floats:
        """(tokens, 2)"""
        return np.column_stack([measurements(table, title) for title in self.middle])

    def paths(self, table: pd.DataFrame) -> Floats:
        """(tokens, places, 2)"""
        columns = [measurements(table, title) for place in self.path for title in place]
        return np.column_stack(columns).reshape(len(table), len(self.path), 2)


def widened(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each token. A long table's F1 and F1_lobanov become F1_50 and F1_50_lobanov, and so on."""
    tokens = long_tokens(table)
    if tokens is None:
        return table
    count, points = len(tokens.names), numbers(table, "point")
    shares, sizes = np.unique(points[tokens.known & np.isfinite(points)], return_counts=True)
    if not len(shares) or shares[0] < 0 or shares[-1] > 1:
        raise ValueError("a long table's `point` must be a share of the vowel, from 0 to 1")
    rows = {
        share: np.flatnonzero((points == share) & tokens.known) for share in shares[sizes >= _COMMON * count]
    }

    along, stems = {}, {}
    for title in table.columns:
        formant = formant_column(title)
        if formant and formant.kind == "plain":
            stems[title] = formant.name, ""
        elif is_normalized(title) and "_dct" not in title and (match := _STEM.fullmatch(title)):
            stems[title] = match[1], match[2]
    for title, (stem, ending) in stems.items():
        for share, at in rows.items():
            values = along[f"{stem}_{point_name(share)}{ending}"] = np.full(count, np.nan)
            values[tokens.codes[at]] = numbers(table, title)[at]
    first_rows = np.unique(tokens.codes, return_index=True)[1][:count]
    whole = table.drop(columns=[*stems, "point", "time"], errors="ignore").take(first_rows)
    return pd.concat([whole.reset_index(drop=True), pd.DataFrame(along)], axis=1)


def widened_features(table: pd.DataFrame, features: Sequence[str]) -> list[str]:
    """A source's features as `widened` has named them. Empty if they are a long table's plain formants."""
    if all(name in table for name in features):
        return list(features)
    middle = middle_titles(formant_titles(table.columns))
    if not middle or not all(map(is_normalized, features)):
        return []
    suffix = middle[0].removeprefix("F1")
    return [_STEM.sub(rf"\g<1>{suffix}\g<2>", name) for name in features]


def _path(titles: dict[FormantColumn, Any]) -> list[list[Any]]:
    """F1 and F2 in each slice of the track or, if there is none, at each point."""
    for kind in ("slice", "point"):
        places = sorted(key for key in titles if key.number == 1 and key.kind == kind)
        pairs = [(key, key._replace(number=2)) for key in places]
        path = [[titles[first], titles[second]] for first, second in pairs if second in titles]
        if len(path) > 1:
            return path
    return []


def _normalized_titles(table: pd.DataFrame, method: Method) -> dict[FormantColumn, Any]:
    """The table's columns that this method made of F1 and F2, or in their place."""
    titles = {key: title for key, title in formant_titles(table.columns).items() if key.number <= 2}
    made = {key: normalized_title(key, titles, method) for key in titles}
    return {key: title for key, title in made.items() if title in table}


def find_plane(table: pd.DataFrame, features: Sequence[str] = (), method: Method | None = None) -> Plane:
    """The plane that a method has normalised, or that of the features, or that of the table's formants.

    Features with no F1 and F2 among them must be two, the vertical one first.
    """
    titles = _normalized_titles(table, method) if method else formant_titles(features or table.columns)
    if middle := middle_titles(titles):
        return Plane(middle[:2], _path(titles), method)
    if len(features) != 2 or not all(name in table for name in features):
        there = listing(features or table.columns, 12)
        raise ValueError(f"none of {there} are F1 and F2; name two columns with features=")
    for candidate in METHODS.values():
        titles = _normalized_titles(table, candidate)
        if set(features) <= set(titles.values()):
            return Plane(features, _path(titles), candidate)
    return Plane(features, [])


def row_statuses(table: pd.DataFrame, plane: Plane, values: Floats) -> Array:
    """For each token, "ok" or why its values (tokens, ...) in the plane are not to be used."""
    usable = usable_rows(table)
    status = np.where(usable, Status.OK.value, statuses_of(table))
    lacking = usable & ~np.isfinite(values.reshape(len(table), -1)).all(axis=1)
    status[lacking] = Status.NO_F1_F2.value
    if plane.method and "normalization_status" in table:
        reasons = table["normalization_status"].to_numpy(object)
        unnormalized = lacking & (reasons != Status.OK)
        status[unnormalized] = reasons[unnormalized]
    return status
