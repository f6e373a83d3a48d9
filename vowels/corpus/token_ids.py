"""The `token` column: an id for each stretch of a recording.

An id is a hash of the recording and the token's times. A recording is known by its name and a sample of its
bytes, not by its path, so ids survive moving a corpus, adding to it, and reading one of its folders alone.
Corrections refer to these ids: a change to any step here would orphan them.
"""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lpcore.checks import Array
from vowels.io.text import READ_FLAGS

TOKEN_ID = re.compile("t[0-9a-f]{16}")  # the letter keeps a spreadsheet from seeing a number
_SAMPLE_BYTES = 512
_TICKS_PER_SECOND = 1e6


def _content_sample(path: str) -> bytes:
    """A file's size and some bytes from its middle; nothing if it cannot be read."""
    try:
        descriptor = os.open(path, READ_FLAGS)
    except (OSError, ValueError):
        return b""
    try:
        size = os.fstat(descriptor).st_size
        os.lseek(descriptor, size // 2, os.SEEK_SET)
        return size.to_bytes(8, "big") + os.read(descriptor, _SAMPLE_BYTES)
    except OSError:
        return b""
    finally:
        os.close(descriptor)


def _encoded(text: str) -> bytes:
    return unicodedata.normalize("NFC", text).encode(errors="replace")


def _hashes(keys: Iterable[bytes]) -> Array:
    """A uint64 for each key, and then a 0 for the code -1 of a missing one."""
    digests = b"".join(blake2b(key, digest_size=8).digest() for key in keys)
    return np.frombuffer(digests + bytes(8), ">u8").astype(np.uint64)


def _recording_hashes(root: Path, files: Sequence[str]) -> Array:
    folder = f"{root}/"
    keys = []
    for file in files:
        path = file if os.path.isabs(file) else folder + file  # noqa: PTH117 (several times faster)
        keys.append(_encoded(file.rpartition("/")[2]) + _content_sample(path))
    # Only their paths tell exact copies apart.
    counts = Counter(keys)
    return _hashes(
        key if counts[key] == 1 else key + _encoded(file) for key, file in zip(keys, files, strict=True)
    )


def _mix(state: Array, values: Array) -> Array:
    """Fold whole numbers into hashes, by the output function of SplitMix64 (Steele, Lea & Flood 2014)."""
    state = state + values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


def _ticks(seconds: ArrayLike) -> Array:
    bounded = np.nan_to_num(np.asarray(seconds, float), nan=-1).clip(-1e9, 1e9)
    # The offset moves the rounding edge off the halves, where sample times at 16 kHz fall.
    return np.floor(bounded * _TICKS_PER_SECOND + 0.5137).astype(np.int64)


def token_ids(
    root: Path,
    files: ArrayLike,
    starts: ArrayLike,
    ends: ArrayLike,
    tiers: ArrayLike | None = None,
    *,
    recordings: Iterable[str] = (),
) -> Array:
    """Distinct ids for tokens, the same in every run and on every machine.

    Parameters
    ----------
    root : Path
        The folder that relative paths start from.
    files : (tokens,) array_like of str
        Each token's audio file, with forward slashes, or None.
    starts, ends : (tokens,) array_like
        Seconds, or NaN.
    tiers : (tokens,) array_like of str, optional
        Whose tier a token is on, where another speaker has the same times; else None.
    recordings : iterable of str, optional
        All files of the source, so that a file is known to have a copy even if that gives no token.

    Returns
    -------
    (tokens,) ndarray of str
        Such as ``t3f9a0c51d27e84b6``. Tokens that agree in all of the above differ by their order.
    """
    codes, names = pd.factorize(np.asarray(files, object))
    hashes = _recording_hashes(root, list(dict.fromkeys([*names.tolist(), *recordings])))
    state = _mix(_mix(hashes[codes], _ticks(starts)), _ticks(ends))
    if tiers is not None:
        codes, names = pd.factorize(np.asarray(tiers, object))
        state = state ^ _hashes(map(_encoded, names))[codes]
    state = _mix(state, pd.Series(state).groupby(state).cumcount().to_numpy())
    digits = state.astype(">u8").tobytes().hex()
    return np.array(["t" + digits[first : first + 16] for first in range(0, len(digits), 16)], object)
