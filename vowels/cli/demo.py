"""`vowels demo`."""

from vowels.cli import common, scores


def command(as_json: scores.JsonOption = False) -> None:
    """Run the whole job on built-in, synthetic audio."""
    common.notice(
        "The audio is synthetic: vowels made from Peterson & Barney's (1952) pitch and formants.\n"
        "It shows the method at work, not its accuracy on real speech.\n"
        "A first run spends up to a minute compiling the numerical kernels; later runs reuse them."
    )
    from vowels.recognition import demo

    with scores.fold_progress() as progress:
        result = demo(progress=progress)
    scores.show(result, as_json)
