"""`vowels plot`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from vowels.cli import common


@common.reading_options()
def command(
    source: common.SourceArgument,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="PICTURE", help="A .png, .pdf, .svg or .jpg file.")
    ],
    normalize: Annotated[
        str | None, typer.Option(metavar="NAME", help="Normalise each speaker by a method such as lobanov.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Colour by this column, such as speaker or sex.")
    ] = None,
    facet: Annotated[
        str,
        typer.Option(
            metavar="COLUMN|none",
            help="A panel for each value of this column. [default: for each speaker, if there are few]",
            show_default=False,
        ),
    ] = "auto",
    means: Annotated[bool, typer.Option("--means", help="Draw only each vowel's mean.")] = False,
    trajectories: Annotated[
        bool, typer.Option("--trajectories", help="Draw each vowel's mean path as an arrow.")
    ] = False,
    coverage: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="The share of its vowel that each ellipse holds. [default: 0.68, or 0.25 in a crowd]",
        ),
    ] = None,
    log: Annotated[bool, typer.Option("--log", help="Use logarithmic axes.")] = False,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="A title above the chart.")] = None,
    ceiling: common.CeilingOption = "auto",
    channel: common.ChannelOption = None,
    **reading: Any,
) -> None:
    """Draw the vowel chart of recordings or of a table of formants."""
    from vowels.corpus import read_source
    from vowels.plots import plot_source

    found = read_source(source, **reading)
    common.notice(found.summary)
    with common.progress("Plotting") as progress:
        table = plot_source(
            found,
            output,
            normalize=normalize,
            by=by,
            facet=facet,
            means=means,
            trajectories=trajectories,
            coverage=coverage,
            log=log,
            title=title,
            ceiling=ceiling,
            channel=channel,
            progress=progress,
        )
    common.report_failures(table["status"].tolist(), "Plotted")
    common.notice(f"Wrote {output}: {table.columns[2]} against {table.columns[3]}.")
