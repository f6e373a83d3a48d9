"""Compiling the signal kernels ahead of time, by small calls of the public functions."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np

import lpcore
from lpcore.checks import Array
from lpcore.formant.candidates import Candidates
from lpcore.formant.frames import ANALYSES
from lpcore.formant.inputs import ANCHORS
from lpcore.formant.network import STATE, VOICE
from lpcore.kernels.formant.readings import follow_readings
from lpcore.kernels.formant.selective_lp import POLES
from lpcore.lp.analysis import METHODS
from lpcore.signal import f0

_RATE = 16_000
_TRACKER_KERNEL: Any = follow_readings


def is_cached() -> bool:
    """Whether compiled kernels are kept on disk, which needs a writable folder."""
    return _TRACKER_KERNEL.stats.cache_path is not None


def tracker_is_compiled() -> bool:
    """Whether the cache holds the automatic tracker, going by one of its last kernels."""
    name = _TRACKER_KERNEL.__qualname__  # with the digest of its sources
    return is_cached() and any(Path(_TRACKER_KERNEL.stats.cache_path).glob(f"*{name}*"))


def compile_pitch_and_choice() -> None:
    """The later half of what measuring vowels compiles: all but `formant_candidates`.

    The large kernels come first, so that a process which overtakes this one repeats only small ones.
    """
    f0.compile_search()
    slots = len(ANCHORS)
    blank = Candidates(
        states=np.zeros((1, slots, STATE), np.float16),
        voices=np.zeros((1, VOICE), np.float16),
        poles=np.ones((1, slots, ANALYSES, 2, POLES), np.float16),
        shares=np.array([ANCHORS]),
        slots=np.arange(slots)[None],
        vowel_probability=np.ones(1),
        rate=np.full(1, float(_RATE)),
        status=np.full(1, lpcore.Status.OK, np.int8),
    )
    lpcore.choose_formants(blank)
    lpcore.pitch(np.zeros(_RATE, np.int16), _RATE, [0.5])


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
