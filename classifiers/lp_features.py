"""The step from clips of audio to a table."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from classifiers.persistence import Saveable, State
from lpcore.checks import Array, Floats, integer, mono, sample_rate
from lpcore.learn.clip_features import clip_features

MAX_ORDER, MAX_PARTS = 64, 64
# Bounds the memory for frames.
_CLIPS_AT_ONCE = 512


class LPFeatures(Saveable, TransformerMixin, BaseEstimator, kind="classifiers.LPFeatures"):
    """Turns clips of any lengths into one row each: LP cepstra along the loud part, and its duration.

    It learns nothing. A clip's level changes nothing, and silence around it hardly anything.

    Parameters
    ----------
    rate : float
        Of the clips, in hertz. Audio above 16 kHz is resampled to that.
    order : int, default 12
        The number of poles, and of cepstra in each part.
    parts : int, default 3
        A clip is cut into so many stretches of equal summed loudness.

    Examples
    --------
    >>> clips = [np.random.default_rng(0).normal(size=size) for size in (2000, 3500)]
    >>> LPFeatures(rate=16000).fit_transform(clips).shape
    (2, 37)
    """

    def __init__(self, rate: float, order: int = 12, parts: int = 3) -> None:
        self.rate = rate
        self.order = order
        self.parts = parts

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def fit(self, X: Iterable[ArrayLike], y: ArrayLike | None = None) -> Self:
        """Check the constructor's arguments.

        Parameters
        ----------
        X, y
            Not read, as there is nothing to learn.

        Returns
        -------
        self
        """
        self._settings()
        return self

    def transform(self, X: Iterable[ArrayLike]) -> Floats:
        """The features of each clip.

        Parameters
        ----------
        X : list of (samples,) arrays, or a (clips, samples) array

        Returns
        -------
        (clips, parts * order + 1) ndarray
            c1 to c`order` of each part in turn, then the natural log of the loud part's seconds. The row of a
            clip without sound is NaN.
        """
        rate, order, parts = self._settings()
        if hasattr(X, "columns"):
            X = np.asarray(X)  # a table's rows, not its names
        clips = [mono(clip, f"clip {i} of X") for i, clip in enumerate(X)]
        rows = np.empty((len(clips), parts * order + 1))
        for first in range(0, len(clips), _CLIPS_AT_ONCE):
            some = slice(first, first + _CLIPS_AT_ONCE)
            rows[some] = clip_features(clips[some], rate, order, parts)
        return rows

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns.

        Returns
        -------
        (parts * order + 1,) ndarray
            "c1_part1" and so on, then "log_duration".
        """
        _, order, parts = self._settings()
        names = [f"c{n + 1}_part{part + 1}" for part in range(parts) for n in range(order)]
        return np.array([*names, "log_duration"], object)

    def _settings(self) -> tuple[float, int, int]:
        order, parts = integer(self.order, "order", 1, MAX_ORDER), integer(self.parts, "parts", 1, MAX_PARTS)
        return sample_rate(self.rate), order, parts

    def _state(self) -> dict[str, Any]:
        return {}

    def _restore(self, state: State) -> None:
        self._settings()
