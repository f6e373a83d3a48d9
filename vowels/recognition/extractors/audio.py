"""Features from audio: the walk over the recordings that all such extractors share."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import lpcore
from lpcore.checks import Array, Floats
from lpcore.signal.word_vowel import vowel_of_word
from vowels.corpus import Clip, Source, walk
from vowels.recognition.extractors.base import Examples, Extractor, Request

MARGIN = 0.1  # seconds of audio on each side of a vowel
_INCLUSIVE = np.array([0, 1])


class Sounds(NamedTuple):
    """Recordings at one rate: levelled float32 signals, each one's vowels (n, 2) in seconds, and all rows."""

    signals: list[Array]
    rate: int
    spans: list[Floats]
    rows: Array


Describe = Callable[[Sounds], Mapping[str, Array]]


def require_audio(source: Source) -> None:
    if "file" not in source.tokens:
        raise ValueError("this model was trained on audio, but the table has no `file` column")


def _levelled(signal: Array) -> Array:
    """Without its offset, and scaled so that high powers of it neither overflow nor vanish."""
    if signal.dtype.kind == "f":  # whatever is not finite lies outside the tokens
        signal = np.nan_to_num(signal, posinf=0, neginf=0)
        signal = signal / max(signal.max(), -signal.min())
    return np.subtract(signal, signal.sum() / len(signal), dtype=np.float32)


def excerpt(signal: Array, rate: int, span: Floats, margin: float) -> tuple[Array, Floats]:
    """One vowel with so many seconds on each side, and its span there."""
    first, last = max(0, int((span[0] - margin) * rate)), int((span[1] + margin) * rate)
    return signal[first:last], span - first / rate


def sample_span(span: Floats, rate: int, signal: Array) -> Array:
    """The first sample of a span in seconds, and the one after its last."""
    return np.minimum(np.maximum(span * rate + _INCLUSIVE, 0), len(signal)).astype(int)


def _sounds(clips: list[Clip], snr: float | None, margin: float) -> Sounds:
    """The clips' vowels. With snr, each is cut out and put in white noise that its own level sets."""
    rate, rows = clips[0].rate, np.concatenate([clip.rows for clip in clips])
    if snr is None:
        return Sounds([_levelled(clip.signal) for clip in clips], rate, [clip.spans for clip in clips], rows)
    sounds = Sounds([], rate, [], rows)
    for clip in clips:
        whole = _levelled(clip.signal)
        for span, row in zip(clip.spans, clip.rows, strict=True):
            signal, span = excerpt(whole, rate, span, margin) if clip.bounded else (whole, span)
            random = np.random.default_rng([1, row])
            noisy = lpcore.add_noise(signal, snr, span=sample_span(span, rate, signal), random_state=random)
            sounds.signals.append(noisy.astype(np.float32))
            sounds.spans.append(np.array([span if clip.bounded else vowel_of_word(noisy, rate)]))
    return sounds


def _work(describe: Describe, snr: float | None, margin: float, clips: list[Clip]) -> Mapping[str, Array]:
    return describe(_sounds(clips, snr, margin))


def extract_audio(
    source: Source, request: Request, describe: Describe, margin: float, stretch: float = 0.0
) -> Examples:
    """Gather the "values" (tokens, copies, features), and any "status", that describe(sounds) returns.

    margin, stretch: in seconds, as for `vowels.corpus.walk`.
    """
    require_audio(source)
    walked = walk(
        source,
        partial(_work, describe, request.snr, margin),
        channel=request.channel,
        raw=True,
        together=True,
        pure=True,
        margin=margin,
        stretch=stretch,
        progress=request.progress,
    )
    values = walked.values.get("values", np.empty((len(walked.status), 1, 0)))  # none if every token failed
    return Examples(values, walked.status, walked.spans)


class AudioExtractor(Extractor):
    """The base of an extractor that describes each vowel from its own samples. A subclass defines `describe`.

    Examples
    --------
    >>> class Crossings(AudioExtractor, kind="example.Crossings"):
    ...     def describe(self, samples, rate):
    ...         return [np.mean(np.diff(samples > 0)) * rate]
    """

    def describe(self, samples: Array, rate: int) -> Any:
        """The features (features,) of a vowel's samples (samples,), whose level means nothing."""
        raise NotImplementedError

    def extract(self, source: Source, request: Request) -> Examples:
        return extract_audio(source, request, self._describe_all, MARGIN)

    def _describe_all(self, sounds: Sounds) -> dict[str, Array]:
        rows = [
            np.ravel(self.describe(signal[slice(*sample_span(span, sounds.rate, signal))], sounds.rate))
            for signal, spans in zip(sounds.signals, sounds.spans, strict=True)
            for span in spans
        ]
        values = np.array(rows, np.float64)[:, None]
        return {"values": np.where(np.isfinite(values), values, np.nan)}
