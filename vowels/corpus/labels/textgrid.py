"""Praat's TextGrid files, long and short.

Both forms are one sequence of numbers, quoted strings and a flag. All else in the long form is comment.
"""

import math
import os
import re
from itertools import islice
from typing import NamedTuple

from lpcore.files import StrPath
from vowels.corpus.labels.base import Tier
from vowels.io.text import decode, read_label_bytes

# Skip words, [indices] and ! comments, then take a value. That may be empty, so nothing ever backtracks.
_VALUE = re.compile(
    r"""[^-+."<!\[0-9]* (?: (?: \[[0-9]*\]? | !.* ) [^-+."<!\[0-9]* )*
        ( "[^"]*(?:""[^"]*)*"? | [^\s"!]* )""",
    re.VERBOSE,
)


class Grid(NamedTuple):
    """A TextGrid's interval tiers, and the time in seconds at which it ends."""

    tiers: list[Tier]
    end: float


class _Values:
    """A file's values, taken in order. Errors name the line."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.values: list[str] = _VALUE.findall(text)
        while self.values and not self.values[-1]:
            self.values.pop()
        self.next = 0

    def fault(self, index: int, cause: str) -> ValueError:
        match = next(islice(_VALUE.finditer(self.text), index, None), None)
        line = self.text.count("\n", 0, match.start(1) if match else None) + 1
        return ValueError(f"line {line}: {cause}")

    def take(self, count: int) -> int:
        """Step over so many values, and return the index of the first."""
        if count > len(self.values) - self.next:
            raise self.fault(len(self.values), "the TextGrid is truncated: it holds less than it declares")
        self.next += count
        return self.next - count

    def number(self, index: int) -> float:
        try:
            if math.isfinite(number := float(self.values[index].replace(",", "."))):
                return number
        except ValueError:
            pass
        raise self.fault(index, f"expected a number, found {self.values[index][:30]!r}")

    def count(self) -> int:
        number = self.number(index := self.take(1))
        if number < 0 or number % 1:
            raise self.fault(index, f"expected a count, found {number:g}")
        return int(number)

    def string(self, index: int) -> str:
        value = self.values[index]
        if value[0] != '"':
            raise self.fault(index, f"expected text in quotes, found {value[:30]!r}")
        if value.count('"') % 2:
            raise self.fault(index, "the TextGrid is truncated, or a quotation mark is not closed")
        return value[1:-1].replace('""', '"')

    def intervals(self, name: str, count: int) -> Tier:
        """The next so many intervals: a start, an end and a label each."""
        first = self.take(3 * count)
        texts = {text: index for index, text in enumerate(self.values[first + 2 : self.next : 3])}
        try:
            starts = list(map(float, self.values[first : self.next : 3]))
            ends = list(map(float, self.values[first + 1 : self.next : 3]))
            plain = math.isfinite(sum(starts) + sum(ends))
        except ValueError:
            plain = False
        if not plain:  # decimal commas, or a fault to be found
            pairs = [(self.number(at), self.number(at + 1)) for at in range(first, self.next, 3)]
            starts, ends = map(list, zip(*pairs, strict=True))
        labels = {text: self.string(first + 2 + 3 * index) for text, index in texts.items()}
        return Tier(name, starts, ends, list(map(labels.__getitem__, self.values[first + 2 : self.next : 3])))


def parse_textgrid(data: bytes) -> Grid:
    """The grid in a TextGrid file's bytes."""
    if data.startswith(b"ooBinaryFile"):
        raise ValueError("a binary TextGrid: in Praat, use Save as text file")
    values = _Values(decode(data).replace("\r\n", "\n").replace("\r", "\n"))
    head = "".join(values.values[:2])
    if "chronological" in head:
        raise ValueError("a chronological TextGrid: in Praat, use Save as text file")
    if not re.fullmatch('"ooTextFile( short)?""TextGrid"', head):
        raise ValueError('line 1: not a TextGrid, which starts with File type = "ooTextFile"')
    values.take(3)  # the file's type and class, and the time at which the grid starts
    end, flag = values.take(1), values.take(1)
    has_tiers = values.values[flag] != "<absent>"
    tiers = []
    for _ in range(values.count() if has_tiers else 0):
        first = values.take(4)
        kind, name, count = values.string(first), values.string(first + 1), values.count()
        if kind == "IntervalTier":
            tiers.append(values.intervals(name, count))
        elif kind == "TextTier":
            for index in range(values.take(2 * count), values.next, 2):
                values.string(index + 1)
        else:
            raise values.fault(first, f"expected IntervalTier or TextTier, found {kind[:30]!r}")
    if values.next < len(values.values):
        raise values.fault(values.next, "the TextGrid holds more than its sizes declare")
    return Grid(tiers, values.number(end))


def read_textgrid(path: StrPath) -> list[Tier]:
    """Read the interval tiers of a TextGrid.

    Parameters
    ----------
    path : path
        A long or short text file, in UTF-8, UTF-16 or Latin-1.

    Returns
    -------
    list of Tier
        Each has a `name`, and lists of `starts` and `ends` in seconds and of `labels`.
    """
    try:
        return parse_textgrid(read_label_bytes(os.fspath(path))).tiers
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
