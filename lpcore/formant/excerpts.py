"""Tokens cut from their signals into one array, each ready for analysis and independent of all others."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.formant.declipping import declip
from lpcore.formant.frames import window_length
from lpcore.kernels.formant.excerpt_levels import RAIL, level_excerpts
from lpcore.lp.analysis import Status
from lpcore.lp.framing import readable

_SHORTEST_SPAN = 3  # samples
_SHORTEST_SIGNAL = 0.01  # seconds: about one pitch period
_MOST_CLIPPED = 0.7  # of the samples; beyond this, as in a square wave, too few are left to restore them from


class Excerpts(NamedTuple):
    """Each token's span and half a window on either side, scaled to ±1 and then declipped."""

    samples: Array  # float32
    rate: float
    firsts: Array  # (n,): where the frame starts that is centred on the span's start
    lengths: Array  # (n,): of the spans
    restored: Array  # (n,): the share of the samples that declipping has moved
    status: Array

    def frame_starts(self, shares: Floats) -> Array:
        """(n, shares): where the frames start that are centred on these shares of each span."""
        return self.firsts[:, None] + (self.lengths[:, None] * shares + 0.5).astype(np.int64)


def cut_excerpts(signals: Sequence[Array], rate: float, spans: Array) -> Excerpts:
    """Excerpts for checked spans (n, 2), given the signal of each."""
    window, lengths = window_length(rate), spans[:, 1] - spans[:, 0]
    available = np.fromiter(map(len, signals), np.int64, len(signals))
    too_short = (lengths < _SHORTEST_SPAN) | (available < _SHORTEST_SIGNAL * rate)
    status = np.where(too_short, Status.TOO_SHORT, Status.OK).astype(np.int8)
    edges = np.concatenate([[0], np.cumsum(lengths + window)])
    samples, clipped = np.empty(edges[-1], np.float32), np.zeros((len(spans), 2), bool)
    spans = np.array(spans, np.int64, order="C")
    changes = [row for row in range(len(signals)) if row == 0 or signals[row] is not signals[row - 1]]
    for rows in pairwise([*changes, len(signals)]):
        level_excerpts(readable(signals[rows[0]]), rows, spans, window, edges, samples, status, clipped)

    restored = np.zeros(len(spans))
    for row in np.flatnonzero(clipped.any(axis=1)):
        excerpt, (at_bottom, at_top) = samples[edges[row] : edges[row + 1]], clipped[row]
        lost = (at_bottom & (excerpt <= -RAIL)) | (at_top & (excerpt >= RAIL))
        # The peaks of an exactly periodic signal are equally high too, but they are not flat.
        if (lost[1:] & lost[:-1]).any() and lost.mean() <= _MOST_CLIPPED:
            excerpt[:], restored[row] = declip(excerpt, lost, rate), lost.mean()
    return Excerpts(samples, rate, edges[:-1], lengths, restored, status)
