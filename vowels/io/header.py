"""Finding the header in a grid of cells, and naming the columns under it."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.io.cells import Cells, cell_text, words_among

HEAD_ROWS = 30  # how far down a header is sought
MOST_CELLS = 50_000_000

IsKnown = Callable[[str], bool]  # whether a cell is one of the headers that the caller expects


class Score(NamedTuple):
    """How much a row looks like a header: its known names, and its cells that are not numbers."""

    known: int
    words: int


def header_score(row: Iterable[object], is_known: IsKnown) -> Score:
    words = words_among(row)
    return Score(sum(map(is_known, words)), len(words))


def check_size(cells: int) -> None:
    if cells > MOST_CELLS:
        raise ValueError(f"more than the limit of {MOST_CELLS:,} cells")


def _filled(column: pd.Series) -> Array:
    if column.dtype.kind == "f":
        return column.notna().to_numpy()
    codes, values = pd.factorize(column)
    return np.array([*map(bool, map(cell_text, values.tolist())), False])[codes]


def under_header(name: str, header: Sequence[object], body: pd.DataFrame, foreign_mark: str = ",") -> Cells:
    """Name the columns of a grid, and drop its empty rows and its empty unnamed columns."""
    names = [*map(cell_text, header), *[""] * (body.shape[1] - len(header))]
    filled = np.array([_filled(column) for _, column in body.items()], bool).reshape(body.shape[::-1])
    last_named = max((index for index, text in enumerate(names) if text), default=-1)
    if (beyond := filled[last_named + 1 :].any(axis=0)).any():
        raise Cells(name, body).fault(
            int(beyond.argmax()),
            "more cells than the header has names; is there a stray separator or decimal comma?",
        )
    keep = [index for index in range(last_named + 1) if names[index] or filled[index].any()]
    frame = body.take(keep, axis=1).take(np.flatnonzero(filled.any(axis=0)))
    frame.columns = [names[index] or f"unnamed_{index + 1}" for index in keep]
    return Cells(name, frame, foreign_mark)
