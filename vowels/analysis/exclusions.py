"""Tokens that a study leaves out. They keep their rows and values, with the reason in `status`."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from lpcore import checks
from lpcore.checks import Array
from lpcore.files import StrPath
from vowels.analysis.columns import (
    column,
    flags,
    groups_of,
    numbers,
    statuses_of,
    usable_rows,
    with_columns,
    without_normalized,
)
from vowels.analysis.outliers import rescored
from vowels.io.cells import frame_cells
from vowels.io.text import decode
from vowels.schema import Status

# No study asks for vowels of over a second, so a greater limit was meant in milliseconds.
_LONGEST_LIMIT = 1.0


def _comparable(word: object) -> str:
    """A word without its case, and with one kind of accent and of apostrophe."""
    return unicodedata.normalize("NFC", str(word)).strip().casefold().replace("’", "'")


def read_words(words: StrPath | Iterable[str]) -> list[str]:
    """The words of a list.

    Parameters
    ----------
    words : path or iterable of str
        A text file with the words on lines of their own or between commas; or the words themselves.

    Returns
    -------
    list of str
    """
    if not isinstance(words, str | os.PathLike):
        return list(words)
    try:
        text = decode(Path(words).read_bytes())
    except ValueError as error:
        raise ValueError(f"{words}: {error}") from None
    return [word for cell in re.split(r"[\r\n\t,;]", text) if (word := cell.strip(' "'))]


def check_min_duration(min_duration: float) -> float:
    """The limit in seconds, or ValueError."""
    return checks.number(min_duration, "min_duration= (in seconds, such as 0.05)", 0, _LONGEST_LIMIT)


def _shorter(table: pd.DataFrame, limit: float) -> Array:
    if "duration" in table or not {"start", "end"} <= set(table.columns):
        durations = numbers(column(table, "duration", "min_duration=").to_frame(), "duration")
    else:
        durations = numbers(table, "end") - numbers(table, "start")
    if (durations > 10 * _LONGEST_LIMIT).sum() > len(durations) / 2:
        raise ValueError("min_duration= needs durations in seconds, and the table's look like milliseconds")
    return durations.round(9) < limit  # 1.15 - 1.1 is a little under 0.05


def _overlapping(table: pd.DataFrame) -> Array:
    overlap = column(table, "overlap", "excluding overlaps")
    if overlap.dtype.kind in "biuf":
        return numbers(table, "overlap") > 0
    return flags(frame_cells(overlap.to_frame(), "the table"), "overlap")


def _listed(table: pd.DataFrame, words: Iterable[str]) -> Array:
    unwanted = set(map(_comparable, words))
    codes, spoken = groups_of(column(table, "word", "excluding words"))
    return np.array([*(_comparable(word) in unwanted for word in spoken), False])[codes]


def exclude(
    table: pd.DataFrame,
    *,
    min_duration: float | None = None,
    overlaps: bool = False,
    words: StrPath | Iterable[str] | None = None,
) -> pd.DataFrame:
    """Mark tokens as excluded, so that normalisation, summaries and charts pass them over.

    Parameters
    ----------
    table : DataFrame
        A table of measurements.
    min_duration : float, optional
        Exclude tokens whose `duration` is under this many seconds.
    overlaps : bool
        Exclude tokens whose `overlap` says that another speaker was talking.
    words : path or iterable of str, optional
        Exclude tokens whose `word` is in this list, in any case. See `read_words`.

    Returns
    -------
    DataFrame
        The same rows and measurements. Those that were ok and are excluded have the first reason that
        applies in `status`. `outlier` is scored again, and normalised columns are left out as outdated.

    Examples
    --------
    >>> table = pd.DataFrame({"word": ["The", "cat", "sat"], "duration": [0.06, 0.12, 0.03]})
    >>> exclude(table, min_duration=0.05, words=["the"])["status"].tolist()
    ['excluded: the word is on the list', 'ok', 'excluded: shorter than 0.05 s']
    """
    reasons = {}
    if min_duration is not None:
        limit = check_min_duration(min_duration)
        reasons[f"shorter than {limit:g} s"] = _shorter(table, limit)
    if overlaps:
        reasons["overlaps another speaker"] = _overlapping(table)
    if words is not None:
        reasons["the word is on the list"] = _listed(table, read_words(words))

    status, usable = statuses_of(table), usable_rows(table)
    kept = usable.copy()
    for reason, applies in reasons.items():
        status[kept & applies] = Status.EXCLUDED.because(reason)
        kept &= ~applies
    result = with_columns(table, {"status": status})
    if (kept == usable).all():
        return result
    return rescored(without_normalized(result, "they stand on tokens that are now excluded"))
