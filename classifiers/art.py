"""CategoryART (Weenink & Pols): Fuzzy ART whose nodes carry class labels."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from classifiers.base import Classifier
from classifiers.parameters import flag, generator, is_auto
from classifiers.persistence import State
from classifiers.weights import class_factors
from lpcore.checks import Array, Floats, choice, integer, number
from lpcore.learn.art.defaults import TUNED_EPOCHS, feature_ranges, grown_bounds, tune
from lpcore.learn.art.network import Ensemble, Network, rescaled, widened
from lpcore.learn.art.training import MAX_FEATURES, MISMATCH_RULES, CodedRows, Options, empty_network, train
from lpcore.learn.examples import Examples

MAX_NETWORKS = 1000
# Those of Weenink & Pols.
_USUAL_VIGILANCE, _USUAL_EPOCHS = 0.9, 20


class CategoryART(Classifier, kind="classifiers.CategoryART"):
    """Covers the training rows with boxes (nodes), and gives a row the label of the box that it chooses.

    With its defaults it suits itself to the table: it weighs the features by their deviations within a
    class, chooses the vigilance on held-out rows, and averages up to 20 networks of 4 epochs. It is the
    textbook's one network of 20 epochs at vigilance 0.9 if any of `vigilance`, `bounds`, `on_mismatch` and
    `shuffle` is changed, in `partial_fit`, and on more than 20,000 rows with no remote class.

    Parameters
    ----------
    vigilance : float or "auto", default "auto"
        From 0 to 1. A box's sides average at most 1 - vigilance of the bounds.
    learning_rate : float, default 0.1
        The share of the way that a box grows towards a row.
    choice : float, default 0.001
        The small constant in the choice value |x ∧ w| / (choice + |w|).
    epochs : int or "auto", default "auto"
        Passes over the rows.
    on_mismatch : {"count", "skip", "relabel", "track"}, default "count"
        What happens when the winning node has another label. "count": it learns, and predicts the labels
        that it has counted. "skip": nothing. "relabel": it learns and takes the new label. "track": match
        tracking, as in Fuzzy ARTMAP.
    bounds : (low, high), optional
        Numbers or (features,) arrays, which are mapped to 0 and 1. Values outside are clipped. By default
        they cover the training rows, stray values apart.
    shuffle : bool, default True
        Whether each epoch has a new order.
    n_networks : int or "auto", default "auto"
        Networks that see the rows in different orders. Their probabilities are averaged.
    random_state : int or generator, optional
    class_weight : dict or "balanced", optional
        A factor on each label's counts, for `on_mismatch="count"`. "balanced" evens their totals.

    Attributes
    ----------
    classes_ : (classes,) ndarray
    weights_, node_labels_, n_nodes_ : list
        For each network a (nodes, 2 * features) array, a (nodes,) array and a number.
    bounds_ : (2, features) ndarray
    vigilance_ : float

    Examples
    --------
    >>> formants = [[270, 2290], [300, 2250], [730, 1090], [700, 1150]]
    >>> CategoryART(random_state=0).fit(formants, ["iy", "iy", "aa", "aa"]).predict([[290, 2200]]).tolist()
    ['iy']
    """

    def __init__(
        self,
        vigilance: float | str = "auto",
        learning_rate: float = 0.1,
        choice: float = 1e-3,
        epochs: int | str = "auto",
        on_mismatch: str = "count",
        bounds: Any = None,
        shuffle: bool = True,
        n_networks: int | str = "auto",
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
        options, shuffle = self._options(), flag(self.shuffle, "shuffle")
        examples, classes = self._weighted_examples(X, y, groups, sample_weight)
        examples, bounds, count = examples.normalized(), self._checked_bounds(examples), 1
        if self.bounds is not None:
            _check_inside(examples.rows, bounds)
        elif is_auto(self.vigilance) and self.on_mismatch == "count" and shuffle:
            quick = options._replace(epochs=TUNED_EPOCHS) if is_auto(self.epochs) else options
            factors = class_factors(self.class_weight, classes, examples.totals())
            if tuning := tune(examples.times_classes(factors).normalized(), bounds, quick):
                bounds, count = tuning.bounds, tuning.networks
                options = quick._replace(vigilance=tuning.vigilance)
        rng = generator(self.random_state) if shuffle else None
        networks = train(self._empty_networks(count, len(classes)), CodedRows(examples, bounds), options, rng)
        return self._keep(networks, bounds, options, options.epochs, classes)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Present more rows once, in their order. Without `bounds`, the range grows to hold them.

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
        options = self._options()._replace(epochs=1)
        examples, classes, earlier = self._more_examples(X, y, classes, groups, sample_weight)
        if len(earlier):
            networks = [widened(network, len(classes), earlier) for network in self._ensemble.networks]
            bounds, passes = self.bounds_, self._ensemble.passes
            if is_auto(self.vigilance):
                options = options._replace(vigilance=self.vigilance_)
            if self.bounds is None:
                bounds = grown_bounds(self.bounds_, examples, networks[0].votes.sum(axis=0) / max(passes, 1))
                networks = [rescaled(network, self.bounds_, bounds) for network in networks]
        else:
            networks = self._empty_networks(1, len(classes))
            bounds, passes = self._checked_bounds(examples), 1
        networks = train(networks, CodedRows(examples, bounds), options, None)
        return self._keep(networks, bounds, options, passes, classes)

    @property
    def weights_(self) -> list[Floats]:
        return [nodes.weights for nodes in self._ensemble.networks]

    @property
    def node_labels_(self) -> list[Array]:
        return [self.classes_[nodes.votes.argmax(axis=1)] for nodes in self._ensemble.networks]

    @property
    def n_nodes_(self) -> list[int]:
        return [len(nodes.weights) for nodes in self._ensemble.networks]

    @property
    def bounds_(self) -> Floats:
        return self._ensemble.bounds

    def _checked_bounds(self, examples: Examples) -> Floats:
        integer(self.n_features_in_, "the number of features", 1, MAX_FEATURES)
        if self.bounds is None:
            return feature_ranges(examples)
        try:
            low, high = (np.broadcast_to(np.asarray(end, float), self.n_features_in_) for end in self.bounds)
        except (TypeError, ValueError):
            raise ValueError("bounds must be (low, high), each a number or one for each feature") from None
        if not (np.isfinite([low, high]).all() and (low < high).all()):
            raise ValueError("bounds must be finite, with low below high")
        return np.array([low, high])

    def _options(self) -> Options:
        if self.class_weight is not None and self.on_mismatch != "count":
            raise ValueError(
                "class_weight needs on_mismatch='count': under the other rules a node has one label"
            )
        return Options(
            vigilance=_USUAL_VIGILANCE
            if is_auto(self.vigilance)
            else number(self.vigilance, "vigilance", 0, 1),
            rate=number(self.learning_rate, "learning_rate", 0, 1),
            choice=number(self.choice, "choice", 1e-300, 1e100),
            on_mismatch=choice(self.on_mismatch, "on_mismatch", MISMATCH_RULES),
            epochs=_USUAL_EPOCHS if is_auto(self.epochs) else integer(self.epochs, "epochs"),
        )

    def _empty_networks(self, automatic: int, classes: int) -> list[Network]:
        count = (
            automatic if is_auto(self.n_networks) else integer(self.n_networks, "n_networks", 1, MAX_NETWORKS)
        )
        return [empty_network(self.n_features_in_, classes)] * count

    def _keep(
        self, networks: list[Network], bounds: Floats, options: Options, passes: int, classes: Array
    ) -> Self:
        factors = class_factors(self.class_weight, classes, networks[0].votes.sum(axis=0))
        ensemble = Ensemble(
            networks, bounds, options.choice, passes if self.on_mismatch == "count" else 0, factors
        )
        self.__dict__.update(_ensemble=ensemble, vigilance_=options.vigilance, classes_=classes)
        return self

    def _probabilities(self, X: Floats) -> Floats:
        return self._ensemble.probabilities(X)

    def _state(self) -> dict[str, Any]:
        ensemble = self._ensemble
        return super()._state() | {
            "networks": [network._asdict() for network in ensemble.networks],
            "bounds": ensemble.bounds,
            "choice": ensemble.choice,
            "passes": ensemble.passes,
            "class_weights": None if self.class_weight is None else ensemble.class_factors,
            "vigilance": self.vigilance_,
        }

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
        self._ensemble = Ensemble(
            networks,
            bounds=state.array("bounds", (2, self.n_features_in_)),
            choice=float(state.array("choice", (), low=1e-300, high=1e100)),
            passes=int(state.array("passes", (), low=0, integer=True)),
            class_factors=self._saved_class_factors(state),
        )
        self.vigilance_ = number(
            state.value("vigilance") if "vigilance" in state else self.vigilance, "vigilance", 0, 1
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
