"""`vowels evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from vowels.cli import common, scores


@common.reading_options()
def command(
    source: common.SourceArgument,
    folds: Annotated[int, typer.Option(metavar="N", help="Hold the speakers out in N groups.")] = 5,
    no_adapt: scores.NoAdaptOption = False,
    snr: Annotated[
        float | None, typer.Option(metavar="DB", help="Add white noise to the test vowels at this ratio.")
    ] = None,
    normalize: scores.NormalizeOption = None,
    encoder: scores.EncoderOption = None,
    confusion: Annotated[
        Path | None,
        typer.Option(metavar="PICTURE", help="Draw the confusion matrix (.png, .pdf, .svg, .jpg)."),
    ] = None,
    triangle: Annotated[
        Path | None,
        typer.Option(
            metavar="PICTURE", help="Draw the accuracy at every weighting of the three main members."
        ),
    ] = None,
    as_json: scores.JsonOption = False,
    channel: common.ChannelOption = None,
    **reading: Any,
) -> None:
    """Score the recogniser on speakers that it has not heard."""
    from vowels.corpus import read_source
    from vowels.recognition import evaluate

    found = read_source(source, **reading)
    common.notice(found.summary)
    with scores.fold_progress() as progress:
        result = evaluate(
            found,
            folds=folds,
            adapt=not no_adapt,
            snr=snr,
            normalize=normalize,
            encoder=encoder,
            confusion=confusion,
            triangle=triangle,
            channel=channel,
            progress=progress,
        )
    scores.show(result, as_json)
    for picture in filter(None, (confusion, triangle)):
        common.notice(f"Wrote {picture}.")
