"""The spectra that the tracker's network is given for each point, before their logarithm is taken."""

import numpy as np

from lpcore.kernels.formant.band_scale import BANDS
from lpcore.kernels.simd.compile import Array, kernel

_FLOOR = 1e-6  # of the token's mean power


@kernel
def mix_spectra(grid: Array, own: Array, mixes: Array, out: Array, total: Array) -> None:
    """Weighted sums of a token's frames, relative to its mean power.

    grid: (tokens, frames, BANDS). own: (tokens, slots, BANDS), the frame at each slot.
    mixes: (slots, n, frames + 1), weights of the grid's frames and then of the slot's own.
    out: (tokens, slots, n, BANDS). total: scratch, (BANDS,).
    """
    frames = grid.shape[1]
    for token in range(grid.shape[0]):
        for band in range(BANDS):
            total[band] = 0.0
        for frame in range(frames):
            for band in range(BANDS):
                total[band] += grid[token, frame, band]
        level = 1e-20  # for digital silence; an excerpt that holds anything runs from -1 to 1
        for band in range(BANDS):
            level += total[band]
        scale = frames * BANDS / level
        for slot in range(mixes.shape[0]):
            for mix in range(mixes.shape[1]):
                weight = mixes[slot, mix, frames] * scale
                for band in range(BANDS):
                    total[band] = _FLOOR + weight * own[token, slot, band]
                for frame in range(frames):
                    weight = mixes[slot, mix, frame] * scale
                    if weight:
                        for band in range(BANDS):
                            total[band] += weight * grid[token, frame, band]
                for band in range(BANDS):
                    out[token, slot, mix, band] = np.float32(total[band])


@kernel
def map_poles(places: Array, weights: Array, out: Array) -> None:
    """Add each pole's weight to the two bands around its place, the nearer one getting more.

    places, weights: (rows, poles), NaN for none. out: (rows, BANDS).
    """
    for row in range(places.shape[0]):
        for pole in range(places.shape[1]):
            place = places[row, pole]
            if 0 <= place < BANDS - 1:
                below = int(place)
                out[row, below] += weights[row, pole] * (below + 1 - place)
                out[row, below + 1] += weights[row, pole] * (place - below)
