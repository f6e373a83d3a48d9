"""The frames that paper A's experiments run on: its synthetic vowels, or the middles of recorded ones."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

import lpcore
from lpcore.checks import Array
from vowels.corpus import Clip, Source, walk
from vowels.io.audio import Channel
from vowels.schema import Status
from vowels.studies.recordings import usable_tokens

# The paper's sample rate, frame and training set.
RATE, LENGTH = 8000, 240
TOKENS_PER_VOWEL = 37
FEWEST_SPEAKERS = 3
# The paper gives no formants. F1 to F3 are those of Klatt (1980).
FORMANTS = {
    "a": (700, 1220, 2600, 3300),
    "e": (480, 1720, 2520, 3300),
    "i": (310, 2020, 2960, 3300),
    "u": (350, 1250, 2200, 3300),
}
BANDWIDTH = 200  # hertz; like F4, picked for the likeness of the results to Tables 8 and 9
# Pitch periods in samples, for training, for choosing weights and for testing: 37, 18 and 18, none shared.
_PERIODS = np.arange(20, 201, 5), np.arange(27, 200, 10), np.arange(23, 200, 10)


class Split(NamedTuple):
    """Rows to train on, rows to choose fusion weights on, and rows to test on."""

    train: Array
    held_out: Array
    test: Array


@dataclass(frozen=True)
class Speech:
    """The tokens of all runs."""

    frames: Array  # (tokens, LENGTH)
    classes: Array  # (tokens,) indices into vowels
    vowels: list[str]
    split: Callable[[np.random.Generator], Split]  # draws one run's rows
    synthetic: bool
    description: str

    @property
    def window(self) -> str | None:
        """A synthetic frame starts at rest, but a recorded one is cut out of a running sound."""
        return None if self.synthetic else "hamming"


def synthetic_speech() -> Speech:
    periods = np.concatenate(_PERIODS)
    frames = lpcore.synthesize_vowels(
        list(FORMANTS.values()),
        BANDWIDTH,
        RATE / periods[:, None],
        rate=RATE,
        length=LENGTH,
        source="impulse",
    ).reshape(-1, LENGTH)
    rows = np.arange(len(frames))  # period by period, and within each vowel by vowel
    split = Split(*np.split(rows, len(FORMANTS) * np.cumsum([len(part) for part in _PERIODS[:2]])))
    description = (
        "The vowels a, e, i and u are synthetic: impulse trains through four formants, 240 samples at 8 kHz, "
        "with no window. Each vowel has 37 pitch periods for training, 18 for testing, and 18 more that are "
        "held out to choose fusion weights. The paper gives neither formants nor bandwidths, so these are a "
        "reconstruction, picked for its likeness to Tables 8 and 9, and not the authors' data."
    )
    return Speech(frames, rows % len(FORMANTS), list(FORMANTS), lambda _: split, True, description)


def _middles(clip: Clip) -> dict[str, Array]:
    """The frame around each token's midpoint, and its status."""
    count = len(clip.rows)
    if len(clip.signal) * RATE < LENGTH * clip.rate:
        status = Status.NO_VOWEL.because("the audio is shorter than 30 ms")
        return {"frames": np.zeros((count, LENGTH)), "status": np.full(count, status)}
    signal = lpcore.resample(clip.signal, clip.rate, RATE)
    starts = np.rint(clip.spans.mean(axis=1) * RATE - LENGTH / 2).astype(int)
    frames = lpcore.frames(signal, LENGTH, 1)[np.clip(starts, 0, len(signal) - LENGTH)]
    _, analysed = lpcore.features(frames, 1, return_status=True)
    return {"frames": frames, "status": np.where(analysed == lpcore.Status.OK, Status.OK, Status.SILENCE)}


def recorded_speech(source: Source, channel: Channel) -> Speech:
    walked = walk(source, _middles, channel=channel, pure=True)
    ok, account = usable_tokens(source, walked.status, FEWEST_SPEAKERS)
    classes, vowels = pd.factorize(source.tokens["label"][ok], sort=True)
    speakers, names = pd.factorize(source.tokens["speaker"][ok], sort=True)

    def split(rng: np.random.Generator) -> Split:
        test, held_out, train = range(3)
        quarter = max(1, len(names) // 4)
        parts = np.minimum(rng.permutation(len(names)) // quarter, train)[speakers]
        rows = rng.permutation(len(classes))
        earlier_of_its_kind = pd.Series(rows).groupby([parts[rows], classes[rows]]).cumcount()
        rows = np.sort(rows[earlier_of_its_kind < TOKENS_PER_VOWEL])
        return Split(*(rows[parts[rows] == part] for part in (train, held_out, test)))

    description = (
        f"The speech is recorded, from {source.root.name}: {account}. Each token gives the 30 ms around its "
        "midpoint, at 8 kHz, under a Hamming window. Each run deals out the speakers anew: half to train "
        "on, a quarter held out to choose fusion weights, and a quarter to test on, with at most "
        f"{TOKENS_PER_VOWEL} tokens of a vowel in each part, the size of the paper's training set."
    )
    return Speech(walked.values["frames"][ok], classes, list(vowels), split, False, description)
