"""Label files. A new format is a module with a `read` function, and an entry in `FORMATS`."""

from collections.abc import Callable
from typing import NamedTuple

from vowels.corpus.labels import lab, tiers, timit
from vowels.corpus.labels.base import Labels, Request


class Format(NamedTuple):
    """A kind of label file.

    read: raises ValueError for a damaged file, and returns None for one that holds no labels with times.
    word_suffix: that of a second file, which holds the words.
    has_tiers: whether `tier` and `word_tier` choose among its contents.
    """

    read: Callable[[Request], Labels | None]
    word_suffix: str | None = None
    has_tiers: bool = False


# By lower-case suffix. Of a recording's label files, the first in this order is read.
FORMATS = {
    ".phn": Format(timit.read, word_suffix=".wrd"),
    ".textgrid": Format(tiers.read, has_tiers=True),
    ".phones": Format(lab.read, word_suffix=".words"),
    ".lab": Format(lab.read),
}
LABEL_SUFFIXES = tuple(FORMATS)
WORD_SUFFIXES = tuple(form.word_suffix for form in FORMATS.values() if form.word_suffix)
