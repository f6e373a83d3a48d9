"""The radial basis function network."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from classifiers.base import Classifier, over_tiles, serial_blas
from classifiers.inputs import column_scaling, folds, is_auto, sample, wants_scaling
from classifiers.regression import Examples, Layer, fit_temperature, grow, output_layer
from classifiers.storage import State
from classifiers.units import given_spread, per_spread
from lpcore.checks import Floats, choice, integer, number
from lpcore.kernels.compile import Array
from lpcore.kernels.radial import radial_outputs

MAX_UNITS = 2048
_FIRST_UNITS, _DEFAULT_UNITS = 128, 512
# A setting must lower the held-out error by this share to be preferred.
_LEAST_GAIN = 1e-3
# Rows that the search for settings and the choice of centres look at. The output layer sees every row.
_SEARCH_ROWS = 8192
# Up to this many rows, each is a candidate centre when there is a goal, and each fold is held out in turn.
_FEW_ROWS = 2048


class Setting(NamedTuple):
    spread: float
    ridge: float
    units: int


class _Trials:
    """Networks on given centres, trained without one fold and scored on it."""

    def __init__(
        self, examples: Examples, scaling: Floats, fold: Array, picks: Array, centers: Floats
    ) -> None:
        self.examples, self.scaling, self.centers = examples, scaling, centers
        self.parts = [part for f in range(fold.max() + 1) if len(part := picks[fold[picks] == f])]
        self.tested = self.parts if len(picks) <= _FEW_ROWS else self.parts[:1]
        self.labels = examples.labels[np.concatenate(self.tested)]
        self.products = lru_cache(2)(self._products)
        self.results: dict[Setting, tuple[float, Floats]] = {}

    def _products(self, spread: float, units: int) -> tuple[Floats, list[Floats], list[Floats]]:
        layer = Layer.on(self.centers[:units], per_spread(self.scaling, spread))
        tests = [self.examples.columns(layer, part) for part in self.tested]
        if len(self.tested) < len(self.parts):
            grams = [self.examples.gram(layer, np.concatenate(self.parts[1:]))]
        else:
            own = [columns @ columns.T for columns in tests]
            total = sum(own[1:], own[0])
            grams = [total - gram for gram in own] if len(own) > 1 else own
        return layer.among(self.centers[:units]), grams, tests

    def score(self, setting: Setting) -> tuple[float, Floats]:
        """The mean squared error and the outputs on held-out rows."""
        if setting not in self.results:
            spread, ridge, units = setting
            among, grams, tests = self.products(spread, units)
            outputs = np.hstack(
                [
                    output_layer(gram, units, ridge * among) @ test[: units + 1]
                    for gram, test in zip(grams, tests, strict=True)
                ]
            ).T
            errors = outputs.copy()
            errors[np.arange(len(errors)), self.labels] -= 1
            self.results[setting] = float(np.mean(errors**2)), outputs
        return self.results[setting]

    def _climb(self, best: Setting, moves: Iterable[Callable[[Setting], Setting]]) -> Setting:
        """Repeat the first move that lowers the error, for as long as it does."""
        start = best
        for move in moves:
            while self.score(trial := move(best))[0] < self.score(best)[0] * (1 - _LEAST_GAIN):
                best = trial
            if best != start:
                break
        return best

    def search(self, spread: float | None, ridge: float | None, most: int, radius: float) -> Setting:
        """Climb along the spread and then the units, with the best ridge at each step."""

        def times(name: str, factor: float, low: float, high: float) -> Callable[[Setting], Setting]:
            def move(setting: Setting) -> Setting:
                moved = setting._replace(**{name: min(max(getattr(setting, name) * factor, low), high)})
                return moved if name == "ridge" else tuned(moved)

            return move

        def tuned(setting: Setting) -> Setting:
            if ridge is not None:
                return setting
            return self._climb(setting, [times("ridge", factor, 2.0**-24, 2.0**9) for factor in (1 / 8, 8)])

        best = tuned(Setting(spread or radius, 1 / 8 if ridge is None else ridge, min(most, _FIRST_UNITS)))
        if spread is None:
            best = self._climb(best, [times("spread", f, radius / 1e4, radius * 8) for f in (1.6, 1 / 1.6)])
        return self._climb(best, [times("units", 2, 1, min(most, _DEFAULT_UNITS))])


class RBF(Classifier, kind="classifiers.RBF"):
    """Gaussian units 2 ** -(distance / spread) ** 2 on training rows, chosen one by one by orthogonal least
    squares, under a linear output layer. Whatever is not given is chosen on held-out groups.

    spread: the distance at which a unit falls to a half, or "auto".
    scale: whether to standardise the features. "auto" does so only if the spread is chosen too, so a given
        spread is in the input's units.
    goal: units are added until the mean squared error over all rows and outputs is below this.
    max_units: the most units. None is up to 512: as many as the goal needs, or without one, as many as help.
    ridge: the weight of a smoothness penalty beside the summed squared error. "auto" is 0 when both a spread
        and a goal are given, which makes this MATLAB's newrb.
    selection: "ols" picks from twice as many candidates as units; "random" from no more than it may keep.

    Fitted: `centers_` (units, features), `coef_` (classes, units), `intercept_` (classes,), `n_units_`,
    `spread_`, `ridge_` and `temperature_`. Probabilities are softmax(outputs / temperature_).
    """

    def __init__(
        self,
        spread: float | str = "auto",
        scale: bool | str = "auto",
        goal: float | None = None,
        max_units: int | None = None,
        ridge: float | str = "auto",
        selection: str = "ols",
    ) -> None:
        self.spread = spread
        self.scale = scale
        self.goal = goal
        self.max_units = max_units
        self.ridge = ridge
        self.selection = selection

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from features X (rows, features), labels y (rows,) and groups (rows,), such as speakers."""
        spread = given_spread(self.spread)
        goal = None if self.goal is None else number(self.goal, "goal", 0)
        ridge = None if is_auto(self.ridge) else number(self.ridge, "ridge", 0, 1e12)
        if ridge is None and spread is not None and goal is not None:
            ridge = 0.0
        most = _DEFAULT_UNITS if self.max_units is None else integer(self.max_units, "max_units")
        greedy = choice(self.selection, "selection", {"ols": True, "random": False})
        open_ended = goal is None and self.max_units is None
        X, classes, labels = self._examples(X, y)
        most = integer(min(most, len(X)), "max_units", 1, MAX_UNITS)
        scaling, radius = column_scaling(X, wants_scaling(self.scale, spread is None))
        examples, rng, rows = Examples(X, labels, len(classes)), np.random.default_rng(0), np.arange(len(X))
        fold, picks = folds(groups, len(X), 4, rng), sample(rows, _SEARCH_ROWS, rng)
        pool = _candidates(picks, labels, rng)

        with serial_blas():
            trials = None
            if spread is None or ridge is None or open_ended:
                trials = _Trials(examples, scaling, fold, picks, X[pool[:_DEFAULT_UNITS]])
                spread, ridge, units = trials.search(spread, ridge, most, radius)
                most = units if open_ended else most
            count = (len(X) if goal is not None and len(X) <= _FEW_ROWS else 2 * most) if greedy else most
            centers, weights = _train(
                examples, per_spread(scaling, spread), np.sort(pool[:count]), picks, ridge, most, goal
            )
            if trials is None:
                trials, units = _Trials(examples, scaling, fold, picks, centers), len(centers)
            self.temperature_ = fit_temperature(trials.score(Setting(spread, ridge, units))[1], trials.labels)
        self._scaling, self.spread_, self.ridge_ = scaling, spread, ridge
        self._adopt(centers, weights)
        self.classes_ = classes
        return self

    def outputs(self, X: ArrayLike) -> Floats:
        """The linear output layer (rows, classes), unbounded, for features X (rows, features)."""
        return self._outputs(self._rows(X), 0.0)

    @property
    def coef_(self) -> Floats:
        return self._weights[:, :-1]

    @property
    def intercept_(self) -> Floats:
        return self._weights[:, -1]

    def _adopt(self, centers: Floats, weights: Floats) -> None:
        self.centers_, self.n_units_, self._weights = centers, len(centers), weights
        self._layer = Layer.on(centers, per_spread(self._scaling, self.spread_))

    def _outputs(self, X: Floats, temperature: float) -> Floats:
        layer, weights = self._layer, self._weights / (temperature or 1)
        out = np.empty((len(X), len(weights)))
        over_tiles(
            lambda part, tile: radial_outputs(X, part, *layer, weights, temperature > 0, tile, out),
            np.arange(len(X)),
            X.shape[1] + sum(weights.shape),
            weights.shape[1] * (X.shape[1] + 18 + len(weights)),
        )
        return out

    def _probabilities(self, X: Floats) -> Floats:
        return self._outputs(X, self.temperature_)

    def _state(self) -> dict[str, Any]:
        return super()._state() | {
            "scaling": self._scaling,
            "spread": self.spread_,
            "centers": self.centers_,
            "weights": self._weights,
            "ridge": self.ridge_,
            "temperature": self.temperature_,
        }

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._scaling = state.array("scaling", (2, self.n_features_in_))
        self.spread_ = float(state.array("spread", (), low=1e-300))
        self.ridge_ = float(state.array("ridge", (), low=0))
        self.temperature_ = float(state.array("temperature", (), low=1e-9, high=1e9))
        centers = state.array("centers", (None, self.n_features_in_))
        shape = len(self.classes_), integer(len(centers), "the number of units", 1, MAX_UNITS) + 1
        self._adopt(centers, state.array("weights", shape, low=-1e150, high=1e150))


def _candidates(picks: Array, labels: Array, rng: np.random.Generator) -> Array:
    """The picks in random order, but with one of each class first."""
    shuffled = rng.permutation(picks)
    firsts = np.unique(labels[shuffled], return_index=True)[1]
    return np.concatenate([shuffled[firsts], np.delete(shuffled, firsts)])


def _train(
    examples: Examples,
    scaling: Floats,
    pool: Array,
    picks: Array,
    ridge: float,
    most: int,
    goal: float | None,
) -> tuple[Floats, Floats]:
    """The centres chosen from a pool of rows, and the output layer's weights."""
    rows, candidates = np.arange(len(examples.rows)), examples.rows[pool]
    if goal:  # it is judged on every row
        picks = rows
    layer = Layer.on(candidates, scaling)
    gram = examples.gram(layer, picks)
    if ridge:
        gram[: len(pool), : len(pool)] += ridge * layer.among(candidates)
    chosen = np.arange(len(pool))
    if goal is not None or most < len(pool):
        chosen = grow(gram, len(pool), most, (goal or 0) * len(rows) * examples.classes)
    centers, kept = candidates[chosen], np.append(chosen, np.arange(len(pool), len(gram)))
    gram = gram[np.ix_(kept, kept)]
    if len(picks) < len(rows):
        gram += examples.gram(Layer.on(centers, scaling), np.delete(rows, picks))
    return centers, output_layer(gram, len(centers))
