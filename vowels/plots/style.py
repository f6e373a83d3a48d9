"""What the pictures share: colours, literal text, and axes made on demand."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.legend import Legend

# Dark enough to write with on white.
COLORS = (
    "#1f6fb2", "#d95f02", "#1b8a4c", "#c2255c", "#6f42c1", "#8c5a2b", "#0b9aa6", "#b08900",
    "#d62728", "#24356e", "#6b8e23", "#c04fc9", "#495057", "#7a1f2b", "#00695c", "#5c7cfa",
    "#e64980", "#2b2b2b", "#37a12c", "#9c36b5", "#a8541b", "#1098d8", "#7d7a00", "#b0245f",
)  # fmt: skip
GREY = "#6c757d"
# Keywords that keep Matplotlib from reading `$`, `_` or `{` in a label as mathematics.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def color(index: int) -> str:
    """The colour of a line or a vowel, by its number."""
    return COLORS[index % len(COLORS)]


def palette(count: int) -> list[str]:
    """So many different colours: the named ones if they suffice, and else a sweep of hues."""
    if count <= len(COLORS):
        return list(COLORS[:count])
    from matplotlib import colormaps
    from matplotlib.colors import to_hex

    darker = 0.85 * colormaps["turbo"]([index / (count - 1) for index in range(count)])[:, :3]
    return [to_hex(tuple(shade)) for shade in darker]


def axes(ax: Axes | None) -> Axes:
    """The given axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]


def width_in_inches(ax: Axes) -> float:
    return ax.bbox.width / ax.figure.dpi


def lighten(ax: Axes) -> None:
    """A faint grid behind the data, and a quiet frame."""
    ax.grid(color="#e9ecef", linewidth=0.6)
    ax.set_axisbelow(True)
    ax.spines[:].set_color("#adb5bd")


def legend(
    owner: Axes | Figure, handles: Sequence[Artist], names: Iterable[object], **options: Any
) -> Legend:
    """A legend that shows every name as it is; Matplotlib would hide one that starts with `_`."""
    box = owner.legend(handles, [" "] * len(handles), fontsize="small", edgecolor="none", **options)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=str(name), **LITERAL)
    return box
