"""A table's cells under their headers, and its columns as text or as numbers, however people spelled them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.io.text import one_spelling

_UNDEFINED = "--undefined--"  # Praat's missing value
_MISSING = frozenset(["", _UNDEFINED, "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "–", "—", "."])
_BOOLEANS = {"True": True, "TRUE": True, "False": False, "FALSE": False, "": None}
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
# 2,280 and 2.280: thousands, or a fraction?
_AMBIGUOUS = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
# 1.234,5 and 1 234 567: groups of thousands, then perhaps another mark and a fraction.
_THOUSANDS = re.compile(
    r"[-+]?[1-9][0-9]{0,2}([.,'’ \xa0\u202f])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?"
)
_CODE = re.compile(r"\+|-?0[0-9]|-?[0-9]{16}|[0-9]+[eE][0-9]")  # 007 and 1e5 are names, not quantities
_SAMPLE_ROWS = 1000


def cell_text(value: object) -> str:
    """A cell as text, which is empty for a missing value. A whole float has no `.0`."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None or value is pd.NA else str(value).strip()


def _as_number(text: str) -> float | None:
    """The number that a text spells with any decimal mark, minus sign and marks between thousands."""
    text = text.replace("−", "-")
    if (match := _THOUSANDS.fullmatch(text)) and not _AMBIGUOUS.fullmatch(text):
        text = text.replace(match[1], "")
    text = text.replace(",", ".")
    return float(text) if _NUMBER.fullmatch(text) else None


def words_among(row: Iterable[object]) -> list[str]:
    """The filled cells of a row that are not numbers."""
    return [text for text in map(cell_text, row) if text and _as_number(text) is None]


class _Distinct(NamedTuple):
    """A column as `texts[codes]`, so that each text is looked at once. The last text is the empty one."""

    codes: Array
    texts: list[str]


class Cells:
    """The body of a table under its header's names. Its index holds each row's line number.

    foreign_mark: the mark that may stand between thousands here, given how the columns are separated.
    """

    def __init__(self, name: str, frame: pd.DataFrame, foreign_mark: str = ",") -> None:
        self.name, self.frame, self.foreign_mark = name, frame, foreign_mark

    @property
    def columns(self) -> list[str]:
        return self.frame.columns.tolist()

    def fault(self, row: int, cause: str) -> ValueError:
        """The error to raise for this row, which names the file and the line."""
        return ValueError(f"{self.name}, line {self.frame.index[row]}: {cause}")

    def check_names(self) -> None:
        """Refuse two columns of one name."""
        if len(twice := self.frame.columns[self.frame.columns.duplicated()]):
            raise ValueError(f"{self.name} has two columns named {twice[0]!r}")

    def without(self, lines: Sequence[int]) -> "Cells":
        return Cells(self.name, self.frame.drop(lines), self.foreign_mark)

    def _distinct(self, column: str) -> _Distinct:
        try:
            codes, values = pd.factorize(self.frame[column])
        except TypeError:  # lists or records, from Parquet or a DataFrame
            codes, values = pd.factorize(self.frame[column].map(str, na_action="ignore"))
        return _Distinct(codes, [*map(cell_text, values.tolist()), ""])

    def _is_numeric(self, column: str) -> bool:
        return self.frame[column].dtype.kind in "iuf"

    def text(self, column: str) -> Array:
        """A column as text, with None for empty cells. NA and 007 stay as they are."""
        return _as_text(self._distinct(column))

    def matches(self, column: str, pattern: re.Pattern[str]) -> Array:
        """Which cells of a column are text that the pattern matches in full."""
        if self._is_numeric(column):
            return np.zeros(len(self.frame), bool)
        codes, texts = self._distinct(column)
        return np.array([bool(pattern.fullmatch(text)) for text in texts])[codes]

    def numbers(self, column: str, *, small: bool = False) -> Array:
        """A column as float64, NaN where missing. small: 1,234 can only be a decimal fraction."""
        if self._is_numeric(column):
            values = self.frame[column].to_numpy(float, copy=True, na_value=np.nan)
        else:
            distinct = self._distinct(column)
            values = self._parse(column, distinct, small)[distinct.codes]
        if (infinite := np.isinf(values)).any():
            raise self.fault(int(infinite.argmax()), f"{column} is infinite")
        return values

    def readable_numbers(self, column: str) -> Array:
        """A column as float64, with NaN for whatever is not a finite number."""
        if self._is_numeric(column):
            values = self.frame[column].to_numpy(float, na_value=np.nan)
        else:
            codes, texts = self._distinct(column)
            values = np.array(list(map(_as_number, texts)), float)[codes]
        return np.where(np.isfinite(values), values, np.nan)

    def _parse(self, column: str, distinct: _Distinct, small: bool) -> Array:
        """The number of each distinct text."""
        codes, texts = distinct

        def fault(text: str, cause: str) -> ValueError:
            row = int((codes == texts.index(text)).argmax())
            return self.fault(row, f"{column} is {text[:40]!r}, {cause}")

        joined = "".join(texts)
        if not small and self.foreign_mark in joined:
            marked = [text for text in texts if self.foreign_mark in text]
            if all(map(_AMBIGUOUS.fullmatch, marked)) and not self._has_decimals(self.foreign_mark):
                raise fault(
                    marked[0], "which may be thousands or a fraction; save it without thousands marks"
                )
        if "_" not in joined:  # which float() would skip
            with suppress(ValueError):
                return np.array([text or "nan" for text in texts], dtype=float)
        values = np.full(len(texts), np.nan)
        for index, text in enumerate(texts):
            if text.lower() not in _MISSING:
                if (number := _as_number(text)) is None:
                    raise fault(text, "which is not a number")
                values[index] = number
        return values

    def _has_decimals(self, mark: str) -> bool:
        """Whether some number near the top can only be read with this as its decimal mark."""
        sample = self.frame.head(_SAMPLE_ROWS).to_numpy().flat
        texts = (cell.strip() for cell in sample if isinstance(cell, str))
        return any(
            mark in text and not _AMBIGUOUS.fullmatch(text) and _NUMBER.fullmatch(text.replace(mark, "."))
            for text in texts
        )

    def carried(self, column: str) -> Any:
        """A column of unknown meaning: numbers or booleans if that loses nothing, else text."""
        if self.frame[column].dtype.kind in "iufbM":
            return self.frame[column].array
        codes, texts = distinct = self._distinct(column)
        if any(texts) and all(text in _BOOLEANS for text in texts):
            return pd.array([_BOOLEANS[text] for text in texts], dtype="boolean")[codes]
        try:
            values = self._parse(column, distinct, small=False)
        except ValueError:
            return _as_text(distinct)
        finite = values[np.isfinite(values)]
        # Codes such as 1.1 and 1.10 would become one number. 500 and 500.0, or 0 and -0, are one anyway.
        spelled = (
            text for text, missing in zip(texts, np.isnan(values).tolist(), strict=True) if not missing
        )
        spellings = {"0" if text == "-0.0" else text.removesuffix(".0") for text in spelled}
        if not spellings or len(np.unique(finite)) < len(spellings) or any(map(_CODE.match, spellings)):
            return _as_text(distinct)
        whole = "." not in "".join(texts) and (finite % 1 == 0).all() and abs(finite).max() < 1e15
        return pd.array(values[codes], dtype="Int64") if whole else values[codes]


def _as_text(distinct: _Distinct) -> Array:
    texts = [None if text in ("", _UNDEFINED) else text for text in one_spelling(distinct.texts)]
    return np.array(texts, dtype=object)[distinct.codes]


def frame_cells(frame: pd.DataFrame, name: str) -> Cells:
    """A DataFrame's cells, with its rows counted from 1. A named index is a column like any other."""
    if levels := [level for level in frame.index.names if level is not None and level not in frame]:
        frame = frame.reset_index(levels)
    return Cells(name, frame.set_axis(range(1, len(frame) + 1)).rename(columns=cell_text))
