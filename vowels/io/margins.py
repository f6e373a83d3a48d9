"""Rows of a table that are not tokens: units under the header, and a spreadsheet's totals."""

import re

import numpy as np
import pandas as pd

from vowels.io.cells import Cells

_UNIT = re.compile(
    r"[(\[]?(?:m?s|m?secs?|seconds|k?hz|hertz|bark|mel|erb|db|years|%|[-–—])[)\]]?", re.IGNORECASE
)
_TOTAL = re.compile(r"(?:\S+ )?(?:totals?|sum|means?|average|median|sd|stdev|min|max|count):?", re.IGNORECASE)


def _has_units(cells: Cells) -> bool:
    words = cells.words(0)
    if len(words) < 2 or not all(map(_UNIT.fullmatch, words)):
        return False
    first = Cells(cells.name, cells.frame[:1])
    return len(words) == sum(first.text(column)[0] is not None for column in cells.columns)


def _totals(cells: Cells, columns: set[str], label: str | None) -> list[int]:
    """Rows of numbers under a name like Total. A speaker called Max has labels, and a real label recurs."""
    rows = []
    for column in columns:
        if len(found := np.flatnonzero(cells.matches(column, _TOTAL))):
            names = cells.text(column)[found]
            _, first, counts = np.unique(names, return_index=True, return_counts=True)
            found = found[first[counts == 1]]
            if label not in (None, column):
                found = found[pd.isna(cells.text(label)[found])]
            rows += [row for row in found.tolist() if len(cells.words(row)) == 1]
    return rows


def without_margins(cells: Cells, roles: dict[str, str | None]) -> tuple[Cells, list[str]]:
    """The table without such rows, and a sentence for the summary if there were any."""
    if len(cells.frame) < 2:
        return cells, []
    named = {cells.columns[0], *filter(None, map(roles.get, ("file", "label", "speaker")))}
    rows = sorted({*[0] * _has_units(cells), *_totals(cells, named, roles["label"])})
    if not rows:
        return cells, []
    lines = cells.frame.index[rows]
    said = f"Left out as units or totals: line {', '.join(map(str, lines[:20]))}{' ...' * (len(rows) > 20)}."
    return Cells(cells.name, cells.frame.drop(lines), cells.foreign_mark), [said]
