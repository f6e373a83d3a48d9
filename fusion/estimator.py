"""Fusion: several classifiers, and weights learned from their held-out scores, as one estimator."""

from collections.abc import Callable
from contextlib import suppress
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted, validate_data

from classifiers.base import Classifier
from classifiers.labels import encode_groups
from classifiers.persistence import State
from fusion.members import (
    Features,
    Member,
    aligned_scores,
    column_indices,
    parse_members,
    takes_nan,
    usable_rows,
)
from fusion.probabilities import likeliest_temperature, likeliest_weights
from fusion.search import check_steps, search_weights
from fusion.training import adopt, held_out_splits, train
from lpcore.checks import Array, Floats, choice, number
from lpcore.weights.rules import first_choices, fused_probabilities, vote_weights
from lpcore.weights.scores import check_weights

_VOTES = {"linear": False, "vote": True, "weighted_vote": True}


def _errors(scores: Floats, y: Array) -> Floats:
    return np.array([np.mean(first_choices(member) != y) for member in scores])


def _vote_shares(scores: Floats, y: Array) -> Floats:
    # A member without errors counts as if it had made half of one.
    weights = vote_weights(_errors(scores, y), floor=0.5 / len(y))
    return weights / weights.sum() if weights.any() else np.full(len(scores), 1 / len(scores))


class Fusion(Classifier, kind="fusion.Fusion"):
    """A classifier that combines the probabilities of several others.

    estimators: [(name, estimator) or (name, estimator, columns), ...]; any classifier with `predict_proba`.
        columns are positions, names, a slice or a mask.
    rule: "linear", "vote" or "weighted_vote", where a member counts ln(1 / its held-out error).
    weights: for the linear rule, "search" (most often right), "likelihood" (least log loss), "equal" or an
        array (members,). An array also weights the plain vote.
    steps: the grid of `search_weights`; None is the exact optimum.
    prior, prior_strength: weights (members,) to shrink the learned ones towards, and how many held-out rows
        they count for. None is equal weights.
    cv: a number of folds, a splitter, a list of splits, or "prefit": the members are fitted already, and
        `fit` is given held-out data.
    calibrate: sharpen or flatten the fused probabilities by a temperature fitted to the held-out scores.
        No decision changes.

    A member that does not accept NaN sees only the rows that are complete in its columns. Other rows are
    decided by the members that can take them, even by those without weight.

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
        prior: ArrayLike | None = None,
        prior_strength: float | None = None,
        cv: Any = 5,
        calibrate: bool = False,
    ) -> None:
        self.estimators = estimators
        self.rule = rule
        self.weights = weights
        self.steps = steps
        self.prior = prior
        self.prior_strength = prior_strength
        self.cv = cv
        self.calibrate = calibrate

    def _given_members(self) -> list[Member]:
        """Nothing if the parameter is malformed, which only `fit` may complain of."""
        with suppress(ValueError):
            return parse_members(self.estimators)
        return []

    @property
    def _allows_nan(self) -> bool:  # type: ignore[override]
        return any(takes_nan(member.estimator) for member in self._given_members())

    def _validate(self, *data: Any, **options: Any) -> Any:
        # Even if no member accepts NaN, a row is fine as long as some member's columns are complete.
        return validate_data(self, *data, dtype=np.float64, ensure_all_finite="allow-nan", **options)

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
        """Fit to X (rows, features) and labels y (rows,). Folds hold out whole groups (rows,)."""
        members = parse_members(self.estimators, reserved=self.get_params(deep=False))
        voting = choice(self.rule, "rule", _VOTES)
        array, classes, indices = self._examples(X, y)
        features, names = Features(array, X), getattr(self, "feature_names_in_", None)
        members = [each._replace(columns=column_indices(each, array.shape[1], names)) for each in members]
        weights, learn = self._plan(len(members), len(array))
        strength = 0.0 if self.prior is None else 1000.0
        if self.prior_strength is not None:
            strength = number(self.prior_strength, "prior_strength", 0)
        if learn and self.prior is not None:
            weights = check_weights(self.prior, "prior", len(members))
            weights = weights / weights.sum()
        if isinstance(self.cv, str) and self.cv == "prefit":
            trained = adopt(members, features, classes, indices)
        else:
            numbers = None if groups is None else encode_groups(groups, len(array))[1]
            splits, how = (
                held_out_splits(self.cv, array, indices, numbers) if learn or self.calibrate else ([], "")
            )
            groups = None if groups is None else np.asarray(groups)
            trained = train(members, features, classes, indices, groups, splits, how)

        self.errors_, self.temperature_, self.validation_ = None, 1.0, trained.validation
        if len(trained.truth):
            self.errors_ = _errors(trained.scores, trained.truth)
            if learn:
                trust = len(trained.truth) / (len(trained.truth) + strength)
                weights = trust * learn(trained.scores, trained.truth) + (1 - trust) * weights
            if self.calibrate:
                self.temperature_ = likeliest_temperature(trained.scores, trained.truth, weights, voting)
        self._keep(trained.members, weights, trained.classes)
        return self

    def _plan(self, members: int, rows: int) -> tuple[Floats, Callable[[Floats, Array], Floats] | None]:
        """The weights to start from, and what learns better ones. Bad settings fail here, before any fit."""
        if not isinstance(self.weights, str):
            if self.rule == "weighted_vote":
                raise ValueError("rule='weighted_vote' learns its weights: give an array to rule='vote'")
            weights = check_weights(self.weights, "weights", members)
            return weights / weights.sum(), None
        learners = {
            "search": lambda scores, y: search_weights(scores, y, steps=self.steps).weights,
            "likelihood": likeliest_weights,
            "equal": None,
        }
        learn = choice(self.weights, "weights (if not an array)", learners)
        if self.rule == "linear" and self.weights == "search":
            check_steps(self.steps, members, rows)
        by_rule = {"linear": learn, "vote": None, "weighted_vote": _vote_shares}
        return np.full(members, 1 / members), by_rule[self.rule]

    def _keep(self, members: list[Member], weights: Floats, classes: Array) -> None:
        self._members, self._voting, self.weights_ = members, choice(self.rule, "rule", _VOTES), weights
        self.estimators_ = [member.estimator for member in members]
        self.named_estimators_ = Bunch(**{member.name: member.estimator for member in members})
        self.classes_ = classes

    def _scores(self, X: ArrayLike, everyone: bool) -> Floats:
        features = Features(self._rows(X), X)
        usable = usable_rows(self._members, features.array)
        # In a vote even a member without weight helps to break ties.
        needed = (self.weights_ > 0) | (everyone or self._voting)
        orphans = ~usable[needed].any(axis=0)
        scores = np.empty((*usable.shape, len(self.classes_)))
        for member, out, can, need in zip(self._members, scores, usable, needed, strict=True):
            wanted = can & (need | orphans)
            out[~can] = np.nan
            out[can & ~wanted] = 0
            if wanted.any():
                rows = slice(None) if wanted.all() else np.flatnonzero(wanted)
                out[rows] = aligned_scores(member, features, rows, self.classes_)
        return scores

    def member_scores(self, X: ArrayLike) -> Floats:
        """Each member's probabilities (members, rows, classes), by `classes_`; NaN where it has none."""
        return self._scores(X, everyone=True)

    def combine(self, scores: ArrayLike) -> Floats:
        """What `predict_proba` gives, (rows, classes), from the result of `member_scores`."""
        check_is_fitted(self)
        array = np.asarray(scores, np.float64)
        if array.ndim != 3 or array.shape[::2] != (len(self.weights_), len(self.classes_)):
            shape = f"({len(self.weights_)}, rows, {len(self.classes_)})"
            raise ValueError(f"scores must have shape {shape}, not {array.shape}")
        present = ~np.isnan(array[:, :, 0])
        if not present.any(axis=0).all():
            raise ValueError("scores has rows that are NaN for every member")
        if present.all():
            return fused_probabilities(array, self.weights_, self._voting, self.temperature_)
        out = np.empty(array.shape[1:])
        left = np.ones(len(out), bool)
        while left.any():
            pattern = present[:, left.argmax()]
            rows, weights = np.flatnonzero((present == pattern[:, None]).all(axis=0)), self.weights_[pattern]
            # The temperature was fitted to the whole mixture, and says nothing about a part of it.
            temperature = 1.0 if self.weights_[~pattern].any() else self.temperature_
            part = array[np.ix_(pattern, rows)]
            out[rows] = fused_probabilities(
                part, weights if weights.any() else weights + 1, self._voting, temperature
            )
            left[rows] = False
        return out

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Fused probabilities (rows, classes) in `classes_` order. For a vote: the shares of the votes."""
        return self.combine(self._scores(X, everyone=False))

    def _parameters(self) -> dict[str, Any]:
        """Splits belong to the training rows, and prefit members are saved once, with the state."""
        cv = self.cv if isinstance(self.cv, str | Integral) else 5
        return super()._parameters() | {"cv": cv} | ({"estimators": None} if cv == "prefit" else {})

    def _state(self) -> dict[str, Any]:
        return super()._state() | {
            "members": [tuple(member) for member in self._members],
            "weights": self.weights_,
            "temperature": self.temperature_,
            "errors": self.errors_,
            "validation": self.validation_,
        }

    def _restore(self, state: State) -> None:
        super()._restore(state)
        members = parse_members(state.value("members", list))
        members = [each._replace(columns=column_indices(each, self.n_features_in_, None)) for each in members]
        for name, estimator, columns in members:
            if getattr(estimator, "n_features_in_", None) != len(columns):
                raise ValueError(f"member {name!r} is not fitted to its {len(columns)} columns")
            if not set(estimator.classes_.tolist()) <= set(self.classes_.tolist()):
                raise ValueError(f"member {name!r} has classes that the fusion lacks")
        if self.estimators is None:
            self.estimators = [tuple(member) for member in members]
        self.temperature_ = float(state.array("temperature", (), low=1e-4, high=1e4))
        self.errors_ = state.array("errors", (len(members),), low=0, high=1) if "errors" in state else None
        self.validation_ = state.value("validation", str)
        weights = check_weights(state.array("weights", (len(members),), high=1), "'weights'", len(members))
        self._keep(members, weights, self.classes_)
