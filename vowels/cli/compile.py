"""`vowels compile`, and the help that other commands get with compiling."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from vowels.cli import common


@contextmanager
def compiling_beside(code: str) -> Iterator[Callable[[], object]]:
    """Run Python code in a second process while the block lasts, and yield what waits for it.

    A process compiles one kernel at a time, so a second shortens a first run. The two meet in the kernel
    cache; whatever the second fails to leave there is compiled here as usual.
    """
    from lpcore.compilation import is_cached
    from lpcore.parallel import thread_count

    if thread_count() < 2 or not is_cached():
        yield lambda: None
        return
    quiet = subprocess.DEVNULL
    with subprocess.Popen([sys.executable, "-P", "-c", code], stdout=quiet, stderr=quiet) as second:
        try:
            yield second.wait
        finally:
            second.terminate()


def compiling_tracker(needed: bool) -> AbstractContextManager[object]:
    """On the automatic tracker's first use, compile its later kernels while this process does the first."""
    from lpcore.compilation import tracker_is_compiled

    if not needed or tracker_is_compiled():
        return nullcontext()
    return compiling_beside("from lpcore.compilation import compile_pitch_and_choice as c; c()")


def command() -> None:
    """Compile the numerical kernels ahead of time, as for a container image."""
    common.notice("Compiling the numerical kernels, which takes a minute or two the first time.")
    from vowels.compilation import compile

    with common.progress("Compiling") as progress:
        compile(progress=progress)
    common.notice("The kernels are compiled.")
