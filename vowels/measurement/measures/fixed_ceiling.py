"""Formants at a fixed ceiling, as Praat measures them."""

import numpy as np

import lpcore
from vowels.corpus import Clip
from vowels.measurement.measures.base import FORMANTS, Arrays, Gathered, Measure, Measured, numbered, times_at
from vowels.measurement.settings import Settings


def _formants(settings: Settings, clips: list[Clip]) -> Arrays:
    times = [at.ravel() for at in times_at(clips, settings.track_shares)]
    found = lpcore.formants(
        [clip.signal for clip in clips], clips[0].rate, times=times, ceiling=settings.ceiling
    )
    shape = -1, len(settings.track_shares), FORMANTS
    return {
        "frequencies": np.concatenate([each.frequencies for each in found])[:, :FORMANTS].reshape(shape),
        "bandwidths": np.concatenate([each.bandwidths for each in found])[:, :FORMANTS].reshape(shape),
    }


def _finish(settings: Settings, gathered: Gathered) -> Measured:
    shape = len(settings.track_shares), FORMANTS
    frequencies, bandwidths = gathered.get("frequencies", *shape), gathered.get("bandwidths", *shape)
    return Measured([numbered("F#{}", frequencies), numbered("B#{}", bandwidths)], {})


MEASURE = Measure(
    names="[FB][0-9]",
    wanted=lambda settings: settings.ceiling is not None,
    on_clips=_formants,
    finish=_finish,
    lowest_rate=lambda settings: 2 * (settings.ceiling or 0),
)
