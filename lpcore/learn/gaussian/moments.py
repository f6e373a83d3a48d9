"""Summing rows into moments, which can take more rows later."""

from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.parallel import run_blocks

_CHUNK = 2**14


class Moments(NamedTuple):
    """Sums of x - origin for each class. Entry (j, k) of a matrix covers the rows that have both features."""

    origin: Floats  # the first value seen in each column; NaN until there is one
    counts: Floats
    pairs: Floats
    sums: Floats  # of feature j
    products: Floats


def no_moments(classes: int, features: int) -> Moments:
    return Moments(np.full(features, np.nan), np.zeros(classes), *np.zeros((3, classes, features, features)))


def widened(moments: Moments, classes: int, places: Array) -> Moments:
    """A copy with room for more classes, in which those so far stand at `places`."""
    wide = no_moments(classes, len(moments.origin))
    wide.origin[:] = moments.origin
    for name in ("counts", "pairs", "sums", "products"):
        getattr(wide, name)[places] = getattr(moments, name)
    return wide


def add_rows(moments: Moments, X: Floats, labels: Array) -> None:
    """Add rows in place. NaN is a missing feature."""
    origin, counts, pairs, sums, products = moments
    for column in np.flatnonzero(np.isnan(origin)):
        first = 0 if np.isfinite(X[0, column]) else np.isnan(X[:, column]).argmin()
        origin[column] = X[first, column]
    sizes = np.bincount(labels, minlength=len(counts))
    counts += sizes
    order, ends = np.argsort(labels.astype(np.int16), kind="stable"), np.cumsum(sizes)
    chunk = min(_CHUNK, 2**20 // X.shape[1])

    def add_classes(start: int, stop: int) -> None:
        for c in range(start, stop):
            for first in range(ends[c] - sizes[c], ends[c], chunk):
                rows = X.take(order[first : min(first + chunk, ends[c])], axis=0)
                rows -= origin
                total = np.ones(len(rows)) @ rows
                if np.isnan(total).any():
                    present = np.isfinite(rows).astype(float)
                    rows[present == 0] = 0
                    pairs[c] += present.T @ present
                    sums[c] += rows.T @ present
                else:
                    pairs[c] += len(rows)
                    sums[c] += total[:, None]
                products[c] += rows.T @ rows

    run_blocks(add_classes, len(counts), X.size * (1 + X.shape[1] / 30) / len(counts))
    faint = np.einsum("cjj->j", products) < 1e-280
    if (np.abs(X[:, faint] - origin[faint]) > 0).any():
        raise ValueError("the features are too small: their squares underflow")
