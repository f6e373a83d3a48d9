"""`vowels summarize`."""

from pathlib import Path
from typing import Annotated

import typer

from vowels.cli import common


def command(
    table: Annotated[
        Path, typer.Argument(metavar="TABLE", help="A table of measurements.", show_default=False)
    ],
    output: common.TableOutput,
    contrast: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="A row for each speaker, with these vowels' Pillai and Bhattacharyya."
        ),
    ] = None,
    area: Annotated[
        bool, typer.Option("--area", help="A row for each speaker, with the area of their vowel space.")
    ] = False,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN,...", help="Divide each speaker's tokens by these too.")
    ] = None,
    normalize: Annotated[
        str | None, typer.Option(metavar="NAME", help="Normalise first, by a method such as lobanov.")
    ] = None,
    features: Annotated[
        str | None, typer.Option(metavar="A,B", help="The columns to score, if not F1 and F2 at the middle.")
    ] = None,
    label: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of labels.")] = None,
    speaker: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of speakers.")] = None,
    speaker_from: Annotated[
        str | None, typer.Option(metavar="RULE", help="source if there is one speaker; or folder, or file.")
    ] = None,
    sheet: common.SheetOption = None,
) -> None:
    """Give means and counts by speaker and vowel, merger scores, or vowel-space areas."""
    from vowels.analysis import summarize
    from vowels.io.output import check_table_path, write_table
    from vowels.io.text import counted
    from vowels.schema import Status

    check_table_path(output, [table])
    summary = summarize(
        table,
        contrast=contrast,
        area=area,
        by=by,
        normalize=normalize,
        speaker_from=speaker_from,
        sheet=sheet,
        label=label,
        speaker=speaker,
        features=features,
    )
    if "status" in summary:
        for reason, count in summary["status"][summary["status"] != Status.OK].value_counts().items():
            common.notice(f"{counted(count, 'row')} without a score: {common.printable(reason)}")
    write_table(summary, output)
    speakers = counted(summary["speaker"].nunique(), "speaker")
    common.notice(f"Wrote {output}: {counted(len(summary), 'row')} for {speakers}.")
