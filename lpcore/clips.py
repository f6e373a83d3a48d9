"""Lists of signals of any lengths, handed to kernels many at a time.

A kernel reads frames from one flat array, given where each starts. So neighbouring signals are joined into
batches that stay in the processor's cache, and no call holds a second copy of all the audio.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from lpcore import checks
from lpcore.checks import Array, Indices
from lpcore.parallel import run_each

T = TypeVar("T")

BATCH_SAMPLES = 1 << 17


class Batch(NamedTuple):
    """Some neighbouring signals of a list, end to end."""

    rows: slice  # which signals of the list
    samples: Array  # flat and read-only
    starts: Indices  # where each signal begins in `samples`
    lengths: Indices


def is_list(signals: Any) -> bool:
    """Whether an argument is a list of signals, and not an array or one signal as a list of numbers."""
    if isinstance(signals, list | tuple):
        return not signals or np.ndim(signals[0]) > 0
    return getattr(signals, "dtype", None) == np.dtype(object) and all(map(np.ndim, signals))


def checked(signals: Any, name: str = "signals") -> list[Array]:
    """Each signal of a list as one channel of samples."""
    if len(signals) > 2 and all(isinstance(row, list | tuple) and 0 < len(row) <= 2 for row in signals):
        raise ValueError(f"{name} looks like a list of (left, right) pairs: {checks.STEREO_HINT}")
    return [
        signal
        if type(signal) is np.ndarray and signal.ndim == 1 and signal.dtype.kind in "fi"  # the quick way
        else checks.mono(signal, f"{name}[{index}]")
        for index, signal in enumerate(signals)
    ]


def batch_rows(lengths: Indices, size: int = BATCH_SAMPLES) -> list[slice]:
    """Runs of neighbouring signals with about `size` samples in each. A longer signal has a run to itself."""
    starts, long = np.cumsum(lengths) - lengths, lengths > size
    opens = (np.diff(starts // size, prepend=-1) > 0) | long
    return list(itertools.starmap(slice, itertools.pairwise([*np.flatnonzero(opens).tolist(), len(lengths)])))


def run_batches(
    work: Callable[[Batch], T],
    signals: Sequence[Array],
    sample_ns: float,
    *,
    gap: int = 0,
    dtype: DTypeLike = np.float64,
    size: int = BATCH_SAMPLES,
) -> list[T]:
    """Call work(batch) over checked signals, on threads, and return the results in order.

    Parameters
    ----------
    sample_ns : float
        A rough cost of one sample, in nanoseconds.
    gap : int
        The number of zeros before, between and after the signals, for frames that reach past an end.
    dtype : dtype
        That of the batches' samples.
    size : int
        About how many samples make a batch. No signal is split, so a batch may be far longer.
    """
    lengths = np.fromiter(map(len, signals), np.int64, len(signals))
    starts, batches = np.cumsum(lengths + gap) - lengths, batch_rows(lengths + gap, size)
    zeros = np.zeros(gap, dtype)

    def run(rows: slice) -> T:
        parts = signals[rows]
        if gap:
            parts = [zeros, *(part for signal in parts for part in (signal, zeros))]
        samples = checks.frozen(parts[0] if len(parts) == 1 else np.concatenate(parts, dtype=dtype), dtype)
        return work(Batch(rows, samples, starts[rows] - (starts[rows.start] - gap), lengths[rows]))

    return run_each(run, batches, 1 + sample_ns * int(lengths.sum()) / max(len(batches), 1))


def split(rows: Array, counts: Indices) -> list[Array]:
    """Views of consecutive runs of rows, as `np.split` gives them but several times as fast."""
    edges = [0, *np.cumsum(counts).tolist()]
    return [rows[start:stop] for start, stop in itertools.pairwise(edges)]
