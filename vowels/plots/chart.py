"""The vowel chart, on one pair of axes or in panels."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from lpcore.checks import Array
from vowels.plots.layers import draw_tokens, notes, orient
from vowels.plots.style import GREY, LITERAL, axes, legend
from vowels.plots.symbols import write_symbols
from vowels.plots.tokens import Look, Tokens, chart_tokens

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PANELS = 100
_LONGEST_NAME = 40


def _swatches(tokens: Tokens) -> list[Artist]:
    from matplotlib.lines import Line2D

    return [Line2D([], [], color=ink, marker="o", linestyle="") for ink in tokens.inks[:-1]]


def _margin(tokens: Tokens, look: Look) -> float:
    """With no dots around them, symbols reach the edge and need room there."""
    return 0.1 if look.means or tokens.paths.shape[1] > 1 else 0.04


def vowel_chart(
    f1: ArrayLike,
    f2: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    by: ArrayLike | None = None,
    means: bool = False,
    coverage: float | None = None,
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

    Parameters
    ----------
    f1, f2 : (tokens,) or (tokens, places) arrays
        In hertz, or normalised. A token with NaN is counted, not drawn. With several places, each vowel is
        drawn as an arrow along its mean trajectory.
    labels : (tokens,) array, optional
        ARPAbet is shown as IPA, anything else as it is. Tokens with no label are grey.
    by : (tokens,) array, optional
        Groups to tell apart by colour. Each has its own means and ellipses.
    means : bool
        Draw only the symbols, at the means.
    coverage : float, optional
        Each ellipse has its vowel's covariance, and is sized to hold this share of its tokens. By default
        0.68, or 0.25 where there are more than 14 ellipses.
    sigmas : float, optional
        In place of that, the ellipse at this many standard deviations.
    log : bool
        Logarithmic axes, with means and ellipses of the logarithms.
    dots : int
        At most this many tokens, a fixed random choice, are drawn. Far outliers are counted, not drawn.
        Means and ellipses use every token.
    symbols : bool
        False leaves out the symbols and the note below the chart, for a second layer on the same axes.
    ink : str, optional
        One colour for everything.
    linewidth : float
        Of ellipses and arrows, in points.
    names : (str, str)
        The titles of the F1 and F2 axes.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = vowel_chart([300, 320, 730], [2300, 2250, 1100], ["iy", "iy", "aa"], ax=Figure().subplots())
    >>> [text.get_text() for text in ax.texts]
    ['ɑ', 'i', '3 tokens']
    """
    look = Look(coverage, sigmas, log, dots, means, linewidth)
    look.check()
    first, second = np.asarray(f1, dtype=float), np.asarray(f2, dtype=float)
    given = np.full(first.shape[:1], None) if labels is None else np.asarray(labels, dtype=object)
    groups = given if by is None else np.asarray(by, dtype=object)
    if (
        first.ndim not in (1, 2)
        or first.shape != second.shape
        or not first.shape[:1] == given.shape == groups.shape
    ):
        shapes = ", ".join(str(array.shape) for array in (first, second, given, groups))
        raise ValueError(f"f1, f2, labels and by must be of one length, and f1 and f2 of one shape: {shapes}")
    paths = np.stack([first, second], axis=-1)
    paths = paths[:, None] if first.ndim == 1 else paths
    present = np.isfinite(paths).all(axis=(1, 2))
    tokens = chart_tokens(paths[present], given[present], None if by is None else groups[present], look, ink)

    ax = axes(ax)
    drawn = draw_tokens(ax, tokens, look)
    orient(ax, look, _margin(tokens, look))
    ax.set_ylabel(names[0], **LITERAL)
    ax.set_xlabel(names[1], **LITERAL)
    if symbols:
        write_symbols(ax, drawn.symbols)
        ax.annotate(
            "; ".join(notes(tokens, [drawn], int((~present).sum()), look)), (0, 0), (0, -5),
            xycoords="axes fraction", textcoords="offset points", va="top", color=GREY, fontsize="small",
        )  # fmt: skip
        if tokens.group_names:
            legend(ax, _swatches(tokens), tokens.group_names, loc="lower left")
    return ax


def _shortened(name: str) -> str:
    """A long name, such as a path, by its end."""
    return name if len(name) <= _LONGEST_NAME else "…" + name[1 - _LONGEST_NAME :]


def _grid(panels: int, legend_inches: float, titled: bool) -> tuple[Figure, list[Axes], int]:
    """A figure with this many axes and their number of columns. Margins are fixed in inches, so that the
    axes have their final size before symbols are placed on them."""
    from matplotlib.figure import Figure

    columns = panels if panels <= 3 else math.ceil(math.sqrt(panels))
    rows = math.ceil(panels / columns)
    panel_width = 7.0 if panels == 1 else float(np.clip(11 / columns, 2.4, 5.4))
    panel_height = 0.75 * panel_width if panels == 1 else 0.85 * panel_width
    left, right, bottom, top = 0.2, 0.8 + legend_inches, 0.5, 0.65 + 0.4 * titled
    width, height = left + columns * panel_width + right, bottom + rows * panel_height + top
    figure = Figure((width, height))
    grid = figure.add_gridspec(
        rows, columns, left=left / width, right=1 - right / width, bottom=bottom / height,
        top=1 - top / height, wspace=0.04, hspace=0.05,
    )  # fmt: skip
    return figure, [figure.add_subplot(grid[index]) for index in range(panels)], columns


def chart_figure(
    tokens: Tokens,
    panels: Array,
    panel_names: Sequence[str],
    look: Look,
    *,
    names: Sequence[str],
    title: str | None,
    legend_title: str | None,
    remarks: Sequence[str],
) -> Figure:
    """A figure with a panel for each name, all on the same scale. panels: (tokens,) indices of the names."""
    group_names = [_shortened(name) for name in tokens.group_names]
    legend_columns = math.ceil(len(group_names) / 26)
    longest = max(map(len, [*group_names, legend_title or ""]))
    figure, all_axes, columns = _grid(
        len(panel_names), legend_columns * (0.55 + 0.075 * longest), bool(title)
    )

    share = look._replace(dots=math.ceil(look.dots / len(all_axes)))
    drawn = [draw_tokens(ax, tokens.take(panels == index), share) for index, ax in enumerate(all_axes)]
    corners = np.concatenate([ax.dataLim.get_points() for ax in all_axes])
    for index, (ax, name) in enumerate(zip(all_axes, panel_names, strict=True)):
        ax.update_datalim(corners)
        orient(ax, look, _margin(tokens, look))
        on_top, on_right = index < columns, (index + 1) % columns == 0 or index + 1 == len(all_axes)
        ax.tick_params(top=on_top, labeltop=on_top, right=on_right, labelright=on_right)
        if len(all_axes) > 1:
            ax.tick_params(labelsize="small")
            if not look.log:
                ax.locator_params(nbins=5)
        ax.set_xlabel(names[1] if on_top else "", **LITERAL)
        ax.set_ylabel(names[0] if on_right else "", **LITERAL)
        write_symbols(ax, drawn[index].symbols)
        # No vowel is both as front and as open as can be, so that corner is free.
        ax.text(0.025, 0.025, _shortened(name), transform=ax.transAxes, weight="bold", zorder=6, **LITERAL)

    width, height = figure.get_size_inches()
    note = "; ".join([*notes(tokens, drawn, 0, look), *remarks])
    note = textwrap.fill(note, int(16 * width))
    figure.text(0.2 / width, 0.42 / height, note, va="top", color=GREY, fontsize="small", **LITERAL)
    if title:
        figure.suptitle(title, y=1 - 0.12 / height, **LITERAL)
    if group_names:
        top = all_axes[0].get_position().y1
        place = {"loc": "upper right", "bbox_to_anchor": (1, top), "borderaxespad": 0.2, "handletextpad": 0.1}
        box = legend(figure, _swatches(tokens), group_names, ncols=legend_columns, columnspacing=0.6, **place)
        box.set_title(legend_title or "")
        box.get_title().set(**LITERAL)
    return figure
