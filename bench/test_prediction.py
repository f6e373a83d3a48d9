"""LP features and the toolbox around them."""

import numba
import numpy as np
import pytest
import scipy.fft
from numpy.testing import assert_allclose

import lpcore
from tests.twins import prediction as twin

TIMIT = 51_414


def close(ours, theirs):
    assert_allclose(ours[: len(theirs)], theirs, atol=1e-8, rtol=1e-8)


def numpy_cepstra(frames, order):
    r = twin.batched_autocorrelation(frames, order, np.hamming(frames.shape[1]))
    return twin.batched_cepstrum(twin.batched_levinson(r))


@pytest.fixture(scope="module")
def frames():
    return twin.speech_like(TIMIT, 240)


@pytest.fixture(scope="module")
def predictors(frames):
    return lpcore.lpc(frames, 10, window="hamming").predictor


def test_cepstra(race, frames):
    loop, window = numba.njit(fastmath=True, error_model="numpy")(twin.plain_cepstra), np.hamming(240)
    loop(frames[:1], window, 12)
    ours = race(
        "Windowed cepstra, 51,414 × 240, order 12",
        lambda: lpcore.features(frames, 12, window="hamming"),
        {
            "blocked NumPy": (lambda: numpy_cepstra(frames, 12), 4, 2.8),
            "a `fastmath` Numba loop": (lambda: loop(frames, window, 12), 2, 2),
        },
        agree=close,
    )
    exact = [twin.cepstrum_by_fft(twin.toeplitz(frame * np.hamming(240), 12)[0], 12) for frame in frames[:20]]
    assert_allclose(ours[:20], exact, atol=1e-9, rtol=0)


@pytest.mark.parametrize(
    ("count", "length", "order", "dtype"),
    [
        (100, 400, 16, "float64"),
        (60_000, 80, 2, "float64"),
        (20_000, 401, 17, "float32"),
        (10_000, 1024, 24, "int16"),
        (5_000, 2048, 48, "float64"),
        (514_140, 160, 10, "float32"),
    ],
)
def test_cepstra_at_other_shapes(race, benchmark, count, length, order, dtype):
    frames = (twin.speech_like(count if benchmark.enabled else 100, length) * 500).astype(dtype)
    race(
        f"Windowed cepstra, {count:,} × {length:,} {dtype}, order {order}",
        lambda: lpcore.features(frames, order, window="hamming"),
        {"blocked NumPy": (lambda: numpy_cepstra(frames, order), 3, 1.8 if order == 2 else 2.7)},
        agree=close,
    )


def test_cepstra_of_a_view(race, frames):
    view = lpcore.frames(frames.ravel()[: TIMIT * 160], 400, 160)
    race(
        "Windowed cepstra, overlapping view, 400 every 160, order 14",
        lambda: lpcore.features(view, 14, window="hamming"),
        {"blocked NumPy": (lambda: numpy_cepstra(view, 14), 3, 2.8)},
        agree=close,
    )


def test_cepstra_of_spans(race, frames):
    signal, rng = frames.ravel(), np.random.default_rng(0)
    starts = np.sort(rng.integers(0, len(signal) - 4000, 10_000))
    spans = np.c_[starts, starts + rng.integers(400, 4000, len(starts))]

    def numpy():
        r = [
            twin.batched_autocorrelation(signal[None, a:b], 12, np.hamming(b - a))[0] for a, b in spans[:1000]
        ]
        return twin.batched_cepstrum(twin.batched_levinson(np.array(r)))

    race(
        "Windowed cepstra, 10,000 spans of unequal length",
        lambda: lpcore.features(signal, spans=spans, window="hamming"),
        {"NumPy, span by span": (numpy, 3, 2.5)},
        agree=close,
        scale=10,
    )


def test_autocorrelation(race, frames):
    race(
        "Autocorrelation, 51,414 × 240, 13 lags",
        lambda: lpcore.autocorrelation(frames, 12),
        {"blocked NumPy": (lambda: twin.batched_autocorrelation(frames, 12), 2, 3)},
        agree=close,
    )


def test_levinson(race, frames):
    r = lpcore.autocorrelation(frames, 12)
    race(
        "Levinson, 51,414 rows, order 12",
        lambda: lpcore.levinson(r).predictor,
        {"blocked NumPy": (lambda: twin.batched_levinson(r), 2, 1.4)},
        agree=close,
    )


def test_predictor_to_cepstrum(race, predictors):
    race(
        "Predictor to cepstrum, 51,414 rows, order 10",
        lambda: lpcore.convert(predictors, "predictor", "cepstrum"),
        {"blocked NumPy": (lambda: twin.batched_cepstrum(predictors), 2, 1.9)},
        agree=close,
    )


@pytest.mark.parametrize(("length", "order"), [(240, 12), (550, 10), (2048, 32)])
def test_burg(race, length, order):
    librosa = pytest.importorskip("librosa")
    frames = twin.speech_like(2_000_000 // length // 10 * 10, length)
    librosa.lpc(frames[0], order=order)  # compiles
    race(
        f"Burg, {len(frames):,} × {length:,}, order {order}",
        lambda: lpcore.lpc(frames, order, method="burg").predictor,
        # librosa is faster frame by frame than on the stack.
        {
            "librosa": (
                lambda: [-librosa.lpc(x, order=order)[1:] for x in frames[: len(frames) // 10]],
                25,
                42,
            )
        },
        agree=close,
        scale=10,
    )


def test_covariance_method(race, frames):
    def numpy():
        past = np.lib.stride_tricks.sliding_window_view(frames[:1000], 13, axis=1)[..., ::-1].copy()
        products = past.mT @ past
        return np.linalg.solve(products[:, 1:, 1:], products[:, 1:, :1])[..., 0]

    race(
        "Covariance method, 10,000 × 240, order 12",
        lambda: lpcore.lpc(frames[:10_000], method="covariance").predictor,
        {"batched NumPy": (numpy, 2, 13)},
        agree=close,
        scale=10,
    )


@pytest.mark.parametrize(("count", "order"), [(20_000, 10), (4_000, 24)])
def test_roots(race, frames, count, order):
    rows = lpcore.lpc(frames[:count], order, window="hamming").predictor
    companions = np.tile(np.eye(order, k=-1), (count // 10, 1, 1))
    companions[:, 0] = rows[: len(companions)]
    race(
        f"Roots, {count:,} rows, order {order}",
        lambda: lpcore.roots(rows),
        {"numpy.linalg.eigvals": (lambda: np.linalg.eigvals(companions), 30, 22)},
        agree=lambda ours, theirs: close(np.sort(ours.real), np.sort(theirs.real)),
        scale=10,
    )


def test_predictor_from_roots(race, predictors):
    poles = lpcore.roots(predictors)

    @twin.in_blocks
    def numpy(block):
        a = np.zeros((len(block) + 1, block.shape[1]), complex)
        a[0] = 1
        for i, root in enumerate(block):
            a[1 : i + 2] -= root * a[: i + 1]
        return -a[1:].real

    race(
        "Roots to predictor, 51,414 rows, order 10",
        lambda: lpcore.predictor_from_roots(poles),
        {"blocked NumPy": (lambda: numpy(poles), 2, 1.5)},
        agree=close,
    )


def test_line_frequencies(race, predictors):
    pysptk = pytest.importorskip("pysptk")
    rows = np.c_[np.ones(500), -predictors[:500]]
    race(
        "Line spectral frequencies, 50,000 rows, order 10",
        lambda: lpcore.convert(predictors[:50_000], "predictor", "lsf"),
        {"pysptk": (lambda: [pysptk.lpc2lsp(row)[1:] for row in rows], 30, 140)},
        agree=lambda ours, theirs: assert_allclose(ours[:500], theirs, atol=1e-3),
        scale=100,
    )


@pytest.mark.parametrize("length", [80, 240])
def test_one_frame_per_call(race, frames, length):
    pysptk = pytest.importorskip("pysptk")
    rows = frames[:1000, :length].copy()
    race(
        f"1,000 calls of `lpc` on one frame of {length}",
        lambda: [lpcore.lpc(row, 12).predictor for row in rows],
        {"pysptk": (lambda: [-pysptk.lpc(row, 12)[1:] for row in rows], 2, 3.2)},
        agree=close,
    )


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_power_spectrum(race, frames, dtype):
    frames, window = frames[:10_000].astype(dtype), np.hamming(240).astype(dtype)

    def scipy_power():
        blocks = (scipy.fft.rfft(block * window, 512) for block in np.split(frames, 100))
        return [block.real**2 + block.imag**2 for block in blocks]

    race(
        f"Power spectra, 10,000 × 512, {dtype}",
        lambda: lpcore.power_spectrum(frames, size=512, window="hamming", dtype=dtype),
        {"blocked scipy.fft": (scipy_power, 2, 1.8)},
        agree=lambda ours, theirs: assert_allclose(
            ours[:100], theirs[0], atol=8 * np.finfo(dtype).eps * ours.max()
        ),
    )


def test_envelope(race, predictors):
    delays = np.exp(-1j * np.outer(np.arange(1, 11), np.linspace(0, np.pi, 257)))
    cosines, sines = delays.real.copy(), delays.imag.copy()

    def numpy():
        out = np.empty((100, 100, 257))
        for d, rows in zip(np.split(predictors[:10_000], 100), out, strict=True):
            np.divide(1, (1 - d @ cosines) ** 2 + (d @ sines) ** 2, out=rows)
        return out

    race(
        "Envelopes, 10,000 × 257",
        lambda: lpcore.envelope(predictors[:10_000]),
        {"blocked NumPy": (numpy, 2, 1.4)},
        agree=lambda ours, theirs: close(ours, theirs[0]),
    )
