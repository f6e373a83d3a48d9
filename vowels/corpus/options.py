"""The options of `read_source`, and their description for every function that hands them on."""

import re
from collections.abc import Callable, Sequence
from inspect import signature
from textwrap import indent
from typing import Any, NamedTuple, TypeVar

from lpcore.files import StrPath

Function = TypeVar("Function", bound=Callable[..., Any])


class Options(NamedTuple):
    """What `read_source` was asked for."""

    tier: str | None = None
    word_tier: str | None = None
    labels: str | None = None
    labels_from: StrPath | None = None
    speaker_from: str | None = None
    sheet: str | None = None
    label: str | None = None
    speaker: str | None = None
    features: Sequence[str] | None = None

    def refuse(self, *names: str, because: str) -> None:
        """Raise ValueError if one of these options was given."""
        for name in names:
            if getattr(self, name) is not None:
                raise ValueError(f"{name}= does not apply: {because}")


def compile_option(pattern: str, option: str) -> re.Pattern[str]:
    """An option's regular expression, or ValueError."""
    try:
        return re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{option}={pattern!r} is not a regular expression: {error}") from None


_DESCRIPTIONS = {
    "tier": """tier : str, optional
    The TextGrid tier to read, in place of `phones`, `phone` or `MAU`.""",
    "word_tier": """word_tier : str, optional
    The TextGrid tier of words, in place of `words`, `word` or `ORT-MAU`.""",
    "labels": """labels : str, optional
    A regular expression that a label must match in full, with or without its stress. By default, the vowels
    of label files and every row of a table.""",
    "labels_from": """labels_from : path, optional
    The folder of label files, if they do not lie beside their audio.""",
    "speaker_from": """speaker_from : str, optional
    Who speaks: "tier", "folder", "file", "folder+tier", "file+tier", "source" (one speaker in all), "none",
    or a regular expression whose first group finds the speaker in a file's relative path.""",
    "sheet": """sheet : str, optional
    The name of the sheet to read from a workbook.""",
    "label": """label : str, optional
    A table's column of labels.""",
    "speaker": """speaker : str, optional
    A table's column of speakers.""",
    "features": """features : str or sequence of str, optional
    A table's columns of measurements, to use in place of audio: a list, or names between commas.""",
}


def document_reading(function: Function) -> Function:
    """Replace the docstring's line `{reading options}` by numpydoc entries for those in the signature."""
    parameters = signature(function).parameters
    entries = "\n".join(text for name, text in _DESCRIPTIONS.items() if name in parameters)
    if function.__doc__:  # there is none under `python -OO`
        function.__doc__ = re.sub(
            r"(?m)^( *)\{reading options\}$", lambda line: indent(entries, line[1]), function.__doc__
        )
    return function
