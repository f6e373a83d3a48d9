import numpy as np
import pytest

import lpcore
from lpcore import find_vowels

FORMANTS = [[730, 1090, 2440, 3400], [350, 2200, 2900, 3600], [450, 900, 2400, 3300]]
SPANS = np.array([[0.1, 0.3], [0.5, 0.7], [0.9, 1.1]])


def syllables(rate=16_000, pitch=130):
    """Three vowels, with a hiss as loud as they are after each."""
    vowels = lpcore.synthesize_vowels(FORMANTS, 90, pitch, rate=rate, length=rate // 5)
    hiss = np.diff(np.random.default_rng(0).normal(size=(3, rate // 10 + 2)), 2)
    return np.hstack([np.zeros_like(hiss), vowels, hiss * vowels.std() / hiss.std()]).ravel()


@pytest.mark.parametrize("pitch", [85, 200, 400])
@pytest.mark.parametrize("rate", [8000, 16_000, 44_100])
def test_vowels_are_found_and_hiss_is_not(rate, pitch):
    np.testing.assert_allclose(find_vowels(syllables(rate, pitch), rate) / rate, SPANS, atol=0.025)


def test_level_offset_and_dtype_change_nothing():
    samples = (syllables() * 10_000).astype(np.int16)
    np.testing.assert_array_equal(find_vowels(samples, 16_000), find_vowels(samples * 1e-9 + 1e-4, 16_000))


def test_a_nan_sample_costs_no_other_vowel():
    signal = syllables()
    signal[5600] = np.nan
    np.testing.assert_allclose(find_vowels(signal, 16_000)[1:] / 16_000, SPANS[1:], atol=0.025)


@pytest.mark.parametrize("pause", [0.25, 30.0])
@pytest.mark.parametrize("pitch", [110, 250])
def test_digital_silence_parts_vowels_even_close_ones(pause, pitch):
    formants = [[730, 1090, 2440, 3500, 4500], [270, 2290, 3010, 3700, 4700], [300, 870, 2240, 3400, 4500]]
    vowels = lpcore.synthesize_vowels(formants, [70, 90, 130, 180, 230], pitch, rate=16_000, length=4000)
    signal = np.pad(vowels, ((0, 0), (int(pause * 16_000), 0))).ravel()
    starts = pause + (pause + 0.25) * np.arange(3)
    np.testing.assert_allclose(find_vowels(signal, 16_000) / 16_000, starts[:, None] + [0, 0.25], atol=0.02)


def test_a_recording_that_is_all_vowel_is_one_vowel():
    signal = lpcore.synthesize_vowels(FORMANTS[0], 90, 120, rate=16_000, length=16_000)
    np.testing.assert_allclose(find_vowels(signal, 16_000) / 16_000, [[0, 1]], atol=0.02)


@pytest.mark.parametrize(
    "signal",
    [
        [],
        [0.5],
        np.zeros(8000),
        np.random.default_rng(0).normal(size=80_000),
        np.sin(np.arange(16_000) * 0.04),
    ],
    ids=["empty", "one sample", "silence", "noise", "hum"],
)
def test_no_speech_has_no_vowels(signal):
    assert find_vowels(signal, 16_000).shape == (0, 2)
