"""CSV and its kin, whatever their separator, quotes and title."""

import csv
import gzip
import io
import re
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from vowels.io.cells import Cells
from vowels.io.formulas import unescape_formula
from vowels.io.header import HEAD_ROWS, IsKnown, check_size, header_score, under_header
from vowels.io.text import MOST_TABLE_BYTES, decode, read_limited

_SEPARATORS = ",;\t|"
_HEAD_CHARACTERS = 1 << 20
_SAMPLE_ROWS = 1000
_PLAIN_FLOAT = re.compile(r"-?(?:0|[1-9][0-9]*)\.[0-9]+(?:e[-+][0-9]+)?|")
_FEWEST_MEASURED_VALUES = 200  # distinct ones in the sample; codes such as 1.10 repeat


def _quote_stray_quotes(text: str, separator: str) -> str:
    """Quote each cell that starts with a quotation mark but is not a quoted cell, such as X-SAMPA's `"a:`.

    A CSV parser would take it, and all rows up to the next such mark, for one cell.
    """
    if '"' not in text:
        return text
    end = re.escape(separator) + r"\r\n"
    # A later cell may end in a mark, as X-SAMPA's `e_"` does. Between tabs, what lies between the two shows
    # that they are no pair, for nobody types a tab into a cell.
    inside = '[^"\t]' if separator == "\t" else '[^"]'
    quoted, plain = rf' *+"(?:{inside}++|"")*+" *+(?![^{end}])', rf'(?! *")[^{end}]*+'
    sound_cells_then_stray = re.compile(rf"((?:(?:{quoted}|{plain})(?:[{end}]|\Z))*+) *([^{end}]*)")

    def mend(match: re.Match[str]) -> str:
        sound, stray = match.groups()
        return sound + '"' + stray.replace('"', '""') + '"' if stray else sound

    return sound_cells_then_stray.sub(mend, text)


def _first_rows(head: str, separator: str, count: int) -> list[list[str]]:
    lines = io.StringIO(_quote_stray_quotes(head, separator), newline="")
    return list(islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), count))


def _float_columns(sample: list[list[str]]) -> list[int]:
    """The columns that plainly hold measurements, which pandas parses many times faster than we can."""
    return [
        index
        for index, cells in enumerate(map(set, zip(*sample, strict=False)))
        if len(cells) >= _FEWEST_MEASURED_VALUES and all(map(_PLAIN_FLOAT.fullmatch, cells))
    ]


def _parse(data: bytes, separator: str, top: int, width: int, floats: list[int]) -> pd.DataFrame:
    """The rows under the header, indexed by line: these columns as floats, and the others as text."""
    body = pd.read_csv(
        io.BytesIO(data),
        sep=separator,
        header=None,
        names=range(width),
        dtype=dict.fromkeys(range(width), object) | dict.fromkeys(floats, float),
        keep_default_na=False,
        na_values={index: [""] for index in floats},
        skip_blank_lines=False,
        skipinitialspace=True,
        skiprows=1 if floats else 0,
    )
    body.index += 2 if floats else 1
    return body.loc[top + 2 :]


def read_delimited(path: Path, is_known: IsKnown) -> Cells:
    """Read a table of text. Its separator and header are those that give the best row of names."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as file:
        text = decode(read_limited(file.read, MOST_TABLE_BYTES))
    if "\0" in text:
        raise ValueError("not a table: it holds binary data")
    if not text:
        raise ValueError("the table is empty")
    head = text[:_HEAD_CHARACTERS]
    rows = {separator: _first_rows(head, separator, HEAD_ROWS) for separator in _SEPARATORS}
    separator, top = max(
        ((separator, top) for top in range(HEAD_ROWS) for separator in rows if top < len(rows[separator])),
        key=lambda place: header_score(rows[place[0]][place[1]], is_known),
    )
    width = max(map(len, rows[separator])) + 1  # one more, to see a stray separator further down
    check_size(width * max(text.count("\n"), text.count("\r")))

    # Between semicolons, a point may mark thousands.
    foreign_mark = "." if separator == ";" else ","
    floats = []
    if top == 0 and foreign_mark != ".":
        floats = _float_columns(_first_rows(head, separator, _SAMPLE_ROWS)[1:-1])
    data = _quote_stray_quotes(text, separator).encode()
    try:
        body = _parse(data, separator, top, width, floats)
    except ValueError:  # perhaps a word further down among the floats: as text, it is understood or named
        body = _parse(data, separator, top, width, [])
    if "'" in text:
        for index in body.columns[body.dtypes == "object"]:
            if escaped := {cell: unescape_formula(cell) for cell in body[index].unique() if cell[:1] == "'"}:
                body[index] = pd.Series([escaped.get(cell, cell) for cell in body[index]], body.index, object)
    return under_header(str(path), list(map(unescape_formula, rows[separator][top])), body, foreign_mark)
