"""Formants from the automatic tracker, which weighs each token with the same speaker's others."""

import numpy as np

import lpcore
from lpcore.formant.candidates import MIN_RATE
from vowels.corpus import Clip
from vowels.measurement.measures.base import FORMANTS, Arrays, Gathered, Measure, Measured, by_clip, numbered
from vowels.measurement.settings import Settings
from vowels.schema import Status

_STATUSES = {
    lpcore.Status.SILENT: Status.SILENCE,
    lpcore.Status.NONFINITE: Status.NOT_FINITE,
    lpcore.Status.TOO_SHORT: Status.NO_FORMANTS,
    lpcore.Status.NO_VOWEL: Status.NO_VOWEL,
}


def _candidates(settings: Settings, clips: list[Clip]) -> Arrays:
    """The fields of `lpcore.Candidates`."""
    rate = clips[0].rate
    lengths = np.repeat([len(clip.signal) for clip in clips], [len(clip.rows) for clip in clips])
    spans = np.rint(np.concatenate([clip.spans for clip in clips]) * rate).astype(np.int64)
    spans = by_clip(clips, spans.clip(0, lengths[:, None]))
    signals = [clip.signal for clip in clips]
    return lpcore.formant_candidates(signals, rate, spans, points=settings.track_shares)._asdict()


def _choose(gathered: Gathered) -> lpcore.AutoFormants:
    """The tracker's answer. Tokens in which it finds no vowel get their status."""
    ok = gathered.status == Status.OK.value
    fields = {**gathered.arrays, "status": np.where(ok, gathered.arrays["status"], lpcore.Status.SILENT)}
    found = lpcore.choose_formants(lpcore.Candidates(**fields), gathered.speakers.tolist())
    for code, status in _STATUSES.items():
        gathered.status[ok & (found.status == code)] = status.value
    return found


def _finish(settings: Settings, gathered: Gathered) -> Measured:
    if gathered.arrays:
        gathered = gathered._replace(arrays=_choose(gathered)._asdict())
    shape = len(settings.track_shares), FORMANTS
    return Measured(
        [
            numbered("F#{}", gathered.get("frequencies", *shape)),
            numbered("B#{}", gathered.get("bandwidths", *shape)),
            numbered("F#{}_error", gathered.get("errors", *shape)),
        ],
        {"ceiling": gathered.get("ceiling"), "confidence": gathered.get("confidence")},
    )


MEASURE = Measure(
    "[FB][0-9]", lambda settings: settings.ceiling is None, _candidates, _finish, lambda _: MIN_RATE
)
