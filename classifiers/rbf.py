"""The radial basis function network."""

from typing import Any, Self

from numpy.typing import ArrayLike

from classifiers.base import Classifier
from classifiers.blas import serial_blas
from classifiers.labels import group_numbers
from classifiers.parameters import given_spread, is_auto, wants_scaling
from classifiers.persistence import State
from lpcore.checks import Floats, choice, integer, number
from lpcore.learn.rbf.network import Predictor, RadialNetwork
from lpcore.learn.rbf.regression import Examples
from lpcore.learn.rbf.training import MAX_UNITS, Options, train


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
        options = self._options()
        X, classes, labels = self._examples(X, y)
        with serial_blas():
            self._adopt(train(Examples(X, labels, len(classes)), group_numbers(groups, len(X)), options))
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
        return self._predictor.outputs(X)

    def _options(self) -> Options:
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
        return self._predictor.outputs(X, self.temperature_)

    def _state(self) -> dict[str, Any]:
        return super()._state() | self._network._asdict()

    def _restore(self, state: State) -> None:
        super()._restore(state)
        centers = state.array("centers", (None, self.n_features_in_))
        units = integer(len(centers), "the number of units", 1, MAX_UNITS)
        network = RadialNetwork(
            scaling=state.array("scaling", (2, self.n_features_in_)),
            spread=float(state.array("spread", (), low=1e-300)),
            centers=centers,
            weights=state.array("weights", (len(self.classes_), units + 1), low=-1e150, high=1e150),
            ridge=float(state.array("ridge", (), low=0)),
            temperature=float(state.array("temperature", (), low=1e-9, high=1e9)),
        )
        self._adopt(network)
