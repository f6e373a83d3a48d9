"""What an evaluation found: its figures and its pictures."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fusion import search_weights
from lpcore.checks import Array, Floats
from lpcore.files import StrPath
from lpcore.groups import group_sums

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RESAMPLES = 2000
_CONFIDENCE_BINS = 10
_TITLES = {"mlp": "MLP", "rbf": "RBF", "pnn": "PNN", "art": "CategoryART"}


def title(name: str) -> str:
    """A member's name as tables and pictures show it."""
    return _TITLES.get(name, name[:1].upper() + name[1:])


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found. Shares run from 0 to 1, and a token with no answer counts as wrong.

    Attributes
    ----------
    tokens, speakers, folds : int
        How many there were. Tokens without a label are not among them.
    accuracy : dict of str to float
        For each member by its name, and for "fusion".
    interval : dict of str to (float, float)
        For each of those, 95% limits from resampling the speakers.
    recall : dict of str to float
        The fusion's share right of each label, in the labels' order.
    weights : dict of str to float
        Each member's weight in the fusion, averaged over the folds.
    weighting : str
        Where those come from, in words.
    calibration_error : float
        The mean gap between the fusion's confidence and its accuracy, over ten equal bins.
    incomplete : int
        How many tokens lacked a feature, and so were classified only by members that can do without.
    table : DataFrame
        A row for each token: label, speaker, fold, predicted, confidence and status.
    scores : ndarray of float32, (members, rows of the table, labels)
        Each member's held-out probabilities; NaN where it gave none.
    """

    tokens: int
    speakers: int
    folds: int
    accuracy: dict[str, float]
    interval: dict[str, tuple[float, float]]
    recall: dict[str, float]
    weights: dict[str, float]
    weighting: str
    calibration_error: float
    incomplete: int
    table: pd.DataFrame
    scores: Array = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the table and the scores, ready for JSON."""
        return {name: value for name, value in vars(self).items() if name not in ("table", "scores")}

    def confusion_matrix(self, ax: Axes | None = None) -> Axes:
        """Draw what the fusion took each label for.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from vowels import plots

        labelled = self.table[self.table["label"].notna()]
        return plots.confusion_matrix(labelled["label"], labelled["predicted"], ax=ax)

    def weight_triangle(self, ax: Axes | None = None) -> Axes:
        """Draw the held-out accuracy at every weighting of the three members with the most weight.

        Its best point is picked with hindsight, on the tokens that all three answered, so it is no estimate
        of accuracy.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from vowels import plots

        names = list(self.weights)
        _check_triangle(len(names))
        heaviest = np.sort(np.argsort([-weight for weight in self.weights.values()], kind="stable")[:3])
        scores, truth = self.scores[heaviest], pd.Index(self.recall).get_indexer(self.table["label"])
        rows = (truth >= 0) & ~np.isnan(scores[..., 0]).any(axis=0)
        search = search_weights(scores[:, rows], truth[rows], steps=100)
        return plots.weight_triangle(search, [title(names[member]) for member in heaviest], ax=ax)

    def save_pictures(self, confusion: StrPath | None, triangle: StrPath | None) -> None:
        """Write the confusion matrix and the weight triangle, each if it has a path."""
        for path, draw in ((confusion, self.confusion_matrix), (triangle, self.weight_triangle)):
            if path is not None:
                from matplotlib.figure import Figure

                from vowels.plots.saving import save_figure

                figure = Figure(figsize=(6.4, 5.4), layout="constrained")
                draw(figure.subplots())
                save_figure(figure, path)


def _check_triangle(members: int) -> None:
    if members < 3:
        raise ValueError(f"a weight triangle needs three members, but there are {members}")


def check_pictures(
    confusion: StrPath | None, triangle: StrPath | None, classes: int, members: int, inputs: Iterable[Path]
) -> None:
    """Refuse, before any work, pictures that could not be drawn or written."""
    paths = [path for path in (confusion, triangle) if path is not None]
    if not paths:
        return
    from vowels.plots.saving import check_picture_path
    from vowels.plots.symbols import MOST_LABELS

    inputs = list(inputs)
    for path in paths:
        check_picture_path(path, inputs)
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise ValueError("confusion= and triangle= name the same file")
    if confusion is not None and classes > MOST_LABELS:
        raise ValueError(f"a confusion matrix can show {MOST_LABELS} labels at most, not {classes:,}")
    if triangle is not None:
        _check_triangle(members)


def speaker_interval(right: Array, speakers: Array) -> Floats:
    """95% limits (columns, 2) of the means of right (tokens, columns), by the bootstrap over speakers."""
    who = np.unique(speakers, return_inverse=True)[1]
    count, random = who.max() + 1, np.random.default_rng(0)
    sums, sizes = group_sums(right, who, count), np.bincount(who)
    resamples = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES))
    means = [times @ sums / (times @ sizes) for times in resamples]
    return np.quantile(means, [0.025, 0.975], axis=0).T


def calibration_error(confidence: Floats, right: Array) -> float:
    """The expected calibration error of decisions (tokens,) that were made with these probabilities."""
    bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / max(len(bins), 1))
