"""What to measure in each token, and the part of the work that is done where the audio is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

import lpcore
from lpcore import checks
from lpcore.checks import Floats
from lpcore.lp.conversion import KINDS
from lpcore.signal.f0 import pitch
from vowels.corpus import Clip

FORMANTS = 3
MOST_POINTS = 200
DCT_POINTS = 20

# LP features are taken at one rate, so that recordings at any rates can be compared.
_LP_RATE, _LP_SAMPLES, _MOST_LP_ORDER = 16_000, 400, 48


def point_name(point: float) -> str:
    """0.2 is `20` and 0.125 is `12.5`."""
    return f"{round(100 * point, 2):g}"


def parse_points(points: float | str | Sequence[float]) -> tuple[float, ...]:
    try:
        values = np.array(points.split(",") if isinstance(points, str) else points, float, ndmin=1)
    except (TypeError, ValueError):
        raise ValueError(f"points must be numbers such as 0.2,0.5,0.8, not {points!r}") from None
    if values.ndim != 1 or not ((values >= 0) & (values <= 1)).all():
        raise ValueError(
            f"points must be shares of the vowel from 0 to 1, such as 0.2,0.5,0.8, not {points!r}"
        )
    checks.integer(len(values), "the number of points", 1, MOST_POINTS)
    if len(set(map(point_name, values))) < len(values):
        raise ValueError(f"points must all differ, not {points!r}")
    return tuple(values.tolist())


def parse_ceiling(ceiling: float | str) -> float | None:
    if isinstance(ceiling, str):
        if ceiling.strip().lower() == "auto":
            return None
        try:
            ceiling = float(ceiling)
        except ValueError:
            raise ValueError(f"ceiling must be auto or a frequency such as 5500, not {ceiling!r}") from None
    return checks.number(ceiling, "ceiling (in hertz)", 1000, 24_000)


@dataclass(frozen=True)
class Recipe:
    """Checked settings of `measure`. Calling it on a clip is the workers' task."""

    points: tuple[float, ...]
    ceiling: float | None  # None is automatic
    f0: bool
    tracks: int
    dct: int
    lp: str | None
    lp_order: int

    def __post_init__(self) -> None:
        checks.integer(self.tracks, "tracks", 0, MOST_POINTS)
        checks.integer(self.dct, "dct", 0, self.tracks or DCT_POINTS)
        checks.integer(self.lp_order, "lp_order", 1, _MOST_LP_ORDER)
        if self.lp is not None:
            checks.choice(self.lp, "lp", KINDS)

    @cached_property
    def shares(self) -> Floats:
        """Where formants are wanted, as shares of a token: the points, then a track's slices."""
        slices = self.tracks or (DCT_POINTS if self.dct else 0)
        return np.concatenate([self.points, (np.arange(slices) + 0.5) / max(slices, 1)])

    def __call__(self, clip: Clip) -> dict[str, NDArray[Any]]:
        starts, ends = clip.spans[:, :1], clip.spans[:, 1:]
        times = starts + self.shares * (ends - starts)
        values = self._candidates(clip) if self.ceiling is None else self._formants(clip, times)
        if self.f0:
            values["f0"] = pitch(clip.signal, clip.rate, times[:, : len(self.points)])
        if self.lp:
            values["lp"] = self._lp_features(clip, times[:, : len(self.points)], self.lp)
        return values

    def _candidates(self, clip: Clip) -> dict[str, NDArray[Any]]:
        """The fields of `lpcore.Candidates`."""
        spans = np.rint(clip.spans * clip.rate).astype(np.int64).clip(0, len(clip.signal))
        fields = lpcore.formant_candidates(clip.signal, clip.rate, spans, points=self.shares)._asdict()
        fields["frame_status"] = fields.pop("status")
        return fields

    def _formants(self, clip: Clip, times: Floats) -> dict[str, Floats]:
        """Frequencies and bandwidths, each (tokens, shares, FORMANTS)."""
        found = lpcore.formants(clip.signal, clip.rate, times=times.ravel(), ceiling=self.ceiling)
        shape = *times.shape, FORMANTS
        return {
            "frequencies": found.frequencies[:, :FORMANTS].reshape(shape),
            "bandwidths": found.bandwidths[:, :FORMANTS].reshape(shape),
        }

    def _lp_features(self, clip: Clip, times: Floats, kind: str) -> Floats:
        """(tokens, points, order), from 25 ms around each time."""
        signal = clip.signal if clip.rate == _LP_RATE else lpcore.resample(clip.signal, clip.rate, _LP_RATE)
        frames = lpcore.frames(np.pad(lpcore.pre_emphasize(signal), _LP_SAMPLES // 2), _LP_SAMPLES, 1)
        centres = np.rint(times * _LP_RATE).astype(np.int64).clip(0, len(signal))
        values, status = lpcore.features(
            frames[centres], self.lp_order, kind=kind, window="hamming", return_status=True
        )
        values[status != lpcore.Status.OK] = np.nan
        return values
