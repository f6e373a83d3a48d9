"""Formants at a fixed ceiling, as Praat measures them.

The order of the floating-point operations in the frame grids is Praat's: in a third of all frames the value
being rounded down is a whole number but for rounding, and one sample's difference moves a formant by a hertz.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lpcore import checks
from lpcore.checks import MAX_ORDER, Floats
from lpcore.kernels.formant.linear_query import blend, bracket
from lpcore.kernels.lp.analysis import BURG
from lpcore.kernels.lp.recursions import PREDICTOR
from lpcore.kernels.signal.sinc_interpolation import mark_silence
from lpcore.lp.framing import Indices, Segments, readable
from lpcore.lp.poles import resonances
from lpcore.lp.prediction import METHODS, Status, Statuses, analyse
from lpcore.signal.resampling import Sampling, new_sampling, resample_stretches

DEFAULT_CEILING = 5500.0
MAX_FRAMES_TIMES_ORDER = 1 << 28
MAX_STEP = 3600  # seconds; far beyond it, rounding would move the frames off the signal
_PAD = 4  # zeros on each side, for a frame that rounding puts just past the signal's end


class Formants(NamedTuple):
    """times: (n,) in seconds. frequencies, bandwidths: (n, slots) in hertz, NaN where there is none.

    status: (n,), the Status of the frame nearest to each time.
    """

    times: Floats
    frequencies: Floats
    bandwidths: Floats
    status: Statuses


@lru_cache(16)
def gaussian_window(length: int) -> Floats:
    edge = math.exp(-12)
    offsets = np.arange(1, length + 1) - 0.5 * (length + 1)
    return checks.frozen((np.exp(-48 * offsets**2 / (length + 1) ** 2) - edge) / (1 - edge))


class _Grid:
    """Where Praat puts its frames: `To Formant (burg)` if `direct`, else `To LPC`."""

    def __init__(self, sampling: Sampling, width: float, step: float, direct: bool) -> None:
        period = 1 / sampling.rate
        duration = sampling.size * period
        self.whole = duration < width  # a signal shorter than the window is one frame
        self.count = 1 if self.whole else math.floor((duration - width) / step) + 1
        self.sampling, self.width, self.step, self.direct = sampling, min(width, duration), step, direct
        self.half = math.floor(width / period) // 2
        if not direct:
            self.first = (
                (sampling.start - 0.5 * period + 0.5 * duration) - 0.5 * (self.count * step) + 0.5 * step
            )
            self.window = gaussian_window(math.floor(self.width * sampling.rate + 0.5))
        elif self.whole:
            self.first = sampling.start + 0.5 * duration
            start = int(self.starts(np.zeros(1, np.int64))[0])
            self.window = gaussian_window(sampling.size)[: min(2 * self.half, sampling.size - start)]
        else:
            self.first = sampling.start + 0.5 * (duration - period - (self.count - 1) * step)
            self.window = gaussian_window(math.floor(width / period))[: 2 * self.half]

    def times(self, frames: Indices) -> Floats:
        return self.first + frames * self.step

    def starts(self, frames: Indices) -> Indices:
        times, origin, period = self.times(frames), self.sampling.start, 1 / self.sampling.rate
        if self.direct:
            return np.maximum(np.floor((times - origin) / period + 1).astype(np.int64) - self.half, 0)
        return np.floor(((times - self.width / 2) - origin) / period + 1 + 0.5).astype(np.int64) - 1


def _settings(rate: float, ceiling: float | None, order: int | None) -> tuple[float, int]:
    usual_order = 10
    if ceiling is None:
        ceiling = min(DEFAULT_CEILING, rate / 2)
        usual_order = max(2, 2 * math.floor(ceiling / 1100 + 0.5))
    elif checks.number(ceiling, "ceiling (in hertz)", 100) > rate / 2:
        raise ValueError(f"a ceiling of {ceiling:g} Hz is above half the sample rate, {rate / 2:g} Hz")
    return float(ceiling), checks.integer(usual_order if order is None else order, "order", 2, MAX_ORDER)


def formants(
    signal: ArrayLike,
    rate: float,
    *,
    times: ArrayLike | None = None,
    ceiling: float | None = None,
    order: int | None = None,
    method: str = "burg",
    window_length: float = 0.025,
    step: float = 0.005,
    pre_emphasis: float = 50.0,
) -> Formants:
    """Praat's formants and bandwidths for one signal (samples,) at `rate` hertz.

    times: (n,) in seconds, for Praat's linear query; only the frames it needs are computed. None gives
        every frame. A time outside the frames gives NaN.
    ceiling: in hertz. None is 5,500, or rate / 2 if that is lower.
    order: twice the number of formants. None is 10, less where the rate has lowered the ceiling.
    method: "burg" is `To Formant (burg)`; "autocorrelation" and "covariance" are `Resample`, `To LPC`
        and `To Formant`.
    window_length, step: in seconds. As in Praat, the Gaussian window spans twice window_length.
    pre_emphasis: the frequency in hertz from which the spectrum rises by 6 dB per octave.

    Frames of digital silence, and frames near a NaN or an infinity, have no formants.
    """
    samples, rate = readable(checks.mono(signal)), checks.sample_rate(rate)
    ceiling, order = _settings(rate, ceiling, order)
    method_code = checks.choice(method, "method", METHODS)
    width = 2 * checks.number(window_length, "window_length (in seconds)", 1e-4, 1)
    step = checks.number(step, "step (in seconds)", 1e-5, MAX_STEP)
    sampling = new_sampling(len(samples), rate, 2 * ceiling)
    emphasis = math.exp(-2 * math.pi * checks.number(pre_emphasis, "pre_emphasis", 0) / sampling.rate)
    grid = _Grid(sampling, width, step, direct=method_code == BURG)
    length = len(grid.window)
    if length <= order:
        what = "signal" if grid.whole else "window"
        raise ValueError(
            f"the {what} is too short: {length} samples at {sampling.rate:g} Hz for order {order}"
        )

    def measure(frames: Indices) -> tuple[Floats, Floats, Statuses]:
        starts = grid.starts(frames)
        resampled = np.zeros(sampling.size + 2 * _PAD)
        resample_stretches(samples, rate, sampling, starts, length, emphasis, resampled[_PAD:-_PAD])
        segments = Segments.at(resampled, starts + _PAD, grid.window)
        predictor, _, _, status = analyse(segments, order, method_code, PREDICTOR, centre=not grid.direct)
        # After the low-pass, digital silence holds the ringing of its neighbours, and would give nonsense.
        silent, ratio = np.empty(len(frames), np.bool_), rate / sampling.rate
        mark_silence(samples, (starts * ratio).astype(np.int64), math.ceil(length * ratio), silent)
        predictor[silent], status[silent] = 0, Status.SILENT
        return *resonances(predictor, sampling.rate), status

    if times is None:
        checks.integer(grid.count * order, "the number of frames × order", 1, MAX_FRAMES_TIMES_ORDER)
        frames = np.arange(grid.count)
        return Formants(grid.times(frames), *measure(frames))

    asked = checks.real_array(np.atleast_1d(times), "times").astype(np.float64)
    if asked.ndim != 1:
        raise ValueError(f"times must have shape (n,), not {asked.shape}")
    wanted, shares = np.empty((2, len(asked)), np.int64), np.empty(len(asked))
    bracket(asked, (grid.first, step, grid.count), len(samples) / rate, wanted, shares)
    frames = np.unique(wanted)
    rows = frames.searchsorted(wanted)
    frequencies, bandwidths, status = measure(frames)
    out = np.empty((2, len(asked), order // 2))
    blend(frequencies, rows, shares, out[0])
    blend(bandwidths, rows, shares, out[1])
    return Formants(asked, out[0], out[1], status[rows[0]])
