"""Choosing the PNN's spread on held-out rows."""

from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats, frozen
from lpcore.kernels.learn.parzen import TILES
from lpcore.kernels.learn.parzen_ladder import Neighbourhoods, held_out_sums
from lpcore.kernels.learn.radial import BLOCK
from lpcore.learn.examples import Examples
from lpcore.learn.holdout import RUN, positions, sample_every_class, scorable
from lpcore.learn.pnn.patterns import class_blocks, unboxed
from lpcore.learn.scaling import per_spread, scaled, typical_radius
from lpcore.learn.tiling import over_tiles, read_only

RUNGS = 14
# Without groups, a row is classified without its neighbours: at most this share of the rows on either side.
_LONGEST_REACH = 0.15
# The spread of least loss is overruled if another is more accurate by a gap and so many standard errors,
# where a narrower one, which is surer of itself, has more to prove;
_WIDER_GAP, _NARROWER_GAP, _STANDARD_ERRORS = 0.01, 0.03, 1.5
# or if it is behind and gives one class this share of all rows too many.
_LOPSIDED = 0.2
# Behind is more than this below the best accuracy.
_AS_ACCURATE = 0.015
# Held-out runs show no skill if their least loss is above this share of that of guessing by the priors.
# The spread may then narrow for as long as their loss stays within this multiple of the least.
_NO_SKILL, _BEARABLE_LOSS = 0.9, 1.25


class Ladder(NamedTuple):
    """Held-out rows (rows, rungs), as the spread falls from 1 by roots of two."""

    losses: Floats
    predicted: Array


def _neighbourhoods(examples: Examples) -> Neighbourhoods:
    groups, labels = examples.groups, examples.labels
    if groups is not None and scorable(labels, groups).mean() >= 0.5:
        return Neighbourhoods(groups.astype(float), 0.0)
    reach = min(_LONGEST_REACH, RUN / 2 * np.count_nonzero(np.bincount(labels)) / len(labels))
    return Neighbourhoods(positions(labels, examples.rows), float(reach))


def score_ladder(examples: Examples, near: Neighbourhoods, picks: Array, scaling: Floats) -> Ladder:
    """Classify each picked row by the rows outside its neighbourhood."""
    order, _, blocks = class_blocks(examples.labels)
    X, labels, classes = frozen(examples.rows[order]), examples.labels[order], examples.classes
    weights, near = examples.normalized().weights_of(order), near._replace(places=near.places[order])
    patterns = read_only(unboxed(scaled(X, scaling), np.zeros(len(X)), scaling, blocks))
    moved_to = np.empty_like(order)
    moved_to[order] = np.arange(len(order))

    def work(part: Array, tile: Floats) -> Ladder:
        sums = np.empty((len(part), RUNGS, classes))
        held_out_sums(X, part, patterns, weights, near, tile, sums)
        share = sums[np.arange(len(part)), :, labels[part]] / sums.sum(axis=2)
        # The floor keeps a wrong label or two from setting the spread.
        return Ladder(-np.log(share + 1e-3 / classes), sums.argmax(axis=2))

    lines = BLOCK + TILES * (X.shape[1] + 2 + RUNGS * classes)
    parts = over_tiles(work, moved_to[picks], lines, len(X) * (X.shape[1] + 60), TILES)
    return Ladder(*map(np.vstack, zip(*parts, strict=True)))


def _least_loss(losses: Floats) -> float:
    """The rung of least loss, or a place between rungs."""
    # Separable classes gain ever less from an ever narrower spread, so the first that is as good will do.
    rung = int(np.argmax(losses <= losses.min() + 1e-4))
    if not (0 < rung < len(losses) - 1 and losses[rung + 1] > losses[rung]):
        return rung
    wider, best, narrower = losses[rung - 1 : rung + 2]
    return rung + (wider - narrower) / (wider - 2 * best + narrower) / 2  # the foot of the parabola


def _best_rung(ladder: Ladder, labels: Array, share: Floats, places: Floats) -> float:
    """The rung of least loss, or if that is overruled, the one of least loss among the most accurate."""
    losses, right = share @ ladder.losses, ladder.predicted == labels[:, None]
    accuracies, rung = share @ right, _least_loss(losses)
    own, best = round(rung), accuracies.argmax()
    accurate = accuracies >= accuracies[best] - _AS_ACCURATE
    if accurate[own]:
        return rung
    # The two are compared row by row. A group's rows err together, so each group is one draw.
    shortfalls, gap = right[:, best].astype(float) - right[:, own], accuracies[best] - accuracies[own]
    draws = np.bincount(np.unique(places, return_inverse=True)[1], share * (shortfalls - gap))
    least_gap = _WIDER_GAP if best < own else _NARROWER_GAP
    clearly_behind = gap > least_gap + _STANDARD_ERRORS * np.linalg.norm(draws)
    classes = max(labels.max(), ladder.predicted.max()) + 1
    given, true = np.bincount(ladder.predicted[:, own], share, classes), np.bincount(labels, share, classes)
    if clearly_behind or (given - true).max() > _LOPSIDED:
        return int(np.argmin(np.where(accurate, losses, np.inf)))
    return rung


def choose_spread(examples: Examples, scaling: Floats) -> float:
    """The spread of least held-out log loss, unless another is clearly more accurate.

    The log loss alone can prefer a spread so wide that every row gets one class, by a small margin each time.
    """
    widest, near = 1.5 * typical_radius(examples.rows, scaling), _neighbourhoods(examples)
    picks = np.flatnonzero(scorable(examples.labels, near.places))
    if not len(picks):  # one row for each class
        return widest / 4
    most = int(np.clip(4e7 / len(examples.rows), 1024, 4096))
    picks = sample_every_class(picks, examples.labels, most, np.random.default_rng(0))
    share = examples.weights_of(picks) / examples.weights_of(picks).sum()
    labels = examples.labels[picks]

    def best_rung(near: Neighbourhoods) -> tuple[float, Floats]:
        """The rung, and the loss on each."""
        ladder = score_ladder(examples, near, picks, per_spread(scaling, widest))
        losses = share @ ladder.losses
        if losses.argmin() == RUNGS - 1 and losses[-1] > 0.01:  # the classes' pattern is finer still
            lower = score_ladder(examples, near, picks, per_spread(scaling, widest * 2 ** (-RUNGS / 2)))
            ladder = Ladder(*map(np.hstack, zip(ladder, lower, strict=True)))
        return _best_rung(ladder, labels, share, near.places[picks]), share @ ladder.losses

    rung, losses = best_rung(near)
    guessing = -share @ np.log(np.bincount(labels, share)[labels])
    if near.reach and losses.min() > _NO_SKILL * guessing:
        # Nothing carries over from run to run, so the model can only serve rows like those that it has seen.
        # Single rows show which spread suits those.
        for_single_rows, _ = best_rung(Neighbourhoods(np.arange(len(near.places), dtype=float), 0.0))
        narrowest = np.flatnonzero(losses <= _BEARABLE_LOSS * abs(losses.min()))[-1]
        rung = max(rung, min(for_single_rows, narrowest))
    return float(widest * 2 ** (-rung / 2))
