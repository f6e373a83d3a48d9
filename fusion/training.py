"""Fitting a Fusion's members, and the held-out scores from which it learns its weights."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context, get_config
from sklearn.model_selection import GroupKFold, check_cv

from classifiers.blas import serial_blas
from classifiers.labels import merge_labels
from fusion.members import Features, Member, aligned_scores, fit_member, seeded, usable_rows
from lpcore.checks import Array, Floats, integer
from lpcore.parallel import run_each

# Above this many rows, one held-out split says enough about the weights.
MANY_ROWS = 50_000

_FIT_NS_PER_VALUE = 3000

Split = tuple[Array, Array]


class Trained(NamedTuple):
    members: list[Member]
    classes: Array
    scores: Floats  # (members, held-out rows, classes)
    truth: Array  # their class indices
    validation: str


def _stratified(y: Array, folds: int) -> Array:
    """Each row's fold. A class is cut into runs, so that neighbouring rows mostly stay together."""
    sizes = np.bincount(y)
    rank = np.empty(len(y), np.intp)
    rank[np.argsort(y, kind="stable")] = np.arange(len(y)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return (rank * folds // sizes[y] + y) % folds


def held_out_splits(cv: Any, X: Array, y: Array, groups: Array | None) -> tuple[list[Split], str]:
    """(training rows, held-out rows) for class indices y and group numbers, and a description of them."""
    rows = np.arange(len(y))
    if isinstance(cv, str):
        raise ValueError(
            f"cv must be a number of folds, a splitter, a list of splits or 'prefit', not {cv!r}"
        )
    cv = 5 if cv is None else cv  # scikit-learn's own default would split the groups
    if not isinstance(cv, Integral):
        try:
            splits = [(rows[train], rows[test]) for train, test in check_cv(cv).split(X, y, groups)]
        except (IndexError, TypeError) as error:
            raise ValueError(f"each split of cv must be a pair of arrays of X's rows: {error}") from None
        if any(np.isin(test, train).any() for train, test in splits):
            raise ValueError("cv has a split that holds out rows which it also trains on")
        return splits, f"{len(splits)} given split{'s' * (len(splits) != 1)}"
    folds = min(integer(cv, "cv", 2), len(y))
    if groups is not None and groups.any():
        unit, splits = "whole groups", list(GroupKFold(min(folds, groups.max() + 1)).split(X, y, groups))
    else:
        unit, fold = "rows", _stratified(y, folds)
        splits = [(rows[fold != k], rows[fold == k]) for k in np.unique(fold)]
    if len(y) > MANY_ROWS:
        return splits[:1], f"one held-out split of {unit}, as there are more than {MANY_ROWS:,} rows"
    return splits, f"{len(splits)} folds of {unit}"


def _run_all(jobs: list[Callable[[], Any]], job_ns: float) -> list[Any]:
    """Each job on one thread. A single job keeps all threads for itself."""
    if len(jobs) == 1:
        return [jobs[0]()]
    settings = get_config()  # which scikit-learn keeps for each thread

    def run(job: Callable[[], Any]) -> Any:
        with config_context(**settings):
            return job()

    with serial_blas():
        return run_each(run, jobs, job_ns)


def train(
    members: list[Member], X: Features, classes: Array, y: Array, groups: Any, splits: list[Split], how: str
) -> Trained:
    """Fit each member to all rows that it can take, and score the splits' complete held-out rows."""
    usable, labels = usable_rows(members, X.array), classes[y]
    for member, rows in zip(members, usable, strict=True):
        if not rows.any():
            raise ValueError(f"every row of X has NaN in the columns of member {member.name!r}")
    complete = np.logical_and.reduce(usable)
    telling = []
    for fit, test in splits:
        # Nothing is learned about the members from a class that none saw, or if one saw a single class.
        seen = np.array([np.bincount(y[fit[r[fit]]], minlength=len(classes)) > 0 for r in usable])
        scored = test[complete[test] & seen[:, y[test]].any(axis=0)]
        if len(scored) and (seen.sum(axis=1) > 1).all():
            telling.append((fit, scored))

    def score(member: Member, fit: Array, test: Array) -> Floats:
        return aligned_scores(fit_member(member, X, labels, groups, fit), X, test, classes)

    pairs = list(zip(map(seeded, members), usable, strict=True))
    jobs: list[Any] = [partial(fit_member, each, X, labels, groups, np.flatnonzero(r)) for each, r in pairs]
    jobs += [partial(score, each, fit[r[fit]], test) for each, r in pairs for fit, test in telling]
    results = _run_all(jobs, X.array.size * _FIT_NS_PER_VALUE)
    if not telling:
        how = "nothing held out" + ", as no split has enough rows and classes" * bool(splits)
        return Trained(results, classes, np.empty(0), y[:0], how)
    scores = np.concatenate(results[len(members) :]).reshape(len(members), -1, len(classes))
    return Trained(results[: len(members)], classes, scores, y[np.concatenate([t for _, t in telling])], how)


def adopt(members: list[Member], X: Features, classes: Array, y: Array) -> Trained:
    """Take fitted members as they are, and score the complete rows."""
    for member in members:
        if not hasattr(member.estimator, "classes_"):
            raise ValueError(
                f"cv='prefit', but member {member.name!r} is not fitted. "
                "To keep members fitted through clone, wrap them in sklearn.frozen.FrozenEstimator"
            )
        own = np.asarray(member.estimator.classes_).tolist()
        if set(own).isdisjoint(classes.tolist()):
            raise ValueError(f"member {member.name!r} knows none of y's labels: its own begin {own[:5]}")
    known = merge_labels(classes, *(np.asarray(member.estimator.classes_) for member in members))
    rows = np.flatnonzero(usable_rows(members, X.array).all(axis=0))
    if not len(rows):
        raise ValueError("with cv='prefit', X needs rows that every member can take, but each has NaN")
    scores = np.array([aligned_scores(member, X, rows, known) for member in members])
    truth = np.searchsorted(known, classes)[y[rows]]
    return Trained(members, known, scores, truth, "the rows given to fit, as the members were fitted before")
