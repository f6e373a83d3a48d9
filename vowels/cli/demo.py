"""`vowels demo`."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from vowels.cli import common, scores

# About half of the compiling, with the weight search. CategoryART and the PNN are left to this process.
_COMPILE = "from vowels.recognition.demonstration import compile_members as c; c('mlp', 'rbf', 'gaussian')"


@contextmanager
def _compiling_classifiers() -> Iterator[Callable[[], object]]:
    """Have a second process compile some classifiers' kernels, and yield what waits for it.

    A process compiles one kernel at a time, and this one is busy with those for audio. The two meet in the
    kernel cache; whatever the second fails to leave there is compiled here as usual.
    """
    if (os.cpu_count() or 1) < 2:
        yield lambda: None
        return
    quiet = subprocess.DEVNULL
    with subprocess.Popen([sys.executable, "-P", "-c", _COMPILE], stdout=quiet, stderr=quiet) as helper:
        try:
            yield helper.wait
        finally:
            helper.terminate()


def command(as_json: scores.JsonOption = False) -> None:
    """Run the whole job on built-in, synthetic audio."""
    common.notice(
        "The audio is synthetic: vowels made from Peterson & Barney's (1952) pitch and formants.\n"
        "It shows the method at work, not its accuracy on real speech.\n"
        "A first run spends some time compiling the numerical kernels; later runs reuse them."
    )
    with _compiling_classifiers() as wait, scores.fold_progress() as report:
        from vowels.recognition.demonstration import compile_members, demo

        def progress(stage: str, done: int, total: int) -> None:
            if (stage, done) == ("folds", 0):
                compile_members("pnn")  # singly, so that there are no weights to search
                compile_members("art")
                wait()
            report(stage, done, total)

        result = demo(progress=progress)
    scores.show(result, as_json)
