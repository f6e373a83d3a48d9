"""The samples of a weight search: their scores, true classes, weights and conditions."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lpcore.checks import Array, Floats, integer, real_array
from lpcore.kernels.simd.vector import LANES, padded
from lpcore.kernels.weights import competitors
from lpcore.weights.rules import highest_sum
from lpcore.weights.scores import Scores, Selection, check_weights, not_finite, size_of

MAX_SAMPLES = 2**31 - 1
MAX_CLASSES = 8000  # so that the smallest piece has no more pairs than the grid kernel takes
MAX_CONDITIONS = 10_000

_TOTAL_UNITS_BITS = 61  # all samples' units together stay within an int64
_POOLED_UNITS = 2.0**48  # of each condition


class Condition(NamedTuple):
    """The samples of one test condition, such as a signal-to-noise ratio."""

    name: Any  # None if the search has no conditions
    samples: Selection
    total: int  # of their units


class OpenSamples(NamedTuple):
    """A piece of the samples, without those that are right or wrong at all weights."""

    pairs: competitors.Pairs
    units: Array  # (samples of the piece,)
    always_right: int  # their summed units


class Labelled(NamedTuple):
    """Scores with their true classes: all that a count needs.

    Sample weights are held as whole numbers of *units*, so that sums are exact and the same in any order.
    """

    scores: Scores
    y: Array  # (samples,) class indices
    units: Array | None  # (samples,) None if each sample is one unit

    def of_samples(self, samples: Selection) -> "Labelled":
        units = None if self.units is None else self.units[samples]
        return Labelled(self.scores.of_samples(samples), self.y[samples], units)

    def units_of(self, samples: Selection) -> Array:
        return np.ones(size_of(samples), np.int64) if self.units is None else self.units[samples]

    def open_samples(self, piece: Selection) -> OpenSamples:
        members, classes, size = self.scores.members, self.scores.classes, size_of(piece)
        y, units = np.zeros(padded(size), np.intp), self.units_of(piece)
        y[:size] = self.y[piece]
        scratch, pairs = (
            competitors.new_scratch(members, classes),
            competitors.new_pairs(members, size, classes),
        )
        count, always_right = competitors.find_competitors(
            *self.scores.window(piece), y, units, scratch, pairs
        )
        if count < 0:
            raise not_finite()
        # Kernels read whole vectors, and what an empty array holds could be slow to compute with.
        spare = slice(pairs.starts[count], pairs.starts[count] + LANES)
        pairs.own[:, spare] = pairs.other[:, spare] = pairs.loses_ties[spare] = 0
        return OpenSamples(pairs._replace(starts=pairs.starts[: count + 1]), units, always_right)


class Pooled(NamedTuple):
    """The samples of all conditions together, in units that give each condition the same total."""

    data: Labelled
    merit_of_unit: float  # units that are right, times this, are never less than the merit


@dataclass(frozen=True)
class Samples:
    """The checked input of a search, and what it maximises.

    That is the *merit*: the units that are right or, with several conditions, the sum or the lowest of the
    conditions' accuracies.
    """

    data: Labelled
    unit: float  # the sample weight that one unit stands for
    conditions: list[Condition]
    worst: bool  # whether the lowest accuracy counts, and not the mean

    @property
    def members(self) -> int:
        return self.data.scores.members

    @property
    def count(self) -> int:
        return self.data.scores.samples

    @property
    def full_merit(self) -> float:
        """The merit if every sample is right."""
        return self.merit(condition.total for condition in self.conditions)[1]

    @cached_property
    def condition_indices(self) -> Array:
        indices = np.empty(self.count, np.intp)
        for index, condition in enumerate(self.conditions):
            indices[condition.samples] = index
        return indices

    @cached_property
    def pooled(self) -> Pooled:
        if len(self.conditions) == 1:
            return Pooled(self.data, 1)
        totals = np.array([condition.total for condition in self.conditions])[self.condition_indices]
        shares = self.data.units_of(slice(0, self.count)) / totals
        data = self.data._replace(units=np.ceil(shares * _POOLED_UNITS).astype(np.int64))
        # The worst condition is no better than their mean.
        return Pooled(data, (1 + 1e-9) / _POOLED_UNITS / (len(self.conditions) if self.worst else 1))

    def of_members(self, members: Iterable[int]) -> "Samples":
        return replace(self, data=self.data._replace(scores=self.data.scores.of_members(members)))

    def amounts(self, units: Array) -> Array:
        """Units as numbers of samples, or as their weight."""
        return units if self.data.units is None else units * self.unit

    def units_by_condition(self, chosen: Array) -> list[int]:
        """The units of the samples that a mask (samples,) chooses, in each condition."""
        if self.data.units is None:
            return [int(np.count_nonzero(chosen[each.samples])) for each in self.conditions]
        return [int(self.data.units[each.samples] @ chosen[each.samples]) for each in self.conditions]

    def correct(self, weights: Floats) -> list[int]:
        """The units that linear fusion gets right in each condition."""
        return self.units_by_condition(highest_sum(self.data.scores, weights) == self.data.y)

    def merit(self, correct: Iterable[Any]) -> tuple[Any, Any]:
        """The sum of the conditions' correct units, and their merit. Each may be a number or an array."""
        if len(self.conditions) == 1:
            (units,) = correct
            return units, units
        total: Any = 0
        merit: Any = np.inf if self.worst else 0
        for condition, units in zip(self.conditions, correct, strict=True):
            total += units
            accuracy = units / condition.total
            merit = np.minimum(merit, accuracy) if self.worst else merit + accuracy
        return total, merit


def _class_indices(y: ArrayLike, samples: int, classes: int) -> Array:
    labels = real_array(y, "y (class indices)")
    if labels.shape != (samples,):
        raise ValueError(f"y must have shape ({samples},), one for each sample, not {labels.shape}")
    whole = labels.dtype.kind != "f" or (labels == np.floor(labels)).all()
    if not whole or labels.min() < 0 or labels.max() >= classes:
        raise ValueError(f"y must hold class indices from 0 to {classes - 1}, the columns of the scores")
    return labels.astype(np.intp, copy=False)


def _by_condition(conditions: ArrayLike | None, count: int) -> dict[Any, Selection]:
    if conditions is None:
        return {None: slice(0, count)}
    labels = np.asarray(conditions)
    if labels.shape != (count,):
        raise ValueError(f"conditions must have shape ({count},), one for each sample, not {labels.shape}")
    try:
        order = np.argsort(labels, kind="stable")
    except TypeError:
        raise ValueError("conditions must be all text or all numbers, with none missing") from None
    names, firsts = np.unique(labels[order], return_index=True)
    if len(names) > MAX_CONDITIONS:
        raise ValueError(f"there can be at most {MAX_CONDITIONS:,} conditions, not {len(names):,}")
    return dict(zip(names.tolist(), np.split(order, firsts[1:]), strict=True))


def _balanced(weights: Floats, y: Array) -> Floats:
    """The weights, rescaled so that every class has the same share of their sum."""
    totals = np.bincount(y, weights)
    if not totals.any():
        return weights
    return weights / np.where(totals > 0, totals, 1)[y] * (totals.sum() / np.count_nonzero(totals))


def _as_units(weights: Floats) -> tuple[Array, float]:
    """The weights as whole numbers of the smallest unit, a power of two, that lets their sum fit."""
    fraction, exponent = math.frexp(weights.max())  # taken apart, because the sum itself could overflow
    exponent += math.frexp(fraction * (weights / weights.max()).sum())[1] - _TOTAL_UNITS_BITS
    return np.rint(np.ldexp(weights, -exponent)).astype(np.int64), math.ldexp(1.0, exponent)


def check_samples(
    scores: Scores,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    conditions: ArrayLike | None,
    worst: bool,
    balanced: bool,
) -> Samples:
    count = scores.samples
    if not 0 < count <= MAX_SAMPLES:
        raise ValueError(f"the search takes 1 to {MAX_SAMPLES:,} samples, not {count:,}")
    integer(scores.classes, "the number of classes in a search", 1, MAX_CLASSES)
    labels, by_condition = _class_indices(y, count, scores.classes), _by_condition(conditions, count)

    weights = None
    if isinstance(sample_weight, str):
        if sample_weight != "balanced":
            raise ValueError(f"sample_weight must be an array or 'balanced', not {sample_weight!r}")
        weights = _balanced(np.ones(count), labels)
    elif sample_weight is not None:
        weights = check_weights(sample_weight, "sample_weight", count, "sample")
    if balanced:
        weights = np.ones(count) if weights is None else weights.copy()
        for samples in by_condition.values():
            weights[samples] = _balanced(weights[samples], labels[samples])
    units, unit = (None, 1.0) if weights is None else _as_units(weights)

    checked = []
    for name, samples in by_condition.items():
        total = size_of(samples) if units is None else int(units[samples].sum())
        if not total:
            raise ValueError(f"sample_weight is zero for all samples of condition {name!r}")
        checked.append(Condition(name, samples, total))
    return Samples(Labelled(scores, labels, units), unit, checked, worst)
