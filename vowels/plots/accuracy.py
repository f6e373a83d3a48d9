"""Pictures of how well classifiers do."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vowels.plots.style import GREY, LITERAL, axes, color, legend, lighten
from vowels.plots.symbols import MOST_LABELS, ipa_symbols

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fusion import WeightSearch

_MOST_NUMBERED_CLASSES = 25
_MARKERS = "osD^vP<>"
_HEIGHT = 3**0.5 / 2


def confusion_matrix(true: ArrayLike, predicted: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """For each true label (a row), the percentage of its tokens given each label (the columns).

    Parameters
    ----------
    true, predicted : (tokens,) arrays
        Labels; ARPAbet is shown as IPA. Missing predictions get a column, "none".
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
    """
    wanted, given = np.asarray(true, dtype=object), np.asarray(predicted, dtype=object)
    if wanted.ndim != 1 or wanted.shape != given.shape or not wanted.size:
        raise ValueError(f"true and predicted must both be (tokens,), not {wanted.shape} and {given.shape}")
    if pd.isna(wanted).any():
        raise ValueError("every token needs a true label")
    codes, labels = pd.factorize(np.concatenate([wanted, given]), sort=True)
    if len(labels) > MOST_LABELS:
        raise ValueError(f"a matrix can show {MOST_LABELS} labels at most, not {len(labels):,}")
    symbols = ipa_symbols(list(labels))
    columns = [*symbols, "none"] if codes.min() < 0 else symbols  # a missing one has the code -1, the last
    counts = np.zeros((len(symbols), len(columns)))
    np.add.at(counts, tuple(codes.reshape(2, -1)), 1)
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    ax = axes(ax)
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="Share of the row (%)", shrink=0.8)
    size = min(11, 300 / len(columns))
    slant = 90 if max(map(len, columns)) > 4 else 0
    ax.set_xticks(range(len(columns)), columns, rotation=slant, fontsize=size, **LITERAL)
    ax.set_yticks(range(len(symbols)), symbols, fontsize=size, **LITERAL)
    ax.set(xlabel="Predicted", ylabel="True")
    ax.tick_params(length=0)
    ax.spines[:].set_color("#adb5bd")
    if len(symbols) <= _MOST_NUMBERED_CLASSES:
        for row, column in np.argwhere(shares >= 0.5):
            share = shares[row, column]
            ink = "white" if share > 55 else "black"
            ax.text(
                column,
                row,
                f"{share:.0f}",
                ha="center",
                va="center",
                color=ink,
                size=min(10, 110 / len(columns)),
            )
    return ax


def accuracy_by_snr(snr: ArrayLike, accuracy: Mapping[str, ArrayLike], *, ax: Axes | None = None) -> Axes:
    """One line for each name, from the cleanest speech on the left to the noisiest.

    Parameters
    ----------
    snr : (levels,) array
        In dB; infinity is clean speech.
    accuracy : mapping of str to (levels,) or (runs, levels) arrays
        Shares from 0 to 1. Several runs give their mean, in a band of ± 1 standard deviation.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
    """
    levels = np.asarray(snr, dtype=float)
    if levels.ndim != 1 or not levels.size or not (levels > -np.inf).all():
        raise ValueError("snr must be a list of levels in dB")
    curves = {name: 100 * np.atleast_2d(np.asarray(runs, dtype=float)) for name, runs in accuracy.items()}
    for name, runs in curves.items():
        if runs.shape[1:] != levels.shape or (runs < 0).any() or (runs > 100).any():
            raise ValueError(f"{name!r} needs a share from 0 to 1 for each of the {len(levels)} levels")
    noisy = levels[np.isfinite(levels)] if np.isfinite(levels).any() else np.zeros(1)
    # Clean speech stands a little beyond the least noisy level.
    places = np.minimum(levels, noisy.max() + max(np.ptp(noisy) / 4, 5))
    order = np.argsort(places)

    ax = axes(ax)
    lines = []
    for i, runs in enumerate(curves.values()):
        mean = runs.mean(axis=0)[order]
        lines += ax.plot(
            places[order], mean, color=color(i), marker=_MARKERS[i % len(_MARKERS)], markersize=5
        )
        if len(runs) > 1:
            spread = runs.std(axis=0, ddof=1)[order]
            band = np.clip([mean - spread, mean + spread], 0, 100)
            ax.fill_between(places[order], *band, color=color(i), alpha=0.12, linewidth=0)
    ax.set_xticks(places, ["clean" if np.isinf(level) else f"{level:g}" for level in levels])
    ax.xaxis.set_inverted(True)
    ax.set(xlabel="Signal-to-noise ratio (dB)", ylabel="Accuracy (%)")
    legend(ax, lines, curves, loc="lower left")
    lighten(ax)
    return ax


def weight_triangle(
    search: WeightSearch, names: Sequence[str] = ("First", "Second", "Third"), *, ax: Axes | None = None
) -> Axes:
    """The accuracy of linear fusion at every weighting of three members, with a star at the best.

    Parameters
    ----------
    search : WeightSearch
        What `fusion.search_weights` gives for three members on a grid.
    names : three str
        The members. Each has all the weight in its own corner.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
    """
    from matplotlib.patches import Polygon
    from matplotlib.transforms import Affine2D

    grid, correct = np.asarray(search.grid), np.asarray(search.correct)
    if grid.shape[1] != 3 or len(names) != 3:
        raise ValueError(
            f"a triangle needs three members and three names, not {grid.shape[1]} and {len(names)}"
        )
    # A triangle of this many steps has (steps + 1) (steps + 2) / 2 points.
    steps = round((np.sqrt(8 * len(grid) + 1) - 3) / 2)
    places = np.rint(grid * steps).astype(int)
    if steps < 1 or (steps + 1) * (steps + 2) != 2 * len(grid) or not np.allclose(places, grid * steps):
        raise ValueError("the search does not hold its whole grid; repeat it with fewer steps")
    cells = np.full((steps + 1, steps + 1), np.nan)
    cells[places[:, 2], places[:, 1]] = 100 * search.accuracy * correct / (correct.max() or 1)

    ax = axes(ax)
    corners = np.array([[0, 0], [1, 0], [0.5, _HEIGHT]])
    # The colours go to the better weightings: a single poor corner would otherwise flatten them.
    floor = min(np.nanquantile(cells, 0.05), np.nanmax(cells) - 0.5)
    # The cells fill half of a square, which a shear turns into the equilateral triangle.
    shear = Affine2D.from_values(1, 0, 0.5, _HEIGHT, 0, 0)
    image = ax.imshow(
        cells, origin="lower", extent=(-0.5 / steps, 1 + 0.5 / steps) * 2, interpolation="nearest",
        vmin=floor, vmax=np.nanmax(cells), transform=shear + ax.transData,
    )  # fmt: skip
    image.set_clip_path(ax.add_patch(Polygon(corners, fill=False, edgecolor=GREY)))
    extend = "min" if np.nanmin(cells) < floor else "neither"
    ax.figure.colorbar(image, ax=ax, label="Accuracy (%)", shrink=0.75, extend=extend)
    for weight in (0.2, 0.4, 0.6, 0.8):
        for member in range(3):
            ends = weight * corners[member] + (1 - weight) * np.delete(corners, member, axis=0)
            ax.plot(*ends.T, color="white", linewidth=0.5, alpha=0.35)
    for (x, y), name, side in zip(corners, names, ("top", "top", "bottom"), strict=True):
        ax.text(x, y + (0.025 if y else -0.025), str(name), ha="center", va=side, weight="bold", **LITERAL)
    marks = ax.plot(*search.weights @ corners, "*", color="#d62728", markersize=15, markeredgecolor="white")
    marks += ax.plot(*corners.mean(axis=0), "o", color="white", markersize=6, markeredgecolor="black")
    best = " / ".join(f"{weight:.3g}" for weight in search.weights)
    legend(
        ax, marks, [f"best, {search.accuracy:.1%} at {best}", "equal weights"], loc="upper center",
        bbox_to_anchor=(0.5, 0.02), ncols=2, columnspacing=1, handletextpad=0.2,
    )  # fmt: skip
    ax.set(xlim=(-0.08, 1.08), ylim=(-0.1, _HEIGHT + 0.08), aspect="equal")
    ax.set_axis_off()
    return ax
