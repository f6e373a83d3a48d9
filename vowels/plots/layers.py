"""What a vowel chart is made of: dots, ellipses and arrows, on reversed axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lpcore.checks import Array, Floats
from vowels.plots.style import GREY, lighten, width_in_inches
from vowels.plots.symbols import Symbol
from vowels.plots.tokens import STEADY_TOKENS, Look, Tokens, members

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Beyond so many clouds, outlines are drawn faintly; beyond the second number, only when they are asked for.
_BOLD_ELLIPSES, _MOST_ELLIPSES = 12, 40
_SMALL_PANEL_INCHES = 3
# With more groups than this, a vowel gets one symbol for all of them.
_MOST_NAMED_GROUPS = 4


class Drawn(NamedTuple):
    """The symbols that are yet to be written, and the numbers of ellipses, of dots and of tokens in view."""

    symbols: list[Symbol]
    ellipses: int = 0
    dots: int = 0
    in_view: int = 0


def _ellipse(points: Floats, coverage: float, sigmas: float | None) -> Floats | None:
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


def _scatter(ax: Axes, tokens: Tokens, rows: Array, faint: bool) -> None:
    from matplotlib.colors import to_rgba_array

    # The more dots there are for the room, the smaller and paler.
    crowd = math.sqrt(len(rows)) * 7 / width_in_inches(ax)
    size, alpha = np.clip(400 / crowd, 3, 22), np.clip(15 / crowd, 0.2, 0.6) * (0.6 if faint else 1)
    shades = to_rgba_array(tokens.inks, alpha)[tokens.shades[rows]]
    f2, f1 = tokens.paths[rows, 0].T
    ax.scatter(f2, f1, s=size, c=shades, linewidths=0, rasterized=len(rows) > 5000)


def _arrow(ax: Axes, path: Floats, ink: str, width: float) -> None:
    ax.plot(*path.T, color=ink, linewidth=width, zorder=3, solid_capstyle="round")
    head = {"arrowstyle": "-|>", "color": ink, "linewidth": 0, "shrinkA": 0, "shrinkB": 0}
    # A short last step carries the head, so that it points along the path however that bends.
    tail = path[-1] - 0.01 * (path[-1] - path[-2])
    ax.annotate("", tuple(path[-1]), tuple(tail), arrowprops=head | {"mutation_scale": 9 * width}, zorder=4)


def _outline(ax: Axes, tokens: Tokens, rows: Array, look: Look, faint: bool) -> bool:
    """Draw a cloud's ellipse, if it has one."""
    from matplotlib.lines import Line2D

    points, ink = tokens.paths[rows, 0], tokens.inks[tokens.shades[rows[0]]]
    ellipse = _ellipse(look.onto_page(points), look.share(tokens), look.sigmas)
    if ellipse is None:
        return False
    width, alpha = (0.65 * look.linewidth, 0.7) if faint else (look.linewidth, 1)
    f2, f1 = look.from_page(ellipse).T
    line = Line2D(f2, f1, color=ink, linewidth=width, alpha=alpha, zorder=3)
    # One wrong token among a handful makes a huge ellipse, for which the axes should not make room.
    add = ax.add_line if len(points) >= STEADY_TOKENS or not look.dots else ax.add_artist
    add(line)
    return True


def _symbol(tokens: Tokens, rows: Array, look: Look, ink: str) -> Symbol:
    """The symbol of some tokens of one vowel, at their mean."""
    mean = look.from_page(look.onto_page(tokens.paths[rows]).mean(axis=0))
    return Symbol(tokens.symbols[tokens.vowels[rows[0]]], mean, ink)


def _link_groups(ax: Axes, symbols: list[Symbol]) -> None:
    """A faint line through each vowel's means, from group to group."""
    for text in dict.fromkeys(symbol.text for symbol in symbols):
        f2, f1 = np.transpose([symbol.path[0] for symbol in symbols if symbol.text == text])
        ax.plot(f2, f1, color=GREY, linewidth=0.7, alpha=0.4, zorder=2)


def _spokes(ax: Axes, means: list[Symbol], hubs: list[Symbol]) -> None:
    """A faint line from each group's mean to the symbol of its vowel."""
    from matplotlib.collections import LineCollection

    places = {hub.text: hub.path[0] for hub in hubs}
    lines = [(mean.path[0], places[mean.text]) for mean in means]
    ax.add_collection(LineCollection(lines, colors=GREY, linewidths=0.5, alpha=0.35, zorder=2))


def draw_tokens(ax: Axes, tokens: Tokens, look: Look) -> Drawn:
    """Draw each cloud, which is one vowel of one group."""
    cells = tokens.vowels * (len(tokens.group_names) + 1) + tokens.groups + 1
    clouds = [rows for rows in members(cells) if tokens.vowels[rows[0]] >= 0]
    symbols = [_symbol(tokens, rows, look, tokens.inks[tokens.shades[rows[0]]]) for rows in clouds]
    places = np.reshape([symbol.path[0] for symbol in symbols], (-1, 2))
    ax.update_datalim(places)
    many_groups = len(tokens.group_names) > _MOST_NAMED_GROUPS

    drawn = Drawn(symbols)
    if many_groups:
        vowels = [rows for rows in members(tokens.vowels) if tokens.vowels[rows[0]] >= 0]
        drawn = Drawn([_symbol(tokens, rows, look, "black") for rows in vowels])

    if tokens.paths.shape[1] > 1:
        for symbol in symbols:
            _arrow(ax, symbol.path, symbol.ink, look.linewidth * (0.6 if many_groups else 1))
        return drawn
    if not look.means:
        drawn = _draw_clouds(ax, tokens, clouds, look)._replace(symbols=drawn.symbols)
    elif many_groups:
        _spokes(ax, symbols, drawn.symbols)
    elif tokens.group_names:
        _link_groups(ax, symbols)
    if many_groups:
        inks = [symbol.ink for symbol in symbols]
        ax.scatter(places[:, 0], places[:, 1], s=24, c=inks, edgecolors="white", linewidths=0.4, zorder=4)
    return drawn


def _draw_clouds(ax: Axes, tokens: Tokens, clouds: list[Array], look: Look) -> Drawn:
    """The dots, and the ellipses if there is room to tell them apart."""
    crowded, ellipses = len(clouds) > _BOLD_ELLIPSES, 0
    has_room = len(clouds) <= _MOST_ELLIPSES and width_in_inches(ax) > _SMALL_PANEL_INCHES
    if look.coverage or look.sigmas or has_room or not crowded:
        ellipses = sum(_outline(ax, tokens, rows, look, crowded) for rows in clouds)
    in_view = np.flatnonzero(tokens.in_view)
    shown = np.random.default_rng(0).permutation(in_view)[: look.dots]
    if len(shown):
        _scatter(ax, tokens, shown, faint=crowded)
    return Drawn([], ellipses, len(shown), len(in_view))


def orient(ax: Axes, look: Look, margin: float) -> None:
    """F2 grows to the left along the top, F1 downwards on the right, as the tongue lies in the mouth."""
    from matplotlib.ticker import LogLocator, NullLocator, ScalarFormatter

    if look.log:
        ax.set(xscale="log", yscale="log")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 4, 6, 8)))
            axis.set_major_formatter(ScalarFormatter())
            axis.set_minor_locator(NullLocator())
    ax.margins(margin)
    ax.xaxis.set_inverted(True)
    ax.yaxis.set_inverted(True)
    ax.autoscale()
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")
    ax.yaxis.tick_right()
    ax.yaxis.set_label_position("right")
    lighten(ax)


def notes(tokens: Tokens, panels: Sequence[Drawn], missing: int, look: Look) -> list[str]:
    """What a reader must know of the marks, in a few words each."""
    count = len(tokens.paths)
    dots, in_view = sum(panel.dots for panel in panels), sum(panel.in_view for panel in panels)
    said = [f"{count:,} tokens"]
    if tokens.paths.shape[1] > 1:
        said = [f"mean trajectories of {count:,} tokens"]
    elif look.means:
        said = [f"means of {count:,} tokens"]
    elif 0 < dots < in_view:
        said.append(f"{dots:,} drawn")
    elif 0 < dots < count:
        said.append(f"{count - dots:,} off the chart")
    if missing:
        said.append(f"{missing:,} more lack F1 or F2")
    if any(panel.ellipses for panel in panels):
        if look.sigmas is None:
            said.append(f"each ellipse holds {100 * look.share(tokens):.3g}% of its vowel")
        else:
            share = -math.expm1(-(look.sigmas**2) / 2)
            said.append(f"{look.sigmas:g}σ ellipses hold {share:.1%} of a normal cloud")
    return said
