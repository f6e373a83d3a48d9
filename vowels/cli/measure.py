"""`vowels measure`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vowels.cli import common
from vowels.cli.compile import compiling_tracker
from vowels.schema import Status

if TYPE_CHECKING:
    import pandas as pd


def _report(table: "pd.DataFrame", long: bool) -> None:
    tokens = table.drop_duplicates("token") if long else table
    common.report_failures(tokens["status"].tolist())
    if "corrected" in tokens:
        common.notice(f"{int(tokens['corrected'].eq(True).sum()):,} corrected.")
    if "normalization_status" in tokens:
        reasons = tokens.loc[tokens["status"] == Status.OK.value, "normalization_status"].value_counts()
        for reason, count in reasons.items():
            if count and reason != Status.OK:
                common.notice(f"{count:,} not normalised: {reason}")


@common.reading_options(features=False)
def command(
    source: common.SourceArgument,
    output: common.TableOutput,
    points: Annotated[
        str, typer.Option(metavar="P,Q,...", help="Where to measure: shares of each vowel, or fave.")
    ] = "0.2,0.5,0.8",
    ceiling: common.CeilingOption = "auto",
    f0: Annotated[
        bool | None,
        typer.Option(
            "--f0/--no-f0", help="Add f0. [default: unless the ceiling is fixed]", show_default=False
        ),
    ] = None,
    intensity: Annotated[
        bool | None,
        typer.Option(
            "--intensity/--no-intensity", help="Add intensity. [default: with --long]", show_default=False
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
    long: Annotated[
        bool, typer.Option("--long", help="Write a row for each token and point (or slice, with --tracks).")
    ] = False,
    corrections: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Apply the corrections saved from a review.")
    ] = None,
    min_duration: Annotated[
        float | None, typer.Option(metavar="S", help="Exclude tokens shorter than S seconds.")
    ] = None,
    exclude_overlaps: Annotated[
        bool, typer.Option("--exclude-overlaps", help="Exclude tokens during which another speaker talks.")
    ] = False,
    exclude_words: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Exclude the tokens of the words in this list.")
    ] = None,
    recode: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="Relabel the vowels: ipa, wells, or a table of rules."),
    ] = None,
    normalize: Annotated[
        str | None, typer.Option(metavar="NAME", help="Add formants normalised by a method such as lobanov.")
    ] = None,
    metadata: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Join speakers' details on the column `speaker`.")
    ] = None,
    channel: common.ChannelOption = None,
    scheduler: common.SchedulerOption = None,
    **reading: Any,
) -> None:
    """Measure the formants of every vowel into a table."""
    with compiling_tracker(needed=ceiling == "auto" and scheduler is None):
        from vowels.corpus import dask_executor, read_source
        from vowels.io.output import check_table_path, write_table
        from vowels.measurement import measure

        check_table_path(output, filter(None, [source, corrections, exclude_words, recode, metadata]))
        found = read_source(source, **reading)
        rows_each = (tracks or len(points.split(","))) if long else 1
        check_table_path(output, found.inputs, rows=rows_each * len(found.tokens))
        common.notice(found.summary)
        with dask_executor(scheduler) as executor, common.progress("Measuring") as progress:
            table = measure(
                found,
                points=points,
                ceiling=ceiling,
                f0=f0,
                intensity=intensity,
                tracks=tracks,
                dct=dct,
                lp=lp,
                lp_order=lp_order,
                long=long,
                corrections=corrections,
                min_duration=min_duration,
                exclude_overlaps=exclude_overlaps,
                exclude_words=exclude_words,
                recode=recode,
                normalize=normalize,
                metadata=metadata,
                channel=channel,
                executor=executor,
                progress=progress,
            )
    _report(table, long)
    write_table(table, output)
    common.notice(f"Wrote {output}.")
