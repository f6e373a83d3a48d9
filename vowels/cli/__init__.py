"""The `vowels` command. Each subcommand is the function `command` of the module of its name."""

import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import typer

from vowels.cli import demo, evaluate, measure, plot, predict, reproduce, train
from vowels.cli.common import notice
from vowels.forking import allow_forks

__all__ = ["app", "main", "run"]

_INTERRUPTED = 128 + signal.SIGINT

app = typer.Typer(
    add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]}
)
for _module in (demo, evaluate, measure, train, predict, plot, reproduce):
    app.command(_module.__name__.rpartition(".")[2])(_module.command)


@app.callback()
def _about() -> None:
    """From recorded speech to formants, LP features and vowel labels."""


def _explain(error: Exception) -> str:
    if hasattr(error, "format_message"):  # a mistake on the command line
        return f"{error.format_message()} (see --help)"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, ValueError | OSError | ImportError):
        return str(error)
    return f"{type(error).__name__}: {error} (set LPCORE_TRACEBACK=1 to see where)"


def run(arguments: Sequence[str]) -> int:
    """Run the command and return its exit status. Whatever goes wrong is one line on standard error."""
    try:
        return typer.main.get_command(app).main(arguments or ["--help"], "vowels", standalone_mode=False) or 0
    except (KeyboardInterrupt, typer.Abort):
        return _INTERRUPTED
    except Exception as error:
        if os.environ.get("LPCORE_TRACEBACK"):
            raise
        notice("Error: " + " ".join(_explain(error).splitlines()))
        return getattr(error, "exit_code", 1)


def _stop() -> NoReturn:
    notice("Interrupted.")
    os._exit(_INTERRUPTED)  # without waiting for threads, which may be compiling


def _unraisable(report: Any) -> None:
    """Ctrl-C inside a callback of the compiler would be lost; a library's failed clean-up is only noise."""
    if isinstance(report.exc_value, KeyboardInterrupt):
        _stop()


def main() -> NoReturn:
    """The process's entry point."""
    # Unwinding, where the default would stop dead, removes the draft of an output file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    warnings.showwarning = lambda message, *_, **__: notice(f"Warning: {message}")
    sys.unraisablehook = _unraisable
    with allow_forks():
        status = run(sys.argv[1:])
    if status == _INTERRUPTED:
        _stop()
    sys.exit(status)
