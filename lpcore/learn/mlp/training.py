"""Training a perceptron: its size, scaling and first weights, and then a solver."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lpcore.checks import Floats
from lpcore.learn.examples import Examples
from lpcore.learn.holdout import folds
from lpcore.learn.mlp.network import Network, largest_weight, layer_sizes
from lpcore.learn.mlp.solvers import Adam, AdamOptions, Outcome, gdx
from lpcore.learn.scaling import column_scaling

# Early stopping holds out one of so many folds.
_FOLDS = 6
_FEWEST_UNITS, _MOST_UNITS, _ROWS_PER_WEIGHT = 30, 128, 2


class Options(NamedTuple):
    """`hidden` and `decay` may be None, for what suits the table."""

    hidden: Any
    adam: bool  # or else gdx
    relu: bool
    initializer: Callable[..., Floats]
    standardize: bool
    goal: float
    max_epochs: int
    rate: float
    decay: float | None
    noise: float
    early_stopping: bool
    dtype: np.dtype[Any]


def default_units(rows: int, features: int, classes: int) -> int:
    """About as many hidden units as the rows can support, within bounds."""
    return int(np.clip(rows / _ROWS_PER_WEIGHT / (features + classes), _FEWEST_UNITS, _MOST_UNITS))


def default_decay(rows: int, relu: bool) -> float:
    """Less for few rows, whose summed loss the penalty would otherwise outweigh."""
    return min(rows / 600, 1) * (3 if relu else 0.3)


def train(examples: Examples, options: Options, rng: np.random.Generator) -> tuple[Network, Outcome]:
    examples, X = examples.normalized(), examples.rows
    hidden = options.hidden
    if hidden is None:
        hidden = default_units(len(X), X.shape[1], examples.classes) if options.adam else _FEWEST_UNITS
    sizes = layer_sizes(X.shape[1], hidden, examples.classes)
    scaling = (
        column_scaling(X, True) if options.standardize else np.repeat([[0.0], [1.0]], X.shape[1], axis=1)
    )
    with np.errstate(over="ignore", invalid="ignore"):  # the weights are checked at the end
        weights = options.initializer(sizes, X, scaling, rng).astype(options.dtype)
    network = Network(scaling, sizes, weights, options.relu, options.adam)
    if options.adam:
        held_out = None
        if options.early_stopping:
            held_out = folds(examples.labels, _FOLDS, examples.groups, X, rng) == 0
        decay = default_decay(len(X), options.relu) if options.decay is None else options.decay
        solver = Adam(network, examples, AdamOptions(options.rate, decay, options.noise), rng)
        outcome = solver.train(held_out, options.goal, options.max_epochs)
    else:
        outcome = gdx(network, examples, options.goal, options.max_epochs)
    if not np.abs(network.weights).max() <= largest_weight(options.dtype):
        raise ValueError("the network's weights overflowed: standardise the features with scale=True")
    return network, outcome
