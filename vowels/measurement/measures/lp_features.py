"""Cepstra, log area ratios and other features of linear prediction, from 25 ms around each place."""

import numpy as np

import lpcore
from lpcore.checks import Floats
from lpcore.lp.conversion import KINDS
from vowels.corpus import Clip
from vowels.measurement.measures.base import Arrays, Gathered, Measure, Measured, numbered, times_at
from vowels.measurement.settings import Settings

# They are taken at one rate, so that recordings at any rates can be compared.
_RATE, _FRAME_SAMPLES = 16_000, 400


def _clip_features(settings: Settings, clip: Clip, times: Floats) -> Floats:
    """(tokens, shares, order)."""
    signal = clip.signal if clip.rate == _RATE else lpcore.resample(clip.signal, clip.rate, _RATE)
    frames = lpcore.frames(np.pad(lpcore.pre_emphasize(signal), _FRAME_SAMPLES // 2), _FRAME_SAMPLES, 1)
    centres = np.rint(times * _RATE).astype(np.int64).clip(0, len(signal))
    values, status = lpcore.features(
        frames[centres], settings.lp_order, kind=str(settings.lp), window="hamming", return_status=True
    )
    values[status != lpcore.Status.OK] = np.nan
    return values


def _features(settings: Settings, clips: list[Clip]) -> Arrays:
    places = zip(clips, times_at(clips, settings.shares), strict=True)
    return {"features": np.concatenate([_clip_features(settings, clip, times) for clip, times in places])}


def _finish(settings: Settings, gathered: Gathered) -> Measured:
    features = gathered.get("features", len(settings.shares), settings.lp_order)
    return Measured([numbered(f"{settings.lp}#{{}}", features)], {})


MEASURE = Measure(
    f"(?:{'|'.join(KINDS)})[0-9]+", lambda settings: settings.lp is not None, _features, _finish
)
