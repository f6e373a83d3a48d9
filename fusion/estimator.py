"""Fusion: several classifiers, and weights learned from their held-out scores, as one estimator."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Bunch, Tags
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from fusion.folds import held_out_splits
from fusion.grid import check_steps
from fusion.likelihood import fit_temperature, likeliest_weights, tempered
from fusion.members import (
    Features,
    Member,
    aligned_scores,
    column_indices,
    fit_member,
    parse_members,
    takes_nan,
    usable_rows,
)
from fusion.rules import linear, vote, vote_weights
from fusion.scores import Array, check_weights
from fusion.search import search_weights
from lpcore.checks import Floats, choice
from lpcore.parallel import run_blocks

_RULES = {"linear": linear, "vote": vote, "weighted_vote": vote}
_FIT_NS_PER_VALUE = 3000


def _run_all(jobs: list[Callable[[], Any]], job_ns: float) -> list[Any]:
    if len(jobs) < 2:
        return [job() for job in jobs]
    blocks = run_blocks(lambda start, stop: [job() for job in jobs[start:stop]], len(jobs), job_ns)
    return [result for block in blocks for result in block]


class Fusion(ClassifierMixin, BaseEstimator):
    """A classifier that combines the probabilities of several others.

    estimators: [(name, estimator) or (name, estimator, columns), ...]; any classifier with `predict_proba`.
        columns are positions, names, a slice or a mask.
    rule: "linear", "vote" or "weighted_vote", where a member counts ln(1 / its held-out error).
    weights: for the linear rule, "search" (most often right), "likelihood" (least log loss), "equal" or an
        array (members,). An array also weights the plain vote.
    steps: the grid of `search_weights`; None is the exact optimum.
    cv: a number of folds, a splitter, a list of splits, or "prefit": the members are fitted already, and `fit`
        is given held-out data.
    calibrate: sharpen or flatten the fused probabilities by a temperature fitted to the held-out scores.
        No decision changes.

    A member that does not accept NaN sees only the rows that are complete in its columns. Other rows are decided
    by the members that can take them, even by those without weight.

    Fitted: `classes_`, `estimators_`, `named_estimators_`, `weights_` (members,), `temperature_`, `errors_`
    (each member's held-out error, or None if nothing was held out) and `validation_` (what was, in words).
    """

    def __init__(
        self,
        estimators: Any,
        *,
        rule: str = "linear",
        weights: str | ArrayLike = "search",
        steps: int | None = 100,
        cv: Any = 5,
        calibrate: bool = False,
    ) -> None:
        self.estimators = estimators
        self.rule = rule
        self.weights = weights
        self.steps = steps
        self.cv = cv
        self.calibrate = calibrate

    def _given_members(self) -> list[Member]:
        """Nothing if the parameter is malformed, which only `fit` may complain of."""
        with suppress(ValueError):
            return parse_members(self.estimators)
        return []

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = any(takes_nan(member.estimator) for member in self._given_members())
        return tags

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters; if deep, also each member as `name` and its own as `name__parameter`."""
        params = super().get_params(deep=False)
        for name, estimator, _ in self._given_members() if deep else []:
            params[name] = estimator
            if hasattr(estimator, "get_params"):
                params |= {f"{name}__{key}": value for key, value in estimator.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set any of the names that `get_params` gives."""
        self.estimators = params.pop("estimators", self.estimators)
        if any(member.name in params for member in self._given_members()):
            self.estimators = [(name, params.pop(name, old), *rest) for name, old, *rest in self.estimators]
        return super().set_params(**params)

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit to X (rows, features) and labels y (rows,). Folds hold out whole groups (rows,), such as speakers."""
        members = parse_members(self.estimators, reserved=self.get_params(deep=False))
        choice(self.rule, "rule", _RULES)
        array, labels = validate_data(self, X, y, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        features = Features(array, X if hasattr(X, "iloc") else None)
        group_ids = None if groups is None else np.asarray(groups)
        if group_ids is not None and group_ids.shape != labels.shape:
            raise ValueError(
                f"groups must have shape {labels.shape}, one for each row, not {group_ids.shape}"
            )
        names = getattr(self, "feature_names_in_", None)
        members = [each._replace(columns=column_indices(each, array.shape[1], names)) for each in members]
        weights, learner = self._plan(len(members), len(labels))
        needs_scores = bool(learner or self.calibrate or self.rule == "weighted_vote")

        usable = usable_rows(members, array)
        if isinstance(self.cv, str) and self.cv == "prefit":
            scores, truth = self._adopt(members, features, labels, usable)
        else:
            scores, truth = self._train(members, features, labels, group_ids, usable, needs_scores)

        self.errors_, self.temperature_ = None, 1.0
        if len(truth):
            self.errors_ = np.array([np.mean(linear(member[None]) != truth) for member in scores])
            if self.rule == "weighted_vote":
                weights = vote_weights(self.errors_, len(members), floor=0.5 / len(truth))
            elif learner:
                weights = learner(scores, truth)
        self.weights_ = weights / weights.sum() if weights.any() else np.full(len(members), 1 / len(members))
        if learner:  # as they are, for normalising again could move a tie
            self.weights_ = weights
        if self.calibrate and len(truth):
            self.temperature_ = fit_temperature(self._mix(scores, self.weights_)[0], truth)
        return self

    def _plan(self, members: int, rows: int) -> tuple[Floats, Callable[[Floats, Array], Floats] | None]:
        """The weights to start from, and what learns better ones. Bad settings fail here, before any fit."""
        if not isinstance(self.weights, str):
            if self.rule == "weighted_vote":
                raise ValueError(
                    "rule='weighted_vote' learns its weights: give an array to rule='vote' instead"
                )
            return check_weights(self.weights, "weights", members), None
        learners = {
            "search": lambda scores, y: search_weights(scores, y, steps=self.steps).weights,
            "likelihood": likeliest_weights,
            "equal": None,
        }
        learner = choice(self.weights, "weights (if not an array)", learners)
        if self.rule == "linear" and self.weights == "search":
            check_steps(self.steps, members, rows)
        return np.full(members, 1 / members), learner if self.rule == "linear" else None

    def _keep(self, members: list[Member]) -> None:
        self.estimators_ = [member.estimator for member in members]
        self.named_estimators_ = Bunch(**{member.name: member.estimator for member in members})
        self.columns_ = [member.columns for member in members]

    def _adopt(self, members: list[Member], X: Features, y: Array, usable: Array) -> tuple[Floats, Array]:
        """Take the members as they are. Returns their scores and the class indices of the complete rows."""
        for member in members:
            if not hasattr(member.estimator, "classes_"):
                raise ValueError(
                    f"cv='prefit', but member {member.name!r} is not fitted. "
                    "To keep members fitted through clone, wrap them in sklearn.frozen.FrozenEstimator"
                )
        self.classes_ = unique_labels(y, *(np.asarray(each.estimator.classes_) for each in members))
        self._keep(members)
        self.validation_ = "the rows given to fit, as the members were fitted before"
        rows = np.flatnonzero(usable.all(axis=0))
        scores = [aligned_scores(each, X, rows, self.classes_) for each in members] if len(rows) else []
        return np.array(scores), np.searchsorted(self.classes_, y[rows])

    def _train(
        self,
        members: list[Member],
        X: Features,
        y: Array,
        groups: Array | None,
        usable: Array,
        held_out: bool,
    ) -> tuple[Floats, Array]:
        """Fit the members. Returns their out-of-fold scores and the class indices of those rows."""
        self.classes_, indices = np.unique(y, return_inverse=True)
        for member, rows in zip(members, usable, strict=True):
            if not rows.any():
                raise ValueError(f"every row of X has NaN in the columns of member {member.name!r}")
        splits, self.validation_ = (
            held_out_splits(self.cv, X.array, indices, groups) if held_out else ([], "")
        )
        complete = usable.all(axis=0)
        # A fold says nothing about the members if one of them would learn from a single class.
        splits = [
            (train, test[complete[test]])
            for train, test in splits
            if complete[test].any() and all(len(np.unique(indices[train[r[train]]])) > 1 for r in usable)
        ]
        if not splits:
            self.validation_ = "nothing held out" + ", as there are too few rows" * held_out

        def score(member: Member, train: Array, test: Array) -> Floats:
            return aligned_scores(fit_member(member, X, y, groups, train), X, test, self.classes_)

        pairs = list(zip(members, usable, strict=True))
        jobs: list[Any] = [partial(fit_member, each, X, y, groups, np.flatnonzero(r)) for each, r in pairs]
        jobs += [partial(score, each, train[r[train]], test) for each, r in pairs for train, test in splits]
        results = _run_all(jobs, X.array.size * _FIT_NS_PER_VALUE)
        self._keep(results[: len(members)])
        if not splits:
            return np.empty(0), indices[:0]
        scores = np.concatenate(results[len(members) :]).reshape(len(members), -1, len(self.classes_))
        return scores, indices[np.concatenate([test for _, test in splits])]

    def _scores(self, X: ArrayLike, everyone: bool) -> Floats:
        check_is_fitted(self, "weights_")
        array = validate_data(self, X, reset=False, ensure_all_finite="allow-nan")
        features = Features(array, X if hasattr(X, "iloc") else None)
        members = list(map(Member, self.named_estimators_, self.estimators_, self.columns_))
        usable = usable_rows(members, array)
        # In a vote even a member without weight helps to break ties.
        needed = (self.weights_ > 0) | (everyone or self.rule != "linear")
        orphans = ~usable[needed].any(axis=0)
        scores = np.empty((len(members), len(array), len(self.classes_)))
        for member, out, can, need in zip(members, scores, usable, needed, strict=True):
            wanted = can & (need | orphans)
            out[~can] = np.nan
            out[can & ~wanted] = 0
            if wanted.any():
                rows = slice(None) if wanted.all() else np.flatnonzero(wanted)
                out[rows] = aligned_scores(member, features, rows, self.classes_)
        return scores

    def _mix(self, scores: Floats, weights: Floats) -> tuple[Floats, Array]:
        """Fused scores (rows, classes) and decisions from members that have scores for all these rows."""
        decisions = _RULES[self.rule](scores, weights)
        weights = weights / weights.sum()
        if self.rule == "linear":
            return np.einsum("m,mrc->rc", weights, scores), decisions
        fused = np.zeros(scores.shape[1:])
        for weight, member in zip(weights, scores, strict=True):
            fused[np.arange(len(fused)), linear(member[None])] += weight
        return fused, decisions

    def member_scores(self, X: ArrayLike) -> Floats:
        """Each member's probabilities (members, rows, classes), in `classes_` order; NaN where it cannot say."""
        return self._scores(X, everyone=True)

    def combine(self, scores: ArrayLike) -> Floats:
        """What `predict_proba` gives, (rows, classes), from the result of `member_scores`."""
        check_is_fitted(self, "weights_")
        array = np.asarray(scores, np.float64)
        if array.ndim != 3 or array.shape[::2] != (len(self.weights_), len(self.classes_)):
            shape = f"({len(self.weights_)}, rows, {len(self.classes_)})"
            raise ValueError(f"scores must have shape {shape}, not {array.shape}")
        present = ~np.isnan(array[:, :, 0])
        if not present.any(axis=0).all():
            raise ValueError("scores has rows that are NaN for every member")
        if present.all():
            return self._probabilities(array, self.weights_, self.temperature_)
        out = np.empty(array.shape[1:])
        patterns, which = np.unique(present.T, axis=0, return_inverse=True)
        for k, pattern in enumerate(patterns):
            rows, weights = np.flatnonzero(which.ravel() == k), self.weights_[pattern]
            # The temperature was fitted to the whole mixture, and says nothing about a part of it.
            temperature = 1.0 if self.weights_[~pattern].any() else self.temperature_
            part = array[np.ix_(pattern, rows)]
            out[rows] = self._probabilities(part, weights if weights.any() else weights + 1, temperature)
        return out

    def _probabilities(self, scores: Floats, weights: Floats, temperature: float) -> Floats:
        fused, decisions = self._mix(scores, weights)
        if temperature != 1:
            fused = tempered(fused, temperature)
        fused /= np.maximum(np.einsum("rc->r", fused), np.finfo(float).tiny)[:, None]
        # Where a tie was broken, the winner leads by the least amount there is.
        tied = np.flatnonzero(fused.argmax(axis=1) != decisions)
        fused[tied, decisions[tied]] = np.nextafter(fused[tied].max(axis=1), np.inf)
        return fused

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Fused probabilities (rows, classes) in `classes_` order. For a vote: the shares of the votes."""
        return self.combine(self._scores(X, everyone=False))

    def predict(self, X: ArrayLike) -> Array:
        """The fused decisions, as labels (rows,)."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
