"""CategoryART (Weenink & Pols): Fuzzy ART whose nodes carry class labels."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from classifiers.base import Classifier
from classifiers.parameters import flag, generator
from classifiers.persistence import State
from classifiers.weights import class_factors
from lpcore.checks import Array, Floats, choice, integer, number
from lpcore.learn.art.defaults import feature_ranges
from lpcore.learn.art.network import Ensemble, Network
from lpcore.learn.art.training import (
    MAX_FEATURES,
    MISMATCH_RULES,
    Options,
    code_inputs,
    empty_network,
    train,
)
from lpcore.learn.examples import Examples

MAX_NETWORKS = 1000


class CategoryART(Classifier, kind="classifiers.CategoryART"):
    """Covers the training rows with boxes (nodes), and gives a row the label of the box that it chooses.

    vigilance: from 0 to 1; a box's sides average at most 1 - vigilance of the features' ranges.
    learning_rate: the share of the way that a box grows towards a row.
    choice: the small constant in the choice value |x ∧ w| / (choice + |w|).
    epochs: passes over the rows, reshuffled each time if `shuffle`.
    on_mismatch: what happens when the winning node has another label. "count": it learns, and predicts its
        most frequent label. "skip": nothing. "relabel": it learns and takes the new label. "track": match
        tracking, as in Fuzzy ARTMAP.
    bounds: (low, high), numbers or (features,) arrays, which are mapped to 0 and 1; by default the range of
        the training rows, wild values apart. Values outside are clipped.
    n_networks: networks that see the rows in different orders. Their probabilities are averaged.

    Fitted, with an entry for each network: `weights_` (nodes, 2 * features), `node_labels_` (nodes,) and
    `n_nodes_`. `bounds_` is (2, features).
    """

    def __init__(
        self,
        vigilance: float = 0.9,
        learning_rate: float = 0.1,
        choice: float = 1e-3,
        epochs: int = 20,
        on_mismatch: str = "count",
        bounds: Any = None,
        shuffle: bool = True,
        n_networks: int = 1,
        random_state: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.vigilance = vigilance
        self.learning_rate = learning_rate
        self.choice = choice
        self.epochs = epochs
        self.on_mismatch = on_mismatch
        self.bounds = bounds
        self.shuffle = shuffle
        self.n_networks = n_networks
        self.random_state = random_state
        self.class_weight = class_weight

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train new networks.

        Parameters
        ----------
        X : (rows, features) array or table
        y : (rows,) labels
        groups : (rows,) array, optional
            Such as speakers, which are held out whole while the vigilance is chosen.
        sample_weight : (rows,) array, optional
            How many presentations each row is worth, after scaling to a mean of 1.

        Returns
        -------
        self
        """
        epochs, shuffle = integer(self.epochs, "epochs"), flag(self.shuffle, "shuffle")
        examples, classes = self._weighted_examples(X, y, groups, sample_weight)
        if self.bounds is not None:
            _check_inside(examples.rows, self._checked_bounds(examples))
        return self._learn(examples.normalized(), classes, np.arange(0), epochs, shuffle)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Present more rows once, in their order. Without `bounds`, the first call's range is kept.

        Parameters
        ----------
        X : (rows, features) array or table
        y : (rows,) labels
        classes : array, optional
            Labels to make room for now. New ones may come in any call.
        groups : (rows,) array, optional
            Taken as `fit` takes it, but nothing is held out here.
        sample_weight : (rows,) array, optional
            How many presentations each row is worth.

        Returns
        -------
        self
        """
        return self._learn(
            *self._more_examples(X, y, classes, groups, sample_weight), epochs=1, shuffle=False
        )

    @property
    def weights_(self) -> list[Floats]:
        return [nodes.weights for nodes in self._networks]

    @property
    def node_labels_(self) -> list[Array]:
        return [self.classes_[nodes.votes.argmax(axis=1)] for nodes in self._networks]

    @property
    def n_nodes_(self) -> list[int]:
        return [len(nodes.weights) for nodes in self._networks]

    def _checked_bounds(self, examples: Examples) -> Floats:
        if self.bounds is None:
            return feature_ranges(examples)
        try:
            low, high = (np.broadcast_to(np.asarray(end, float), self.n_features_in_) for end in self.bounds)
        except (TypeError, ValueError):
            raise ValueError("bounds must be (low, high), each a number or one for each feature") from None
        if not (np.isfinite([low, high]).all() and (low < high).all()):
            raise ValueError("bounds must be finite, with low below high")
        return np.array([low, high])

    def _learn(self, examples: Examples, classes: Array, earlier: Array, epochs: int, shuffle: bool) -> Self:
        features = integer(self.n_features_in_, "the number of features", 1, MAX_FEATURES)
        options = Options(
            vigilance=number(self.vigilance, "vigilance", 0, 1),
            rate=number(self.learning_rate, "learning_rate", 0, 1),
            choice=number(self.choice, "choice", 1e-300, 1e100),
            on_mismatch=choice(self.on_mismatch, "on_mismatch", MISMATCH_RULES),
            epochs=epochs,
        )
        if self.class_weight is not None and self.on_mismatch != "count":
            raise ValueError(
                "class_weight needs on_mismatch='count': under the other rules a node has one label"
            )
        count = integer(self.n_networks, "n_networks", 1, MAX_NETWORKS)
        if len(earlier):
            bounds, passes, networks = self.bounds_, self._passes, []
            for network in self._networks:
                votes = np.zeros((len(network.votes), len(classes)))
                votes[:, earlier] = network.votes
                networks.append(Network(network.weights, votes))
        else:
            bounds, passes = self._checked_bounds(examples), epochs
            networks = [empty_network(features, len(classes))] * count
        rng = generator(self.random_state) if shuffle else None
        networks = train(networks, code_inputs(examples, bounds), options, rng)
        factors = class_factors(self.class_weight, classes, networks[0].votes.sum(axis=0))
        self._adopt(
            networks, bounds, options.choice, passes if self.on_mismatch == "count" else 0, factors, classes
        )
        return self

    def _adopt(
        self,
        networks: list[Network],
        bounds: Floats,
        choice: float,
        passes: int,
        factors: Floats,
        classes: Array,
    ) -> None:
        self.__dict__.update(
            _networks=networks,
            _ensemble=Ensemble.of(networks, bounds, choice, passes, factors),
            _class_factors=factors,
            _choice=choice,
            _passes=passes,
            bounds_=bounds,
            classes_=classes,
        )

    def _probabilities(self, X: Floats) -> Floats:
        return self._ensemble.probabilities(X)

    def _state(self) -> dict[str, Any]:
        networks = [nodes._asdict() for nodes in self._networks]
        own = {"bounds": self.bounds_, "choice": self._choice, "passes": self._passes, "networks": networks}
        return (
            super()._state()
            | own
            | {"class_weights": None if self.class_weight is None else self._class_factors}
        )

    def _restore(self, state: State) -> None:
        super()._restore(state)
        networks = []
        integer(len(state.value("networks", list)), "the number of networks", 1, MAX_NETWORKS)
        for part in map(State, state.value("networks")):
            weights = part.array("weights", (None, 2 * self.n_features_in_), low=0, high=1 + 1e-9)
            votes = part.array("votes", (len(weights), len(self.classes_)), low=0, high=1e200)
            if not votes.any(axis=1).all():
                raise ValueError("a node has no label")
            networks.append(Network(weights, votes))
        self._adopt(
            networks,
            state.array("bounds", (2, self.n_features_in_)),
            float(state.array("choice", (), low=1e-300, high=1e100)),
            int(state.array("passes", (), low=0, integer=True)),
            self._saved_class_factors(state),
            self.classes_,
        )


def _check_inside(X: Floats, bounds: Floats) -> None:
    """Refuse bounds that would clip a varying feature to a constant, as (0, 1) does to hertz."""
    for k in np.flatnonzero((X[0] < bounds[0]) | (X[0] > bounds[1])):
        low, high = X[:, k].min(), X[:, k].max()
        if low < high and (low >= bounds[1, k] or high <= bounds[0, k]):
            raise ValueError(
                f"feature {k} runs from {low:g} to {high:g}, wholly outside its bounds "
                f"({bounds[0, k]:g}, {bounds[1, k]:g})"
            )
