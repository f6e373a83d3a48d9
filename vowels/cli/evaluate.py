"""`vowels evaluate`."""

from typing import Annotated

import typer

from vowels.cli import common, scores


def command(
    source: common.SourceArgument,
    folds: Annotated[int, typer.Option(metavar="N", help="Hold the speakers out in N groups.")] = 5,
    no_adapt: scores.NoAdaptOption = False,
    snr: Annotated[
        float | None, typer.Option(metavar="DB", help="Add white noise to the test vowels at this ratio.")
    ] = None,
    normalize: scores.NormalizeOption = None,
    as_json: scores.JsonOption = False,
    channel: common.ChannelOption = None,
    tier: common.TierOption = None,
    labels: common.LabelsOption = None,
    speaker_from: common.SpeakerFromOption = None,
    label: common.LabelOption = None,
    speaker: common.SpeakerOption = None,
    features: common.FeaturesOption = None,
) -> None:
    """Score the recogniser on speakers that it has not heard."""
    from vowels.corpus import read_source
    from vowels.recognition import evaluate

    found = read_source(
        source,
        tier=tier,
        labels=labels,
        speaker_from=speaker_from,
        label=label,
        speaker=speaker,
        features=features,
    )
    common.notice(found.summary)
    with scores.fold_progress() as progress:
        result = evaluate(
            found,
            folds=folds,
            adapt=not no_adapt,
            snr=snr,
            normalize=normalize,
            channel=channel,
            progress=progress,
        )
    scores.show(result, as_json)
