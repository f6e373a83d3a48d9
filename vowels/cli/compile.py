"""`vowels compile`."""

from vowels.cli import common


def command() -> None:
    """Compile the numerical kernels ahead of time, as for a container image."""
    common.notice("Compiling the numerical kernels, which takes a minute or two the first time.")
    from vowels.compilation import compile

    with common.progress("Compiling") as progress:
        compile(progress=progress)
    common.notice("The kernels are compiled.")
