"""What the command says on standard error.

The library's messages name Python's arguments, as in "choose one with channel=". This is the one place that
turns them into the flags of the running subcommand.
"""

import re
import sys
from collections.abc import Iterable

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Users' text stands in messages as `repr` quotes it. It is matched first, so that it is passed over whole.
# A file's name may stand unquoted, so an argument must be a word of its own: not so in `in/channel=1.wav`.
_QUOTED_OR_ARGUMENT = re.compile(
    r"""
    (?<!\w) (?: '(?:\\.|[^'\\\n])*' | "(?:\\.|[^"\\\n])*" )
    | (?<![^\s(`]) (?P<name>[a-z][a-z0-9_]*) =
      (?: (?P<value>True|False|[0-9]+(?:\.[0-9]+)?)? (?=[.,;:)`]*(?:\s|$)) | (?P<text>(?=['"])) )
    """,
    re.VERBOSE,
)

_flags: set[str] = set()


def set_flags(flags: Iterable[str]) -> None:
    """Say which flags the running subcommand has."""
    _flags.clear()
    _flags.update(flags)


def _as_flag(match: re.Match[str]) -> str:
    if not match["name"]:
        return match[0]
    prefix = "--no-" if match["value"] == "False" else "--"
    flag = prefix + match["name"].replace("_", "-")
    if flag not in _flags:
        return match[0]
    if match["text"] is not None:
        return f"{flag} "
    return flag if match["value"] in (None, "True", "False") else f"{flag} {match['value']}"


def with_flags(text: str) -> str:
    """The text with `speaker_from='folder'` as `--speaker-from 'folder'`, `f0=False` as `--no-f0`, etc."""
    return _QUOTED_OR_ARGUMENT.sub(_as_flag, text)


def printable(text: object) -> str:
    """The text with control characters spelled out, so that a label cannot steer the terminal.

    For a Rich table, also wrap it in `rich.text.Text`, which reads no markup.
    """
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def notice(text: str) -> None:
    """Print lines of plain text to standard error, with flags in place of Python's arguments."""
    print(*map(printable, with_flags(text).split("\n")), sep="\n", file=sys.stderr, flush=True)
