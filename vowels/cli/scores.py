"""What the recogniser's subcommands share: options, progress through folds, and the printed result."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from vowels.cli import common

if TYPE_CHECKING:
    from vowels.recognition import Evaluation

JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
NoAdaptOption = Annotated[
    bool, typer.Option("--no-adapt", help="Take each token on its own, as if its speaker were unknown.")
]
NormalizeOption = Annotated[
    str | None,
    typer.Option(
        "--normalize", metavar="NAME", help="Classify by formants normalised by a method such as lobanov."
    ),
]
EncoderOption = Annotated[
    str | None,
    typer.Option(
        "--encoder",
        metavar="NAME|FOLDER",
        help="Add the features of a pretrained speech encoder, such as facebook/wav2vec2-base-960h.",
    ),
]


@contextmanager
def fold_progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yield `evaluate`'s progress function: a bar on a terminal, and otherwise a line for each fold."""
    with common.progress("Measuring, then training and testing") as bar:

        def report(stage: str, done: int, total: int) -> None:
            bar(done, total)
            if stage == "folds" and done < total and not sys.stderr.isatty():
                common.notice(f"Fold {done + 1} of {total}")

        yield report


def report_incomplete(count: int, fate: str = "classified by") -> None:
    if count:
        common.notice(f"Tokens with a missing feature, {fate} the Gaussian classifier alone: {count:,}.")


def show(result: "Evaluation", as_json: bool) -> None:
    """Print the result to standard output, and how it came about to standard error."""
    common.report_failures(result.table["status"].tolist(), "Classified")
    report_incomplete(result.incomplete)
    common.notice(f"Fusion weights are {result.weighting}.")
    if as_json:
        print(json.dumps(result.to_dict()))
        return
    from rich.box import SIMPLE_HEAD
    from rich.columns import Columns
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from vowels.recognition.results import title

    figures = (Column(heading, justify="right") for heading in ("Accuracy", "95% interval", "Weight"))
    table = Table("Classifier", *figures, box=SIMPLE_HEAD)
    for name, accuracy in result.accuracy.items():
        low, high = result.interval[name]
        weight = f"{result.weights[name]:.2f}" if name in result.weights else ""
        table.add_row(title(name), f"{accuracy:.1%}", f"{100 * low:.1f} to {100 * high:.1f}", weight)
    console = Console(highlight=False)
    console.print(
        f"{result.tokens:,} tokens of {result.speakers:,} speakers, held out in {result.folds} folds"
    )
    console.print(table, "Recall of the fusion:")
    recall = (Text(f"  {common.printable(label)} {share:.1%}") for label, share in result.recall.items())
    console.print(Columns(recall, equal=True))
    console.print(f"Expected calibration error: {result.calibration_error:.1%}")
