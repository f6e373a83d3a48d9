"""Simulated speakers: glottal pulses and breath through a moving cascade of poles and zeros.

Every vocal tract is that of an average man: eight formants below 8 kHz, as in a tube of 17.5 cm, so the
cascade needs no correction for higher poles. Declaring another sample rate then makes the speaker smaller or
larger. The ranges are wider than those of real speech on purpose. None is fitted to data but the vowel
targets.
"""

import numpy as np
from numpy.random import Generator
from scipy import fft

from lpcore.checks import Array, Floats
from tools.tracker.cascade import HOP, cascade, quadratics
from tools.tracker.glottis import Style, voice
from tools.tracker.recording import NOMINAL_RATE, SHARES, TOKENS, Recording, log_uniform
from tools.tracker.vowel_space import vowel_targets

_MARGIN = 0.04  # seconds of consonant on either side of a vowel
_ABSENT = 30_000.0  # hertz: a pole this broad does nothing


def speaker_rate(random: Generator) -> float:
    """The declared rate of a man, a woman, a child or an infant, with 0.85 to 2 times a man's formants."""
    size = random.normal(random.choice([1.0, 1.17, 1.36, 1.7], p=[0.42, 0.35, 0.21, 0.02]), 0.07)
    return float(np.round(np.clip(size, 0.85, 2) * NOMINAL_RATE, -2))


def _tracks(
    random: Generator, size: float, token: Array, seconds: Floats, durations: Floats, plain: bool
) -> Floats:
    """(steps, 8) formants, given each step's token and its time from that vowel's start."""
    first, second = vowel_targets(random, size, 2 * TOKENS).reshape(2, TOKENS, 3)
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
        bandwidths[:, random.choice([3, 4, 5, 6], p=[0.1, 0.25, 0.5, 0.15]) :] = _ABSENT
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


def _as_if_analogue(samples: Floats, formant_count: int) -> Floats:
    """Take away what digital resonators gain towards half the rate, as synthesis at a high rate would."""
    size = fft.next_fast_len(len(samples), real=True)
    gain = np.sinc(fft.rfftfreq(size)) ** (2 * formant_count)
    return fft.irfft(fft.rfft(samples, size) * gain, size)[: len(samples)]


def simulate(random: Generator, rate: float, style: Style) -> Recording:
    """Vowels between consonants by one speaker, whose size is `rate` over the nominal rate."""
    size, plain = rate / NOMINAL_RATE, style != Style.NATURAL
    usual = random.uniform(0.15, 0.3) if random.random() < 0.35 else random.uniform(0.06, 0.12)
    durations = np.clip(usual * random.lognormal(0, 0.4, TOKENS), 0.025, 0.45)
    steps = np.ceil((durations + 2 * _MARGIN) * rate / HOP).astype(int)
    token, origins = np.repeat(np.arange(TOKENS), steps), np.cumsum(steps) - steps
    seconds = (np.arange(len(token)) - origins[token] + 0.5) * HOP / rate - _MARGIN

    tracks = _tracks(random, size, token, seconds, durations, plain)
    bandwidths = _bandwidths(random, tracks, token, plain)
    branch_poles, branch_zeros = _side_branches(random)
    if plain and random.random() < 0.85:
        branch_zeros = branch_poles
    poles, zeros = (quadratics(*branch.transpose(2, 0, 1))[token] for branch in (branch_poles, branch_zeros))
    poles = np.concatenate([poles, quadratics(tracks, bandwidths)], axis=1)

    # Outside the vowel the voice falls to that of a sonorant or to nothing, and there may be frication.
    outside = np.maximum(-seconds, seconds - durations[token])
    side = 2 * token + (seconds > durations[token] / 2)
    rest = np.where(random.random(2 * TOKENS) < 0.5, random.uniform(0.1, 0.8, 2 * TOKENS), 0.003)
    closed = 0.5 + 0.5 * np.tanh(outside / random.uniform(0.003, 0.02, 2 * TOKENS)[side])
    unevenness = 0 if plain and random.random() < 0.6 else 0.3
    swell = np.exp(
        random.normal(0, unevenness, TOKENS)[token] * (seconds / durations[token] - 0.5).clip(-1, 1)
    )
    loudness = np.repeat((1 - closed * (1 - rest[side])) * swell, HOP)
    source, damping = voice(random, token, seconds / durations[token], size, style)
    damping = np.maximum(damping, -0.8 * bandwidths[:, 0].min())  # F1 must still die away
    samples = cascade(source * loudness, poles, zeros, token, damping)
    formant_count = np.count_nonzero(bandwidths[0] < _ABSENT)
    if formant_count < tracks.shape[1] and random.random() < 0.6:
        samples = _as_if_analogue(samples, formant_count)
    energy = np.add.reduceat(samples**2 * np.repeat(outside < 0, HOP), origins * HOP) / (durations * rate)
    samples *= np.repeat((random.lognormal(0, 0.3, TOKENS) / np.sqrt(energy))[token], HOP)
    frication = (random.random(2 * TOKENS) < 0.3) * log_uniform(random, 0.01, 0.3, 2 * TOKENS)
    hiss = np.diff(random.standard_normal(len(samples) + 1, np.float32))
    samples += hiss * np.repeat(frication[side] * np.clip(outside / 0.015, 0, 1), HOP)

    starts = origins * HOP + round(_MARGIN * rate)
    spans = np.column_stack([starts, starts + np.rint(durations * rate).astype(int)])
    known = (starts[:, None] + np.diff(spans) * SHARES).astype(int) // HOP
    formants = np.stack([tracks[known, :3], bandwidths[known, :3]], axis=2) * size
    return Recording(samples, rate, spans, formants)
