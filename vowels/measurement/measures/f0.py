"""The fundamental frequency, in hertz."""

import numpy as np

import lpcore
from vowels.corpus import Clip
from vowels.measurement.measures.base import Arrays, Gathered, Measure, Measured, times_at
from vowels.measurement.settings import Settings

_LOWEST_RATE = 4000  # four times the highest pitch that is looked for


def _pitch(settings: Settings, clips: list[Clip]) -> Arrays:
    signals = [clip.signal for clip in clips]
    return {"f0": np.concatenate(lpcore.pitch(signals, clips[0].rate, times_at(clips, settings.shares)))}


def _finish(settings: Settings, gathered: Gathered) -> Measured:
    return Measured([{"f0{}": gathered.get("f0", len(settings.shares))}], {})


MEASURE = Measure("f0", lambda settings: settings.f0, _pitch, _finish, lambda _: _LOWEST_RATE)
