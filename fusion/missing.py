"""Which rows with missing values each member of a Fusion can take."""

from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import OneHotEncoder, TargetEncoder
from sklearn.utils import get_tags

from fusion.features import Features, column_positions
from fusion.members import Member, steps_of
from lpcore.checks import Array


def _take_missing(steps: list[Any]) -> bool:
    for step in steps:
        # Imputers, and encoders that make a category of them, leave no missing values for later steps.
        if (
            step == "drop"
            or hasattr(step, "add_indicator")
            or isinstance(step, OneHotEncoder | TargetEncoder)
        ):
            return True
        if not hasattr(step, "__sklearn_tags__") or not get_tags(step).input_tags.allow_nan:
            return False
    return True


def takes_missing(estimator: Any) -> bool:
    """Whether values may be missing in all of the estimator's columns."""
    return _take_missing(steps_of(estimator))


def _required_columns(member: Member, X: Features, names: Array | None) -> Array:
    """The columns of X in which the member takes no missing value."""
    first, *later = steps_of(member.estimator)
    if not isinstance(first, ColumnTransformer):
        return member.columns[:0] if _take_missing([first, *later]) else member.columns
    count, own_names = len(member.columns), None if names is None else names[member.columns]
    required, left = np.zeros(count, bool), np.ones(count, bool)
    for _, transformer, wanted in first.transformers:
        try:
            picked = wanted(X.take(None, member.columns)) if callable(wanted) else wanted
            columns = column_positions(picked, count, own_names)
        except LookupError:  # it picks none, or in a way that it must judge itself
            continue
        left[columns] = False
        required[columns] |= not _take_missing(steps_of(transformer) + later)
    required[left] = not _take_missing(steps_of(first.remainder) + later)
    return member.columns[required]


def usable_rows(members: list[Member], X: Features, names: Array | None) -> Array:
    """(members, rows): whether the member can take the row. Every row must have one that can."""
    if X.missing is None:
        return np.ones((len(members), X.array.shape[0]), bool)
    usable = np.array([~X.missing[:, _required_columns(member, X, names)].any(axis=1) for member in members])
    if len(lost := np.flatnonzero(~usable.any(axis=0))):
        raise ValueError(
            f"X contains NaN in {len(lost)} rows (the first is row {lost[0]}) that no member can take: "
            "add a member that accepts missing features, such as Gaussian"
        )
    return usable
