"""`vowels compile` leaves nothing for later calls to compile."""

import os
import subprocess
import sys

import pytest

import lpcore
import vowels.compilation
from vowels.cli.compile import compiling_beside, compiling_tracker

# Signatures count whether they were compiled or loaded, so an already full cache hides nothing.
CODE = """
import pkgutil, sys, importlib
import numpy as np
import lpcore, lpcore.kernels
from numba.core.dispatcher import Dispatcher
from vowels.cli import run
from vowels.recognition.demonstration import synthesize_corpus

def signatures():
    found = pkgutil.walk_packages(lpcore.kernels.__path__, "lpcore.kernels.")
    values = [value for module in found for value in vars(importlib.import_module(module.name)).values()]
    kernels = [value for value in values if isinstance(value, Dispatcher) and value.stats.cache_path]
    return {f"{k.py_func.__module__}.{k.__name__}": len(k.signatures) for k in kernels}

assert run(["compile"]) == 0
before = signatures()
print("unused:", sorted(name for name, count in before.items() if not count), file=sys.stderr)
corpus = str(synthesize_corpus(".", 9))
for line in (
    ["measure", corpus, "-o", "a.csv", "--lp", "cepstrum"],
    ["measure", corpus, "-o", "b.csv", "--ceiling", "5000", "--tracks", "7"],
    ["normalize", "a.csv", "-o", "c.csv", "--method", "nearey1"],
    ["evaluate", corpus, "--folds", "2"],
    ["train", "a.csv", "-o", "model.npz"],
    ["predict", "model.npz", "a.csv", "-o", "d.csv"],
):
    assert run(line) == 0
lpcore.signal_features([np.ones(500, "f4")], 200, 80, window="hann", dtype="f4")
print("later:", sorted(name for name, count in signatures().items() if count > before[name]), file=sys.stderr)
"""


def test_every_kernel_is_compiled_and_commands_need_no_more(tmp_path, pytestconfig):
    environment = os.environ | {"PYTHONPATH": str(pytestconfig.rootpath), "LPCORE_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", CODE], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    reports = [line for line in done.stderr.splitlines() if line.startswith(("unused:", "later:"))]
    # Only the script that fits the pitch weights calls cue_rows.
    assert reports == ["unused: ['lpcore.kernels.pitch.cues.cue_rows']", "later: []"], done.stderr[-500:]


def test_a_cache_that_cannot_be_written_is_an_error(monkeypatch):
    monkeypatch.setattr(vowels.compilation, "is_cached", lambda: False)
    with pytest.raises(ValueError, match="NUMBA_CACHE_DIR"):
        vowels.compilation.compile()


@pytest.mark.parametrize("threads", [1, 2])
def test_a_second_process_needs_a_second_thread(tmp_path, threads):
    with lpcore.threads(threads), compiling_beside(f"open({str(tmp_path / 'ran')!r}, 'w')") as wait:
        wait()
    assert (tmp_path / "ran").exists() == (threads == 2)


def test_a_second_process_ends_with_the_command():
    with lpcore.threads(2), compiling_beside("import time; time.sleep(60)") as wait:
        pass
    assert wait() != 0


def test_the_second_process_compiles_what_measuring_uses_and_only_once():
    code = """
import numpy as np, lpcore.compilation
from lpcore.kernels.formant.readings import add_support, follow_readings, weigh_doubt
from lpcore.kernels.pitch.choice import pitch_rows

lpcore.compilation.compile_pitch_and_choice()
kernels = add_support, follow_readings, weigh_doubt, pitch_rows
assert all(kernel.signatures for kernel in kernels)
vowel = lpcore.synthesize_vowels([700, 1200, 2600, 3500], 80, 120, rate=16000, length=4000)
lpcore.auto_formants(vowel, 16000, [[0, 3000], [500, 3500]], points=[0.3, 0.5])
lpcore.pitch(vowel, 16000, [0.1, 0.2])
assert all(len(kernel.signatures) == 1 for kernel in kernels)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    with lpcore.threads(2), compiling_tracker(needed=True) as second:
        assert second is None


def test_an_empty_cache_does_not_hold_the_tracker(tmp_path):
    code = "import lpcore.compilation as c; assert c.is_cached() and not c.tracker_is_compiled()"
    subprocess.run(
        [sys.executable, "-c", code], check=True, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    )
