"""`Recognizer`, and the functions behind `vowels train` and `vowels predict`."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from classifiers import Saveable, State
from fusion import Fusion
from lpcore.checks import Array, Floats
from lpcore.files import StrPath, check_writable
from lpcore.signal import plp
from vowels.corpus import Source, SourceLike, read_source, rename_clashes
from vowels.io.text import listing
from vowels.recognition.examples import (
    Examples,
    Progress,
    check_normalization,
    speaker_codes,
    training_examples,
    unseen_examples,
    without_speakers,
)
from vowels.recognition.model import Model

MOST_CLASSES = 256
RECIPE = 1


def labels_of(source: Source) -> tuple[Array, Array]:
    """The source's classes, as text in order, and each token's index among them; -1 without a label."""
    indices, classes = pd.factorize(source.tokens["label"], sort=True)
    if not len(classes):
        raise ValueError("the tokens have no labels; name the table's column of labels with --label")
    if len(classes) > MOST_CLASSES:
        raise ValueError(f"there are {len(classes):,} different labels, and the limit is {MOST_CLASSES}")
    return np.array(classes, object), indices


def fit_model(examples: Examples, labels: Array, speakers: Array, chosen: Array) -> tuple[Model, Array]:
    """A model of the chosen tokens that have features and a label, and the class indices that it knows."""
    if not examples.ok.any():
        raise ValueError(f"no token could be measured ({listing(dict.fromkeys(examples.status), 5)})")
    rows = chosen & examples.ok & (labels >= 0)
    known, indices = np.unique(labels[rows], return_inverse=True)
    if len(known) < 2:
        raise ValueError("training needs measurable tokens of at least two different labels")
    return Model.fit(examples.values[rows], indices, speakers[rows]), known


class Recognizer(Saveable, BaseEstimator, kind="vowels.Recognizer"):
    """Names the vowel of each token, from audio or from a table of measurements.

    It is one `fusion.Fusion` of the five classifiers. Where a source names speakers, each speaker's tokens
    are read together, without their labels, to adapt to the voice.

    normalize: classify by formants that this method has normalised, one that needs no labels.

    The methods take a source, and `tier`, `labels`, `speaker_from`, `label`, `speaker` and `features`, as
    `read_source` does; and `channel` and `progress` as `vowels.corpus.walk` does.

    Fitted: `classes_`; `fusion_`; `weighting_`, where its weights come from; `features_`, the table's
    columns, empty for audio; `status_` (tokens,), "ok" or why a training token was left out; and
    `incomplete_`, how many lacked a feature. The last two are not saved.
    """

    def __init__(self, normalize: str | None = None) -> None:
        self.normalize = normalize

    @property
    def fusion_(self) -> Fusion:
        return self._model.fusion

    @property
    def weighting_(self) -> str:
        return self._model.weighting

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def fit(
        self, source: SourceLike, *, channel: int | None = None, progress: Progress = None, **reading: Any
    ) -> Self:
        """Learn from the source's labelled tokens."""
        check_normalization(self.normalize)
        found = read_source(source, **reading)
        classes, labels = labels_of(found)
        examples, logarithmic = training_examples(found, self.normalize, channel, progress)
        model, known = fit_model(examples, labels, speaker_codes(found), labels >= 0)
        self._model, self._logarithmic, self.features_ = model, logarithmic, found.features
        self.status_ = np.where(labels < 0, "no label", examples.status)
        self.incomplete_, self.classes_ = examples.incomplete, classes[known]
        return self

    def read(self, source: SourceLike, **reading: Any) -> Source:
        """`read_source`, which by default takes the columns that this model was trained on."""
        check_is_fitted(self)
        if self.features_ and not isinstance(source, Source) and reading.get("features") is None:
            own: dict[str, Any] = {"features": self.features_}
            try:
                return read_source(source, **(reading | own))
            except ValueError:
                self._matched(read_source(source, **reading), by_position=False)
                raise
        return read_source(source, **reading)

    def _matched(self, source: Source, by_position: bool = True) -> Source:
        """The source with its features as the model has them."""
        if not self.features_:
            if "file" not in source.tokens:
                raise ValueError("this model was trained on audio, but the table has no `file` column")
            return replace(source, features=())
        there = {name.casefold(): name for name in source.features}
        if all(name.casefold() in there for name in self.features_):
            return replace(source, features=tuple(there[name.casefold()] for name in self.features_))
        if by_position and len(source.features) == len(self.features_):
            return source
        raise ValueError(
            f"this model was trained on the measurements {listing(self.features_)}, but the source has "
            + (f"{listing(source.features)}; name its columns with --features" if there else "only audio")
        )

    def _classify(
        self, source: Source, adapt: bool, channel: int | None, progress: Progress
    ) -> tuple[Floats, Examples]:
        source = self._matched(source if adapt else without_speakers(source))
        examples = unseen_examples(source, self.normalize, self._logarithmic, None, channel, progress)
        probabilities, ok = np.full((len(source.tokens), len(self.classes_)), np.nan), examples.ok
        if ok.any():
            columns = self._model.columns(examples.values[ok, 0], speaker_codes(source)[ok])
            probabilities[ok] = self.fusion_.predict_proba(columns)
        return probabilities, examples

    def predict_proba(
        self,
        source: SourceLike,
        *,
        adapt: bool = True,
        channel: int | None = None,
        progress: Progress = None,
        **reading: Any,
    ) -> Floats:
        """Probabilities (tokens, classes) in `classes_` order; NaN for a token that cannot be measured.

        adapt: False takes each token on its own, as if its speaker were unknown.
        """
        return self._classify(self.read(source, **reading), adapt, channel, progress)[0]

    def predict(self, source: SourceLike, **options: Any) -> Array:
        """Labels (tokens,); None for a token that cannot be measured. The options are `predict_proba`'s."""
        return _decisions(self.predict_proba(source, **options), self.classes_)

    def _state(self) -> dict[str, Any]:
        own = {"recipe": RECIPE, "classes": self.classes_, "features": self.features_}
        logarithmic = None if self._logarithmic is None else self._logarithmic.astype(int)
        return own | {"logarithmic": logarithmic} | self._model.state()

    def _restore(self, state: State) -> None:
        if (recipe := state.value("recipe", int)) != RECIPE:
            raise ValueError(f"its features follow recipe {recipe}, which needs a newer lpcore")
        check_normalization(self.normalize)
        classes, self.features_ = state.labels("classes"), state.value("features", tuple)
        if not all(isinstance(name, str) for name in (*classes, *self.features_)):
            raise ValueError("its labels and feature names must be text")
        self._logarithmic, width = None, plp.WIDTH
        if self.features_ or self.normalize is not None:
            self._logarithmic = state.array("logarithmic", (None,), low=0, high=1, integer=True).astype(bool)
            width = len(self._logarithmic)
        self._model, self.classes_ = Model.restore(state, width, len(classes)), classes


def named(indices: Array, classes: Array) -> Array:
    """The labels at these indices; None for -1."""
    return np.array([*classes, None], object)[indices]


def _decisions(probabilities: Floats, classes: Array) -> Array:
    return named(np.where(np.isnan(probabilities[:, 0]), -1, probabilities.argmax(axis=1)), classes)


def train(
    source: SourceLike,
    output: StrPath | None = None,
    *,
    normalize: str | None = None,
    channel: int | None = None,
    progress: Progress = None,
    **reading: Any,
) -> Recognizer:
    """Fit a `Recognizer` to a source, and save it if there is an output path. The options are its own."""
    found = read_source(source, **reading)
    if output is not None:
        check_writable(output, found.inputs)
    model = Recognizer(normalize).fit(found, channel=channel, progress=progress)
    if output is not None:
        model.save(output)
    return model


def predict(
    model: Recognizer | StrPath,
    source: SourceLike,
    *,
    adapt: bool = True,
    channel: int | None = None,
    progress: Progress = None,
    **reading: Any,
) -> pd.DataFrame:
    """The source's tokens, in order, with `predicted`, a probability `p_LABEL` for each class, and `status`.

    model: a `Recognizer` or its file. The options are those of its `predict_proba`. Where the source gives no
    times, `start` and `end` (seconds) are where the vowel was found. `attrs["incomplete"]` counts the rows
    that lacked a feature, which the Gaussian classifier decides alone.
    """
    recognizer = model if isinstance(model, Recognizer) else Recognizer.load(model)
    found = recognizer.read(source, **reading)
    probabilities, examples = recognizer._classify(found, adapt, channel, progress)
    added = pd.DataFrame(probabilities, columns=[f"p_{label}" for label in recognizer.classes_])
    added.insert(0, "predicted", _decisions(probabilities, recognizer.classes_))
    added["status"] = examples.status
    tokens = found.tokens
    if examples.spans is not None:
        tokens = tokens.assign(start=examples.spans[:, 0], end=examples.spans[:, 1])
    tokens = tokens.rename(columns=rename_clashes(tokens.columns, added.columns))
    table = found.with_unread(pd.concat([tokens, added], axis=1))
    table.attrs["incomplete"] = examples.incomplete
    return table
