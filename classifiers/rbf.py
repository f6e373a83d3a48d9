"""The radial basis function network."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from classifiers.base import Classifier
from classifiers.blas import serial_blas
from classifiers.parameters import given_spread, is_auto, wants_scaling
from classifiers.persistence import State
from lpcore.checks import Floats, choice, integer, number, precision
from lpcore.learn.rbf.network import Predictor, RadialNetwork
from lpcore.learn.rbf.training import MAX_UNITS, Options, train


class RBF(Classifier, kind="classifiers.RBF"):
    """Gaussian units 2 ** -(distance / spread) ** 2 on training rows, chosen one by one by orthogonal least
    squares, under a linear output layer. Whatever is not given is chosen on held-out groups.

    Parameters
    ----------
    spread : float or "auto", default "auto"
        The distance at which a unit falls to a half.
    scale : bool or "auto", default "auto"
        Whether to standardise the features. "auto" does so only if the spread is chosen too, so a given
        spread is in the input's units.
    goal : float, optional
        Units are added until the mean squared error over all rows and outputs is below this.
    max_units : int, optional
        By default as many as the goal needs, up to 512, or without a goal as many as help, up to 1,024.
    ridge : float or "auto", default "auto"
        The weight of a smoothness penalty beside the summed squared error. "auto" is 0 when both a spread
        and a goal are given, which makes this MATLAB's newrb.
    selection : {"ols", "random"}, default "ols"
        "random" keeps random rows as centres, which is quicker.
    loss : {"auto", "squared", "log"}, default "auto"
        What the output layer finally minimises. "auto" is "log" unless a goal or a ridge is given.
    class_weight : dict or "balanced", optional
        A factor for each label's rows. "balanced" gives every class the same total weight.
    dtype : np.float64 or np.float32, default np.float64
        Of prediction; training is always in float64. Float32 is quicker, and stays within 1e-3.

    Attributes
    ----------
    classes_ : (classes,) ndarray
    centers_ : (units, features) ndarray
        In the input's units.
    coef_ : (classes, units) ndarray
    intercept_ : (classes,) ndarray
    n_units_ : int
    spread_, ridge_, temperature_ : float
        Probabilities are softmax(outputs / temperature_).

    Examples
    --------
    >>> formants = [[270, 2290], [300, 2250], [730, 1090], [700, 1150]]
    >>> RBF().fit(formants, ["iy", "iy", "aa", "aa"]).predict([[290, 2200]]).tolist()
    ['iy']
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
        class_weight: Any = None,
        dtype: DTypeLike = np.float64,
    ) -> None:
        self.spread = spread
        self.scale = scale
        self.goal = goal
        self.max_units = max_units
        self.ridge = ridge
        self.selection = selection
        self.loss = loss
        self.class_weight = class_weight
        self.dtype = dtype

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Choose the settings and the centres, and fit the output layer.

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
        with serial_blas():
            self._adopt(train(examples, options))
        self.classes_ = classes
        return self

    def outputs(self, X: ArrayLike) -> Floats:
        """The linear output layer.

        Parameters
        ----------
        X : (rows, features) array or table

        Returns
        -------
        (rows, classes) ndarray
            Unbounded values, in the order of `classes_`.
        """
        X = self._rows(X)
        return self._predictor.outputs(X, 0.0, self._single())

    def _options(self) -> Options:
        precision(self.dtype)
        spread = given_spread(self.spread)
        goal = None if self.goal is None else number(self.goal, "goal", 0)
        ridge = None if is_auto(self.ridge) else number(self.ridge, "ridge", 0, 1e12)
        losses = {"auto": goal is None and ridge is None, "squared": False, "log": True}
        if ridge is None and spread is not None and goal is not None:
            ridge = 0.0
        return Options(
            spread=spread,
            ridge=ridge,
            max_units=None if self.max_units is None else integer(self.max_units, "max_units"),
            goal=goal,
            standardize=wants_scaling(self.scale, spread is None),
            greedy=choice(self.selection, "selection", {"ols": True, "random": False}),
            log_loss=choice(self.loss, "loss", losses),
        )

    def _adopt(self, network: RadialNetwork) -> None:
        self._network, self._predictor = network, Predictor.of(network)
        self.centers_, self.n_units_ = network.centers, len(network.centers)
        self.coef_, self.intercept_ = network.weights[:, :-1], network.weights[:, -1]
        self.spread_, self.ridge_, self.temperature_ = network.spread, network.ridge, network.temperature

    def _probabilities(self, X: Floats) -> Floats:
        return self._predictor.outputs(X, self.temperature_, self._single())

    def _state(self) -> dict[str, Any]:
        return super()._state() | self._network._asdict()

    def _restore(self, state: State) -> None:
        super()._restore(state)
        centers = state.array("centers", (None, self.n_features_in_))
        units = integer(len(centers), "the number of units", 1, MAX_UNITS)
        network = RadialNetwork(
            scaling=state.array("scaling", (2, self.n_features_in_)),
            spread=float(state.array("spread", (), low=math.ulp(0))),
            centers=centers,
            weights=state.array("weights", (len(self.classes_), units + 1), low=-1e150, high=1e150),
            ridge=float(state.array("ridge", (), low=0)),
            temperature=float(state.array("temperature", (), low=1e-9, high=1e9)),
        )
        self._adopt(network)
