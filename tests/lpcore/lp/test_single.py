"""The float32 path, against float64."""

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import butter, sosfilt

import lpcore
from lpcore import Status
from tests.twins.prediction import METHODS, speech_like


def hard_frames(length):
    """Ever better predicted: noise under steeper low-passes, then tones in ever less noise."""
    rng = np.random.default_rng(length)
    noise = rng.normal(size=(60, length + 200))
    filtered = [sosfilt(butter(steepness, 0.3, output="sos"), noise)[:, 200:] for steepness in (1, 2, 3, 8)]
    tones = np.sin(rng.uniform(0.05, 3, (60, 1)) * np.arange(length))
    return np.vstack([*filtered, tones + np.logspace(0, -6, 60)[:, None] * noise[:, :length]])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("length", "order"), [(80, 2), (240, 12), (401, 32), (6000, 17)])
@pytest.mark.parametrize("window", [None, "hann"])
def test_cepstra_stay_near_float64_however_ill_conditioned(method, length, order, window):
    frames, options = hard_frames(length), {"method": method, "window": window, "return_status": True}
    single, status = lpcore.features(frames, order, dtype=np.float32, **options)
    double, expected_status = lpcore.features(frames, order, **options)
    assert single.dtype == np.float32
    with np.errstate(over="ignore"):  # an unstable model's cepstra grow, and may pass float32's range
        rounded = double.astype(np.float32)
    assert_allclose(single, rounded, atol=2e-3, rtol=1e-6)
    assert_array_equal(status, expected_status)
    assert np.isfinite(single[status != Status.UNSTABLE]).all()
    assert (single != rounded).any()  # so some frames were really done in float32


@pytest.mark.parametrize("order", [12, 20, 32])
def test_cepstra_of_real_speech_stay_near_float64(data, order):
    files = sorted((data / "timit_sample").glob("*/sa1.wav"))
    signals = [soundfile.read(file, dtype="float32")[0] for file in files]
    options = {"window": "hamming", "pre_emphasis": 0.97}
    single = lpcore.signal_features(signals, 400, 160, order, dtype="float32", **options)
    double = lpcore.signal_features(signals, 400, 160, order, **options)
    assert_allclose(np.vstack(single), np.vstack(double), atol=2e-3, rtol=0)


@pytest.mark.parametrize("kind", ["predictor", "reflection", "lar", "lsf"])
def test_other_kinds(kind):
    frames = speech_like(37, 200)
    single = lpcore.features(frames, 10, kind=kind, dtype=np.float32)
    assert single.dtype == np.float32
    assert_allclose(single, lpcore.features(frames, 10, kind=kind), atol=1e-3)


def test_bad_and_extreme_frames_are_as_in_float64():
    frames = speech_like(7, 100) * np.array([1, 0, np.nan, 1e-30, 1e30, 1e-200, 1])[:, None]
    frames[6] = 0.3
    single, double = (
        lpcore.lpc(frames, 4, method="burg", dtype=np.float32),
        lpcore.lpc(frames, 4, method="burg"),
    )
    assert list(single.status) == [0, Status.SILENT, Status.NONFINITE, 0, 0, 0, Status.SINGULAR]
    assert_allclose(single.predictor, double.predictor, atol=1e-4)
    assert_allclose(single.error[:3], double.error[:3], rtol=1e-4)
    assert abs(single.reflection[6, 0]) < 1


def test_a_frame_does_not_depend_on_its_batch():
    signal = hard_frames(300).ravel()
    starts = np.arange(300) * 300
    spans = np.c_[starts, starts + np.random.default_rng(0).integers(290, 301, 300)]
    options = {"window": "hann", "dtype": np.float32}
    alone = [lpcore.features(signal[start:stop], **options) for start, stop in spans]
    assert_array_equal(lpcore.features(signal, spans=spans, **options), alone)


@pytest.mark.parametrize("stored", ["f4", "i2"])
def test_autocorrelation_spectrum_and_emphasis(stored):
    frames = (speech_like(35, 203) * 500).astype(stored)
    calls = (
        lambda **dtype: lpcore.autocorrelation(frames, 21, window="hann", **dtype),
        lambda **dtype: lpcore.power_spectrum(frames, window="hann", **dtype),
        lambda **dtype: lpcore.pre_emphasize(frames, **dtype),
    )
    for call in calls:
        single, double = call(dtype=np.float32), call()
        assert (single.dtype, double.dtype) == (np.float32, np.float64)
        assert_allclose(single, double, atol=1e-6 * double.max())
