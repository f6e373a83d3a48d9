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

_BLOCK_CELLS = 500_000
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


def _cells(column: pd.Series) -> list[str]:
    """Each cell as pandas writes it, but for formulas. Most values recur, so each is written once."""
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # lists or records
        codes, values = pd.factorize(column.map(str, na_action="ignore"))
    if column.dtype.kind == "O":
        values = pd.Index([escape_formula(str(value)) for value in values.tolist()], object)
    elif column.dtype == np.float64:  # as Python's floats, they print the same in half the time
        values = values.astype(object)
    # An empty second column keeps pandas from quoting an empty text, as it would if that were a whole row.
    text = pd.Series("", values, object).to_csv(header=False, lineterminator=_ROW_END)
    return np.array(text.split("," + _ROW_END), object)[codes].tolist()  # the last piece is empty, for -1


def csv_blocks(table: pd.DataFrame) -> Iterator[bytes]:
    """The header and rows as UTF-8. Floats read back exactly, and missing values are empty."""
    yield (",".join(_cells(pd.Series(list(map(str, table.columns)), dtype=object))) + "\n").encode()
    is_rounded = [_is_rounded(column) for _, column in table.items()]
    runs = [list(run) for _, run in groupby(range(len(is_rounded)), is_rounded.__getitem__)]
    step = max(1, _BLOCK_CELLS // max(1, len(is_rounded)))
    for start in range(0, len(table), step):
        block = table.iloc[start : start + step]
        parts = []
        for run in runs:
            if is_rounded[run[0]]:
                parts.append(_rounded_rows(np.ascontiguousarray(block.iloc[:, run])))
            else:
                parts += [_cells(block.iloc[:, index]) for index in run]
        # An empty line would be no row at all.
        rows = [row or '""' for row in map(",".join, zip(*parts, strict=True))]
        yield ("\n".join(rows) + "\n").encode()
