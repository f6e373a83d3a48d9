"""What the automatic tracker measures in one frame: the power in bands, and the poles of several analyses."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.formant.praat_frames import gaussian_window
from lpcore.kernels.formant.band_scale import BANDS, band_to_hertz
from lpcore.kernels.formant.pulse_shape import PULSE
from lpcore.kernels.formant.robust_lp import RobustFit, robust_rows
from lpcore.kernels.formant.selective_lp import (
    DOUBLE_VECTORS,
    LAGS,
    POLES,
    Analyses,
    Filterbank,
    Scratch,
    Transform,
    selective_rows,
)
from lpcore.kernels.signal.fft import plan
from lpcore.kernels.simd.vector import LANES, aligned
from lpcore.lp.poles import starting_circle

# In Praat's sense: the frequency below which five formants are expected, from a man's to a child's.
CEILINGS = np.geomspace(4400, 7600, 7).round(-1)
ANALYSES = len(CEILINGS) + 1  # the last is robust prediction

_WINDOW_SECONDS = 0.05  # Praat's Gaussian window for an effective 25 ms
_WIDEST_BIN = 1 / 0.03  # hertz
_BAND_EMPHASIS, _LP_EMPHASIS = 300, 100  # hertz, above which the spectrum is raised by 6 dB an octave
_LP_FLOOR = 1e-4  # of the mean power below 4 kHz, so that no pole is spent on an empty band
_ROBUST_RATE, _ROBUST_ORDER, _ROBUST_SECONDS = 9000, 10, 0.035
_ROBUST_EMPHASIS = 50  # hertz
_ZERO_CROSSINGS = 12  # on either side, of the sinc that decimates


def window_length(rate: float) -> int:
    """The samples in a frame."""
    return round(_WINDOW_SECONDS * rate)


def _filterbank(bins: Floats) -> Filterbank:
    """Triangles that reach to the next band or the next bin, whichever is further."""
    centres = band_to_hertz(np.arange(BANDS))
    reach = np.maximum(np.gradient(centres), bins[1])
    triangles = np.maximum(1 - abs(bins - centres[:, None]) / reach[:, None], 0)
    triangles[centres > bins[-1]] = 0
    triangles /= np.maximum(triangles.sum(axis=1, keepdims=True), 1e-9)
    triangles *= 1 + (centres[:, None] / _BAND_EMPHASIS) ** 2
    firsts, counts = (triangles > 0).argmax(axis=1), (triangles > 0).sum(axis=1)
    columns = np.minimum(firsts[:, None] + np.arange(counts.max()), len(bins) - 1)
    return Filterbank(firsts, counts, np.take_along_axis(triangles, columns, axis=1).astype(np.float32))


def _analyses(bins: Floats, rate: float) -> Analyses:
    # Five formants and a real pole for the slope, or as many of them as fit below half the rate.
    orders = np.minimum(LAGS - 1, (5 * rate / CEILINGS).astype(np.int64))
    tops = orders * CEILINGS / 10
    counts = np.minimum(np.ceil(tops / bins[1] + 0.5).astype(np.int64), len(bins))
    used = bins[: counts.max()]
    # A bin counts by the share of its width that lies between 0 and the top.
    inside = np.clip((tops[:, None] - used) / bins[1] + 0.5, 0, 1)
    inside[:, 0] = 0.5
    cosines = inside[..., None] * np.cos(np.pi * (used / tops[:, None])[..., None] * np.arange(LAGS))
    circles = np.array([np.resize(starting_circle(order), 2 * LAGS) for order in orders.tolist()])
    emphasis, low = 1 + (used / _LP_EMPHASIS) ** 2, used < 4000
    return Analyses(emphasis, _LP_FLOOR * emphasis * low / low.sum(), counts, orders, tops, cosines, circles)


@lru_cache(8)
def _tables(rate: float) -> tuple[Transform, Filterbank, Analyses]:
    size = 1 << math.ceil(math.log2(rate / _WIDEST_BIN))
    bins: Array = np.fft.rfftfreq(size, 1 / rate)
    window = gaussian_window(window_length(rate)).astype(np.float32)
    return (
        Transform(window, float(window.sum()), plan(size // 2, np.float32)),
        _filterbank(bins),
        _analyses(bins, rate),
    )


@lru_cache(8)
def _robust_fit(rate: float) -> RobustFit:
    """For the middle of a frame. One windowed sinc both resamples and pre-emphasises it."""
    new_rate = float(min(rate, _ROBUST_RATE))
    order, length = round(_ROBUST_ORDER * new_rate / _ROBUST_RATE), int(_ROBUST_SECONDS * new_rate)
    step = rate / new_rate
    centres = window_length(rate) // 2 + step * (np.arange(length) - (length + order) // 2)
    firsts = (centres - step * (_ZERO_CROSSINGS + 1)).astype(np.int64)
    width = int(step * (2 * _ZERO_CROSSINGS + 1)) + 2
    delays = ((centres - firsts)[:, None] - np.arange(width)) / step  # in new samples

    def low_pass(x: Floats) -> Floats:
        taps = np.sinc(x) * np.cos(np.pi / 2 * np.clip(x / _ZERO_CROSSINGS, -1, 1)) ** 2
        return taps / taps.sum(axis=1, keepdims=True)

    taps = low_pass(delays) - math.exp(-2 * math.pi * _ROBUST_EMPHASIS / new_rate) * low_pass(delays - 1)
    taper = np.hanning(length - order + 2)[1:-1] ** 2
    offset, circle = int(firsts[0]), starting_circle(order).copy()
    return RobustFit(offset, firsts - offset, taps.astype(np.float32), new_rate, taper / taper.sum(), circle)


def _scratch(rate: float) -> Scratch:
    single = aligned(2, (2 * window_length(rate) + 8) * 2 * LANES, dtype=np.float32, zeroed=False)
    return Scratch(single, aligned(5, DOUBLE_VECTORS * LANES, zeroed=False), np.empty(2 * LANES, np.int64))


def band_powers(samples: Array, rate: float, starts: Array) -> Array:
    """(*starts.shape, BANDS), for frames that lie wholly inside the samples. Both are float32."""
    bands, no_poles = np.empty((starts.size, BANDS), np.float32), np.empty((0, 0), np.float32)
    selective_rows(samples, starts.ravel(), *_tables(rate), bands, no_poles, _scratch(rate))
    return bands.reshape(*starts.shape, BANDS)


class Frames(NamedTuple):
    """What is measured in each frame. Every array is float32, and starts with the axes of the frames."""

    bands: Array  # (..., BANDS): the `band_powers`
    poles: Array  # (..., ANALYSES, 2, POLES): the lowest frequencies and their bandwidths, or NaN, in hertz
    pulses: Array  # (..., PULSE): see `pulse_shape`


def analyse_frames(samples: Array, rate: float, starts: Array) -> Frames:
    """Measure frames that lie wholly inside the samples."""
    widths = BANDS, len(CEILINGS) * 2 * POLES, 2 * POLES, PULSE
    bands, selective, robust, pulses = (np.empty((starts.size, width), np.float32) for width in widths)
    scratch = _scratch(rate)
    selective_rows(samples, starts.ravel(), *_tables(rate), bands, selective, scratch)
    robust_rows(samples, starts.ravel(), _robust_fit(rate), robust, pulses, scratch)
    return Frames(
        bands.reshape(*starts.shape, BANDS),
        np.concatenate([selective, robust], axis=1).reshape(*starts.shape, ANALYSES, 2, POLES),
        pulses.reshape(*starts.shape, PULSE),
    )
