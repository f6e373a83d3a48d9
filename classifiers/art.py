"""CategoryART (Weenink & Pols): Fuzzy ART whose nodes carry class labels."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from classifiers.base import Classifier, over_tiles, run_each
from classifiers.inputs import flag, generator, tame_columns
from classifiers.storage import State
from lpcore.checks import Array, Floats, choice, integer, number
from lpcore.kernels.learn.fuzzy_art import (
    COUNT,
    RELABEL,
    SKIP,
    TRACK,
    complement_code,
    learn,
    set_nodes,
    winners,
)
from lpcore.kernels.learn.vigilance import GROUP
from lpcore.kernels.simd.vector import LANES, aligned, padded

MAX_NETWORKS = 1000
MAX_FEATURES = 2**13
_RULES = {"count": COUNT, "skip": SKIP, "relabel": RELABEL, "track": TRACK}
# Comparisons of a weight with an input in one turn of a network: a few hundredths of a second.
_TURN = 2**29
_MOST_MARK_BYTES = 2**27


class Nodes(NamedTuple):
    weights: Floats  # (nodes, 2 * features)
    votes: Array  # (nodes, classes)


class Rule(NamedTuple):
    needed: float
    rate: float
    choice: float
    on_mismatch: int


def _least_overlap(vigilance: float, features: int) -> float:
    """The smallest number whose quotient by `features`, as it is rounded, reaches the vigilance."""
    overlap = vigilance * features * (1 - 1e-15)
    while overlap / features < vigilance:
        overlap = math.nextafter(overlap, math.inf)
    return overlap


def _norms(weights: Floats, choice: float) -> Floats:
    return choice + np.cumsum(weights, axis=1)[:, -1]  # left to right, as the kernel sums


class _Learner:
    """One network in training. It works in short turns, so that several share threads and Ctrl-C is heard."""

    def __init__(
        self,
        nodes: Nodes,
        coded: Floats,
        rough_rows: Array,
        labels: Array,
        rule: Rule,
        epochs: int,
        rng: np.random.Generator | None,
    ) -> None:
        self.coded, self.labels, self.rule, self.epochs, self.rng = coded, labels, rule, epochs, rng
        self.rough_rows = rough_rows
        self.queue, self.count = labels[:0], len(nodes.weights)
        self.failed = np.zeros((len(coded), 0), np.int64)
        self._make_room(nodes)

    def _make_room(self, nodes: Nodes) -> None:
        room, size = padded(max(2 * self.count, 256), GROUP), self.coded.shape[1]
        self.vectors = aligned(room // LANES, size + 1, LANES)
        self.vectors[:, :-1], self.vectors[:, -1] = 1, np.nan
        self.rough = aligned(room // GROUP, size, GROUP // 4).view(np.uint16)
        set_nodes(nodes.weights, self.rule.choice, self.vectors, self.rough)
        self.votes = np.zeros((room, nodes.votes.shape[1]), np.int64)
        self.votes[: self.count] = nodes.votes
        self.scratch = aligned(room), np.empty(room // LANES, np.int64)
        if self.count * size > 2**13:  # below this, a sweep costs less than looking marks up
            words = min(room // GROUP // 64 + 1, _MOST_MARK_BYTES // 8 // len(self.coded))
            self.failed = np.pad(self.failed, ((0, 0), (0, words - self.failed.shape[1])))

    def nodes(self) -> Nodes:
        weights = self.vectors[:, :-1].transpose(0, 2, 1).reshape(len(self.votes), -1)
        return Nodes(weights[: self.count].copy(), self.votes[: self.count].copy())

    def busy(self) -> bool:
        return bool(self.epochs or len(self.queue))

    def turn(self) -> None:
        work = 0
        while work < _TURN and self.busy():
            if not len(self.queue):
                self.epochs -= 1
                self.queue = self.rng.permutation(len(self.coded)) if self.rng else np.arange(len(self.coded))
            if self.count == len(self.votes):
                self._make_room(self.nodes())
            picks = self.queue[: max(64, _TURN // self.vectors.size)]
            done, self.count = learn(
                self.coded,
                self.rough_rows,
                self.labels,
                picks,
                *self.rule,
                self.count,
                self.vectors,
                self.rough,
                self.votes,
                self.failed,
                *self.scratch,
            )
            self.queue = self.queue[done:]
            work += (done + 64) * self.vectors.size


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

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from features X (rows, features) and labels y (rows,)."""
        epochs = integer(self.epochs, "epochs")
        X, classes, labels = self._examples(X, y)
        if self.bounds is not None:
            _check_inside(X, self._checked_bounds(X))
        return self._learn(X, classes, labels, labels[:0], epochs, flag(self.shuffle, "shuffle"))

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Present more rows once, in their order. Without `bounds`, the first call's range is kept."""
        return self._learn(*self._more_examples(X, y, classes), epochs=1, shuffle=False)

    @property
    def weights_(self) -> list[Floats]:
        return [nodes.weights for nodes in self._networks]

    @property
    def node_labels_(self) -> list[Array]:
        return [self.classes_[nodes.votes.argmax(axis=1)] for nodes in self._networks]

    @property
    def n_nodes_(self) -> list[int]:
        return [len(nodes.weights) for nodes in self._networks]

    def _checked_bounds(self, X: Floats) -> Floats:
        if self.bounds is None:
            return np.hstack([[columns.min(axis=1), columns.max(axis=1)] for _, columns in tame_columns(X)])
        try:
            low, high = (np.broadcast_to(np.asarray(end, float), X.shape[1]) for end in self.bounds)
        except (TypeError, ValueError):
            raise ValueError("bounds must be (low, high), each a number or one for each feature") from None
        if not (np.isfinite([low, high]).all() and (low < high).all()):
            raise ValueError("bounds must be finite, with low below high")
        return np.array([low, high])

    def _learn(
        self, X: Floats, classes: Array, labels: Array, earlier: Array, epochs: int, shuffle: bool
    ) -> Self:
        features = integer(X.shape[1], "the number of features", 1, MAX_FEATURES)
        rule = Rule(
            _least_overlap(number(self.vigilance, "vigilance", 0, 1), features),
            number(self.learning_rate, "learning_rate", 0, 1),
            number(self.choice, "choice", 1e-300, 1e100),
            choice(self.on_mismatch, "on_mismatch", _RULES),
        )
        count = integer(self.n_networks, "n_networks", 1, MAX_NETWORKS)
        bounds, passes = (self.bounds_, self._passes) if len(earlier) else (self._checked_bounds(X), epochs)
        empty = Nodes(np.empty((0, 2 * features)), np.empty((0, 0), np.int64))
        coded = np.empty((len(X), 2 * features))
        rough = np.empty(coded.shape, np.uint16)
        complement_code(X, _unit_scaling(bounds), coded, rough)
        networks = self._networks if len(earlier) else [empty] * count
        rngs = generator(self.random_state).spawn(len(networks)) if shuffle else [None] * len(networks)
        learners = []
        for (weights, votes), rng in zip(networks, rngs, strict=True):
            widened = np.zeros((len(votes), len(classes)), np.int64)
            widened[:, earlier] = votes
            learners.append(_Learner(Nodes(weights, widened), coded, rough, labels, rule, epochs, rng))
        while busy := [learner for learner in learners if learner.busy()]:
            run_each(_Learner.turn, busy, min(50 * coded.size * epochs, 3e7))
        networks = [learner.nodes() for learner in learners]
        self._adopt(networks, bounds, rule.choice, passes if rule.on_mismatch == COUNT else 0, classes)
        return self

    def _adopt(
        self, networks: list[Nodes], bounds: Floats, choice: float, passes: int, classes: Array
    ) -> None:
        """passes: the count that stands for one row, or 0 if nodes have one label each."""
        norms = [_norms(nodes.weights, choice) for nodes in networks]
        # One imaginary row, shared among the classes, keeps a node that saw few rows from being certain.
        shares = [nodes.votes + passes / len(classes) for nodes in networks]
        shares = [part / (part.sum(axis=1, keepdims=True) * len(networks)) for part in shares]
        self.__dict__.update(
            _networks=networks,
            _norms=norms,
            _shares=shares,
            _choice=choice,
            _passes=passes,
            bounds_=bounds,
            classes_=classes,
        )

    def _winners(self, X: Floats, network: int) -> Array:
        weights, norms, out = (
            self._networks[network].weights,
            self._norms[network],
            np.empty(len(X), np.int64),
        )
        scaling = _unit_scaling(self.bounds_)
        over_tiles(
            lambda part, tile: winners(X, part, scaling, weights, norms, tile, out),
            np.arange(len(X)),
            weights.shape[1] + 1,
            weights.size + 3 * len(weights),
        )
        return out

    def _probabilities(self, X: Floats) -> Floats:
        total = self._shares[0].take(self._winners(X, 0), axis=0)
        for network in range(1, len(self._networks)):
            total += self._shares[network].take(self._winners(X, network), axis=0)
        return total

    def _state(self) -> dict[str, Any]:
        networks = [nodes._asdict() for nodes in self._networks]
        own = {"bounds": self.bounds_, "choice": self._choice, "passes": self._passes, "networks": networks}
        return super()._state() | own

    def _restore(self, state: State) -> None:
        super()._restore(state)
        networks = []
        integer(len(state.value("networks", list)), "the number of networks", 1, MAX_NETWORKS)
        for part in map(State, state.value("networks")):
            weights = part.array("weights", (None, 2 * self.n_features_in_), low=0, high=1 + 1e-9)
            votes = part.array("votes", (len(weights), len(self.classes_)), low=0, high=2**50, integer=True)
            if not votes.any(axis=1).all():
                raise ValueError("a node has no label")
            networks.append(Nodes(weights, votes))
        self._adopt(
            networks,
            state.array("bounds", (2, self.n_features_in_)),
            float(state.array("choice", (), low=1e-300, high=1e100)),
            int(state.array("passes", (), low=0, integer=True)),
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


def _unit_scaling(bounds: Floats) -> Floats:
    """The offsets and factors that map bounds to [0, 1], and a constant feature to 0."""
    half = bounds[1] / 2 - bounds[0] / 2
    return np.array([bounds[0], np.divide(0.5, half, out=np.zeros_like(half), where=half > 1e-300)])
