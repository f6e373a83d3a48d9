"""`review`: from a table of measurements to one self-contained page."""

import json
import warnings
from dataclasses import replace
from functools import partial
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import pandas as pd

from lpcore.files import StrPath, atomic_write, check_writable
from vowels.analysis.columns import TableLike
from vowels.analysis.corrections import read_corrections
from vowels.corpus import SourceLike, walk
from vowels.io.text import counted, listing
from vowels.measurement.earlier import with_audio
from vowels.reviewing.choosing import choose, with_outliers
from vowels.reviewing.content import content
from vowels.reviewing.excerpts import CONTEXT, excerpts
from vowels.reviewing.measured import applied_corrections, places, read_measured, shares

_SCRIPTS = "decisions.js", "pictures.js", "review.js"


def _html(data: dict[str, Any]) -> str:
    folder = files(__package__) / "page"
    return Template((folder / "review.html").read_text(encoding="utf-8")).substitute(
        style=(folder / "review.css").read_text(encoding="utf-8"),
        script="\n".join((folder / name).read_text(encoding="utf-8") for name in _SCRIPTS),
        # With no < in it, no label can close the element that holds the data.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )


def review(
    table: SourceLike,
    output: StrPath,
    *,
    count: int = 300,
    order: str = "doubt",
    labels: str | None = None,
    speakers: str | None = None,
    failed: bool = False,
    corrections: TableLike | None = None,
    audio_folder: StrPath | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Write a page on which to check the most doubtful tokens by eye and ear, and to correct them.

    The page works offline, and saves a table for `measure(corrections=)`. It holds the tokens' audio.

    Parameters
    ----------
    table : path or DataFrame
        From `measure`, with a row for each token.
    output : path
        The HTML file to write.
    count : int
        How many tokens to show, at most 5,000.
    order : {"doubt", "confidence", "outlier", "random"}
        Which come first: those with low confidence, those far from their speaker's other tokens of that
        vowel, or with "doubt" either. "random" is a seeded sample, by which to estimate the rate of errors.
    labels, speakers : str, optional
        Show only the tokens whose label or speaker this regular expression matches in full.
    failed : bool
        Show the tokens in which no formants were found, in place of the measured ones.
    corrections : path or DataFrame, optional
        Saved from an earlier page. Its tokens are not shown again, and this page saves them with its own.
        By default, that is done with the table's rows that are already corrected or rejected.
    audio_folder : path, optional
        The folder that `file` starts from, if the table does not say or the audio has moved.
    sheet : str, optional
        The sheet to read, in a workbook with several.

    Returns
    -------
    DataFrame
        The table's rows that are on the page, in its order.
    """
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"the page's name must end in .html, unlike {Path(output).name!r}")
    source = read_measured(table, audio_folder, sheet)
    tokens = with_outliers(source.tokens)
    where = places(tokens)
    earlier = applied_corrections(tokens, where) if corrections is None else read_corrections(corrections)
    chosen = choose(
        tokens,
        count=count,
        order=order,
        labels=labels,
        speakers=speakers,
        failed=failed,
        settled=earlier["token"],
    )
    located = with_audio(replace(source, tokens=chosen.reset_index(drop=True)))
    given = [] if corrections is None or isinstance(corrections, pd.DataFrame) else [corrections]
    check_writable(output, [*located.inputs, *given])

    walked = walk(located, partial(excerpts, shares(chosen, where)), margin=CONTEXT, pure=True, batch_size=32)
    reasons = listing(dict.fromkeys(walked.status[~walked.ok]), 3)
    if not walked.ok.any():
        raise ValueError(f"no token's audio can be read ({reasons}); say where it is with audio_folder=")
    if not walked.ok.all():
        warnings.warn(f"{counted(int((~walked.ok).sum()), 'token')} left out: {reasons}", stacklevel=2)
    chosen = chosen[walked.ok]
    page = _html(content(tokens, chosen, walked.values["excerpt"][walked.ok].tolist(), where, earlier))
    with atomic_write(output) as file:
        file.write(page.encode())
    return chosen
