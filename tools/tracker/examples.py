"""Damaged recordings as the network's inputs, beside the formants that it should find."""

from collections import deque
from collections.abc import Generator as Stream
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ProcessPoolExecutor
from enum import IntEnum, auto
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from lpcore.checks import Array, Floats
from lpcore.formant.excerpts import cut_excerpts
from lpcore.formant.inputs import ANCHORS, network_inputs
from tools.tracker.damage import damage
from tools.tracker.glottis import Style
from tools.tracker.noises import no_vowels
from tools.tracker.recording import NOMINAL_RATE, SHARES, TOKENS, Recording
from tools.tracker.shifting import shift, size_of
from tools.tracker.simulation import simulate, speaker_rate
from tools.tracker.speechocean import Speaker, quiet_stretches, replay, replay_rate
from tools.tracker.teacher import lp_frequencies

BATCH = 25  # recordings that share a declared rate, and so the analysis's tables
_JOBS, _AHEAD = 2, 40  # processes, and batches that are ordered before they are needed


class Origin(IntEnum):
    """Where a recording comes from."""

    SIMULATED = auto()
    PLAIN = auto()  # simulated too
    HIGH = auto()  # plain, at an infant's or a singer's pitch, so that those are not taken for beeps
    REAL = auto()
    SHIFTED = auto()  # real, with other formants
    FAINT = auto()  # real voice with no labels, so that not all that is faint is taken for a pause
    PAUSE = auto()  # real
    NO_VOWEL = auto()  # simulated


REAL = Origin.REAL, Origin.SHIFTED
TIDY = Origin.PLAIN, Origin.HIGH
NO_VOWELS = Origin.PAUSE, Origin.NO_VOWEL
_STYLES = {Origin.SIMULATED: Style.NATURAL, Origin.PLAIN: Style.PLAIN, Origin.HIGH: Style.HIGH}
_UNDAMAGED = {
    Origin.SIMULATED: 0.12,
    Origin.PLAIN: 0.7,
    Origin.HIGH: 0.8,
    Origin.REAL: 0.15,
    Origin.SHIFTED: 0.15,
    Origin.FAINT: 0.3,
    Origin.PAUSE: 0.5,
    Origin.NO_VOWEL: 0.4,
}

Mixture = Mapping[Origin, float]  # the share of each


class Examples(NamedTuple):
    """A row for each recording. A token's four slots are the anchors and one other share."""

    inputs: Array  # (n, TOKENS, 4, INPUTS) float16
    poles: Array  # (n, TOKENS, 4, ANALYSES, 2, POLES) float16
    formants: Array  # (n, TOKENS, 4, 2, 3) float32
    targets: Array  # (n, TOKENS, 4, 3) float32: the frequencies as linear prediction finds them, undamaged
    echo: Array  # (n,) float32
    origin: Array

    def recording(self, row: int) -> "Examples":
        """That row alone."""
        return Examples(*(field[row : row + 1] for field in self))

    def come_from(self, origins: tuple[Origin, ...]) -> Array:
        """(n × TOKENS,): whether each token has one of these origins."""
        return np.isin(self.origin, origins).repeat(TOKENS)


def join(parts: Iterable[Examples]) -> Examples:
    """The rows of all the parts."""
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _rate(random: Generator, origin: Origin) -> float:
    if origin == Origin.HIGH:
        return round(random.uniform(1.1, 1.8), 1) * NOMINAL_RATE
    if origin in (Origin.SIMULATED, Origin.PLAIN, Origin.NO_VOWEL):
        return speaker_rate(random)
    return replay_rate(random)


def _undamaged(
    random: Generator, origin: Origin, rate: float, speaker: Speaker, shares: Floats
) -> tuple[Recording, Floats]:
    """A recording, and its `Examples.targets`. Only real origins use the speaker."""
    if origin in _STYLES:
        recording = simulate(random, rate, _STYLES[origin])
        return recording, lp_frequencies(recording, shares, rate / NOMINAL_RATE)
    if origin == Origin.SHIFTED:
        size = size_of(speaker) * rate / NOMINAL_RATE
        recording = shift(random, replay(random, speaker, rate), size)
        return recording, lp_frequencies(recording, shares, size)
    if origin == Origin.REAL:
        recording = replay(random, speaker, rate)
    elif origin == Origin.NO_VOWEL:
        recording = no_vowels(random, rate)
    else:
        recording = quiet_stretches(random, speaker, rate, voiced=origin == Origin.FAINT)
    return recording, recording.formants_at(shares)[:, :, 0]


def _example(random: Generator, origin: Origin, rate: float, speaker: Speaker, speech: Array) -> Examples:
    shares = np.array([*ANCHORS, random.choice(SHARES[[0, 1, 1, 3, 4, 6, 7, 9, 9, 10]])])
    recording, targets = _undamaged(random, origin, rate, speaker, shares)
    if random.random() >= _UNDAMAGED[origin]:
        recording = damage(random, recording, None if origin in NO_VOWELS else speech)
    signals, spans = [recording.samples] * TOKENS, recording.spans
    if random.random() < 0.04:  # each vowel is a file of its own, with nothing around it
        signals, spans = [recording.samples[start:stop] for start, stop in spans], spans - spans[:, :1]
    inputs, poles = network_inputs(cut_excerpts(signals, recording.rate, spans), shares)
    return Examples(
        inputs[None].astype(np.float16),
        poles[None].astype(np.float16),
        recording.formants_at(shares)[None].astype(np.float32),
        targets[None].astype(np.float32),
        np.array([recording.echo], np.float32),
        np.array([origin]),
    )


def make_batch(seed: tuple[int, ...], mixture: Mixture, speakers: list[Speaker], speech: Array) -> Examples:
    """BATCH recordings of one origin. speech: a long signal from which to make babble."""
    random = np.random.default_rng(seed)
    origin = Origin(random.choice(list(mixture), p=list(mixture.values())))
    rate, chosen = _rate(random, origin), random.integers(len(speakers), size=BATCH)
    return join(_example(random, origin, rate, speakers[index], speech) for index in chosen)


_worker: tuple[list[Speaker], Array]  # in a worker process: the arguments of `make_batch` after the mixture


def _start_worker(speakers: list[Speaker]) -> None:
    global _worker
    _worker = speakers, np.concatenate([speaker.samples for speaker in speakers])


def _work(seed: tuple[int, ...], mixture: Mixture) -> Examples:
    return make_batch(seed, mixture, *_worker)


def make_batches(
    speakers: list[Speaker], mixture: Mixture, count: int, seed: tuple[int, ...]
) -> Stream[Examples]:
    """Batches made in other processes while the caller works. Each has its own seed."""
    ordered: deque[Future[Examples]] = deque()
    with ProcessPoolExecutor(_JOBS, get_context("spawn"), _start_worker, (speakers,)) as pool:
        for index in range(count):
            ordered.append(pool.submit(_work, (*seed, index), mixture))
            if len(ordered) > _AHEAD:
                yield ordered.popleft().result()
        while ordered:
            yield ordered.popleft().result()
