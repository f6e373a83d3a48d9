import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import solve_toeplitz
from scipy.signal import get_window, lfilter, resample

import lpcore
from lpcore import Status
from tests.twins import prediction as twin
from tests.twins.prediction import METHODS, speech_like

KINDS = ["predictor", "reflection", "lar", "cepstrum", "lsf"]
each_method = pytest.mark.parametrize("method", METHODS)


def test_worked_example():
    x = [1, 2, 3, 2, 1, 0, -1, -2]
    model = lpcore.lpc(x, 3)
    assert_allclose(model.predictor, [0.975, -0.1875, -0.225])
    assert_allclose(model.reflection, [0.75, -0.428571, -0.225], atol=1e-6)
    assert (model.error, model.status) == (pytest.approx(8.1375), Status.OK)
    assert_allclose(lpcore.features(x, 3), [0.975, 0.287812, -0.098859], atol=1e-6)
    assert_allclose(lpcore.features(x, 3, kind="lar"), [-1.945910, 0.916291, 0.457833], atol=1e-6)
    model = lpcore.lpc(x, 3, method="burg")
    assert_allclose([*model.predictor, model.error], [1.088211, -0.010923, -0.527092, 1.787930], atol=1e-6)


@each_method
@pytest.mark.parametrize(
    ("length", "order"), [(9, 1), (15, 2), (16, 5), (17, 4), (240, 12), (401, 17), (2048, 48)]
)
def test_matches_its_twin(method, length, order):
    frames = speech_like(11, length)
    model = lpcore.lpc(frames, order, method=method, window="hamming")
    for frame, predictor, error in zip(frames, model.predictor, model.error, strict=True):
        expected, energy = METHODS[method](frame * np.hamming(length), order)
        assert_allclose(predictor, expected, atol=1e-9)
        assert error == pytest.approx(energy, rel=1e-9)
    assert_allclose(model.reflection, lpcore.convert(model.predictor, "predictor", "reflection"), atol=1e-9)


@pytest.mark.parametrize(("length", "order"), [(80, 20), (240, 12), (400, 24), (512, 48)])
@pytest.mark.parametrize(("window", "tolerance"), [(None, 1e-9), ("hamming", 2e-8)])
def test_precision_on_real_speech(data, length, order, window, tolerance):
    signal = soundfile.read(data / "timit_sample" / "dr1-fvmh0" / "sa2.wav")[0]
    frames = lpcore.frames(signal, length, 400)
    windowed = frames * (np.hamming(length) if window else 1)
    lattice = [METHODS["burg"](frame, order)[0] for frame in windowed]
    assert_allclose(lpcore.lpc(frames, order, method="burg", window=window)[0], lattice, 0, tolerance)
    solved = [solve_toeplitz(r[:-1], r[1:]) for r in twin.batched_autocorrelation(windowed, order, 1)]
    assert_allclose(lpcore.lpc(frames, order, window=window)[0], solved, 0, tolerance)


def test_a_window_may_take_a_list_of_parameters():
    frame, window = speech_like(1, 50)[0], ("general_cosine", [0.6, 0.4])
    expected = lpcore.features(frame * get_window(window, 50, fftbins=False))
    assert_array_equal(lpcore.features(frame, window=window), expected)


@pytest.mark.parametrize("order", [0, 1, 4, 13, 29])
def test_autocorrelation_and_levinson(order):
    frames = speech_like(9, 30)
    r = lpcore.autocorrelation(frames, order, window=("kaiser", 3))
    window = get_window(("kaiser", 3), 30, fftbins=False)
    assert_allclose(r, twin.batched_autocorrelation(frames, order, window), atol=1e-11)
    if order:
        for ours, fused in zip(lpcore.levinson(r), lpcore.lpc(frames, order, window=window), strict=True):
            assert_array_equal(ours, fused)


def test_levinson_flags_bad_rows():
    model = lpcore.levinson([[1, 0.5, 0.25], [0, 0, 0], [1, 1, 1], [1, 0.5, np.inf], [1, 0.1, 5]])
    assert list(model.status) == [
        Status.OK,
        Status.SILENT,
        Status.SINGULAR,
        Status.NONFINITE,
        Status.SINGULAR,
    ]
    assert_allclose(model.predictor, [[0.5, 0], [0, 0], [1, 0], [np.nan] * 2, [0.1, 0]], atol=1e-12)


@each_method
@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_equals_its_rows_on_any_threads(method, kind):
    frames = speech_like(3001, 120).reshape(1, 3001, 120)
    with lpcore.threads(3):
        batch = lpcore.features(frames, 9, kind=kind, method=method)
    with lpcore.threads(1):
        assert_array_equal(batch[0, 3:], lpcore.features(frames[0, 3:], 9, kind=kind, method=method))
    assert_array_equal(batch[0, 7], lpcore.features(frames[0, 7], 9, kind=kind, method=method))
    predictor = lpcore.lpc(frames, 9, method=method).predictor
    assert_allclose(batch, lpcore.convert(predictor, "predictor", kind), atol=1e-9)


@each_method
@pytest.mark.parametrize("window", [None, "hann", "nuttall"])
def test_spans_equal_separate_calls(method, window):
    rng = np.random.default_rng(1)
    signal = speech_like(1, 3000)[0]
    starts = rng.integers(0, 2900, 60)
    spans = np.c_[starts, starts + rng.integers(88, 101, 60)]
    batch = lpcore.features(signal, 8, method=method, window=window, spans=spans)
    assert_array_equal(
        batch, [lpcore.features(signal[a:b], 8, method=method, window=window) for a, b in spans]
    )


@pytest.mark.parametrize("window", [None, "hann"])
def test_a_short_span_gets_a_status_and_spoils_nothing(window):
    signal = speech_like(1, 500)[0]
    model = lpcore.lpc(signal, 8, window=window, spans=[[0, 100], [7, 15], [9, 9], [50, 300]])
    assert list(model.status) == [Status.OK, Status.TOO_SHORT, Status.TOO_SHORT, Status.OK]
    assert all(np.isnan(values[1:3]).all() for values in model[:3])
    assert_array_equal(model.predictor[3], lpcore.lpc(signal[50:300], 8, window=window).predictor)
    assert lpcore.lpc(signal, window=window, spans=[[3, 3]]).status == Status.TOO_SHORT


LAYOUTS = {
    "int16": lambda x: x.astype("i2"),
    "int32": lambda x: x.astype("i4"),
    "int64": lambda x: x.astype("i8"),
    "float32": lambda x: x.astype("f4"),
    "big-endian": lambda x: x.astype(">f8"),
    "strided": lambda x: x[..., ::2],
    "reversed rows": lambda x: x[:, ::-1],
    "fortran": np.asfortranarray,
    "one strided frame": lambda x: x[0, 0, ::3],
    "read-only": lambda x: np.broadcast_to(x[0], x.shape),
    "unaligned": lambda x: np.frombuffer(b"." + x.tobytes(), offset=1).reshape(x.shape),
    "overlapping": lambda x: lpcore.frames(x[:, 0], 50, 7),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_equals_its_float64_copy(layout):
    frames = LAYOUTS[layout](np.round(speech_like(1400, 101) * 1000).reshape(2, 700, 101))
    copy = np.array(frames, np.float64, order="C")
    assert_array_equal(lpcore.features(frames, window="hann"), lpcore.features(copy, window="hann"))


def test_frames_is_a_view():
    signal = np.arange(11.0)
    view = lpcore.frames(signal, 4, 3)
    assert_array_equal(view, [[0, 1, 2, 3], [3, 4, 5, 6], [6, 7, 8, 9]])
    assert np.shares_memory(view, signal)


@each_method
@pytest.mark.parametrize("scale", [1e-200, 1e-6, 1e4, 1e200])
def test_scale_changes_only_the_error(method, scale):
    frame = speech_like(1, 200)[0]
    model = lpcore.lpc([frame, frame * scale], method=method)
    assert_allclose(model.predictor[1], model.predictor[0], atol=1e-11)
    assert model.error[1] == pytest.approx(float(model.error[0]) * scale * scale, rel=1e-9, abs=0)
    assert not model.status.any()


@each_method
@pytest.mark.parametrize("kind", KINDS)
def test_bad_frames_are_flagged_and_spoil_nothing(method, kind):
    clean = speech_like(1, 4000)[0]
    signal = clean.copy()
    signal[1000:2000], signal[2550], signal[3050] = 0, np.nan, np.inf
    values, status = lpcore.features(
        lpcore.frames(signal, 200, 200), kind=kind, method=method, return_status=True
    )
    expected = np.zeros(20)
    expected[5:10], expected[[12, 15]] = Status.SILENT, Status.NONFINITE
    assert_array_equal(status, expected)
    assert_array_equal(values[5], lpcore.convert(np.zeros(12), "predictor", kind))
    assert np.isnan(values[[12, 15]]).all()
    untouched = lpcore.features(lpcore.frames(clean, 200, 200), kind=kind, method=method)
    assert_array_equal(values[status == 0], untouched[status == 0])


@pytest.mark.parametrize("method", ["burg", "covariance"])
def test_a_constant_is_singular(method):
    model = lpcore.lpc(np.full(100, 0.3), 4, method=method)
    assert model.status == Status.SINGULAR
    assert_allclose(model.reflection, [1, 0, 0, 0], atol=1e-9)


@each_method
@pytest.mark.parametrize("kind", KINDS)
def test_degenerate_frames_give_finite_features(method, kind):
    n = np.arange(200)
    frames = np.array([n * 0 + 1, (-1.0) ** n, np.sin(0.3 * n), n == 0, n == 199, n == 50, n, 0.5**n], float)
    for window in (None, "hann"):
        values, status = lpcore.features(
            frames, 16, kind=kind, method=method, window=window, return_status=True
        )
        assert np.isfinite(values[status != Status.UNSTABLE]).all()
        assert method == "covariance" or Status.UNSTABLE not in status


def test_a_growing_signal_is_unstable_by_the_covariance_method():
    frame = lfilter([1], [1, -1.05], np.random.default_rng(0).normal(size=100))
    values, status = lpcore.features(frame, 3, kind="lar", method="covariance", return_status=True)
    assert status == Status.UNSTABLE
    assert np.isnan(values).all()
    assert np.isnan(lpcore.features(frame, 3, kind="lsf", method="covariance")).all()


@pytest.mark.parametrize("method", ["autocorrelation", "burg"])
@pytest.mark.parametrize("order", [16, 24, 40])
@pytest.mark.parametrize("window", [None, "hann"])
def test_upsampled_float32_stays_finite_and_stable(method, order, window):
    frames = lpcore.frames(resample(speech_like(1, 8000)[0], 24000).astype("f4"), 1200, 480)
    model = lpcore.lpc(frames, order, method=method, window=window)
    assert (abs(model.reflection) < 1).all()
    assert max(abs(np.roots(np.r_[1, -row])).max() for row in model.predictor) < 1
    assert_array_equal(
        model.predictor, lpcore.lpc(frames.astype("f8"), order, method=method, window=window)[0]
    )


def test_empty_batches():
    assert lpcore.features(np.empty((0, 3, 50))).shape == (0, 3, 12)
    assert lpcore.features(np.ones(50), spans=[], window="hann").shape == (0, 12)
    assert lpcore.levinson(np.empty((0, 5))).predictor.shape == (0, 4)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: lpcore.lpc(np.ones(12), 12), "below the frame length"),
        (lambda: lpcore.lpc(np.ones((500, 2))), "stereo"),
        (lambda: lpcore.frames(np.ones((500, 2)), 100, 50), "stereo"),
        (lambda: lpcore.lpc(np.ones((500, 2)), spans=[[0, 100]]), "stereo"),
        (lambda: lpcore.lpc(np.ones(50), window=("kaiser", np.nan)), "window holds NaN"),
        (lambda: lpcore.lpc([np.ones(50), np.ones(60)]), "unequal lengths"),
        (lambda: lpcore.lpc(np.ones(50), 2.5), "integer"),
        (lambda: lpcore.lpc(np.ones(50, complex)), "real"),
        (lambda: lpcore.lpc(np.ones(50), method="yule"), "'burg'"),
        (lambda: lpcore.features(np.ones(50), kind="mfcc"), "'cepstrum'"),
        (lambda: lpcore.lpc(np.ones(50), window=np.ones(49)), "50 samples"),
        (lambda: lpcore.lpc(np.ones(50), window="humming"), "humming"),
        (lambda: lpcore.lpc(np.ones(50), spans=[[0, 51]]), r"spans\[0\]"),
        (lambda: lpcore.lpc(np.ones(50), spans=[[0.1, 0.3]]), "not seconds"),
        (lambda: lpcore.lpc(np.ones(50), dtype=np.float16), "np.float32 or np.float64"),
        (lambda: lpcore.lpc(np.ones(50), spans=[[0, 40], [0, 30]], window=np.ones(40)), "window name"),
        (lambda: lpcore.frames(np.ones(50), 10, 0), "hop"),
        (lambda: lpcore.levinson([-1, 0]), "negative"),
    ],
)
def test_bad_arguments_name_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
