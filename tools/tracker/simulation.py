"""Simulated speakers: glottal pulses and breath through a moving cascade of poles and zeros.

Every vocal tract is that of an average man: eight formants below 8 kHz, as in a tube of 17.5 cm, so the
cascade needs no correction for higher poles. Declaring another sample rate then makes the speaker smaller or
larger. The ranges are wider than those of real speech on purpose. None is fitted to data but the vowel
targets.
"""

from functools import cache
from pathlib import Path

import numba
import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.signal import lfilter

from lpcore.checks import Array, Floats
from tools.tracker.recording import NOMINAL_RATE, SHARES, TOKENS, Recording, log_uniform

_HOP = 32  # samples between changes of the filters
_MARGIN = 0.04  # seconds of consonant on either side of a vowel
_ABSENT = 30_000.0  # hertz: a pole this broad does nothing


@cache
def _peterson_barney() -> Floats:
    """(speakers, 20, 3): F1 to F3, with each speaker scaled to the men's mean."""
    table = pd.read_csv(Path(__file__).parents[2] / "vowels/data/peterson_barney.csv")
    logs = np.log(table[["F1", "F2", "F3"]].to_numpy(float)).reshape(-1, 20, 3)
    sizes = logs.mean(axis=(1, 2), keepdims=True)
    return np.exp(logs - sizes + sizes[(table["group"] == "man").to_numpy()[::20]].mean())


def speaker_rate(random: Generator) -> float:
    """The declared rate of a man, a woman, a child or an infant, with 0.85 to 2 times a man's formants."""
    size = random.normal(random.choice([1.0, 1.17, 1.36, 1.7], p=[0.42, 0.35, 0.21, 0.02]), 0.07)
    return float(np.round(np.clip(size, 0.85, 2) * NOMINAL_RATE, -2))


def _targets(random: Generator, speaker: Floats) -> Floats:
    """(TOKENS, 3): blends of a speaker's vowels, and some from anywhere in the vowel space."""
    one, other = speaker[random.integers(len(speaker), size=(2, TOKENS))]
    blend = random.beta(0.4, 2.5, (TOKENS, 1))
    english = one ** (1 - blend) * other**blend
    f1 = log_uniform(random, 220, 880, TOKENS)
    back, front = np.maximum(f1 + 170, 540), 2500 - 1.1 * (f1 - 220)
    f2 = back + (front - back) * random.beta(0.7, 0.8, TOKENS)
    f3 = random.uniform(np.maximum(f2 + 200, 2050), np.maximum(f2 + 900, 2850))
    anywhere = np.column_stack([f1, f2, f3])
    return np.where(random.random((TOKENS, 1)) < 0.35, anywhere, english) * random.lognormal(
        0, 0.03, (TOKENS, 3)
    )


def _tracks(random: Generator, token: Array, seconds: Floats, durations: Floats, plain: bool) -> Floats:
    """(steps, 8) formants, given each step's token and its time from that vowel's start."""
    speaker = random.choice(_peterson_barney()) * random.lognormal(0, [0.06, 0.03, 0.03])
    first, second = _targets(random, speaker), _targets(random, speaker)
    if random.random() < 0.06:  # a study of one vowel
        first = first[:1] * random.lognormal(0, 0.04, (TOKENS, 3))
    low = first[token]
    if not plain:
        glide = np.where(random.random(TOKENS) < 0.25, 1, 0.2) * random.random(TOKENS)
        middle, width = random.uniform(0.3, 0.75, TOKENS), random.uniform(0.15, 0.5, TOKENS)
        moved = glide[token] * (
            0.5 + 0.5 * np.tanh((seconds / durations[token] - middle[token]) / width[token])
        )
        low = low + moved[:, None] * (second[token] - low)
        for inside in (seconds, durations[token] - seconds):  # the consonant before, and the one after
            f2 = random.uniform(750, 2200, TOKENS)
            f3 = np.maximum(random.normal(2500, 330, TOKENS), f2 + 200)
            locus = np.column_stack([random.uniform(200, 420, TOKENS), f2, f3])
            depth, reach = random.uniform(0, 0.75, TOKENS), random.uniform(0.012, 0.045, TOKENS)
            pull = np.minimum(depth[token] * np.exp(-inside / reach[token]), 0.9)
            low = low + pull[:, None] * (locus[token] - low)
    high = random.normal([3450, 4400, 5450, 6500, 7500], [220, 280, 280, 220, 120])
    high = np.minimum(random.normal(high, 130, (TOKENS, 5)), 7850)
    tracks = np.column_stack([low, high[token]])
    for number, gap in enumerate([130, 150, 200, 200, 150], start=1):
        tracks[:, number] = np.maximum(tracks[:, number], tracks[:, number - 1] + gap)
    return tracks


def _bandwidths(random: Generator, tracks: Floats, token: Array, plain: bool) -> Floats:
    """(steps, 8). Some speakers lack the highest formants, as in many synthesisers."""
    usual = np.array([45, 45, 60, 100, 130, 160, 200, 200]) + tracks * [0.04, *[0.025] * 7]
    spread = random.normal(0, 0.25) + random.normal(0, 0.25, 8) + random.normal(0, 0.3, (TOKENS, 8))
    bandwidths = usual * np.exp(spread)[token]
    if random.random() < (0.55 if plain else 0.06):
        bandwidths[:, random.integers(4, 7) :] = _ABSENT
    return bandwidths


def _side_branches(random: Generator) -> tuple[Floats, Floats]:
    """Poles and zeros (TOKENS, 6, 2), as frequency and bandwidth, of nose, trachea and piriform sinus."""
    centres = random.uniform([220, 750, 520, 1300, 1950, 3800], [380, 1250, 720, 1650, 2500, 5200])
    poles = centres * random.lognormal(0, 0.04, (TOKENS, 6))
    nasal = (random.random((TOKENS, 1)) < random.choice([0.1, 0.3, 0.8])) * random.random((TOKENS, 1))
    breathy = random.random() ** 2 * random.random((TOKENS, 3))
    offsets = np.column_stack(
        [
            nasal * random.uniform([20, -100], [220, 400]),
            breathy * random.normal(0, [70, 130, 150]),
            np.full(TOKENS, random.normal(0, 300)),
        ]
    )
    widths = log_uniform(random, 80, 260, 6) * [0.8, 1, 1, 1.2, 1.4, 2] * np.ones((TOKENS, 1))
    pole_widths = widths * [1, 1, 1, 1, 1, random.uniform(1, 4)]
    return np.stack([poles, pole_widths], axis=-1), np.stack([poles + offsets, widths], axis=-1)


def _quadratics(frequencies: Floats, bandwidths: Floats) -> Floats:
    """(..., 2): b and c of the factor 1 - b / z + c / z² that has each pair of roots."""
    radius = np.exp(np.float32(-np.pi / NOMINAL_RATE) * bandwidths.astype(np.float32))
    cosine = np.cos(np.float32(2 * np.pi / NOMINAL_RATE) * frequencies.astype(np.float32))
    return np.stack([2 * radius * cosine, radius**2], axis=-1).astype(float)


@numba.njit
def _cascade(source: Floats, poles: Floats, zeros: Floats, token: Array) -> Floats:
    """Filter by quadratics (steps, n, 2) that change every _HOP samples. Each has a gain of 1 at 0 Hz."""
    out = np.empty(len(source))
    inputs, outputs = np.zeros((zeros.shape[1], 2)), np.zeros((poles.shape[1], 2))
    for step in range(len(poles)):
        if token[step] != token[step - 1]:  # the old state would ring loudly in the new filters
            inputs[:], outputs[:] = 0, 0
        gains = 1 / (1 - zeros[step, :, 0] + zeros[step, :, 1])
        for n in range(step * _HOP, (step + 1) * _HOP):
            x = source[n]
            for i in range(zeros.shape[1]):
                y = gains[i] * (x - zeros[step, i, 0] * inputs[i, 0] + zeros[step, i, 1] * inputs[i, 1])
                inputs[i, 1], inputs[i, 0], x = inputs[i, 0], x, y
            for i in range(poles.shape[1]):
                b, c = poles[step, i, 0], poles[step, i, 1]
                x = (1 - b + c) * x + (b * outputs[i, 0] - c * outputs[i, 1])
                outputs[i, 1], outputs[i, 0] = outputs[i, 0], x
            out[n] = x
    return out


@numba.njit
def _pulses(periods: Floats, jitter: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Band-limited impulses, given each step's period in samples and jitter; and the cycle's phase."""
    pulses, phase = np.zeros(len(periods) * _HOP), np.zeros(len(periods) * _HOP)
    at, count = 8.0, 0
    while at < len(pulses) - 9:
        step = int(at) // _HOP
        height = np.exp(3 * min(jitter[step], 0.1) * noise[2 * count])
        for n in range(int(at) - 7, int(at) + 9):
            pulses[n] += height * np.sinc(n - at) * np.cos(np.pi * (n - at) / 16) ** 2
        period = periods[step] * np.exp(jitter[step] * noise[2 * count + 1])
        for n in range(int(at) + 1, min(int(at + period) + 1, len(phase))):
            phase[n] = (n - at) / period
        at, count = at + period, count + 1
    return pulses, phase


def _voice(random: Generator, token: Array, progress: Floats, size: float, plain: bool, high: bool) -> Floats:
    """The derivative of the glottal flow, with its breath noise."""
    if high or random.random() < (0.7 if size > 1.55 else 0.07 if plain else 0.012):  # an infant or a singer
        usual = log_uniform(random, 350, 950) / size
    elif random.random() < (0.65 if plain else 0.17):
        usual = random.triangular(65, 100 + 200 * plain, 480) / size
    else:
        usual = min(117 * size**3, 270) * random.lognormal(0, 0.19) / size
    creaky = random.random(TOKENS) < (0 if plain else random.choice([0, 0.05, 0.5], p=[0.6, 0.35, 0.05]))
    pitches = np.where(creaky, random.uniform(35, 90, TOKENS), usual * random.lognormal(0, 0.11, TOKENS))
    slopes = np.zeros(TOKENS) if plain else random.normal(-0.03, 0.1, TOKENS)
    periods = NOMINAL_RATE / (pitches[token] * np.exp(slopes[token] * progress.clip(-0.5, 1.5)))
    jitter = np.where(
        creaky, random.uniform(0.02, 0.2), log_uniform(random, 0.0002 if plain else 0.002, 0.015)
    )
    pulses, phase = _pulses(periods, jitter[token], random.standard_normal(8 * len(token)))

    if random.random() < (0.55 if plain else 0.03):  # the pulses of a simple synthesiser
        voice = lfilter([1], [1, -random.choice([0, 0.9, 0.97, 0.98, 0.995])], pulses - pulses.mean())
    elif random.random() < 0.3:
        # A flow of tᵖ (1 - t) while the glottis is open. Unlike a filter's pulse, it has a rippled spectrum.
        power, open_share = random.uniform(1.5, 4), random.uniform(0.35, 0.9)
        opening = np.maximum(phase - (1 - open_share), 0) / open_share
        voice = np.diff(opening**power * (1 - opening), prepend=0)
        voice = lfilter([1], [1, -random.choice([0, random.uniform(0, 0.8)])], voice)
    else:
        # The open phase is a pair of poles that rings before the closure, so it filters backwards in time.
        b, c = _quadratics(usual * log_uniform(random, 0.5, 2), usual * log_uniform(random, 0.7, 3))
        direction = -1 if random.random() < 0.8 else 1
        voice = lfilter([1, -1], [1, -b, c], pulses[::direction])[::direction]
        # A gradual closure takes away high frequencies.
        corner = log_uniform(random, 350, 12_000)
        voice = lfilter([1], [1, -np.exp(-2 * np.pi * corner / NOMINAL_RATE)], voice)

    breath = random.standard_normal(len(voice), np.float32)
    if random.random() < 0.03 and not plain:  # whisper
        return lfilter([1], [1, -random.uniform(-0.3, 0.8)], breath)
    level = 10 ** (random.uniform(-100 if plain else -52, -20) / 20) * random.lognormal(0, 0.4, TOKENS)
    open_phase = np.where(phase > 0.5, 1, random.uniform(0.3, 1))
    return voice / voice.std() + breath * open_phase * np.repeat(level[token], _HOP)


def simulate(random: Generator, rate: float, *, plain: bool = False, high: bool = False) -> Recording:
    """Vowels between consonants by one speaker, whose size is `rate` over the nominal rate.

    plain: steady vowels with little breath or jitter, as simple synthesisers make them for experiments.
    """
    size = rate / NOMINAL_RATE
    usual = random.uniform(0.15, 0.3) if random.random() < 0.35 else random.uniform(0.06, 0.12)
    durations = np.clip(usual * random.lognormal(0, 0.4, TOKENS), 0.025, 0.45)
    steps = np.ceil((durations + 2 * _MARGIN) * rate / _HOP).astype(int)
    token, origins = np.repeat(np.arange(TOKENS), steps), np.cumsum(steps) - steps
    seconds = (np.arange(len(token)) - origins[token] + 0.5) * _HOP / rate - _MARGIN

    tracks = _tracks(random, token, seconds, durations, plain)
    bandwidths = _bandwidths(random, tracks, token, plain)
    branch_poles, branch_zeros = _side_branches(random)
    if plain and random.random() < 0.85:
        branch_zeros = branch_poles
    poles, zeros = (_quadratics(*branch.transpose(2, 0, 1))[token] for branch in (branch_poles, branch_zeros))
    poles = np.concatenate([poles, _quadratics(tracks, bandwidths)], axis=1)

    # Outside the vowel the voice falls to that of a sonorant or to nothing, and there may be frication.
    outside = np.maximum(-seconds, seconds - durations[token])
    side = 2 * token + (seconds > durations[token] / 2)
    rest = np.where(random.random(2 * TOKENS) < 0.5, random.uniform(0.1, 0.8, 2 * TOKENS), 0.003)
    closed = 0.5 + 0.5 * np.tanh(outside / random.uniform(0.003, 0.02, 2 * TOKENS)[side])
    swell = np.exp(random.normal(0, 0.3, TOKENS)[token] * (seconds / durations[token] - 0.5).clip(-1, 1))
    loudness = np.repeat((1 - closed * (1 - rest[side])) * swell, _HOP)
    voice = _voice(random, token, seconds / durations[token], size, plain, high)
    samples = _cascade(voice * loudness, poles, zeros, token)
    energy = np.add.reduceat(samples**2 * np.repeat(outside < 0, _HOP), origins * _HOP) / (durations * rate)
    samples *= np.repeat((random.lognormal(0, 0.3, TOKENS) / np.sqrt(energy))[token], _HOP)
    frication = (random.random(2 * TOKENS) < 0.3) * log_uniform(random, 0.01, 0.3, 2 * TOKENS)
    hiss = np.diff(random.standard_normal(len(samples) + 1, np.float32))
    samples += hiss * np.repeat(frication[side] * np.clip(outside / 0.015, 0, 1), _HOP)

    starts = origins * _HOP + round(_MARGIN * rate)
    spans = np.column_stack([starts, starts + np.rint(durations * rate).astype(int)])
    known = (starts[:, None] + np.diff(spans) * SHARES).astype(int) // _HOP
    formants = np.stack([tracks[known, :3], bandwidths[known, :3]], axis=2) * size
    return Recording(samples, rate, spans, formants)
