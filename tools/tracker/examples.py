"""Damaged recordings as the network's inputs, beside the formants that it should find."""

from concurrent.futures import ProcessPoolExecutor
from enum import IntEnum
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from lpcore.checks import Array
from lpcore.formant.excerpts import cut_excerpts
from lpcore.formant.inputs import ANCHORS, network_inputs
from tools.tracker.damage import Damage, damage
from tools.tracker.noises import no_vowels
from tools.tracker.recording import NOMINAL_RATE, SHARES, Recording
from tools.tracker.simulation import simulate, speaker_rate
from tools.tracker.speechocean import Speaker, quiet_stretches, replay, replay_rate

BATCH = 25  # recordings that share a declared rate, and so the analysis's tables


class Origin(IntEnum):
    SIMULATED = 0
    REAL = 1
    NO_VOWEL = 2
    PLAIN = 3  # simulated too
    PAUSE = 4  # no vowel either
    FAINT = 5  # real voice with no labels, so that the screen does not take all that is faint for a pause
    HIGH = 6  # plain simulation at an infant's or a singer's pitch, so that it does not take those for beeps


Mixture = tuple[float, ...]  # the share of each origin
_UNTOUCHED = (0.1, 0.15, 0.4, 0.6, 0.5, 0.3, 0.8)  # of each origin's recordings


class Examples(NamedTuple):
    """A row for each recording. A token's four slots are the anchors and one other share."""

    inputs: Array  # (n, TOKENS, 4, INPUTS) float16
    poles: Array  # (n, TOKENS, 4, ANALYSES, 2, POLES) float16
    formants: Array  # (n, TOKENS, 4, 2, 3) float32
    origin: Array
    damage: Array


def _describe(random: Generator, recording: Recording) -> tuple[Array, Array, Array]:
    samples, rate, spans, formants = recording
    signals = [samples] * len(spans)
    if random.random() < 0.04:  # each vowel is a file of its own, with nothing around it
        signals, spans = [samples[start:stop] for start, stop in spans], spans - spans[:, :1]
    shares = np.array([*ANCHORS, random.choice(SHARES[[0, 1, 1, 3, 4, 6, 7, 9, 9, 10]])])
    inputs, poles = network_inputs(cut_excerpts(signals, rate, spans), shares)
    known = formants[:, np.rint(shares * (len(SHARES) - 1)).astype(int)]
    return inputs.astype(np.float16), poles.astype(np.float16), known.astype(np.float32)


def make_batch(seed: tuple[int, ...], mixture: Mixture, speakers: list[Speaker], speech: Array) -> Examples:
    """BATCH recordings of one origin. speech: a long signal from which to make babble."""
    random = np.random.default_rng(seed)
    origin = random.choice(len(Origin), p=mixture)
    rate = (
        replay_rate(random) if origin in (Origin.REAL, Origin.PAUSE, Origin.FAINT) else speaker_rate(random)
    )
    if origin == Origin.HIGH:
        rate = round(random.uniform(1.1, 1.8), 1) * NOMINAL_RATE
    rows = []
    for _ in range(BATCH):
        if origin in (Origin.SIMULATED, Origin.PLAIN):
            recording = simulate(random, rate, plain=origin == Origin.PLAIN)
        elif origin == Origin.HIGH:
            recording = simulate(random, rate, plain=True, high=True)
        elif origin == Origin.REAL:
            recording = replay(random, speakers[random.integers(len(speakers))], rate)
        elif origin in (Origin.PAUSE, Origin.FAINT):
            speaker = speakers[random.integers(len(speakers))]
            recording = quiet_stretches(random, speaker, rate, voiced=origin == Origin.FAINT)
        else:
            recording = no_vowels(random, rate)
        done = Damage(0)
        if random.random() >= _UNTOUCHED[origin]:
            babble = None if origin in (Origin.NO_VOWEL, Origin.PAUSE) else speech
            recording, done = damage(random, recording, babble)
        rows.append((*_describe(random, recording), origin, int(done)))
    return Examples(*map(np.array, zip(*rows, strict=True)))


_worker: tuple[list[Speaker], Array]  # in a worker process: the arguments of `make_batch` after the mixture


def _start_worker(speakers: list[Speaker]) -> None:
    global _worker
    _worker = speakers, np.concatenate([speaker.samples for speaker in speakers])


def _work(seed: tuple[int, ...], mixture: Mixture) -> Examples:
    return make_batch(seed, mixture, *_worker)


def make_examples(
    speakers: list[Speaker], mixture: Mixture, batches: int, seed: tuple[int, ...], jobs: int
) -> Examples:
    """Batches made in so many processes. Each has its own seed, so their number changes nothing."""
    seeds = [(*seed, index) for index in range(batches)]
    with ProcessPoolExecutor(jobs, get_context("spawn"), _start_worker, (speakers,)) as pool:
        for index, batch in enumerate(pool.map(_work, seeds, [mixture] * batches)):
            if index == 0:
                fields = [np.empty((batches * BATCH, *field.shape[1:]), field.dtype) for field in batch]
            for whole, part in zip(fields, batch, strict=True):
                whole[index * BATCH : (index + 1) * BATCH] = part
    return Examples(*fields)
