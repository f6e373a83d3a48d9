"""Real vowels from speechocean762 (Zhang et al. 2021), labelled by the teacher."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from numpy.random import Generator
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks, peak_widths

import lpcore
from lpcore.checks import Array, Floats
from lpcore.formant.excerpts import cut_excerpts
from tools.tracker.recording import NOMINAL_RATE, SHARES, TOKENS, Recording, log_uniform
from tools.tracker.teacher import label

_LEAD, TAIL = 1280, 560  # samples kept before and after a vowel; in a room, the lead rings on into it
_FRAME, _HOP = 400, 80
_DRAWS = 8  # stretches, of which the quietest is taken
_LEAST_VOICED = 0.35  # of a stretch that counts as voice


class Speaker(NamedTuple):
    samples: Array
    spans: Array
    formants: Floats


def _loud_peaks(samples: Array) -> Array:
    """Spans around the loud, sonorant peaks, each at two widths. Missing some vowels does no harm here."""
    power = lpcore.power_spectrum(lpcore.frames(samples, _FRAME, _HOP), window="hann")
    hertz = np.linspace(0, NOMINAL_RATE / 2, power.shape[1])
    low, middle, high = (
        10 * np.log10(uniform_filter1d(power[:, (hertz > bottom) & (hertz < top)].sum(axis=1), 5).clip(1e-12))
        for bottom, top in [(100, 1200), (300, 3000), (3500, 8000)]
    )
    peaks = find_peaks(middle, height=np.quantile(middle, 0.99) - 22, prominence=3)[0]
    peaks = peaks[low[peaks] > high[peaks] + 5]
    bases = np.maximum(peaks - 40, 0), np.minimum(peaks + 40, len(middle) - 1)
    spans = []
    for drop in (3.5, 8):  # decibels
        edges = peak_widths(middle, peaks, drop, (np.ones(len(peaks)), *bases))[2:]
        spans.append(np.column_stack(edges) * _HOP + _FRAME // 2)
    found = np.concatenate(spans).astype(int)
    return found[(np.diff(found)[:, 0] > 480) & (found[:, 0] > _LEAD) & (found[:, 1] < len(samples) - TAIL)]


def read_speaker(folder: Path) -> Speaker:
    """A speaker's sentences as one signal, and those of its vowels that have enough labels."""
    sentences = [soundfile.read(file, dtype="float32")[0] for file in sorted(folder.glob("*.flac"))]
    samples = np.concatenate([sentence / sentence.std() for sentence in sentences])
    spans = _loud_peaks(samples)
    formants = label(cut_excerpts([samples] * len(spans), NOMINAL_RATE, spans))
    kept = np.isfinite(formants[:, :, 0, 1]).mean(axis=1) > 0.4
    return Speaker(samples, spans[kept], formants[kept])


def replay_rate(random: Generator) -> float:
    """A declared rate, which plays speech slower or faster. Slower is commoner, as the corpus has few men."""
    return float(np.round(NOMINAL_RATE * random.triangular(0.8, 1, 1.14), -2))


def replay(random: Generator, speaker: Speaker, rate: float) -> Recording:
    """Some of a speaker's vowels in a row, at about one level."""
    rows = random.choice(len(speaker.spans), TOKENS, replace=len(speaker.spans) < TOKENS)
    pieces = []
    for start, stop in speaker.spans[rows]:
        gain = random.lognormal(0, 0.3) / speaker.samples[start:stop].std()
        pieces.append(speaker.samples[start - _LEAD : stop + TAIL] * gain)
    lengths = np.diff(speaker.spans[rows])[:, 0]
    ends = np.cumsum(lengths + _LEAD + TAIL) - TAIL
    formants = speaker.formants[rows] * (rate / NOMINAL_RATE)
    return Recording(np.concatenate(pieces), rate, np.column_stack([ends - lengths, ends]), formants)


def quiet_stretches(random: Generator, speaker: Speaker, rate: float, voiced: bool) -> Recording:
    """Tokens in a row with no labels: faint, loosely cut voice, or else the tone of the room."""
    times = np.arange(0, len(speaker.samples), _HOP) / NOMINAL_RATE
    voice_so_far = np.cumsum(np.isfinite(lpcore.pitch(speaker.samples, NOMINAL_RATE, times)))
    lengths = np.rint(log_uniform(random, 0.04, 0.3, TOKENS) * NOMINAL_RATE).astype(int)
    pieces = []
    for length in lengths + 2 * _FRAME:
        starts = random.integers(len(speaker.samples) - length, size=400)
        share = (voice_so_far[(starts + length) // _HOP] - voice_so_far[starts // _HOP]) * _HOP / length
        unfit = share < _LEAST_VOICED if voiced else share > 0
        fitting = starts[np.argsort(unfit, kind="stable")[:_DRAWS]]
        quietest = min((speaker.samples[start : start + length] for start in fitting), key=np.ptp)
        pieces.append(quietest / (quietest.std() + 1e-20))
    ends = np.cumsum(lengths + 2 * _FRAME) - _FRAME
    unknown = np.full((TOKENS, len(SHARES), 2, 3), np.nan)
    return Recording(np.concatenate(pieces), rate, np.column_stack([ends - lengths, ends]), unknown)
