"""Choosing an RBF network's spread, ridge and size on held-out rows."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.learn.examples import Examples
from lpcore.learn.holdout import scorable
from lpcore.learn.rbf.network import among_centers, layer_on
from lpcore.learn.rbf.regression import design, gram_matrix, output_layer
from lpcore.learn.scaling import per_spread

# Up to this many rows each fold is held out in turn; beyond, one is enough.
_FEW_ROWS = 2048
_FIRST_UNITS = 128
# A setting must lower the held-out error by this share to be preferred, and by this much more for each unit.
_LEAST_GAIN, _GAIN_PER_UNIT = 1e-3, 3e-5
# A setting shows no skill if its error is above this share of that of guessing by the priors.
_NO_SKILL = 0.9


class Setting(NamedTuple):
    spread: float
    ridge: float
    units: int


class Score(NamedTuple):
    error: float  # the mean squared error
    outputs: Floats  # (held-out rows, classes)


class _Products(NamedTuple):
    """All that a spread and a number of units decide. Another ridge then costs only a solve."""

    spread: float
    units: int
    penalty: Floats
    grams: list[Floats]  # of the rows outside each tested fold
    tests: list[Floats]  # the columns of each tested fold


class Trials:
    """Networks on given centres, trained without one fold and scored on it."""

    def __init__(
        self, examples: Examples, scaling: Floats, fold: Array, picks: Array, centers: Floats
    ) -> None:
        self.examples, self.scaling, self.centers = examples, scaling, centers
        usable = scorable(examples.labels[picks], fold[picks])
        if not usable.any():  # nothing can be held out, so the training rows have to serve
            fold, usable = np.zeros_like(fold), ~usable
        order = np.argsort(-np.bincount(fold[picks], usable), kind="stable")
        masks = [mask for f in order if (mask := fold[picks] == f).any()]
        self.parts = [picks[mask] for mask in masks]
        self.tested = self.parts if len(picks) <= _FEW_ROWS else self.parts[:1]
        self.usable = np.concatenate([usable[mask] for mask in masks[: len(self.tested)]])
        scored = np.concatenate(self.tested)[self.usable]
        self.labels, self.weights = examples.labels[scored], examples.weights_of(scored)
        self.latest: _Products | None = None
        self.results: dict[Setting, Score] = {}

    def _products(self, spread: float, units: int) -> _Products:
        layer = layer_on(self.centers[:units], per_spread(self.scaling, spread))
        tests = [design(self.examples, layer, part) for part in self.tested]
        if len(self.tested) < len(self.parts):
            grams = [gram_matrix(self.examples, layer, np.concatenate(self.parts[1:]))]
        else:
            own = [columns @ columns.T for columns in tests]
            total = sum(own[1:], own[0])
            grams = [total - gram for gram in own] if len(own) > 1 else own
        return _Products(spread, units, among_centers(layer, self.centers[:units]), grams, tests)

    def score(self, setting: Setting) -> Score:
        if setting not in self.results:
            spread, ridge, units = setting
            if self.latest is None or (self.latest.spread, self.latest.units) != (spread, units):
                self.latest = self._products(spread, units)
            outputs = np.hstack(
                [
                    output_layer(gram, units, ridge * self.latest.penalty) @ test[: units + 1]
                    for gram, test in zip(self.latest.grams, self.latest.tests, strict=True)
                ]
            ).T[self.usable]
            outputs /= np.sqrt(self.weights)[:, None]  # which the design carries
            errors = outputs.copy()
            errors[np.arange(len(errors)), self.labels] -= 1
            self.results[setting] = Score(
                float(np.mean(self.weights @ errors**2) / self.weights.sum()), outputs
            )
        return self.results[setting]

    def _has_skill(self, setting: Setting) -> bool:
        priors = np.bincount(self.labels, self.weights, self.examples.classes) / self.weights.sum()
        return bool(self.score(setting).error < _NO_SKILL * np.mean(priors * (1 - priors)))

    def _climb(self, best: Setting, moves: Iterable[Callable[[Setting], Setting]]) -> Setting:
        """Repeat the first move that lowers the error, for as long as it does."""
        start = best
        for move in moves:
            while True:
                trial = move(best)
                gain = _LEAST_GAIN + _GAIN_PER_UNIT * (trial.units - best.units)
                if not self.score(trial).error < self.score(best).error * (1 - gain):
                    break
                best = trial
            if best != start:  # the opposite move would only lead back
                break
        return best

    def search(self, spread: float | None, ridge: float | None, most: int, radius: float) -> Setting:
        """Climb along the spread, with the best ridge at each step, and then along the units."""

        def times(name: str, factor: float, low: float, high: float) -> Callable[[Setting], Setting]:
            def move(setting: Setting) -> Setting:
                moved = setting._replace(**{name: min(max(getattr(setting, name) * factor, low), high)})
                return tuned(moved) if name == "spread" else moved

            return move

        def tuned(setting: Setting) -> Setting:
            if ridge is not None:
                return setting
            return self._climb(setting, [times("ridge", factor, 2.0**-24, 2.0**9) for factor in (1 / 8, 8)])

        first = Setting(spread or radius, 1 / 8 if ridge is None else ridge, min(most, _FIRST_UNITS))
        if len(self.parts) == 1:  # on the training rows, a closer fit always looks better
            return first._replace(units=min(most, len(self.centers)))
        best = tuned(first)
        if spread is None:
            if not self._has_skill(best):  # on a plateau there is no slope to climb, so look further down
                finer = (tuned(first._replace(spread=radius / factor)) for factor in (3, 9, 27))
                best = next(filter(self._has_skill, finer), best)
            best = self._climb(best, [times("spread", f, radius / 1e4, radius * 8) for f in (1.6, 1 / 1.6)])
        return self._climb(best, [times("units", 2, 1, min(most, len(self.centers)))])
