"""Training a perceptron: its size, scaling and first weights, and then a solver."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lpcore.checks import Floats
from lpcore.learn.examples import Examples
from lpcore.learn.holdout import class_order, folds
from lpcore.learn.mlp.network import Network, largest_weight, layer_sizes, layers
from lpcore.learn.mlp.solvers import Adam, AdamOptions, Outcome, gdx
from lpcore.learn.scaling import column_scaling

# Early stopping holds out one of so many folds.
_FOLDS = 6
_FEWEST_UNITS, _MOST_UNITS, _ROWS_PER_WEIGHT = 30, 128, 2
# A class is remote if its median lies between these numbers of deviations out in some feature.
_REMOTE, _OUT_OF_REACH = 8, 1e6
# A class with a greater share of the rows widens the deviation too much to be remote.
_RARE = 0.025
_UNITS_PER_REMOTE_CLASS = 4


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


def _bend_at_remote_classes(network: Network, examples: Examples) -> None:
    """Start some first-layer ReLUs, a third at most, in the middles of remote classes, facing outwards.

    Random units all bend near the origin, and a bias moves too slowly to get far from it. Without a bend out
    there, two classes that lie in one direction would merge.
    """
    X, labels = examples.rows, examples.labels
    members = np.split(class_order(labels), np.cumsum(np.bincount(labels)))
    rare = [np.median(X[own], axis=0) for own in members if 0 < len(own) <= _RARE * len(X)]
    with np.errstate(over="ignore", invalid="ignore"):
        middles = (np.reshape(rare, (-1, X.shape[1])) - network.scaling[0]) * network.scaling[1]
    distances = np.abs(middles).max(axis=1)
    remote = middles[(distances > _REMOTE) & (distances < _OUT_OF_REACH)]
    if not len(remote):
        return
    layer = layers(network.sizes, network.weights)[0]
    count = min(_UNITS_PER_REMOTE_CLASS * len(remote), len(layer) // 3)
    places = remote[np.arange(count) % len(remote)]
    layer[:count, :-1] = layer[:count, :-1] / 2 + places / np.linalg.norm(places, axis=1, keepdims=True)
    layer[:count, -1] = -np.sum(layer[:count, :-1] * places, axis=1)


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
        if options.relu and options.standardize and len(sizes) > 2:
            _bend_at_remote_classes(network, examples)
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
