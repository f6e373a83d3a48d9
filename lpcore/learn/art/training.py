"""Presenting rows to networks."""

import math
from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.kernels.learn import fuzzy_art
from lpcore.kernels.learn.fuzzy_art import Candidates, Inputs, Nodes, Rule, complement_code, learn, set_nodes
from lpcore.kernels.learn.vigilance import GROUP
from lpcore.kernels.simd.vector import LANES, aligned, padded
from lpcore.learn.art.network import Network, unit_scaling
from lpcore.learn.examples import Examples
from lpcore.parallel import run_each

MAX_FEATURES = 2**13
MISMATCH_RULES = {
    "count": fuzzy_art.COUNT,
    "skip": fuzzy_art.SKIP,
    "relabel": fuzzy_art.RELABEL,
    "track": fuzzy_art.TRACK,
}
# Comparisons of a weight with an input in one turn of a network: a few hundredths of a second.
_TURN = 2**29
_MOST_MARK_BYTES = 2**27


class Options(NamedTuple):
    vigilance: float
    rate: float
    choice: float
    on_mismatch: int  # one of MISMATCH_RULES
    epochs: int


def _least_overlap(vigilance: float, features: int) -> float:
    """The smallest number whose quotient by `features`, as it is rounded, reaches the vigilance."""
    overlap = vigilance * features * (1 - 1e-15)
    while overlap / features < vigilance:
        overlap = math.nextafter(overlap, math.inf)
    return overlap


class _Learner:
    """One network in training. It works in short turns, so that several share threads and Ctrl-C is heard."""

    def __init__(
        self, network: Network, inputs: Inputs, options: Options, rng: np.random.Generator | None
    ) -> None:
        needed = _least_overlap(options.vigilance, inputs.exact.shape[1] // 2)
        self.rule = Rule(needed, options.rate, options.choice, options.on_mismatch)
        self.inputs, self.epochs, self.rng = inputs, options.epochs, rng
        self.queue, self.count = np.arange(0), len(network.weights)
        self._make_room(network, np.zeros((len(inputs.exact), 0), np.int64))

    def _make_room(self, network: Network, failed: Array) -> None:
        room, (rows, size) = padded(max(2 * self.count, 256), GROUP), self.inputs.exact.shape
        exact = aligned(room // LANES, size + 1, LANES)
        exact[:, :-1], exact[:, -1] = 1, np.nan
        coarse = aligned(room // GROUP, size, GROUP // 4).view(np.uint16)
        votes = np.zeros((room, network.votes.shape[1]))
        votes[: self.count] = network.votes
        if self.count * size > 2**13:  # below this, a sweep costs less than looking marks up
            words = min(room // GROUP // 64 + 1, _MOST_MARK_BYTES // 8 // rows)
            failed = np.pad(failed, ((0, 0), (0, words - failed.shape[1])))
        self.nodes = Nodes(exact, coarse, votes, failed)
        self.candidates = Candidates(aligned(room), np.empty(room // LANES, np.int64))
        set_nodes(network.weights, self.rule.choice, self.nodes)

    def network(self) -> Network:
        weights = self.nodes.exact[:, :-1].transpose(0, 2, 1).reshape(len(self.nodes.votes), -1)
        return Network(weights[: self.count].copy(), self.nodes.votes[: self.count].copy())

    def busy(self) -> bool:
        return bool(self.epochs or len(self.queue))

    def turn(self) -> None:
        work, rows = 0, len(self.inputs.exact)
        while work < _TURN and self.busy():
            if not len(self.queue):
                self.epochs -= 1
                self.queue = self.rng.permutation(rows) if self.rng else np.arange(rows)
            if self.count == len(self.nodes.votes):
                self._make_room(self.network(), self.nodes.failed)
            picks = self.queue[: max(64, _TURN // self.nodes.exact.size)]
            done, self.count = learn(self.inputs, picks, self.rule, self.nodes, self.count, self.candidates)
            self.queue = self.queue[done:]
            work += (done + 64) * self.nodes.exact.size


def code_inputs(examples: Examples, bounds: Floats) -> Inputs:
    """The rows mapped from their bounds to [0, 1], clipped and complement coded."""
    X, weights = examples.rows, np.empty(0) if examples.weights is None else examples.weights
    shape = len(X), 2 * X.shape[1]
    inputs = Inputs(np.empty(shape), np.empty(shape, np.uint16), examples.labels, weights)
    complement_code(X, unit_scaling(bounds), inputs)
    return inputs


def empty_network(features: int, classes: int) -> Network:
    return Network(np.empty((0, 2 * features)), np.empty((0, classes)))


def train(
    networks: list[Network], inputs: Inputs, options: Options, rng: np.random.Generator | None
) -> list[Network]:
    """The networks after more epochs: each in random orders of its own, or without rng in the rows' order."""
    rngs = rng.spawn(len(networks)) if rng else [None] * len(networks)
    learners = [_Learner(network, inputs, options, own) for network, own in zip(networks, rngs, strict=True)]
    while busy := [learner for learner in learners if learner.busy()]:
        run_each(_Learner.turn, busy, min(50 * inputs.exact.size * options.epochs, 3e7))
    return [learner.network() for learner in learners]
