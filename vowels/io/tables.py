"""Any table, as people save it or as we write it, as a DataFrame."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from lpcore.files import StrPath
from vowels.io.cells import frame_cells, read_cells
from vowels.schema import IDENTITY, header_key

_TEXT = ("file", "label", "speaker", "token", "word", "previous", "next", "status")


def read_table(
    table: StrPath | pd.DataFrame, *, sheet: str | None = None, text: Collection[str] = ()
) -> pd.DataFrame:
    """Read a table."""
    texts = {*_TEXT, *map(header_key, text)}
    if isinstance(table, pd.DataFrame):
        cells = frame_cells(table, "the table")
    else:
        cells = read_cells(Path(table), lambda name: header_key(name) in {*texts, *IDENTITY})
    return pd.DataFrame(
        {
            name: cells.text(name) if header_key(name) in texts else cells.carried(name)
            for name in cells.columns
        }
    )
