"""`vowels review`."""

from pathlib import Path
from typing import Annotated

import typer

from vowels.cli import common

TableArgument = Annotated[
    Path, typer.Argument(metavar="TABLE", help="A table that `vowels measure` wrote.", show_default=False)
]
AudioFolderOption = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Where the recordings are, if the table does not say.")
]


def command(
    table: TableArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="PAGE", help="The .html file to write.")],
    count: Annotated[int, typer.Option(metavar="N", help="How many tokens to show.")] = 300,
    order: Annotated[
        str, typer.Option(metavar="NAME", help="Which come first: doubt, confidence, outlier or random.")
    ] = "doubt",
    labels: Annotated[str | None, typer.Option(metavar="REGEX", help="Show only these vowels.")] = None,
    speakers: Annotated[str | None, typer.Option(metavar="REGEX", help="Show only these speakers.")] = None,
    failed: Annotated[
        bool, typer.Option("--failed", help="Show the tokens in which no formants were found.")
    ] = False,
    corrections: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Go on from the corrections of an earlier page.")
    ] = None,
    audio_folder: AudioFolderOption = None,
    sheet: common.SheetOption = None,
) -> None:
    """Write a page on which to check and correct the most doubtful tokens."""
    from vowels.io.text import counted
    from vowels.reviewing import review

    shown = review(
        table,
        output,
        count=count,
        order=order,
        labels=labels,
        speakers=speakers,
        failed=failed,
        corrections=corrections,
        audio_folder=audio_folder,
        sheet=sheet,
    )
    common.notice(f"Wrote {output}, with {counted(len(shown), 'token')}. Open it in a browser.")
