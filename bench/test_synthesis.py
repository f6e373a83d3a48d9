"""Synthesis beside SciPy's filter, and noise beside NumPy's generator."""

import numpy as np
import pytest
from scipy.signal import lfilter

from lpcore.signal.synthesis import add_noise, synthesize_vowels


@pytest.mark.parametrize(("tokens", "length", "floor"), [(20_000, 240, 10), (1520, 4800, 3.4)])
def test_vowels(race, tokens, length, floor):
    rng = np.random.default_rng(0)
    formants = (np.arange(4) + rng.uniform(0.3, 0.7, (tokens, 4))) * 1000
    periods = rng.integers(20, 200, tokens)

    def scipy_loop():
        radius = np.exp(-np.pi * 200 / 8000)
        denominators = np.zeros((tokens, 9))
        denominators[:, 0] = 1
        for middle in -2 * radius * np.cos(2 * np.pi * formants.T / 8000):
            before = denominators.copy()
            denominators[:, 1:] += middle[:, None] * before[:, :-1]
            denominators[:, 2:] += radius**2 * before[:, :-2]
        signals = np.zeros((tokens, length))
        for signal, period, denominator in zip(signals, periods, denominators, strict=True):
            signal[::period] = 1
            signal[:] = lfilter([1.0], denominator, signal)
        return signals

    race(
        f"Synthesis, {tokens:,} vowels × {length:,} samples",
        lambda: synthesize_vowels(formants, 200, 8000 / periods, rate=8000, length=length, source="impulse"),
        {"SciPy lfilter": (scipy_loop, 2, floor)},
        agree=lambda ours, theirs: np.testing.assert_allclose(ours, theirs, atol=1e-9),
    )


def test_noise(race):
    rng = np.random.default_rng(0)
    signals = rng.normal(size=(20_000, 240))

    def numpy_noise():
        noise = rng.standard_normal(signals.shape)
        noise *= np.sqrt(np.vecdot(signals, signals) / 2400)[:, None]
        noise += signals
        return noise

    race(
        "Noise at 10 dB, 20,000 frames × 240",
        lambda: add_noise(signals, 10, random_state=rng),
        {"NumPy": (numpy_noise, 2, 1.7)},
        agree=lambda ours, theirs: np.testing.assert_allclose(
            (ours - signals).std(), (theirs - signals).std(), rtol=0.01
        ),
    )
