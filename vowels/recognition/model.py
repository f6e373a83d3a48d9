"""The recogniser on arrays: what the members are shown, and the Fusion that joins them."""

from collections.abc import Mapping, Sequence
from math import comb
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import eigh

from classifiers import State
from classifiers.blas import serial_blas
from fusion import Fusion
from lpcore.checks import Array, Floats
from vowels.io.text import listing
from vowels.recognition.adaptation import Adapter, Offsets, group_means
from vowels.recognition.members import Member, Problem

# The numbers here were chosen with the members' settings; see `members`.
_VOICE_AXES, _CLASS_AXES = 4, 8
_ADAPTED_MARK = 2.0  # in the column that tells members whether a row is adapted
_AXIS_RIDGE, _AXIS_FOLDS = 0.01, 4
_LEAST_AXIS_DEVIATION = 1e-9
_MOST_DEVIATIONS = 1e6  # keeps squares finite
_LARGEST_STORED = 1e100
_MOST_TOKENS_TO_REPEAT = 25_000
# The search's weights count as much as the members' priors once so many tokens have been held out.
_PRIOR_TOKENS = 2000
_TOKENS_FOR_FOUR_FOLDS = 5000
_FINEST_STEPS, _COARSEST_STEPS, _MOST_WEIGHTINGS = 20, 8, 20_000


class Inputs(NamedTuple):
    """The extractors' values for some tokens.

    features: (tokens, copies, features), pooled. apart: (tokens, columns) for each other group, by its name.
    """

    features: Floats
    apart: Mapping[str, Floats]


class View(NamedTuple):
    """How features become the Fusion's columns.

    scaling: (2, features), the centres and deviations that standardise them.
    voice_axes: (features, k) tell speakers apart; class_axes: (features, m) tell vowels apart.
    """

    scaling: Floats
    voice_axes: Floats
    class_axes: Floats

    @property
    def widths(self) -> dict[str, int]:
        """How many columns each group has, in their order."""
        features, class_axes = self.class_axes.shape
        return {"features": features, "voice": 1 + self.voice_axes.shape[1], "class_axes": class_axes}

    def columns(self, standard: Floats, offsets: Offsets, apart: Sequence[Floats]) -> Floats:
        """Adapted features, whether they are adapted, the voice that adaptation hides, and the class axes."""
        centred = standard - offsets.values
        voice = _ADAPTED_MARK * offsets.adapted, standard @ self.voice_axes
        return np.column_stack([centred, *voice, centred @ self.class_axes, *apart])


def _standardize(values: Floats, scaling: Floats) -> Floats:
    centres, deviations = scaling
    return np.clip((values - centres) / deviations, -_MOST_DEVIATIONS, _MOST_DEVIATIONS)


def _discriminants(values: Floats, groups: Array, most: int) -> Floats:
    """The axes (features, at most `most`) that best part the groups, with unit variance within them."""
    complete = ~np.isnan(values).any(axis=1)
    rows, groups = values[complete], groups[complete]
    means = group_means(rows, groups, groups.max() + 1)[groups]
    residuals, means = rows - means, means - rows.mean(axis=0)
    within = residuals.T @ residuals / len(rows) + _AXIS_RIDGE * np.eye(rows.shape[1])
    _, rising = eigh(means.T @ means / len(rows), within)
    axes = rising[:, ::-1][:, :most]
    # If one feature follows from others, an axis may hold mere rounding, which CategoryART would stretch.
    varies = (rows @ axes).std(axis=0) > _LEAST_AXIS_DEVIATION
    axes = axes[:, varies] if varies.any() else axes
    return axes * np.where(axes.sum(axis=0) < 0, -1, 1)  # the solver's signs are arbitrary


def _unseen_projections(values: Floats, labels: Array, folds: Array, axes: Floats) -> Floats:
    """Rows (rows, features) on the class axes, each as if the axes had been learned without its fold.

    Axes part the rows that they were learned from too well, which would flatter the members that see them
    when the weights are searched. So each fold keeps only the part of the axes that the other folds find too.
    """
    projections = values @ axes
    classes, complete = labels.max() + 1, ~np.isnan(values).any(axis=1)
    if values.shape[1] < classes:  # any fold's axes then span all features
        return projections
    for fold in np.unique(folds):
        held, others = folds == fold, (folds != fold) & complete
        if len(np.unique(labels[others])) == classes:
            rows = values[others]
            own = _discriminants(rows, labels[others], classes - 1)
            projections[held] = values[held] @ own @ np.linalg.lstsq(rows @ own, rows @ axes)[0]
    return projections


def _training_offsets(by_copy: Floats, labels: Array, speakers: Array) -> tuple[Adapter | None, Offsets]:
    """An adapter, if enough speakers can teach it, and the offsets of the rows (copies × tokens).

    by_copy: (copies, tokens, features), standardised. Each copy of a speaker is a voice of its own.
    """
    copies, tokens, _ = by_copy.shape
    classes = labels.max() + 1
    adapter = Adapter(group_means(by_copy.mean(axis=0), labels, classes), np.bincount(labels) / tokens)
    truth = np.eye(classes)[labels]
    offsets = [adapter.offsets(copy, speakers, truth) for copy in by_copy]
    adaptable = offsets[0].adapted
    adapts = adaptable.mean() >= 0.5 and len(np.unique(speakers[adaptable])) > 1
    # Half of the rows stay as they are, so that one model also serves speakers that it knows nothing of.
    # Every second copy is noisy, so the pattern (yes, no, no, yes) gives both halves both kinds.
    copy = np.arange(copies)[:, None]
    half = (copy + copy // 2 + np.random.default_rng(0).integers(2, size=tokens)) % 2 == 0
    adapted = (half & adaptable & adapts).ravel()
    values = np.concatenate([each.values for each in offsets])
    values[~adapted] = 0
    return adapter if adapts else None, Offsets(values, adapted)


def _training_rows(
    inputs: Inputs, emphasis: Floats, labels: Array, speakers: Array
) -> tuple[View, Adapter | None, Floats]:
    """What is learned before the Fusion, and its input (copies × tokens, columns)."""
    values = inputs.features
    _, copies, features = values.shape
    deviations = np.nanstd(values, axis=(0, 1))
    deviations[deviations <= 1e-12] = 1
    scaling = np.array([np.nanmean(values, axis=(0, 1)), deviations / emphasis])
    by_copy = _standardize(values, scaling).swapaxes(0, 1)
    standard = by_copy.reshape(-1, features)
    adapter, offsets = _training_offsets(by_copy, labels, speakers)

    voice_axes = np.empty((features, 0))
    if adapter is not None:
        voices = speakers + 1 + np.arange(copies)[:, None] * (speakers.max() + 2)
        voice_axes = _discriminants(standard, voices.ravel(), _VOICE_AXES)
        voice_axes /= np.maximum(np.nanstd(standard @ voice_axes, axis=0), 1)
    most = min(labels.max(), _CLASS_AXES)
    centred, row_labels = standard - offsets.values, np.tile(labels, copies)
    view = View(scaling, voice_axes, _discriminants(centred, row_labels, most))
    columns = view.columns(standard, offsets, [np.tile(each, (copies, 1)) for each in inputs.apart.values()])
    folds = np.tile(holdout_groups(speakers) % _AXIS_FOLDS, copies)
    last = sum(view.widths.values())
    on_axes = slice(last - view.class_axes.shape[1], last)
    columns[:, on_axes] = _unseen_projections(centred, row_labels, folds, view.class_axes)
    return view, adapter, columns


def _fusion(members: Sequence[Member], widths: Mapping[str, int], tokens: int, copies: int) -> Fusion:
    """An unfitted Fusion of the members, each on its groups of columns."""
    group_of_column = np.repeat(list(widths), list(widths.values()))
    estimators = []
    for member in members:
        if not member.sees or not set(member.sees) <= set(widths):
            raise ValueError(f"member {member.name!r} must see some of {listing(widths)}, not {member.sees}")
        columns = np.flatnonzero(np.isin(group_of_column, member.sees))
        problem = Problem(tokens, tokens * copies, widths["features"], len(columns))
        estimators.append((member.name, member.built(problem).estimator, columns))
    return Fusion(
        estimators,
        weights="search",
        steps=_search_steps(len(members)),
        prior=[member.prior for member in members],
        prior_strength=_PRIOR_TOKENS * copies,
        cv=4 if tokens >= _TOKENS_FOR_FOUR_FOLDS else 2,
        calibrate=True,
    )


def _search_steps(members: int) -> Any:
    """The finest grid that takes a moment to search. Shrinking would blur a finer one anyway."""
    for steps in range(_FINEST_STEPS, _COARSEST_STEPS - 1, -1):
        if comb(steps + members - 1, steps) <= _MOST_WEIGHTINGS:
            return steps
    return "auto"


def holdout_groups(speakers: Array) -> Array:
    """A group's number for each token: its speaker, or itself where there are not two speakers to go by."""
    known = speakers if len(np.unique(speakers)) > 1 else np.full(len(speakers), -1)
    return np.unique(np.where(known < 0, -1 - np.arange(len(known)), known), return_inverse=True)[1]


class Model(NamedTuple):
    """A fitted recogniser of class indices. Without an adapter, speakers are not used."""

    view: View
    adapter: Adapter | None
    fusion: Fusion

    @classmethod
    def fit(
        cls, inputs: Inputs, emphasis: Floats, members: Sequence[Member], labels: Array, speakers: Array
    ) -> Self:
        """Train on every token of the inputs.

        emphasis: (features,) the standard deviation to give each.
        labels: (tokens,), each of 0 to classes - 1 among them. speakers: (tokens,), -1 where unknown.
        """
        if np.isnan(inputs.features[:, 0]).any(axis=1).all():
            raise ValueError("no training token has all its features; leave the emptiest out with features=")
        if inputs.features.shape[1] == 1 and len(labels) <= _MOST_TOKENS_TO_REPEAT:
            inputs = inputs._replace(features=np.repeat(inputs.features, 2, axis=1))  # adapted, and not
        tokens, copies, _ = inputs.features.shape
        with serial_blas():
            view, adapter, columns = _training_rows(inputs, emphasis, labels, speakers)
        widths = view.widths | {name: group.shape[1] for name, group in inputs.apart.items()}
        fusion = _fusion(members, widths, tokens, copies)
        fusion.fit(columns, np.tile(labels, copies), np.tile(holdout_groups(speakers), copies))
        return cls(view, adapter, fusion)

    @property
    def weighting(self) -> str:
        """Where the weights come from, in words."""
        if not isinstance(self.fusion.weights, str):
            return "fixed"
        if self.fusion.errors_ is None:
            return "fixed, as there were too few tokens to learn them from"
        learned = f"learned from {self.fusion.validation_}"
        return learned if self.fusion.prior is None else f"{learned}, and shrunk towards the members' priors"

    def columns(self, inputs: Inputs, speakers: Array) -> Floats:
        """The Fusion's input for the tokens as they are, adapted to each speaker where that is safe."""
        standard, apart = _standardize(inputs.features[:, 0], self.view.scaling), list(inputs.apart.values())
        with serial_blas():
            unadapted = Offsets(np.zeros((1, 1)), np.zeros(len(standard), bool))
            plain = self.view.columns(standard, unadapted, apart)
            if self.adapter is None or (speakers < 0).all():
                return plain
            first_pass = self.fusion.predict_proba(plain)
            return self.view.columns(standard, self.adapter.offsets(standard, speakers, first_pass), apart)

    def state(self) -> dict[str, Any]:
        """What a file keeps of it."""
        adapter = {} if self.adapter is None else self.adapter._asdict()
        return {"fusion": self.fusion, **self.view._asdict(), **adapter}

    @classmethod
    def restore(cls, state: State, features: int, apart: int, classes: int) -> Self:
        """The model that `state` gave, from a file that may be damaged, for so many columns and classes."""

        def bounded(name: str, shape: tuple[int | None, ...]) -> Floats:
            return state.array(name, shape, low=-_LARGEST_STORED, high=_LARGEST_STORED)

        scaling = state.array("scaling", (2, features))
        voice_axes, adapter = np.empty((features, 0)), None
        if "means" in state:
            voice_axes = bounded("voice_axes", (features, None))
            shares = state.array("shares", (classes,), low=0, high=1)
            adapter = Adapter(bounded("means", (classes, features)), shares)
        view = View(scaling, voice_axes, bounded("class_axes", (features, None)))
        fusion = state.value("fusion", Fusion)
        if not (
            scaling[1].min() > 0
            and classes > 1
            and getattr(fusion, "n_features_in_", None) == sum(view.widths.values()) + apart
            and np.array_equal(fusion.classes_, np.arange(classes))
        ):
            raise ValueError("its classifiers do not fit its features and labels")
        return cls(view, adapter, fusion)
