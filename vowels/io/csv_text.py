"""A table as CSV text.

pandas writes it, but for blocks of rounded floats, which are most of a table of measurements. Printed one by
one, they would take a good part of the time of `vowels measure`.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.io.formulas import escape_formula

_BLOCK_CELLS = 200_000
# Ends the rows that pandas writes, so that they can be told from line breaks in cells. Because it holds both
# kinds of break, pandas quotes either.
_ROW_END = "\r\n\0"


def _is_rounded(column: pd.Series) -> bool:
    """Whether these are floats that six digits on each side of the point spell exactly."""
    if column.dtype != np.float64:
        return False
    values = column.to_numpy()
    values = values[~np.isnan(values)]
    return bool((abs(values) < 1e6).all() and (np.rint(values * 1e6) / 1e6 == values).all())


@cache
def _spellings() -> list[Array]:
    """The text of each of a number's four groups of three digits, as four bytes padded with zeros.

    Each table has 1,000 entries for the plain case, 1,000 for the special one, and a last one for NaN.
    """

    def table(plain: Iterable[str], special: Iterable[str], missing: str = "") -> Array:
        return np.array([*plain, *special, missing], "S4").view(np.uint32)

    full = [f"{group:03}" for group in range(1000)]
    bare = [text.lstrip("0") for text in full]
    return [
        table(bare, ("-" + text for text in bare)),  # special: negative
        table((text + "." for text in full), ((text or "0") + "." for text in bare)),  # no thousands
        table(full, (text.rstrip("0") or "0" for text in full)),  # no further decimals
        table((text.rstrip("0") + "," for text in full), (), missing=","),
    ]


def _rounded_rows(values: Array) -> list[str]:
    """Each row of rounded floats (rows, columns) as text with commas, by looking up groups of digits."""
    missing = np.isnan(values)
    whole, fraction = np.divmod(np.rint(abs(np.where(missing, 0, values)) * 1e6).astype(np.int64), 1_000_000)
    thousands, units = np.divmod(whole, 1000)
    thousandths, millionths = np.divmod(fraction, 1000)
    groups = (
        np.where(values < 0, thousands + 1000, thousands),
        np.where(thousands == 0, units + 1000, units),
        np.where(millionths == 0, thousandths + 1000, thousandths),
        millionths,
    )
    words = np.empty((*values.shape, 4), np.uint32)
    for place, (group, table) in enumerate(zip(groups, _spellings(), strict=True)):
        group[missing] = -1
        words[..., place] = table[group]
    text = words.reshape(len(values), -1).view(np.uint8)
    ends = np.full((len(values), 1), ord("\n"), np.uint8)
    return np.hstack([text, ends]).tobytes().translate(None, b"\0").decode().split(",\n")[:-1]


def _pandas_rows(block: pd.DataFrame) -> list[str]:
    """Each row as pandas writes it. An empty last column keeps it from quoting a lone empty cell."""
    # As Python's floats, doubles print the same in half the time.
    block = block.astype(dict.fromkeys(block.columns[block.dtypes == np.float64], object))
    text = block.assign(end=pd.Series("", block.index, object)).to_csv(
        header=False, index=False, lineterminator=_ROW_END
    )
    return text.split("," + _ROW_END)[:-1]


def _as_plain_text(column: pd.Series) -> pd.Series:
    """The column with no text that a spreadsheet would run."""
    if column.dtype.kind != "O":
        return column
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # lists or records
        codes, values = pd.factorize(column.map(str, na_action="ignore"))
    texts = [escape_formula(str(value)) for value in values.tolist()]
    return pd.Series(np.array([*texts, ""], object)[codes], dtype=object)


def csv_blocks(table: pd.DataFrame) -> Iterator[bytes]:
    """The header and rows as UTF-8. Floats read back exactly, and missing values are empty."""
    header = pd.DataFrame([[escape_formula(str(name)) for name in table.columns]])
    yield (_pandas_rows(header)[0] + "\n").encode()
    columns = [_as_plain_text(column) for _, column in table.reset_index(drop=True).items()]
    runs = [
        (rounded, pd.concat(run, axis=1, ignore_index=True)) for rounded, run in groupby(columns, _is_rounded)
    ]
    step = max(1, _BLOCK_CELLS // max(1, len(columns)))
    for start in range(0, len(table), step):
        blocks = ((rounded, run.iloc[start : start + step]) for rounded, run in runs)
        parts = [
            _rounded_rows(np.ascontiguousarray(block)) if rounded else _pandas_rows(block)
            for rounded, block in blocks
        ]
        # An empty line would be no row at all.
        yield "".join((",".join(cells) or '""') + "\n" for cells in zip(*parts, strict=True)).encode()
