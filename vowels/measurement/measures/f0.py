"""The fundamental frequency, in hertz."""

import numpy as np

import lpcore
from vowels.corpus import Clip
from vowels.measurement.measures.base import Arrays, Gathered, Measure, Measured, times_at
from vowels.measurement.settings import Settings

_LOWEST_RATE = 4000  # four times the highest pitch that is looked for


def _pitch(settings: Settings, clips: list[Clip]) -> Arrays:
    times = times_at(clips, settings.shares)
    return {
        "f0": np.concatenate(
            [lpcore.pitch(clip.signal, clip.rate, at) for clip, at in zip(clips, times, strict=True)]
        )
    }


def _finish(settings: Settings, gathered: Gathered) -> Measured:
    return Measured([{"f0{}": gathered.get("f0", len(settings.shares))}], {})


MEASURE = Measure(lambda settings: settings.f0, _pitch, _finish, lambda _: _LOWEST_RATE)
