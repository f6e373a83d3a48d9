"""Formants at a fixed ceiling, beside Praat."""

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose
from scipy.signal import resample_poly

import lpcore
from tests.twins import praat


def sentences(data, rate):
    signals = [soundfile.read(path)[0] for path in sorted((data / "timit_sample").glob("*/sa1.wav"))[:6]]
    noise = np.random.default_rng(0).normal(0, 1e-5, 400_000)
    return [(x := resample_poly(signal, rate, 16000)) + noise[: len(x)] for signal in signals]


@pytest.mark.parametrize(
    ("rate", "ceiling", "method", "target"),
    [
        (16000, 5500, "burg", 15),
        (16000, 5000, "autocorrelation", 15),
        (8000, 4000, "burg", 10),
        (22050, 5000, "burg", 10),
        (44100, 5500, "burg", 10),
        (48000, 5123.4, "burg", 10),
    ],
)
def test_whole_tracks(race, data, rate, ceiling, method, target):
    signals, settings = sentences(data, rate), {"ceiling": ceiling, "method": method, "order": 10}

    def agree(ours, theirs):
        assert_allclose(ours[0].frequencies, praat.query(theirs[0], ours[0].times)[0], atol=0.01, rtol=0)

    race(
        f"Formant tracks of 6 sentences at {rate / 1000:g} kHz, {method}, ceiling {ceiling:,} Hz",
        lambda: [lpcore.formants(signal, rate, **settings) for signal in signals],
        {
            "Praat": (
                lambda: [praat.analysis(signal, rate, **settings) for signal in signals],
                target,
                target / 2.5,
            )
        },
        agree=agree,
    )


def test_resampling(race, data):
    signals = sentences(data, 44100)
    race(
        "Resampling 6 sentences from 44.1 to 11 kHz",
        lambda: [lpcore.resample(signal, 44100, 11000) for signal in signals],
        {"Praat": (lambda: [praat.parselmouth.Sound(x, 44100).resample(11000, 50) for x in signals], 2, 2)},
        agree=lambda ours, theirs: assert_allclose(ours[0], theirs[0].values[0], atol=1e-9),
    )
