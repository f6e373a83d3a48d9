"""Fundamental frequency: a small network picks one of each time's candidate periods, or none."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from lpcore import checks, clips
from lpcore.checks import Array, Floats, Indices
from lpcore.kernels.pitch.autocorrelation_peaks import window_for
from lpcore.kernels.pitch.choice import pitch_rows
from lpcore.kernels.pitch.cues import Analysis, Times, new_scratch
from lpcore.kernels.pitch.preparation import place_times, reference_levels
from lpcore.kernels.signal.decimation import WIDEST, decimate, lowpass_taps, new_buffer
from lpcore.kernels.simd.vector import padded
from lpcore.lp.framing import readable
from lpcore.parallel import run_blocks

WEIGHTS_FILE = Path(__file__).with_name("pitch_weights.npz")  # made by tools/pitch/train.py

# The search always covers this range, in hertz. A voice outside the caller's range is then known to be
# outside it, and is not taken for one of its harmonics or subharmonics.
LOWEST, HIGHEST = 50.0, 1500.0

_FRAME_STEP, _SHORT_WINDOW, _LOUDNESS_BLOCK = 0.02, 0.012, 0.01  # seconds
_CUTOFF = 0.4  # of the working rate: what folds back then misses the band that is used
_TIME_NS, _SAMPLE_NS = 1200, 5


@cache
def _layers() -> tuple[Array, ...]:
    with np.load(WEIGHTS_FILE) as layers:
        return tuple(checks.frozen(layer, np.float32) for layer in layers.values())


@lru_cache(8)
def analysis_for(lowest: float, highest: float) -> Analysis:
    """The tables for a range of pitch, at a rate at which the highest pitch is three quarters of the band."""
    rate = highest * 8 / 3
    return Analysis(
        rate,
        long=window_for(rate, lowest, highest),
        brief=window_for(rate, 2 * LOWEST, highest),
        frame_step=round(_FRAME_STEP * rate),
        short_length=padded(round(_SHORT_WINDOW * rate), WIDEST),
    )


def prepare(
    signals: Sequence[Array], rate: float, seconds: Floats, counts: Indices, analysis: Analysis
) -> tuple[Array, Times]:
    """The signals at the working rate, end to end with margins between, and the times as places in that.

    seconds: the times of all signals in turn, each within its signal. counts: how many each signal has.
    """
    step, margin = rate / analysis.rate, len(analysis.long.weights)
    bounds = [0, *accumulate(int(len(signal) / step) + 1 + 2 * margin for signal in signals)]
    joined = np.empty(bounds[-1], np.float32)
    taps, block = lowpass_taps(rate, _CUTOFF * analysis.rate), padded(round(_LOUDNESS_BLOCK * rate), WIDEST)
    firsts = [0, *accumulate(counts.tolist())]
    at, earliest, latest = np.empty((3, len(seconds)), np.int64)
    times = Times(at, earliest, latest, reference=np.empty(len(seconds)))

    def work(first: int, stop: int) -> None:
        buffer = new_buffer(taps, step)
        for i in range(first, stop):
            signal, own = readable(signals[i]), slice(firsts[i], firsts[i + 1])
            levels = np.empty((2, int(len(signal) / rate) + 1), np.float32)
            gain = reference_levels(
                signal, rate, block, seconds[own], levels[0], levels[1], times.reference[own]
            )
            decimate(signal, taps, step, gain, margin, buffer, joined[bounds[i] : bounds[i + 1]])

    run_blocks(work, len(signals), _SAMPLE_NS * len(joined) / len(signals))
    place_times(seconds, counts, np.array(bounds), analysis.rate, margin, times)
    return joined, times


def _pitch(
    signals: list[Array], rate: float, times: list[Floats], analysis: Analysis, voicing: float
) -> Floats:
    """The pitch at all the signals' times in turn, anywhere in the range of the analysis."""
    counts, seconds = np.array([part.size for part in times]), np.concatenate(times, axis=None)
    inside = (seconds >= 0) & (seconds <= np.repeat([len(signal) / rate for signal in signals], counts))
    joined, places = prepare(signals, rate, np.where(inside, seconds, 0), counts, analysis)
    found = np.empty(len(seconds))

    def work(first: int, stop: int) -> None:
        part = Times(*(field[first:stop] for field in places))
        pitch_rows(joined, part, analysis, _layers(), voicing, new_scratch(analysis), found[first:stop])

    run_blocks(work, len(found), _TIME_NS, multiple=WIDEST)
    return np.where(inside, found, np.nan)


def compile_search() -> None:
    """Compile the largest kernel alone, by a call with no times."""
    analysis, no_places, nothing = analysis_for(LOWEST, HIGHEST), np.empty(0, np.int64), np.empty(0)
    times = Times(no_places, no_places, no_places, reference=nothing)
    pitch_rows(np.empty(0, np.float32), times, analysis, _layers(), 0.0, new_scratch(analysis), nothing)


def pitch(
    signal: Any,
    rate: float,
    times: Any,
    *,
    floor: float = 60.0,
    ceiling: float = 1000.0,
    voicing: float = 0.2,
) -> Any:
    """The fundamental frequency at each time.

    Each value rests on the 130 ms around its time, and on their level beside the loudest sound within
    a few seconds. It does not depend on the other times that are asked for.

    Parameters
    ----------
    signal : array_like, shape (samples,), or a list of them
        One channel, at any scale.
    rate : float
        Samples per second.
    times : array_like of any shape, or a list with one for each signal
        Seconds from the start of the signal.
    floor, ceiling : float
        The range to report, in hertz. A voice outside it gives NaN. The default suits men, women, children
        and infants alike.
    voicing : float
        The least correlation of a period with the next, from 0 to 1, that can count as voiced. Raise it to
        keep only clear voice.

    Returns
    -------
    ndarray with the shape of `times`, or a list of them
        Hertz. NaN where there is no voice, outside the signal, and near samples that are not finite.

    Examples
    --------
    >>> import lpcore
    >>> vowel = lpcore.synthesize_vowels([730, 1090, 2440], 90, 120, rate=16000, length=8000)
    >>> lpcore.pitch(vowel, 16000, [0.1, 0.25, 0.9]).round()
    array([120., 120.,  nan])
    """
    rate = checks.sample_rate(rate)
    floor = checks.number(floor, "floor (in hertz)", 20, rate / 8)
    ceiling = checks.number(ceiling, "ceiling (in hertz)", floor + 1, 5000)
    voicing = checks.number(voicing, "voicing", 0, 1)
    several = clips.is_list(signal)
    if not several:
        signals, wanted = [checks.mono(signal)], [checks.numbers(times, "times")]
    elif hasattr(times, "__len__") and len(times) == len(signal):
        signals, wanted = clips.checked(signal), [checks.numbers(part, "times") for part in times]
    else:
        raise ValueError(f"times must be a list with an array for each of the {len(signal)} signals")
    if not signals:
        return []

    found = _pitch(signals, rate, wanted, analysis_for(min(floor, LOWEST), max(ceiling, HIGHEST)), voicing)
    found[(found < floor) | (found > ceiling)] = np.nan
    if not several:
        return found.reshape(wanted[0].shape)
    parts = clips.split(found, np.array([part.size for part in wanted]))
    return [values.reshape(part.shape) for values, part in zip(parts, wanted, strict=True)]
