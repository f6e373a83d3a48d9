"""`vowels measure`."""

from typing import Annotated, Any

import typer

from vowels.cli import common


@common.reading_options(features=False)
def command(
    source: common.SourceArgument,
    output: common.TableOutput,
    points: Annotated[
        str, typer.Option(metavar="P,Q,...", help="Where to measure, as shares of each vowel.")
    ] = "0.2,0.5,0.8",
    ceiling: common.CeilingOption = "auto",
    f0: Annotated[
        bool | None,
        typer.Option(
            "--f0/--no-f0", help="Add f0. [default: unless the ceiling is fixed]", show_default=False
        ),
    ] = None,
    tracks: Annotated[
        int, typer.Option(metavar="N", help="Add whole tracks, in N equal slices.", show_default=False)
    ] = 0,
    dct: Annotated[
        int, typer.Option(metavar="N", help="Add N cosine coefficients of each track.", show_default=False)
    ] = 0,
    lp: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="Add LP features: cepstrum, lar, lsf, predictor or reflection."),
    ] = None,
    lp_order: Annotated[int, typer.Option(metavar="N", help="The order of the LP features.")] = 12,
    normalize: Annotated[
        str | None, typer.Option(metavar="NAME", help="Add formants normalised by a method such as lobanov.")
    ] = None,
    channel: common.ChannelOption = None,
    scheduler: common.SchedulerOption = None,
    **reading: Any,
) -> None:
    """Measure the formants of every vowel into a table."""
    from vowels.corpus import dask_executor, read_source
    from vowels.io.output import check_table_path, write_table
    from vowels.measurement import measure

    check_table_path(output, [source])
    found = read_source(source, **reading)
    check_table_path(output, found.inputs, rows=len(found.tokens))
    common.notice(found.summary)
    with dask_executor(scheduler) as executor, common.progress("Measuring") as progress:
        table = measure(
            found,
            points=points,
            ceiling=ceiling,
            f0=f0,
            tracks=tracks,
            dct=dct,
            lp=lp,
            lp_order=lp_order,
            normalize=normalize,
            channel=channel,
            executor=executor,
            progress=progress,
        )
    common.report_failures(table["status"].tolist())
    if normalize is not None:
        for reason, count in (
            table.loc[table["status"] == "ok", "normalization_status"].value_counts().items()
        ):
            if count and reason != "ok":
                common.notice(f"{count:,} not normalised: {reason}")
    write_table(table, output)
    common.notice(f"Wrote {output}.")
