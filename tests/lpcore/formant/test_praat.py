import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

import lpcore
from lpcore import Status
from tests.twins import praat
from tests.twins.prediction import speech_like


def assert_like_praat(signal, rate, **settings):
    theirs, ours = praat.analysis(signal, rate, **settings), lpcore.formants(signal, rate, **settings)
    assert_allclose(ours.times, theirs.xs(), atol=1e-12)
    times = np.r_[np.random.default_rng(0).uniform(-0.01, len(signal) / rate + 0.01, 200), ours.times[0]]
    queried = lpcore.formants(signal, rate, times=times, **settings)
    expected = praat.query(theirs, times, queried.frequencies.shape[1])
    assert np.isfinite(expected[0]).any()
    assert_allclose(queried[1:3], expected, atol=1e-4, rtol=0)
    assert_allclose(ours.frequencies[:, :2], praat.query(theirs, ours.times, 2)[0], atol=1e-4, rtol=0)


@pytest.mark.parametrize("method", ["burg", "autocorrelation", "covariance"])
@pytest.mark.parametrize(
    ("rate", "ceiling", "order"),
    [(16000, 5500, 10), (16000, 8000, 14), (22050, 5000, 11), (44100, 5512.3, 10), (48000, 4000, 8)],
)
def test_agrees_with_praat(method, rate, ceiling, order):
    assert_like_praat(speech_like(1, rate // 3 + 7)[0], rate, ceiling=ceiling, order=order, method=method)


@pytest.mark.parametrize("method", ["burg", "autocorrelation"])
@pytest.mark.parametrize("samples", [300, 555, 799, 800, 801, 880])
def test_agrees_with_praat_around_one_window(method, samples):
    assert_like_praat(speech_like(1, samples)[0], 16000, method=method)


@pytest.mark.parametrize("method", ["burg", "autocorrelation"])
@pytest.mark.parametrize("name", ["dr1-fvmh0/sa2", "dr5-mbgt0/sa1"])
def test_agrees_with_praat_on_speech(data, method, name):
    signal, rate = soundfile.read(data / "timit_sample" / f"{name}.wav")
    assert_like_praat(signal, rate, method=method)
    assert_like_praat(signal, rate, method=method, ceiling=5000, window_length=0.01234, step=0.0021)


@pytest.mark.parametrize("samples", [3, 48, 49, 2097, 70_001])
@pytest.mark.parametrize(
    ("rate", "new_rate"), [(16000, 11000), (44100, 10000), (8000, 11025), (16000, 9876.5)]
)
def test_resampling_agrees_with_praat(samples, rate, new_rate):
    signal = np.random.default_rng(samples).normal(size=samples)
    expected = praat.parselmouth.Sound(signal, rate).resample(new_rate, 50).values[0]
    assert_allclose(lpcore.resample(signal, rate, new_rate), expected, atol=1e-9)


def test_the_default_ceiling_and_order_fit_a_telephone_band():
    vowel = lpcore.synthesize_vowels([730, 1090, 2440, 3400], [80, 90, 120, 150], 110, rate=8000, length=2400)
    found = lpcore.formants(vowel, 8000, times=0.15)
    assert found.frequencies.shape == (1, 4)
    assert_allclose(found.frequencies[0, :3], [730, 1090, 2440], rtol=0.04)


@pytest.mark.parametrize("rate", [11000, 16000])
def test_a_nan_costs_only_the_frames_near_it(rate):
    signal = speech_like(1, rate)[0]
    clean = lpcore.formants(signal, rate)
    signal[rate // 2] = np.nan
    found = lpcore.formants(signal, rate)
    lost = found.status == Status.NONFINITE
    assert lost[abs(found.times - 0.5) < 0.024].all()
    assert np.isnan(found.frequencies[lost]).all()
    assert not lost[abs(found.times - 0.5) > 0.03].any()
    assert_allclose(found.frequencies[~lost, :3], clean.frequencies[~lost, :3], atol=1)


def test_digital_silence_has_no_formants():
    signal = speech_like(1, 8000)[0]
    signal[3000:4000] = 0
    found = lpcore.formants(signal, 16000)
    inside = abs(found.times * 16000 - 3500) < 101
    assert inside.any()
    assert_array_equal(found.status == Status.SILENT, inside)
    assert_array_equal(np.isnan(found.frequencies[:, 0]), inside)


def test_results_do_not_depend_on_threads_dtype_or_the_other_times():
    signal = np.round(speech_like(1, 400_000)[0] * 100)
    times = np.random.default_rng(0).uniform(0, 25, 4000)
    with lpcore.threads(3):
        many = lpcore.formants(signal, 16000, times=times)
    with lpcore.threads(1):
        few = lpcore.formants(signal.astype("i2"), 16000, times=times[:7])
    assert_array_equal(many.frequencies[:7], few.frequencies)


def test_a_rate_may_be_an_array_without_axes_as_npz_files_give_it():
    signal = speech_like(1, 4000)[0]
    assert_array_equal(lpcore.formants(signal, np.array(16000))[1], lpcore.formants(signal, 16000)[1])


def test_odd_times():
    signal = speech_like(1, 4000)[0]
    assert lpcore.formants(signal, 16000, times=[]).frequencies.shape == (0, 5)
    assert np.isnan(lpcore.formants(signal, 16000, times=[np.nan, np.inf, -1e300]).frequencies).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"signal": np.ones((4000, 2))}, "stereo"),
        ({"signal": np.empty(0)}, "signal is too short"),
        ({"rate": 8000, "ceiling": 5500}, "above half the sample rate"),
        ({"rate": 16}, "hertz"),
        ({"rate": 1e9}, "at most"),
        ({"window_length": 25}, "seconds"),
        ({"window_length": 0.0002}, "window is too short"),
        ({"step": 0}, "step"),
        ({"step": 1e300, "method": "autocorrelation"}, "step"),
        ({"rate": 10**400}, "finite"),
        ({"times": [[0.1]]}, "shape"),
    ],
)
def test_bad_arguments_name_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        lpcore.formants(**{"signal": np.ones(4000), "rate": 16000} | arguments)
