"""`vowels demo`."""

from vowels.cli import common, scores
from vowels.cli.compile import compiling_beside

# About half of the compiling, with the weight search. CategoryART and the PNN are left to this process.
_COMPILE = "from vowels.recognition.demonstration import compile_members as c; c('mlp', 'rbf', 'gaussian')"


def command(as_json: scores.JsonOption = False) -> None:
    """Run the whole job on built-in, synthetic audio."""
    common.notice(
        "The audio is synthetic: vowels made from Peterson & Barney's (1952) pitch and formants.\n"
        "It shows the method at work, not its accuracy on real speech.\n"
        "A first run spends some time compiling the numerical kernels; later runs reuse them."
    )
    with compiling_beside(_COMPILE) as wait, scores.fold_progress() as report:
        from vowels.recognition.demonstration import compile_members, demo

        def progress(stage: str, done: int, total: int) -> None:
            if (stage, done) == ("folds", 0):
                compile_members("pnn")  # singly, so that there are no weights to search
                compile_members("art")
                wait()
            report(stage, done, total)

        result = demo(progress=progress)
    scores.show(result, as_json)
