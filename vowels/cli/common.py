"""What the subcommands share: options, notices and progress. Importing this loads nothing heavy."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated

import typer

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_REASONS_SHOWN = 5

SourceArgument = Annotated[
    Path,
    typer.Argument(
        metavar="SOURCE",
        help="A folder of audio with .TextGrid or .phn labels, or a table.",
        show_default=False,
    ),
]
ChannelOption = Annotated[
    int | None,
    typer.Option("--channel", metavar="N", help="Use channel N (the first is 1), not the average."),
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

_READING = {
    "tier": ("NAME", "The TextGrid tier to read, if not `phones`."),
    "labels": ("REGEX", "Take the labels that this matches in full, not the vowels."),
    "speaker_from": (
        "RULE",
        "tier, folder, file, none, or a regular expression whose (group) finds the speaker in the path.",
    ),
    "label": ("COLUMN", "The table's column of labels."),
    "speaker": ("COLUMN", "The table's column of speakers."),
    "features": ("A,B,...", "The table's columns of measurements, in place of audio."),
}

Command = Callable[..., None]


def reading_options(*, features: bool = True) -> Callable[[Command], Command]:
    """Show Typer a command's `**reading` as the options of `read_source`."""

    def spell_out(command: Command) -> Command:
        *own, _ = signature(command).parameters.values()
        for name, (metavar, text) in _READING.items():
            if features or name != "features":
                flag = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=text)
                option = Annotated[str | None, flag]
                own.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option))
        vars(command)["__signature__"] = Signature(own)
        return command

    return spell_out


def printable(text: object) -> str:
    """The text with control characters spelled out, so that a label cannot steer the terminal.

    For a Rich table, also wrap it in `rich.text.Text`, which reads no markup.
    """
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def notice(text: str) -> None:
    """Print lines of plain text to standard error."""
    print(*map(printable, text.split("\n")), sep="\n", file=sys.stderr, flush=True)


def report_failures(status: Iterable[str], done: str = "Measured") -> None:
    """Count the tokens by status on standard error. Raises ValueError if none is `ok`."""
    counts = Counter(status)
    total, good = counts.total(), counts.pop("ok", 0)
    reasons = [f"{count:,}: {printable(reason)}" for reason, count in counts.most_common(_REASONS_SHOWN)]
    if len(counts) > _REASONS_SHOWN:
        reasons.append(f"and {len(counts) - _REASONS_SHOWN:,} other reasons")
    if not good:
        raise ValueError(f"no token could be {done.lower()} ({'; '.join(reasons)})")
    failed = f"; {total - good:,} failed:" if counts else "."
    notice("\n  ".join([f"{done} {good:,} of {total:,} tokens{failed}", *reasons]))


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield report(done, total), which moves a bar on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(printable(description)), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
