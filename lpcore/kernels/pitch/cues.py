"""The candidate periods at a time, and the cues by which to choose among them.

Each candidate is held against the frames before and after it, and against the waveform itself (Talkin 1995).
"""

from typing import NamedTuple

import numpy as np

from lpcore.kernels.pitch.autocorrelation_peaks import PEAKS, Window, autocorrelate, find_peaks
from lpcore.kernels.signal.decimation import WIDEST, variance
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.elementary import log
from lpcore.kernels.simd.lanes import write_rows
from lpcore.kernels.simd.vector import (
    Vec,
    aligned,
    fetch,
    fma,
    get,
    lane_sum,
    lanes,
    maximum,
    put,
    splat,
)

# A time has long frames at these many steps from it, and then a brief frame of its own.
_STEPS = -2, -1, 2, 1, 0, 0
_FAR_BEFORE, _BEFORE, _FAR_AFTER, _AFTER, _BRIEF, _MIDDLE = range(6)
CANDIDATES = 2 * PEAKS  # those of the brief frame, then those of the middle one

# The cues of a candidate. Scores are autocorrelations, less a cost for long lags.
LOG_PITCH, SCORE = 0, 1
SCORE_BEFORE, SCORE_AFTER = 2, 3  # of the best path that leads to it through the frames on that side
AT_HALF, AT_DOUBLE = 4, 5  # the autocorrelation an octave up and an octave down
CORRELATION = 6  # of the waveform with itself a period later: just before the time, at it, and just after
PER_CANDIDATE = CORRELATION + 3
# After all candidates' cues come the levels around the time.
_FIRST_LEVEL, _LEVELS = CANDIDATES * PER_CANDIDATE, 7
LEVEL = _FIRST_LEVEL + _LEVELS // 2  # at the time itself: 1 at the reference, and 0 at 22 dB below it
CUES = _FIRST_LEVEL + _LEVELS

_JUMP_COST = 1.0  # of a change of period by its own size, from one frame to the next
_USUAL_PITCH = 200.0
_QUIETEST = 1e-7  # of the reference power


class Analysis(NamedTuple):
    """All that depends on the range of pitch. Lengths are in samples."""

    rate: float
    long: Window
    brief: Window  # follows a higher voice more closely, above all where it starts and stops
    frame_step: int
    short_length: int  # over which levels and correlations are taken


class Times(NamedTuple):
    """Each time, and the range that the middles of its frames must keep to, as indices into the signal."""

    at: Array
    earliest: Array
    latest: Array
    reference: Array  # the power of loud speech around the time


class Scratch(NamedTuple):
    """Blocks of vectors, and three values for each lane."""

    frame: Array
    lags: Array
    periods: Array  # PEAKS for each frame
    scores: Array
    cues: Array
    centres: Array
    starts: Array
    references: Array


def new_scratch(analysis: Analysis) -> Scratch:
    width, longest, peaks = lanes(np.float32), 2 * len(analysis.long.band_weights), len(_STEPS) * PEAKS
    blocks = aligned(5, max(longest, peaks, CUES) * width, zeroed=False, dtype=np.float32)
    frame, lags, periods, scores, cues = blocks
    centres, starts = np.empty((2, width), np.int64)
    return Scratch(frame, lags, periods, scores, cues, centres, starts, references=np.empty(width))


@kernel(inline=True)
def candidate_period(scratch: Scratch, candidate: int) -> Vec:
    return get(scratch.periods, _BRIEF * PEAKS + candidate)


@kernel(inner=True)
def _best_link(scratch: Scratch, frame: int, period: Vec) -> Vec:
    """The best score among a frame's peaks, less the cost of jumping from it to this period."""
    best = splat(0.0, period)
    for slot in range(frame * PEAKS, (frame + 1) * PEAKS):
        other = get(scratch.periods, slot)
        jump = 2.0 * abs(other - period) / (other + period)
        best = maximum(fma(jump, -_JUMP_COST, get(scratch.scores, slot)), best)
    return best


@kernel(inner=True)
def _extend_paths(scratch: Scratch, far: int, near: int) -> None:
    """A step of Viterbi's recursion towards the middle, in which the farther frame counts for half."""
    for slot in range(near * PEAKS, (near + 1) * PEAKS):
        link = _best_link(scratch, far, get(scratch.periods, slot))
        put(scratch.scores, slot, fma(link, 0.5, get(scratch.scores, slot)))


@kernel(inner=True)
def _correlation(signal: Array, centre: int, period: float, least_length: int) -> float:
    """Pearson's correlation of two stretches a period apart; 0 in silence. Here lanes are samples."""
    whole = int(period)
    length = max(least_length, (whole + WIDEST - 1) // WIDEST * WIDEST)
    start, origin = centre - (length + whole) // 2, splat(signal[centre], signal)
    sum_x = sum_y = sum_xx = sum_yy = sum_xy = splat(0.0, signal)
    for i in range(start, start + length, lanes(signal)):
        x, y = fetch(signal, i) - origin, fetch(signal, i + whole)
        y = fma(fetch(signal, i + whole + 1) - y, period - whole, y - origin)
        sum_x, sum_y = sum_x + x, sum_y + y
        sum_xx, sum_yy, sum_xy = fma(x, x, sum_xx), fma(y, y, sum_yy), fma(x, y, sum_xy)
    mean_x, mean_y = lane_sum(sum_x) / length, lane_sum(sum_y) / length
    spreads = lane_sum(fma(sum_x, -mean_x, sum_xx)) * lane_sum(fma(sum_y, -mean_y, sum_yy))
    return lane_sum(fma(sum_x, -mean_y, sum_xy)) / np.sqrt(spreads) if spreads > 1e-30 else 0.0


@kernel(inner=True)
def _describe_candidate(signal: Array, analysis: Analysis, scratch: Scratch, candidate: int) -> None:
    cues, first, width = scratch.cues, candidate * PER_CANDIDATE, lanes(signal)
    slot, period = _BRIEF * PEAKS + candidate, candidate_period(scratch, candidate)
    put(cues, first + LOG_PITCH, 0.5 * log(analysis.rate / _USUAL_PITCH / period))
    put(cues, first + SCORE, get(scratch.scores, slot))
    put(cues, first + SCORE_BEFORE, _best_link(scratch, _BEFORE, period))
    put(cues, first + SCORE_AFTER, _best_link(scratch, _AFTER, period))
    for row in range(width):
        own = scratch.periods[slot * width + row]
        half, double = int(own + 0.5), int(4 * own + 0.5)  # as lags, which count half samples
        cues[(first + AT_HALF) * width + row] = scratch.lags[half * width + row]
        in_range = double < analysis.long.lag_gain.size
        cues[(first + AT_DOUBLE) * width + row] = scratch.lags[double * width + row] if in_range else 0.0
        for side in range(3):
            centre = scratch.centres[row] + (side - 1) * analysis.short_length
            found = _correlation(signal, centre, own, analysis.short_length)
            cues[(first + CORRELATION + side) * width + row] = found


@kernel(inner=True)
def _describe_levels(signal: Array, short_length: int, scratch: Scratch) -> None:
    """The level at the time, where its reference is 1, and the others beside that one."""
    cues, width = scratch.cues, lanes(signal)
    for place in range(_LEVELS):
        shift = (place - _LEVELS // 2) * short_length * 2 // 3 - short_length // 2
        for row in range(width):
            power = variance(signal, scratch.centres[row] + shift, short_length, signal)
            cues[(_FIRST_LEVEL + place) * width + row] = power / scratch.references[row]
        put(cues, _FIRST_LEVEL + place, 0.4 * log(abs(get(cues, _FIRST_LEVEL + place)) + _QUIETEST))
    here = get(cues, LEVEL)
    for place in range(_LEVELS):
        put(cues, _FIRST_LEVEL + place, get(cues, _FIRST_LEVEL + place) - here)
    put(cues, LEVEL, fma(here, 0.5, 1.0))


@kernel(inner=True)
def describe(signal: Array, times: Times, first: int, analysis: Analysis, scratch: Scratch) -> None:
    """Fill `scratch.cues` and the candidates' periods for a vector of times. Spare lanes repeat the last."""
    # The middle frame comes last, so that its centres and its autocorrelation are left in the scratch.
    for frame in range(len(_STEPS)):
        window = analysis.brief if frame == _BRIEF else analysis.long
        for row in range(lanes(signal)):
            time = min(first + row, times.at.size - 1)
            centre = times.at[time] + _STEPS[frame] * analysis.frame_step
            scratch.centres[row] = min(max(centre, times.earliest[time]), times.latest[time])
            scratch.references[row] = times.reference[time]
            scratch.starts[row] = scratch.centres[row] - window.weights.size // 2
        autocorrelate(signal, scratch.starts, window, scratch.frame, scratch.lags)
        find_peaks(scratch.lags, window, scratch.periods, scratch.scores, frame * PEAKS)
    _extend_paths(scratch, _FAR_BEFORE, _BEFORE)
    _extend_paths(scratch, _FAR_AFTER, _AFTER)
    for candidate in range(CANDIDATES):
        _describe_candidate(signal, analysis, scratch, candidate)
    _describe_levels(signal, analysis.short_length, scratch)


@kernel
def cue_rows(signal: Array, times: Times, analysis: Analysis, scratch: Scratch, out: Array) -> None:
    """out: (times, CUES), to train the network on."""
    for first in range(0, len(out), lanes(signal)):
        describe(signal, times, first, analysis, scratch)
        write_rows(scratch.cues, out, first, min(lanes(signal), len(out) - first))


def frequencies(cues: Array) -> Array:
    """(times, CANDIDATES) in hertz, from the result of `cue_rows`."""
    return _USUAL_PITCH * np.exp(2 * cues[:, LOG_PITCH:_FIRST_LEVEL:PER_CANDIDATE])
