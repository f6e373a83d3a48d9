"""What a study finds: tables beside the published values, claims with a verdict, and figures."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

HOLDS, FAILS, UNDECIDED = "holds", "does not hold", "undecided"
MOST_SEEDS = 1000


@dataclass(frozen=True)
class Table:
    """One table of a report.

    Attributes
    ----------
    name, title, note : str
        Its key in `Report.tables`, its heading, and what it shows.
    cells : DataFrame
        A line for each cell: `row`, `column`, the `mean` and `sd` over the runs, the `published` value, and
        whether that `reproduces` (missing if it is not judged).
    decimals : int
        Of the means on the page.
    """

    name: str
    title: str
    note: str
    cells: pd.DataFrame
    decimals: int = 1

    def grid(self, value: str = "mean") -> pd.DataFrame:
        """One column of `cells`, laid out as the report shows it.

        Parameters
        ----------
        value : {"mean", "sd", "published", "reproduces"}

        Returns
        -------
        DataFrame (rows, columns)
        """
        wide = self.cells.pivot(index="row", columns="column", values=value)
        return wide.loc[self.cells["row"].unique(), self.cells["column"].unique()]


@dataclass(frozen=True)
class Picture:
    """One figure of a report.

    Attributes
    ----------
    name, title, note : str
        The end of its file's name, its heading, and what it shows.
    draw : callable
        Fills an empty Matplotlib figure.
    size : (float, float)
        Width and height in inches.
    """

    name: str
    title: str
    note: str
    draw: Callable[[Figure], object]
    size: tuple[float, float] = (8, 4.2)


@dataclass(frozen=True)
class Claim:
    """Something that a paper claims, put to the test.

    Attributes
    ----------
    name, statement : str
        A short key, and the claim in words.
    verdict : {"holds", "does not hold", "undecided"}
    evidence : str
        The figures behind the verdict.
    """

    name: str
    statement: str
    verdict: str
    evidence: str


@dataclass(frozen=True)
class Report:
    """A study's findings.

    Attributes
    ----------
    name, title : str
        The start of its files' names, and its heading.
    method : list of str
        Paragraphs: the paper, the speech that was used, and how to read the figures.
    claims : list of Claim
    parts : list of Table and Picture
        In reading order.
    """

    name: str
    title: str
    method: list[str]
    claims: list[Claim]
    parts: list[Table | Picture]

    @property
    def tables(self) -> dict[str, Table]:
        """The tables, by name."""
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
    mean, sd = values.mean(axis=0), values.std(axis=0, ddof=1 if len(values) > 1 else 0)
    paper = np.broadcast_to(np.asarray(published, dtype=float), mean.shape)
    excess = (np.abs(paper - mean) - 2 * sd - np.asarray(slack)).ravel()
    index = pd.MultiIndex.from_product([map(str, rows), map(str, columns)], names=["row", "column"])
    figures = {"mean": mean.ravel(), "sd": sd.ravel(), "published": paper.ravel()}
    frame = pd.DataFrame(figures, index).round(3).reset_index()
    return frame.assign(reproduces=pd.arrays.BooleanArray(excess <= 0, mask=np.isnan(excess)))


def claim(name: str, statement: str, holds: object, evidence: str) -> Claim:
    """A claim that simply holds or does not."""
    return Claim(name, statement, HOLDS if holds else FAILS, evidence)


def paired_comparison(
    name: str, statement: str, scores: pd.DataFrame, winner: str, *, lowest: bool = False
) -> Claim:
    """The claim that one column of scores (runs or speakers, candidates), in percent, is above every other.

    It holds or fails only where the 95% interval of the paired difference leaves out zero. With `lowest` the
    claim is that the column is below every other.
    """
    differences = scores.drop(columns=winner).rsub(scores[winner], axis=0)
    leads = -differences.mean() if lowest else differences.mean()
    half_widths = stdtrit(len(differences) - 1, 0.975) * differences.sem()  # of Student's t interval
    half_widths = half_widths.fillna(np.inf)  # a single run or speaker decides nothing
    if (leads > half_widths).all():
        verdict = HOLDS
    elif (leads + half_widths <= 0).any():
        verdict = FAILS
    else:
        verdict = UNDECIDED
    closest = leads.idxmin()
    means = ", ".join(f"{candidate} {mean:.1f}%" for candidate, mean in scores.mean().items())
    gap = f"{differences[closest].mean():+.1f} ± {half_widths[closest]:.1f}"
    return Claim(name, statement, verdict, f"{means}. Against {closest}: {gap} points.")
