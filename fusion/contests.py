"""The samples of a weight search, with what each counts for, and the contests that are open among them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fusion.rules import linear
from fusion.scores import check_scores, check_weights, not_finite, piece_size, readable
from lpcore.checks import Array, Floats, choice, integer, real_array
from lpcore.kernels.simd.vector import LANES, aligned, padded
from lpcore.kernels.weights.combine import new_tile
from lpcore.kernels.weights.rivals import SCORES, find_rivals

MAX_SAMPLES = 2**31 - 1
MAX_CLASSES = 8000  # so that the smallest piece has no more duels than the grid kernel takes
MAX_CONDITIONS = 10_000


class Contests(NamedTuple):
    """A piece of the samples as lpcore.kernels.rivals describes it."""

    edges: Array
    duels: Floats
    units: Array
    certain: int


@dataclass(frozen=True)
class Condition:
    name: Any
    pieces: list[slice] | list[Array]
    total: int  # of its samples' units


def _class_indices(y: ArrayLike, samples: int, classes: int) -> Array:
    labels = real_array(y, "y (class indices)")
    if labels.shape != (samples,):
        raise ValueError(f"y must have shape ({samples},), one for each sample, not {labels.shape}")
    whole = labels.dtype.kind != "f" or (labels == np.floor(labels)).all()
    if not whole or labels.min() < 0 or labels.max() >= classes:
        raise ValueError(f"y must hold class indices from 0 to {classes - 1}, the columns of the scores")
    return labels.astype(np.intp, copy=False)


class Samples:
    """Checked input of a search.

    Sample weights become whole numbers of `unit`, so that sums are exact and the same in any order.
    """

    def __init__(
        self,
        scores: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        conditions: ArrayLike | None,
        across: str,
    ) -> None:
        self.scores = check_scores(scores)
        self.members, self.count, classes = self.scores.shape
        if not 0 < self.count <= MAX_SAMPLES:
            raise ValueError(f"the search takes 1 to {MAX_SAMPLES:,} samples, not {self.count:,}")
        integer(classes, "the number of classes in a search", 1, MAX_CLASSES)
        self.y = _class_indices(y, self.count, classes)
        self.worst = choice(across, "across", {"mean": False, "worst": True})
        self.units: Array | None = None
        self.unit = 1.0
        if isinstance(sample_weight, str):
            choice(sample_weight, "sample_weight", {"balanced": None})
            sizes = np.bincount(self.y)
            sample_weight = self.count / np.count_nonzero(sizes) / sizes[self.y]
        if sample_weight is not None:
            weights = check_weights(sample_weight, "sample_weight", self.count, "sample")
            fraction, exponent = math.frexp(weights.max())
            exponent += math.frexp(fraction * (weights / weights.max()).sum())[1] - 61
            self.units = np.rint(np.ldexp(weights, -exponent)).astype(np.int64)
            self.unit = math.ldexp(1.0, exponent)
        self.conditions = self._split(conditions)
        self.total = sum(condition.total for condition in self.conditions)
        self.full_merit = self.merit(condition.total for condition in self.conditions)[1]

    def _split(self, conditions: ArrayLike | None) -> list[Condition]:
        size = piece_size(self.scores)
        if conditions is None:
            pieces = [slice(first, min(first + size, self.count)) for first in range(0, self.count, size)]
            return [Condition(None, pieces, self.count if self.units is None else int(self.units.sum()))]
        labels = np.asarray(conditions)
        if labels.shape != (self.count,):
            raise ValueError(
                f"conditions must have shape ({self.count},), one for each sample, not {labels.shape}"
            )
        try:
            order = np.argsort(labels, kind="stable")
        except TypeError:
            raise ValueError("conditions must be all text or all numbers, with none missing") from None
        names, firsts = np.unique(labels[order], return_index=True)
        if len(names) > MAX_CONDITIONS:
            raise ValueError(f"there can be at most {MAX_CONDITIONS:,} conditions, not {len(names):,}")
        result = []
        for name, rows in zip(names.tolist(), np.split(order, firsts[1:]), strict=True):
            total = len(rows) if self.units is None else int(self.units[rows].sum())
            if not total:
                raise ValueError(f"sample_weight is zero for all samples of condition {name!r}")
            result.append(Condition(name, np.split(rows, range(size, len(rows), size)), total))
        return result

    def contests(self, piece: slice | Array) -> Contests:
        scores, start, stop = readable(self.scores, piece)
        members, _, classes = scores.shape
        size = stop - start
        y = np.zeros(padded(size), np.intp)
        y[:size] = self.y[piece]
        units = np.ones(size, np.int64) if self.units is None else self.units[piece]
        # The extra room takes whole vectors, and keeps the rows off each other's cache sets.
        edges, duels = (
            np.empty(size + 2, np.intp),
            np.empty((SCORES + 2 * members, size * classes + 3 * LANES)),
        )
        picks = np.empty(LANES * classes + 1, np.intp)
        scratch = *new_tile(members, classes), aligned(2 * members, LANES), picks
        contests, count, certain = find_rivals(scores, start, stop, y, units, *scratch, edges, duels)
        if contests < 0:
            raise not_finite()
        duels[:, count : count + LANES] = 0
        return Contests(edges[: contests + 1], duels, units, certain)

    def amounts(self, units: Array) -> Array:
        """Units as numbers of samples, or as their weight."""
        return units if self.units is None else units * self.unit

    def correct(self, weights: Floats) -> list[int]:
        """The units that `linear` gets right in each condition."""
        right = linear(self.scores, weights) == self.y
        if self.units is None:
            return [sum(int(np.count_nonzero(right[p])) for p in each.pieces) for each in self.conditions]
        return [sum(int(self.units[p] @ right[p]) for p in each.pieces) for each in self.conditions]

    def merit(self, correct: Iterable[Any]) -> tuple[Any, Any]:
        """From each condition's correct units: their sum, and what to maximise, out of `full_merit`."""
        if len(self.conditions) == 1:
            (units,) = correct
            return units, units
        total: Any = 0
        merit: Any = np.inf if self.worst else 0
        for condition, units in zip(self.conditions, correct, strict=True):
            total += units
            merit = (np.minimum if self.worst else np.add)(merit, units / condition.total)
        return total, merit
