"""Pictures on disk."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from lpcore.files import StrPath, atomic_write, check_writable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = (".png", ".pdf", ".svg", ".jpg", ".jpeg")


def check_picture_path(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Refuse, before any work, a path where a picture cannot go, or that is one of the inputs."""
    if Path(path).suffix.lower() not in _FORMATS:
        raise ValueError(f"cannot write {path}: a picture's name must end in one of {', '.join(_FORMATS)}")
    check_writable(path, inputs)


def save_figure(figure: Figure, path: StrPath) -> None:
    """Write a figure, whole or not at all, in the format that the path's ending names."""
    check_picture_path(path)
    with atomic_write(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=150)
