"""The vowels' symbols: which to write, and where."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lpcore.checks import Floats
from vowels.plots.style import LITERAL, width_in_inches

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_LABELS = 200
# One letter wherever that is unambiguous, as Peterson & Barney and Hillenbrand have it in their charts.
_IPA = {
    "iy": "i", "ih": "ɪ", "ey": "e", "eh": "ɛ", "ae": "æ", "aa": "ɑ", "ah": "ʌ", "ao": "ɔ", "ow": "o",
    "uh": "ʊ", "uw": "u", "ux": "ʉ", "er": "ɝ", "ax": "ə", "ix": "ɨ", "axr": "ɚ", "ax-h": "ə̥",
    "ay": "aɪ", "aw": "aʊ", "oy": "ɔɪ",
}  # fmt: skip
# In points, on a chart that fills a figure: for IPA, and for words such as FLEECE or a crowd of symbols.
_LARGE, _SMALL, _SMALLEST = 20, 11, 6.5
_FULL_WIDTH_INCHES = 6


class Symbol(NamedTuple):
    """A text to write in a colour, on a mean or behind the start of an arrow. path: (places, 2) as F2, F1."""

    text: str
    path: Floats
    ink: str


def ipa_symbols(labels: Sequence[object]) -> list[str]:
    """IPA for ARPAbet vowels.

    Parameters
    ----------
    labels : sequence
        ARPAbet in any case. Stress digits are kept.

    Returns
    -------
    list of str
        A symbol for each. If one label is not ARPAbet, none changes.

    Examples
    --------
    >>> ipa_symbols(["IH1", "ao"])
    ['ɪ1', 'ɔ']
    """
    parts = [re.fullmatch(r"([a-z-]+)([012]?)", str(label).lower()) for label in labels]
    symbols = [_IPA[part[1]] + part[2] for part in parts if part and part[1] in _IPA]
    return symbols if len(symbols) == len(labels) else [str(label) for label in labels]


def _font_size(ax: Axes, symbols: Sequence[Symbol]) -> float:
    short = max(len(symbol.text) for symbol in symbols) <= 3
    size = _LARGE if short else _SMALL
    crowding = min(1, (16 / len(symbols)) ** 0.4)
    room = min(1, (width_in_inches(ax) / _FULL_WIDTH_INCHES) ** 0.6)
    return max(size * crowding * room, _SMALLEST)


def _lead(ax: Axes, symbol: Symbol, half_size: Floats) -> Floats:
    """The shift in points that takes a symbol off its arrow, to the side that the arrow leaves free."""
    path = ax.transData.transform(symbol.path)
    away = path[0] - path.mean(axis=0)
    return away / np.abs(away / half_size).max() if away.any() else away


def write_symbols(ax: Axes, symbols: Sequence[Symbol]) -> None:
    """Each symbol on its place, or as near as it can be without covering another. The limits must be set."""
    from matplotlib.patheffects import withStroke

    if not symbols:
        return
    size = _font_size(ax, symbols)
    ax.get_xlim()  # settles the limits, and with them the transform
    spots = ax.transData.transform([symbol.path[0] for symbol in symbols]) * 72 / ax.figure.dpi  # in points
    half_sizes = np.array([[0.37 * len(symbol.text) * size + 1, 0.55 * size] for symbol in symbols])
    leads = np.array([_lead(ax, *pair) for pair in zip(symbols, half_sizes, strict=True)])
    spots += leads
    # Try the steps of a small grid, nearest first, and take the first that covers the fewest earlier symbols.
    steps = np.mgrid[-8:9, -8:9].reshape(2, -1).T * size * 0.4
    steps = steps[np.argsort(np.hypot(*steps.T), kind="stable")]
    for index, symbol in enumerate(symbols):
        gaps = np.abs(spots[index] + steps[:, None] - spots[:index])
        covered = (gaps < half_sizes[index] + half_sizes[:index]).all(axis=2).sum(axis=1)
        step = steps[covered.argmin()]
        spots[index] += step
        shift = leads[index] + step
        pointer = {"arrowstyle": "-", "color": symbol.ink, "linewidth": 0.8, "shrinkA": 0, "shrinkB": 0}
        ax.annotate(
            symbol.text, tuple(symbol.path[0]), tuple(shift), textcoords="offset points",
            ha="center", va="center", color=symbol.ink, fontsize=size, fontweight="bold", zorder=5,
            arrowprops=pointer if step.any() else None,
            path_effects=[withStroke(linewidth=size / 6, foreground="white")], **LITERAL,
        )  # fmt: skip
