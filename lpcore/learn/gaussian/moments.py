"""Summing rows into moments, which can take more rows later."""

from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.learn.examples import Examples
from lpcore.learn.holdout import class_order
from lpcore.parallel import run_blocks

_CHUNK = 2**14


class Moments(NamedTuple):
    """Weighted sums of x - origin for each class. Entry (j, k) of a matrix covers the rows that have both."""

    origin: Floats  # the first value seen in each column; NaN until there is one
    sizes: Floats  # the number of rows
    counts: Floats  # their summed weight
    pairs: Floats  # the same for each entry
    sums: Floats  # of feature j
    products: Floats


def no_moments(classes: int, features: int) -> Moments:
    matrices = np.zeros((3, classes, features, features))
    return Moments(np.full(features, np.nan), np.zeros(classes), np.zeros(classes), *matrices)


def widened(moments: Moments, classes: int, places: Array) -> Moments:
    """A copy with room for more classes, in which those so far stand at `places`."""
    wide = no_moments(classes, len(moments.origin))
    wide.origin[:] = moments.origin
    for name in ("sizes", "counts", "pairs", "sums", "products"):
        getattr(wide, name)[places] = getattr(moments, name)
    return wide


def _add_to_class(moments: Moments, c: int, examples: Examples, picks: Array) -> None:
    rows, weights = examples.rows.take(picks, axis=0), examples.weights_of(picks)
    rows -= moments.origin
    total = weights @ rows
    if np.isnan(total).any():
        present = np.isfinite(rows)
        rows[~present] = 0
        weighted = present * weights[:, None]
        moments.pairs[c] += weighted.T @ present
        moments.sums[c] += rows.T @ weighted
    else:
        moments.pairs[c] += weights.sum()
        moments.sums[c] += total[:, None]
    if examples.weights is not None:
        rows *= np.sqrt(weights)[:, None]
    moments.products[c] += rows.T @ rows


def add_rows(moments: Moments, examples: Examples) -> None:
    """Add rows in place. NaN is a missing feature."""
    X, origin = examples.rows, moments.origin
    for column in np.flatnonzero(np.isnan(origin)):
        first = 0 if np.isfinite(X[0, column]) else np.isnan(X[:, column]).argmin()
        origin[column] = X[first, column]
    sizes = np.bincount(examples.labels, minlength=examples.classes)
    moments.sizes[:] += sizes
    moments.counts[:] += sizes if examples.weights is None else examples.totals()
    order, ends = class_order(examples.labels), np.cumsum(sizes)
    chunk = min(_CHUNK, 2**20 // X.shape[1])

    def add_classes(start: int, stop: int) -> None:
        for c in range(start, stop):
            for first in range(ends[c] - sizes[c], ends[c], chunk):
                _add_to_class(moments, c, examples, order[first : min(first + chunk, ends[c])])

    run_blocks(add_classes, len(sizes), X.size * (1 + X.shape[1] / 30) / len(sizes))
    faint = np.einsum("cjj->j", moments.products) < 1e-280
    if (np.abs(X[:, faint] - origin[faint]) > 0).any():
        raise ValueError("the features are too small: their squares underflow")
