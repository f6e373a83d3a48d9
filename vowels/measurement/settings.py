"""The checked options of `measure`, and the places in a token that they ask for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lpcore import checks
from lpcore.checks import Floats
from lpcore.lp.conversion import KINDS
from vowels.measurement import fave
from vowels.schema import FormantColumn, point_name

MOST_POINTS = 200
DCT_SLICES = 20
_MOST_LP_ORDER = 48

Points = float | str | Sequence[float | str]


def parse_points(points: Points) -> tuple[tuple[float, ...], bool]:
    """The shares of a token, and whether FAVE's point is asked for."""
    items = points.split(",") if isinstance(points, str) else np.atleast_1d(np.array(points, object)).tolist()
    numbers = [item for item in items if str(item).strip().lower() != "fave"]
    try:
        shares = np.array(numbers, float)
    except (TypeError, ValueError):
        raise ValueError(f"points= must be numbers such as 0.2,0.5,0.8, or fave, not {points!r}") from None
    if shares.ndim != 1 or not ((shares >= 0) & (shares <= 1)).all():
        raise ValueError(
            f"points= must be shares of the vowel from 0 to 1, such as 0.2,0.5,0.8, not {points!r}"
        )
    checks.integer(len(items), "the number of points", 1, MOST_POINTS)
    if len(set(map(point_name, shares))) < len(shares):
        raise ValueError(f"points= must all differ, not {points!r}")
    return tuple(shares.tolist()), len(numbers) < len(items)


def parse_ceiling(ceiling: float | str) -> float | None:
    """The ceiling in hertz, or None for the automatic tracker."""
    if isinstance(ceiling, str):
        if ceiling.strip().lower() == "auto":
            return None
        try:
            ceiling = float(ceiling)
        except ValueError:
            raise ValueError(f"ceiling= must be auto or a frequency such as 5500, not {ceiling!r}") from None
    return checks.number(ceiling, "ceiling= (in hertz)", 1000, 24_000)


@dataclass(frozen=True)
class Settings:
    """What to measure. The fields are the arguments of `measure`; a ceiling of None is automatic."""

    points: tuple[float, ...] = (0.2, 0.5, 0.8)
    fave: bool = False
    ceiling: float | None = None
    f0: bool = False
    intensity: bool = False
    tracks: int = 0
    dct: int = 0
    lp: str | None = None
    lp_order: int = 12
    long: bool = False

    def __post_init__(self) -> None:
        checks.integer(self.tracks, "tracks=", 0, MOST_POINTS)
        checks.integer(self.dct, "dct=", 0, self.tracks or DCT_SLICES)
        checks.integer(self.lp_order, "lp_order=", 1, _MOST_LP_ORDER)
        if self.lp is not None:
            checks.choice(self.lp, "lp=", KINDS)

    @cached_property
    def slices(self) -> Floats:
        """The middles of a track's slices, as shares of a token."""
        count = self.tracks or (DCT_SLICES if self.dct else 0)
        return (np.arange(count) + 0.5) / max(count, 1)

    @cached_property
    def track_shares(self) -> Floats:
        """Where formants are taken: the points, those that FAVE's rules choose among, then the slices."""
        return np.concatenate([self.points, fave.SHARES if self.fave else (), self.slices])

    @property
    def first_slice(self) -> int:
        """The index of the first slice in `track_shares`."""
        return len(self.track_shares) - len(self.slices)

    @property
    def shares(self) -> Floats:
        """Where the other measures are taken: the same, but at the slices only if those become rows."""
        return self.track_shares if self.long and self.tracks else self.track_shares[: self.first_slice]

    @property
    def point_suffixes(self) -> list[str]:
        """How the points' columns end: `_20`, ..."""
        return [f"_{point_name(point)}" for point in self.points]

    @property
    def slice_suffixes(self) -> list[str]:
        """How the slices' columns end: `_t01`, ..."""
        return [FormantColumn(1, "slice", number).suffix for number in range(1, self.tracks + 1)]
