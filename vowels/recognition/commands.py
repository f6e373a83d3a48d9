"""The functions behind `vowels train` and `vowels predict`."""

from collections.abc import Sequence
from copy import copy

import pandas as pd

from lpcore.files import StrPath, check_writable
from vowels.corpus import SourceLike, document_reading, read_source, rename_clashes
from vowels.corpus.options import Options
from vowels.execution.walk import Progress
from vowels.io.audio import Channel
from vowels.recognition.extractors.base import Extractor
from vowels.recognition.extractors.encoder import EncoderFeatures
from vowels.recognition.members import MemberLike
from vowels.recognition.recognizer import Recognizer


@document_reading
def train(
    source: SourceLike,
    output: StrPath | None = None,
    *,
    normalize: str | None = None,
    encoder: StrPath | None = None,
    extractors: Sequence[Extractor] | None = None,
    members: Sequence[MemberLike] | None = None,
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
) -> Recognizer:
    """Train a `Recognizer` on labelled vowels, and save it.

    Parameters
    ----------
    source : path, DataFrame or Source
        Labelled recordings, a token table or a table of measurements; see `read_source`.
    output : path, optional
        The model file to write.
    normalize : str, optional
        Classify by formants that this method has normalised. It must be one that needs no labels.
    encoder : str or path, optional
        The name or folder of a pretrained speech encoder, whose features are added.
    extractors : list of Extractor, optional
        What describes each token, in place of the usual features.
    members : list of Member or of (name, classifier), optional
        The classifiers to fuse, in place of `vowels.recognition.MEMBERS`.
    channel : int or "mean", optional
        The channel to read, from 1. By default, each speaker's own.
    progress : callable, optional
        Called with the tokens done and the tokens in all.
    {reading options}

    Returns
    -------
    Recognizer

    Examples
    --------
    >>> from importlib.resources import files
    >>> train(files("vowels") / "data" / "peterson_barney.csv", labels="iy|aa|uw").classes_.tolist()
    ['aa', 'iy', 'uw']
    """
    options = Options(tier, word_tier, labels, labels_from, speaker_from, sheet, label, speaker, features)
    found = read_source(source, **options._asdict())
    if output is not None:
        check_writable(output, found.inputs)
    model = Recognizer(normalize, encoder=encoder, extractors=extractors, members=members)
    model.fit(found, channel=channel, progress=progress)
    if output is not None:
        model.save(output)
    return model


def _with_encoder(model: Recognizer, encoder: StrPath) -> Recognizer:
    """A copy of the model that finds its encoder under another name."""
    if not any(isinstance(each, EncoderFeatures) for each in model.extractors_):
        raise ValueError("encoder= does not apply: this model was trained without one")
    extractors = [
        copy(each).set_params(encoder=encoder) if isinstance(each, EncoderFeatures) else each
        for each in model.extractors_
    ]
    moved = copy(model)
    moved._trained = model._trained._replace(extractors=extractors)
    return moved


@document_reading
def predict(
    model: Recognizer | StrPath,
    source: SourceLike,
    *,
    adapt: bool = True,
    encoder: StrPath | None = None,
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
) -> pd.DataFrame:
    """Name every vowel of a source. Its labels are never read.

    Parameters
    ----------
    model : Recognizer or path
        A trained recogniser, or its file.
    source : path, DataFrame or Source
        Of the kind that the model was trained on. In recordings with no labels the vowels are found.
    adapt : bool
        False takes each token on its own, as if its speaker were unknown.
    encoder : str or path, optional
        Where the model's own encoder is now, if it has moved since training.
    channel : int or "mean", optional
        The channel to read, from 1. By default, each speaker's own.
    progress : callable, optional
        Called with the tokens done and the tokens in all.
    {reading options}

    Returns
    -------
    DataFrame
        A row for each token, in order: the source's columns, `predicted`, a probability `p_LABEL` for each
        class, and `status`. Where the source gives no times, `start` and `end` (seconds) are where the vowel
        was found. `attrs["incomplete"]` counts the rows that lacked a feature.

    Examples
    --------
    >>> from importlib.resources import files
    >>> model = train(files("vowels") / "data" / "peterson_barney.csv", features="F1,F2")
    >>> predict(model, pd.DataFrame({"F1": [270, 730], "F2": [2290, 1090]}))["predicted"].tolist()
    ['iy', 'aa']
    """
    options = Options(tier, word_tier, labels, labels_from, speaker_from, sheet, label, speaker, features)
    recognizer = model if isinstance(model, Recognizer) else Recognizer.load(model)
    if encoder is not None:
        recognizer = _with_encoder(recognizer, encoder)
    result = recognizer._classify(recognizer.read(source, options), adapt, channel, progress)
    added = pd.DataFrame(result.probabilities, columns=[f"p_{name}" for name in recognizer.classes_])
    added.insert(0, "predicted", result.predicted)
    added["status"] = result.status
    tokens = result.source.tokens
    if result.spans is not None:
        tokens = tokens.assign(start=result.spans[:, 0], end=result.spans[:, 1])
    tokens = tokens.rename(columns=rename_clashes(tokens.columns, added.columns))
    table = result.source.with_unread(pd.concat([tokens, added], axis=1))
    table.attrs["incomplete"] = result.incomplete
    return table
