"""The radial basis function network."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from classifiers.base import Classifier, over_tiles, serial_blas
from classifiers.inputs import column_scaling, folds, is_auto, sample, wants_scaling
from classifiers.regression import Examples, Layer, fit_temperature, grow, output_layer, sharpen
from classifiers.storage import State
from classifiers.trials import Setting, Trials
from classifiers.units import given_spread, per_spread, typical_radius
from lpcore.checks import Array, Floats, choice, integer, number
from lpcore.kernels.learn.radial import BLOCK, radial_outputs

MAX_UNITS = 2048
# Without max_units: the most units, and the most for a set that fills the search.
_DEFAULT_UNITS, _DEFAULT_UNITS_IF_LARGE = 512, 1024
# Rows that the search for settings and the choice of centres look at.
_SEARCH_ROWS = 8192
# Up to this many rows, each is a candidate centre when there is a goal.
_FEW_ROWS = 2048
# The log loss is taken over at most so many rows, and so many activations, which are held in memory.
_LOG_LOSS_ROWS, _LOG_LOSS_ACTIVATIONS = 2**16, 2**25


class RBF(Classifier, kind="classifiers.RBF"):
    """Gaussian units 2 ** -(distance / spread) ** 2 on training rows, chosen one by one by orthogonal least
    squares, under a linear output layer. Whatever is not given is chosen on held-out groups.

    spread: the distance at which a unit falls to a half, or "auto".
    scale: whether to standardise the features. "auto" does so only if the spread is chosen too, so a given
        spread is in the input's units.
    goal: units are added until the mean squared error over all rows and outputs is below this.
    max_units: the most units. None is as many as the goal needs, up to 512, or without a goal as many as
        help, up to 1,024.
    ridge: the weight of a smoothness penalty beside the summed squared error. "auto" is 0 when both a spread
        and a goal are given, which makes this MATLAB's newrb.
    selection: "ols", or "random" to keep random rows as centres.
    loss: what the output layer finally minimises: "squared" error, or the "log" loss of the probabilities.
        "auto" is "log" unless a goal or a ridge is given.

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
        loss: str = "auto",
    ) -> None:
        self.spread = spread
        self.scale = scale
        self.goal = goal
        self.max_units = max_units
        self.ridge = ridge
        self.selection = selection
        self.loss = loss

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from features X (rows, features), labels y (rows,) and groups (rows,), such as speakers."""
        spread = given_spread(self.spread)
        goal = None if self.goal is None else number(self.goal, "goal", 0)
        ridge = None if is_auto(self.ridge) else number(self.ridge, "ridge", 0, 1e12)
        logistic = choice(
            self.loss, "loss", {"auto": goal is None and ridge is None, "squared": False, "log": True}
        )
        greedy = choice(self.selection, "selection", {"ols": True, "random": False})
        if ridge is None and spread is not None and goal is not None:
            ridge = 0.0
        X, classes, labels = self._examples(X, y)
        open_ended = goal is None and self.max_units is None
        most = _DEFAULT_UNITS_IF_LARGE if open_ended and len(X) > _SEARCH_ROWS else _DEFAULT_UNITS
        most = min(most if self.max_units is None else integer(self.max_units, "max_units"), len(X))
        integer(most, "max_units", 1, MAX_UNITS)
        scaling = column_scaling(X, wants_scaling(self.scale, spread is None))
        examples, rng, rows = Examples(X, labels, len(classes)), np.random.default_rng(0), np.arange(len(X))
        fold, picks = folds(groups, labels, 4, rng), sample(rows, _SEARCH_ROWS, rng)
        pool = _candidates(picks, labels, rng)

        with serial_blas():
            trials = None
            if spread is None or ridge is None or open_ended:
                trials = Trials(examples, scaling, fold, picks, X[pool[:most]])
                spread, ridge, units = trials.search(spread, ridge, most, typical_radius(X, scaling))
                most = units if open_ended else most
            count = len(X) if goal is not None and len(X) <= _FEW_ROWS else most + min(most, 512)
            candidates, per_unit = X[np.sort(pool[: count if greedy else most])], per_spread(scaling, spread)
            seen = rows if goal else picks  # a goal is judged on every row
            centers, gram = _choose_centers(examples, per_unit, candidates, seen, ridge, most, goal)
            if trials is None:
                trials, units = Trials(examples, scaling, fold, picks, centers), len(centers)
            temperature = fit_temperature(trials.score(Setting(spread, ridge, units))[1], trials.labels)

            layer = Layer.on(centers, per_unit)
            penalty = ridge * layer.among(centers)
            if logistic:
                some = sample(rows, min(_LOG_LOSS_ROWS, _LOG_LOSS_ACTIVATIONS // len(centers)), rng)
                weights = output_layer(gram, len(centers), penalty)
                weights = sharpen(
                    examples, layer, some, weights, gram * (len(some) / len(seen)), penalty, temperature
                )
            else:
                weights = output_layer(
                    gram + examples.gram(layer, np.delete(rows, seen)), len(centers), penalty
                )
        self._scaling, self.spread_, self.ridge_, self.temperature_ = scaling, spread, ridge, temperature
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
        self._blocks = np.concatenate(
            [
                np.column_stack([self.coef_[:, first : first + BLOCK], self.intercept_ * (first == 0)])
                for first in range(0, len(centers), BLOCK)
            ],
            axis=None,
        )

    def _outputs(self, X: Floats, temperature: float) -> Floats:
        out = np.empty((len(X), len(self.classes_)))
        over_tiles(
            lambda part, tile: radial_outputs(X, part, *self._layer, self._blocks, temperature, tile, out),
            np.arange(len(X)),
            X.shape[1] + 1 + BLOCK + 2 * out.shape[1],
            self.n_units_ * (X.shape[1] + 18 + out.shape[1]),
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


def _choose_centers(
    examples: Examples,
    scaling: Floats,
    candidates: Floats,
    picks: Array,
    ridge: float,
    most: int,
    goal: float | None,
) -> tuple[Floats, Floats]:
    """The centres, and the Gram matrix of their units, the constant and the targets over the picked rows."""
    layer, count = Layer.on(candidates, scaling), len(candidates)
    gram = examples.gram(layer, picks)
    if goal is None and most >= count:
        return candidates, gram
    penalised = gram + np.pad(ridge * layer.among(candidates), (0, len(gram) - count)) if ridge else gram
    chosen = grow(penalised, count, most, (goal or 0) * len(picks) * examples.classes)
    kept = np.append(chosen, np.arange(count, len(gram)))
    return candidates[chosen], gram[np.ix_(kept, kept)]
