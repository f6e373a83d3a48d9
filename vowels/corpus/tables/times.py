"""A table's columns of times, under the headers and in the units that people and programs give them."""

import re
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.corpus.tables.measurements import has_formants
from vowels.io.cells import Cells
from vowels.io.text import first_in_milliseconds, listing, milliseconds_message
from vowels.schema import header_key

# Units per second, best first. ELAN writes `ss.msec` for seconds and `hh:mm:ss.ms` for a clock's time.
_UNITS = {
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds", "ssmsec", "ssms"), 1),
    **dict.fromkeys(("ms", "msec", "msecs", "millisecond", "milliseconds"), 1000),
    **dict.fromkeys(("hhmmssms", "hhmmss"), 1),
}
_MEANINGS = {
    **dict.fromkeys(("start", "begin", "beg", "tmin", "xmin"), "start"),
    **dict.fromkeys(("end", "stop", "tmax", "xmax"), "end"),
    **dict.fromkeys(("duration", "dur"), "duration"),
    "onset": "start",
    "offset": "end",
}
# Matched against a header with no punctuation at all, so that `StartTime` is `Start time`.
_HEADER = re.compile(f"(vowel)?(?:time|t)?({'|'.join(_MEANINGS)})(?:time)?(?:in)?({'|'.join(_UNITS)})")
_CLOCK = re.compile(r"(?:([0-9]+):)?([0-9]{1,2}):([0-9]{1,2}(?:[.,][0-9]+)?)")

# Headers that may hold a vowel's times, but as well a word's or a trial's. A formant's onset is no time.
_LIKE_A_TIME = re.compile(
    r"(?!f[0-9]|b[0-9]|pitch|intensity)"
    r"(?:(?:.+_|v|vowel|seg|phone)?(?:start|begin|beginning|beg|onset|end|offset|stop)(?:_.+|time|sample)?"
    r"|(?:t[01]|from|time|timestamp|timepoint|mid|midpoint)(?:_(?:time|s|sec|ms))?)"
)
_VOWEL_SECONDS = (0.02, 1.0)


class TimeColumn(NamedTuple):
    """A header of times.

    meaning: "start", "end" or "duration". style: "plain" for `start`, "onset", or "vowel" for `vowel_start`.
    rank: the lowest is the best column of that meaning.
    """

    name: str
    meaning: str
    style: str
    per_second: int
    rank: tuple[int, int, bool]


class Times(NamedTuple):
    """The column of starts, and that of ends or of durations."""

    start: TimeColumn
    finish: TimeColumn

    @property
    def columns(self) -> list[str]:
        """Those that `start` and `end` replace. A duration is still carried through."""
        return [column.name for column in self if column.meaning != "duration"]


def time_header(name: str) -> TimeColumn | None:
    """What a header such as `Start Time (sec)`, `end_ms` or `Begin Time - ss.msec` says."""
    if not (match := _HEADER.fullmatch(header_key(name).replace("_", ""))):
        return None
    owner, word, unit = match.groups()
    style = owner or ("onset" if word in ("onset", "offset") else "plain")
    rank = list(_MEANINGS).index(word), list(_UNITS).index(unit), name != word
    return TimeColumn(name, _MEANINGS[word], style, _UNITS[unit], rank)


def _best(cells: Cells, columns: Iterable[TimeColumn]) -> dict[str, TimeColumn]:
    """The best of these columns for each meaning."""
    best: dict[str, TimeColumn] = {}
    for column in sorted(columns, key=lambda column: column.rank):
        first = best.setdefault(column.meaning, column)
        if first != column and first.rank == column.rank and column.meaning != "duration":
            raise ValueError(
                f"{cells.name}: both {first.name!r} and {column.name!r} could be the {first.meaning}"
            )
    return best


def _pair(best: Mapping[str, TimeColumn]) -> Times | None:
    finish = best.get("end") or best.get("duration")
    return Times(best["start"], finish) if finish and "start" in best else None


def _holds_times(cells: Cells, column: TimeColumn) -> bool:
    """Whether it has numbers. `onset` may as well hold a syllable's consonants."""
    is_number = ~np.isnan(cells.readable_numbers(column.name))
    return bool((is_number | cells.matches(column.name, _CLOCK)).any())


def find_times(cells: Cells) -> Times | None:
    """The tokens' times: `start` and `end`, else the vowel's own, else `onset` and `offset`."""
    columns = list(filter(None, map(time_header, cells.columns)))
    plain = _best(cells, (column for column in columns if column.style == "plain"))
    if times := _pair(plain):
        return times
    if lone := plain.get("start") or plain.get("end"):
        other = "end" if lone.meaning == "start" else "start"
        raise ValueError(f"{cells.name} has a column {lone.name!r} but no {other!r}")
    if has_formants(cells.columns):  # among measurements, these are only carried through, in whatever unit
        return None
    columns = [column for column in columns if _holds_times(cells, column)]
    if of_vowel := [column for column in columns if column.style == "vowel"]:
        return _pair(_best(cells, of_vowel))
    return _pair(_best(cells, columns))


def _seconds(cells: Cells, column: TimeColumn) -> Array:
    on_clock = cells.matches(column.name, _CLOCK)
    if not on_clock.any():
        return cells.numbers(column.name, small=True) / column.per_second
    seconds = np.empty(len(on_clock))
    seconds[~on_clock] = cells.without(cells.frame.index[on_clock]).numbers(column.name, small=True)
    clocks = pd.Series(cells.text(column.name)[on_clock]).str.replace(",", ".").str.extract(_CLOCK)
    seconds[on_clock] = (clocks.astype(float).fillna(0) @ [3600, 60, 1]).round(9)
    return seconds


def read_times(cells: Cells, times: Times | None) -> tuple[Array, Array]:
    """Starts and ends in seconds, NaN where the table has none."""
    if times is None:
        return np.full(len(cells.frame), np.nan), np.full(len(cells.frame), np.nan)
    starts, ends = _seconds(cells, times.start), _seconds(cells, times.finish)
    if times.finish.meaning == "duration":
        ends = (starts + ends).round(9)
    if (row := first_in_milliseconds(ends - starts)) is not None:
        raise cells.fault(row, milliseconds_message(starts[row], ends[row]))
    return starts, ends


def _spans_like_vowels(starts: Array, ends: Array) -> bool:
    """Whether two columns, whatever their names, could be where vowels start and end, in seconds."""
    lengths = (ends - starts)[~np.isnan(ends - starts)]
    if not len(lengths) or np.nanmin(starts) < 0 or lengths.min() <= 0:
        return False
    return bool(_VOWEL_SECONDS[0] < np.median(lengths) < _VOWEL_SECONDS[1])


def check_no_other_times(cells: Cells, tokens: pd.DataFrame, others: Mapping[str, Any]) -> None:
    """Refuse to take whole files as tokens where the table seems to hold their times under other names."""
    numeric = [name for name, values in others.items() if values.dtype.kind in "iuf"]
    timed = [name for name in others if name in numeric or cells.matches(name, _CLOCK).any()]
    suspects = [name for name in timed if _LIKE_A_TIME.fullmatch(header_key(name))]
    fractions = {name: cells.numbers(name) for name in numeric if others[name].dtype.kind == "f"}
    for first, second in pairwise(fractions):
        if (
            not suspects
            and not time_header(first)
            and _spans_like_vowels(fractions[first], fractions[second])
        ):
            suspects = [first, second]
    if suspects:
        raise ValueError(
            f"{cells.name} has no `start` and `end`, but the values of {listing(suspects, 4)} "
            "look like times; "
            "name the vowels' times `start` and `end` (or `duration`), or else remove those columns"
        )
    named = tokens["file"].notna()
    if (second_label := named & tokens.duplicated("file") & ~tokens.duplicated(["file", "label"])).any():
        raise cells.fault(
            int(second_label.argmax()),
            "a second label for one file, but no `start` and `end` columns to tell them apart; "
            f"the columns are {listing(cells.columns)}",
        )
