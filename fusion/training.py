"""Fitting a Fusion's members, and the held-out scores from which it learns its weights."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context, get_config
from sklearn.model_selection import check_cv

from classifiers.blas import serial_blas
from classifiers.labels import group_numbers, merge_labels
from fusion.members import Examples, Member, aligned_scores, fit_member, seeded
from lpcore.checks import Array, Floats, integer
from lpcore.learn.holdout import folds
from lpcore.parallel import run_each

DEFAULT_FOLDS = 5
# Above this many rows, one held-out split says enough about the weights.
MANY_ROWS = 50_000

_FIT_NS_PER_VALUE = 3000


class Split(NamedTuple):
    """Indices of rows."""

    train: Array
    test: Array


class HeldOut(NamedTuple):
    scores: Floats  # (members, rows, classes)
    y: Array  # (rows,) class indices
    weights: Floats | None  # (rows,)


class Trained(NamedTuple):
    members: list[Member]
    classes: Array
    held_out: HeldOut | None
    validation: str  # what was held out, in words


def _given_splits(cv: Any, examples: Examples) -> list[Split]:
    rows, groups = np.arange(len(examples.y)), group_numbers(examples.groups, len(examples.y))
    try:
        pairs = check_cv(cv).split(examples.X.array, examples.y, groups)
        splits = [Split(rows[train], rows[test]) for train, test in pairs]
    except (IndexError, TypeError) as error:
        raise ValueError(f"each split of cv must be a pair of arrays of X's rows: {error}") from None
    if any(np.isin(test, train).any() for train, test in splits):
        raise ValueError("cv has a split that holds out rows which it also trains on")
    return splits


def held_out_splits(cv: Any, examples: Examples) -> tuple[list[Split], str]:
    """The splits that `cv` asks for, and a description of them."""
    if isinstance(cv, str):
        raise ValueError(
            f"cv must be a number of folds, a splitter, a list of splits or 'prefit', not {cv!r}"
        )
    if cv is not None and not isinstance(cv, Integral):
        splits = _given_splits(cv, examples)
        return splits, "1 given split" if len(splits) == 1 else f"{len(splits)} given splits"

    count = DEFAULT_FOLDS if cv is None else integer(cv, "cv", 2)
    groups = group_numbers(examples.groups, len(examples.y))
    fold = folds(examples.y, min(count, len(examples.y)), groups, examples.X.numeric_columns())
    splits = [Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]
    whole_groups = groups is not None and len(np.unique(groups * len(fold) + fold)) == groups.max() + 1
    unit = "whole groups" if whole_groups else "rows"
    if len(examples.y) > MANY_ROWS:
        nearest_its_share = min(splits, key=lambda split: abs(len(split.test) - len(fold) / count))
        return [nearest_its_share], f"one held-out split of {unit}, as there are more than {MANY_ROWS:,} rows"
    return splits, f"{len(splits)} folds of {unit}"


def _informative(splits: list[Split], examples: Examples) -> list[Split]:
    """The splits, holding out only rows that say something about the members.

    Those are rows that every member can take, of a class that some member saw; and none if a member saw
    only one class.
    """
    y, complete, kept = examples.y, np.logical_and.reduce(examples.usable), []
    for train, test in splits:
        counts = [
            np.bincount(y[train[usable[train]]], minlength=len(examples.classes))
            for usable in examples.usable
        ]
        seen = np.array(counts) > 0
        scored = test[complete[test] & seen[:, y[test]].any(axis=0)]
        if len(scored) and (seen.sum(axis=1) > 1).all():
            kept.append(Split(train, scored))
    return kept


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


def _held_out(scores: Floats, y: Array, rows: Array, examples: Examples) -> HeldOut:
    return HeldOut(scores, y[rows], None if examples.weights is None else examples.weights[rows])


def train(members: list[Member], examples: Examples, splits: list[Split], validation: str) -> Trained:
    """Fit each member to all rows that it can take, and score the rows that the splits hold out."""
    informative = _informative(splits, examples)

    def score(member: Member, train: Array, test: Array) -> Floats:
        return aligned_scores(fit_member(member, examples, train), examples.X, test, examples.classes)

    final_fits: list[Callable[[], Any]] = []
    trials: list[Callable[[], Any]] = []
    for member, usable in zip(map(seeded, members), examples.usable, strict=True):
        if not usable.any():
            raise ValueError(f"every row of X has NaN in the columns of member {member.name!r}")
        final_fits.append(partial(fit_member, member, examples, np.flatnonzero(usable)))
        trials += [partial(score, member, train[usable[train]], test) for train, test in informative]
    # polars fills a dispatch table as it goes, and fails if two threads do so at once. Jobs that cost nothing
    # stay on one.
    is_polars = type(examples.X.frame).__module__.startswith("polars")
    results = _run_all(final_fits + trials, 0 if is_polars else examples.X.array.size * _FIT_NS_PER_VALUE)
    fitted, scores = results[: len(members)], results[len(members) :]
    if not informative:
        reason = ", as no split has enough rows and classes" if splits else ""
        return Trained(fitted, examples.classes, None, f"nothing held out{reason}")
    joined = np.concatenate(scores).reshape(len(members), -1, len(examples.classes))
    rows = np.concatenate([split.test for split in informative])
    return Trained(fitted, examples.classes, _held_out(joined, examples.y, rows, examples), validation)


def adopt(members: list[Member], examples: Examples) -> Trained:
    """Take fitted members as they are, and score the rows that all of them can take."""
    for member in members:
        if not hasattr(member.estimator, "classes_"):
            raise ValueError(
                f"cv='prefit', but member {member.name!r} is not fitted. "
                "To keep members fitted through clone, wrap them in sklearn.frozen.FrozenEstimator"
            )
        own = np.asarray(member.estimator.classes_).tolist()
        if set(own).isdisjoint(examples.classes.tolist()):
            raise ValueError(f"member {member.name!r} knows none of y's labels: its own begin {own[:5]}")
    classes = merge_labels(examples.classes, *(np.asarray(member.estimator.classes_) for member in members))
    rows = np.flatnonzero(examples.usable.all(axis=0))
    if not len(rows):
        raise ValueError("with cv='prefit', X needs rows that every member can take, but each has NaN")
    scores = np.array([aligned_scores(member, examples.X, rows, classes) for member in members])
    held_out = _held_out(scores, np.searchsorted(classes, examples.classes)[examples.y], rows, examples)
    return Trained(members, classes, held_out, "the rows given to fit, as the members were fitted before")
