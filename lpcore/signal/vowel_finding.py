"""Where the vowels are in running speech: the voiced peaks of sonority."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lpcore import checks
from lpcore.checks import Array, Floats
from lpcore.lp.framing import readable
from lpcore.signal.sonority import STEP, sonority

# Lengths are in frames of `sonority`, and levels in decibels.
_DIPS = (13, 0.8), (31, 3.8)  # a dip parts two vowels if it is at most so wide, and at least so deep
# Within so wide a stretch, a vowel is at most so far below the top.
_NEIGHBOURHOODS = (37, 18.0), (2001, 30.0)
_PAUSE_DEPTH = 10.0
_MOST_MURMUR = 22.0  # [i] reaches 20 when the pitch is at F1
_LEAST_VOICING = 0.4  # one voiced frame gives this
_SURE_VOICING, _LEAST_RISE = 0.9, 5.0  # with less voicing a peak must rise so far, as steady noise does not
_PAUSE, _LONGEST_RELEASE, _RELEASE_BELOW = 50, 12, 6.6  # see `_without_releases`
_ONSET, _OFFSET = (0.25, 8.0), (0.5, 9.6)  # an edge lies so far down towards the dip, and at most so deep
_SHORTEST = 5
_LOWEST_RATE = 4000


class _Peak(NamedTuple):
    """A stretch of high sonority: its first and last frames, and its highest level."""

    first: int
    last: int
    level: float


def _dips(level: Floats) -> list[int]:
    """The lowest frame of each dip. Closing a curve fills in the valleys that are narrower than its width."""
    from scipy.ndimage import grey_closing, grey_dilation, grey_erosion

    in_dip = np.logical_or.reduce([grey_closing(level, width) - level >= depth for width, depth in _DIPS])
    # The floor of a pause may be smooth, as digital silence is, and wider than any of those.
    lowest, highest = grey_erosion(level, _PAUSE + 1), grey_dilation(level, _PAUSE + 1)
    in_dip |= (level <= lowest) & (level < highest - _PAUSE_DEPTH)
    runs = np.flatnonzero(np.diff(in_dip, prepend=False, append=False)).reshape(-1, 2)
    return [first + int(level[first:stop].argmin()) for first, stop in runs.tolist()]


def _reach(slope: Floats, share: float, deepest: float) -> int:
    """How many frames from a peak the vowel goes on. slope runs from the peak to the next dip."""
    threshold = slope[0] - min(deepest, share * (slope[0] - slope[-1]))
    return len(slope) - 1 - int((slope[::-1] >= threshold).argmax())


def _without_releases(peaks: list[_Peak]) -> list[_Peak]:
    """A voiced stop that ends a phrase is released with a short, weak puff of voice, which is no vowel."""
    kept = peaks[:1]
    for index in range(1, len(peaks)):
        previous, peak = kept[-1], peaks[index]
        follows_closely = peak.first - previous.last < _PAUSE
        ends_phrase = index + 1 == len(peaks) or peaks[index + 1].first - peak.last >= _PAUSE
        is_puff = peak.last - peak.first <= _LONGEST_RELEASE and peak.level < previous.level - _RELEASE_BELOW
        if not (follows_closely and ends_phrase and is_puff):
            kept.append(peak)
    return kept


def find_vowels(signal: ArrayLike, rate: float) -> Array:
    """The vowels in running speech of any language, with no transcript.

    A vowel is a voiced peak of sonority between two dips. Two vowels with no dip between them are found as
    one, and a liquid or a glide may be taken with the vowel beside it.

    Parameters
    ----------
    signal : array_like, shape (samples,)
        One channel, at any scale.
    rate : float
        Samples per second, at least 4,000.

    Returns
    -------
    ndarray of int, shape (vowels, 2)
        Each vowel's first sample and the one after its last, in order, as `auto_formants` takes them.

    Examples
    --------
    >>> import numpy as np, lpcore
    >>> formants = [[730, 1090, 2440], [400, 2100, 2800]]
    >>> two = lpcore.synthesize_vowels(formants, 90, 120, rate=16000, length=3200)
    >>> signal = np.pad(two, ((0, 0), (1600, 1600))).ravel()
    >>> (lpcore.find_vowels(signal, 16000) / 16000).round(1)
    array([[0.1, 0.3],
           [0.5, 0.7]])
    """
    from scipy.ndimage import maximum_filter1d

    samples = readable(checks.mono(signal))
    rate = checks.number(rate, "rate (in hertz)", _LOWEST_RATE, checks.MAX_RATE)
    inner_level, voicing, murmur = sonority(samples, rate)
    level = inner_level.copy()
    level[[0, -1]] = level.min() - 100  # the ends of the signal are dips too
    voiced_level = np.where(voicing >= _LEAST_VOICING, level, -np.inf)
    vowel_like = murmur <= _MOST_MURMUR
    for width, depth in _NEIGHBOURHOODS:
        vowel_like &= level >= maximum_filter1d(voiced_level, width) - depth

    found = []
    for before, after in pairwise([0, *_dips(level), len(level) - 1]):
        peak = before + int(level[before : after + 1].argmax())
        rise = level[peak] - inner_level[max(0, peak - _PAUSE) : peak + _PAUSE].min()
        needed = _LEAST_VOICING if rise >= _LEAST_RISE else _SURE_VOICING
        if vowel_like[peak] and voicing[before : after + 1].max() >= needed:
            first = peak - _reach(level[before : peak + 1][::-1], *_ONSET)
            last = peak + _reach(level[peak : after + 1], *_OFFSET)
            if last - first >= _SHORTEST:
                found.append(_Peak(first, last, level[peak]))
    edges = [(peak.first, peak.last) for peak in _without_releases(found)]
    return np.rint(np.reshape(edges, (-1, 2)) * STEP * rate).astype(np.int64)
