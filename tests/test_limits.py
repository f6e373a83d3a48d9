"""Sizes past the limits are refused before any work: under a cap on memory and on processor time."""

import subprocess
import sys

import pytest

CODE = """
import resource
import numpy as np
import fusion, lpcore

used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**28,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(sum(resource.getrusage(resource.RUSAGE_SELF)[:2])) + 5,) * 2)
x, endless = np.ones(10**6), np.broadcast_to(1.0, 10**10)
for call in {calls!r}:
    try:
        eval(call)
    except ValueError as error:
        print(error)
"""

CALLS = {
    "lpcore.lpc(x, 10**5)": "at most 1,024",
    "lpcore.lpc(x, 1000)": "order × frame length",
    "lpcore.lpc(x[:5000], 513, method='covariance')": "at most 512",
    "lpcore.features(endless, window='hann')": "length of a frame",
    "lpcore.power_spectrum(x, size=2**40)": "at most 1,048,576",
    "lpcore.envelope(x[:1024], points=65_537)": "points × order",
    "lpcore.convert(x[:12], 'predictor', 'cepstrum', count=10**12)": "at most 65,536",
    "lpcore.roots(x)": "at most 1,024",
    "lpcore.resample(x, 100, 10**6)": "resampled length",
    "lpcore.formants(x, 10**12)": "rate",
    "lpcore.formants(x, 16000, step=1e-5, order=100)": "frames × order",
    "lpcore.auto_formants(x, 16000, [[0, 800]], points=x)": "1 to 1,000",
    "lpcore.track_formants(x[None, :500], x[None, :500])": "limit is 20,000",
    "lpcore.synthesize_vowels([500], 80, 100, rate=8000, length=10**12)": "at most 10,000,000",
    "fusion.search_weights(np.ones((30, 5, 3)), [0] * 5, steps=100)": "fewer steps",
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on a process")
def test_refusals_are_immediate():
    command = [sys.executable, "-X", "utf8", "-c", CODE.format(calls=list(CALLS))]
    messages = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    for message, cause in zip(messages.splitlines(), CALLS.values(), strict=True):
        assert cause in message
