"""Any table, as people save it or as we write it."""

import csv
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from lpcore.files import StrPath
from vowels.extras import require
from vowels.io.cells import Cells, frame_cells
from vowels.io.delimited import read_delimited
from vowels.io.header import IsKnown, check_size
from vowels.io.margins import without_margins
from vowels.io.workbook import read_sheet
from vowels.schema import IDENTITY, formant_column, header_key

TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")
# Our columns that are text even where every value looks like a number, as SAMPA's 2, 6 and 9 do.
TEXT_COLUMNS = frozenset(
    {"file", "label", "speaker", "tier", "word", "previous", "next", "previous_word", "next_word"}
    | {"predicted", "status"}
)

# What the libraries raise for a file that is damaged or of another kind.
_DAMAGE = (
    ValueError, KeyError, NotImplementedError, SyntaxError, EOFError, OSError, csv.Error, zipfile.BadZipFile,
    zlib.error,
)  # fmt: skip


def _read_parquet(path: Path) -> Cells:
    require("pyarrow", "reading .parquet")
    from pyarrow import parquet

    claimed = parquet.read_metadata(path)
    check_size(claimed.num_rows * claimed.num_columns)
    table = parquet.read_table(path)
    table.validate(full=True)
    return frame_cells(table.to_pandas(), str(path))


def _read_file(path: Path, is_known: IsKnown, sheet: str | None) -> Cells:
    suffix = path.suffix.lower()
    try:
        if suffix == ".xlsx":
            return read_sheet(path, is_known, sheet)
        if sheet is not None:
            raise ValueError("sheet= does not apply: this is not an xlsx workbook")
        if suffix in (".xls", ".ods", ".numbers"):
            raise ValueError(f"{suffix} workbooks cannot be read; save it as .xlsx or .csv")
        return _read_parquet(path) if suffix == ".parquet" else read_delimited(path, is_known)
    except _DAMAGE as error:
        cause = str(getattr(error, "strerror", None) or error).strip()
        raise ValueError(cause if cause.startswith(str(path)) else f"{path}: {cause}") from None


def read_cells(path: Path, is_known: IsKnown, sheet: str | None = None) -> Cells:
    """Read a table. Its header is the row near the top with the most known names, or else the most words."""
    cells = _read_file(path, is_known, sheet)
    if cells.columns.count("audio_folder") == 1:  # made absolute, so that it can be written elsewhere
        names = pd.Series(cells.text("audio_folder"), cells.frame.index)
        folders = {name: (path.parent / name).resolve().as_posix() for name in names.dropna().unique()}
        cells.frame = cells.frame.assign(audio_folder=names.map(folders))
    return cells


def read_table(
    table: StrPath | pd.DataFrame, *, sheet: str | None = None, text: Collection[str] = ()
) -> pd.DataFrame:
    """Read a table, whatever its separators, decimal marks, encoding, title, units and totals.

    Parameters
    ----------
    table : path or DataFrame
        A .csv, .tsv, .csv.gz, .parquet or .xlsx file.
    sheet : str, optional
        The name of the sheet to read from a workbook that has several tables.
    text : collection of str, optional
        Columns to keep as text, besides `file`, `label`, `speaker`, `word` and our other columns of text.

    Returns
    -------
    DataFrame
        The columns under their own headers, with rows indexed from 0. Formants are float64. Other columns are
        numbers or booleans where that loses nothing, and else text. Empty cells are missing.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous. The message names the file, the line and the cause.

    Examples
    --------
    >>> import pandas as pd
    >>> read_table(pd.DataFrame({"speaker": ["007", "12"], "height": ["1,75", "1,6"]}))
      speaker  height
    0     007    1.75
    1      12    1.60
    """
    text_keys = TEXT_COLUMNS | set(map(header_key, text))
    known = {*text_keys, *IDENTITY, "token"}
    if isinstance(table, pd.DataFrame):
        cells = frame_cells(table, "the table")
    else:
        cells = read_cells(
            Path(table), lambda name: header_key(name) in known or bool(formant_column(name)), sheet
        )
    cells.check_names()
    by_key = {header_key(name): name for name in cells.columns}
    cells, _ = without_margins(cells, map(by_key.get, ("file", "speaker")), by_key.get("label"))
    columns = {}
    for name in cells.columns:
        if header_key(name) in text_keys:
            columns[name] = cells.text(name)
        elif formant_column(name):
            columns[name] = cells.numbers(name)
        else:
            columns[name] = cells.carried(name)
    return pd.DataFrame(columns)
