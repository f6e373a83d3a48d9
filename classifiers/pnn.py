"""The probabilistic neural network (Specht 1990): a Gaussian unit on every training row."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from classifiers.base import Classifier, over_tiles, run_each
from classifiers.inputs import checkable, column_scaling, encode_groups, sample, wants_scaling
from classifiers.storage import State
from classifiers.units import given_spread, per_spread, scaled, typical_radius, unit_matrix
from lpcore.checks import Array, Floats, frozen, integer, number
from lpcore.kernels.learn.kd_tree import sort_into_leaves
from lpcore.kernels.learn.parzen import GROUP, class_sums, held_out_sums
from lpcore.kernels.learn.radial import BLOCK
from lpcore.kernels.simd.tiles import TILE

# With more features than this, bounding boxes rule out too little to pay for themselves.
_MOST_BOXED_FEATURES = 8
_SORTED_TOGETHER = 2**19
_RUNGS = 14


def _sort_runs(points: Floats, order: Array, edges: Array, leaf: int) -> None:
    """Bring neighbours together between each two edges, in points and order alike."""
    runs = [
        slice(start, min(start + _SORTED_TOGETHER, stop))
        for first, stop in pairwise(edges)
        for start in range(first, stop, _SORTED_TOGETHER)
    ]
    run_each(lambda run: sort_into_leaves(points[run], order[run], leaf), runs, 150 * len(points) / len(runs))


def _by_class(labels: Array) -> tuple[Array, Array, Array]:
    """The order that sorts rows by class, the classes' edges, and (start, stop, class) of each block."""
    edges = np.concatenate([[0], np.cumsum(np.bincount(labels))])
    starts = np.concatenate([np.arange(edges[c], edges[c + 1], BLOCK) for c in range(len(edges) - 1)])
    order = np.argsort(labels.astype(np.int16), kind="stable")
    return order, edges, np.column_stack([starts, np.append(starts[1:], len(labels)), labels[order[starts]]])


def _ladder_losses(X: Floats, labels: Array, groups: Array, scaling: Floats) -> Floats:
    """The log loss of rows classified by the other groups, as the spread falls from 1 by roots of two."""
    order, edges, blocks = _by_class(labels)
    X, labels, groups, classes = frozen(X[order]), labels[order], groups[order], len(edges) - 1
    units = unit_matrix(scaled(X, scaling))

    def work(part: Array, tile: Floats) -> Floats:
        sums = np.empty((len(part), _RUNGS, classes))
        held_out_sums(X, part, scaling, units, blocks, groups, _RUNGS, tile, sums.reshape(len(part), -1))
        right = sums[np.arange(len(part)), :, labels[part]] / sums.sum(axis=2)
        return -np.log(right + 1e-3 / classes)  # the floor keeps a wrong label or two from setting the spread

    picks = sample(
        np.flatnonzero(checkable(labels, groups)),
        int(np.clip(4e7 / len(X), 1024, 4096)),
        np.random.default_rng(0),
    )
    lines = BLOCK + GROUP * (X.shape[1] + 2 + _RUNGS * classes)
    return np.vstack(over_tiles(work, picks, lines, len(X) * (X.shape[1] + 60), GROUP)).mean(axis=0)


def _choose_spread(X: Floats, labels: Array, groups: Array, scaling: Floats) -> float:
    widest = 1.5 * typical_radius(X, scaling)
    if checkable(labels, groups).mean() < 0.5:
        groups = np.arange(len(X))
    if not checkable(labels, groups).any():  # one row for each class
        return widest / 4
    losses = _ladder_losses(X, labels, groups, per_spread(scaling, widest))
    if losses.argmin() == _RUNGS - 1 and losses[-1] > 0.01:  # the classes' pattern is finer still
        lower = _ladder_losses(X, labels, groups, per_spread(scaling, widest * 2 ** (-_RUNGS / 2)))
        losses = np.append(losses, lower)
    # Separable classes gain ever less from an ever narrower spread.
    rung: Any = np.argmax(losses <= losses.min() + 1e-4)
    if 0 < rung < len(losses) - 1 and losses[rung + 1] > losses[rung]:
        wider, best, narrower = losses[rung - 1 : rung + 2]
        rung += (wider - narrower) / (wider - 2 * best + narrower) / 2  # the foot of the parabola
    return float(widest * 2 ** (-rung / 2))


class Index(NamedTuple):
    """The patterns laid out for `class_sums`."""

    scaling: Floats
    spread: float
    units: Floats
    blocks: Array
    boxes: Floats
    floors: Floats


def _index(X: Floats, labels: Array, scaling: Floats, spread: float) -> Index:
    order, edges, blocks = _by_class(labels)
    points, starts = scaled(X[order], per_spread(scaling, spread)), blocks[:, 0]
    boxes, floors = np.empty((len(blocks), 0, 2)), np.empty((0, X.shape[1] + 1))
    if X.shape[1] > _MOST_BOXED_FEATURES:
        return Index(scaling, spread, unit_matrix(points), blocks, boxes, floors)
    _sort_runs(points, order, edges, BLOCK)
    units, sizes = unit_matrix(points), blocks[:, 1] - starts
    boxes = np.dstack([np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)])
    # By Jensen's inequality, a block's sum is at least its size times 2 ** (its mean exponent).
    floors = np.add.reduceat(units, starts) / sizes[:, None]
    floors[:, -1] += np.log2(sizes)
    return Index(scaling, spread, units, blocks, boxes, floors)


@dataclass
class Patterns:
    """The training rows. They are indexed when first needed, and not after each chunk of `partial_fit`."""

    rows: Floats
    labels: Array
    groups: Array  # indices into group_names; a row without a group has a negative number of its own
    group_names: Array
    spread: float | None
    standardize: bool

    def thin(self, most: int) -> None:
        some = sample(np.arange(len(self.rows)), most, np.random.default_rng(0))
        kept = np.union1d(some, np.unique(self.labels, return_index=True)[1])
        self.rows, self.labels, self.groups = self.rows[kept], self.labels[kept], self.groups[kept]

    @cached_property
    def index(self) -> Index:
        scaling = column_scaling(self.rows, self.standardize)
        spread = self.spread or _choose_spread(self.rows, self.labels, self.groups, scaling)
        return _index(self.rows, self.labels, scaling, spread)


class PNN(Classifier, kind="classifiers.PNN"):
    """Scores each class by the sum over its training rows of 2 ** -(distance / spread) ** 2.

    spread: the distance at which a unit falls to a half, or "auto" for the one of least log loss on held-out
        groups (single rows, if there are no groups).
    scale: whether to standardise the features. "auto" does so only if the spread is chosen too, so a given
        spread is in the input's units.
    tolerance: far training rows are skipped if together they cannot move a probability by this much.
    max_patterns: `fit` keeps so many random rows, and one of each class, which bounds the time for a query.

    Fitted: `spread_`, in standard deviations if the features are standardised.
    """

    def __init__(
        self,
        spread: float | str = "auto",
        scale: bool | str = "auto",
        tolerance: float = 5e-10,
        max_patterns: int | None = None,
    ) -> None:
        self.spread = spread
        self.scale = scale
        self.tolerance = tolerance
        self.max_patterns = max_patterns

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from features X (rows, features), labels y (rows,) and groups (rows,), such as speakers."""
        X, classes, labels = self._examples(X, y)
        self._patterns = self._new_patterns(X.copy(), labels, groups)
        if self.max_patterns is not None:
            self._patterns.thin(integer(self.max_patterns, "max_patterns"))
        self._patterns.index  # noqa: B018 (built here, so that the first prediction is as quick as the rest)
        self.classes_ = classes
        return self

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Add rows; the result is that of `fit` on all of them. New classes may come in any call."""
        if self.max_patterns is not None:
            raise ValueError("partial_fit keeps every row, so max_patterns must be None")
        X, classes, labels, earlier = self._more_examples(X, y, classes)
        new = self._new_patterns(X.copy(), labels, groups)
        if len(earlier):
            old = self._patterns
            names = np.union1d(old.group_names, new.group_names)
            codes = [
                np.append(np.searchsorted(names, part.group_names), -1)[np.maximum(part.groups, -1)]
                for part in (old, new)
            ]
            new.groups, new.group_names = np.concatenate(codes), names
            new.groups = np.where(new.groups < 0, -1 - np.arange(len(new.groups)), new.groups)
            new.rows, new.labels = np.vstack([old.rows, X]), np.concatenate([earlier[old.labels], labels])
        self.__dict__.update(_patterns=new, classes_=classes)
        return self

    @property
    def spread_(self) -> float:
        return self._patterns.index.spread

    def _new_patterns(self, X: Floats, labels: Array, groups: ArrayLike | None) -> Patterns:
        number(self.tolerance, "tolerance", 0, 0.1)
        spread = given_spread(self.spread)
        names, codes = (
            (np.array([], str), -1 - np.arange(len(X))) if groups is None else encode_groups(groups, len(X))
        )
        return Patterns(X, labels, codes, names, spread, wants_scaling(self.scale, spread is None))

    def _probabilities(self, X: Floats) -> Floats:
        scaling, spread, units, blocks, boxes, floors = self._patterns.index
        tolerance = number(self.tolerance, "tolerance", 0, 0.1)
        margin = float(np.log2(tolerance) - np.log2(len(units))) if tolerance else -np.inf
        scaling, picks = per_spread(scaling, spread), np.arange(len(X))
        out = np.empty((len(X), len(self.classes_)))
        if boxes.size and len(X) > TILE and len(units) > 16 * BLOCK:
            with np.errstate(over="ignore", invalid="ignore"):
                _sort_runs(
                    np.nan_to_num(X * self._patterns.index.scaling[1]), picks, np.array([0, len(X)]), TILE
                )

        def work(part: Array, tile: Floats) -> None:
            class_sums(X, part, scaling, units, blocks, boxes, floors, margin, False, tile, out)
            if len(far := part[np.isnan(out[part, 0])]):
                class_sums(X, far, scaling, units, blocks, boxes, floors, margin, True, tile, out)

        lines = BLOCK + GROUP * (X.shape[1] + 2 + out.shape[1])
        over_tiles(work, picks, lines, len(units) * (X.shape[1] + 14) / 2, GROUP)
        return out

    def _state(self) -> dict[str, Any]:
        patterns = self._patterns
        return super()._state() | {
            "patterns": patterns.rows,
            "labels": patterns.labels,
            "groups": patterns.groups,
            "group_names": patterns.group_names,
            "scaling": patterns.index.scaling,
            "spread": patterns.index.spread,
        }

    def _restore(self, state: State) -> None:
        super()._restore(state)
        rows = state.array("patterns", (None, self.n_features_in_))
        labels = state.array("labels", (len(rows),), low=0, high=len(self.classes_) - 1, integer=True)
        self._patterns = patterns = self._new_patterns(rows, labels, None)
        patterns.group_names = names = state.value("group_names", np.ndarray)
        if names.ndim != 1 or not all(isinstance(name, str) for name in names):
            raise ValueError("'group_names' must be text")
        patterns.groups = state.array("groups", (len(rows),), high=len(names) - 1, integer=True)
        scaling = state.array("scaling", (2, self.n_features_in_))
        patterns.index = _index(rows, labels, scaling, float(state.array("spread", (), low=1e-300)))
