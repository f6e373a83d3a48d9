"""The multilayer perceptron."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from classifiers.base import Classifier
from classifiers.labels import group_numbers
from classifiers.parameters import flag, generator, is_auto, wants_scaling
from classifiers.persistence import State
from lpcore.checks import Floats, choice, integer, number
from lpcore.learn.holdout import folds
from lpcore.learn.mlp.network import INITIALIZERS, Network, layer_sizes, layers, outputs, weight_count
from lpcore.learn.mlp.solvers import Adam, AdamOptions, gdx
from lpcore.learn.scaling import column_scaling


class MLP(Classifier, kind="classifiers.MLP"):
    """A layered network, trained by backpropagation.

    hidden: the units of one hidden layer, or of each of several.
    solver: "adam" minimises the cross-entropy of a softmax output layer on small batches, and stops when
        held-out groups no longer gain. "gdx" is gradient descent on the squared error of a sigmoid output
        layer, on all rows at once, with momentum and an adaptive rate (MATLAB's traingdx).
    init: "glorot", "uniform" (within ±0.5) or "nguyen-widrow".
    goal: training stops at this mean squared error over all rows and outputs.
    max_epochs: the most passes over the rows.
    scale: whether to standardise the features. "auto" does, except for "gdx" with a textbook `init`.
    activation: of the hidden units, "sigmoid" or "relu". "auto" is "relu" for "adam" and else "sigmoid".

    For "adam" only:
    decay: the loss summed over rows gains decay / 2 times the squared weights. "auto" is 3 for "relu"
        and 0.3 for "sigmoid", and less in proportion below 600 rows.
    learning_rate: the rate at the start.
    early_stopping: without it, nothing is held out and the rate falls to zero over exactly `max_epochs`.
    noise: the standard deviation of fresh Gaussian noise that is added to the scaled features of each batch.

    Fitted: `coefs_` and `intercepts_`, a (inputs, units) and a (units,) array for each layer, on the scaled
    features; `n_epochs_`; and `error_`, the mean squared error in the last epoch.
    """

    def __init__(
        self,
        hidden: int | Sequence[int] = 30,
        solver: str = "adam",
        init: str = "glorot",
        goal: float = 0.0,
        random_state: Any = None,
        max_epochs: int = 1000,
        decay: float | str = "auto",
        scale: bool | str = "auto",
        activation: str = "auto",
        learning_rate: float = 0.015,
        early_stopping: bool = True,
        noise: float = 0.0,
    ) -> None:
        self.hidden = hidden
        self.solver = solver
        self.init = init
        self.goal = goal
        self.random_state = random_state
        self.max_epochs = max_epochs
        self.decay = decay
        self.scale = scale
        self.activation = activation
        self.learning_rate = learning_rate
        self.early_stopping = early_stopping
        self.noise = noise

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from features X (rows, features), labels y (rows,) and groups (rows,), such as speakers."""
        soft = choice(self.solver, "solver", {"adam": True, "gdx": False})
        initial = choice(self.init, "init", INITIALIZERS)
        relu = choice(self.activation, "activation", {"auto": soft, "sigmoid": False, "relu": True})
        goal = number(self.goal, "goal", 0)
        rate, noise = number(self.learning_rate, "learning_rate", 0, 1e3), number(self.noise, "noise", 0, 1e9)
        max_epochs = integer(self.max_epochs, "max_epochs")
        standardize = wants_scaling(self.scale, soft or self.init == "glorot")
        X, classes, labels = self._examples(X, y)
        decay = min(len(X) / 600, 1) * (3 if relu else 0.3) if is_auto(self.decay) else self.decay
        decay = number(decay, "decay", 0, 1e9)
        sizes, rng = layer_sizes(X.shape[1], self.hidden, len(classes)), generator(self.random_state)
        scaling = column_scaling(X, True) if standardize else np.repeat([[0.0], [1.0]], X.shape[1], axis=1)
        self._network = Network(scaling, sizes, initial(sizes, X, scaling, rng), relu, soft)
        if soft:
            held_out = (
                folds(group_numbers(groups, len(X)), labels, 6, rng) == 0
                if flag(self.early_stopping, "early_stopping")
                else None
            )
            result = Adam(self._network, X, labels, AdamOptions(rate, decay, noise), rng).train(
                held_out, goal, max_epochs
            )
        else:
            result = gdx(self._network, X, labels, goal, max_epochs)
        self.n_epochs_, self.error_ = result
        self.classes_ = classes
        return self

    def outputs(self, X: ArrayLike) -> Floats:
        """The output layer.

        Parameters
        ----------
        X : (rows, features) array or table

        Returns
        -------
        (rows, classes) ndarray
            Values from 0 to 1, in the order of `classes_`.
        """
        X = self._rows(X)
        return outputs(self._network, X)

    @property
    def coefs_(self) -> list[Floats]:
        return [layer[:, :-1].T for layer in layers(self._network.sizes, self._network.weights)]

    @property
    def intercepts_(self) -> list[Floats]:
        return [layer[:, -1] for layer in layers(self._network.sizes, self._network.weights)]

    def _probabilities(self, X: Floats) -> Floats:
        values = outputs(self._network, X)
        return values if self._network.softmax else values / values.sum(axis=1, keepdims=True)

    def _state(self) -> dict[str, Any]:
        network = self._network
        return super()._state() | {
            "scaling": network.scaling,
            "hidden": network.sizes[1:-1].tolist(),
            "weights": network.weights,
            "relu": network.relu,
            "softmax": network.softmax,
            "epochs": self.n_epochs_,
            "error": self.error_,
        }

    def _restore(self, state: State) -> None:
        super()._restore(state)
        sizes = layer_sizes(self.n_features_in_, state.value("hidden", list), len(self.classes_))
        weights = state.array("weights", (weight_count(sizes),), low=-1e150, high=1e150)
        scaling = state.array("scaling", (2, self.n_features_in_))
        self._network = Network(
            scaling, sizes, weights, state.value("relu", bool), state.value("softmax", bool)
        )
        self.n_epochs_, self.error_ = state.value("epochs", int), state.value("error", float)
