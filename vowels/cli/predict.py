"""`vowels predict`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from vowels.cli import common, scores


@common.reading_options()
def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `vowels train` wrote.")],
    source: common.SourceArgument,
    output: common.TableOutput,
    no_adapt: scores.NoAdaptOption = False,
    encoder: Annotated[
        str | None,
        typer.Option(metavar="NAME|FOLDER", help="Where the model's own encoder is now, if it has moved."),
    ] = None,
    channel: common.ChannelOption = None,
    **reading: Any,
) -> None:
    """Name every vowel with a trained recogniser."""
    from vowels.corpus.options import Options
    from vowels.io.output import check_table_path, write_table
    from vowels.recognition import Recognizer, predict

    check_table_path(output, [model, source])
    recognizer = Recognizer.load(model)
    found = recognizer.read(source, Options(**reading))
    check_table_path(output, found.inputs, rows=len(found.tokens))
    common.notice(found.summary)
    with common.progress("Recognising") as progress:
        table = predict(
            recognizer, found, adapt=not no_adapt, encoder=encoder, channel=channel, progress=progress
        )
    common.report_failures(table["status"].tolist(), "Classified")
    scores.report_incomplete(table.attrs["incomplete"])
    write_table(table, output)
    common.notice(f"Wrote {output}.")
