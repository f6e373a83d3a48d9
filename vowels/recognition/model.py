"""The recogniser on arrays: what each of the five classifiers is shown, and the Fusion that joins them."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import eigh

from classifiers import MLP, PNN, RBF, CategoryART, Gaussian, State
from classifiers.base import serial_blas
from fusion import Fusion
from lpcore.checks import Floats
from lpcore.kernels.compile import Array
from vowels.recognition.adaptation import Adapter, group_means

MEMBERS = ("mlp", "rbf", "pnn", "art", "gaussian")

_VOICE_AXES, _CLASS_AXES = 4, 8
_MOST_DEVIATIONS = 1e6
_ROWS_TO_REPEAT = 25_000
_MLP_ROWS_SEEN = 200_000
T = dict(
    noise=0.5,
    decay=3,
    ep=10,
    hidden=128,
    units=800,
    ridge=0.2,
    spread=1.3,
    cv=3,
    weights="likelihood",
    lr=0.01,
    cov="class",
    sh=0.3,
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


def _members(features: int, voice_axes: int, class_axes: int, tokens: int, rows: int) -> list[Any]:
    """The networks see everything; the two that go by plain distance see the axes that part the classes."""
    wide = slice(features + 1 + voice_axes)
    narrow = slice(wide.stop, None)
    network = MLP(
        T["hidden"],
        activation="relu",
        scale=False,
        noise=T["noise"] * min(1, features / 50),
        decay=T["decay"],
        learning_rate=T["lr"],
        early_stopping=False,
        max_epochs=int(np.clip(_MLP_ROWS_SEEN * T["ep"] / 10 // rows, 4, 200)),
        random_state=0,
    )
    units = min(T["units"], 50 * features, rows // 4 + 1)
    radial = RBF(
        T["spread"] * wide.stop**0.5, scale=False, max_units=units, ridge=T["ridge"], selection="random"
    )
    return [
        ("mlp", network, wide),
        ("rbf", radial, wide),
        ("pnn", PNN(1.6 * tokens ** (-1 / (class_axes + 4)), scale=False), narrow),
        ("art", CategoryART(0.9 if class_axes < 4 else 0.8, epochs=2, n_networks=3, random_state=0), narrow),
        ("gaussian", Gaussian(T["cov"], shrinkage=T["sh"]), slice(features)),
    ]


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
        tokens, copies, features = values.shape
        deviations = np.nanstd(values, axis=(0, 1))
        scaling = np.array([np.nanmean(values, axis=(0, 1)), np.where(deviations > 1e-12, deviations, 1)])
        view = View(scaling, np.empty((features, 0)), np.empty((features, 0)))
        standard, y = view.standardize(values).swapaxes(0, 1), np.tile(labels, copies)
        classes = labels.max() + 1
        with serial_blas():
            adapter = Adapter(group_means(standard[0], labels, classes), np.bincount(labels) / tokens)
            truth = np.eye(classes)[labels]
            shifts, enough = zip(*(adapter.offsets(copy, speakers, truth) for copy in standard), strict=True)
            adapts = enough[0].mean() >= 0.5 and len(np.unique(speakers[enough[0]])) > 1
            # Half of the rows stay as they are, so that one model also serves speakers it knows nothing of.
            turn = np.arange(copies)[:, None]
            half = (turn + turn // 2 + np.random.default_rng(0).integers(2, size=tokens)) % 2 == 0
            adapted = (half & enough[0] & adapts).ravel()
            standard, offsets = standard.reshape(-1, features), np.concatenate(shifts) * adapted[:, None]
            if adapts:
                voices = (speakers + 1 + turn * (speakers.max() + 2)).ravel()
                axes = _discriminants(standard, voices, _VOICE_AXES)
                view = view._replace(voice_axes=axes / np.maximum(np.nanstd(standard @ axes, axis=0), 1))
            view = view._replace(
                class_axes=_discriminants(standard - offsets, y, min(classes - 1, _CLASS_AXES))
            )
            columns = view.columns(standard, offsets, adapted)
        # Without two speakers to hold out in turn, at least the copies of a token stay together.
        known = speakers if len(np.unique(speakers)) > 1 else np.full(tokens, -1)
        groups = np.where(known < 0, known.max() + 1 + np.arange(tokens), known)
        members = _members(features, view.voice_axes.shape[1], view.class_axes.shape[1], tokens, len(y))
        fusion = Fusion(members, weights=T["weights"], steps=20, cv=T["cv"], calibrate=True)
        return cls(view, adapter if adapts else None, fusion.fit(columns, y, np.tile(groups, copies)))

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
