"""The splits from which Fusion takes held-out scores."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, check_cv

from fusion.scores import Array
from lpcore.checks import integer

# Above this many rows, one held-out split says enough about the weights.
MANY_ROWS = 50_000

Split = tuple[Array, Array]


def _stratified(y: Array, folds: int) -> Array:
    """Each row's fold. A class is cut into runs, so that neighbouring rows mostly stay together."""
    sizes = np.bincount(y)
    rank = np.empty(len(y), np.intp)
    rank[np.argsort(y, kind="stable")] = np.arange(len(y)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return (rank * folds // sizes[y] + y) % folds


def held_out_splits(cv: Any, X: Array, y: Array, groups: Array | None) -> tuple[list[Split], str]:
    """(training rows, held-out rows) for class indices y, and a description of them."""
    rows = np.arange(len(y))
    if isinstance(cv, str):
        raise ValueError(
            f"cv must be a number of folds, a splitter, a list of splits or 'prefit', not {cv!r}"
        )
    if not isinstance(cv, Integral):
        splits = [(rows[train], rows[test]) for train, test in check_cv(cv).split(X, y, groups)]
        if any(np.isin(test, train).any() for train, test in splits):
            raise ValueError("cv has a split that holds out rows which it also trains on")
        return splits, f"{len(splits)} given split{'s' * (len(splits) != 1)}"
    folds = integer(cv, "cv", 2)
    codes = np.zeros(1) if groups is None else np.unique(groups, return_inverse=True)[1]
    if codes.any():
        unit = "whole groups"
        splits = list(GroupKFold(min(folds, codes.max() + 1)).split(X, y, codes))
    else:
        unit, fold = "rows", _stratified(y, folds)
        splits = [(rows[fold != k], rows[fold == k]) for k in np.unique(fold)]
    if len(y) > MANY_ROWS:
        return splits[:1], f"one held-out split of {unit}, as there are more than {MANY_ROWS:,} rows"
    return splits, f"{len(splits)} folds of {unit}"
