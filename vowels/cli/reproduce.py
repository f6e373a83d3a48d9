"""`vowels reproduce`."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from vowels.cli import common


class Paper(StrEnum):
    A = "a"
    B = "b"


@common.reading_options(features=False)
def command(
    paper: Annotated[
        Paper,
        typer.Argument(
            metavar="a|b",
            case_sensitive=False,
            help="a: Byorick, Ramachandran and Polikar. b: Weenink and Pols.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the report goes.")],
    source: Annotated[
        Path | None,
        typer.Argument(
            metavar="SOURCE", help="Labelled recordings. Without them, paper A runs on synthetic vowels."
        ),
    ] = None,
    seeds: Annotated[int | None, typer.Option(metavar="N", help="How many runs to average.")] = None,
    init: Annotated[
        str | None, typer.Option(metavar="NAME", help="Paper A's starting weights: uniform or nguyen-widrow.")
    ] = None,
    sex: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Paper B: the table's column of the speakers' sex.")
    ] = None,
    channel: common.ChannelOption = None,
    **reading: Any,
) -> None:
    """Rerun a paper, and report our figures beside the published ones."""
    from vowels.corpus import read_source
    from vowels.studies import Report, reproduce_a, reproduce_b

    if paper == Paper.B and source is None:
        raise ValueError("paper B needs a SOURCE, such as a TIMIT folder")
    if paper == Paper.B and init is not None:
        raise ValueError("--init belongs to paper A")
    if paper == Paper.A and sex is not None:
        raise ValueError("--sex belongs to paper B")
    given = {"seeds": seeds, "init": init, "sex": sex, "channel": channel}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if source is None:
        options |= reading  # for the study to refuse
    else:
        options["source"] = read_source(source, **reading)
        common.notice(options["source"].summary)
    study: Callable[..., Report] = reproduce_a if paper == Paper.A else reproduce_b
    with common.progress(f"Paper {paper.upper()}") as progress:
        report = study(folder=output, progress=progress, **options)
    _, speech_used, *_ = report.method
    common.notice(speech_used)
    for claim in report.claims:
        print(f"{claim.verdict:>13}  {claim.statement}")
    print(report.summary)
    common.notice(f"Wrote {output / report.name}.html, with its tables and figures.")
