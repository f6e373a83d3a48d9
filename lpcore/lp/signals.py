"""From whole signals to LP features: pre-emphasis, framing and analysis, a cache's worth at a time."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lpcore import checks, clips
from lpcore.checks import Array, Floats, Indices
from lpcore.kernels.lp.analysis import Frames, Results
from lpcore.kernels.lp.recursions import CEPSTRUM
from lpcore.kernels.signal.pre_emphasis import Signals, lay_out_frames
from lpcore.lp.analysis import METHODS, Analysis, checked_order
from lpcore.lp.conversion import KINDS, MAX_CEPSTRA
from lpcore.lp.framing import MAX_LENGTH, MOST_LANES, Window, readable_dtype, window_weights
from lpcore.parallel import run_blocks

_SAMPLES_PER_BATCH, _SAMPLES_PER_PASS = 1 << 19, 1 << 17
_LEAST_ERROR = float(np.finfo(np.float32).tiny)  # keeps the gain of silence finite


class _Framing(NamedTuple):
    length: int
    hop: int
    margin: int  # zeros on each side of a signal
    window: Floats
    emphasis: float

    def counts(self, lengths: Indices) -> Indices:
        """The number of frames in signals of these lengths."""
        return np.maximum((lengths + 2 * self.margin - self.length) // self.hop + 1, 0)


def _analyse_batch(
    batch: clips.Batch, framing: _Framing, analysis: Analysis, out: Results, rows: Indices
) -> None:
    """rows: where the frames of each signal begin in the results, and where those of the last end."""
    length, hop, margin, window, emphasis = framing
    signals = Signals(batch.samples, batch.starts, batch.lengths, rows)
    step = max(1, _SAMPLES_PER_PASS // hop // MOST_LANES) * MOST_LANES

    def work(start: int, stop: int) -> None:
        count = min(step, stop - start)
        # Each frame adds a hop, and each signal at most a frame's length more.
        room = min(count * hop, len(batch.samples)) + min(count, len(batch.starts)) * length
        samples = np.empty(room)  # float64 in either precision, for the frames that have to be redone
        source, lengths = checks.frozen(samples), np.full(count, length)
        for first in range(rows[0] + start, rows[0] + stop, step):
            starts = np.empty(min(step, rows[0] + stop - first), np.int64)
            lay_out_frames(signals, first, length, hop, margin, emphasis, samples, starts)
            frames = Frames(source, starts, lengths[: len(starts)], window)
            analysis.fill(frames, out, slice(first, first + len(starts)))

    run_blocks(work, int(rows[-1] - rows[0]), length * analysis.sample_ns(length), multiple=step)


def signal_features(
    signals: ArrayLike | Sequence[ArrayLike],
    length: int,
    hop: int,
    order: int = 12,
    *,
    kind: str = "cepstrum",
    method: str = "autocorrelation",
    window: Window = None,
    pre_emphasis: float = 0.0,
    center: bool = False,
    count: int | None = None,
    gain: bool = False,
    dtype: DTypeLike = np.float64,
) -> Any:
    """LP features of every frame of one signal or of many, without a copy of the audio.

    For each signal it equals ``features(frames(pre_emphasize(signal, pre_emphasis), length, hop), ...)``.

    Parameters
    ----------
    signals : array_like of shape (..., samples), or a list of arrays of shape (samples,)
        Those in a list may have any lengths.
    length, hop : int
        Of the frames, in samples.
    order : int
        The number of poles.
    kind : {"cepstrum", "predictor", "reflection", "lar", "lsf"}
        Cepstra start at c1. "lar" is log area ratios, and "lsf" line spectral frequencies in radians.
    method : {"autocorrelation", "burg", "covariance"}
    window : str, tuple or array_like of shape (length,), optional
        Weights, or the name of one of SciPy's windows, which is made symmetric.
    pre_emphasis : float
        The coefficient of `pre_emphasize`, such as 0.97.
    center : bool
        Centre frame i on sample i × hop, with length // 2 zeros on each side of the signal.
    count : int, optional
        The number of cepstra, which may go on past the order.
    gain : bool
        Put c0 = ln √error before the other features. For digital silence it is -43.7, not minus infinity.
    dtype : np.float64 or np.float32
        Of the result. Float32 is quicker, and keeps cepstra within 2e-3 of float64 by redoing
        ill-conditioned frames in that.

    Returns
    -------
    ndarray of shape (..., frames, n), or for a list a list of arrays of shape (frames, n)
        n is the order or `count`, and one more with `gain`. A signal shorter than a frame has no frames.

    Examples
    --------
    >>> import lpcore, numpy as np
    >>> clips = [np.random.default_rng(0).normal(size=n) for n in (1600, 4000, 100)]
    >>> found = lpcore.signal_features(clips, 400, 160, window="hamming", pre_emphasis=0.97, gain=True)
    >>> [cepstra.shape for cepstra in found]
    [(8, 13), (23, 13), (0, 13)]
    """
    length, hop = checks.integer(length, "length", 1, MAX_LENGTH), checks.integer(hop, "hop", 1, 2**40)
    emphasis = checks.number(pre_emphasis, "pre_emphasis (a coefficient, such as 0.97)", -1, 1)
    framing = _Framing(length, hop, length // 2 if center else 0, window_weights(window, length), emphasis)
    kind_code, method_code = checks.choice(kind, "kind", KINDS), checks.choice(method, "method", METHODS)
    order = checked_order(order, length, method_code)
    if order >= length:
        raise ValueError(f"order {order} must be below the frame length, {length}")
    count = order if count is None else checks.integer(count, "count", 1, MAX_CEPSTRA)
    if count != order and kind_code != CEPSTRUM:
        raise ValueError(f"count is {count}, but a model of order {order} has {order} {kind} values")
    analysis = Analysis(order, method_code, kind_code, checks.precision(dtype))

    if clips.is_list(signals):
        each = clips.checked(signals)
        values, counts = _analyse_list(each, framing, analysis, count, gain)
        return clips.split(values, counts)
    array = checks.samples(signals, "signals")  # type: ignore[arg-type]
    checks.refuse_channels_last(array)
    *leading, samples = array.shape
    values, _ = _analyse_list(
        list(array.reshape(math.prod(leading), samples)), framing, analysis, count, gain
    )
    return values.reshape(*leading, int(framing.counts(np.array(samples))), values.shape[1])


def _analyse_list(
    signals: list[Array], framing: _Framing, analysis: Analysis, count: int, gain: bool
) -> tuple[Array, Indices]:
    """The features of all frames of all the signals, and how many frames each signal has."""
    counts = framing.counts(np.fromiter(map(len, signals), np.int64, len(signals)))
    edges = np.concatenate([[0], np.cumsum(counts)])
    results = analysis.new_results(edges[-1], count)
    dtypes = {signal.dtype for signal in signals}
    joined = readable_dtype(dtypes.pop()) if len(dtypes) == 1 else np.float64

    def work(batch: clips.Batch) -> None:
        _analyse_batch(batch, framing, analysis, results, edges[batch.rows.start : batch.rows.stop + 1])

    sample_ns = analysis.sample_ns(framing.length) * framing.length / framing.hop
    clips.run_batches(work, signals, sample_ns, dtype=joined, size=_SAMPLES_PER_BATCH)
    if not gain:
        return results.features, counts
    return np.column_stack([0.5 * np.log(np.maximum(results.error, _LEAST_ERROR)), results.features]), counts
