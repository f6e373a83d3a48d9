"""`Recognizer`: an estimator of sources, which can be saved."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from classifiers import Saveable, State
from fusion import Fusion
from lpcore.checks import Array, Floats
from lpcore.files import StrPath
from vowels.corpus import Source, SourceLike, document_reading, read_source
from vowels.corpus.options import Options
from vowels.execution.unlabelled import with_found_vowels
from vowels.execution.walk import Progress
from vowels.io.audio import Channel
from vowels.recognition.extractors.acoustic import AudioFeatures
from vowels.recognition.extractors.base import Extractor, Request, count_incomplete, joint_status
from vowels.recognition.extractors.tables import TableFeatures
from vowels.recognition.members import MemberLike, checked_members
from vowels.recognition.model import Model
from vowels.recognition.training import (
    Plan,
    Trained,
    class_indices,
    named,
    seen_by,
    speaker_numbers,
    usual_extractor,
)
from vowels.schema import Status

# The layout of a saved recogniser. Recipe 1 had one extractor, whose state lay among the model's own.
RECIPE = 2


class Classified(NamedTuple):
    """What a recogniser made of a source, in which unlabelled recordings have become their vowels."""

    source: Source
    probabilities: Floats  # (tokens, classes), NaN where the status is not "ok"
    predicted: Array
    status: Array
    spans: Floats | None
    incomplete: int


class Recognizer(Saveable, BaseEstimator, kind="vowels.Recognizer"):
    """Names the vowel of each token, from audio or from a table of measurements.

    Extractors describe each token, and one `fusion.Fusion` of classifiers decides. Where a source names
    speakers, each speaker's tokens are read together, without their labels, to adapt to the voice.

    Parameters
    ----------
    normalize : str, optional
        Classify by formants that this method has normalised. It must be one that needs no labels.
    encoder : str or path, optional
        Add the features of this pretrained speech encoder, as `EncoderFeatures` does.
    extractors : list of Extractor, optional
        By default `AudioFeatures` for audio and `TableFeatures` for measurements.
    members : list of Member or of (name, classifier), optional
        By default `vowels.recognition.MEMBERS`. A model can be saved if all are lpcore's own classifiers.

    Attributes
    ----------
    classes_ : ndarray of str, (classes,)
    extractors_ : list of Extractor
    fusion_ : fusion.Fusion
    weighting_ : str
        Where its weights come from.
    features_ : tuple of str
        The columns that a table of measurements must have; empty for audio.
    status_ : ndarray of str, (tokens,)
        "ok", or why a training token was left out. It is not saved.
    incomplete_ : int
        How many training tokens lacked a feature. It is not saved.

    Examples
    --------
    >>> from importlib.resources import files
    >>> from classifiers import Gaussian
    >>> from vowels.recognition import MEMBERS
    >>> table = files("vowels") / "data" / "peterson_barney.csv"
    >>> model = Recognizer(members=[*MEMBERS, ("lda", Gaussian())]).fit(table, labels="iy|aa|uw")
    >>> model.predict(table, labels="iy")[:2].tolist()
    ['iy', 'iy']
    """

    def __init__(
        self,
        normalize: str | None = None,
        *,
        encoder: StrPath | None = None,
        extractors: Sequence[Extractor] | None = None,
        members: Sequence[MemberLike] | None = None,
    ) -> None:
        self.normalize = normalize
        self.encoder = encoder
        self.extractors = extractors
        self.members = members

    @property
    def extractors_(self) -> list[Extractor]:
        return self._trained.extractors

    @property
    def fusion_(self) -> Fusion:
        return self._trained.model.fusion

    @property
    def weighting_(self) -> str:
        return self._trained.model.weighting

    @property
    def features_(self) -> tuple[str, ...]:
        tables = (each for each in self.extractors_ if type(each) is TableFeatures and each.columns is None)
        return next((table.columns_ for table in tables), ())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    @document_reading
    def fit(
        self,
        source: SourceLike,
        *,
        channel: Channel = None,
        progress: Progress | None = None,
        tier: str | None = None,
        word_tier: str | None = None,
        labels: str | None = None,
        labels_from: StrPath | None = None,
        speaker_from: str | None = None,
        sheet: str | None = None,
        label: str | None = None,
        speaker: str | None = None,
        features: str | Sequence[str] | None = None,
    ) -> Self:
        """Learn from the source's labelled tokens.

        Parameters
        ----------
        source : path, DataFrame or Source
            Labelled recordings, a token table or a table of measurements; see `vowels.read_source`.
        channel : int or "mean", optional
            The channel to read, from 1. By default, each speaker's own.
        progress : callable, optional
            Called with the tokens done and the tokens in all.
        {reading options}

        Returns
        -------
        self
        """
        options = Options(tier, word_tier, labels, labels_from, speaker_from, sheet, label, speaker, features)
        found = read_source(source, **options._asdict())
        classes, truth = class_indices(found)
        plan = Plan.make(found, truth, self.normalize, self.encoder, self.extractors, self.members)
        parts = plan.extract(found, Request(training=True, channel=channel, progress=progress))
        self._trained = plan.fit(parts, truth, speaker_numbers(found), truth >= 0)
        self.status_ = np.where(truth < 0, Status.NO_LABEL.value, joint_status(parts))
        self.incomplete_, self.classes_ = count_incomplete(parts), classes[self._trained.known]
        return self

    def read(self, source: SourceLike, options: Options) -> Source:
        """`read_source` with these options, which by default takes the columns that this model knows."""
        check_is_fitted(self)
        if self.features_ and options.features is None and not isinstance(source, Source):
            # If the table lacks them, reading it as it is finds what else is wrong, or what it has instead.
            with suppress(ValueError):
                return read_source(source, **options._replace(features=self.features_)._asdict())
        return read_source(source, **options._asdict())

    def _classify(
        self, source: Source, adapt: bool, channel: Channel, progress: Progress | None
    ) -> Classified:
        if not self.features_:
            source = with_found_vowels(source, channel=channel)
        request = Request(channel=channel, progress=progress)
        parts = [each.apply(seen_by(each, source, adapt), request) for each in self.extractors_]
        columns, status = self._trained.columns(parts, speaker_numbers(source, adapt))
        ok = status == Status.OK
        probabilities = np.full((len(ok), len(self.classes_)), np.nan)
        if ok.any():
            probabilities[ok] = self.fusion_.predict_proba(columns)
        predicted = named(np.where(ok, probabilities.argmax(axis=1), -1), self.classes_)
        spans = next((part.spans for part in parts if part.spans is not None), None)
        return Classified(source, probabilities, predicted, status, spans, count_incomplete(parts))

    @document_reading
    def predict_proba(
        self,
        source: SourceLike,
        *,
        adapt: bool = True,
        channel: Channel = None,
        progress: Progress | None = None,
        tier: str | None = None,
        word_tier: str | None = None,
        labels: str | None = None,
        labels_from: StrPath | None = None,
        speaker_from: str | None = None,
        sheet: str | None = None,
        label: str | None = None,
        speaker: str | None = None,
        features: str | Sequence[str] | None = None,
    ) -> Floats:
        """The probability of each class for each token. The source's labels are never read.

        Parameters
        ----------
        source : path, DataFrame or Source
            Of the kind that the model was trained on. In recordings with no labels the vowels are found.
        adapt : bool
            False takes each token on its own, as if its speaker were unknown.
        channel : int or "mean", optional
            The channel to read, from 1. By default, each speaker's own.
        progress : callable, optional
            Called with the tokens done and the tokens in all.
        {reading options}

        Returns
        -------
        ndarray, (tokens, classes)
            In the order of `classes_`. NaN for a token with no answer; `vowels.predict` gives the reason.
        """
        options = Options(tier, word_tier, labels, labels_from, speaker_from, sheet, label, speaker, features)
        return self._classify(self.read(source, options), adapt, channel, progress).probabilities

    @document_reading
    def predict(
        self,
        source: SourceLike,
        *,
        adapt: bool = True,
        channel: Channel = None,
        progress: Progress | None = None,
        tier: str | None = None,
        word_tier: str | None = None,
        labels: str | None = None,
        labels_from: StrPath | None = None,
        speaker_from: str | None = None,
        sheet: str | None = None,
        label: str | None = None,
        speaker: str | None = None,
        features: str | Sequence[str] | None = None,
    ) -> Array:
        """The most probable label of each token. The source's labels are never read.

        Parameters
        ----------
        source : path, DataFrame or Source
            Of the kind that the model was trained on. In recordings with no labels the vowels are found.
        adapt : bool
            False takes each token on its own, as if its speaker were unknown.
        channel : int or "mean", optional
            The channel to read, from 1. By default, each speaker's own.
        progress : callable, optional
            Called with the tokens done and the tokens in all.
        {reading options}

        Returns
        -------
        ndarray of str, (tokens,)
            None for a token with no answer; `vowels.predict` gives the reason.
        """
        options = Options(tier, word_tier, labels, labels_from, speaker_from, sheet, label, speaker, features)
        return self._classify(self.read(source, options), adapt, channel, progress).predicted

    def _parameters(self) -> dict[str, Any]:
        """A function cannot be saved, so a member that was given as one is saved as what it made."""
        parameters = super()._parameters()
        if self.encoder is not None:
            parameters["encoder"] = str(self.encoder)
        if self.members is not None:
            made = {name: estimator for name, estimator, _ in self.fusion_.estimators}
            members = checked_members(self.members)
            parameters["members"] = [tuple(each._replace(estimator=made[each.name])) for each in members]
        return parameters

    def _state(self) -> dict[str, Any]:
        own = {"recipe": RECIPE, "classes": self.classes_, "extractors": self.extractors_}
        return own | self._trained.model.state()

    def _restore(self, state: State) -> None:
        recipe, classes = state.value("recipe", int), state.labels("classes")
        if recipe not in (1, RECIPE):
            raise ValueError(f"its features follow recipe {recipe}, which needs a newer lpcore")
        if not all(isinstance(name, str) for name in classes):
            raise ValueError("its labels must be text")
        extractors = [self._recipe_1(state)] if recipe == 1 else state.value("extractors", list)
        if not all(isinstance(each, Extractor) and each.__sklearn_is_fitted__() for each in extractors):
            raise ValueError("its extractors are not fitted")
        pooled = sum(each.width_ for each in extractors if each.group == "features")
        apart = sum(each.width_ for each in extractors) - pooled
        model = Model.restore(state, pooled, apart, len(classes))
        self._trained, self.classes_ = Trained(extractors, model, np.arange(len(classes))), classes

    def _recipe_1(self, state: State) -> Extractor:
        """The extractor that a file of recipe 1 implies."""
        extractor = usual_extractor(not state.value("features", tuple), self.normalize)
        if isinstance(extractor, AudioFeatures):
            extractor.set_params(recipe=1)
        if isinstance(extractor, TableFeatures):
            extractor.restore_recipe_1(state)
        else:
            extractor._restore(state)
        return extractor
