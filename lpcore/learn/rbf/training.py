"""Training an RBF network: its settings, then its centres, then its output layer."""

from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats, integer
from lpcore.learn.examples import Examples
from lpcore.learn.holdout import folds, sample_every_class
from lpcore.learn.rbf.network import RadialNetwork, among_centers, layer_on
from lpcore.learn.rbf.regression import choose_units, gram_matrix, minimize_log_loss, output_layer
from lpcore.learn.rbf.search import Setting, Trials
from lpcore.learn.scaling import column_scaling, per_spread, typical_radius
from lpcore.learn.temperature import fit_temperature

MAX_UNITS = 2048
# Without max_units: the most units, and the most for a set that fills the search.
_DEFAULT_UNITS, _DEFAULT_UNITS_IF_LARGE = 512, 1024
# Rows that the search for settings and the choice of centres look at.
_SEARCH_ROWS = 8192
# Up to this many rows, each is a candidate centre when there is a goal.
_FEW_ROWS = 2048
# The log loss is taken over at most so many rows, and so many activations, which are held in memory.
_LOG_LOSS_ROWS, _LOG_LOSS_ACTIVATIONS = 2**16, 2**25


class Options(NamedTuple):
    """A spread, ridge or number of units that is None is chosen on held-out rows."""

    spread: float | None
    ridge: float | None
    max_units: int | None
    goal: float | None  # the mean squared error at which no more units are added
    standardize: bool
    greedy: bool  # whether orthogonal least squares chooses the centres, or chance
    log_loss: bool  # whether the output layer finally minimises that, or the squared error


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
    layer, count = layer_on(candidates, scaling), len(candidates)
    gram = gram_matrix(examples, layer, picks)
    if goal is None and most >= count:
        return candidates, gram
    penalised = (
        gram + np.pad(ridge * among_centers(layer, candidates), (0, len(gram) - count)) if ridge else gram
    )
    chosen = choose_units(
        penalised, count, most, (goal or 0) * examples.weights_of(picks).sum() * examples.classes
    )
    kept = np.append(chosen, np.arange(count, len(gram)))
    return candidates[chosen], gram[np.ix_(kept, kept)]


def _most_units(options: Options, rows: int) -> int:
    if options.max_units is not None:
        return integer(min(options.max_units, rows), "max_units", 1, MAX_UNITS)
    if options.goal is None and rows > _SEARCH_ROWS:
        return _DEFAULT_UNITS_IF_LARGE
    return min(_DEFAULT_UNITS, rows)


def train(examples: Examples, options: Options) -> RadialNetwork:
    examples = examples.normalized()
    X, labels, rng = examples.rows, examples.labels, np.random.default_rng(0)
    spread, ridge, goal, rows = options.spread, options.ridge, options.goal, np.arange(len(X))
    most, scaling = _most_units(options, len(X)), column_scaling(X, options.standardize)
    fold, picks = (
        folds(labels, 4, examples.groups, X, rng),
        sample_every_class(rows, labels, _SEARCH_ROWS, rng),
    )
    pool = _candidates(picks, labels, rng)

    # The settings are chosen with random centres, which cost nothing to choose.
    trials, open_ended = None, goal is None and options.max_units is None
    if spread is None or ridge is None or open_ended:
        trials = Trials(examples, scaling, fold, picks, X[pool[:most]])
        spread, ridge, units = trials.search(spread, ridge, most, typical_radius(X, scaling))
        most = units if open_ended else most

    count = len(X) if goal is not None and len(X) <= _FEW_ROWS else most + min(most, 512)
    candidates, per_unit = X[np.sort(pool[: count if options.greedy else most])], per_spread(scaling, spread)
    seen = rows if goal else picks  # a goal is judged on every row
    centers, gram = _choose_centers(examples, per_unit, candidates, seen, ridge, most, goal)
    if trials is None:
        trials, units = Trials(examples, scaling, fold, picks, centers), len(centers)
    temperature = fit_temperature(
        trials.score(Setting(spread, ridge, units)).outputs, trials.labels, trials.weights
    )

    layer = layer_on(centers, per_unit)
    penalty = ridge * among_centers(layer, centers)
    if options.log_loss:
        some = sample_every_class(
            rows, labels, min(_LOG_LOSS_ROWS, _LOG_LOSS_ACTIVATIONS // len(centers)), rng
        )
        start, estimate = output_layer(gram, len(centers), penalty), gram * (len(some) / len(seen))
        weights = minimize_log_loss(examples, layer, some, start, estimate, penalty, temperature)
    else:
        weights = output_layer(
            gram + gram_matrix(examples, layer, np.delete(rows, seen)), len(centers), penalty
        )
    return RadialNetwork(scaling, spread, centers, weights, ridge, temperature)
