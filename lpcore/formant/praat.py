"""Formants at a fixed ceiling, as Praat measures them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lpcore import checks, clips
from lpcore.checks import MAX_ORDER, Array, Floats, Indices
from lpcore.formant.praat_frames import FrameGrid
from lpcore.kernels.formant.linear_query import blend, bracket
from lpcore.kernels.lp.analysis import BURG, Frames
from lpcore.kernels.lp.recursions import PREDICTOR
from lpcore.kernels.signal.silence import mark_silence
from lpcore.kernels.simd.vector import LANES
from lpcore.lp.analysis import METHODS, Analysis, Status, Statuses, checked_order
from lpcore.lp.framing import readable
from lpcore.lp.poles import resonances
from lpcore.parallel import run_blocks, run_each
from lpcore.signal.resampling import new_sampling, resample_stretches

DEFAULT_CEILING = 5500.0  # Praat's, for five formants
MAX_FRAMES_TIMES_ORDER = 1 << 28
MAX_STEP = 3600  # seconds; far beyond it, rounding would move the frames off the signal
_PAD = 4  # zeros on each side, for a frame that rounding puts just past the signal's end


class Formants(NamedTuple):
    """The result of `formants` for one signal.

    Attributes
    ----------
    times : ndarray, shape (n,)
        In seconds.
    frequencies, bandwidths : ndarray, shape (n, order // 2)
        In hertz; NaN where there is none.
    status : ndarray of Status, shape (n,)
        Of the frame nearest to each time.
    """

    times: Floats
    frequencies: Floats
    bandwidths: Floats
    status: Statuses


class _Settings(NamedTuple):
    rate: float
    new_rate: float
    width: float  # of the window, in seconds
    step: float
    emphasis: float  # the coefficient at the new rate
    analysis: Analysis


class _Request:
    """One signal, and which of its frames the answer needs."""

    def __init__(self, samples: Array, times: Floats | None, settings: _Settings) -> None:
        self.samples, self.times, self.order = readable(samples), times, settings.analysis.order
        sampling = new_sampling(len(samples), settings.rate, settings.new_rate)
        self.grid = grid = FrameGrid(
            sampling, settings.width, settings.step, settings.analysis.method == BURG
        )
        self.too_short = len(grid.window) <= self.order
        if times is None:
            checks.integer(grid.count * self.order, "the number of frames × order", 1, MAX_FRAMES_TIMES_ORDER)
            self.frames = np.arange(grid.count)
        else:
            neighbours, self._shares = np.empty((2, len(times)), np.int64), np.empty(len(times))
            duration = len(samples) / settings.rate
            bracket(times, (grid.first, grid.step, grid.count), duration, neighbours, self._shares)
            self.frames = np.unique(neighbours)
            self._rows = self.frames.searchsorted(neighbours)

    def answer(self, frequencies: Floats, bandwidths: Floats, status: Statuses) -> Formants:
        """From the values at the frames that were needed."""
        if self.times is None:
            return Formants(self.grid.times(self.frames), frequencies, bandwidths, status)
        at_times = np.empty((2, len(self.times), self.order // 2))
        blend(frequencies, self._rows, self._shares, at_times[0])
        blend(bandwidths, self._rows, self._shares, at_times[1])
        return Formants(self.times.copy(), at_times[0], at_times[1], status[self._rows[0]])

    def no_answer(self) -> Formants:
        blank = np.full((2, len(self.frames), self.order // 2), np.nan)
        return self.answer(blank[0], blank[1], np.full(len(self.frames), Status.TOO_SHORT, np.int8))


def _resampled_frames(requests: list[_Request], settings: _Settings) -> tuple[Floats, Indices, Array]:
    """The resampled signals end to end, where each needed frame starts there, and whether it is silent."""
    length = len(requests[0].grid.window)
    ratio = settings.rate / settings.new_rate
    resampled = np.zeros(_PAD + sum(request.grid.sampling.size + _PAD for request in requests))
    count = sum(len(request.frames) for request in requests)
    all_starts, silent = np.empty(count, np.int64), np.empty(count, np.bool_)
    at, row = _PAD, 0
    for request in requests:
        sampling, starts = request.grid.sampling, request.grid.starts(request.frames)
        rows, out = slice(row, row + len(starts)), resampled[at : at + sampling.size]
        resample_stretches(request.samples, settings.rate, sampling, starts, length, settings.emphasis, out)
        # After the low-pass, digital silence holds the ringing of its neighbours, and would give nonsense.
        mark_silence(request.samples, starts, ratio, math.ceil(length * ratio), silent[rows])
        np.add(starts, at, out=all_starts[rows])
        at, row = at + sampling.size + _PAD, rows.stop
    return checks.frozen(resampled), all_starts, silent


def _measure(requests: list[_Request], settings: _Settings) -> list[Formants]:
    """Signals that share one window, with one analysis of the frames of all."""
    if requests[0].too_short:
        return [request.no_answer() for request in requests]
    resampled, starts, silent = _resampled_frames(requests, settings)
    window, analysis = requests[0].grid.window, settings.analysis
    results, lengths = analysis.new_results(len(starts)), np.full(len(starts), len(window))

    def work(start: int, stop: int) -> None:
        rows = slice(start, stop)
        analysis.fill(Frames(resampled, starts[rows], lengths[rows], window), results, rows)

    run_blocks(work, len(starts), len(window) * analysis.sample_ns(len(window)), multiple=LANES)
    results.features[silent], results.status[silent] = 0, Status.SILENT
    frequencies, bandwidths = resonances(results.features, settings.new_rate)
    counts = np.array([len(request.frames) for request in requests])
    parts = (clips.split(values, counts) for values in (frequencies, bandwidths, results.status))
    return list(map(_Request.answer, requests, *parts))


def _measure_list(signals: list[Array], times: list[Floats | None], settings: _Settings) -> list[Formants]:
    def work(rows: slice) -> list[Formants]:
        requests = [_Request(*pair, settings) for pair in zip(signals[rows], times[rows], strict=True)]
        # A signal that is shorter than the window has a window of its own.
        usual = [request for request in requests if not request.grid.whole]
        found = iter(_measure(usual, settings) if usual else ())
        return [
            _measure([request], settings)[0] if request.grid.whole else next(found) for request in requests
        ]

    batches = clips.batch_rows(np.array([len(signal) for signal in signals], np.int64))
    return [found for batch in run_each(work, batches, 20 * clips.BATCH_SAMPLES) for found in batch]


def _ceiling_and_order(rate: float, ceiling: float | None, order: int | None) -> tuple[float, int]:
    usual_order = 10
    if ceiling is None:
        ceiling = min(DEFAULT_CEILING, rate / 2)
        usual_order = max(2, 2 * math.floor(5 * ceiling / DEFAULT_CEILING + 0.5))
    elif checks.number(ceiling, "ceiling (in hertz)", 100) > rate / 2:
        raise ValueError(f"a ceiling of {ceiling:g} Hz is above half the sample rate, {rate / 2:g} Hz")
    return float(ceiling), checks.integer(usual_order if order is None else order, "order", 2, MAX_ORDER)


def _checked_times(times: Any) -> Floats | None:
    if times is None:
        return None
    asked = checks.real_array(np.atleast_1d(times), "times").astype(np.float64)
    if asked.ndim != 1:
        raise ValueError(f"times must have shape (n,), not {asked.shape}")
    return asked


def _times_of_each(times: Any, count: int) -> list[Floats | None]:
    if not clips.is_list(times) and np.ndim(times) < 2:
        return [_checked_times(times)] * count
    if len(times) not in (0, count):
        raise ValueError(f"times has {len(times)} rows, but there are {count} signals")
    return [_checked_times(row) for row in times] or [np.empty(0)] * count


def formants(
    signal: ArrayLike | Sequence[ArrayLike],
    rate: float,
    *,
    times: ArrayLike | Sequence[ArrayLike] | None = None,
    ceiling: float | None = None,
    order: int | None = None,
    method: str = "burg",
    window_length: float = 0.025,
    step: float = 0.005,
    pre_emphasis: float = 50.0,
) -> Any:
    """Formants and bandwidths as Praat 6.1.38 measures them, of one signal or of many.

    Parameters
    ----------
    signal : array_like of shape (samples,), or a list of such arrays
        Those in a list may have any lengths. One that is too short gets the status TOO_SHORT.
    rate : float
        The sample rate in hertz.
    times : array_like of shape (n,), optional
        In seconds, for Praat's linear query; only the frames that it needs are computed. By default, every
        frame. A time outside the frames gives NaN. With a list of signals, give a list with an array for
        each, or one array for all.
    ceiling : float, optional
        In hertz. By default 5,500, or rate / 2 if that is lower.
    order : int, optional
        Twice the number of formants. By default 10, or less where the rate has lowered the ceiling.
    method : {"burg", "autocorrelation", "covariance"}
        The first is `To Formant (burg)`; the others are `Resample`, `To LPC` and `To Formant`.
    window_length, step : float
        In seconds. As in Praat, the Gaussian window spans twice window_length.
    pre_emphasis : float
        The frequency in hertz from which the spectrum rises by 6 dB per octave.

    Returns
    -------
    Formants, or for a list a list of them
        Times (n,) in seconds, frequencies and bandwidths (n, order // 2) in hertz, and statuses (n,).
        Frames of digital silence, and frames near a NaN or an infinity, have no formants.

    Examples
    --------
    >>> import lpcore
    >>> vowel = lpcore.synthesize_vowels([700, 1200, 2500, 3400], 90, 100, rate=8000, length=2400)
    >>> lpcore.formants(vowel, 8000, times=[0.15]).frequencies.round(-2)
    array([[ 700., 1200., 2500., 3400.]])
    """
    rate = checks.sample_rate(rate)
    ceiling, order = _ceiling_and_order(rate, ceiling, order)
    method_code = checks.choice(method, "method", METHODS)
    width = 2 * checks.number(window_length, "window_length (in seconds)", 1e-4, 1)
    step = checks.number(step, "step (in seconds)", 1e-5, MAX_STEP)
    new_rate = new_sampling(0, rate, 2 * ceiling).rate
    emphasis = math.exp(-2 * math.pi * checks.number(pre_emphasis, "pre_emphasis", 0) / new_rate)
    analysis = Analysis(
        checked_order(order, 1, method_code), method_code, PREDICTOR, centre=method_code != BURG
    )
    settings = _Settings(rate, new_rate, width, step, emphasis, analysis)
    if (length := math.floor(width * new_rate) // 2 * 2) <= order:
        raise ValueError(f"the window is too short: {length} samples at {new_rate:g} Hz for order {order}")

    if clips.is_list(signal):
        each = clips.checked(signal, "signal")
        return _measure_list(each, _times_of_each(times, len(each)), settings)
    request = _Request(checks.mono(signal), _checked_times(times), settings)  # type: ignore[arg-type]
    if request.too_short:
        length = len(request.grid.window)
        raise ValueError(f"the signal is too short: {length} samples at {new_rate:g} Hz for order {order}")
    return _measure([request], settings)[0]
