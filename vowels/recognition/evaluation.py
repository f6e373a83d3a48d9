"""Scoring the recogniser on speakers that it has not heard."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold

from lpcore import checks
from lpcore.checks import Array, Floats
from lpcore.files import StrPath
from vowels.corpus import SourceLike, document_reading, read_source
from vowels.corpus.options import Options
from vowels.io.audio import Channel
from vowels.recognition.extractors.base import Examples, Extractor, Request, count_incomplete, joint_status
from vowels.recognition.members import MemberLike
from vowels.recognition.results import Evaluation, calibration_error, check_pictures, speaker_interval
from vowels.recognition.training import Plan, Trained, class_indices, named, seen_by, speaker_numbers
from vowels.schema import Status


def assign_folds(speakers: Array, labelled: Array, folds: int) -> Array:
    """Each token's fold, by speaker and as even as can be; -1 if its speaker has no labelled token."""
    who = speakers[labelled]
    if unknown := int((who < 0).sum()):
        raise ValueError(
            f"evaluation holds out whole speakers, but {unknown:,} of {len(who):,} tokens have none; "
            "name the column with speaker=, or use speaker_from="
        )
    if (count := len(np.unique(who))) < 2:
        raise ValueError("evaluation holds out whole speakers, so it needs at least two; see speaker_from=")
    fold_of_speaker = np.full(speakers.max() + 2, -1)  # the last is for unknown speakers
    for number, (_, rows) in enumerate(GroupKFold(min(folds, count)).split(who, groups=who)):
        fold_of_speaker[who[rows]] = number
    return fold_of_speaker[speakers]


class HeldOut(NamedTuple):
    """Each token's result from the model that never heard its speaker.

    scores: (members + 1, tokens, classes) probabilities, the fusion's last; NaN where there are none.
    """

    scores: Array
    status: Array

    @classmethod
    def empty(cls, members: int, tokens: int, classes: int) -> "HeldOut":
        scores = np.full((members + 1, tokens, classes), np.nan, np.float32)
        return cls(scores, np.full(tokens, Status.NO_LABEL.value, object))

    def fill(self, trained: Trained, parts: Sequence[Examples], speakers: Array, rows: Array) -> None:
        """Classify these rows (indices) of all tokens' examples."""
        pairs = zip(trained.extractors, parts, strict=True)
        transformed = [extractor.transform(part.take(rows)) for extractor, part in pairs]
        columns, self.status[rows] = trained.columns(transformed, speakers[rows])
        if not len(columns):
            return
        members = trained.model.fusion.member_scores(columns)
        scores = np.zeros((len(self.scores), len(columns), self.scores.shape[2]), np.float32)
        scores[..., trained.known] = np.concatenate([members, trained.model.fusion.combine(members)[None]])
        scores[np.isnan(scores).any(axis=2)] = np.nan
        self.scores[:, rows[self.status[rows] == Status.OK]] = scores

    @property
    def decisions(self) -> Array:
        """Class indices (members + 1, tokens); -1 where there is no answer."""
        return np.where(np.isnan(self.scores[..., 0]), -1, self.scores.argmax(axis=2))


@document_reading
def evaluate(
    source: SourceLike,
    *,
    folds: int = 5,
    adapt: bool = True,
    snr: float | None = None,
    normalize: str | None = None,
    encoder: StrPath | None = None,
    extractors: Sequence[Extractor] | None = None,
    members: Sequence[MemberLike] | None = None,
    confusion: StrPath | None = None,
    triangle: StrPath | None = None,
    channel: Channel = None,
    progress: Callable[[str, int, int], None] | None = None,
    tier: str | None = None,
    word_tier: str | None = None,
    labels: str | None = None,
    labels_from: StrPath | None = None,
    speaker_from: str | None = None,
    sheet: str | None = None,
    label: str | None = None,
    speaker: str | None = None,
    features: str | Sequence[str] | None = None,
) -> Evaluation:
    """Train and test a `Recognizer` by cross-validation over speakers.

    Parameters
    ----------
    source : path, DataFrame or Source
        Labelled recordings, a token table or a table of measurements; see `read_source`.
    folds : int
        How many groups of speakers are held out in turn; at most one for each speaker.
    adapt : bool
        False hides who the test speakers are.
    snr : float, optional
        Add white noise to the test tokens, so many decibels below each vowel.
    normalize : str, optional
        Classify by formants that this method has normalised. It must be one that needs no labels.
    encoder : str or path, optional
        The name or folder of a pretrained speech encoder, whose features are added.
    extractors : list of Extractor, optional
        What describes each token, in place of the usual features.
    members : list of Member or of (name, classifier), optional
        The classifiers to fuse, in place of `vowels.recognition.MEMBERS`.
    confusion, triangle : path, optional
        Pictures to write (.png, .pdf, .svg or .jpg), of `Evaluation.confusion_matrix` and of
        `Evaluation.weight_triangle`.
    channel : int or "mean", optional
        The channel to read, from 1. By default, each speaker's own.
    progress : callable, optional
        Called with "tokens" or "folds", how many are done, and how many there are.
    {reading options}

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> from importlib.resources import files
    >>> result = evaluate(files("vowels") / "data" / "peterson_barney.csv", folds=2)
    >>> result.speakers, result.accuracy["fusion"] > 0.88
    (76, True)
    """
    folds = checks.integer(folds, "folds", 2)
    if snr is not None:
        checks.number(snr, "snr (in decibels)", -60, 200)
    options = Options(tier, word_tier, labels, labels_from, speaker_from, sheet, label, speaker, features)
    found = read_source(source, **options._asdict())
    (classes, truth), speakers = class_indices(found), speaker_numbers(found)
    found.check_speakers()
    labelled = truth >= 0
    fold = assign_folds(speakers, labelled, folds)
    folds, report = int(fold.max()) + 1, progress or (lambda *_: None)
    plan = Plan.make(found, truth, normalize, encoder, extractors, members)
    check_pictures(confusion, triangle, len(classes), len(plan.members), found.inputs)

    request = Request(channel=channel, progress=lambda done, total: report("tokens", done, total))
    parts = plan.extract(found, request._replace(training=True))
    tested = list(parts)
    for index, extractor in enumerate(plan.extractors):
        if snr is not None or (not adapt and extractor.uses_speakers):
            tested[index] = extractor.extract(seen_by(extractor, found, adapt), request._replace(snr=snr))
    if not adapt and Status.OK in joint_status(parts) and (joint_status(tested) == Status.NO_SPEAKER).any():
        raise ValueError("this normalisation goes by speaker, so it cannot go with adapt=False")

    held_out = HeldOut.empty(len(plan.members), len(truth), len(classes))
    weights = np.zeros(len(plan.members))
    for number in range(folds):
        report("folds", number, folds)
        trained = plan.fit(parts, truth, speakers, fold != number)
        held_out.fill(trained, tested, speaker_numbers(found, adapt), np.flatnonzero(fold == number))
        weights += trained.model.fusion.weights_ / folds
    report("folds", folds, folds)

    names = [*(member.name for member in plan.members), "fusion"]
    decisions, confidence = held_out.decisions, held_out.scores[-1].max(axis=1).astype(np.float64)
    table = found.tokens[["label", "speaker"]].assign(
        fold=fold,
        predicted=named(decisions[-1], classes),
        confidence=confidence,
        status=np.where(labelled, held_out.status, Status.NO_LABEL.value),
    )
    right, answered = (decisions == truth).T, labelled & (held_out.status == Status.OK)
    intervals = speaker_interval(right[labelled], speakers[labelled])
    recall = np.bincount(truth[labelled], right[labelled, -1]) / np.bincount(truth[labelled])
    result = Evaluation(
        tokens=int(labelled.sum()),
        speakers=len(np.unique(speakers[labelled])),
        folds=folds,
        accuracy=_by_name(names, right[labelled].mean(axis=0)),
        interval={name: (low, high) for name, (low, high) in zip(names, intervals.tolist(), strict=True)},
        recall=_by_name(classes.tolist(), recall),
        weights=_by_name(names[:-1], weights),
        weighting=trained.model.weighting,
        calibration_error=calibration_error(confidence[answered], right[answered, -1]),
        incomplete=count_incomplete(tested),
        table=table,
        scores=held_out.scores[:-1],
    )
    result.save_pictures(confusion, triangle)
    return result


def _by_name(names: Sequence[str], values: Floats) -> dict[str, float]:
    return dict(zip(names, values.tolist(), strict=True))
