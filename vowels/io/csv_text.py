"""A table as CSV text. Printing floats one by one would take a tenth of the time of measuring them."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_BLOCK_CELLS = 100_000
_NEEDS_QUOTES = re.compile(r'[",\r\n]')


def _quoted(value: object) -> str:
    text = str(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _is_short(column: pd.Series) -> bool:
    """Whether these are floats that six digits on each side of the point spell exactly."""
    if column.dtype != np.float64:
        return False
    values = column.to_numpy()
    values = values[~np.isnan(values)]
    return bool((abs(values) < 1e6).all() and (np.rint(values * 1e6) / 1e6 == values).all())


@cache
def _spellings() -> list[NDArray[np.uint32]]:
    """For each group of three digits, its four bytes of text: 1,000 entries a variant, then one for NaN."""

    def table(*variants: Iterable[str], missing: str = "") -> NDArray[np.uint32]:
        return np.array([*(text for variant in variants for text in variant), missing], "S4").view(np.uint32)

    full = [f"{group:03}" for group in range(1000)]
    bare = [text.lstrip("0") for text in full]
    return [
        table(bare, ("-" + text for text in bare)),
        table((text + "." for text in full), ((text or "0") + "." for text in bare)),
        table(full, (text.rstrip("0") or "0" for text in full)),
        table((text.rstrip("0") + "," for text in full), missing=","),
    ]


def _short_cells(values: NDArray[Any]) -> list[str]:
    """Each row of short floats (rows, columns) as one string with commas."""
    missing = np.isnan(values)
    millionths = np.rint(abs(np.where(missing, 0, values)) * 1e6).astype(np.int64)
    whole = millionths // 1_000_000
    fraction = millionths - whole * 1_000_000
    thousands, thousandths = whole // 1000, fraction // 1000
    last = fraction - thousandths * 1000
    groups = (
        thousands + 1000 * (values < 0),
        whole - thousands * 1000 + 1000 * (thousands == 0),
        thousandths + 1000 * (last == 0),
        last,
    )
    words = np.empty((*values.shape, 4), np.uint32)
    for place, (group, table) in enumerate(zip(groups, _spellings(), strict=True)):
        group[missing] = -1
        words[..., place] = table[group]
    text = words.reshape(len(values), -1).view(np.uint8)
    ends = np.full((len(values), 1), ord("\n"), np.uint8)
    return np.hstack([text, ends]).tobytes().translate(None, b"\0").decode().split(",\n")[:-1]


def _cells(column: pd.Series) -> list[str]:
    codes, values = pd.factorize(column)
    spell = repr if column.dtype.kind == "f" else _quoted
    return np.array([*map(spell, values.tolist()), ""], dtype=object)[codes].tolist()


def csv_blocks(table: pd.DataFrame) -> Iterator[bytes]:
    """The header and rows as UTF-8. Floats read back exactly, and missing values are empty."""
    yield (",".join(map(_quoted, table.columns)) + "\n").encode()
    short = [_is_short(column) for _, column in table.items()]
    runs = [(is_short, list(run)) for is_short, run in groupby(range(len(short)), short.__getitem__)]
    step = max(1, _BLOCK_CELLS // max(1, len(short)))
    for start in range(0, len(table), step):
        block = table.iloc[start : start + step]
        parts = []
        for is_short, run in runs:
            if is_short:
                parts.append(_short_cells(np.ascontiguousarray(block.iloc[:, run])))
            else:
                parts += [_cells(block.iloc[:, index]) for index in run]
        yield ("\n".join(map(",".join, zip(*parts, strict=True))) + "\n").encode()
