"""How close the two headline kernels come to what this processor can do at all."""

import timeit

import numpy as np

import lpcore
from bench.test_classifiers_core import timit_sized
from classifiers import PNN
from lpcore.kernels.simd.compile import kernel
from lpcore.kernels.simd.vector import LANES, fma, get, lane_sum, splat
from tests.twins.prediction import speech_like

ROUNDS = 5_000_000


@kernel
def multiply_adds(x, rounds):
    """Ten independent chains, which is enough to keep both arithmetic units busy."""
    a, b, c, d, e = splat(1.0), splat(2.0), splat(3.0), splat(4.0), splat(5.0)
    f, g, h, i, j = -a, -b, -c, -d, -e
    for _ in range(rounds):
        a, b, c, d, e = fma(a, x, x), fma(b, x, x), fma(c, x, x), fma(d, x, x), fma(e, x, x)
        f, g, h, i, j = fma(f, x, x), fma(g, x, x), fma(h, x, x), fma(i, x, x), fma(j, x, x)
    return lane_sum(a + b + c + d + e + f + g + h + i + j)


@kernel
def read_all(values):
    a = b = splat(0.0)
    for i in range(values.size // LANES):
        a, b = b, a + get(values, i)
    return lane_sum(a + b)


def test_shares_of_the_limits(benchmark, figure):
    def best(work):
        with lpcore.threads(1):
            return min(timeit.repeat(work, number=1, repeat=6 if benchmark.enabled else 1))

    assert benchmark.pedantic(multiply_adds, (0.5, ROUNDS)) == 10 * LANES
    frames = speech_like(51_414, 240)
    per_second = 10 * LANES * ROUNDS / best(lambda: multiply_adds(0.5, ROUNDS))
    reading = best(lambda: read_all(frames))
    np.testing.assert_allclose(read_all(frames), frames.sum())
    figure(
        "One core's limits",
        f"{per_second / 1e9:.0f} G multiply-adds a second; reads {frames.nbytes / reading / 1e9:.0f} GB/s",
    )

    # The window and 13 lags for each sample; the Schur, step-up and cepstral recursions for each frame.
    needed = len(frames) * (240 * 14 + 2 * 12 * 12) / per_second
    taken = best(lambda: lpcore.features(frames, 12, window="hamming"))
    figure(
        "Cepstra, 51,414 × 240",
        f"{needed / taken:.0%} of the arithmetic limit, {reading / taken:.0%} of the memory limit",
    )
    for features in (3, 12):
        X, y, queries, _ = timit_sized(features, test=2000)
        model = PNN(1.0).fit(X, y)
        # The distance, and the polynomial of the exponential.
        needed = len(X) * len(queries) * (features + 8) / per_second
        taken = best(lambda model=model, queries=queries: model.predict_proba(queries))
        figure(f"PNN, {features} dimensions", f"{needed / taken:.0%} of the arithmetic limit")
