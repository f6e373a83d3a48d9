"""What every reader of text files shares."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from charset_normalizer import from_bytes
from numpy.typing import ArrayLike

# Not blocking, so that a named pipe in a folder is an error and not a hang.
READ_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)
MOST_LABEL_BYTES = 100_000_000
MOST_TABLE_BYTES = 500_000_000
_LONGEST_TYPICAL_SECONDS = 10
_CHUNK_BYTES = 1 << 16


def read_limited(read: Callable[[int], bytes], limit: int) -> bytes:
    """All that a file's `read` gives, or ValueError as soon as it proves longer than the limit."""
    chunks, size = [], 0
    while chunk := read(_CHUNK_BYTES):
        chunks.append(chunk)
        if (size := size + len(chunk)) > limit:
            raise ValueError(f"larger than the limit of {limit // 1_000_000:,} MB")
    return b"".join(chunks)


def decode(data: bytes) -> str:
    """Bytes as text, from UTF-8, UTF-16 or Windows-1252 (which covers Latin-1)."""
    # Phonetic symbols look like noise to the library, so it gets one character to judge, and no threshold.
    # It then takes the first encoding in which all of the bytes are valid.
    encodings = ["utf_8", "utf_16", "cp1252"]
    match = from_bytes(data, steps=1, chunk_size=1, threshold=10, cp_isolation=encodings).best()
    if match is None:
        raise ValueError("not text in UTF-8, UTF-16 or Windows-1252")
    return str(match)


def read_label_bytes(path: str) -> bytes:
    """All of a label file."""
    descriptor = os.open(path, READ_FLAGS)
    try:
        return read_limited(partial(os.read, descriptor), MOST_LABEL_BYTES)
    finally:
        os.close(descriptor)


def has_valid_name(file: str) -> bool:
    """Whether a file's name is text. Python turns bytes that are not UTF-8 into lone surrogates."""
    return not re.search("[\ud800-\udfff]", file)


def one_spelling(names: Iterable[str]) -> list[str]:
    """The names, with those that differ only in how accents are encoded all spelled as the first of them."""
    first: dict[str, str] = {}
    return [first.setdefault(unicodedata.normalize("NFC", name), name) for name in names]


def counted(count: int, noun: str) -> str:
    """Such as `1 token` or `1,357 tokens`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(names: Iterable[object], most: int = 60) -> str:
    """Distinct names, quoted, for a message."""
    distinct = list(dict.fromkeys(map(str, names)))
    more = f" and {len(distinct) - most:,} more" if len(distinct) > most else ""
    return ", ".join(repr(name[:60]) for name in distinct[:most]) + more if distinct else "none"


def first_in_milliseconds(durations: ArrayLike) -> int | None:
    """If most of these tokens are too long for their times to be seconds, the index of the first such."""
    durations = np.asarray(durations)
    long = durations > _LONGEST_TYPICAL_SECONDS
    return int(long.argmax()) if long.sum() > (durations > 0).sum() / 2 else None


def milliseconds_message(start: float, end: float) -> str:
    """Why the token that `first_in_milliseconds` found is refused."""
    return (
        f"a token from {start:g} to {end:g} would last {end - start:g} seconds: "
        "the times look like milliseconds (or samples), and must be in seconds"
    )
