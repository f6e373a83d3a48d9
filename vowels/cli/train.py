"""`vowels train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from vowels.cli import common, scores


@common.reading_options()
def command(
    source: common.SourceArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    normalize: scores.NormalizeOption = None,
    encoder: scores.EncoderOption = None,
    channel: common.ChannelOption = None,
    **reading: Any,
) -> None:
    """Train a recogniser on labelled vowels, and save it."""
    from vowels.corpus import read_source
    from vowels.recognition import train

    found = read_source(source, **reading)
    common.notice(found.summary)
    with common.progress("Measuring, then training") as progress:
        model = train(found, output, normalize=normalize, encoder=encoder, channel=channel, progress=progress)
    common.report_failures(model.status_.tolist(), "Learned from")
    scores.report_incomplete(model.incomplete_, "used by")
    common.notice(f"Fusion weights are {model.weighting_}.")
    common.notice(f"Wrote {output}, which knows {len(model.classes_)} labels.")
