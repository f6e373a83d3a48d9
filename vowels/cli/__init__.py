"""The `vowels` command. Each module here that defines `command` is the subcommand of its name."""

import gc
import io
import os
import pkgutil
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer

from vowels.cli import messages
from vowels.cli.messages import notice

__all__ = ["app", "main", "run"]

_INTERRUPTED = 128 + signal.SIGINT
# The help follows the order of a study. Subcommands that are not named here come last.
_HELP_ORDER = ("demo", "measure", "review", "normalize", "summarize", "plot", "evaluate", "train", "predict")

app = typer.Typer(
    add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]}
)


def _register_subcommands() -> None:
    found = {module.name for module in pkgutil.iter_modules(__path__)}
    for name in [*(name for name in _HELP_ORDER if name in found), *sorted(found.difference(_HELP_ORDER))]:
        module = import_module(f"{__name__}.{name}")
        if hasattr(module, "command"):
            app.command(name)(module.command)


_register_subcommands()


def _show_version(wanted: bool) -> None:
    if wanted:
        from lpcore import __version__

        print(f"lpcore {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """From recorded speech to formants, LP features and vowel labels."""
    group: Any = context.command
    options = group.get_command(context, context.invoked_subcommand).params
    messages.set_flags(flag for option in options for flag in (*option.opts, *option.secondary_opts))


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
    finally:
        messages.set_flags(())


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
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Where the encoding lacks a label's letters, as cp1252 lacks IPA's, they are spelled out: \u0259.
        sys.stdout.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    if status == _INTERRUPTED:
        _stop()
    gc.freeze()  # or shutdown would search all that the compiler left behind
    sys.exit(status)
