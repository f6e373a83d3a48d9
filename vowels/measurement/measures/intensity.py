"""Intensity in decibels, on the scale and with the window of Praat's `To Intensity` at 100 Hz."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lpcore.checks import Floats
from vowels.corpus import Clip
from vowels.io.audio import INT16_SCALE
from vowels.measurement.measures.base import Arrays, Gathered, Measure, Measured, times_at
from vowels.measurement.settings import Settings

# A Kaiser window of 64 ms, 32 ms in effect, hides the ripple of voices above 100 Hz.
_HALF_WINDOW_SECONDS, _KAISER_BETA = 0.032, 20.24
_REFERENCE = 2e-5  # full scale counts as one pascal, and this is the threshold of hearing


@lru_cache(4)
def _window(rate: int) -> Floats:
    window = np.kaiser(2 * round(_HALF_WINDOW_SECONDS * rate) + 1, _KAISER_BETA)
    return window / window.sum()


def _power(clip: Clip, times: Floats) -> Floats:
    """The weighted variance around each time. Past its ends, the signal is taken as mirrored."""
    window = _window(clip.rate)
    frames = sliding_window_view(np.pad(clip.signal, len(window) // 2, "reflect"), len(window))
    power = np.empty(times.shape)
    for token, centres in enumerate(np.rint(times * clip.rate).astype(np.int64).clip(0, len(frames) - 1)):
        cut = frames[centres].astype(float)
        cut -= np.einsum("ts,s->t", cut, window)[:, None]
        power[token] = np.einsum("ts,ts,s->t", cut, cut, window)
    return power * INT16_SCALE**2 if clip.signal.dtype == np.int16 else power


def _intensity(settings: Settings, clips: list[Clip]) -> Arrays:
    with np.errstate(all="ignore"):
        power = np.concatenate(list(map(_power, clips, times_at(clips, settings.shares))))
        decibels = 10 * np.log10(power / _REFERENCE**2)
    return {"intensity": np.where(np.isfinite(decibels), decibels, np.nan)}


def _finish(settings: Settings, gathered: Gathered) -> Measured:
    return Measured([{"intensity{}": gathered.get("intensity", len(settings.shares))}], {})


MEASURE = Measure("intensity", lambda settings: settings.intensity or settings.fave, _intensity, _finish)
