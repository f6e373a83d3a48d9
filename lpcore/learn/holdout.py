"""Which rows to hold out, and samples of rows.

Rows of one source, such as a speaker, are near copies, and a model that has seen some of them looks too good
on the others. So groups are held out whole. Without groups, runs of neighbouring rows are, because tables are
mostly written source by source.
"""

import numpy as np

from lpcore.checks import Array, Floats

# The most rows of a class in one run. Longer runs would hide whole regions where a table drifts slowly.
RUN = 64
# It takes so many changes of a feature to show that the order of the rows follows it.
_FEWEST_STEPS = 16
# A sample keeps so many rows of each class, if that takes no more than a quarter of it.
_FEWEST_OF_A_CLASS = 16


def scorable(labels: Array, fold: Array) -> Array:
    """The rows whose class is also in another fold. The rest, held out, could only be got wrong."""
    some = np.zeros(labels.max() + 1, fold.dtype)
    some[labels] = fold
    return (np.bincount(labels, fold != some[labels]) > 0)[labels]


def class_order(labels: Array) -> Array:
    """The stable order that sorts rows by class. NumPy sorts 16-bit keys in linear time."""
    return np.argsort(labels.astype(np.int16) if labels.max() < 2**15 else labels, kind="stable")


def _follows_a_feature(rows: Floats, labels: Array, order: Array) -> bool:
    """Whether, within each class, some feature only rises, only falls, or creeps as along a curve.

    It creeps if no step from one row to the next is as long as its deviation within a class. From one source
    to the next it would jump, as independent values lie 1.4 deviations apart.
    """
    some = order[:: 1 + len(order) // 1024]
    values, own = rows[some].astype(float), labels[some]
    values = values / np.fmax.reduce(np.abs(values), initial=1e-300)  # so that no square overflows
    steps = np.diff(values, axis=0)[own[1:] == own[:-1]]
    rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    _, firsts, sizes = np.unique(own, return_index=True, return_counts=True)
    values -= (np.add.reduceat(values, firsts) / sizes[:, None]).repeat(sizes, axis=0)
    creeps = np.abs(steps).max(axis=0, initial=0) < values.std(axis=0)
    return bool(((creeps | (rises == 0) | (falls == 0)) & (rises + falls >= _FEWEST_STEPS)).any())


def positions(labels: Array, rows: Floats | None = None) -> Floats:
    """How far along its own class each row stands, from 0 to 1.

    In a table that is sorted by a feature or written along a curve, a run would be a region and not a source,
    so there the positions are random.
    """
    order, sizes = class_order(labels), np.bincount(labels)
    if rows is not None and _follows_a_feature(rows, labels, order):
        shuffled = np.random.default_rng(0).permutation(len(labels))
        order = shuffled[class_order(labels[shuffled])]
    rank = np.empty(len(labels))
    rank[order] = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return (rank + 0.5) / sizes[labels]


def folds(
    labels: Array,
    count: int,
    groups: Array | None = None,
    rows: Floats | None = None,
    rng: np.random.Generator | None = None,
) -> Array:
    """Deal rows into folds of about equal sizes.

    Parameters
    ----------
    labels : (rows,) class indices
    count : int
        The most folds.
    groups : (rows,) integers from 0, optional
        Groups stay whole, unless most rows' classes would then lie in one fold. In that case, and without
        groups, each class is cut into runs of neighbouring rows.
    rows : (rows, features) array, optional
        Shows whether their order follows a feature, in which case neighbours do not stay together.
    rng : Generator, optional
        Deals the groups. By default they are dealt the same way each time.

    Returns
    -------
    (rows,) ndarray
        Each row's fold, from 0. With few rows a fold may be empty.
    """
    if groups is not None:
        sizes = np.bincount(groups)
        order = (rng or np.random.default_rng(0)).permutation(len(sizes))
        middles = np.cumsum(sizes[order]) - sizes[order] / 2
        fold = np.empty(len(sizes), np.int64)
        fold[order] = np.minimum(middles * count / len(labels), count - 1)
        fold = np.unique(fold[groups], return_inverse=True)[1]
        if scorable(labels, fold).mean() >= 0.5:
            return fold
    sizes = np.bincount(labels)
    runs = count * np.ceil(sizes / (count * RUN))
    # Classes too small to reach every fold take turns.
    first = np.where(sizes < count, np.arange(len(sizes)), 0)
    return ((positions(labels, rows) * runs[labels]).astype(np.int64) + first[labels]) % count


def sample(picks: Array, most: int, rng: np.random.Generator) -> Array:
    """The picks, or so many of them at random, in their order."""
    return picks if len(picks) <= most else picks[np.sort(rng.choice(len(picks), most, replace=False))]


def sample_every_class(picks: Array, labels: Array, most: int, rng: np.random.Generator) -> Array:
    """A `sample` of ascending picks, and more rows of the classes that it has too few of."""
    some = sample(picks, most, rng)
    if len(some) == len(picks):
        return picks
    own, sizes = labels[picks], np.bincount(labels[picks])
    fewest = np.clip(most // (4 * len(sizes)), 1, _FEWEST_OF_A_CLASS)
    rare = np.bincount(labels[some], minlength=len(sizes)) < np.minimum(sizes, fewest)
    more = [sample(picks[own == c], fewest, rng) for c in np.flatnonzero(rare)]
    return np.sort(np.concatenate([some[~rare[labels[some]]], *more]))
