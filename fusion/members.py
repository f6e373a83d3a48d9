"""One member of a Fusion: its columns, the rows that it can take, and its scores aligned by label."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import has_fit_parameter

from lpcore.checks import Array, Floats


class Member(NamedTuple):
    name: str
    estimator: Any
    columns: Any = None


class Features(NamedTuple):
    """X as a checked array, and as it was given: members of a data frame get its column names."""

    array: Array
    given: Any

    def take(self, rows: Array | slice, columns: Array, named: bool) -> Any:
        if named and hasattr(self.given, "iloc"):
            return self.given.iloc[rows, columns]
        everything = np.array_equal(columns, np.arange(self.array.shape[1]))
        return self.array[rows] if everything else self.array[rows].take(columns, axis=1)


def parse_members(estimators: Any, reserved: Any = ()) -> list[Member]:
    entries = estimators if isinstance(estimators, list | tuple) else []
    if not entries or not all(
        isinstance(entry, list | tuple) and len(entry) in (2, 3) and isinstance(entry[0], str)
        for entry in entries
    ):
        raise ValueError("estimators must be a list of (name, estimator) or (name, estimator, columns)")
    members = [Member(*entry) for entry in entries]
    names = [member.name for member in members]
    for name, estimator, _ in members:
        if names.count(name) > 1 or "__" in name or name in reserved:
            raise ValueError(f"member name {name!r} must be unique, without '__', and not a parameter's name")
        if not hasattr(estimator, "predict_proba"):
            raise ValueError(f"member {name!r} has no predict_proba")
    return members


def column_indices(member: Member, count: int, names: Array | None) -> Array:
    """Positions of the member's columns, from positions, a slice, a mask or names."""
    positions, wanted = np.arange(count), member.columns
    if wanted is None:
        return positions
    if not isinstance(wanted, slice):
        wanted = np.atleast_1d(wanted)
        if wanted.dtype.kind in "OU":
            known = [] if names is None else names.tolist()
            if unknown := [name for name in wanted.tolist() if name not in known]:
                raise ValueError(
                    f"member {member.name!r} needs columns {unknown}, but X has {known or 'no names'}"
                )
            wanted = np.array([known.index(name) for name in wanted])
    try:
        picked = positions[wanted]
    except (IndexError, TypeError):
        picked = positions[:0]
    if picked.ndim != 1 or not len(picked):
        raise ValueError(
            f"the columns of member {member.name!r} must be some of X's {count}: {member.columns!r}"
        )
    return picked


def takes_nan(estimator: Any) -> bool:
    if isinstance(estimator, Pipeline):
        steps = [step for _, step in estimator.steps if step not in (None, "passthrough")]
        # An imputer leaves no NaN for the steps after it.
        last = next((i for i, step in enumerate(steps) if hasattr(step, "add_indicator")), len(steps))
        return all(map(takes_nan, steps[: last + 1]))
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.allow_nan


def usable_rows(members: list[Member], X: Array) -> Array:
    """(members, rows): whether the member can take the row. Every row must have one that can."""
    usable = np.ones((len(members), len(X)), bool)
    if (missing := np.isnan(X)).any():
        for row, member in zip(usable, members, strict=True):
            row[:] = takes_nan(member.estimator) or ~missing[:, member.columns].any(axis=1)
        if len(lost := np.flatnonzero(~usable.any(axis=0))):
            raise ValueError(
                f"X contains NaN in {len(lost)} rows (the first is row {lost[0]}) that no member can take: "
                "add a member that accepts missing features, such as Gaussian"
            )
    return usable


def _groups_parameter(estimator: Any) -> str | None:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (inner := _groups_parameter(last)) and f"{name}__{inner}"
    # Parameter searches take groups among their keywords, for their splitter.
    splits_by_group = "Group" in type(getattr(estimator, "cv", None)).__name__
    return "groups" if splits_by_group or has_fit_parameter(estimator, "groups") else None


def seeded(member: Member) -> Member:
    """A copy with seeds in place of NumPy's global generator, which threads would draw from in any order."""
    estimator = clone(member.estimator)
    seeds = {
        name: check_random_state(None).randint(2**31 - 1)
        for name, value in estimator.get_params().items()
        if value is None and name.split("__")[-1] == "random_state"
    }
    return member._replace(estimator=estimator.set_params(**seeds) if seeds else estimator)


def fit_member(member: Member, X: Features, y: Array, groups: Array | None, rows: Array) -> Member:
    """A copy of the member, fitted on these rows."""
    estimator = clone(member.estimator)
    parameter = _groups_parameter(estimator)
    extra = {parameter: groups[rows]} if parameter and groups is not None else {}
    estimator.fit(X.take(rows, member.columns, named=True), y[rows], **extra)
    return member._replace(estimator=estimator)


def class_columns(member: Member, classes: Array) -> list[int]:
    """Where each of the fitted member's classes stands among all classes."""
    position = {label: i for i, label in enumerate(classes.tolist())}
    own = np.asarray(member.estimator.classes_).tolist()
    if unknown := [label for label in own if label not in position]:
        raise ValueError(f"member {member.name!r} has classes that y lacks, {unknown}: is cv='prefit' meant?")
    return [position[label] for label in own]


def aligned_scores(member: Member, X: Features, rows: Array | slice, classes: Array) -> Floats:
    """Probabilities (rows, classes), which are 0 for a class that the member never saw."""
    named = hasattr(member.estimator, "feature_names_in_")
    scores = np.asarray(member.estimator.predict_proba(X.take(rows, member.columns, named)), np.float64)
    if not np.isfinite(scores).all():
        raise ValueError(f"member {member.name!r} gave probabilities that are NaN or infinite")
    if (columns := class_columns(member, classes)) == list(range(len(classes))):
        return scores
    aligned = np.zeros((len(scores), len(classes)))
    aligned[:, columns] = scores
    return aligned
