"""Synthesis beside SciPy's filter, one token after another."""

import numpy as np
import pytest
from scipy.signal import lfilter

from lpcore.synthesis import synthesize_vowels


@pytest.mark.parametrize(("tokens", "length"), [(20_000, 240), (1520, 4800)])
def test_vowels(race, tokens, length):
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
        {"SciPy lfilter": (scipy_loop, 2, 1.5)},
        agree=lambda ours, theirs: np.testing.assert_allclose(ours, theirs, atol=1e-9),
    )
