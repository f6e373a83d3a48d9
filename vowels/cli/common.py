"""What the subcommands share: options, notices and progress. Importing this loads nothing heavy."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from vowels.cli.messages import notice, printable
from vowels.schema import Status

__all__ = [
    "CeilingOption",
    "ChannelOption",
    "SchedulerOption",
    "SheetOption",
    "SourceArgument",
    "TableOutput",
    "notice",
    "printable",
    "progress",
    "reading_options",
    "report_failures",
]

_REASONS_SHOWN = 5
# Statuses are stored in tables, so they name no option. The command adds the one that settles each.
_ADVICE = {
    Status.CHANNEL_IN_DOUBT: "choose a channel with channel=, or in a column `channel`",
    Status.SEVERAL_VOWELS: "give `start` and `end`, or name the folder of audio to have its vowels found",
}

SourceArgument = Annotated[
    Path,
    typer.Argument(
        metavar="SOURCE",
        help="A folder of audio, with or without labels such as TextGrids; one recording; or a table.",
        show_default=False,
    ),
]
ChannelOption = Annotated[
    Any,  # a number or "mean"; Typer takes no unions
    typer.Option(
        "--channel",
        metavar="N|mean",
        parser=lambda text: int(text) if text.isdecimal() else text,
        help="Read channel N (the first is 1), or the mean of all. [default: each speaker's own]",
    ),
]
CeilingOption = Annotated[
    str, typer.Option("--ceiling", metavar="HZ|auto", help="A fixed formant ceiling gives Praat's values.")
]
TableOutput = Annotated[
    Path, typer.Option("--output", "-o", metavar="TABLE", help="A .csv, .csv.gz, .parquet or .xlsx file.")
]
SchedulerOption = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Work on the Dask cluster at this address."),
]
_SHEET_HELP = "The sheet to read, in a workbook with several."
SheetOption = Annotated[str | None, typer.Option("--sheet", metavar="NAME", help=_SHEET_HELP)]

_READING = {
    "tier": ("NAME", "The TextGrid tier to read, if not `phones`."),
    "word_tier": ("NAME", "The TextGrid tier of words, if not `words`."),
    "labels_from": ("FOLDER", "Where the label files are, if not beside the audio."),
    "labels": ("REGEX", "Take the labels that this matches in full, not the vowels."),
    "speaker_from": (
        "RULE",
        "tier, folder, file, folder+tier, file+tier, source, none, or a regular expression whose (group) "
        "finds the speaker in the path.",
    ),
    "sheet": ("NAME", _SHEET_HELP),
    "label": ("COLUMN", "The table's column of labels."),
    "speaker": ("COLUMN", "The table's column of speakers."),
    "features": ("A,B,...", "The table's columns of measurements, in place of audio."),
}

Command = Callable[..., None]


def reading_options(*, features: bool = True) -> Callable[[Command], Command]:
    """Give a command the options of `read_source`. Those that the user sets arrive in its `**reading`."""
    names = [name for name in _READING if features or name != "features"]

    def add_options(command: Command) -> Command:
        @wraps(command)
        def with_options(**arguments: Any) -> None:
            unset = {name for name in names if arguments[name] is None}
            command(**{name: value for name, value in arguments.items() if name not in unset})

        *parameters, _ = signature(command).parameters.values()
        for name in names:
            metavar, text = _READING[name]
            flag = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=text)
            option = Annotated[str | None, flag]
            parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option))
        vars(with_options)["__signature__"] = Signature(parameters)
        return with_options

    return add_options


def report_failures(status: Iterable[str], done: str = "Measured") -> None:
    """Count the tokens by status on standard error. Raises ValueError if all failed."""
    counts = Counter(status)
    total, good = counts.total(), counts.pop(Status.OK, 0)
    chosen = (Status.EXCLUDED, Status.REJECTED)
    left_out = {reason: counts.pop(reason) for reason in list(counts) if reason.startswith(chosen)}
    good += sum(left_out.values())
    reasons = [f"{count:,}: {printable(reason)}" for reason, count in counts.most_common(_REASONS_SHOWN)]
    if len(counts) > _REASONS_SHOWN:
        reasons.append(f"and {len(counts) - _REASONS_SHOWN:,} other reasons")
    advice = [text for cause, text in _ADVICE.items() if any(reason.startswith(cause) for reason in counts)]
    if not good:
        raise ValueError("; ".join([f"no token could be {done.lower()} ({'; '.join(reasons)})", *advice]))
    failed = f"; {total - good:,} failed:" if counts else "."
    notice("\n  ".join([f"{done} {good:,} of {total:,} tokens{failed}", *reasons, *advice]))
    for reason, count in left_out.items():
        notice(f"{count:,} {reason}")


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield report(done, total), which moves a bar on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # On a copy of the descriptor, because the original is muted while an MP3 is decoded.
    with (
        os.fdopen(
            os.dup(sys.stderr.fileno()), "w", encoding=sys.stderr.encoding, errors="replace"
        ) as terminal,
        Progress(console=Console(file=terminal), transient=True, redirect_stdout=False) as bar,
    ):
        task = bar.add_task(escape(printable(description)), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
