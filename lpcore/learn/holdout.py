"""Which rows to hold out, and samples of rows."""

import numpy as np

from lpcore.checks import Array


def scorable(labels: Array, fold: Array) -> Array:
    """The rows whose class is also in another fold. The rest, held out, could only be got wrong."""
    some = np.zeros(labels.max() + 1, fold.dtype)
    some[labels] = fold
    return (np.bincount(labels, fold != some[labels]) > 0)[labels]


def folds(groups: Array | None, labels: Array, wanted: int, rng: np.random.Generator) -> Array:
    """Each row's fold, of about equal sizes. Groups stay whole, unless most rows' classes then lie in one."""
    count = len(labels)
    if groups is not None:
        sizes = np.bincount(groups)
        order = rng.permutation(len(sizes))
        fold = np.empty(len(sizes), np.int64)
        fold[order] = (np.cumsum(sizes[order]) - sizes[order] / 2) * wanted / count
        fold = np.unique(fold, return_inverse=True)[1][groups]
        if scorable(labels, fold).mean() >= 0.5:
            return fold
    return rng.permutation(count) % wanted


def sample(rows: Array, most: int, rng: np.random.Generator) -> Array:
    """The rows, or so many of them at random, in their order."""
    return rows if len(rows) <= most else rows[np.sort(rng.choice(len(rows), most, replace=False))]
