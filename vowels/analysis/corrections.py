"""A reviewer's corrections, applied to the table of measurements."""

import re
from typing import Any

import numpy as np
import pandas as pd

from lpcore.checks import Array, Floats
from vowels.analysis.columns import (
    TableLike,
    column,
    flags,
    formant_titles,
    groups_of,
    is_frequency,
    middle_titles,
    numbers,
    side_table,
    statuses_of,
    with_columns,
    without_normalized,
)
from vowels.analysis.cosines import cosine_terms
from vowels.analysis.outliers import rescored
from vowels.io.cells import Cells, frame_cells
from vowels.io.text import listing
from vowels.schema import FormantColumn, Status, formant_column, header_key

# What is measured besides formants and f0, as `header_key` spells it.
_OTHER_MEASURE = re.compile(
    r"duration|(?:b[1-9]|intensity|(?:predictor|reflection|lar|cepstrum|lsf)[0-9]+)(?:_t?[0-9_]+|_fave)?"
)
# Outside these bounds a frequency was typed in kilohertz, or with a digit too many.
_LOWEST_HERTZ, _HIGHEST_HERTZ = 20, 12_000


def _values(cells: Cells, name: str) -> Floats:
    values = cells.numbers(name)
    formant = formant_column(name)
    if formant and is_frequency(formant):
        wrong = (values < _LOWEST_HERTZ) | (values > _HIGHEST_HERTZ)
        if wrong.any():
            raise cells.fault(int(wrong.argmax()), f"{name} is {values[wrong][0]:g}, and must be in hertz")
    return values


def read_corrections(corrections: TableLike) -> pd.DataFrame:
    """Read and check a table of corrections.

    Parameters
    ----------
    corrections : path or DataFrame
        See `apply_corrections`.

    Returns
    -------
    DataFrame
        A row for each token: `token` as text, the measured columns as floats, and `reject` as booleans.
    """
    cells = side_table(corrections, "the corrections", ["token", "reject"])
    measured = [
        name for name in cells.columns if formant_column(name) or _OTHER_MEASURE.fullmatch(header_key(name))
    ]
    if "token" not in cells.columns or not (measured or "reject" in cells.columns):
        raise ValueError(
            f"{cells.name} needs a column 'token', and 'reject' or measured columns such as F2_50; "
            f"it has {listing(cells.columns)}"
        )
    read = pd.DataFrame({"token": cells.text("token"), **{name: _values(cells, name) for name in measured}})
    read["reject"] = flags(cells, "reject") if "reject" in cells.columns else False
    nameless = read["token"].isna() & (read["reject"] | read[measured].notna().any(axis=1))
    if nameless.any():
        raise cells.fault(int(nameless.argmax()), "a correction with no token")

    # Several rows may correct one token, as when two files were joined, if they do not contradict each other.
    by_token = read.groupby("token", sort=False)
    for name in measured:
        clash = read[name].notna() & (by_token[name].transform("first") != read[name])
        if clash.any():
            row = int(clash.argmax())
            raise cells.fault(row, f"a second, different {name} for the token {read['token'][row]!r}")
    return by_token.agg({**dict.fromkeys(measured, "first"), "reject": "any"}).reset_index()


def _rows(table: pd.DataFrame, tokens: pd.Series) -> Array:
    """For each row of the table, the row of its correction, or -1."""
    ids = frame_cells(column(table, "token", "applying corrections").to_frame(), "the table").text("token")
    rows = pd.Index(tokens, dtype=object).get_indexer(pd.Index(ids, dtype=object))
    matches = np.bincount(rows[rows >= 0], minlength=len(tokens))
    if (matches > 1).any():
        raise ValueError(
            f"the table has several rows for the token {tokens[matches > 1].iloc[0]!r}; "
            "correct a table with a row for each token"
        )
    if gone := tokens[matches == 0].tolist():
        raise ValueError(
            f"the corrections name tokens that are gone ({len(gone):,}): {listing(gone, 5)}. Their labels or "
            "files have changed since the review; delete those rows, or review the tokens again"
        )
    return rows


def _title(table: pd.DataFrame, name: str) -> Any:
    """The table's column that a column of the corrections means, however either is spelled."""
    for title in table.columns:
        if (formant_column(title) or header_key(title)) == (formant_column(name) or header_key(name)):
            return title
    raise ValueError(
        f"the corrections give {name}, which the table does not have; measure at the reviewed points"
    )


def _follow_tracks(table: pd.DataFrame, changed: dict[Any, Array]) -> dict[Any, Floats]:
    """The cosine terms, made again for the tracks that have changed. A term that was itself given stays."""
    titles = formant_titles(table.columns)
    updated = {}
    for number in {formant.number for formant in titles}:
        own = sorted((key for key in titles if key.number == number), key=lambda key: key.place or 0)
        slices = [titles[key] for key in own if key.kind == "slice"]
        terms = [int(key.place or 0) for key in own if key.kind == "dct"]
        if not terms or not changed.keys() & slices:
            continue
        rows = np.any([changed[title] for title in slices if title in changed], axis=0)
        tracks = np.column_stack([numbers(table, title)[rows] for title in slices])
        made = np.full((len(table), terms[-1] + 1), np.nan)
        made[rows] = cosine_terms(tracks, terms[-1] + 1).round(6)
        for term in terms:
            title = titles[FormantColumn(number, "dct", term)]
            stale = rows & ~changed[title] if title in changed else rows
            updated[title] = np.where(stale, made[:, term], numbers(table, title))
    return updated


def _statuses(table: pd.DataFrame, changed: dict[Any, Array], rejected: Array) -> Array:
    """A row that had failed becomes ok when the reviewer has given both F1 and F2 at the vowel's middle."""
    status = statuses_of(table)
    middle = middle_titles(formant_titles(table.columns))[:2]
    if middle and changed.keys() & middle:
        codes, reasons = groups_of(status)
        chosen = [str(reason).startswith((Status.EXCLUDED, Status.REJECTED)) for reason in reasons]
        left_out = np.array([*chosen, False])[codes]
        given = np.any([changed[title] for title in middle if title in changed], axis=0)
        complete = np.all([np.isfinite(numbers(table, title)) for title in middle], axis=0)
        status[given & complete & ~left_out] = Status.OK.value
    status[rejected] = Status.REJECTED.value
    return status


def apply_corrections(table: pd.DataFrame, corrections: TableLike) -> pd.DataFrame:
    """Put a reviewer's values into a table of measurements, and mark the tokens that they rejected.

    Parameters
    ----------
    table : DataFrame
        A row for each token, with its id in `token`.
    corrections : path or DataFrame
        `token`; any measured columns, such as `F2_50` in hertz, where an empty cell changes nothing; and
        `reject`, true or false. Other columns are notes. A token that the table lacks raises ValueError.

    Returns
    -------
    DataFrame
        The same rows, with `corrected` true where a value has changed. A rejected row keeps its values and
        says so in `status`. A row that had failed becomes ok once it has F1 and F2 at the vowel's middle.
        Cosine terms and `outlier` follow the new values, and normalised columns are left out as outdated.

    Examples
    --------
    >>> table = pd.DataFrame({"token": ["a", "b"], "F1_50": [310.0, 700.0], "F2_50": [900.0, 1200.0]})
    >>> fixes = pd.DataFrame({"token": ["a", "b"], "F2_50": [2300, None], "reject": [False, True]})
    >>> apply_corrections(table, fixes)
      token  F1_50   F2_50  corrected              status
    0     a  310.0  2300.0       True                  ok
    1     b  700.0  1200.0      False  rejected in review
    """
    given = read_corrections(corrections)
    rows = _rows(table, given.pop("token"))
    rejected = np.append(given.pop("reject").to_numpy(bool), False)[rows]

    values, changed = {}, {}
    for name in given.columns:
        new = np.append(numbers(given, name), np.nan)[rows]
        if np.isnan(new).all():
            continue
        title = _title(table, name)
        old = numbers(table, title)
        # A spreadsheet that saves a copy of the table may move a last digit, which is no correction.
        changed[title] = ~np.isnan(new) & ~np.isclose(new, old, rtol=1e-12, atol=0)
        values[title] = np.where(changed[title], new, old)
    result = with_columns(table, values)
    result = with_columns(result, _follow_tracks(result, changed))

    corrected = np.any([np.zeros(len(table), bool), *changed.values()], axis=0)
    if corrected.any() or rejected.any():
        result = without_normalized(result, "they stand on values that are now corrected")
    if "corrected" in table:
        corrected |= flags(frame_cells(table[["corrected"]], "the table"), "corrected")
    return rescored(
        with_columns(result, {"corrected": corrected, "status": _statuses(result, changed, rejected)})
    )
