"""Bounds, vigilance and a number of networks that suit a table."""

from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats, frozen
from lpcore.groups import group_sums
from lpcore.learn.art.network import Ensemble, unit_scaling
from lpcore.learn.art.training import CodedRows, Options, empty_network, train
from lpcore.learn.examples import Examples
from lpcore.learn.holdout import folds, sample_every_class, scorable
from lpcore.learn.scaling import wild_values

# For normal data, so many interquartile ranges beyond a quartile are ten deviations from the mean.
_CLASS_REACH = 7
# The rows after which a class's range is known.
_WELL_KNOWN = 20
# Beyond so many rows, each of a single network's boxes counts enough of them.
_LARGE_TABLE = 20_000
# If a deviation within a class is below this share of the range, the usual boxes are over three of them wide.
_STRETCHED = 1 / 32
# The mean side of the largest box, in deviations within a class: those tried, and the one if none can be.
_SIDES, _USUAL_SIDE = (1.4, 1.0, 0.7, 0.5, 0.3, 0.15), 0.7
# No deviation counts as less than this share of the range, or a feature that seldom varies would rule.
_LEAST_DEVIATION = 0.04
_SEARCH_ROWS, _SEARCH_FOLDS, _SEARCH_NETWORKS, _ENOUGH_HELD_OUT = 6000, 4, 4, 1500
_MOST_NETWORKS, _ROWS_FOR_ALL_NETWORKS = 20, 100_000
# Averaging networks gains more than further passes over one do.
TUNED_EPOCHS = 4


class Tuning(NamedTuple):
    bounds: Floats
    vigilance: float
    networks: int


def _strays(column: Floats, labels: Array) -> Array:
    """The values that are wild both in the table and in their own class. A remote class has none."""
    wild = wild_values(column[None])[0]
    for label in np.unique(labels[wild]):
        own = np.flatnonzero(labels == label)
        values = column[own]
        low, high = np.sort(values)[[len(own) // 4, -1 - len(own) // 4]]
        with np.errstate(over="ignore"):
            reach = _CLASS_REACH * (high - low)
            wild[own] &= (values < low - reach) | (values > high + reach)
    return wild


def feature_ranges(examples: Examples) -> Floats:
    """(2, features): the least and greatest value of each feature, stray ones apart."""
    columns = (column[~_strays(column, examples.labels)] for column in map(np.array, examples.rows.T))
    return np.column_stack([(column.min(), column.max()) for column in columns])


def grown_bounds(bounds: Floats, examples: Examples, seen: Floats) -> Floats:
    """Bounds that also hold more rows. seen: about how many rows of each class came before.

    A chunk may be too small to show that a value is stray. So for a class that is well known, one that lies
    outside the bounds by twice their width counts as that.
    """
    with np.errstate(over="ignore"):
        reach = np.where(bounds[1] > bounds[0], 2 * (bounds[1] - bounds[0]), np.inf)
        far = (examples.rows < bounds[0] - reach) | (examples.rows > bounds[1] + reach)
    stray = far & (seen[examples.labels] >= _WELL_KNOWN)[:, None]
    low, high = feature_ranges(examples._replace(rows=np.where(stray, bounds[0], examples.rows)))
    return np.array([np.minimum(low, bounds[0]), np.maximum(high, bounds[1])])


def _bulk_widths(examples: Examples, ranges: Floats) -> Floats:
    """The share of each range that is left without remote classes."""
    low, factor = unit_scaling(ranges)
    bulks = (column[~wild_values(column[None])[0]] for column in map(np.array, examples.rows.T))
    ends = np.column_stack([(bulk.min(), bulk.max()) for bulk in bulks])
    return np.where((ends == ranges).all(axis=0), 1, np.ptp(ends / 2 - low / 2, axis=0) * factor * 2)


def _class_deviations(examples: Examples, ranges: Floats) -> Floats:
    """Each feature's deviation within a class, as a share of its range. A constant feature gets 1."""
    low, factor = unit_scaling(ranges)
    unit = (np.clip(examples.rows, *ranges) / 2 - low / 2) * factor * 2
    sizes = np.maximum(np.bincount(examples.labels, minlength=examples.classes), 1)
    unit -= (group_sums(unit, examples.labels, examples.classes) / sizes[:, None])[examples.labels]
    return np.where(factor > 0, np.sqrt(np.mean(unit**2, axis=0)), 1)


def _even_bounds(ranges: Floats, deviations: Floats) -> tuple[Floats, float]:
    """The narrowest bounds that give all features one deviation within a class, and that deviation."""
    least = deviations.min()
    with np.errstate(over="ignore"):
        margin = (ranges[1] / 2 - ranges[0] / 2) * (deviations / least - 1)
        return np.nan_to_num(np.array([ranges[0] - margin, ranges[1] + margin])), float(least)


def _best_side(examples: Examples, bounds: Floats, deviation: float, options: Options) -> float:
    """The side with which a few networks get most held-out rows right; the widest, on a tie."""
    rng = np.random.default_rng(0)
    fold = folds(examples.labels, _SEARCH_FOLDS, examples.groups, examples.rows)
    picks = sample_every_class(np.arange(len(fold)), examples.labels, _SEARCH_ROWS, rng)
    examples, fold = examples.take(picks), fold[picks]
    usable, right, held_out = scorable(examples.labels, fold), np.zeros(len(_SIDES)), 0
    empty = [empty_network(bounds.shape[1], examples.classes)] * _SEARCH_NETWORKS
    for k in np.unique(fold[usable]):
        coded = CodedRows(examples.take(np.flatnonzero(fold != k)), bounds)
        tests = np.flatnonzero(usable & (fold == k))
        for i, side in enumerate(_SIDES):
            networks = train(empty, coded, options._replace(vigilance=max(1 - side * deviation, 0)), rng)
            ensemble = Ensemble(networks, bounds, options.choice, options.epochs, np.ones(examples.classes))
            predicted = ensemble.probabilities(frozen(examples.rows[tests])).argmax(axis=1)
            right[i] += examples.weights_of(tests) @ (predicted == examples.labels[tests])
        if (held_out := held_out + len(tests)) >= _ENOUGH_HELD_OUT:
            break
    return _SIDES[right.argmax()] if held_out else _USUAL_SIDE


def tune(examples: Examples, ranges: Floats, options: Options) -> Tuning | None:
    """Settings for the table, or None if it is large and has no remote class, so that the usual ones do.

    ranges: its `feature_ranges`. A remote class stretches them, which would put all others into one box.
    Its values are wild if it is rare, and otherwise it shows in deviations that are small beside the range.
    """
    rows, bulk_widths = len(examples.rows), _bulk_widths(examples, ranges)
    deviations = _class_deviations(examples, ranges)
    if rows > _LARGE_TABLE and bulk_widths.min() == 1 and deviations.min() > _STRETCHED:
        return None
    floors = np.maximum(_LEAST_DEVIATION * bulk_widths, 1e-9)
    bounds, deviation = _even_bounds(ranges, np.maximum(deviations, floors))
    vigilance = max(1 - _best_side(examples, bounds, deviation, options) * deviation, 0)
    return Tuning(bounds, vigilance, int(np.clip(_ROWS_FOR_ALL_NETWORKS // rows, 1, _MOST_NETWORKS)))
