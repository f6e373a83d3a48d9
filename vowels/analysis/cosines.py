"""A formant track as a sum of cosines: its mean, then the amplitudes of half a cycle, a whole one, ..."""

import numpy as np

from lpcore.checks import Floats


def _cosines(count: int, slices: int) -> Floats:
    """(count, slices): the cosines of the type II transform, at the middle of each slice."""
    return np.cos(np.pi * np.outer(np.arange(count), np.arange(slices) + 0.5) / slices)


def _bridged(tracks: Floats) -> Floats:
    """Tracks with a straight line across each gap, and the nearest value in a gap at either end."""
    slices = np.arange(tracks.shape[1])
    present = ~np.isnan(tracks)
    before = np.maximum.accumulate(np.where(present, slices, -1), axis=1)
    after = np.minimum.accumulate(np.where(present, slices, len(slices))[:, ::-1], axis=1)[:, ::-1]
    before, after = np.where(before < 0, after, before), np.where(after == len(slices), before, after)
    left, right = np.take_along_axis(tracks, before, 1), np.take_along_axis(tracks, after, 1)
    return left + (right - left) * (slices - before) / np.maximum(after - before, 1)


def cosine_terms(tracks: Floats, count: int) -> Floats:
    """The first terms (tokens, count) of tracks (tokens, slices), in the tracks' unit.

    Gaps are bridged by straight lines. A track that is more than half gaps gives NaN.
    """
    slices = tracks.shape[1]
    gaps = np.isnan(tracks).sum(axis=1)
    mendable = (gaps > 0) & (2 * gaps <= slices)
    if mendable.any():
        tracks = tracks.copy()
        tracks[mendable] = _bridged(tracks[mendable])
    basis = 2 / slices * _cosines(count, slices)
    basis[0] /= 2
    return np.einsum("ks,ts->tk", basis, tracks)  # unlike BLAS, the same digits in a batch of any size


def smooth_tracks(terms: Floats, slices: int) -> Floats:
    """The tracks (tokens, slices) that these terms (tokens, count) describe."""
    return terms @ _cosines(terms.shape[1], slices)
