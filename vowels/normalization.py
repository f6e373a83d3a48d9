"""Vowel normalisation: formants with the speaker's size taken out, for arrays and for tables."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lpcore.checks import real_array
from vowels.analysis.columns import (
    Groups,
    TableLike,
    check_column,
    column,
    formant_titles,
    groups_of,
    long_tokens,
    numbers,
    role_title,
    usable_rows,
)
from vowels.analysis.normalization import methods
from vowels.analysis.normalization.methods import find_method, normalized_title, reads_labels
from vowels.analysis.normalization.scaling import Options, normalize_columns
from vowels.analysis.normalization.terms import normalized_terms, rebuilt_tracks
from vowels.corpus.tables import HEADERS
from vowels.io.tables import read_table
from vowels.io.text import counted, listing
from vowels.schema import FormantColumn, Status

__all__ = ["METHODS", "needs_labels", "normalize", "normalize_table"]

METHODS = tuple(methods.METHODS)


def needs_labels(method: str, average: str = "tokens") -> bool:
    """Whether a method reads the vowel labels, so that it must not prepare features for predicting them.

    Parameters
    ----------
    method : str
        One of `METHODS`. Any other name raises ValueError.
    average : "tokens" or "vowels"
        What a speaker's statistics are taken over.

    Returns
    -------
    bool
    """
    return reads_labels(find_method(method), average)


def _groups(values: Any, name: str, tokens: int) -> Groups:
    if np.shape(values) != (tokens,):
        raise ValueError(f"{name} must have shape ({tokens},), one for each token, not {np.shape(values)}")
    return groups_of(values)


def _one_speaker(tokens: int) -> Groups:
    return Groups(np.zeros(tokens, np.intp), [""])


def normalize(
    formants: ArrayLike | TableLike,
    method: str = "lobanov",
    *,
    speakers: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    average: str = "tokens",
    min_tokens: int | None = None,
    min_vowels: int = 3,
    corners: Sequence[Any] | None = None,
    return_status: bool = False,
) -> Any:
    """Normalise formants speaker by speaker.

    Parameters
    ----------
    formants : (tokens, formants) or (tokens, points, formants) array
        In hertz, from F1 up; NaN or 0 where missing. Statistics are taken over all points together.
        A table's path, or a DataFrame with a column `speaker`, goes to `normalize_table`.
    method : str
        One of `METHODS`.
    speakers : (tokens,) array, optional
        None takes all tokens as one speaker's.
    labels : (tokens,) array, optional
        The vowels. See `needs_labels`.
    average : "tokens" or "vowels"
        Take a speaker's statistics over their tokens, or over the means of their vowels.
    min_tokens : int, optional
        A speaker with fewer gets NaN. None is 8, or down to 3 where no speaker has many more.
    min_vowels : int
        So does a speaker with fewer different labels, or whose tokens lie on one side of the vowel space.
        1 turns both checks off.
    corners : (label, label), optional
        For "watt-fabricius", the labels of [i] and [a]. None takes each speaker's extreme vowel means.
    return_status : bool
        Whether to return the statuses too.

    Returns
    -------
    values : array
        Of the same shape, except that the last axis is F1, F2 for "watt-fabricius" and Z3 - Z1, Z3 - Z2,
        Z2 - Z1 for "bark-difference". For a table, the table with its new columns.
    status : (tokens,) array of str
        With `return_status`: "ok", or why the token's speaker could not be normalised.

    Warns
    -----
    UserWarning
        Without `return_status`, if a speaker could not be normalised.

    Examples
    --------
    >>> normalize([[300, 2300], [750, 1200], [330, 900]], "lobanov").round(2).tolist()
    [[-0.64, 1.13], [1.15, -0.36], [-0.52, -0.77]]
    """
    if isinstance(formants, str | os.PathLike) or (
        isinstance(formants, pd.DataFrame) and "speaker" in formants
    ):
        if speakers is not None or labels is not None or return_status:
            raise ValueError(
                "speakers=, labels= and return_status= are for arrays; a table has its own columns"
            )
        return normalize_table(
            formants, method, average=average, min_tokens=min_tokens, min_vowels=min_vowels, corners=corners
        )
    chosen, array = find_method(method), real_array(formants, "formants")
    if array.ndim not in (2, 3) or 0 in array.shape[1:]:
        raise ValueError(
            f"formants must have shape (tokens, formants) or (tokens, points, formants), not {array.shape}"
        )
    cube = array[:, None] if array.ndim == 2 else array
    tokens, points, _ = cube.shape
    columns = {
        FormantColumn(index + 1, "point", point): cube[:, point, index]
        for point, index in np.ndindex(cube.shape[1:])
    }
    who = _one_speaker(tokens) if speakers is None else _groups(speakers, "speakers", tokens)
    vowels = None if labels is None else _groups(labels, "labels", tokens)
    result = normalize_columns(
        columns, chosen, who, vowels, Options(average, min_tokens, min_vowels, corners)
    )
    values = np.stack(list(result.columns.values()), axis=1)
    values = values.reshape(*array.shape[:-1], len(result.columns) // points)
    if return_status:
        return values, np.asarray(result.status_of(who.codes), object)
    if reasons := [status for status in result.statuses[:-1] if status != Status.OK and tokens]:
        warnings.warn(f"{counted(len(reasons), 'speaker')} got NaN: {listing(reasons, 3)}", stacklevel=2)
    return values


def _chosen_titles(table: pd.DataFrame, columns: Sequence[str] | None) -> dict[FormantColumn, Any]:
    titles = formant_titles(table.columns.tolist() if columns is None else columns)
    for title in () if columns is None else columns:
        if title not in titles.values():
            raise ValueError(f"column {title!r} is not named like F1 or F1_50, so its formant is unknown")
    if not titles:
        raise ValueError(f"no column is named like F1 or F1_50; the table has {listing(table.columns)}")
    for title in titles.values():
        check_column(table, title, "normalisation")
    return titles


def _speakers(table: pd.DataFrame, speaker: str | None) -> Groups:
    if speaker is None:
        return _one_speaker(len(table))
    title = role_title(table, speaker)
    if title not in table:
        raise ValueError(
            f"there is no column named {speaker!r} among {listing(table.columns, 12)}; name one with "
            "speaker=, which is None if all rows are one speaker's"
        )
    return groups_of(column(table, title, "normalisation"))


def normalize_table(
    table: TableLike,
    method: str = "lobanov",
    *,
    speaker: str | None = "speaker",
    label: str | None = "label",
    columns: Sequence[str] | None = None,
    average: str = "tokens",
    min_tokens: int | None = None,
    min_vowels: int = 3,
    corners: Sequence[Any] | None = None,
    strict: bool = False,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Add normalised formants to a table: F1_50 gives F1_50_lobanov, and `F1 (Hz)` gives F1_lobanov.

    Parameters
    ----------
    table : DataFrame or path
        Formants in hertz; NaN or 0 where missing. A row for each token, or a long table with `token` and
        `point`. Rows whose `status` is not ok stay out of the statistics and get no values.
    method : str
        One of `METHODS`. "bark-difference" adds Z3_Z1_50, Z3_Z2_50 and Z2_Z1_50.
    speaker, label : str
        Column names. speaker=None takes all rows as one speaker's. Labels, if the table has them, show
        whether a speaker has enough vowels; they enter the values only as `needs_labels` says.
    columns : sequence of str, optional
        The formant columns to use. None takes all that are named like F1, F1_50, F1_t01 or F1_dct0.
    average : "tokens" or "vowels"
        Take a speaker's statistics over their tokens, or over the means of their vowels.
    min_tokens : int, optional
        A speaker with fewer gets NaN. None is 8, or down to 3 where no speaker has many more.
    min_vowels : int
        So does a speaker with fewer different labels, or whose tokens lie on one side of the vowel space.
        1 turns both checks off.
    corners : (label, label), optional
        For "watt-fabricius", the labels of [i] and [a]. None takes each speaker's extreme vowel means.
    strict : bool
        Judge each speaker by their own tokens alone, never by how they compare with the table's other
        speakers. For a model's input, which may be a single speaker with no labels.
    sheet : str, optional
        The sheet to read from a workbook.

    Returns
    -------
    DataFrame
        The same rows with the new columns, and `normalization_status`: "ok", or why the row has no values.

    Examples
    --------
    >>> table = pd.DataFrame({"speaker": "ann", "F1": [300, 750, 330], "F2": [2300, 1200, 900]})
    >>> normalize_table(table, "nearey1").round(2)
      speaker   F1    F2  F1_nearey1  F2_nearey1 normalization_status
    0     ann  300  2300       -0.34        0.53                   ok
    1     ann  750  1200        0.58       -0.12                   ok
    2     ann  330   900       -0.24       -0.41                   ok
    """
    chosen = find_method(method)
    if not isinstance(table, pd.DataFrame):
        table = read_table(
            table, sheet=sheet, text=[name for name in (speaker, label, *HEADERS["speaker"]) if name]
        )
    titles = _chosen_titles(table, columns)
    hertz = rebuilt_tracks({key: numbers(table, title) for key, title in titles.items()}, chosen)
    if not hertz:
        raise ValueError("cosine terms can be normalised only from F1_dct0 on, and in hertz")
    speakers = _one_speaker(len(table)) if chosen.scaling is None else _speakers(table, speaker)
    labels = None
    label = label and role_title(table, label)
    if reads_labels(chosen, average) or (label in table and chosen.scaling is not None):
        labels = groups_of(column(table, label, chosen.name))

    usable = usable_rows(table)
    if not usable.all():
        hertz = {key: np.where(usable, values, np.nan) for key, values in hertz.items()}
    tokens = long_tokens(table)
    rows_per_token = len(table) / len(tokens.names) if tokens and tokens.names else 1
    options = Options(average, min_tokens, min_vowels, corners, strict, rows_per_token)
    result = normalize_columns(hertz, chosen, speakers, labels, options)

    added: dict[str, Any] = {
        normalized_title(key, titles, chosen): values
        for key, values in normalized_terms(result.columns, titles).items()
    }
    result.statuses.append(Status.NOT_NORMALIZED.because("the row's status is not ok"))
    added["normalization_status"] = result.status_of(
        speakers.codes if usable.all() else np.where(usable, speakers.codes, -1)
    )
    again = [title for title in added if title in table]
    kept = table.drop(columns=again) if again else table
    # A few columns are added as they are. Many are copied into one block, or pandas would warn of fragments.
    return pd.concat([kept, pd.DataFrame(added, index=table.index, copy=len(added) > 20)], axis=1)
