"""Sentences of known pitch: random phones from a source and a filter, in random rooms and noise."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import signal as dsp
from scipy.ndimage import uniform_filter1d

from lpcore.checks import Floats

RATE = 16_000
_AUDIBLE = 0.2  # a phone is voiced while its envelope is above this
Random = np.random.Generator


class Phone(NamedTuple):
    """Ranges to draw from: seconds, decibels below a loud vowel, and hertz. None is no such source."""

    share: float
    duration: tuple[float, float]
    voice: tuple[float, float] | None
    noise: tuple[float, float] | None
    f1: tuple[float, float] = (250, 900)
    noise_above: tuple[float, float] = (100, 400)


PHONES = (
    Phone(0.40, (0.04, 0.25), voice=(0, 12), noise=(25, 55)),  # vowel
    Phone(0.12, (0.04, 0.12), voice=(5, 18), noise=None, f1=(200, 350)),  # nasal or approximant
    Phone(0.05, (0.04, 0.10), voice=(12, 24), noise=(14, 30), f1=(150, 300), noise_above=(800, 4000)),  # z, v
    Phone(0.05, (0.03, 0.08), voice=(14, 28), noise=None, f1=(120, 250)),  # voiced closure
    Phone(0.13, (0.06, 0.16), voice=None, noise=(8, 32), noise_above=(300, 4500)),  # s, f
    Phone(0.10, (0.02, 0.08), voice=None, noise=(8, 30)),  # burst or aspiration
    Phone(0.11, (0.04, 0.12), voice=None, noise=None),  # closure
    Phone(0.04, (0.2, 0.6), voice=None, noise=None),  # pause
)


def _gain(decibels_down: float) -> float:
    return 10 ** (-decibels_down / 20)


def _log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _wander(random: Random, length: int, seconds: float) -> Floats:
    """A smooth random curve of about unit spread, which changes over so many seconds."""
    step = seconds * RATE
    knots = random.normal(size=int(length / step) + 2)
    return uniform_filter1d(
        np.interp(np.arange(length) / step, np.arange(len(knots)), knots), int(step / 2) + 1
    )


def _unit_power(sound: Floats) -> Floats:
    return sound / (np.sqrt(np.mean(sound**2)) + 1e-30)


def _voice(random: Random, bends: Floats) -> tuple[Floats, Floats]:
    """The slope of the glottal flow, and its pitch. Voices run from below the search to an infant's cry."""
    low, high = [(40, 80), (80, 150), (150, 350), (350, 1400)][random.choice(4, p=[0.05, 0.4, 0.43, 0.12])]
    length = len(bends)
    melody = bends + random.uniform(0.02, 0.25) * _wander(random, length, random.uniform(0.1, 0.4))
    melody += random.uniform(0, 0.04) * _wander(random, length, 0.03)
    f0 = _log_uniform(random, low, high) * np.exp(melody)
    period = 1 / np.median(f0)
    jitter = _log_uniform(random, 0.002, 0.04) * _wander(random, length, period)
    cycles = np.cumsum(f0 * np.exp(jitter)) / RATE
    opened = np.minimum(cycles % 1 / random.uniform(0.35, 0.9), 1)
    flow = opened**2 * (1 - opened)
    shimmer = _log_uniform(random, 0.02, 0.25) * random.normal(size=int(cycles[-1]) + 1)
    shimmer[::2] += _log_uniform(random, 0.005, 0.3)  # every second pulse is stronger
    slope = np.diff(flow * np.exp(shimmer)[cycles.astype(int)], prepend=0)
    softness = np.exp(-2 * np.pi * _log_uniform(random, 200, 5000) / RATE)
    return dsp.lfilter([1], [1, -softness], slope), f0


def _tract(random: Random, f1: float) -> Floats:
    """The denominator of a filter with three formants."""
    formants = np.array([f1, max(f1 + 200, random.uniform(700, 2500)), random.uniform(2400, 3400)])
    widths = np.array([_log_uniform(random, 45, 250) for _ in formants])
    poles = np.exp((2j * formants - widths) * np.pi / RATE)
    return np.poly(np.concatenate([poles, poles.conj()])).real


def _envelope(random: Random, length: int, start: int, stop: int) -> Floats:
    """Rises around `start`, and dies away around `stop` more slowly."""
    seconds = np.arange(length) / RATE
    rise = np.tanh((seconds - start / RATE) / random.uniform(0.002, 0.012))
    fall = np.tanh((stop / RATE - seconds) / random.uniform(0.003, 0.02))
    return (1 + rise) * (1 + fall) / 4


def _phones(random: Random, length: int) -> list[tuple[Phone, int, int]]:
    """Random phones that fill the length, each with its first sample and the one after its last."""
    phones, start = [], 0
    while start < length:
        phone = PHONES[random.choice(len(PHONES), p=[phone.share for phone in PHONES])]
        stop = min(length, start + int(random.uniform(*phone.duration) * RATE))
        phones.append((phone, start, stop))
        start = stop
    return phones


def _consonant_effects(random: Random, phones: list[tuple[Phone, int, int]], length: int) -> Floats:
    """Changes of log pitch: voicing tends to start high, and to sag where it ends or the mouth closes."""
    bends = np.zeros(length)
    for (left, _, edge), (right, _, _) in pairwise(phones):
        height = 0.1 * random.normal(0.5 if left.voice is None else -0.7, 1)
        if left.voice and right.voice:
            height *= 0.4
        bends += height * np.exp(-np.abs(np.arange(length) - edge) / (random.uniform(0.008, 0.03) * RATE))
    return bends


def _speech(random: Random, length: int) -> tuple[Floats, Floats]:
    """Clean speech and its pitch, which is 0 where the folds are still."""
    phones = _phones(random, length)
    source, f0 = _voice(random, _consonant_effects(random, phones, length))
    sound, voiced = np.zeros(length), np.zeros(length, bool)
    overlap = RATE // 20
    for phone, start, stop in phones:
        around = slice(max(0, start - overlap), min(length, stop + overlap))
        size = around.stop - around.start
        envelope = _envelope(random, size, start - around.start, stop - around.start)
        tract = _tract(random, random.uniform(*phone.f1))
        if phone.voice:
            part = _unit_power(dsp.lfilter([1], tract, source[around] * envelope))
            sound[around] += part * np.sqrt(np.mean(envelope**2)) * _gain(random.uniform(*phone.voice))
            voiced[around] |= envelope > _AUDIBLE
        if phone.noise:
            highpass = dsp.butter(2, random.uniform(*phone.noise_above), "high", fs=RATE)
            hiss = dsp.lfilter(*highpass, dsp.lfilter([1, -0.9], tract, random.normal(size=size)))
            sound[around] += _unit_power(hiss) * envelope * _gain(random.uniform(*phone.noise))
    return sound * np.exp(random.uniform(0, 0.7) * _wander(random, length, 0.7)), np.where(voiced, f0, 0)


def _noise(random: Random, length: int) -> Floats:
    """From white to brown."""
    colour = 1 - _log_uniform(random, 0.01, 1)
    return _unit_power(dsp.lfilter([1], [1, -colour], random.normal(size=length)))


def _recorded(random: Random, sound: Floats) -> Floats:
    """The sound through a room and a channel, with noise and hum."""
    length = len(sound)
    if random.random() < 0.4:
        seconds = np.arange(RATE // 3) / RATE
        tail = random.normal(size=len(seconds)) * 1e-3 ** (seconds / random.uniform(0.1, 0.6))
        tail *= _gain(random.uniform(3, 25)) / np.linalg.norm(tail)
        sound = sound + dsp.fftconvolve(sound, tail)[:length]
    if random.random() < 0.3:
        sound = dsp.sosfilt(dsp.butter(4, random.uniform(60, 350), "high", fs=RATE, output="sos"), sound)
    sound = _unit_power(sound)
    sound += _noise(random, length) * _gain(random.uniform(0, 60))
    if random.random() < 0.4:
        phase = 2 * np.pi * random.choice([50, 60]) * np.arange(length) / RATE
        hum = sum(np.sin(k * phase + random.uniform(0, 7)) * random.random() ** k for k in range(1, 6))
        sound += _unit_power(np.asarray(hum)) * _gain(random.uniform(22, 50))
    return sound


def sentence(random: Random, seconds: float = 2.0) -> tuple[Floats, Floats]:
    """A recording at RATE, and its pitch in hertz at each sample, or 0."""
    length = int(seconds * RATE)
    if random.random() < 0.04:  # nobody speaks, so noise is the loudest sound
        return _noise(random, length), np.zeros(length)
    sound, f0 = _speech(random, length)
    return _recorded(random, sound), f0
