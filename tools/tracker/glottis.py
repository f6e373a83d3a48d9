"""Simulated voices: the derivative of the glottal flow, by several models, with jitter and breath."""

from enum import Enum, auto
from functools import cache
from typing import NamedTuple

import numba
import numpy as np
from numpy.random import Generator
from scipy import fft
from scipy.optimize import brentq
from scipy.signal import lfilter, oaconvolve

from lpcore.checks import Array, Floats
from tools.tracker.cascade import HOP, quadratics
from tools.tracker.recording import NOMINAL_RATE, TOKENS, log_uniform

_CYCLE = np.arange(1024) / 1024  # the phases at which a cycle is tabled; it starts and ends at a closure


class Style(Enum):
    """How a speaker is simulated."""

    NATURAL = auto()
    PLAIN = auto()  # steady vowels with little breath or jitter, as synthesisers make them for experiments
    HIGH = auto()  # plain, at an infant's or a singer's pitch


class Cycles(NamedTuple):
    """For each sample."""

    pulses: Floats  # band-limited impulses at the closures
    phases: Floats  # from 0 just after a closure to 1 at the next
    heights: Floats  # of the cycle that the sample is in


@numba.njit
def _cycles(periods: Floats, jitter: Floats, noise: Floats) -> tuple[Floats, Floats, Floats]:
    """The fields of `Cycles`, given each step's period in samples and its jitter."""
    pulses, phases, heights = np.zeros((3, len(periods) * HOP))
    at, count = 8.0, 0
    while at < len(pulses) - 9:
        step = int(at) // HOP
        height = np.exp(3 * min(jitter[step], 0.1) * noise[2 * count])
        for n in range(int(at) - 7, int(at) + 9):
            pulses[n] += height * np.sinc(n - at) * np.cos(np.pi * (n - at) / 16) ** 2
        period = periods[step] * np.exp(jitter[step] * noise[2 * count + 1])
        for n in range(int(at) + 1, min(int(at + period) + 1, len(phases))):
            phases[n], heights[n] = (n - at) / period, height
        at, count = at + period, count + 1
    return pulses, phases, heights


@cache
def _liljencrants_fant(shape: float) -> Floats:
    """A cycle of the LF model, from a tense voice at 0.3 to a breathy one at 2.7 (Fant 1995, his Rd)."""
    tail, skew = 0.048 * shape - 0.01, 0.224 + 0.118 * shape
    peak = 2 * (0.11 * shape / (0.5 + 1.2 * skew) - tail) / skew
    closure = peak * (1 + skew)
    since_opening = (_CYCLE + closure) % 1
    opening = -np.sin(np.pi * since_opening / peak) / np.sin(np.pi * closure / peak)
    closing = np.exp((closure - 1) / tail) - np.exp(-_CYCLE / tail)

    def cycle(growth: float) -> Floats:
        return np.where(
            since_opening < closure, opening * np.exp(growth * (since_opening - closure)), closing
        )

    return cycle(brentq(lambda growth: cycle(growth).sum(), -10, 100))  # as much air is stopped as is let in


def _shapes(random: Generator, plain: bool) -> Floats:
    """(TOKENS, phases): a cycle for each token, by one of three models."""
    change = random.lognormal(0, 0 if plain else 0.12, (TOKENS, 1))
    model = random.choice(["LF", "polynomial", "Rosenberg"], p=[0.5, 0.35, 0.15])
    if model == "LF":
        shapes = np.clip(random.triangular(0.3, 1.1, 2.7) * change[:, 0], 0.3, 2.7).round(2)
        return np.array([_liljencrants_fant(shape) for shape in shapes])
    opened = np.maximum(1 - (1 - _CYCLE) / np.minimum(random.uniform(0.35, 0.9) * change, 1), 0)
    if model == "polynomial":
        closing = random.choice([1, random.uniform(0.9, 1.6)], p=[0.7, 0.3])
        flow = opened ** random.uniform(1.1, 4) * (1 - opened) ** closing
    else:
        peak = random.uniform(0.6, 0.85)
        rise, fall = np.sin(np.pi / 2 * opened / peak) ** 2, np.cos(np.pi / 2 * (opened - peak) / (1 - peak))
        flow = np.where(opened < peak, rise, fall)
    return np.diff(flow, append=0)


def _usual_pitch(random: Generator, size: float, style: Style) -> float:
    """A speaker's usual pitch at the nominal rate."""
    plain = style != Style.NATURAL
    if style == Style.HIGH or random.random() < (0.7 if size > 1.55 else 0.04 if plain else 0.012):
        return float(log_uniform(random, 350, 950)) / size  # an infant or a singer
    if random.random() < (0.8 if plain else 0.15):
        return random.triangular(65, 330 if plain else 100, 480) / size
    return min(117 * size**3.5, 255) * random.lognormal(0, 0.16) / size


def _flow(random: Generator, cycles: Cycles, pitches: Floats, token: Array, plain: bool) -> Floats:
    model = random.choice(
        ["impulses", "poles", "tabled"], p=[0.27, 0.1, 0.63] if plain else [0.02, 0.3, 0.68]
    )
    if model == "impulses":  # as in a simple synthesiser
        slope = random.choice([0, 0.9, 0.97, 0.98, 0.995])
        flow = lfilter([1], [1, -slope], cycles.pulses - cycles.pulses.mean())
        return lfilter([1, -1], [1, -slope], flow) if slope and random.random() < 0.4 else flow
    if model == "poles":
        # The open phase is a pair of poles that rings before the closure, so it filters backwards in time.
        usual = np.median(pitches)
        b, c = quadratics(usual * log_uniform(random, 0.5, 2), usual * log_uniform(random, 0.7, 3))
        direction = -1 if random.random() < 0.8 else 1
        flow = lfilter([1, -1], [1, -b, c], cycles.pulses[::direction])[::direction]
        corner = log_uniform(random, 350, 12_000)
    else:
        harmonics = fft.rfft(_shapes(random, plain))
        below_half_the_rate = np.arange(harmonics.shape[1]) * pitches[:, None] < NOMINAL_RATE / 2
        tables = fft.irfft(harmonics * below_half_the_rate, 8 * len(_CYCLE))
        columns = (cycles.phases * (tables.shape[1] - 1) + 0.5).astype(int)
        flow = tables[np.repeat(token, HOP), columns] * cycles.heights
        corner = log_uniform(random, 700, 12_000) if random.random() < 0.4 else np.inf
    # A gradual closure takes away high frequencies.
    return lfilter([1], [1, -np.exp(-2 * np.pi * corner / NOMINAL_RATE)], flow)


def _blurred(random: Generator, flow: Floats) -> Floats:
    """With a few milliseconds of random echoes, as no real pulse is as tidy as a model's."""
    length = int(log_uniform(random, 16, 200))
    echoes = random.standard_normal(length) * np.linspace(1, 0, length) ** 2
    echoes *= log_uniform(random, 0.15, 0.6) / np.linalg.norm(echoes)
    spectrum = fft.rfft(np.r_[1, echoes], 512)
    # Echoes that are stronger in phase than in level: real spectra are smoother than real waveforms.
    spectrum = abs(spectrum) ** 0.7 * np.exp(2j * np.angle(spectrum))
    return oaconvolve(flow, fft.fftshift(fft.irfft(spectrum)), "same")


def voice(
    random: Generator, token: Array, progress: Floats, size: float, style: Style
) -> tuple[Floats, Floats]:
    """The source of one speaker's tokens, and the hertz by which the open glottis widens F1 at each sample.

    token, progress: for each step, its token and the share of that vowel that has passed.
    """
    plain = style != Style.NATURAL
    creaky = random.random(TOKENS) < (0 if plain else random.choice([0, 0.05, 0.5], p=[0.6, 0.35, 0.05]))
    modal = _usual_pitch(random, size, style) * random.lognormal(0, 0.1, TOKENS)
    pitches = np.where(creaky, random.uniform(35, 90, TOKENS), modal)
    slopes = random.normal(-0.03, 0.1, TOKENS) * (not plain or random.random() < 0.3)
    periods = NOMINAL_RATE / (pitches[token] * np.exp(slopes[token] * (progress.clip(-0.5, 1.5) - 0.5)))
    steadiest = 0.00001 if plain else 0.002
    jitter = np.where(creaky, random.uniform(0.02, 0.2), log_uniform(random, steadiest, 0.015))
    cycles = Cycles(*_cycles(periods, jitter[token], random.standard_normal(8 * len(token))))

    breath = random.standard_normal(len(cycles.pulses), np.float32)
    if random.random() < 0.03 and not plain:  # whisper
        return lfilter([1], [1, -random.uniform(-0.3, 0.8)], breath), np.zeros(len(breath))
    flow = _flow(random, cycles, pitches, token, plain)
    if not plain or random.random() < 0.1:
        flow = _blurred(random, flow)
    decibels = random.uniform(-100, -20) if plain else random.uniform(-48, -16)
    level = 10 ** (decibels / 20) * random.lognormal(0, 0.4, TOKENS)
    is_open = cycles.phases > 0.5
    breath *= np.where(is_open, 1, random.uniform(0.3, 1)) * np.repeat(level[token], HOP)
    damping = 0 if plain else random.exponential(60)
    return flow / flow.std() + breath, damping * (is_open - 0.5)
