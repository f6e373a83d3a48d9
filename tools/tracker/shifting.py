"""Real voices saying other vowels: each token's formants are filtered out, and others are put in.

The corpus has a few thousand vowels, which a network would learn by heart. This keeps all that simulation
lacks, from the pulses to the microphone, and changes the answer.
"""

import numpy as np
from numpy.random import Generator

from lpcore.checks import Floats
from tools.tracker.cascade import HOP, cascade, quadratics
from tools.tracker.recording import NOMINAL_RATE, SHARES, TOKENS, Recording
from tools.tracker.speechocean import TAIL, Speaker
from tools.tracker.vowel_space import peterson_barney, vowel_targets

_FEWEST_LABELS = 4  # of each formant; a token with fewer stays as it is
_LEAST_CHANGE, _MOST_CHANGE = [-0.4, -0.45, -0.4], [0.4, 0.4, 0.1]  # in logs. F3 must stay below F4
_NARROWEST, _CLOSEST = 70, 130  # hertz: a bandwidth, and the gap between two formants
_LEARNERS_EXCESS = 1.06  # of the corpus's adults over Peterson and Barney's, who say other vowels


def size_of(speaker: Speaker) -> float:
    """A speaker's formants over a man's. F3 counts double, as it depends least on the vowel."""
    own = np.nanmean(np.log(speaker.formants[:, :, 0]), axis=(0, 1))
    men = np.log(peterson_barney()[0]).mean(axis=(0, 1))
    return float(np.exp(np.nanmean((own - men)[[0, 1, 2, 2]]))) / _LEARNERS_EXCESS


def _filled(labels: Floats, shares: Floats) -> Floats:
    """(shares, 2, 3) from labels (SHARES, 2, 3) with gaps."""
    columns = labels.reshape(len(SHARES), -1).T
    tracks = [np.interp(shares, SHARES[np.isfinite(each)], each[np.isfinite(each)]) for each in columns]
    return np.transpose(tracks).reshape(-1, 2, 3)


def _ratios(random: Generator, tracks: Floats, targets: Floats) -> Floats:
    """(3,): what takes a token's tracks (steps, 3) to one of the nearer targets (n, 3)."""
    changes = np.log(targets / np.median(tracks, axis=0))
    distances = changes**2 @ [1, 1, 2] * random.lognormal(0, 1, len(changes))
    ratios = np.exp(changes[distances.argmin()].clip(_LEAST_CHANGE, _MOST_CHANGE))
    return ratios if (np.diff(tracks * ratios) > _CLOSEST).all() else np.ones(3)


def shift(random: Generator, recording: Recording, size: float) -> Recording:
    """A `replay` with other formants. size: the speaker's, at the recording's declared rate."""
    samples, rate, spans, formants, _ = recording
    speed = rate / NOMINAL_RATE
    samples = np.pad(samples.astype(float), (0, -len(samples) % HOP))
    middles = np.arange(HOP // 2, len(samples), HOP)
    token = np.searchsorted(spans[:-1, 1] + TAIL, middles)
    targets = vowel_targets(random, size, 2 * TOKENS) * size

    old, ratios = np.full((len(middles), 2, 3), 1000.0), np.ones((TOKENS, 3))
    for index, (start, stop) in enumerate(spans):
        if np.isfinite(formants[index]).sum(axis=0).min() >= _FEWEST_LABELS:
            shares = (middles[token == index] - start) / (stop - start)
            old[token == index] = tracks = _filled(formants[index], shares)
            ratios[index] = _ratios(random, tracks[(shares > 0) & (shares < 1), 0], targets)

    frequencies, bandwidths = old[:, 0] / speed, old[:, 1].clip(_NARROWEST) / speed
    widening = np.where(ratios == 1, 1, random.lognormal(-0.05, 0.2, (TOKENS, 3)))
    poles = quadratics(frequencies * ratios[token], bandwidths * widening[token])
    shifted = cascade(samples, poles, quadratics(frequencies, bandwidths), token, np.zeros(len(samples)))
    gains = np.array([samples[start:stop].std() / shifted[start:stop].std() for start, stop in spans])
    new_formants = formants * np.stack([ratios, widening], axis=1)[:, None]
    moved = (ratios != 1).any(axis=1)
    new_formants[moved, :, 1] = formants[moved, :, 1].clip(_NARROWEST) * widening[moved, None]
    return Recording(shifted * np.repeat(gains[token], HOP), rate, spans, new_formants)
