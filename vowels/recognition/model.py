"""The recogniser on arrays: what each of the five classifiers is shown, and the Fusion that joins them."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import eigh

from classifiers import MLP, PNN, RBF, CategoryART, Gaussian, State
from classifiers.blas import serial_blas
from fusion import Fusion
from lpcore.checks import Array, Floats
from vowels.recognition.adaptation import Adapter, group_means

MEMBERS = ("mlp", "rbf", "pnn", "art", "gaussian")

_VOICE_AXES, _CLASS_AXES = 4, 8
_MOST_DEVIATIONS = 1e6
_ROWS_TO_REPEAT = 25_000
_MLP_ROWS_SEEN = 280_000
_MOST_PATTERNS = 50_000
# Weights that were learned from a few thousand tokens or fewer mostly did worse than these.
_USUAL_WEIGHTS, _TOKENS_TO_LEARN_WEIGHTS = (3, 2, 1, 1, 2), 5000


class View(NamedTuple):
    """How features become the Fusion's columns.

    scaling: (2, features), the centres and deviations that standardise them.
    voice_axes: (features, k) tell speakers apart; class_axes: (features, m) tell vowels apart.
    """

    scaling: Floats
    voice_axes: Floats
    class_axes: Floats

    def standardize(self, values: Floats) -> Floats:
        return np.clip((values - self.scaling[0]) / self.scaling[1], -_MOST_DEVIATIONS, _MOST_DEVIATIONS)

    def columns(self, standard: Floats, offsets: Floats | float, adapted: Array) -> Floats:
        """Adapted features, whether they are adapted, the voice that adaptation hides, and the class axes."""
        centred = standard - offsets
        return np.column_stack(
            [centred, 2.0 * adapted, standard @ self.voice_axes, centred @ self.class_axes]
        )


def _discriminants(values: Floats, groups: Array, most: int) -> Floats:
    """The axes (features, at most `most`) that best part the groups, with unit variance within them."""
    complete = ~np.isnan(values).any(axis=1)
    rows, groups = values[complete], groups[complete]
    means = group_means(rows, groups, groups.max() + 1)[groups]
    residuals, means = rows - means, means - rows.mean(axis=0)
    within = residuals.T @ residuals / len(rows) + 0.01 * np.eye(rows.shape[1])
    axes = eigh(means.T @ means / len(rows), within)[1][:, ::-1][:, :most]
    return axes * np.where(axes.sum(axis=0) < 0, -1, 1)


def _fusion(view: View, tokens: int, rows: int) -> Fusion:
    """The networks see everything; the two that go by plain distance see the axes that part the classes."""
    features, class_axes = view.class_axes.shape
    wide = features + 1 + view.voice_axes.shape[1]
    breadth = min(1, features / 50)  # few features need little regularisation
    mlp = MLP(
        min(128, 16 + 16 * features),
        activation="relu",
        scale=False,
        noise=0.4 * breadth,
        decay=25 * breadth,
        learning_rate=0.002,
        early_stopping=False,
        max_epochs=max(4, min(_MLP_ROWS_SEEN // rows, 500)),
        random_state=0,
    )
    units = min(800, 50 * features, rows // 2 + 1)
    rbf = RBF(0.6 * wide**0.75, scale=False, max_units=units, ridge=0.06, selection="random")
    # In more than a few dimensions the PNN can skip little, and its time would grow with the corpus squared.
    most = _MOST_PATTERNS if class_axes > 3 else None
    pnn = PNN(1.7 * min(tokens, most or tokens) ** (-1 / (class_axes + 3)), scale=False, max_patterns=most)
    art = CategoryART(0.9 if class_axes < 4 else 0.8, epochs=2, n_networks=3, random_state=0)
    estimators = mlp, rbf, pnn, art, Gaussian("class", shrinkage=0.55 * breadth)
    columns = slice(wide), slice(wide), slice(wide, None), slice(wide, None), slice(features)
    members = list(zip(MEMBERS, estimators, columns, strict=True))
    if tokens < _TOKENS_TO_LEARN_WEIGHTS:
        return Fusion(members, weights=_USUAL_WEIGHTS, cv=2, calibrate=True)
    return Fusion(members, weights="likelihood", cv=4, calibrate=True)


def _training_rows(values: Floats, labels: Array, speakers: Array) -> tuple[View, Adapter | None, Floats]:
    """What is learned before the Fusion, and its input (copies × tokens, columns)."""
    tokens, copies, features = values.shape
    deviations = np.nanstd(values, axis=(0, 1))
    scaling = np.array([np.nanmean(values, axis=(0, 1)), np.where(deviations > 1e-12, deviations, 1)])
    view, classes = View(scaling, np.empty((features, 0)), np.empty((features, 0))), labels.max() + 1
    by_copy = view.standardize(values).swapaxes(0, 1)
    standard, truth = by_copy.reshape(-1, features), np.eye(classes)[labels]
    adapter = Adapter(group_means(by_copy.mean(axis=0), labels, classes), np.bincount(labels) / tokens)
    shifts, (enough, *_) = zip(*(adapter.offsets(copy, speakers, truth) for copy in by_copy), strict=True)
    adapts = enough.mean() >= 0.5 and len(np.unique(speakers[enough])) > 1
    # Half of the rows stay as they are, so that one model also serves speakers that it knows nothing of.
    copy = np.arange(copies)[:, None]
    half = (copy + copy // 2 + np.random.default_rng(0).integers(2, size=tokens)) % 2 == 0
    adapted = (half & enough & adapts).ravel()
    offsets = np.concatenate(shifts) * adapted[:, None]
    if adapts:
        axes = _discriminants(standard, (speakers + 1 + copy * (speakers.max() + 2)).ravel(), _VOICE_AXES)
        view = view._replace(voice_axes=axes / np.maximum(np.nanstd(standard @ axes, axis=0), 1))
    axes = _discriminants(standard - offsets, np.tile(labels, copies), min(classes - 1, _CLASS_AXES))
    view = view._replace(class_axes=axes)
    return view, adapter if adapts else None, view.columns(standard, offsets, adapted)


class Model(NamedTuple):
    """A fitted recogniser of class indices. Without an adapter, speakers are not used."""

    view: View
    adapter: Adapter | None
    fusion: Fusion

    @classmethod
    def fit(cls, values: Floats, labels: Array, speakers: Array) -> Self:
        """values: (tokens, copies, features). labels: (tokens,), each of 0 to classes - 1 among them.
        speakers: (tokens,) numbers, -1 where unknown.
        """
        if np.isnan(values[:, 0]).any(axis=1).all():
            raise ValueError("no training token has all its features; leave the emptiest out with --features")
        if values.shape[1] == 1 and len(values) <= _ROWS_TO_REPEAT:  # once adapted and once not
            values = np.repeat(values, 2, axis=1)
        tokens, copies = values.shape[:2]
        with serial_blas():
            view, adapter, columns = _training_rows(values, labels, speakers)
        # Without two speakers to hold out in turn, at least the copies of a token stay together.
        known = speakers if len(np.unique(speakers)) > 1 else np.full(tokens, -1)
        groups = np.unique(np.where(known < 0, -1 - np.arange(tokens), known), return_inverse=True)[1]
        fusion = _fusion(view, tokens, len(columns))
        return cls(view, adapter, fusion.fit(columns, np.tile(labels, copies), np.tile(groups, copies)))

    @property
    def weighting(self) -> str:
        """Where the weights come from, in words."""
        if self.fusion.weights == "likelihood":
            return f"learned from {self.fusion.validation_}"
        return f"fixed, as there are fewer than {_TOKENS_TO_LEARN_WEIGHTS:,} tokens to train on"

    def columns(self, values: Floats, speakers: Array) -> Floats:
        """The Fusion's input for values (tokens, features), adapted to each speaker where that is safe."""
        standard = self.view.standardize(values)
        with serial_blas():
            plain = self.view.columns(standard, 0.0, np.zeros(len(values)))
            if self.adapter is None or (speakers < 0).all():
                return plain
            first_pass = self.fusion.predict_proba(plain)
            return self.view.columns(standard, *self.adapter.offsets(standard, speakers, first_pass))

    def state(self) -> dict[str, Any]:
        return {
            "fusion": self.fusion,
            **self.view._asdict(),
            **(self.adapter._asdict() if self.adapter else {}),
        }

    @classmethod
    def restore(cls, state: State, features: int, classes: int) -> Self:
        """The model that `state` gave, from a file that may be damaged."""
        bounds: dict[str, Any] = {"low": -1e100, "high": 1e100}
        scaling = state.array("scaling", (2, features))
        voice_axes, adapter = np.empty((features, 0)), None
        if "means" in state:
            voice_axes = state.array("voice_axes", (features, None), **bounds)
            means = state.array("means", (classes, features), **bounds)
            adapter = Adapter(means, state.array("shares", (classes,), low=0, high=1))
        view = View(scaling, voice_axes, state.array("class_axes", (features, None), **bounds))
        fusion = state.value("fusion", Fusion)
        width = features + 1 + voice_axes.shape[1] + view.class_axes.shape[1]
        if not (
            scaling[1].min() > 0
            and classes > 1
            and getattr(fusion, "n_features_in_", None) == width
            and np.array_equal(fusion.classes_, np.arange(classes))
        ):
            raise ValueError("its classifiers do not fit its features and labels")
        return cls(view, adapter, fusion)
