"""Pre-emphasis, and filtering by a predictor in both directions."""

import itertools

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import lpcore
from tests.lpcore.lp.test_conversion import predictors
from tests.twins.prediction import speech_like


@pytest.mark.parametrize(("order", "samples"), [(1, 1), (5, 3), (12, 257), (40, 1000), (3, 300_000)])
def test_filters_match_scipy(order, samples):
    signals, rows = speech_like(9, samples), predictors(order, 9)
    errors = [lfilter(np.r_[1, -row], 1, signal) for row, signal in zip(rows, signals, strict=True)]
    assert_allclose(lpcore.residual(signals, rows), errors, atol=1e-11)
    assert_allclose(lpcore.synthesize(errors, rows), signals, atol=1e-9)
    shared = lfilter(np.r_[1, -rows[0]], 1, signals[None])
    assert_allclose(lpcore.residual(signals[None], rows[0]), shared, atol=1e-11)
    assert_allclose(lpcore.synthesize(errors[0], rows)[0], signals[0], atol=1e-9)


def test_filters_follow_a_changing_predictor():
    signal, rows = speech_like(1, 1000)[0], predictors(6, 11)
    each = np.array([lfilter(np.r_[1, -row], 1, signal) for row in rows])
    error = lpcore.residual(signal, rows, hop=77)
    assert_allclose(error, each[np.minimum(np.arange(1000) // 77, 10), np.arange(1000)], atol=1e-12)
    assert_allclose(lpcore.synthesize(error, rows, hop=77), signal, atol=1e-10)


def test_pre_emphasis():
    assert_allclose(
        lpcore.pre_emphasize(np.array([2, 4, -30_000, 30_000], "i2"), 0.5), [2, 3, -30_002, 45_000]
    )
    assert lpcore.pre_emphasize([]).shape == (0,)


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize(
    ("function", "argument"),
    [
        (lpcore.pre_emphasize, 0.9),
        (lpcore.residual, [0.9]),
        (lpcore.synthesize, [0.9]),
        (lpcore.add_noise, 10),
    ],
)
def test_channels_on_the_last_axis_are_refused(function, argument, channels):
    with pytest.raises(ValueError, match="stereo"):
        function(np.ones((100, channels)), argument)


@pytest.mark.parametrize("center", [False, True])
def test_each_predictor_holds_for_the_middle_of_its_frame(center):
    rng = np.random.default_rng(0)
    for hop in (1, 1, 1, 1, 2, 3, 7, 8, 33, 80, 300):
        order, length, samples = rng.integers(1, 20), int(rng.integers(1, 250)), rng.integers(1, 700)
        count = max(1, samples // hop + rng.integers(-1, 3))
        signals, rows = speech_like(11, samples), rng.uniform(-0.9, 0.9, (11, count, order)) / order
        middles = np.arange(count) * hop - center * (length // 2) + length / 2
        nearest = abs(np.arange(samples)[:, None] + 0.75 - middles).argmin(axis=1)
        past = np.lib.stride_tricks.sliding_window_view(np.pad(signals, [(0, 0), (order, 0)]), order, 1)
        timing = {"hop": hop, "length": length, "center": center}
        error = lpcore.residual(signals, rows, **timing)
        assert_allclose(error, signals - np.vecdot(rows[:, nearest], past[:, :-1, ::-1]), atol=1e-12)
        again = lpcore.synthesize(error, rows, **timing)
        assert_allclose(again, signals, atol=1e-11)
        assert_array_equal(again[2], lpcore.synthesize(error[2], rows[2], **timing))


def test_centring_the_predictors_gains_a_decibel_on_speech(data):
    gains = []
    for file in (data / "timit_sample").glob("*/sa1.wav"):
        signal = soundfile.read(file)[0]
        predictor = lpcore.lpc(lpcore.frames(signal, 400, 80), 16, window="hamming").predictor
        early, centred = (lpcore.residual(signal, predictor, hop=80, length=n) for n in (None, 400))
        gains.append(10 * np.log10((early @ early) / (centred @ centred)))
    assert np.mean(gains) > 1


@pytest.mark.parametrize("function", [lpcore.residual, lpcore.synthesize])
@pytest.mark.parametrize("shape", [(), (1,), (3, 4)])
def test_chunks_with_state_equal_one_call(function, shape):
    signals = speech_like(int(np.prod(shape)), 600).reshape(*shape, 600)
    rows, edges = predictors(7, 120), [0, 5, 5, 10, 200, 600]
    fixed, changing, fixed_state, state = [], [], 0, 0
    for start, stop in itertools.pairwise(edges):
        chunk, fixed_state = function(signals[..., start:stop], rows[0], state=fixed_state)
        fixed.append(chunk)
        chunk, state = function(signals[..., start:stop], rows[start // 5 :], hop=5, state=state)
        changing.append(chunk)
    assert_array_equal(np.concatenate(fixed, -1), function(signals, rows[0]))
    assert_array_equal(np.concatenate(changing, -1), function(signals, rows, hop=5))
    assert state.shape == (*shape, 7)


def test_pre_emphasis_in_chunks_and_on_threads():
    signals, state, chunks = speech_like(3, 1_000_003), 0, []
    for chunk in np.split(signals, [1, 1, 9, 18, 500], axis=1):
        emphasized, state = lpcore.pre_emphasize(chunk, 0.9, state=state)
        chunks.append(emphasized)
    with lpcore.threads(3):
        assert_array_equal(np.hstack(chunks), lpcore.pre_emphasize(signals, 0.9))
    assert_allclose(np.hstack(chunks), lfilter([1, -0.9], 1, signals), atol=1e-13)


@pytest.mark.parametrize(
    ("options", "cause"), [({"length": 4}, "need hop="), ({"state": [1, 2, 3]}, "state")]
)
def test_bad_arguments_name_the_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        lpcore.residual(np.ones(9), [0.5, 0.1], **options)
