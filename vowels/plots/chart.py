"""The vowel chart."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from vowels.plots.style import GREY, LITERAL, axes, color, lighten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Points = NDArray[np.float64]

MOST_LABELS = 200
_IPA = {
    "iy": "i", "ih": "ɪ", "ey": "e", "eh": "ɛ", "ae": "æ", "aa": "ɑ", "ah": "ʌ", "ao": "ɔ", "ow": "o",
    "uh": "ʊ", "uw": "u", "ux": "ʉ", "er": "ɝ", "ax": "ə", "ix": "ɨ", "axr": "ɚ", "ax-h": "ə̥",
    "ay": "aɪ", "aw": "aʊ", "oy": "ɔɪ",
}  # fmt: skip
_SYMBOL_SIZE = 20


def ipa_symbols(labels: Sequence[object]) -> list[str]:
    """IPA for ARPAbet vowels in any case, stress digits kept. If one label is not ARPAbet, none changes."""
    parts = [re.fullmatch(r"([a-z-]+)([012]?)", str(label).lower()) for label in labels]
    symbols = [_IPA[part[1]] + part[2] for part in parts if part and part[1] in _IPA]
    return symbols if len(symbols) == len(labels) else [str(label) for label in labels]


def _ellipse(points: Points, coverage: float, sigmas: float | None) -> Points | None:
    """The outline (k, 2) of a contour of the points' covariance, or None where they lie on a line."""
    if len(points) < 3:
        return None
    centre = points.mean(axis=0)
    variances, directions = np.linalg.eigh(np.cov(points.T))
    if variances[0] <= 1e-12 * variances[1]:
        return None
    spreads = np.sqrt(variances)
    if sigmas is None:
        distances = np.hypot(*((points - centre) @ directions / spreads).T)
        sigmas = float(np.quantile(distances, coverage, method="hazen"))
    angles = np.linspace(0, 2 * np.pi, 181)
    return centre + (np.column_stack([np.cos(angles), np.sin(angles)]) * sigmas * spreads) @ directions.T


def _in_view(points: Points, codes: NDArray[np.intp]) -> NDArray[np.intp]:
    """The tokens within some vowel's far fences, so that a few gross errors cannot squeeze the rest."""
    quartiles = np.array(
        [np.quantile(points[codes == i], (0.25, 0.75), axis=0) for i in range(codes.max() + 1)]
    )
    reach = 3 * np.diff(quartiles, axis=1)
    low, high = (quartiles - reach).min(axis=(0, 1)), (quartiles + reach).max(axis=(0, 1))
    return np.flatnonzero(((points >= low) & (points <= high)).all(axis=1))


def _frame(ax: Axes, points: Points, log: bool, names: tuple[str, str]) -> None:
    """F2 grows to the left along the top, F1 downwards on the right, as the tongue lies in the mouth."""
    from matplotlib.ticker import LogLocator, NullLocator, ScalarFormatter

    if log:
        ax.set(xscale="log", yscale="log")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 4, 6, 8)))
            axis.set_major_formatter(ScalarFormatter())
            axis.set_minor_locator(NullLocator())
    ax.update_datalim(points)
    ax.margins(0.04)
    ax.xaxis.set_inverted(True)
    ax.yaxis.set_inverted(True)
    ax.autoscale()
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")
    ax.yaxis.tick_right()
    ax.yaxis.set_label_position("right")
    ax.set_ylabel(names[0], **LITERAL)
    ax.set_xlabel(names[1], **LITERAL)
    lighten(ax)


def _write_symbols(ax: Axes, centres: Points, symbols: list[str], colors: list[str]) -> None:
    """Each symbol on its vowel's mean, or as near as it can be without covering another."""
    from matplotlib.patheffects import withStroke

    size = _SYMBOL_SIZE if max(map(len, symbols)) <= 3 and len(symbols) <= 30 else 10
    ax.get_xlim()  # settles the limits, and with them the transform
    spots = ax.transData.transform(centres) * 72 / ax.figure.dpi
    halves = np.array([[0.36 * len(symbol) * size + 1, 0.55 * size] for symbol in symbols])
    steps = np.mgrid[-8:9, -8:9].reshape(2, -1).T * size * 0.4
    steps = steps[np.argsort(np.hypot(*steps.T), kind="stable")]
    for i, (symbol, ink) in enumerate(zip(symbols, colors, strict=True)):
        covers = (np.abs(spots[i] + steps[:, None] - spots[:i]) < halves[i] + halves[:i]).all(axis=2)
        step = steps[covers.sum(axis=1).argmin()]
        spots[i] += step
        pointer = {"arrowstyle": "-", "color": ink, "linewidth": 0.8, "shrinkA": 0, "shrinkB": 0}
        ax.annotate(
            symbol, tuple(centres[i]), tuple(step), textcoords="offset points", ha="center", va="center",
            color=ink, fontsize=size, fontweight="bold", zorder=5, arrowprops=pointer if step.any() else None,
            path_effects=[withStroke(linewidth=3, foreground="white")], **LITERAL,
        )  # fmt: skip


def vowel_chart(
    f1: ArrayLike,
    f2: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    coverage: float = 0.68,
    sigmas: float | None = None,
    log: bool = False,
    dots: int = 20_000,
    symbols: bool = True,
    ink: str | None = None,
    linewidth: float = 1.6,
    names: tuple[str, str] = ("F1 (Hz)", "F2 (Hz)"),
    ax: Axes | None = None,
) -> Axes:
    """F1 against F2 on reversed axes: a dot for each token, an ellipse and a symbol for each vowel.

    f1, f2: (tokens,) in hertz or normalised; `names` titles their axes. NaN is counted, not drawn.
    labels: (tokens,). ARPAbet is shown as IPA, anything else as it is. Tokens with no label are grey.
    coverage: each ellipse has its vowel's covariance, and is sized to hold this share of its tokens.
    sigmas: in place of that, the ellipse at this many standard deviations.
    log: logarithmic axes, with means and ellipses of the logarithms.
    dots: at most this many tokens, a fixed random choice, are drawn. Far outliers are counted, not drawn.
        Means and ellipses use every token.
    symbols: False leaves out the symbols and the note below the chart, for a second layer on the same axes.
    ink: one colour for all vowels.
    """
    from matplotlib.colors import to_rgba_array

    first, second = np.asarray(f1, dtype=float), np.asarray(f2, dtype=float)
    given = np.full(first.shape, None) if labels is None else np.asarray(labels, dtype=object)
    if first.ndim != 1 or not first.shape == second.shape == given.shape:
        raise ValueError(
            f"f1, f2 and labels must be (tokens,), not {first.shape}, {second.shape} and {given.shape}"
        )
    if not 0 < coverage < 1 or not (sigmas is None or 0 < sigmas < math.inf) or dots < 0:
        raise ValueError("coverage must lie between 0 and 1, sigmas be positive, and dots not be negative")
    present = np.isfinite(first) & np.isfinite(second)
    points = np.column_stack([second, first])[present]
    if not len(points):
        raise ValueError("no token has both F1 and F2")
    if log and points.min() <= 0:
        raise ValueError("logarithmic axes need positive values")
    codes, vowels = pd.factorize(np.where(pd.isna(given), "", given)[present], sort=True)
    if len(vowels) > MOST_LABELS:
        raise ValueError(f"a chart can tell {MOST_LABELS} labels apart at most, not {len(vowels):,}")
    named = [i for i, vowel in enumerate(vowels) if vowel != ""]
    inks = [GREY if vowel == "" else ink or color(i) for i, vowel in enumerate(vowels)]
    forth, back = (np.log, np.exp) if log else (np.asarray, np.asarray)

    ax = axes(ax)
    centres = np.empty((len(named), 2))
    for row, i in enumerate(named):
        own = forth(points[codes == i])
        centres[row] = back(own.mean(axis=0))
        if (outline := _ellipse(own, coverage, sigmas)) is not None:
            ax.plot(*back(outline).T, color=inks[i], linewidth=linewidth, zorder=3)
    inside = _in_view(forth(points), codes)
    drawn = np.random.default_rng(0).permutation(inside)[:dots]
    if len(drawn):
        size, alpha = np.clip(np.array([400, 15]) / np.sqrt(len(drawn)), (3, 0.2), (22, 0.6))
        shades = to_rgba_array(inks, alpha)[codes[drawn]]
        ax.scatter(
            points[drawn, 0], points[drawn, 1], s=size, c=shades, linewidths=0, rasterized=len(drawn) > 5000
        )
    _frame(ax, centres, log, names)
    if symbols:
        if named:
            _write_symbols(ax, centres, ipa_symbols(list(vowels[named])), [inks[i] for i in named])
        notes = [f"{len(points):,} tokens"]
        if 0 < len(drawn) < len(inside):
            notes.append(f"{len(drawn):,} drawn")
        elif 0 < len(drawn) < len(points):
            notes.append(f"{len(points) - len(drawn):,} off the chart")
        if missing := len(present) - len(points):
            notes.append(f"{missing:,} more lack F1 or F2")
        if ax.lines and sigmas is None:
            notes.append(f"each ellipse holds {100 * coverage:.3g}% of its vowel")
        elif ax.lines and sigmas:
            notes.append(f"{sigmas:g}σ ellipses hold {-math.expm1(-(sigmas**2) / 2):.1%} of a normal cloud")
        ax.annotate(
            "; ".join(notes), (0, 0), (0, -5), xycoords="axes fraction", textcoords="offset points", va="top",
            color=GREY, fontsize="small",
        )  # fmt: skip
    return ax
