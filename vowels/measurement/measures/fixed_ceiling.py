"""Formants at a fixed ceiling, as Praat measures them."""

import numpy as np

import lpcore
from vowels.corpus import Clip
from vowels.measurement.measures.base import FORMANTS, Arrays, Gathered, Measure, Measured, numbered, times_at
from vowels.measurement.settings import Settings

_SHORTEST_SECONDS = 0.01  # at the lowest ceiling, less audio has too few samples for ten coefficients


def _formants(settings: Settings, clips: list[Clip]) -> Arrays:
    values = []
    for clip, times in zip(clips, times_at(clips, settings.track_shares), strict=True):
        pair = np.full((2, times.size, FORMANTS), np.nan)
        if len(clip.signal) >= _SHORTEST_SECONDS * clip.rate:
            found = lpcore.formants(clip.signal, clip.rate, times=times.ravel(), ceiling=settings.ceiling)
            pair[0], pair[1] = found.frequencies[:, :FORMANTS], found.bandwidths[:, :FORMANTS]
        values.append(pair)
    frequencies, bandwidths = np.concatenate(values, axis=1).reshape(
        2, -1, len(settings.track_shares), FORMANTS
    )
    return {"frequencies": frequencies, "bandwidths": bandwidths}


def _finish(settings: Settings, gathered: Gathered) -> Measured:
    shape = len(settings.track_shares), FORMANTS
    frequencies, bandwidths = gathered.get("frequencies", *shape), gathered.get("bandwidths", *shape)
    return Measured([numbered("F#{}", frequencies), numbered("B#{}", bandwidths)], {})


MEASURE = Measure(
    wanted=lambda settings: settings.ceiling is not None,
    on_clips=_formants,
    finish=_finish,
    lowest_rate=lambda settings: 2 * (settings.ceiling or 0),
)
