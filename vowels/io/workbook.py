"""A sheet of an xlsx workbook."""

import zipfile
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from vowels.extras import require
from vowels.io.cells import Cells
from vowels.io.header import HEAD_ROWS, IsKnown, Score, check_size, header_score, under_header
from vowels.io.text import MOST_TABLE_BYTES, listing

_SHEET_ROWS = 1 << 20


class _Table(NamedTuple):
    """A sheet, the index of its header's row, that row's score, and whether anything stands under it."""

    sheet: Any
    top: int
    score: Score
    has_rows: bool


def _find_table(sheet: Any, is_known: IsKnown) -> _Table:
    sheet.reset_dimensions()  # the size that a sheet claims is often wrong
    rows = list(islice(sheet.values, HEAD_ROWS + 1))
    scores = [header_score(row, is_known) for row in rows[:HEAD_ROWS]] or [Score(0, 0)]
    top = scores.index(max(scores))
    return _Table(sheet, top, scores[top], any(cell is not None for row in rows[top + 1 :] for cell in row))


def _is_data(header: Score, best: Score) -> bool:
    """Whether a header is like the workbook's best. That of a list of speakers has just one known name."""
    if best.known:
        return header.known >= min(best.known, 2)
    return 2 * header.words > best.words


def _choose_table(sheets: list[Any], is_known: IsKnown, name: str | None) -> _Table:
    """The sheet of this name, or the only one of data. Notes and a list of speakers may stand beside it."""
    if name is not None:
        named = [sheet for sheet in sheets if sheet.title.strip().casefold() == str(name).strip().casefold()]
        if not named:
            raise ValueError(
                f"no sheet is named {name!r}; there are {listing(sheet.title for sheet in sheets)}"
            )
        return _find_table(named[0], is_known)
    tables = [_find_table(sheet, is_known) for sheet in sheets if sheet.sheet_state == "visible"]
    if not tables:
        raise ValueError("the table is empty")
    best = max(tables, key=lambda table: (table.has_rows, table.score))
    alike = [table.sheet.title for table in tables if table.has_rows and _is_data(table.score, best.score)]
    if len(alike) > 1:
        raise ValueError(f"several sheets hold a table ({listing(alike, 12)}); choose one with sheet=")
    return best


def read_sheet(path: Path, is_known: IsKnown, name: str | None) -> Cells:
    """Read a workbook's table."""
    openpyxl = require("openpyxl", "reading .xlsx")
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_TABLE_BYTES:
            raise ValueError(f"larger than the limit of {MOST_TABLE_BYTES // 1_000_000:,} MB when unpacked")
    unescape = openpyxl.utils.escape.unescape
    rows, width = {}, 1
    with path.open("rb") as file:
        sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        table = _choose_table(sheets, is_known, name)
        for line, row in enumerate(islice(table.sheet.values, table.top, _SHEET_ROWS), table.top + 1):
            if row:
                rows[line] = [unescape(cell) if isinstance(cell, str) else cell for cell in row]
            width = max(width, len(row))
            check_size(len(rows) * width)
    if table.top + 1 not in rows:
        raise ValueError("the table is empty")
    grid = pd.DataFrame(list(rows.values()), index=list(rows), dtype=object)
    return under_header(str(path), rows[table.top + 1], grid.iloc[1:])
