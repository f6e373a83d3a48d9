"""Whether labels fit their audio.

Vowels are the loud parts of speech. So if all the labelled vowels become much louder when they are moved by
the same amount, the labels were made for another version of the recording. A TextGrid that is shorter or
longer than its audio points at one such move, and less evidence is needed for that one.

Where only target vowels are labelled, as in a carrier phrase, a louder vowel may well stand at the same
distance from each. Such labels pass if they lie on peaks of their own.
"""

import math
from collections.abc import Iterator

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.signal.levels import FRAME_RATE, levels_by_shift
from vowels.execution.contours import Samples, frame_span
from vowels.execution.planning import UNCHOSEN
from vowels.io.decoding import AudioError
from vowels.io.mp3 import Mp3Layout
from vowels.schema import Status

_ROUNDED_TO_HUNDREDTHS, _ROUNDED_TO_THOUSANDTHS = 0.00501, 0.000501  # seconds
_LONGEST_MP3_PADDING = 0.3  # seconds: four frames at the lowest rate
_LEAST_MISMATCH = 0.04  # seconds; aligners' frames leave up to this much of a recording over
_NEAREST, _FARTHEST = 10, 200  # frames of 10 ms by which labels are moved on trial
_STRETCHES, _STRETCH_FRAMES = 4, 2000  # how much of a long recording is looked at
# n vowels must gain _ANY_GAIN + _ANY_SPREAD / √n decibels by a move, or _EXPECTED_SPREAD / √n by the one that
# the lengths point at. Set by hand; `test_labels_that_do_not_fit` in bench/test_measure.py gives the rates.
_ANY_GAIN, _ANY_SPREAD, _EXPECTED_SPREAD = 1.0, 15.0, 4.0
# A few vowels may all be weak ones. They pass if they lie _AUDIBLE + n _PER_VOWEL decibels above pauses.
_AUDIBLE, _PER_VOWEL = 8.0, 2.0
# Labels are of targets only if they last under this share of the time within _LOUD decibels of the peak.
_TARGETS_SHARE, _LOUD, _OWN_PEAK = 0.5, 15.0, 1.0


def _misfit(cause: str) -> AudioError:
    return AudioError(Status.LABELS_DO_NOT_FIT.because(cause))


def mp3_offset(layout: Mp3Layout, frames: int, rate: int, grid_length: float) -> float:
    """The seconds to add to a TextGrid's times. Its length tells which program decoded the MP3."""
    praat_frames, lead = layout.in_praat(frames)
    for length in (praat_frames, praat_frames + layout.frame_samples):
        if abs(grid_length - length / rate) <= _ROUNDED_TO_THOUSANDTHS:
            return lead / rate
    mismatch = grid_length - frames / rate
    if _ROUNDED_TO_HUNDREDTHS < abs(mismatch) < _LONGEST_MP3_PADDING:
        way = "longer" if mismatch > 0 else "shorter"
        raise _misfit(
            f"the TextGrid is {1000 * abs(mismatch):.0f} ms {way} than the MP3, which programs start at "
            "different places; save a WAV file from the program that made it"
        )
    return 0.0


def _better_move(levels: Floats, spans: Array, expected: int, any_move: bool) -> int:
    """The frames by which the spans should plainly be moved, or 0.

    expected: the move that the lengths point at, or 0.
    """
    reach = max(_FARTHEST, abs(expected)) + _NEAREST
    scores = levels_by_shift(levels, spans, reach)
    root = math.sqrt(len(spans))

    def gain(move: int) -> float:
        return float(scores[reach + move] - scores[reach])

    def sharpness(move: int) -> float:
        """A quiet talker's vowels gain by a move onto a loud talker's speech, but make no peak there."""
        return gain(move) - (gain(move - _NEAREST) + gain(move + _NEAREST)) / 2

    def are_targets_on_peaks() -> bool:
        is_sparse = np.diff(spans).sum() < _TARGETS_SHARE * (levels > levels.max() - _LOUD).sum()
        return bool(is_sparse and scores[reach] > _AUDIBLE and sharpness(0) > _OWN_PEAK)

    if expected and gain(expected) > _EXPECTED_SPREAD / root and sharpness(expected) > sharpness(0):
        return 0 if are_targets_on_peaks() else expected
    if not any_move or scores[reach] > _AUDIBLE + len(spans) * _PER_VOWEL:
        return 0
    best = int(scores[_NEAREST:-_NEAREST].argmax()) + _NEAREST - reach
    is_plain = gain(best) > _ANY_GAIN + _ANY_SPREAD / root and sharpness(best) > 2 * sharpness(0)
    return best if is_plain and abs(best) >= _NEAREST and not are_targets_on_peaks() else 0


def _stretches(spans: Array, frames: int, expected: int, whole: bool) -> Iterator[tuple[int, int, Array]]:
    """The first and last frame of each stretch to look at, in order of time, and its spans from its start."""
    if whole:
        yield 0, frames, spans
        return
    reached = -1
    for start in spans[len(spans) * np.arange(_STRETCHES) // _STRETCHES, 0].tolist():
        if start > reached:
            reached = start + _STRETCH_FRAMES
            inside = spans[(spans[:, 0] >= start) & (spans[:, 1] <= reached)]
            first = max(0, start + min(expected, -_FARTHEST))
            if len(inside):
                yield first, min(frames, reached + max(expected, _FARTHEST)), inside - first


def check_fit(
    samples: Samples,
    levels: Floats | None,
    tokens: Array,
    channels: Array,
    offset: float,
    grid_length: float | None,
) -> None:
    """Raise `AudioError` if the vowels among these tokens plainly lie elsewhere.

    levels: (channels, frames) for the whole recording, if they have been taken.
    """
    frames = samples.frames * FRAME_RATE // samples.rate
    mismatch = 0.0 if grid_length is None or offset else samples.frames / samples.rate - grid_length
    expected = round(mismatch * FRAME_RATE) if _LEAST_MISMATCH < abs(mismatch) < frames / FRAME_RATE else 0
    # A channel that the user chose need not be the one that was labelled.
    any_move = samples.channels == 1 or UNCHOSEN in tokens["channel"]
    for channel in range(samples.channels):
        own = tokens if samples.channels == 1 else tokens[channels == channel + 1]
        # Tokens outside the audio have a status of their own. Those with no times fail the comparison too.
        spans = [
            frame_span(start + offset, end + offset)
            for _, start, end, _, _, is_vowel in own.tolist()
            if is_vowel and start >= -_LEAST_MISMATCH and end * FRAME_RATE <= frames + 1
        ]
        if not spans or not frames:
            continue
        for first, last, stretch in _stretches(np.array(spans), frames, expected, samples.whole is not None):
            try:
                contour = (
                    samples.contour(channel, first, last) if levels is None else levels[channel, first:last]
                )
            except AudioError:  # only the tokens in a damaged stretch fail, when they are read
                continue
            if move := _better_move(contour, stretch, expected, any_move):
                way = "later" if move > 0 else "earlier"
                raise _misfit(f"the vowels seem to lie {abs(move) / FRAME_RATE:.1f} s {way}")
