"""New processes, and a second thread."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np
import pytest

import lpcore
from bench.release import release_folder
from tests.twins.prediction import speech_like

FRAME = "import numpy; frame = numpy.random.default_rng(0).normal(size=240); "


def python(*arguments, cache, tree=None):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    return subprocess.run(
        [sys.executable, *arguments], cwd=tree, env=environment, capture_output=True, check=True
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
        {"librosa": (librosa, 2, 3 if state == "empty" else 1.6)},
        agree=lambda ours, burg: np.testing.assert_allclose(ours, burg, atol=0.02),
    )


@pytest.mark.parametrize(("command", "most"), [("measure", 1.1), ("demo", 1)])
def test_first_command(benchmark, figure, pytestconfig, data, tmp_path, command, most):
    release = release_folder(pytestconfig)
    speaker = data / "timit_sample" / "dr1-fvmh0"
    arguments = [speaker, "-o", tmp_path / "table.csv"] if command == "measure" else []

    def seconds(tree):
        start = time.perf_counter()
        python("-m", "vowels", command, *arguments, cache=tempfile.mkdtemp(dir=tmp_path), tree=tree)
        return time.perf_counter() - start

    ours, theirs = benchmark.pedantic(seconds, (pytestconfig.rootpath,)), seconds(release)
    verdict = " **missed**" if ours > 2 / 3 * theirs else ""
    figure(
        f"The first `vowels {command}`, empty cache",
        f"{ours:.1f} s, against {theirs:.1f} s for lpcore 0.1.0 (target: two thirds){verdict}",
    )
    assert ours < most * theirs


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
        {"one thread": (alone, 1.7, 1.15)},
        agree=np.testing.assert_equal,
        threads=2,
    )
