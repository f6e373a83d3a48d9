"""`vowels textgrids`."""

from pathlib import Path
from typing import Annotated

import typer

from vowels.cli import common
from vowels.cli.review import AudioFolderOption, TableArgument


def command(
    table: TableArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FOLDER", help="A new folder.")],
    audio_folder: AudioFolderOption = None,
    sheet: common.SheetOption = None,
) -> None:
    """Export the tokens and their formants as TextGrids, for Praat."""
    from vowels.io.text import counted
    from vowels.reviewing import textgrids

    written = textgrids(table, output, audio_folder=audio_folder, sheet=sheet)
    common.notice(f"Wrote {counted(len(written), 'TextGrid')} into {output}.")
