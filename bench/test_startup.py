"""New processes, and a second thread."""

import os
import subprocess
import sys
import tempfile

import numpy as np
import pytest

import lpcore
from tests.twins.prediction import speech_like

FRAME = "import numpy; frame = numpy.random.default_rng(0).normal(size=240); "


def python(*arguments, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    return subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, check=True
    ).stdout


@pytest.mark.parametrize("state", ["empty", "warm"])
def test_first_call(race, tmp_path, state):
    pytest.importorskip("librosa")

    def start(code):
        cache = tempfile.mkdtemp(dir=tmp_path) if state == "empty" else tmp_path
        return float(python("-c", FRAME + code, cache=cache))

    def librosa():
        return start("import librosa; print(-librosa.lpc(frame, order=12)[1])")

    if state == "warm":
        librosa()
    race(
        f"A new process that calls `lpc` once, {state} cache",
        lambda: start("import lpcore; print(lpcore.lpc(frame, 12).predictor[0])"),
        {"librosa": (librosa, 2, 1)},
        agree=lambda ours, burg: np.testing.assert_allclose(ours, burg, atol=0.02),
    )


def test_first_demo(clock, benchmark, tmp_path):
    if not benchmark.enabled:
        pytest.skip("only its time is of interest")
    output = clock(
        "The first `vowels demo`, empty cache",
        lambda: python("-m", "vowels", "demo", cache=tmp_path),
        limit=60,
    )
    assert b"fusion" in output.lower()


def test_help(clock, tmp_path):
    assert b"measure" in clock(
        "`vowels --help`", lambda: python("-m", "vowels", "--help", cache=tmp_path), limit=1
    )


@pytest.mark.parametrize("name", ["features", "roots", "formants", "auto_formants"])
def test_two_threads(race, name):
    frames = speech_like(20_000, 240)
    predictor = lpcore.lpc(frames, 16).predictor
    spans = np.arange(0, 2_000_000, 2000)[:, None] + [0, 2000]
    work = {
        "features": lambda: lpcore.features(lpcore.frames(frames.ravel(), 400, 20), 16, window="hamming"),
        "roots": lambda: lpcore.roots(predictor),
        "formants": lambda: lpcore.formants(frames.ravel()[:2_000_000], 16000).frequencies,
        "auto_formants": lambda: lpcore.auto_formants(frames.ravel()[:2_000_000], 16000, spans).frequencies,
    }[name]

    def alone():
        with lpcore.threads(1):
            return work()

    race(
        f"`{name}` on two threads",
        work,
        {"one thread": (alone, 1.7, 0.8)},
        agree=np.testing.assert_equal,
        threads=2,
    )
