"""The recogniser's own features of audio: those of `lpcore.signal.plp`, and the tracker's formants.

The weights and limits here were chosen by cross-validation on the TIMIT sample and on Hillenbrand's words.
"""

import warnings
from functools import cache, partial
from hashlib import sha256
from importlib.resources import files
from typing import Any

import numpy as np

import lpcore
from classifiers import State
from lpcore import checks
from lpcore.checks import Array, Floats
from lpcore.signal import plp
from vowels.corpus import Source
from vowels.recognition.extractors.audio import MARGIN, Sounds, excerpt, extract_audio, sample_span
from vowels.recognition.extractors.base import Examples, Extractor, Request
from vowels.schema import Status

# Small corpora gain most from altered copies. Four still hold two voices and two levels of noise.
_FEWEST_COPIES, _MOST_COPIES, _ROWS_WANTED = 4, 32, 40_000
_FAR_MARGIN, _TRACKER_MARGIN = 0.2, 0.03  # seconds that the far context and the tracker read beside a vowel

# Saved models stand on these three.
_POINTS = (0.2, 0.5, 0.8)
_NEUTRAL = np.array([500, 1600, 2700])  # hertz: F1 to F3 where nothing is known
_HALF_TRUSTED_ERROR = 0.12  # as a share of the formant

# The columns in order: how many, and their standard deviation for the members. The many spectral columns
# would drown the few formants, and by a strong far context the members learn the training words by heart.
_EMPHASIS = {
    "spectra": (plp.WIDTH - 2, 0.6),
    "duration": (1, 1.5),
    "pitch": (1, 1.0),
    "far context": (plp.FAR_WIDTH, 0.4),
    "formants": (3 * len(_POINTS), 1.9),
    "their errors and bandwidths": (6, 0.6),
}

# A token is no vowel if the tracker thinks so, or has some doubt and the level goes on unchanged around it.
_LEAST_PROBABILITY, _LEAST_PROBABILITY_IF_STEADY = 0.5, 0.95
_STEADY = 0.3  # as `plp.level_step` measures it


def _candidates(sounds: Sounds) -> lpcore.Candidates:
    pairs = zip(sounds.spans, sounds.signals, strict=True)
    spans = [sample_span(each, sounds.rate, signal) for each, signal in pairs]
    return lpcore.formant_candidates(sounds.signals, sounds.rate, spans, points=_POINTS)


def _in_noise(sounds: Sounds, gain: float) -> Sounds:
    """Each vowel cut out, in white noise of so many times its own amplitude."""
    noisy, seeds = Sounds([], sounds.rate, [], sounds.rows), iter(sounds.rows)
    for whole, spans in zip(sounds.signals, sounds.spans, strict=True):
        for span in spans:
            signal, span = excerpt(whole, sounds.rate, span, _TRACKER_MARGIN)
            amplitude = signal[slice(*sample_span(span, sounds.rate, signal))].std()
            noise = np.random.default_rng([2, next(seeds)]).standard_normal(len(signal), np.float32)
            noisy.signals.append(signal + np.float32(gain * amplitude) * noise)
            noisy.spans.append(span[None])
    return noisy


def _formant_features(candidates: lpcore.Candidates, warps: Floats) -> Floats:
    """Log formants, and their mean log errors and bandwidths, (tokens, warps, 15). No speaker is pooled.

    A formant is drawn towards the neutral vowel's as its expected error grows. So in heavy noise, where the
    tracker guesses, the members are left with the spectra and are not misled.
    """
    found = lpcore.choose_formants(candidates)
    missing = np.isnan(found.frequencies)
    hertz = np.where(missing, _NEUTRAL, found.frequencies)
    errors = np.where(missing, 1, found.errors / hertz)
    bandwidths = np.where(missing, _NEUTRAL, found.bandwidths)
    trust = 1 / (1 + (errors / _HALF_TRUSTED_ERROR) ** 2)
    formants = (np.log(hertz / _NEUTRAL)[:, None] + warps[:, None, None]) * trust[:, None]
    quality = np.log(np.dstack([errors, bandwidths])).mean(axis=1, keepdims=True)
    return np.dstack([formants.reshape(len(hertz), len(warps), -1), quality.repeat(len(warps), axis=1)])


def _formant_copies(sounds: Sounds, clean: lpcore.Candidates, copies: int) -> Floats:
    """`_formant_features` with the warp and the noise of each of `plp`'s copies."""
    warps, gains = plp.alterations(sounds.rate, copies)
    values = np.empty((len(sounds.rows), copies, 3 * len(_POINTS) + 6))
    for gain in np.unique(gains):
        candidates = _candidates(_in_noise(sounds, gain)) if gain else clean
        values[:, gains == gain] = _formant_features(candidates, warps[gains == gain])
    return values


def _statuses(candidates: lpcore.Candidates, features: Floats) -> Array:
    """Which tokens are no vowels. One that is too short for the tracker is left to its spectra."""
    steady = plp.level_step(features) < _STEADY
    least = np.where(steady, _LEAST_PROBABILITY_IF_STEADY, _LEAST_PROBABILITY)
    unlike = (candidates.vowel_probability < least) & (candidates.status != lpcore.Status.TOO_SHORT)
    return np.where(unlike, Status.UNLIKE_TRAINING.value, Status.OK.value).astype(object)


@cache
def _tracker_digest() -> str:
    """What tells one set of the tracker's weights from another."""
    return sha256((files("lpcore.formant") / "weights.npz").read_bytes()).hexdigest()


class AudioFeatures(Extractor, kind="vowels.AudioFeatures"):
    """The recogniser's own features: perceptual LP trajectories, context, duration, pitch and formants.

    They do not depend on the level, and hardly on the sample rate from 8 kHz up. A token with no vowel, such
    as hum or noise, gets a status.

    Parameters
    ----------
    copies : int, optional
        How many times each training token is used, with another vocal tract, other edges or added noise. By
        default 32, falling to 4 for large corpora.
    tracker : bool
        False does without the formant tracker, which is quicker. There are then no formants among the
        features, and every sound is taken for a vowel.
    recipe : {2, 1}
        1 has no formants, and 40 ms of context in place of 170 ms. Models of release 0.1.0 use it.
    """

    def __init__(self, copies: int | None = None, tracker: bool = True, recipe: int = 2) -> None:
        self.copies = copies
        self.tracker = tracker
        self.recipe = recipe

    def prepare(self, source: Source, labels: Array) -> None:
        checks.integer(self.recipe, "recipe", 1, 2)
        if self.copies is not None:
            checks.integer(self.copies, "copies", 1, _MOST_COPIES)

    def emphasis(self) -> Floats:
        if self.recipe == 1:
            return np.ones(plp.WIDTH)
        emphasis = np.concatenate([np.full(count, deviation) for count, deviation in _EMPHASIS.values()])
        return emphasis if self.tracker else emphasis[: plp.WIDTH + plp.FAR_WIDTH]

    def extract(self, source: Source, request: Request) -> Examples:
        copies = 1
        if request.training:
            usual = np.clip(_ROWS_WANTED // len(source.tokens), _FEWEST_COPIES, _MOST_COPIES)
            copies = self.copies or int(usual)
        margin = MARGIN if self.recipe == 1 else _FAR_MARGIN
        return extract_audio(source, request, partial(self._describe, copies), margin)

    def _describe(self, copies: int, sounds: Sounds) -> dict[str, Array]:
        if sounds.rate < plp.LOWEST_RATE:
            reason = Status.RATE_TOO_LOW.because(f"F3 needs at least {plp.LOWEST_RATE:,} Hz")
            return {"status": np.full(len(sounds.rows), reason, object)}
        values = plp.vowel_features(
            sounds.signals, sounds.rate, sounds.spans, copies, sounds.rows, recipe=self.recipe
        )
        if not self.tracker:
            return {"values": values}
        candidates = _candidates(sounds)
        status = _statuses(candidates, values[:, 0])
        if self.recipe > 1:
            values = np.dstack([values, _formant_copies(sounds, candidates, copies)])
        return {"values": values, "status": status}

    def _state(self) -> dict[str, Any]:
        return {"tracker": _tracker_digest()}

    def _restore(self, state: State) -> None:
        checks.integer(self.recipe, "recipe", 1, 2)
        self.width_ = len(self.emphasis())
        # The features are in hertz, which mean the same from any tracker. So the model still works.
        if self.tracker and self.recipe > 1 and state.value("tracker", str) != _tracker_digest():
            warnings.warn(
                "this model was trained with another version of the formant tracker; "
                "train it again for its full accuracy",
                stacklevel=2,
            )
