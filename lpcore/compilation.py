"""Compiling the signal kernels ahead of time, by small calls of the public functions."""

import itertools
from typing import Any

import numpy as np

import lpcore
from lpcore.checks import Array
from lpcore.kernels.lp.autocorrelation import autocorrelate
from lpcore.lp.analysis import METHODS

_RATE = 16_000


def is_cached() -> bool:
    """Whether compiled kernels are kept on disk, which needs a writable folder."""
    any_kernel: Any = autocorrelate
    return any_kernel.stats.cache_path is not None


def compile_signal_kernels() -> None:
    """Run every function on samples stored as float64, float32 and int16, in both precisions."""
    vowel = lpcore.synthesize_vowels([500, 1500, 2500, 3500], 80, 120, rate=_RATE, length=4000)
    signal = 1000 * lpcore.add_noise(vowel, 30, random_state=0)
    model = lpcore.lpc(lpcore.frames(signal, 400, 160))
    for stored in (np.float64, np.float32, np.int16):
        _on_samples(signal.astype(stored), model.predictor)
    clipped = signal.clip(-100, 100)
    lpcore.auto_formants(clipped, _RATE, [[0, len(clipped)]])
    lpcore.levinson(lpcore.autocorrelation(signal, 12))
    lpcore.convert(lpcore.convert(model.predictor, "predictor", "lsf"), "lsf", "cepstrum")
    lpcore.predictor_from_roots(lpcore.roots(model.predictor))
    lpcore.envelope(model.predictor)
    lpcore.track_formants(*lpcore.resonances(model.predictor, _RATE))


def _on_samples(signal: Array, predictors: Array) -> None:
    frames = lpcore.frames(np.pad(signal, 400), 400, 160)  # float32 hands a silent frame on to float64
    for dtype, method in itertools.product((np.float64, np.float32), METHODS):
        lpcore.features(frames, method=method, dtype=dtype)
        lpcore.signal_features(signal, 400, 160, method=method, dtype=dtype)
        lpcore.autocorrelation(frames, 12, dtype=dtype)
        lpcore.power_spectrum(frames, dtype=dtype)
        lpcore.pre_emphasize(signal, dtype=dtype)
        lpcore.formants(signal, _RATE, times=[0.1], method=method)
    lpcore.residual(signal, predictors)
    lpcore.synthesize(signal, predictors)
    for rate in (_RATE, 3 * _RATE):
        lpcore.pitch(signal, rate, [0.04])
        lpcore.find_vowels(signal, rate)
        lpcore.auto_formants(signal, rate, [[0, len(signal)]])
