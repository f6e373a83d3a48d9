"""Praat's resampler: a brick-wall low-pass over the whole signal, then sinc interpolation."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lpcore import checks, clips
from lpcore.checks import Floats, Indices
from lpcore.kernels.signal import lowpass
from lpcore.kernels.signal.fft import plan
from lpcore.kernels.signal.sinc_interpolation import (
    DEPTH,
    TAPS,
    Positions,
    Weights,
    fill_phases,
    interpolate,
    weight_curves,
)
from lpcore.kernels.simd.compile import Kernel
from lpcore.kernels.simd.vector import LANES, aligned
from lpcore.lp.filters import pre_emphasize
from lpcore.parallel import run_blocks, run_each

MAX_SAMPLES = 2**31
_GUARD = 1000  # Praat's number of zeros on each side of the signal, against wrap-around
_MOST_PHASES = 2048  # a larger table of weights would not stay in the cache
_STRETCH = 4096
_remembered_turns = lru_cache(8)(lowpass.row_turns)


class Sampling(NamedTuple):
    """The samples of a resampled signal: their rate, their number, and the time of the first in seconds."""

    rate: float
    size: int
    start: float


def new_sampling(samples: int, rate: float, new_rate: float) -> Sampling:
    if abs(new_rate / rate - 1) < 1e-6:  # Praat's test for an unchanged rate
        return Sampling(rate, samples, 0.5 / rate)
    duration = samples / rate
    count = checks.integer(math.floor(duration * new_rate + 0.5), "the resampled length", 0, MAX_SAMPLES)
    return Sampling(new_rate, count, 0.5 * (duration - (count - 1) / new_rate))


def _guarded(signal: NDArray[Any], share: float) -> Floats:
    """The signal between guards, without what lies above this share of its band."""
    size = 1 << (len(signal) + 2 * _GUARD - 1).bit_length() if share < 1 else len(signal) + 2 * _GUARD
    rows = 1 << size.bit_length() // 2
    columns, blocks = size // rows, rows // 2 // LANES + 1
    # One allocation is one that the allocator keeps for the next call, instead of faulting new pages in.
    memory = aligned(size + (blocks * columns * 2 * LANES if share < 1 else 0), zeroed=False)
    guarded, end = memory[:size], _GUARD + len(signal)
    guarded[:_GUARD], guarded[_GUARD:end], guarded[end:] = 0, signal, 0
    if share >= 1:
        return guarded

    matrix, bands = guarded.reshape(rows, columns), memory[size:].reshape(blocks, columns, 2, LANES)
    turns = (_remembered_turns if size <= 1 << 22 else lowpass.row_turns)(rows, columns)
    room = (2 * rows + 2 * LANES + 8) * LANES  # zeroed, for the lanes past the last row

    def down_columns(step: Kernel) -> None:
        def work(first: int, stop: int) -> None:
            step(matrix, first, stop, plan(rows // 2), bands, aligned(3, room))

        run_blocks(work, columns, rows * 2, multiple=2 * LANES)

    def along_rows(first: int, stop: int) -> None:
        cut = math.floor(size * share)
        lowpass.rows_cut(bands, first, stop, rows, cut, plan(columns), turns, aligned(3, room))

    down_columns(lowpass.columns_forward)
    run_blocks(along_rows, blocks, columns * LANES * 6)
    down_columns(lowpass.columns_back)
    return guarded


def resample_stretches(
    signal: NDArray[Any],
    rate: float,
    new: Sampling,
    starts: Indices,
    length: int,
    emphasis: float,
    out: Floats,
) -> None:
    """Fill out[start : start + length], for ascending starts, with the resampled, pre-emphasised signal."""
    if new.rate == rate:
        out[:] = pre_emphasize(signal, emphasis) if emphasis else signal
        return
    ratio, origin = rate / new.rate, new.start * rate - 0.5
    bad = None
    if signal.dtype.kind == "f" and not (finite := np.isfinite(signal)).all():
        # Bridge the gaps, or the transform would spread them over the whole signal.
        bad, good, signal = np.flatnonzero(~finite), np.flatnonzero(finite), signal.copy()
        signal[bad] = np.interp(bad, good, signal[good]) if good.size else 0
    source = _guarded(signal, new.rate / rate)[_GUARD - TAPS :]

    # Between whole rates, the outputs' places among the samples repeat, and so do their weights.
    common = math.gcd(int(rate), int(new.rate)) if rate % 1 == new.rate % 1 == 0 else 0
    period = int(new.rate) // common if common * _MOST_PHASES >= new.rate else 0
    tables = Weights(weight_curves(), aligned(period + 1, TAPS, zeroed=False), np.empty(period, np.int64))
    fill_phases(origin, ratio, *tables)
    grid = Positions(origin, ratio, advance=round(period * ratio))

    def work(first: int, stop: int) -> None:
        interpolate(
            source, len(signal), grid, tables, starts[first:stop], length, emphasis, out, aligned(TAPS)
        )

    run_blocks(work, len(starts), min(length, new.size / max(len(starts), 1)) * (7 if period else 50))
    if bad is not None:
        positions = origin + np.arange(new.size) * ratio
        out[np.searchsorted(bad, positions - DEPTH) < np.searchsorted(bad, positions + DEPTH)] = np.nan


def resample(signal: ArrayLike | Sequence[ArrayLike], rate: float, new_rate: float) -> Any:
    """Resample as Praat's `Resample` does with precision 50.

    Parameters
    ----------
    signal : array_like of shape (samples,), or a list of such arrays
        Those in a list may have any lengths.
    rate, new_rate : float
        In hertz.

    Returns
    -------
    ndarray, or for a list a list of them
        round(samples × new_rate / rate) samples, centred in the same span of time. Those within 50 input
        samples of a NaN or an infinity are NaN.

    Examples
    --------
    >>> import lpcore, numpy as np
    >>> [len(signal) for signal in lpcore.resample([np.ones(441), np.ones(882)], 44100, 16000)]
    [160, 320]
    """
    rate, new_rate = checks.sample_rate(rate), checks.sample_rate(new_rate, "new_rate")

    def one(samples: NDArray[Any]) -> Floats:
        new = new_sampling(len(samples), rate, new_rate)
        out = np.empty(new.size)
        if new.size:
            resample_stretches(samples, rate, new, np.arange(0, new.size, _STRETCH), _STRETCH, 0.0, out)
        return out

    if not clips.is_list(signal):
        return one(checks.mono(signal))  # type: ignore[arg-type]
    each = clips.checked(signal, "signal")
    return run_each(one, each, 10_000 + 10 * sum(map(len, each)) / max(len(each), 1))
