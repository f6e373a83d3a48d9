"""Coarse contours of level, for telling whether and where labelled vowels stand out in a recording."""

import numpy as np

from lpcore import checks
from lpcore.checks import Array, Floats
from lpcore.kernels.signal.level_matching import band_levels, shifted_scores
from lpcore.lp.framing import readable

FRAME_RATE = 100  # frames of a contour in a second
DEPTH = 40.0  # dB below the peak, beneath which all is a pause


def vowel_band_levels(signal: Array, rate: float) -> Floats:
    """The level between about 300 and 1,500 Hz, every 10 ms.

    Parameters
    ----------
    signal : ndarray of shape (samples,)
    rate : float
        Samples per second, 2,000 or more.

    Returns
    -------
    ndarray of shape (frames,)
        Decibels from an arbitrary zero, for each whole frame. Frames that are not finite count as silent.
    """
    hop = checks.number(rate, "rate (in hertz)", 2000) / FRAME_RATE
    levels = np.empty(int(len(signal) / hop))
    band_levels(readable(signal), hop, max(1, round(rate / 8000)), levels)
    return levels


def levels_by_shift(levels: Floats, spans: Array, reach: int) -> Floats:
    """How loud some spans are when they are all moved by the same amount.

    Parameters
    ----------
    levels : ndarray of shape (frames,)
        From `vowel_band_levels`.
    spans : ndarray of shape (n, 2)
        Frames [first, last), none of them empty.
    reach : int
        The largest shift in frames, either way.

    Returns
    -------
    ndarray of shape (2 * reach + 1,)
        The mean of the spans' mean levels, in dB above `DEPTH` below the peak. No shift is at `reach`.
    """
    scores = np.empty(2 * reach + 1)
    shifted_scores(levels, DEPTH, np.asarray(spans, np.int64, order="C"), np.empty(len(levels) + 1), scores)
    return scores
