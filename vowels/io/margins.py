"""Rows of a table that are not tokens: units under the header, and a spreadsheet's totals."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.io.cells import Cells, cell_text

_UNIT = re.compile(
    r"[(\[]?(?:m?s|m?secs?|seconds|k?hz|hertz|bark|mel|erb|db|years|%|[-–—])[)\]]?", re.IGNORECASE
)

_Statistic = Callable[..., Any]
_SPREADS: tuple[_Statistic, ...] = (np.std, partial(np.std, ddof=1))
# What a row of each name may hold. Any of them may also give a count.
_STATISTICS: dict[str, tuple[_Statistic, ...]] = {
    **dict.fromkeys(("total", "totals"), (np.sum, np.mean)),
    **dict.fromkeys(("mean", "means", "average", "avg"), (np.mean,)),
    **dict.fromkeys(("sd", "std", "stdev"), _SPREADS),
    "sum": (np.sum,),
    "median": (np.median,),
    "min": (np.min,),
    "max": (np.max,),
    "count": (),
}
_TOTAL = re.compile(
    rf"(?:(?P<group>\S+) )?(?P<statistic>{'|'.join(_STATISTICS)})(?: ?\(.*\))?:?", re.IGNORECASE
)
_EDGE_ROWS = 100  # totals of the whole table stand this near its top or bottom
_LINES_NAMED = 20


def _has_units(cells: Cells) -> bool:
    filled = list(filter(None, map(cell_text, cells.frame.iloc[0])))
    return len(filled) >= 2 and all(map(_UNIT.fullmatch, filled))


def _rounding(value: float) -> float:
    """How far a number may lie from what it was rounded from, judging by its digits."""
    decimals = len(np.format_float_positional(value, trim="-").partition(".")[2])
    return 0.5001 * 10.0**-decimals + 1e-6 * abs(value)


def _sums_up(row: int, rows: Array, statistic: str, columns: list[Array]) -> bool:
    """Whether this row has numbers, and each is that statistic of its column in those rows."""
    filled = [column for column in columns if not np.isnan(column[row])]
    if len(rows) < 2 or not filled:
        return False
    for column in filled:
        values = column[rows][~np.isnan(column[rows])]
        results: list[float] = [len(values), len(rows)]
        if len(values) > 1:
            results += [compute(values) for compute in _STATISTICS[statistic]]
        elif _STATISTICS[statistic]:
            results += values.tolist()
        if not any(abs(result - column[row]) <= _rounding(column[row]) for result in results):
            return False
    return True


def _totals(cells: Cells, named: Iterable[str], label: str | None) -> Iterator[int]:
    """Rows called Total, Mean or the like whose numbers are just that. Otherwise `mean` is only a word."""
    suspects: dict[int, str] = {}  # each row's column that names it so
    for column in named:
        found = cells.matches(column, _TOTAL)
        if found.any() and label not in (None, column):  # a speaker called Max has labels
            found &= pd.isna(cells.text(label))
        suspects |= dict.fromkeys(np.flatnonzero(found).tolist(), column)
    if not suspects:
        return
    text = cache(cells.text)
    columns = [cells.readable_numbers(column) for column in cells.columns]
    count = len(cells.frame)
    plain = np.ones(count, bool)
    plain[list(suspects)] = False
    block = np.arange(0)  # the latest run of plain rows, which a subtotal sums up
    previous = -1
    is_total = np.zeros(count, bool)
    for row, column in sorted(suspects.items()):
        if row > previous + 1:
            block = np.arange(previous + 1, row)
        previous = row
        name = _TOTAL.fullmatch(text(column)[row])
        assert name
        scopes = [block]
        if min(row, count - row) <= _EDGE_ROWS:
            # Suspects above that proved to be tokens count towards a total below them.
            above = np.flatnonzero(~is_total[:row])
            scopes += [above, np.flatnonzero(plain), above[text(column)[above] == name["group"]]]
        if any(_sums_up(row, rows, name["statistic"].lower(), columns) for rows in scopes):
            is_total[row] = True
            yield row


def without_margins(cells: Cells, named: Iterable[str | None], label: str | None) -> tuple[Cells, list[str]]:
    """The table without such rows, and a sentence for the summary if there were any.

    A total's name is sought in the first column, in the `named` ones and in those of words and labels.
    """
    if len(cells.frame) < 2 or not cells.columns:
        return cells, []
    lines = []
    if _has_units(cells):
        lines.append(cells.frame.index[0])
        cells = cells.without(lines)
    words = [column for column in cells.columns if column.lower() == "word"]
    columns = dict.fromkeys(filter(None, [cells.columns[0], *named, *words[:1], label]))
    if totals := cells.frame.index[list(_totals(cells, columns, label))].tolist():
        lines += totals
        cells = cells.without(totals)
    if not lines:
        return cells, []
    more = " ..." if len(lines) > _LINES_NAMED else ""
    return cells, [f"Left out as units or totals: line {', '.join(map(str, lines[:_LINES_NAMED]))}{more}."]
