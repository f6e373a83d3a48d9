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
    ("rate", "ceiling", "method", "target", "floor"),
    [
        (16000, 5500, "burg", 15, 14),
        (16000, 5000, "autocorrelation", 15, 8),
        (8000, 4000, "burg", 10, 17),
        (22050, 5000, "burg", 10, 11),
        (44100, 5500, "burg", 10, 8),
        (48000, 5123.4, "burg", 10, 5),
    ],
)
def test_whole_tracks(race, data, rate, ceiling, method, target, floor):
    signals, settings = sentences(data, rate), {"ceiling": ceiling, "method": method, "order": 10}

    def agree(ours, theirs):
        assert_allclose(ours[0].frequencies, praat.query(theirs[0], ours[0].times)[0], atol=0.01, rtol=0)

    race(
        f"Formant tracks of 6 sentences at {rate / 1000:g} kHz, {method}, ceiling {ceiling:,} Hz",
        lambda: lpcore.formants(signals, rate, **settings),
        {
            "Praat": (
                lambda: [praat.analysis(signal, rate, **settings) for signal in signals],
                target,
                floor,
            )
        },
        agree=agree,
    )


def test_resampling(race, data):
    signals = sentences(data, 44100)
    race(
        "Resampling 6 sentences from 44.1 to 11 kHz",
        lambda: lpcore.resample(signals, 44100, 11000),
        {"Praat": (lambda: [praat.parselmouth.Sound(x, 44100).resample(11000, 50) for x in signals], 2, 5)},
        agree=lambda ours, theirs: assert_allclose(ours[0], theirs[0].values[0], atol=1e-9),
    )


@pytest.mark.parametrize("quality", ["HQ", "VHQ"])
def test_resampling_beside_soxr(race, data, quality):
    soxr, signals = pytest.importorskip("soxr"), sentences(data, 44100)

    def agree(ours, theirs):
        """The filters differ near the new half rate, and the grids by part of a sample."""
        spectra = [abs(np.fft.rfft(signals[0], 1 << 16))[: 1 << 14] for signals in (ours, theirs)]
        assert np.linalg.norm(spectra[0] - spectra[1]) < 0.01 * np.linalg.norm(spectra[0])

    race(
        f"Resampling 6 sentences from 44.1 to 11 kHz, beside soxr's {quality} filter, which is not Praat's",
        lambda: lpcore.resample(signals, 44100, 11000),
        {f"soxr {quality}": (lambda: [soxr.resample(x, 44100, 11000, quality) for x in signals], 1, 0.2)},
        agree=agree,
    )
