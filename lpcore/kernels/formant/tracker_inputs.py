"""The log spectra and the map of poles that the tracker's network is given. Lanes are bands."""

from lpcore.kernels.formant.band_scale import BANDS
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.elementary import log
from lpcore.kernels.simd.vector import broadcast, fetch, fma, lane_sum, lanes, splat, store

_FLOOR = 1e-6  # of the token's mean power
_SCALE, _SHIFT = 0.4, 1.0  # give the logarithms a mean near 0 and a deviation near 1


@kernel
def mix_spectra(grid: Array, own: Array, mixes: Array, out: Array, unrest: Array) -> None:
    """Logarithms of weighted sums of a token's frames, relative to its mean power. All is single precision.

    grid: (tokens, frames, BANDS). own: (tokens, slots, BANDS), the frame at each slot.
    mixes: (slots, n, frames + 1), weights of the grid's frames and then of the slot's own.
    out: (tokens, slots, inputs), of which this fills the first n × BANDS.
    unrest: (tokens, BANDS), the log of each band's mean over the grid less its mean log; 0 if it is steady.
    """
    frames = grid.shape[1]
    for token in range(grid.shape[0]):
        powers, total = grid[token], splat(0.0, grid)
        for at in range(0, powers.size, lanes(grid)):
            total += fetch(powers, at)
        scale = powers.size / (lane_sum(total) + 1e-20)  # not infinite for an excerpt of zeros
        for band in range(0, BANDS, lanes(grid)):
            total = logs = splat(0.0, grid)
            for frame in range(frames):
                power = fma(fetch(powers, frame * BANDS + band), scale, _FLOOR)
                total, logs = total + power, logs + log(power)
            store(unrest[token], band, log(total * (1 / frames)) - logs * (1 / frames))
        for slot in range(mixes.shape[0]):
            for mix in range(mixes.shape[1]):
                weights = mixes[slot, mix]
                for band in range(0, BANDS, lanes(grid)):
                    total = broadcast(weights, frames) * fetch(own[token, slot], band)
                    for frame in range(frames):
                        total = fma(broadcast(weights, frame), fetch(powers, frame * BANDS + band), total)
                    value = fma(log(fma(total, scale, _FLOOR)), _SCALE, _SHIFT)
                    store(out[token, slot], mix * BANDS + band, value)


@kernel
def map_poles(places: Array, strengths: Array, out: Array, first: int) -> None:
    """Share each pole's strength between the two bands around its place, the nearer one getting more.

    places, strengths: (rows, poles), NaN for none. out: (rows, inputs); this fills BANDS from `first` on.
    """
    for row in range(places.shape[0]):
        for band in range(BANDS):
            out[row, first + band] = 0.0
        for pole in range(places.shape[1]):
            place = places[row, pole]
            if 0 <= place < BANDS - 1:
                below = int(place)
                out[row, first + below] += strengths[row, pole] * (below + 1 - place)
                out[row, first + below + 1] += strengths[row, pole] * (place - below)
