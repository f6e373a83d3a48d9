"""What a vowel chart shows, and the options of how."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lpcore.checks import Array, Floats
from vowels.plots.style import GREY, palette
from vowels.plots.symbols import MOST_LABELS, ipa_symbols

# Tukey's far fences, in interquartile ranges.
_FENCE = 3
# A cloud of fewer tokens takes its shape from any one of them.
STEADY_TOKENS = 10
# Beyond so many clouds, ellipses of the usual coverage would be a tangle, so they show only each one's core.
_USUAL_CLOUDS, _USUAL_COVERAGE, _CORE_COVERAGE = 14, 0.68, 0.25


class Look(NamedTuple):
    """How tokens are drawn; see `vowel_chart`."""

    coverage: float | None = None
    sigmas: float | None = None
    log: bool = False
    dots: int = 20_000
    means: bool = False
    linewidth: float = 1.6

    def check(self) -> None:
        if self.coverage is not None and not 0 < self.coverage < 1:
            raise ValueError(
                f"coverage= must be a share between 0 and 1, such as 0.95, not {self.coverage:g}"
            )
        if not (self.sigmas is None or 0 < self.sigmas < math.inf) or self.dots < 0:
            raise ValueError("sigmas= must be positive, and dots= not negative")

    def share(self, tokens: Tokens) -> float:
        """The share of its tokens that each ellipse is to hold."""
        clouds = len(tokens.symbols) * max(len(tokens.group_names), 1)
        return self.coverage or (_USUAL_COVERAGE if clouds <= _USUAL_CLOUDS else _CORE_COVERAGE)

    def onto_page(self, values: Floats) -> Floats:
        """Values on the scale of the axes, where means and ellipses are taken."""
        return np.log(values) if self.log else values

    def from_page(self, values: Floats) -> Floats:
        return np.exp(values) if self.log else values


class Tokens(NamedTuple):
    """paths: (tokens, places, 2) as F2, F1; one place unless they are trajectories.
    vowels, groups: (tokens,) indices into `symbols` (-1 for no label) and `group_names`, which may be empty.
    in_view: (tokens,) whether a token is near enough to the others to get a dot.
    inks: a colour for each group or, with none, for each vowel; and last the grey of the rest.
    """

    paths: Floats
    vowels: Array
    groups: Array
    in_view: Array
    symbols: list[str]
    group_names: list[str]
    inks: list[str]

    @property
    def shades(self) -> Array:
        """Each token's index into `inks`."""
        return self.groups if self.group_names else self.vowels

    def take(self, rows: Array) -> Tokens:
        return Tokens(
            self.paths[rows],
            self.vowels[rows],
            self.groups[rows],
            self.in_view[rows],
            self.symbols,
            self.group_names,
            self.inks,
        )


def categories(values: ArrayLike) -> tuple[Array, list[str]]:
    """Each value's index among the sorted distinct ones, -1 if it is missing or empty; and those as text."""
    series = pd.Series(values)
    codes, names = pd.factorize(series.mask(series == ""), sort=True)
    return codes, [str(name) for name in names]


def chart_tokens(
    paths: Floats, labels: ArrayLike, by: ArrayLike | None, look: Look, ink: str | None
) -> Tokens:
    """Tokens from their complete paths (tokens, places, 2) as F1, F2."""
    if not len(paths):
        raise ValueError("no token has both F1 and F2")
    if look.log and paths.min() <= 0:
        raise ValueError("logarithmic axes need positive values")
    vowels, names = categories(labels)
    groups, group_names = (np.zeros(len(paths), np.intp), []) if by is None else categories(by)
    if (most := max(len(names), len(group_names))) > MOST_LABELS:
        raise ValueError(f"a chart can tell {MOST_LABELS} labels or groups apart at most, not {most:,}")
    count = len(group_names or names)
    inks = [ink] * count if ink else palette(count)
    in_view = _in_view(look.onto_page(paths[:, 0]), vowels)
    return Tokens(paths[:, :, ::-1], vowels, groups, in_view, ipa_symbols(names), group_names, [*inks, GREY])


def members(codes: Array) -> list[Array]:
    """The rows of each distinct code, in the codes' order."""
    return list(pd.Series(codes).groupby(codes).indices.values())


def _fences(points: Floats) -> tuple[Floats, Floats]:
    lower, upper = np.quantile(points, (0.25, 0.75), axis=0)
    return lower - _FENCE * (upper - lower), upper + _FENCE * (upper - lower)


def _in_view(points: Floats, vowels: Array) -> Array:
    """Which tokens lie within some vowel's far fences, so that a few gross errors cannot squeeze the rest."""
    overall_low, overall_high = _fences(points)
    lows, highs = [], []
    for rows in members(vowels):
        low, high = _fences(points[rows])
        if len(rows) < STEADY_TOKENS:  # one wrong token moves the quartiles of so few
            median = np.median(points[rows], axis=0)
            low, high = (
                np.maximum(low, np.minimum(overall_low, median)),
                np.minimum(high, np.maximum(overall_high, median)),
            )
        lows.append(low)
        highs.append(high)
    low, high = np.min(lows, axis=0), np.max(highs, axis=0)
    return ((points >= low) & (points <= high)).all(axis=1)
