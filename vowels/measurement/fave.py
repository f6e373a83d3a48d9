"""The point at which FAVE-extract measures a vowel by default (its method `faav`).

Most vowels are measured a third of the way in. PRICE and FACE are measured at the maximum of F1, GOAT and
MOUTH half way from the start to that maximum, and GOOSE after an alveolar consonant at its start. Those
points stay in the loud part of the vowel's first half.

Every vowel is measured alike at all of `SHARES`. Its label only chooses among them afterwards.
"""

import numpy as np
import pandas as pd

from lpcore.checks import Array, Floats

_FIRST_HALF = np.linspace(0, 0.5, 21)
SHARES = np.append(_FIRST_HALF, 1 / 3)
_LOUD = 0.9  # FAVE's share of the greatest intensity, in dB

# In lower-case ARPAbet, and in IPA as the Montreal Forced Aligner writes English.
_AT_MAXIMUM = ("ay", "ey", "aj", "aɪ", "ej", "eɪ")
_BEFORE_MAXIMUM = ("ow", "aw", "oʊ", "əw", "əʊ", "aʊ")
_GOOSE = ("uw", "ux", "u", "uː", "ʉ", "ʉː")
_ALVEOLAR = ("t", "d", "n", "s", "z", "l", "r", "ɹ", "tʰ", "tʲ", "dʲ", "tʷ")


def _is_among(tokens: pd.DataFrame, column: str, names: tuple[str, ...]) -> Array:
    if column not in tokens:
        return np.zeros(len(tokens), bool)
    codes, found = pd.factorize(tokens[column])
    return np.array([*(str(name).lower().rstrip("012") in names for name in found), False])[codes]


def _loud_stretch(intensity: Floats) -> Array:
    """Which places lie in the unbroken run around the loudest one that stays near its level."""
    intensity = np.nan_to_num(intensity, nan=-np.inf)
    peak = intensity.argmax(axis=1)[:, None]
    top = np.take_along_axis(intensity, peak, axis=1)
    quiet = intensity < np.minimum(_LOUD * top, top)
    dips = quiet.cumsum(axis=1)
    return ~quiet & (dips == np.take_along_axis(dips, peak, axis=1))


def choose_places(tokens: pd.DataFrame, f1: Floats, intensity: Floats) -> Array:
    """For each token, an index into `SHARES`. f1 (hertz) and intensity (dB) are (tokens, len(SHARES))."""
    half = len(_FIRST_HALF)
    usable = _loud_stretch(intensity[:, :half]) & np.isfinite(f1[:, :half])
    onset = usable.argmax(axis=1)
    maximum = np.where(usable, f1[:, :half], -np.inf).argmax(axis=1)
    after_alveolar = _is_among(tokens, "previous", _ALVEOLAR)
    after_alveolar &= ~_is_among(tokens, "position", ("initial", "whole"))
    rules = [
        (~usable.any(axis=1), half),
        (_is_among(tokens, "label", _AT_MAXIMUM), maximum),
        (_is_among(tokens, "label", _BEFORE_MAXIMUM), np.maximum(onset, (maximum + 1) // 2)),
        (_is_among(tokens, "label", _GOOSE) & after_alveolar, onset),
    ]
    return np.select([applies for applies, _ in rules], [place for _, place in rules], half)
