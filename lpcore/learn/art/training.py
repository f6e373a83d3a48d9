"""Presenting rows to networks."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats, frozen
from lpcore.kernels.learn.art import fuzzy_art
from lpcore.kernels.learn.art.fuzzy_art import Candidates, Inputs, Nodes, Rule, complement_code, learn
from lpcore.kernels.learn.art.index import LIST_WIDTH, NO_OVERFLOW, OVERFLOW, RowTree, file_group
from lpcore.kernels.learn.art.vigilance import GROUP, coarse_scale, coarse_values
from lpcore.kernels.learn.kd_tree import sort_into_leaves
from lpcore.kernels.simd.vector import LANES, aligned, padded
from lpcore.learn.art.network import Network, choice_norms, unit_scaling
from lpcore.learn.examples import Examples
from lpcore.parallel import run_each

MAX_FEATURES = 2**13
MISMATCH_RULES = {
    "count": fuzzy_art.COUNT,
    "skip": fuzzy_art.SKIP,
    "relabel": fuzzy_art.RELABEL,
    "track": fuzzy_art.TRACK,
}
# Comparisons of a weight with an input in one turn of a network, at worst: a few hundredths of a second.
_TURN = 2**30
# The newest groups of nodes are not filed: they still pass for so many rows that a sweep is cheaper.
_YOUNG_GROUPS = 12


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


def _in_groups(rows: Array) -> Array:
    """Coarse rows as (groups, size, GROUP), padded with zeros."""
    whole = np.pad(rows, ((0, -len(rows) % GROUP), (0, 0)))
    return whole.reshape(-1, GROUP, rows.shape[1]).transpose(0, 2, 1).copy()


class CodedRows:
    """Rows mapped from their bounds to [0, 1], clipped and complement coded."""

    def __init__(self, examples: Examples, bounds: Floats) -> None:
        rows, self.features = examples.rows.shape
        exact, coarse = (
            aligned(rows, padded(2 * self.features)),
            np.empty((rows, 2 * self.features), np.uint16),
        )
        weights = np.empty(0) if examples.weights is None else examples.weights
        self.inputs = Inputs(exact, coarse, coarse_scale(2 * self.features), examples.labels, weights)
        complement_code(frozen(examples.rows), unit_scaling(bounds), self.inputs)

    @cached_property
    def tree(self) -> RowTree:
        order = np.arange(len(self.inputs.exact))
        sort_into_leaves(self.inputs.exact[:, : self.features].copy(), order, GROUP)
        leaves = _in_groups(self.inputs.coarse[order])
        return RowTree(order, leaves, _in_groups(leaves.max(axis=2)))


class _Learner:
    """One network in training. It works in short turns, so that several share threads and Ctrl-C is heard."""

    def __init__(
        self, network: Network, coded: CodedRows, options: Options, rng: np.random.Generator | None
    ) -> None:
        needed = _least_overlap(options.vigilance, coded.features)
        self.rule = Rule(needed, options.rate, options.choice, options.on_mismatch)
        self.coded, self.epochs, self.rng = coded, options.epochs, rng
        self.queue, self.count = np.arange(0), len(network.weights)
        self._make_room(network, np.empty((0, LIST_WIDTH), np.int32), 0)

    def _make_room(self, network: Network, lists: Array, filed: int) -> None:
        count, size = network.weights.shape
        room = padded(max(2 * count, 256), GROUP)
        exact, norms, votes = (
            aligned(room, padded(size)),
            np.ones(room),
            np.zeros((room, network.votes.shape[1])),
        )
        exact[:count, :size], exact[count:] = network.weights, 1
        norms[:count], votes[:count] = choice_norms(network.weights, self.rule.choice), network.votes
        coarse = aligned(room // GROUP, size, GROUP // 4).view(np.uint16)
        coarse[: math.ceil(count / GROUP)] = _in_groups(coarse_values(network.weights))
        self.nodes = Nodes(exact, norms, coarse, votes, lists, filed)
        self.candidates = Candidates(np.empty(room, np.int64), np.empty(LANES, np.int64), *aligned(2, room))

    def _time_to_file(self) -> int:
        """The number of nodes at which the next group is filed."""
        overflows = self.nodes.lists[:: 1 + len(self.nodes.lists) // 256, OVERFLOW]
        if 2 * np.count_nonzero(overflows != NO_OVERFLOW) > len(overflows):
            return self.count + GROUP  # so many nodes pass that most rows sweep them anyway; ask again later
        return GROUP * (self.nodes.filed + 1 + _YOUNG_GROUPS)

    def _file_next_group(self) -> None:
        nodes = self.nodes
        if not nodes.filed:
            nodes = nodes._replace(
                lists=aligned(len(self.coded.inputs.exact), LIST_WIDTH // 2).view(np.int32)
            )
            nodes.lists[:, OVERFLOW] = NO_OVERFLOW
        first, needed = nodes.filed * GROUP, int(self.rule.needed * self.coded.inputs.scale)
        file_group(
            nodes.coarse[nodes.filed].T.copy(),
            first,
            needed,
            self.coded.tree,
            nodes.lists,
            np.empty((2, GROUP**2), np.int64),
        )
        self.nodes = nodes._replace(filed=nodes.filed + 1)

    def network(self) -> Network:
        weights = self.nodes.exact[: self.count, : 2 * self.coded.features]
        return Network(weights.copy(), self.nodes.votes[: self.count].copy())

    def busy(self) -> bool:
        return bool(self.epochs or len(self.queue))

    def turn(self) -> None:
        work, inputs = 0, self.coded.inputs
        while work < _TURN and self.busy():
            time_to_file = self._time_to_file()
            if self.count >= time_to_file:
                self._file_next_group()
                work += GROUP * inputs.coarse.size
                continue
            if self.count == len(self.nodes.votes):
                self._make_room(self.network(), self.nodes.lists, self.nodes.filed)
            if not len(self.queue):
                self.epochs -= 1
                rows = len(inputs.exact)
                self.queue = self.rng.permutation(rows) if self.rng else np.arange(rows)
            row_work, most = (
                (self.count + 256) * inputs.coarse.shape[1],
                min(time_to_file, len(self.nodes.votes)),
            )
            picks = self.queue[: max(64, _TURN // row_work)]
            done, self.count = learn(inputs, picks, self.rule, self.nodes, self.count, most, self.candidates)
            self.queue = self.queue[done:]
            work += (done + 64) * row_work


def empty_network(features: int, classes: int) -> Network:
    return Network(np.empty((0, 2 * features)), np.empty((0, classes)))


def train(
    networks: list[Network], coded: CodedRows, options: Options, rng: np.random.Generator | None
) -> list[Network]:
    """The networks after more epochs: each in random orders of its own, or without rng in the rows' order."""
    rngs = rng.spawn(len(networks)) if rng else [None] * len(networks)
    learners = [_Learner(network, coded, options, own) for network, own in zip(networks, rngs, strict=True)]
    while busy := [learner for learner in learners if learner.busy()]:
        run_each(_Learner.turn, busy, min(50 * coded.inputs.coarse.size * options.epochs, 3e7))
    return [learner.network() for learner in learners]
