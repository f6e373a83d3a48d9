"""Choosing the PNN's spread on held-out rows."""

from typing import Any

import numpy as np

from lpcore.checks import Array, Floats, frozen
from lpcore.kernels.learn.parzen import TILES
from lpcore.kernels.learn.parzen_ladder import held_out_sums
from lpcore.kernels.learn.radial import BLOCK
from lpcore.learn.holdout import sample, scorable
from lpcore.learn.pnn.patterns import class_blocks, unboxed
from lpcore.learn.scaling import per_spread, scaled, typical_radius
from lpcore.learn.tiling import over_tiles

RUNGS = 14


def ladder_losses(X: Floats, labels: Array, groups: Array, scaling: Floats) -> Floats:
    """The log loss of rows classified by the other groups, as the spread falls from 1 by roots of two."""
    order, edges, blocks = class_blocks(labels)
    X, labels, groups, classes = frozen(X[order]), labels[order], groups[order], len(edges) - 1
    patterns = unboxed(scaled(X, scaling), scaling, blocks)

    def work(part: Array, tile: Floats) -> Floats:
        sums = np.empty((len(part), RUNGS, classes))
        held_out_sums(X, part, patterns, groups, RUNGS, tile, sums.reshape(len(part), -1))
        right = sums[np.arange(len(part)), :, labels[part]] / sums.sum(axis=2)
        return -np.log(right + 1e-3 / classes)  # the floor keeps a wrong label or two from setting the spread

    picks = sample(
        np.flatnonzero(scorable(labels, groups)),
        int(np.clip(4e7 / len(X), 1024, 4096)),
        np.random.default_rng(0),
    )
    lines = BLOCK + TILES * (X.shape[1] + 2 + RUNGS * classes)
    return np.vstack(over_tiles(work, picks, lines, len(X) * (X.shape[1] + 60), TILES)).mean(axis=0)


def choose_spread(X: Floats, labels: Array, groups: Array, scaling: Floats) -> float:
    widest = 1.5 * typical_radius(X, scaling)
    if scorable(labels, groups).mean() < 0.5:
        groups = np.arange(len(X))
    if not scorable(labels, groups).any():  # one row for each class
        return widest / 4
    losses = ladder_losses(X, labels, groups, per_spread(scaling, widest))
    if losses.argmin() == RUNGS - 1 and losses[-1] > 0.01:  # the classes' pattern is finer still
        lower = ladder_losses(X, labels, groups, per_spread(scaling, widest * 2 ** (-RUNGS / 2)))
        losses = np.append(losses, lower)
    # Separable classes gain ever less from an ever narrower spread.
    rung: Any = np.argmax(losses <= losses.min() + 1e-4)
    if 0 < rung < len(losses) - 1 and losses[rung + 1] > losses[rung]:
        wider, best, narrower = losses[rung - 1 : rung + 2]
        rung += (wider - narrower) / (wider - 2 * best + narrower) / 2  # the foot of the parabola
    return float(widest * 2 ** (-rung / 2))
