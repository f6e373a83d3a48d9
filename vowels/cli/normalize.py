"""`vowels normalize`."""

from pathlib import Path
from typing import Annotated

import typer

from vowels.cli import common


def _between_commas(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def command(
    table: Annotated[
        Path, typer.Argument(metavar="TABLE", help="A table of formants in hertz.", show_default=False)
    ],
    output: common.TableOutput,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="lobanov, nearey1, nearey2, labov, watt-fabricius, bark-difference, delta-f or log-centre.",
        ),
    ] = "lobanov",
    average: Annotated[
        str, typer.Option(metavar="tokens|vowels", help="What each speaker's statistics are taken over.")
    ] = "tokens",
    speaker: Annotated[
        str, typer.Option(metavar="COLUMN|none", help="The column of speakers; none if there is only one.")
    ] = "speaker",
    label: Annotated[str, typer.Option(metavar="COLUMN", help="The column of labels.")] = "label",
    columns: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="The formant columns to use, if not all.")
    ] = None,
    min_tokens: Annotated[
        int | None, typer.Option(metavar="N", help="A speaker needs this many tokens. [default: 8]")
    ] = None,
    min_vowels: Annotated[
        int, typer.Option(metavar="N", help="And this many vowels, all round the space. 1 takes any.")
    ] = 3,
    corners: Annotated[
        str | None, typer.Option(metavar="I,A", help="For watt-fabricius, the labels of [i] and [a].")
    ] = None,
    sheet: common.SheetOption = None,
) -> None:
    """Add normalised formants to a table."""
    from vowels.analysis.columns import usable_rows
    from vowels.io.output import check_table_path, write_table
    from vowels.io.text import counted
    from vowels.normalization import normalize_table
    from vowels.schema import Status

    check_table_path(output, [table])
    result = normalize_table(
        table,
        method,
        speaker=None if speaker.lower() == "none" else speaker,
        label=label,
        columns=None if columns is None else _between_commas(columns),
        average=average,
        min_tokens=min_tokens,
        min_vowels=min_vowels,
        corners=None if corners is None else _between_commas(corners),
        sheet=sheet,
    )
    usable = usable_rows(result)
    if not usable.all():
        common.notice(f"No values for {counted(int((~usable).sum()), 'row')} whose status is not ok.")
    statuses = result["normalization_status"][usable].tolist()
    if Status.NO_SPEAKER in statuses:
        common.notice(
            "Some rows name no speaker. Fill that column, run `vowels measure` on the table with "
            "--speaker-from, or pass --speaker none if all rows are one speaker's."
        )
    common.report_failures(statuses, "Normalised")
    write_table(result, output)
    common.notice(f"Wrote {output}.")
