"""Scoring the recogniser on speakers that it has not heard."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from lpcore import checks
from lpcore.checks import Array, Floats
from vowels.corpus import Source, SourceLike, read_source
from vowels.recognition.adaptation import group_sums
from vowels.recognition.examples import (
    Examples,
    Progress,
    check_normalization,
    speaker_codes,
    training_examples,
    unseen_examples,
    without_speakers,
)
from vowels.recognition.model import MEMBERS
from vowels.recognition.recognizer import fit_model, labels_of, named

NAMES = (*MEMBERS, "fusion")

_RESAMPLES = 2000
_CONFIDENCE_BINS = 10


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found. Shares run from 0 to 1, and a token that could not be measured counts as wrong.

    tokens, speakers, folds: how many there were. Tokens without a label are not among them.
    accuracy: for "mlp", "rbf", "pnn", "art", "gaussian" and "fusion".
    interval: for each of those, 95% limits from resampling the speakers.
    recall: the fusion's share right of each label.
    weights: each member's weight in the fusion, averaged over the folds.
    weighting: where those come from, in words.
    calibration_error: the mean gap between the fusion's confidence and its accuracy, over ten equal bins.
    incomplete: how many tokens lacked a feature, and so were classified by "gaussian" alone.
    table: a row for each token: label, speaker, fold, predicted, confidence and status.
    """

    tokens: int
    speakers: int
    folds: int
    accuracy: dict[str, float]
    interval: dict[str, tuple[float, float]]
    recall: dict[str, float]
    weights: dict[str, float]
    weighting: str
    calibration_error: float
    incomplete: int
    table: pd.DataFrame

    def to_dict(self) -> dict[str, Any]:
        """Everything but the table, ready for JSON."""
        return {name: value for name, value in vars(self).items() if name != "table"}


def speaker_interval(right: Array, speakers: Array) -> Floats:
    """95% limits (columns, 2) of the means of right (tokens, columns), by the bootstrap over speakers."""
    who = np.unique(speakers, return_inverse=True)[1]
    count, random = who.max() + 1, np.random.default_rng(0)
    sums = group_sums(np.column_stack([right, np.ones(len(who))]), who, count)
    totals = np.array(
        [np.bincount(random.integers(count, size=count), minlength=count) @ sums for _ in range(_RESAMPLES)]
    )
    return np.quantile(totals[:, :-1] / totals[:, -1:], [0.025, 0.975], axis=0).T


def calibration_error(confidence: Floats, right: Array) -> float:
    """The expected calibration error of decisions (tokens,) that were made with these probabilities."""
    bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / max(len(bins), 1))


def assign_folds(speakers: Array, labelled: Array, folds: int) -> Array:
    """Each token's fold, by speaker and as even as can be; -1 if its speaker has no labelled token."""
    if unknown := int((speakers[labelled] < 0).sum()):
        raise ValueError(
            f"evaluation holds out whole speakers, but {unknown:,} of {labelled.sum():,} tokens have none; "
            "name the column with --speaker, or use --speaker-from"
        )
    who = speakers[labelled]
    if (count := len(np.unique(who))) < 2:
        raise ValueError("evaluation holds out whole speakers, so it needs at least two; see --speaker-from")
    fold = np.full(speakers.max() + 2, -1)
    for number, (_, rows) in enumerate(GroupKFold(min(folds, count)).split(who, groups=who)):
        fold[who[rows]] = number
    return fold[speakers]


def _prepare(
    source: Source,
    adapt: bool,
    snr: float | None,
    normalize: str | None,
    channel: int | None,
    progress: Progress,
) -> tuple[Examples, Examples]:
    """The tokens as they are trained on, and as they are tested."""
    if snr is not None:
        checks.number(snr, "snr (in decibels)", -60, 200)
        if not source.has_audio or normalize is not None:
            raise ValueError("--snr adds noise to audio, so it cannot go with measurements or --normalize")
    examples, logarithmic = training_examples(source, normalize, channel, progress)
    if snr is None and (adapt or normalize is None):
        return examples, examples
    tested = unseen_examples(
        source if adapt else without_speakers(source), normalize, logarithmic, snr, channel, progress
    )
    if normalize and examples.ok.any() and not tested.ok.any():
        raise ValueError(f"{normalize} normalises by speaker, so it cannot go with --no-adapt")
    return examples, tested


def evaluate(
    source: SourceLike,
    *,
    folds: int = 5,
    adapt: bool = True,
    snr: float | None = None,
    normalize: str | None = None,
    channel: int | None = None,
    progress: Callable[[str, int, int], None] | None = None,
    **reading: Any,
) -> Evaluation:
    """Train and test `Recognizer` by cross-validation over speakers.

    source, and `tier`, `labels`, `speaker_from`, `label`, `speaker`, `features`: as for `read_source`.
    folds: how many groups of speakers are held out in turn; at most one for each speaker.
    adapt: False hides who the test speakers are.
    snr: white noise is added to the test tokens, so many decibels below each vowel.
    normalize: as for `Recognizer`. channel: which one to read, from 1; None averages them.
    progress: called with ("tokens" or "folds", done, in all).
    """
    check_normalization(normalize)
    folds = checks.integer(folds, "folds", 2)
    found = read_source(source, **reading)
    found.check_speakers()
    (classes, labels), speakers = labels_of(found), speaker_codes(found)
    labelled = labels >= 0
    fold = assign_folds(speakers, labelled, folds)
    folds, report = int(fold.max()) + 1, progress or (lambda *_: None)
    examples, tested = _prepare(
        found, adapt, snr, normalize, channel, lambda *counts: report("tokens", *counts)
    )

    chosen, confidence = np.full((len(labels), len(NAMES)), -1), np.full(len(labels), np.nan)
    weights, ok = np.zeros(len(MEMBERS)), tested.ok
    for number in range(folds):
        report("folds", number, folds)
        model, known = fit_model(examples, labels, speakers, fold != number)
        weights += model.fusion.weights_ / folds
        if len(rows := np.flatnonzero((fold == number) & ok)):
            columns = model.columns(
                tested.values[rows, 0], speakers[rows] if adapt else np.full(len(rows), -1)
            )
            members = model.fusion.member_scores(columns)
            scores = np.concatenate([members, model.fusion.combine(members)[None]])
            chosen[rows] = np.where(np.isnan(scores[..., 0]), -1, known[scores.argmax(axis=2)]).T
            confidence[rows] = scores[-1].max(axis=1)
    report("folds", folds, folds)

    table = found.tokens[["label", "speaker"]].assign(
        fold=fold,
        predicted=named(chosen[:, -1], classes),
        confidence=confidence,
        status=np.where(labelled, tested.status, "no label"),
    )
    right, truth = (chosen == labels[:, None])[labelled], labels[labelled]
    recall = np.bincount(truth, right[:, -1]) / np.bincount(truth)
    return Evaluation(
        tokens=len(truth),
        speakers=len(np.unique(speakers[labelled])),
        folds=folds,
        accuracy=dict(zip(NAMES, right.mean(axis=0).tolist(), strict=True)),
        interval=dict(
            zip(NAMES, map(tuple, speaker_interval(right, speakers[labelled]).tolist()), strict=True)
        ),
        recall=dict(zip(classes, recall.tolist(), strict=True)),
        weights=dict(zip(MEMBERS, weights.tolist(), strict=True)),
        weighting=model.weighting,
        calibration_error=calibration_error(confidence[labelled & ok], right[ok[labelled], -1]),
        incomplete=tested.incomplete,
        table=table,
    )
