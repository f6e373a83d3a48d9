"""Tables on disk: CSV, Parquet or xlsx by extension, written atomically, with text kept as text."""

import gzip
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from lpcore.files import StrPath, atomic_write, check_writable
from vowels.extras import require
from vowels.io.csv_text import csv_blocks

__all__ = ["check_table_path", "write_table"]

_XLSX_ROWS, _XLSX_COLUMNS = 1_048_575, 16_384
# XML has no room for these. Spreadsheets read _x001B_ as the character, so a literal _x001B_ is escaped too.
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def _write_csv(table: pd.DataFrame, file: BinaryIO) -> None:
    file.writelines(csv_blocks(table))


def _write_gzip(table: pd.DataFrame, file: BinaryIO) -> None:
    with gzip.GzipFile("", "wb", 4, file, mtime=0) as packed:
        packed.writelines(csv_blocks(table))


def _write_parquet(table: pd.DataFrame, file: BinaryIO) -> None:
    table.to_parquet(file, index=False, engine="pyarrow")


def _write_xlsx(table: pd.DataFrame, file: BinaryIO) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("vowels")

    def cell(value: object) -> object:
        if getattr(value, "tzinfo", None):  # a sheet's dates have no time zone
            value = str(value)
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, _NOT_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", value))
        text.data_type = "s"  # never a formula or an error code
        return text

    sheet.append([cell(str(name)) for name in table.columns])
    for row in table.astype(object).where(table.notna(), None).itertuples(index=False):
        sheet.append(list(map(cell, row)))
    book.save(file)


_FORMATS: dict[str, tuple[Callable[[pd.DataFrame, BinaryIO], None], str | None]] = {
    ".csv": (_write_csv, None),
    ".csv.gz": (_write_gzip, None),
    ".parquet": (_write_parquet, "pyarrow"),
    ".xlsx": (_write_xlsx, "openpyxl"),
}


def _writer(path: StrPath, rows: int, columns: int = 0) -> Callable[[pd.DataFrame, BinaryIO], None]:
    ending = next(filter(Path(path).name.lower().endswith, _FORMATS), None)
    if ending is None:
        raise ValueError(f"cannot write {path}: a table's name must end in one of {', '.join(_FORMATS)}")
    if ending == ".xlsx" and (rows > _XLSX_ROWS or columns > _XLSX_COLUMNS):
        raise ValueError(
            f"cannot write {path}: a sheet holds at most {_XLSX_ROWS:,} rows and {_XLSX_COLUMNS:,} columns; "
            "use .csv or .parquet"
        )
    write, module = _FORMATS[ending]
    if module:
        require(module, f"writing {ending}")
    return write


def _from_folder(audio_folder: str, folder: Path) -> str:
    """An absolute path as seen from the table's folder, so that the two can be moved together."""
    try:
        if Path(audio_folder).is_absolute():
            return Path(os.path.relpath(audio_folder, folder)).as_posix()
    except ValueError:  # on another drive of Windows
        pass
    return audio_folder


def check_table_path(path: StrPath, inputs: Iterable[StrPath] = (), *, rows: int = 0) -> None:
    """Refuse, before any work, a path where a table of so many rows cannot go, or that is an input."""
    check_writable(path, inputs)
    _writer(path, rows)


def write_table(table: pd.DataFrame, path: StrPath) -> None:
    """Write a table, without its index. The file appears only once it is complete.

    Parameters
    ----------
    table : DataFrame
    path : path
        Its ending chooses the format: .csv (UTF-8), .csv.gz, .parquet or .xlsx. In CSV, text that a
        spreadsheet would run as a formula gets a leading apostrophe, which `read_table` removes again.
        A column `audio_folder` is stored relative to the file's own folder.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> table = pd.DataFrame({"label": ["@U"], "word": ["=1+1"], "F1": [512.5]})
    >>> with TemporaryDirectory() as folder:
    ...     write_table(table, f"{folder}/vowels.csv")
    ...     print(Path(folder, "vowels.csv").read_text(), end="")
    label,word,F1
    @U,'=1+1,512.5
    """
    write = _writer(path, *table.shape)
    if "audio_folder" in table:
        home = Path(path).parent.resolve()
        folders = {name: _from_folder(name, home) for name in table["audio_folder"].dropna().unique()}
        table = table.assign(audio_folder=table["audio_folder"].map(folders))
    with atomic_write(path) as file:
        write(table, file)
