"""Single precision, many signals in one call, and filters."""

import numba
import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import lpcore
from tests.twins import prediction as twin

compiled = numba.njit(fastmath=True, error_model="numpy")
plain_cepstra = compiled(twin.plain_cepstra)


@pytest.fixture(scope="module")
def speech(data):
    files = sorted((data / "timit_sample").glob("*/*.wav"))[::4]
    return np.concatenate([soundfile.read(file)[0] for file in files])


@pytest.mark.parametrize(("length", "order"), [(240, 12), (400, 12), (400, 20), (400, 32)])
def test_cepstra_in_float32(race, speech, length, order):
    frames = lpcore.frames(lpcore.pre_emphasize(speech, dtype=np.float32), length, 160).copy()
    window = np.hamming(length).astype(np.float32)
    plain_cepstra(frames[:1], window, order)
    ours = race(
        f"Float32 cepstra of speech, {len(frames):,} × {length}, order {order}",
        lambda: lpcore.features(frames, order, window="hamming", dtype=np.float32),
        {"a float32 `fastmath` Numba loop": (lambda: plain_cepstra(frames, window, order), 4, 2.4)},
        # The loop redoes no frame in float64, so a few of its rows are far off.
        agree=lambda ours, theirs: assert_allclose(np.quantile(abs(ours - theirs), 0.99), 0, atol=1e-3),
    )
    assert_allclose(ours, lpcore.features(frames, order, window="hamming"), atol=2e-3, rtol=0)


def test_error_of_float32(benchmark, doc_table, data):
    signal = np.concatenate(
        [soundfile.read(file)[0] for file in sorted((data / "timit_sample").glob("*/*.wav"))]
    )

    def compare(emphasis, order):
        frames = lpcore.frames(lpcore.pre_emphasize(signal, emphasis), 400, 160)
        single = lpcore.features(frames, order, window="hamming", dtype=np.float32)
        double = lpcore.features(frames, order, window="hamming")
        errors = abs(single - double).max(axis=1)
        assert errors.max() < 2e-3
        redone = (single == double.astype(np.float32)).all(axis=1).mean()
        return emphasis or "none", order, f"{np.median(errors):.0e}", f"{errors.max():.1e}", f"{redone:.0%}"

    rows = benchmark.pedantic(lambda: [compare(0.97, 12), compare(0.97, 32), compare(0, 12)])
    doc_table("float32-error", ("Pre-emphasis", "Order", "Median error", "Largest", "Frames redone"), rows)


def clips_of(speech, count, shortest, longest):
    rng = np.random.default_rng(0)
    starts, lengths = rng.integers(0, len(speech) - longest, count), rng.integers(shortest, longest, count)
    return [speech[start : start + length].copy() for start, length in zip(starts, lengths, strict=True)]


@pytest.mark.parametrize(
    ("shortest", "longest", "dtype", "floor"),
    [(800, 2400, "float64", 7), (800, 2400, "float32", 10), (1600, 8000, "float64", 2.7)],
)
def test_many_clips(race, speech, shortest, longest, dtype, floor):
    clips = clips_of(speech.astype(dtype), 3000, shortest, longest)
    options = {"window": "hamming", "dtype": dtype}
    most = 2e-3 if dtype == "float32" else 0  # the loop rounds its pre-emphasised samples

    def loop():
        emphasized = (lpcore.pre_emphasize(clip, dtype=dtype) for clip in clips)
        return [lpcore.features(lpcore.frames(clip, 400, 160), **options) for clip in emphasized]

    race(
        f"`signal_features` of 3,000 {dtype} clips of {shortest // 16} to {longest // 16} ms",
        lambda: lpcore.signal_features(clips, 400, 160, pre_emphasis=0.97, **options),
        {"our own calls, clip by clip": (loop, 10, floor)},
        agree=lambda ours, theirs: assert_allclose(np.vstack(ours), np.vstack(theirs), rtol=0, atol=most),
    )


def test_formants_of_many_clips(race, speech):
    from tests.twins import praat

    clips, times = clips_of(speech, 200, 1600, 4800), [0.04, 0.05, 0.06]
    race(
        "Formants at three times in each of 200 clips",
        lambda: lpcore.formants(clips, 16000, times=times),
        {
            "Praat": (
                lambda: [praat.query(praat.analysis(clip, 16000), times, 3)[0] for clip in clips],
                10,
                14,
            )
        },
        agree=lambda ours, theirs: assert_allclose(
            [found.frequencies[:, :3] for found in ours], theirs, atol=0.01
        ),
    )


@pytest.mark.parametrize(("samples", "floor"), [(48_000, 0.9), (1_000_000, 1.1)])
def test_pre_emphasis_in_float32(race, samples, floor):
    signal = twin.speech_like(1, samples)[0].astype(np.float32)

    def numpy():
        out = np.empty_like(signal)
        out[0] = signal[0]
        np.multiply(signal[:-1], -0.97, out=out[1:])
        out[1:] += signal[1:]
        return out

    race(
        f"`pre_emphasize`, {samples:,} float32 samples",
        lambda: lpcore.pre_emphasize(signal, dtype=np.float32),
        {"NumPy, in place": (numpy, 1, floor)},
        agree=lambda ours, theirs: assert_allclose(ours, theirs, atol=1e-5),
    )


@pytest.mark.parametrize(("order", "floor"), [(12, 1.3), (24, 1.3)])
def test_a_predictor_for_each_sample(race, order, floor):
    excitation, plain = twin.speech_like(1, 100_000)[0], compiled(twin.plain_synthesis)
    predictors = lpcore.lpc(lpcore.frames(excitation, 400, 1, center=True), order, window="hann").predictor
    plain(excitation[:1], predictors)
    race(
        f"`synthesize` with hop=1, 100,000 samples, order {order}",
        lambda: lpcore.synthesize(excitation, predictors, hop=1),
        {"a `fastmath` Numba loop": (lambda: plain(excitation, predictors), 1, floor)},
        agree=lambda ours, theirs: assert_allclose(ours, theirs, atol=1e-8),
    )


@pytest.mark.parametrize(
    ("name", "shape", "floor"),
    [
        ("residual", (1, 1_000_000), 2),
        ("residual", (4_000, 240), 4),
        ("synthesize", (1, 1_000_000), 2),
        ("synthesize", (4_000, 240), 10),
    ],
)
def test_filters(race, name, shape, floor):
    signals = twin.speech_like(*shape)
    rows = lpcore.lpc(signals, 10, window="hamming").predictor
    pairs = list(zip(np.c_[np.ones(len(rows)), -rows], signals, strict=True))
    rivals = {
        "residual": {"numpy.convolve": (lambda: [np.convolve(x, a)[: len(x)] for a, x in pairs], 2, floor)},
        "synthesize": {"SciPy lfilter": (lambda: [lfilter([1], a, x) for a, x in pairs], 2, floor)},
    }
    race(
        f"`{name}`, {shape[0]:,} × {shape[1]:,}, order 10",
        lambda: getattr(lpcore, name)(signals, rows),
        rivals[name],
        agree=lambda ours, theirs: assert_allclose(ours, theirs, atol=1e-8),
    )
