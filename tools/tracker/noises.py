"""Sounds that are no vowel: to add to speech, and to stand alone as tokens that must get no formants."""

import numpy as np
from numpy.random import Generator
from scipy import fft
from scipy.signal import sawtooth, square

from lpcore.checks import Array, Floats
from tools.tracker.recording import SHARES, TOKENS, Recording, log_uniform


def smooth_gain(random: Generator, hertz: Floats, decibels: float, terms: int = 6) -> Floats:
    """A random frequency response, with ripples of about so many decibels."""
    knots = np.linspace(0, 1, 64)
    orders = np.arange(1, terms + 1)
    curve = np.cos(np.pi * np.outer(knots, orders)) @ random.normal(0, decibels / np.sqrt(orders))
    return np.interp(hertz, 500 * np.expm1(3 * knots), 10 ** (curve / 20))


def _shaped(random: Generator, gain: Floats, length: int) -> Array:
    spectrum = random.standard_normal(2 * len(gain), np.float32).view(np.complex64)
    return fft.irfft(spectrum * gain.astype(np.float32))[:length]


def _bins(length: int, rate: float) -> Floats:
    return fft.rfftfreq(2 * fft.next_fast_len(length // 2 + 1, real=True), 1 / rate)


def _drift(random: Generator, length: int, rate: float, hertz: float) -> Floats:
    """A random curve of about unit size that turns so many times a second."""
    knots = random.standard_normal(int(length / rate * hertz) + 2)
    return np.interp(np.arange(length) * (hertz / rate), np.arange(len(knots)), knots)


def hiss(random: Generator, length: int, rate: float) -> Array:
    """White, pink, brown or randomly coloured noise."""
    hertz = _bins(length, rate)
    slope = random.choice([0, 0, 0.5, 0.5, 1, random.uniform(-0.4, 1.2)])
    gain = np.maximum(hertz, log_uniform(random, 10, 300)) ** -slope
    if random.random() < 0.5:
        gain *= smooth_gain(random, hertz, random.uniform(1, 7))
    return _shaped(random, gain, length)


def wind(random: Generator, length: int, rate: float) -> Array:
    """Gusts of rumble."""
    gain = 1 / (1 + (_bins(length, rate) / log_uniform(random, 40, 350)) ** random.uniform(1.3, 3))
    return _shaped(random, gain, length) * np.exp(0.7 * _drift(random, length, rate, 5))


def _periodic(random: Generator, length: int, rate: float, pitch: float, amplitudes: Floats) -> Array:
    """Harmonics with these amplitudes, as far as they fit below half the rate."""
    size = 4096
    amplitudes = amplitudes[: max(int(rate / 2 / pitch), 1)]
    phases = np.exp(2j * np.pi * random.random(len(amplitudes)) * random.integers(2))
    cycle = fft.irfft(np.r_[0, amplitudes * phases], size)
    return np.interp(
        np.arange(length) * (size * pitch / rate) % size, np.arange(size + 1), np.r_[cycle, cycle[0]]
    )


def _buzz(random: Generator, count: int) -> Floats:
    """The amplitudes of falling harmonics, of which the even ones may be weak."""
    amplitudes = np.arange(1, count + 1) ** -random.uniform(0, 2)
    amplitudes[1::2] *= random.choice([0, 0.2, 1, 1])
    return amplitudes


def hum(random: Generator, length: int, rate: float) -> Array:
    """Mains hum, from a pure tone to a buzz."""
    pitch = random.choice([50, 60, 100, 120], p=[0.35, 0.35, 0.15, 0.15])
    count = int(log_uniform(random, 1, 100))
    unevenness = random.lognormal(0, random.choice([0, 0.3, 0.8]), count)
    return _periodic(random, length, rate, pitch, _buzz(random, count) * unevenness)


def beep(random: Generator, length: int, rate: float) -> Array:
    """One tone, two as from a telephone's keys, or a square or sawtooth wave."""
    if random.random() < 0.2:  # as a few lines of code make it, with its aliases
        phases = np.arange(length) * (2 * np.pi * log_uniform(random, 150, 2500) / rate)
        return square(phases) if random.random() < 0.6 else sawtooth(phases, random.choice([0.5, 1]))
    tones = [1], [1], [1, 1], [int(log_uniform(random, 2, 40))]
    return sum(
        _periodic(
            random, length, rate, log_uniform(random, 150, 0.45 * min(rate, 9000)), _buzz(random, count)
        )
        for count in tones[random.integers(len(tones))]
    )


def clicks(random: Generator, length: int, rate: float) -> Array:
    """Crackle and knocks."""
    impulses = np.zeros(length)
    count = 1 + int(length / rate * log_uniform(random, 3, 100))
    impulses[random.integers(length, size=count)] = random.laplace(size=count)
    decay = np.exp(-np.linspace(0, 5, int(log_uniform(random, 2, 200))))
    return np.convolve(impulses, decay * random.standard_normal(len(decay)))[:length]


def no_vowels(random: Generator, rate: float) -> Recording:
    """Tokens of noise, hum and beeps."""
    margin = round(0.04 * rate)
    lengths = np.rint(log_uniform(random, 0.04, 0.4, TOKENS) * rate).astype(int)
    sounds = []
    for length in lengths:
        make = random.choice([hiss, wind, hum, beep, clicks], p=[0.25, 0.05, 0.35, 0.3, 0.05])
        sound = make(random, length + 2 * margin, rate)
        if make in (hum, beep) and random.random() < 0.5:
            noise = hiss(random, len(sound), rate)
            sound = sound + noise * (log_uniform(random, 0.01, 2) * sound.std() / noise.std())
        if random.random() < 0.3:  # it starts and stops with the token
            sound[:margin] = sound[-margin:] = 0
        sounds.append(sound / (sound.std() + 1e-20))
    ends = np.cumsum(lengths + 2 * margin) - margin
    unknown = np.full((TOKENS, len(SHARES), 2, 3), np.nan)
    return Recording(np.concatenate(sounds), rate, np.column_stack([ends - lengths, ends]), unknown)
