"""The multilayer perceptron."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from classifiers.base import Classifier
from classifiers.parameters import flag, generator, is_auto, wants_scaling
from classifiers.persistence import State
from lpcore.checks import Floats, choice, integer, number, precision
from lpcore.learn.mlp.network import (
    INITIALIZERS,
    Network,
    largest_weight,
    layer_sizes,
    layers,
    outputs,
    weight_count,
)
from lpcore.learn.mlp.training import Options, train


class MLP(Classifier, kind="classifiers.MLP"):
    """A layered network, trained by backpropagation.

    Parameters
    ----------
    hidden : int, sequence of int or "auto", default "auto"
        The units of one hidden layer, or of each of several. "auto" is one layer of 30 to 128 units, with
        about a weight for every two rows; for "gdx" it is 30.
    solver : {"adam", "gdx"}, default "adam"
        "adam" minimises the cross-entropy of a softmax output layer on small batches, and stops when
        held-out rows no longer gain. "gdx" is gradient descent on the squared error of a sigmoid output
        layer, on all rows at once, with momentum and an adaptive rate (MATLAB's traingdx).
    init : {"glorot", "uniform", "nguyen-widrow"}, default "glorot"
        How the weights start. "uniform" is within ±0.5.
    goal : float, default 0
        Training stops at this mean squared error over all rows and outputs.
    random_state : int or generator, optional
    max_epochs : int, default 1000
        The most passes over the rows.
    decay : float or "auto", default "auto"
        For "adam": the loss summed over rows gains decay / 2 times the squared weights. "auto" is 3 for
        "relu" and 0.3 for "sigmoid", and less in proportion below 600 rows.
    scale : bool or "auto", default "auto"
        Whether to standardise the features. "auto" does, except for "gdx" with a textbook `init`.
    activation : {"auto", "relu", "sigmoid"}, default "auto"
        Of the hidden units. "auto" is "relu" for "adam", and else "sigmoid".
    learning_rate : float, default 0.015
        For "adam": the rate at the start.
    early_stopping : bool, default True
        For "adam". Without it, nothing is held out and the rate falls to zero over exactly `max_epochs`.
    noise : float, default 0
        For "adam": the deviation of fresh Gaussian noise on the scaled features of each batch.
    class_weight : dict or "balanced", optional
        A factor for each label's rows. "balanced" gives every class the same total weight.
    dtype : np.float64 or np.float32, default np.float64
        Of the weights, the training and the probabilities. Float32 is about twice as quick.

    Attributes
    ----------
    classes_ : (classes,) ndarray
    coefs_, intercepts_ : list of ndarray
        An (inputs, units) and a (units,) array for each layer, on the scaled features.
    n_epochs_ : int
    error_ : float
        The mean squared error in the last epoch.

    Examples
    --------
    >>> formants = [[270, 2290], [300, 2250], [730, 1090], [700, 1150]]
    >>> MLP(random_state=0).fit(formants, ["iy", "iy", "aa", "aa"]).predict([[290, 2200]]).tolist()
    ['iy']
    """

    def __init__(
        self,
        hidden: int | Sequence[int] | str = "auto",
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
        class_weight: Any = None,
        dtype: DTypeLike = np.float64,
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
        self.class_weight = class_weight
        self.dtype = dtype

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train a new network.

        Parameters
        ----------
        X : (rows, features) array or table
        y : (rows,) labels
        groups : (rows,) array, optional
            Such as speakers, which are held out whole. By default runs of neighbouring rows are held out.
        sample_weight : (rows,) array, optional
            Each row's share of the loss. Only their ratios matter.

        Returns
        -------
        self
        """
        options = self._options()
        examples, classes = self._weighted_examples(X, y, groups, sample_weight, self.class_weight)
        self._network, (self.n_epochs_, self.error_) = train(examples, options, generator(self.random_state))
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

    def _options(self) -> Options:
        adam = choice(self.solver, "solver", {"adam": True, "gdx": False})
        if self.hidden is None:
            raise ValueError("hidden must be 'auto', a number of units or a sequence of them, not None")
        return Options(
            hidden=None if is_auto(self.hidden) else self.hidden,
            adam=adam,
            relu=choice(self.activation, "activation", {"auto": adam, "sigmoid": False, "relu": True}),
            initializer=choice(self.init, "init", INITIALIZERS),
            standardize=wants_scaling(self.scale, adam or self.init == "glorot"),
            goal=number(self.goal, "goal", 0),
            max_epochs=integer(self.max_epochs, "max_epochs"),
            rate=number(self.learning_rate, "learning_rate", 0, 1e3),
            decay=None if is_auto(self.decay) else number(self.decay, "decay", 0, 1e9),
            noise=number(self.noise, "noise", 0, 1e9),
            early_stopping=flag(self.early_stopping, "early_stopping"),
            dtype=precision(self.dtype),
        )

    def _single(self) -> bool:
        return bool(self._network.weights.dtype == np.float32)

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
        dtype = precision(self.dtype)
        limit = largest_weight(dtype)
        weights = state.array("weights", (weight_count(sizes),), low=-limit, high=limit).astype(dtype)
        scaling = state.array("scaling", (2, self.n_features_in_))
        self._network = Network(
            scaling, sizes, weights, state.value("relu", bool), state.value("softmax", bool)
        )
        self.n_epochs_, self.error_ = state.value("epochs", int), state.value("error", float)
