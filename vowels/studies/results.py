"""What a study finds: tables beside the published values, claims with a verdict, and figures."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from lpcore.parallel import run_blocks

if TYPE_CHECKING:
    from matplotlib.figure import Figure

T = TypeVar("T")
R = TypeVar("R")

HOLDS, FAILS, UNDECIDED = "holds", "does not hold", "undecided"
MOST_SEEDS = 1000


@dataclass(frozen=True)
class Table:
    """cells: a line for each, with row, column, mean, sd, published, and reproduces (missing if unjudged)."""

    name: str
    title: str
    note: str
    cells: pd.DataFrame
    decimals: int = 1

    def grid(self, value: str = "mean") -> pd.DataFrame:
        """One column of `cells`, laid out as the report shows it."""
        wide = self.cells.pivot(index="row", columns="column", values=value)
        return wide.loc[self.cells["row"].unique(), self.cells["column"].unique()]


@dataclass(frozen=True)
class Picture:
    """draw fills an empty Matplotlib figure of this size, in inches."""

    name: str
    title: str
    note: str
    draw: Callable[[Figure], object]
    size: tuple[float, float] = (8, 4.2)


@dataclass(frozen=True)
class Claim:
    """verdict is "holds", "does not hold" or "undecided"; evidence gives the figures behind it."""

    name: str
    statement: str
    verdict: str
    evidence: str


@dataclass(frozen=True)
class Report:
    """A study's findings. parts holds its tables and pictures in reading order."""

    name: str
    title: str
    method: list[str]
    claims: list[Claim]
    parts: list[Table | Picture]

    @property
    def tables(self) -> dict[str, Table]:
        return {part.name: part for part in self.parts if isinstance(part, Table)}

    @property
    def summary(self) -> str:
        """How many of the published cells reproduce."""
        judged = pd.concat([table.cells["reproduces"] for table in self.tables.values()]).dropna()
        if judged.empty:
            return "No cell is judged against the paper, whose data differ."
        return f"{judged.sum()} of {len(judged)} published cells reproduce."


def cells(
    runs: ArrayLike,
    rows: Sequence[object],
    columns: Sequence[object],
    published: ArrayLike = np.nan,
    slack: ArrayLike = np.nan,
) -> pd.DataFrame:
    """The mean and standard deviation of runs (seeds, rows, columns), beside the published (rows, columns).

    A published value is a single run, so it reproduces within two standard deviations plus `slack`.
    A cell whose slack is NaN is not judged.
    """
    values = np.asarray(runs, dtype=float)
    mean, sd = values.mean(axis=0), values.std(axis=0, ddof=int(len(values) > 1))
    paper = np.broadcast_to(np.asarray(published, dtype=float), mean.shape)
    excess = (np.abs(paper - mean) - 2 * sd - np.asarray(slack)).ravel()
    index = pd.MultiIndex.from_product([map(str, rows), map(str, columns)], names=["row", "column"])
    figures = {"mean": mean.ravel(), "sd": sd.ravel(), "published": paper.ravel()}
    frame = pd.DataFrame(figures, index).round(3).reset_index()
    return frame.assign(reproduces=pd.arrays.BooleanArray(excess <= 0, np.isnan(excess)))


def check(name: str, statement: str, holds: object, evidence: str) -> Claim:
    return Claim(name, statement, HOLDS if holds else FAILS, evidence)


def contest(name: str, statement: str, scores: pd.DataFrame, side: str, *, lowest: bool = False) -> Claim:
    """The claim that column `side` of scores (runs or speakers, candidates), in percent, beats every other.

    It holds or fails only where the 95% interval of the paired difference leaves out zero.
    """
    leads = scores.drop(columns=side).rsub(scores[side], axis=0) * (-1 if lowest else 1)
    margins = stdtrit(len(leads) - 1, 0.975) * leads.sem()
    margins = margins.fillna(np.inf)  # a single run or speaker decides nothing
    if (leads.mean() > margins).all():
        verdict = HOLDS
    else:
        verdict = FAILS if (leads.mean() + margins <= 0).any() else UNDECIDED
    rival = leads.mean().idxmin()
    means = ", ".join(f"{candidate} {mean:.1f}%" for candidate, mean in scores.mean().items())
    gap = (scores[side] - scores[rival]).mean()
    return Claim(
        name, statement, verdict, f"{means}. Against {rival}: {gap:+.1f} ± {margins[rival]:.1f} points."
    )


def each(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """map, on lpcore's threads, for items that each take milliseconds or more."""
    queue = list(items)
    blocks = run_blocks(lambda start, stop: [function(item) for item in queue[start:stop]], len(queue), 1e9)
    return [result for block in blocks for result in block]
