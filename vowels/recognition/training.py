"""From a source to a fitted model. `Recognizer.fit` and each fold of `evaluate` take this same path."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from lpcore.checks import Array, Floats
from lpcore.files import StrPath
from vowels.corpus import Source
from vowels.io.text import listing
from vowels.recognition.extractors.acoustic import AudioFeatures
from vowels.recognition.extractors.base import Examples, Extractor, Request, joint_status
from vowels.recognition.extractors.encoder import EncoderFeatures
from vowels.recognition.extractors.tables import MeasuredFormants, TableFeatures
from vowels.recognition.members import MEMBERS, Member, MemberLike, checked_members
from vowels.recognition.model import Inputs, Model
from vowels.schema import Status

MOST_CLASSES = 256


def class_indices(source: Source) -> tuple[Array, Array]:
    """The source's classes, as text in order, and each token's index among them; -1 without a label."""
    indices, classes = pd.factorize(source.tokens["label"], sort=True)
    if source.unlabelled:
        raise ValueError("the recordings have no labels to learn from; give them TextGrids or a token table")
    if not len(classes):
        raise ValueError("the tokens have no labels; name the table's column of labels with label=")
    if len(classes) > MOST_CLASSES:
        raise ValueError(f"there are {len(classes):,} different labels, and the limit is {MOST_CLASSES}")
    return np.array(classes, object), indices


def named(indices: Array, classes: Array) -> Array:
    """The labels at these indices; None for -1."""
    return np.array([*classes, None], object)[indices]


def speaker_numbers(source: Source, adapt: bool = True) -> Array:
    """A number for each token's speaker, in the order of their names; -1 where unknown or not to be used."""
    if not adapt:
        return np.full(len(source.tokens), -1)
    return pd.factorize(source.tokens["speaker"], sort=True)[0]


def seen_by(extractor: Extractor, source: Source, adapt: bool) -> Source:
    """The source; without adaptation, its speakers are hidden from an extractor that would use them."""
    if adapt or not extractor.uses_speakers:
        return source
    tokens = source.tokens.assign(speaker=None)
    return replace(source, tokens=tokens, unselected=tokens[:0], speaker_doubt=None)


def usual_extractor(has_audio: bool, normalize: str | None) -> Extractor:
    if not has_audio:
        return TableFeatures(normalize=normalize)
    return AudioFeatures() if normalize is None else MeasuredFormants(normalize)


class Plan(NamedTuple):
    """What to train: extractors that are prepared for a source, and every member."""

    extractors: list[Extractor]
    members: list[Member]

    @classmethod
    def make(
        cls,
        source: Source,
        labels: Array,
        normalize: str | None = None,
        encoder: StrPath | None = None,
        extractors: Sequence[Extractor] | None = None,
        members: Sequence[MemberLike] | None = None,
    ) -> Self:
        """The plan for a source with these class indices. The other arguments are `Recognizer`'s."""
        if extractors is None:
            extractors = [usual_extractor(source.has_audio, normalize)]
        elif normalize is not None:
            raise ValueError("with extractors=, give normalize= to the extractor that it is meant for")
        if not isinstance(extractors, Sequence) or not all(isinstance(one, Extractor) for one in extractors):
            raise ValueError(f"extractors= must be a list of Extractors, not {extractors!r}")
        chosen = [clone(extractor) for extractor in extractors]
        if encoder is not None:
            chosen.append(EncoderFeatures(encoder))
        if all(extractor.group != "features" for extractor in chosen):
            raise ValueError("extractors= needs one that the usual members can see, such as AudioFeatures()")
        brought = [member for extractor in chosen for member in extractor.members()]
        everyone = checked_members([*(MEMBERS if members is None else members), *brought])
        for extractor in chosen:
            extractor.prepare(source, labels)
        return cls(chosen, everyone)

    def extract(self, source: Source, request: Request) -> list[Examples]:
        """Each extractor's examples."""
        return [extractor.extract(source, request) for extractor in self.extractors]

    def fit(self, parts: Sequence[Examples], labels: Array, speakers: Array, chosen: Array) -> "Trained":
        """Train on those of the chosen tokens (a mask) that have features and a label."""
        status = joint_status(parts)
        if not (status == Status.OK).any():
            raise ValueError(f"no token could be measured ({listing(dict.fromkeys(status), 5)})")
        rows = chosen & (status == Status.OK) & (labels >= 0)
        known, indices = np.unique(labels[rows], return_inverse=True)
        if len(known) < 2:
            raise ValueError("training needs measurable tokens of at least two different labels")
        fitted, transformed = [], []
        for extractor, part in zip(self.extractors, parts, strict=True):
            examples = part.take(rows)
            fitted.append(copy(extractor).fit(examples.values, indices, speakers[rows]))
            transformed.append(fitted[-1].transform(examples))
        emphasis = np.concatenate([each.emphasis() for each in fitted if each.group == "features"])
        model = Model.fit(_inputs(fitted, transformed), emphasis, self.members, indices, speakers[rows])
        return Trained(fitted, model, known)


def _inputs(extractors: Sequence[Extractor], parts: Sequence[Examples]) -> Inputs:
    """Several extractors' values side by side. Those with no copies are the same in every copy."""
    groups: dict[str, list[Floats]] = {}
    for extractor, part in zip(extractors, parts, strict=True):
        groups.setdefault(extractor.group, []).append(part.values)
    pooled = groups.pop("features")
    copies = max(values.shape[1] for values in pooled)
    features = np.dstack([np.broadcast_to(each, (len(each), copies, each.shape[2])) for each in pooled])
    apart = {name: np.hstack([values[:, 0] for values in group]) for name, group in groups.items()}
    return Inputs(features.astype(np.float64, copy=False), apart)


class Trained(NamedTuple):
    """Fitted extractors, the model of their values, and the class indices that it knows."""

    extractors: list[Extractor]
    model: Model
    known: Array

    def columns(self, parts: Sequence[Examples], speakers: Array) -> tuple[Floats, Array]:
        """The Fusion's input for the tokens of transformed examples that are "ok", and all statuses."""
        status = joint_status(parts)
        ok = status == Status.OK
        if not ok.any():
            return np.empty((0, self.model.fusion.n_features_in_)), status
        inputs = _inputs(self.extractors, [part.take(ok) for part in parts])
        return self.model.columns(inputs, speakers[ok]), status
