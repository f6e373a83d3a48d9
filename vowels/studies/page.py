"""A report on disk: one self-contained HTML page, with CSV tables and PNG figures beside it."""

import base64
import io
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import asdict
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from lpcore.files import StrPath, atomic_write, check_writable
from vowels.studies.results import FAILS, HOLDS, UNDECIDED, Picture, Report, Table

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #212529 }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.7rem; line-height: 1.2 }
h2 { font-size: 1.15rem; margin: 2.2rem 0 .3rem; padding-top: .8rem; border-top: 1px solid #dee2e6 }
p { margin: .5rem 0; overflow-wrap: anywhere }
section { overflow-x: auto }
img { max-width: 100% }
table { border-collapse: collapse; margin: .6rem 0; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .8rem; border-bottom: 1px solid #e9ecef; text-align: right; vertical-align: top }
td { white-space: nowrap }
thead th { border-bottom: 2px solid #adb5bd; vertical-align: bottom }
tbody th, .claims td { text-align: left; font-weight: normal; white-space: normal }
small, .note { color: #5c636a }
.note { font-size: .92rem }
.no, .claims .no { background: #ffe3e3; white-space: nowrap }
.claims .yes { background: #d3f9d8 }
.claims .open { background: #fff3bf }
"""
_CSS_PIXELS_PER_INCH = 96
_VERDICT_CLASSES = {HOLDS: "yes", FAILS: "no", UNDECIDED: "open"}


def _cell(cell: Any, decimals: int) -> str:
    if pd.isna(cell.mean):
        return "<td>–</td>"
    text = f"{cell.mean:z,.{decimals}f}"
    if cell.sd:
        text += f" <small>± {cell.sd:.1f}</small>"
    missed = pd.notna(cell.reproduces) and not cell.reproduces
    if pd.notna(cell.published):
        mark = " ✗" if missed else ""
        text += f"<br><small>paper {cell.published:,g}{mark}</small>"
    return f'<td class="no">{text}</td>' if missed else f"<td>{text}</td>"


def _table(table: Table, file: str) -> str:
    head = "".join(f"<th>{escape(column)}</th>" for column in table.cells["column"].unique())
    body = "\n".join(
        f"<tr><th>{escape(str(row))}</th>"
        + "".join(_cell(cell, table.decimals) for cell in line.itertuples())
        + "</tr>"
        for row, line in table.cells.groupby("row", sort=False)
    )
    judged = table.cells["reproduces"].dropna()
    tally = f"{judged.sum()} of {len(judged)} published cells reproduce. " if len(judged) else ""
    return (
        f"<table><thead><tr><th></th>{head}</tr></thead><tbody>\n{body}\n</tbody></table>\n"
        f'<p class="note">{tally}Data: {file}</p>'
    )


def _png(picture: Picture) -> bytes:
    from matplotlib.figure import Figure

    figure, buffer = Figure(picture.size, layout="constrained"), io.BytesIO()
    picture.draw(figure)
    figure.savefig(buffer, format="png", dpi=130)
    return buffer.getvalue()


def _files(report: Report) -> dict[str, bytes]:
    """Each file's content by its name, the page first."""
    claims = "\n".join(
        f"<tr><td>{escape(claim.statement)}<br><small>{escape(claim.evidence)}</small></td>"
        f'<td class="{_VERDICT_CLASSES[claim.verdict]}">{claim.verdict}</td></tr>'
        for claim in report.claims
    )
    lines = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(report.title)}</title><style>{_STYLE}</style></head><body>",
        f"<h1>{escape(report.title)}</h1>",
        *(f"<p>{escape(paragraph)}</p>" for paragraph in report.method),
        f'<h2>Claims</h2><table class="claims">\n{claims}\n</table><p>{report.summary}</p>',
    ]
    files = {
        f"{report.name}-claims.csv": pd.DataFrame(map(asdict, report.claims)).to_csv(index=False).encode()
    }
    for part in report.parts:
        stem = f"{report.name}-{part.name}"
        if isinstance(part, Table):
            files[f"{stem}.csv"] = part.cells.to_csv(index=False).encode()
            body = _table(part, f"{stem}.csv")
        else:
            files[f"{stem}.png"] = png = _png(part)
            source = "data:image/png;base64," + base64.b64encode(png).decode()
            width = part.size[0] * _CSS_PIXELS_PER_INCH
            body = f'<img alt="{escape(part.title)}" width="{width:.0f}" src="{source}">'
        lines.append(
            f'<section id="{part.name}"><h2>{escape(part.title)}</h2>\n'
            f'<p class="note">{escape(part.note)}</p>\n{body}</section>'
        )
    return {f"{report.name}.html": "\n".join([*lines, "</body></html>\n"]).encode(errors="replace"), **files}


def prepare_folder(folder: StrPath, name: str, inputs: Iterable[Path] = ()) -> None:
    """Make the folder. Refuse it if the report of this name cannot be written, or would replace an input."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ValueError(f"cannot make the folder {folder}: {error.strerror}") from None
    tables = [path for path in inputs if path.suffix.lower() == ".csv"]  # no other input can have such a name
    earlier = [path for path in Path(folder).glob(f"{name}-*") if path.suffix in (".csv", ".png")]
    for path in (Path(folder, f"{name}.html"), *earlier):
        check_writable(path, tables)


def write_report(report: Report, folder: StrPath) -> None:
    """Replace no file of an earlier report until all the new ones are written, and the page last."""
    files = _files(report)
    with ExitStack() as stack:  # which puts the files in place in reverse order
        for name, content in files.items():
            file = stack.enter_context(atomic_write(Path(folder, name)))
            file.write(content)
            file.flush()
