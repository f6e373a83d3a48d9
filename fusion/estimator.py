"""Fusion: several classifiers, and weights learned from their held-out scores, as one estimator."""

from concurrent.futures import Executor
from contextlib import suppress
from copy import copy
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch, get_tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from classifiers.base import Classifier
from classifiers.labels import checked_labels, encode_labels, group_numbers
from classifiers.persistence import State
from classifiers.weights import row_weights
from fusion.features import Features, holds_items, read_items, read_table
from fusion.members import Examples, Member, aligned_scores, parse_members, with_positions
from fusion.missing import takes_missing, usable_rows
from fusion.search import Steps
from fusion.training import DEFAULT_FOLDS, adopt, held_out_splits, train
from fusion.weighting import combine_present, likeliest_temperature, member_errors, plan_weights
from lpcore.checks import Array, Floats, choice
from lpcore.weights.scores import check_weights

_IS_VOTE = {"linear": False, "vote": True, "weighted_vote": True}


class Fusion(Classifier, kind="fusion.Fusion"):
    """A classifier that combines the probabilities of several others, with weights from held-out rows.

    A member that does not accept NaN sees only the rows that are complete in its columns. Other rows are
    decided by the members that can take them, even by those without weight.

    Parameters
    ----------
    estimators : list of (name, estimator) or (name, estimator, columns)
        Any classifiers with `predict_proba`. Columns are positions, names, a slice or a mask.
    rule : {"linear", "vote", "weighted_vote"}
        A weighted mean of probabilities, a vote, or one in which a member counts ln(1 / its held-out error).
    weights : {"search", "likelihood", "equal"} or array (members,)
        For the linear rule. "search" finds the best by `metric`, and "likelihood" those of least log loss.
        An array also weights the plain vote.
    steps : int, "auto" or None
        The grid of the search, as in `search_weights`.
    metric : {"accuracy", "balanced", "log_loss"}
        What the search makes best. "balanced" is the mean of the classes' recalls.
    max_members : int, optional
        The search gives weight to at most so many members.
    prior : array (members,), optional
        Weights towards which the learned ones are shrunk.
    prior_strength : float, optional
        How many held-out rows the prior counts for. The default is 1,000 with a prior, and else 0. A strength
        without a prior shrinks towards equal weights.
    cv : int, splitter, list of (train, test) rows, or "prefit"
        Folds hold out whole groups or, without groups, runs of neighbouring rows. With "prefit" the members
        are fitted already, and `fit` is given rows that they have not seen.
    calibrate : bool
        Sharpen or flatten the probabilities by a temperature from the held-out rows. No decision changes.
    class_weight : dict by label or "balanced", optional
        Multiplies `sample_weight`.
    executor : concurrent.futures.Executor or distributed.Client, optional
        Its workers count the search's grid. Clones share it, and saved or pickled models drop it.

    Attributes
    ----------
    classes_ : ndarray (classes,)
    estimators_, named_estimators_ : list, and dict by name
        The fitted members.
    weights_ : ndarray (members,)
        They sum to 1.
    temperature_ : float
    errors_ : ndarray (members,) or None
        The share of held-out rows that each member got wrong. None if nothing was held out.
    validation_ : str
        What was held out, in words.

    Examples
    --------
    Each member sees one of two features, and together they do better than either.

    >>> from classifiers import Gaussian
    >>> rng = np.random.default_rng(0)
    >>> y = rng.choice(["aa", "iy"], 2000)
    >>> X = rng.normal(2.0 * (y == "iy")[:, None], size=(2000, 2))
    >>> model = Fusion([("first", Gaussian(), [0]), ("second", Gaussian(), [1])]).fit(X, y)
    >>> bool(1 - model.score(X, y) < 0.1 < model.errors_.min())
    True
    """

    _takes_items = False  # whether `fit` saw no table, but such things as clips

    def __init__(
        self,
        estimators: Any,
        *,
        rule: str = "linear",
        weights: str | ArrayLike = "search",
        steps: Steps = "auto",
        metric: str = "accuracy",
        max_members: int | None = None,
        prior: ArrayLike | None = None,
        prior_strength: float | None = None,
        cv: Any = DEFAULT_FOLDS,
        calibrate: bool = False,
        class_weight: Any = None,
        executor: Executor | None = None,
    ) -> None:
        self.estimators = estimators
        self.rule = rule
        self.weights = weights
        self.steps = steps
        self.metric = metric
        self.max_members = max_members
        self.prior = prior
        self.prior_strength = prior_strength
        self.cv = cv
        self.calibrate = calibrate
        self.class_weight = class_weight
        self.executor = executor

    def _given_members(self) -> list[Member]:
        """Nothing if the parameter is malformed, which only `fit` may complain of."""
        with suppress(ValueError):
            return parse_members(self.estimators)
        return []

    @property
    def _allows_nan(self) -> bool:  # type: ignore[override]
        return any(takes_missing(member.estimator) for member in self._given_members())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        estimators = [member.estimator for member in self._given_members()]
        tags.input_tags.sparse = all(
            hasattr(each, "__sklearn_tags__") and get_tags(each).input_tags.sparse for each in estimators
        )
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"executor": None}  # which can be neither pickled nor copied

    def __sklearn_clone__(self) -> Self:
        twin = BaseEstimator.__sklearn_clone__(copy(self))
        twin.executor = self.executor
        return twin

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

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit the members, and learn their weights from held-out rows.

        Parameters
        ----------
        X : (rows, features) array, sparse matrix or data frame, or a list of clips or texts
            Whatever the members take. A pandas or polars frame reaches them as one.
        y : (rows,) labels
        groups : (rows,) array, optional
            Such as speakers. Folds hold out whole groups, and members that take groups get them too.
        sample_weight : (rows,) array, optional
            For the members and the search. A member that takes none gets rows repeated in proportion.

        Returns
        -------
        self
        """
        self.__dict__.pop("classes_", None)  # so that a fit which fails leaves no model
        members = parse_members(self.estimators, reserved=self.get_params(deep=False))
        voting = choice(self.rule, "rule", _IS_VOTE)
        classes, indices = encode_labels(validate_data(self, y=checked_labels(y)))
        features = self._features(X, reset=True)
        check_consistent_length(features.array, indices)
        group_numbers(groups, len(indices))  # checks them
        members = [with_positions(each, self.n_features_in_, self._names) for each in members]
        weights, learn = plan_weights(self, len(members), len(indices))

        row_weight = row_weights(sample_weight, self.class_weight, classes, indices)
        usable = usable_rows(members, features, self._names)
        if row_weight is not None:
            usable &= row_weight > 0
        examples = Examples(
            features, classes, indices, None if groups is None else np.asarray(groups), row_weight, usable
        )
        if isinstance(self.cv, str) and self.cv == "prefit":
            trained = adopt(members, examples)
        elif learn or self.calibrate:
            trained = train(members, examples, *held_out_splits(self.cv, examples))
        else:
            trained = train(members, examples, [], "")

        self.errors_, self.temperature_, self.validation_ = None, 1.0, trained.validation
        if held_out := trained.held_out:
            self.errors_ = member_errors(held_out)
            if learn:
                weights = learn(held_out)
            if self.calibrate:
                self.temperature_ = likeliest_temperature(held_out, weights, voting)
        self._keep(trained.members, weights, trained.classes)
        return self

    @property
    def _names(self) -> Array | None:
        return getattr(self, "feature_names_in_", None)

    def _features(self, X: Any, reset: bool) -> Features:
        if reset:
            self._takes_items = holds_items(X)
        if self._takes_items:
            features = read_items(X)
            validate_data(self, features.array, reset=reset, skip_check_array=True)
            return features
        if not reset and self._is_plain(X) and X.shape[1] == self.n_features_in_:
            return Features(X)
        features = read_table(X, fewest_rows=1 if reset else 0)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return features

    def _keep(self, members: list[Member], weights: Floats, classes: Array) -> None:
        self._members, self._voting, self.weights_ = members, choice(self.rule, "rule", _IS_VOTE), weights
        self.estimators_ = [member.estimator for member in members]
        self.named_estimators_ = Bunch(**{member.name: member.estimator for member in members})
        self.classes_ = classes

    def _scores(self, X: ArrayLike, everyone: bool) -> Floats:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        features = self._features(X, reset=False)
        usable = usable_rows(self._members, features, self._names)
        # In a vote even a member without weight helps to break ties.
        needed = (self.weights_ > 0) | (everyone or self._voting)
        left_to_the_rest = ~usable[needed].any(axis=0)
        scores = np.empty((*usable.shape, len(self.classes_)))
        for member, out, can_take, is_needed in zip(self._members, scores, usable, needed, strict=True):
            wanted = can_take & (is_needed | left_to_the_rest)
            out[~can_take] = np.nan
            out[can_take & ~wanted] = 0
            if wanted.any():
                rows = None if wanted.all() else np.flatnonzero(wanted)
                out[slice(None) if rows is None else rows] = aligned_scores(
                    member, features, rows, self.classes_
                )
        return scores

    def member_scores(self, X: ArrayLike) -> Floats:
        """Each member's probabilities.

        Parameters
        ----------
        X : (rows, features) array or data frame

        Returns
        -------
        (members, rows, classes) ndarray
            In the order of `classes_`. NaN where a member cannot take the row.
        """
        return self._scores(X, everyone=True)

    def combine(self, scores: ArrayLike) -> Floats:
        """What `predict_proba` gives, without running the members again.

        Parameters
        ----------
        scores : (members, rows, classes) array
            As `member_scores` returns them.

        Returns
        -------
        (rows, classes) ndarray
        """
        check_is_fitted(self)
        array = np.asarray(scores, np.float64)
        if array.ndim != 3 or array.shape[::2] != (len(self.weights_), len(self.classes_)):
            shape = f"({len(self.weights_)}, rows, {len(self.classes_)})"
            raise ValueError(f"scores must have shape {shape}, not {array.shape}")
        return combine_present(array, self.weights_, self._voting, self.temperature_)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The fused probability of each class; for a vote, its share of the votes.

        Parameters
        ----------
        X : (rows, features) array or data frame

        Returns
        -------
        (rows, classes) ndarray
            Rows that sum to 1, with columns in the order of `classes_`.
        """
        return self.combine(self._scores(X, everyone=False))

    def _parameters(self) -> dict[str, Any]:
        """Splits belong to the training rows, and prefit members are saved once, with the state."""
        cv = self.cv if isinstance(self.cv, str | Integral) else DEFAULT_FOLDS
        parameters = super()._parameters() | {"cv": cv, "executor": None}
        return parameters | {"estimators": None} if cv == "prefit" else parameters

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
        members = [with_positions(each, self.n_features_in_, None) for each in members]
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
