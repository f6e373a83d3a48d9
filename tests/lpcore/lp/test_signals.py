"""Whole signals, and lists of them."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy.signal import butter, sosfilt

import lpcore
from lpcore import Status
from tests.twins.prediction import cepstrum_by_fft, speech_like, toeplitz


def clips_of(*lengths):
    return [speech_like(1, max(length, 1), seed)[0, :length] for seed, length in enumerate(lengths)]


def step_by_step(signal, length, hop, order, emphasis, center, dtype, **options):
    if len(signal) + center * (length // 2 * 2) < length:
        return np.empty((0, order), dtype)
    frames = lpcore.frames(lpcore.pre_emphasize(signal, emphasis), length, hop, center=center)
    return lpcore.features(frames, order, dtype=dtype, **options)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("center", [False, True])
def test_signal_features_equal_the_separate_steps(dtype, center):
    rng = np.random.default_rng(0)
    for _ in range(25):
        length, hop, emphasis = int(rng.integers(8, 90)), int(rng.integers(1, 130)), rng.choice([0, 0.97])
        signals = clips_of(0, 1, length - 1, length, *rng.integers(0, 900, 6))
        options = {"window": "hamming", "kind": rng.choice(["cepstrum", "lar", "lsf"]), "dtype": dtype}
        found = lpcore.signal_features(
            signals, length, hop, 5, pre_emphasis=emphasis, center=center, **options
        )
        for signal, ours in zip(signals, found, strict=True):
            assert_array_equal(
                ours, step_by_step(signal, length, hop, 5, emphasis, center, **options), strict=True
            )


@pytest.mark.parametrize("threads", [1, 3])
def test_long_and_mixed_signals_cross_batches(threads):
    signals = clips_of(900, 700_001, *[9003] * 70)
    signals[0], signals[3] = (signals[0] * 500).astype("i2"), signals[3][::-2]
    signals[1][300_000] = np.nan
    with lpcore.threads(threads):
        found = lpcore.signal_features(signals, 400, 160, pre_emphasis=0.9, center=True, method="burg")
    for signal, ours in zip(signals, found, strict=True):
        assert_array_equal(ours, step_by_step(signal, 400, 160, 12, 0.9, True, float, method="burg"))


def test_float32_holds_on_a_signal_with_an_empty_band():
    """Rounding the pre-emphasised samples would fill that band with noise, which no redoing takes away."""
    signal = sosfilt(butter(8, [0.04, 0.42], "band", output="sos"), speech_like(1, 8000)[0])
    double, single = (
        lpcore.signal_features(signal, 400, 160, 32, window="hann", pre_emphasis=0.97, dtype=dtype)
        for dtype in (np.float64, np.float32)
    )
    assert_allclose(single, double, rtol=0, atol=2e-3)


def test_arrays_keep_their_leading_axes():
    signals = speech_like(6, 500).reshape(2, 3, 500)
    assert_array_equal(
        lpcore.signal_features(signals, 100, 70), lpcore.features(lpcore.frames(signals, 100, 70))
    )
    assert lpcore.signal_features(signals[0, 0], 100, 70).shape == (6, 12)
    assert lpcore.signal_features(signals[:0], 100, 70).shape == (0, 3, 6, 12)
    assert lpcore.signal_features([], 100, 70) == []


def test_gain_and_cepstra_past_the_order():
    frame = speech_like(1, 200)[0]
    predictor, error = toeplitz(frame, 6)
    found = lpcore.signal_features(np.r_[frame, 0 * frame], 200, 200, 6, count=30, gain=True)
    assert_allclose(found[0], np.r_[np.log(error) / 2, cepstrum_by_fft(predictor, 30)], atol=1e-10)
    assert_allclose(found[1], np.r_[-43.7, np.zeros(30)], atol=0.05)
    assert_allclose(lpcore.signal_features(frame, 200, 200, 6, count=2)[0], found[0, 1:3])


@pytest.mark.parametrize("pieces", [1, 2000])
def test_the_audio_is_not_copied(pieces):
    signals = np.split(np.ones(16_000_000, np.float32), pieces)
    lpcore.signal_features(signals[0][:1000], 400, 400, 2, pre_emphasis=0.5)
    tracemalloc.start()
    with lpcore.threads(1):
        lpcore.signal_features(signals, 400, 400, 2, pre_emphasis=0.5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6  # the audio is 64 MB


def test_centred_frames_are_librosas():
    assert_array_equal(
        lpcore.frames([[1, 2, 3, 4]], 4, 2, center=True), [[[0, 0, 1, 2], [1, 2, 3, 4], [3, 4, 0, 0]]]
    )


@pytest.mark.parametrize("method", ["burg", "autocorrelation"])
def test_formants_of_a_list_equal_separate_calls(method):
    signals = clips_of(4000, 500, 801, 150_000, *[9000] * 20, 799)
    signals[4][2000:4000], signals[5][100] = 0, np.nan
    own = [np.linspace(0, len(signal) / 16000, 1 + i % 4) for i, signal in enumerate(signals)]
    for times, each in ((None, [None] * 25), (own, own), ([0.02, 0.1], [[0.02, 0.1]] * 25)):
        alone = [
            lpcore.formants(x, 16000, times=t, method=method) for x, t in zip(signals, each, strict=True)
        ]
        assert_equal(lpcore.formants(signals, 16000, times=times, method=method), alone)


@pytest.mark.parametrize("method", ["burg", "autocorrelation"])
def test_a_signal_too_short_for_formants_gets_a_status(method):
    for times in (None, [0.0]):
        *short, usual = lpcore.formants(clips_of(0, 1, 9, 4000), 16000, times=times, method=method)
        assert [found.status.tolist() for found in short] == [[Status.TOO_SHORT]] * 3
        assert np.isnan([found.frequencies for found in short]).all()
        assert not usual.status.any()


def test_resampling_a_list_equals_separate_calls():
    signals = clips_of(0, 1, 300, 5000)
    assert_equal(lpcore.resample(signals, 44100, 8000), [lpcore.resample(x, 44100, 8000) for x in signals])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: lpcore.signal_features(np.c_[x, x], 40, 20), "stereo"),
        (lambda x: lpcore.signal_features([x, np.c_[x, x]], 40, 20), r"signals\[1\].*stereo"),
        (lambda x: lpcore.signal_features(x, 12, 20), "below the frame length"),
        (lambda x: lpcore.signal_features(x, 0.025, 0.01), "integer"),
        (lambda x: lpcore.signal_features(x, 40, 20, kind="lar", count=13), "count is 13"),
        (lambda x: lpcore.signal_features(x, 40, 20, pre_emphasis=50), "a coefficient"),
        (lambda x: lpcore.formants([x, x], 16000, times=[[0.1]]), "2 signals"),
        (lambda x: lpcore.resample(np.c_[x, x].tolist(), 16000, 8000), "stereo"),
    ],
)
def test_bad_arguments_name_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(np.ones(1000))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: lpcore.frames(x, 100, 50),
        lambda x: lpcore.autocorrelation(x, 2),
        lpcore.lpc,
        lambda x: lpcore.features(x, spans=[[0, 100]]),
        lambda x: lpcore.signal_features(x, 100, 50),
        lambda x: lpcore.signal_features([x], 100, 50),
        lpcore.power_spectrum,
        lpcore.pre_emphasize,
        lambda x: lpcore.residual(x, [0.5]),
        lambda x: lpcore.synthesize(x, [0.5]),
        lambda x: lpcore.resample(x, 16000, 8000),
        lambda x: lpcore.formants([x], 16000),
        lambda x: lpcore.add_noise(x, 10),
        lambda x: lpcore.pitch(x, 16000, [0.05]),
        lambda x: lpcore.auto_formants(x, 16000, [[0, 2000]]),
    ],
)
def test_unsigned_samples_are_refused(call):
    with pytest.raises(ValueError, match=r"unsigned.* - 128"):
        call(np.full(2000, 128, np.uint8))
