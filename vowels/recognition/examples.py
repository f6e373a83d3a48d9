"""From a source to the numbers that the recogniser classifies. Nothing here reads a label."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import lpcore
from lpcore.checks import Array, Floats
from lpcore.signal.plp import LOWEST_RATE, WIDTH, vowel_features
from lpcore.signal.vowel_finding import find_vowel
from vowels.corpus import Clip, Source, walk
from vowels.execution.walk import MARGIN_SECONDS
from vowels.io.text import listing
from vowels.measurement import measure
from vowels.normalization import needs_labels, normalize_table

Progress = Callable[[int, int], None] | None

# Small corpora gain most from altered copies. Four still hold two voices and two levels of noise.
_FEWEST_COPIES, _MOST_COPIES, _ROWS_WANTED = 4, 32, 40_000
_FORMANT = re.compile(r"f[1-9]", re.IGNORECASE)
_RATIO_SCALED = re.compile(r"f[0-9](?!_dct[1-9])|duration", re.IGNORECASE)
_MEASURED = (*(f"F{number}_{point}" for point in (20, 50, 80) for number in (1, 2, 3)), "duration")


class Examples(NamedTuple):
    """values: (tokens, copies, features), NaN where missing; copy 0 is the token as it is.
    status: (tokens,) "ok" or why there are no values. spans: (tokens, 2) seconds, if audio was read.
    """

    values: Floats
    status: Array
    spans: Floats | None = None

    @property
    def ok(self) -> Array:
        return self.status == "ok"

    @property
    def incomplete(self) -> int:
        """How many tokens have some features but not all."""
        return int((self.ok & np.isnan(self.values[:, 0]).any(axis=1)).sum())


def _levelled(signal: Array) -> Array:
    """Without its offset, and scaled so that high powers of it neither overflow nor vanish."""
    if signal.dtype.kind == "f":  # whatever is not finite lies outside the tokens
        signal = np.nan_to_num(signal, posinf=0, neginf=0)
        signal = signal / max(signal.max(), -signal.min())
    return np.subtract(signal, signal.mean(), dtype=np.float32)  # enough for audio, and half the traffic


def _in_noise(signal: Floats, clip: Clip, span: Floats, snr: float, seed: int) -> tuple[Floats, Floats]:
    """One token and its surroundings in white noise, set by the vowel's level; and its span there."""
    if clip.bounded:
        first, last = np.maximum((span + np.array([-1, 1]) * MARGIN_SECONDS) * clip.rate, 0).astype(int)
        signal, span = signal[first:last], span - first / clip.rate
    vowel = np.clip(span * clip.rate + (0, 1), 0, len(signal)).astype(int)
    noisy = lpcore.add_noise(signal, snr, span=vowel, random_state=np.random.default_rng([1, seed]))
    return noisy, np.array([span if clip.bounded else find_vowel(noisy, clip.rate)])


def _listen(copies: int, snr: float | None, clips: list[Clip]) -> dict[str, Array]:
    """The features of the clips' tokens, and their spans, which matter where the vowel had to be found."""
    rate, heard = clips[0].rate, []
    if rate < LOWEST_RATE:
        raise ValueError(f"sample rate below {LOWEST_RATE:,} Hz, which the recogniser needs to hear F3")
    for clip in clips:
        signal = _levelled(clip.signal)
        spans = clip.spans if clip.bounded else np.tile(find_vowel(signal, rate), (len(clip.spans), 1))
        if snr is None:
            heard.append((signal, spans))
        else:
            heard += [
                _in_noise(signal, clip, span, snr, row) for span, row in zip(spans, clip.rows, strict=True)
            ]
    signals, vowels = zip(*heard, strict=True)
    values = vowel_features(signals, rate, vowels, copies, np.concatenate([clip.rows for clip in clips]))
    return {"values": values, "spans": np.concatenate(vowels)}


def _from_audio(
    source: Source, training: bool, snr: float | None, channel: int | None, progress: Progress
) -> Examples:
    copies = int(np.clip(_ROWS_WANTED // len(source.tokens), _FEWEST_COPIES, _MOST_COPIES)) if training else 1
    walked = walk(
        source, partial(_listen, copies, snr), channel=channel, raw=True, together=True, progress=progress
    )
    if not walked.values:
        return Examples(np.full((len(walked.status), copies, WIDTH), np.nan), walked.status, walked.spans)
    found = (walked.ok & source.tokens["start"].isna().to_numpy())[:, None]
    return Examples(
        walked.values["values"], walked.status, np.where(found, walked.values["spans"], walked.spans)
    )


def check_normalization(method: str | None) -> None:
    if method is not None and needs_labels(method):
        raise ValueError(
            f"{method} reads the vowel labels, and would leak them to the recogniser; try lobanov"
        )


def _measurements(
    source: Source, normalize: str | None, channel: int | None, progress: Progress
) -> tuple[pd.DataFrame, Array]:
    """The source's features, or the formants of its audio, normalised if asked; and each row's status."""
    tokens, status = source.tokens, np.full(len(source.tokens), "ok", object)
    if source.has_audio:
        plain = Source(tokens[["file", "start", "end", "label", "speaker"]], source.root)
        tokens = measure(plain, channel=channel, progress=progress)
        status = tokens["status"].to_numpy(object, copy=True)
    table = tokens[list(source.features or _MEASURED)]
    if normalize is None:
        return table, status
    normalized = normalize_table(table.assign(speaker=tokens["speaker"]), normalize)
    reasons = normalized.pop("normalization_status").to_numpy(object)
    formants = normalized.columns.difference([*table.columns, "speaker"], sort=False)
    lost = (status == "ok") & normalized[formants].isna().all(axis=1).to_numpy()
    status[lost] = reasons[lost]
    return normalized[[*formants, *(name for name in table.columns if not _FORMANT.match(name))]], status


def _from_table(table: pd.DataFrame, status: Array, logarithmic: Array) -> Examples:
    if table.shape[1] != len(logarithmic):
        raise ValueError(f"the model needs {len(logarithmic)} measurements, not {listing(table.columns)}")
    values = table.to_numpy(np.float64, copy=True)
    if len(negative := table.columns[logarithmic & (values < 0).any(axis=0)]):
        raise ValueError(f"column {negative[0]!r} has negative values, but the model was trained on raw ones")
    with np.errstate(divide="ignore"):
        values[:, logarithmic] = np.log(values[:, logarithmic])
    values[np.isinf(values)] = np.nan
    status[(status == "ok") & np.isnan(values).all(axis=1)] = "every feature is missing"
    return Examples(values[:, None], status)


def training_examples(
    source: Source, normalize: str | None, channel: int | None, progress: Progress
) -> tuple[Examples, Array | None]:
    """Audio with its altered copies, or measurements and which of their columns became logarithms."""
    if source.has_audio and normalize is None:
        return _from_audio(source, True, None, channel, progress), None
    table, status = _measurements(source, normalize, channel, progress)
    # On a logarithmic scale, a speaker's size and tempo are mere offsets.
    logarithmic = np.array(
        [bool(_RATIO_SCALED.match(name)) and not (table[name] < 0).any() for name in table.columns]
    )
    return _from_table(table, status, logarithmic), logarithmic


def unseen_examples(
    source: Source,
    normalize: str | None,
    logarithmic: Array | None,
    snr: float | None,
    channel: int | None,
    progress: Progress,
) -> Examples:
    """Tokens as `training_examples` saw them, without copies. snr (dB) adds white noise to audio."""
    if logarithmic is None:
        return _from_audio(source, False, snr, channel, progress)
    return _from_table(*_measurements(source, normalize, channel, progress), logarithmic)


def without_speakers(source: Source) -> Source:
    return replace(source, tokens=source.tokens.assign(speaker=None))


def speaker_codes(source: Source) -> Array:
    """A number for each token's speaker, in the order of their names; -1 where unknown."""
    return pd.factorize(source.tokens["speaker"], sort=True)[0]
