"""Speakers' details, joined to their tokens."""

import unicodedata
import warnings

import pandas as pd

from vowels.analysis.columns import TableLike, groups_of, role_column, side_table, with_columns
from vowels.corpus.tables import HEADERS
from vowels.io.cells import frame_cells
from vowels.io.text import listing


def read_metadata(metadata: TableLike) -> pd.DataFrame:
    """Read and check a table of speakers' details.

    Parameters
    ----------
    metadata : path or DataFrame
        A column `speaker`, and any others.

    Returns
    -------
    DataFrame
        A row for each speaker, with `speaker` as text. Two different rows for one speaker raise ValueError.
    """
    cells = side_table(metadata, "the metadata", HEADERS["speaker"])
    title = next((name for name in HEADERS["speaker"] if name in cells.columns), None)
    if title is None:
        raise ValueError(f"{cells.name} needs a column 'speaker'; it has {listing(cells.columns)}")
    others = {name: cells.carried(name) for name in cells.columns if name != title}
    details = pd.DataFrame({"speaker": cells.text(title), **others})
    # An age of 19 must not become 19.0 where another speaker has none.
    details = details.astype(dict.fromkeys(details.select_dtypes("integer"), "Int64"))
    details = details.dropna(subset="speaker").drop_duplicates()
    if len(twice := details["speaker"][details["speaker"].duplicated()]):
        raise cells.fault(twice.index[0], f"a second, different row for the speaker {twice.iloc[0]!r}")
    return details.reset_index(drop=True)


def _composed(names: list[str]) -> pd.Index:
    """Names with one kind of accent: macOS spells those of folders in another way than a keyboard does."""
    return pd.Index([unicodedata.normalize("NFC", name) for name in names], dtype=object)


def _same_values(first: pd.Series, second: pd.Series) -> bool:
    cells = frame_cells(pd.DataFrame({"first": first.array, "second": second.array}), "the table")
    return bool((cells.text("first") == cells.text("second")).all())


def join_metadata(table: pd.DataFrame, metadata: TableLike) -> pd.DataFrame:
    """Add each speaker's details to their rows.

    Parameters
    ----------
    table : DataFrame
        A table with a column `speaker`.
    metadata : path or DataFrame
        A row for each speaker: `speaker`, and any other columns.

    Returns
    -------
    DataFrame
        The same rows, with the details added. One whose name the table uses for other values gets the
        ending `_metadata`.

    Warns
    -----
    UserWarning
        Names the speakers who have no details, and those in the metadata who have no tokens.

    Examples
    --------
    >>> details = pd.DataFrame({"speaker": ["ann", "bob"], "age": [71, 19]})
    >>> join_metadata(pd.DataFrame({"speaker": ["bob", "ann", "bob"]}), details)["age"].tolist()
    [19, 71, 19]
    """
    details = read_metadata(metadata)
    listed = _composed(details.pop("speaker").tolist())
    speakers = role_column(table, "speaker", "joining metadata").to_frame("speaker")
    codes, names = groups_of(frame_cells(speakers, "the table").text("speaker"))
    present = _composed(names)
    rows = listed.get_indexer(present)
    if (rows < 0).any():
        warnings.warn(f"speakers with no row in the metadata: {listing(present[rows < 0])}", stacklevel=2)
    if len(absent := listed.difference(present, sort=False)):
        warnings.warn(f"speakers in the metadata with no tokens: {listing(absent)}", stacklevel=2)

    joined = details.reindex([*rows, -1]).take(codes)  # -1 is no row's name, so it gives an empty one
    added = {}
    for name, values in joined.items():
        while name in added or (name in table and not _same_values(table[name], values)) or name == "status":
            name = f"{name}_metadata"
        added[name] = values.array
    return with_columns(table, added)
