"""A table file as named columns of text, and those columns as numbers, however people saved them."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vowels.extras import require
from vowels.io.text import decode, one_spelling, read_limited

TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")
MOST_TABLE_BYTES = 500_000_000
MOST_CELLS = 50_000_000

_HEAD_ROWS = 30
_HEAD_CHARACTERS = 1 << 20
_UNDEFINED = "--undefined--"
_MISSING = frozenset(["", _UNDEFINED, "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "–", "—", "."])
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_TWO_MARKS = re.compile(
    r"[-+]?[1-9][0-9]{0,2}([.,'’ \xa0\u202f])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?"
)
_CODE = re.compile(r"\+|-?0[0-9]|-?[0-9]{16}|[0-9]+[eE][0-9]")  # 007 and 1e5 are names, not quantities


def _as_text(value: object) -> str:
    if isinstance(value, float):
        return "" if value != value else repr(value).removesuffix(".0")
    return "" if value is None or value is pd.NA else str(value).strip()


def _plain(text: str) -> str:
    """A number's text with a decimal point and no marks between thousands."""
    text = text.replace("−", "-")
    if (match := _TWO_MARKS.fullmatch(text)) and not _GROUPED.fullmatch(text):
        text = text.replace(match[1], "")
    return text.replace(",", ".")


def _words(row: Iterable[object]) -> list[str]:
    return [text for text in map(_as_text, row) if text and not _NUMBER.fullmatch(_plain(text))]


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
        return ValueError(f"{self.name}, line {self.frame.index[row]}: {cause}")

    def _distinct(self, column: str) -> tuple[NDArray[Any], list[str]]:
        try:
            codes, values = pd.factorize(self.frame[column])
        except TypeError:  # lists or records, from Parquet or a DataFrame
            codes, values = pd.factorize(self.frame[column].map(str, na_action="ignore"))
        return codes, [*map(_as_text, values.tolist()), ""]

    def _is_numeric(self, column: str) -> bool:
        return self.frame[column].dtype.kind in "iuf"

    def text(self, column: str) -> NDArray[Any]:
        """A column as text, with None for empty cells. NA and 007 stay as they are."""
        codes, texts = self._distinct(column)
        texts = one_spelling(texts)
        return np.array([None if text in ("", _UNDEFINED) else text for text in texts], dtype=object)[codes]

    def matches(self, column: str, pattern: re.Pattern[str]) -> NDArray[Any]:
        """Which cells of a column are text that the pattern matches in full."""
        if self._is_numeric(column):
            return np.zeros(len(self.frame), bool)
        codes, texts = self._distinct(column)
        return np.array([bool(pattern.fullmatch(text)) for text in texts])[codes]

    def words(self, row: int) -> list[str]:
        """The filled cells of a row that are not numbers."""
        return _words(self.frame.iloc[row])

    def numbers(self, column: str, *, small: bool = False) -> NDArray[Any]:
        """A column as float64, NaN where missing. small: 1,234 can only be a decimal fraction."""
        if self._is_numeric(column):
            values = self.frame[column].to_numpy(float, copy=True, na_value=np.nan)
        else:
            codes, texts = self._distinct(column)
            values = self._parse(column, codes, texts, small)[codes]
        if (infinite := np.isinf(values)).any():
            raise self.fault(int(infinite.argmax()), f"{column} is infinite")
        return values

    def _parse(self, column: str, codes: NDArray[Any], texts: list[str], small: bool) -> NDArray[Any]:
        def fault(text: str, cause: str) -> ValueError:
            return self.fault(
                int((codes == texts.index(text)).argmax()), f"{column} is {text[:40]!r}, {cause}"
            )

        joined = "".join(texts)
        if not small and self.foreign_mark in joined:
            marked = [text for text in texts if self.foreign_mark in text]
            if all(map(_GROUPED.fullmatch, marked)) and not self._has_decimals(self.foreign_mark):
                raise fault(
                    marked[0], "which may be thousands or a fraction; save it without thousands marks"
                )
        if "_" not in joined:  # which float() would skip
            try:
                return np.array([text or "nan" for text in texts], dtype=float)
            except ValueError:
                pass
        values = np.full(len(texts), np.nan)
        for index, text in enumerate(texts):
            if text.lower() not in _MISSING:
                if not _NUMBER.fullmatch(plain := _plain(text)):
                    raise fault(text, "which is not a number")
                values[index] = float(plain)
        return values

    def _has_decimals(self, mark: str) -> bool:
        """Whether some number near the top can only be read with this as its decimal mark."""
        texts = (cell.strip() for cell in self.frame.head(1000).to_numpy().flat if isinstance(cell, str))
        return any(
            mark in text and not _GROUPED.fullmatch(text) and _NUMBER.fullmatch(text.replace(mark, "."))
            for text in texts
        )

    def carried(self, column: str) -> Any:
        """A column of unknown meaning: numbers if that loses nothing, else text."""
        if self.frame[column].dtype.kind in "iufbM":
            return self.frame[column].array
        codes, texts = self._distinct(column)
        try:
            values = self._parse(column, codes, texts, small=False)
        except ValueError:
            return self.text(column)
        present = {text for text, value in zip(texts, values.tolist(), strict=True) if value == value}
        finite = values[np.isfinite(values)]
        if not present or len(np.unique(finite)) < len(present) or any(map(_CODE.match, present)):
            return self.text(column)
        whole = (finite % 1 == 0).all() and abs(finite).max() < 1e15
        return pd.array(values[codes], dtype="Int64") if whole else values[codes]


def _header_score(row: Iterable[object], is_known: Callable[[str], bool]) -> tuple[int, int]:
    words = _words(row)
    return sum(map(is_known, words)), len(words)


def _under_header(name: str, header: Sequence[object], body: pd.DataFrame, foreign_mark: str) -> Cells:
    """Name the columns of a grid of text, and drop its empty rows and its empty unnamed columns."""
    names = [*map(_as_text, header), *[""] * (body.shape[1] - len(header))]
    filled = np.zeros(body.shape[::-1], bool)
    for index, (_, column) in enumerate(body.items()):
        codes, values = pd.factorize(column)
        filled[index] = np.array([*map(bool, map(_as_text, values.tolist())), False])[codes]
    last_named = max((index for index, text in enumerate(names) if text), default=-1)
    if (beyond := filled[last_named + 1 :].any(axis=0)).any():
        raise Cells(name, body).fault(
            int(beyond.argmax()),
            "more cells than the header has names; is there a stray separator or decimal comma?",
        )
    keep = [index for index in range(last_named + 1) if names[index] or filled[index].any()]
    frame = body.take(keep, axis=1).take(np.flatnonzero(filled.any(axis=0)))
    frame.columns = [names[index] or f"unnamed_{index + 1}" for index in keep]
    return Cells(name, frame, foreign_mark)


def _read_text(path: Path, is_known: Callable[[str], bool]) -> Cells:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as file:
        text = decode(read_limited(file, MOST_TABLE_BYTES))
    if "\0" in text:
        raise ValueError("not a table: it holds binary data")
    head = io.StringIO(text[:_HEAD_CHARACTERS], newline="").readlines()
    rows = {
        mark: list(islice(csv.reader(head, delimiter=mark, skipinitialspace=True), _HEAD_ROWS))
        for mark in ",;\t|"
    }
    if not rows[","]:
        raise ValueError("the table is empty")
    mark, top = max(
        ((mark, top) for top in range(_HEAD_ROWS) for mark in rows if top < len(rows[mark])),
        key=lambda place: _header_score(rows[place[0]][place[1]], is_known),
    )
    width = max(map(len, rows[mark])) + 1
    if width * (text.count("\n") + text.count("\r")) > 2 * MOST_CELLS:
        raise ValueError(f"more than the limit of {MOST_CELLS:,} cells")
    grid = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=mark,
        header=None,
        names=range(width),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    grid.index += 1
    return _under_header(str(path), rows[mark][top], grid.iloc[top + 1 :], "." if mark == ";" else ",")


def _read_xlsx(path: Path, is_known: Callable[[str], bool]) -> Cells:
    openpyxl = require("openpyxl", "reading .xlsx")
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_TABLE_BYTES:
            raise ValueError(f"larger than the limit of {MOST_TABLE_BYTES // 1_000_000:,} MB when unpacked")
    with path.open("rb") as file:
        best: tuple[tuple[int, int], int, Any] = (-1, -1), 0, None
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # the size that a sheet claims is often wrong
            for top, row in enumerate(islice(sheet.values, _HEAD_ROWS)):
                if sheet.sheet_state == "visible" and (score := _header_score(row, is_known)) > best[0]:
                    best = score, top, sheet
        _, top, sheet = best
        if sheet is None:
            raise ValueError("the table is empty")
        unescape = openpyxl.utils.escape.unescape
        rows, width = {}, 1
        for line, row in enumerate(islice(sheet.values, top, 1 << 20), top + 1):
            if row:
                rows[line] = [unescape(cell) if isinstance(cell, str) else cell for cell in row]
            if len(rows) * (width := max(width, len(row))) > MOST_CELLS:
                raise ValueError(f"more than the limit of {MOST_CELLS:,} cells")
    grid = pd.DataFrame(list(rows.values()), index=list(rows), dtype=object)
    return _under_header(str(path), rows[top + 1], grid.iloc[1:], ",")


def _read_parquet(path: Path) -> Cells:
    require("pyarrow", "reading .parquet")
    from pyarrow.parquet import read_metadata, read_table

    claimed = read_metadata(path)
    if claimed.num_rows * claimed.num_columns > MOST_CELLS:
        raise ValueError(f"more than the limit of {MOST_CELLS:,} cells")
    table = read_table(path)
    table.validate(full=True)
    return frame_cells(table.to_pandas(), str(path))


def frame_cells(frame: pd.DataFrame, name: str) -> Cells:
    """A DataFrame's cells, with its rows counted from 1. A named index is a column like any other."""
    if levels := [level for level in frame.index.names if level is not None and level not in frame]:
        frame = frame.reset_index(levels)
    return Cells(name, frame.set_axis(range(1, len(frame) + 1)).rename(columns=_as_text))


def read_cells(path: Path, is_known: Callable[[str], bool]) -> Cells:
    """Read a table. Its header is the row near the top with the most known names, or else the most words."""
    try:
        if path.suffix.lower() == ".parquet":
            return _read_parquet(path)
        return (_read_xlsx if path.suffix.lower() == ".xlsx" else _read_text)(path, is_known)
    except (
        ValueError,
        KeyError,
        NotImplementedError,
        SyntaxError,
        EOFError,
        OSError,
        csv.Error,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        cause = str(getattr(error, "strerror", None) or error).strip()
        raise ValueError(cause if cause.startswith(str(path)) else f"{path}: {cause}") from None
