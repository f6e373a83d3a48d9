"""What every reader of text files shares."""

from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike

MOST_LABEL_BYTES = 100_000_000
_LONGEST_TYPICAL_SECONDS = 10
_CHUNK_BYTES = 1 << 16


def read_limited(file: BinaryIO, limit: int) -> bytes:
    """All of a file, or ValueError as soon as it proves longer than the limit."""
    chunks, size = [], 0
    while chunk := file.read(_CHUNK_BYTES):
        chunks.append(chunk)
        if (size := size + len(chunk)) > limit:
            raise ValueError(f"larger than the limit of {limit // 1_000_000:,} MB")
    return b"".join(chunks)


def decode(data: bytes) -> str:
    """Bytes as text, from UTF-8, UTF-16 or Windows-1252 (which covers Latin-1)."""
    if data.isascii() and b"\0" not in data:  # nothing to detect, and detection takes longer than measuring
        return data.decode()
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if match is None:
        raise ValueError("not text in UTF-8, UTF-16 or Windows-1252")
    return str(match)


def read_label_bytes(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs as much as the read)
        return read_limited(file, MOST_LABEL_BYTES)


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
    return (
        f"a token from {start:g} to {end:g} would last {end - start:g} seconds: "
        "the times look like milliseconds (or samples), and must be in seconds"
    )
