"""From the network's distributions to whole readings of a token: F1 to F3 at every slot.

A reading is a choice of one peak for each formant in the middle of the token. It is followed outwards: first
to the anchors on either side, then to every other slot, each time favouring peaks near the track so far. So
tracks are continuous, and no slot but an anchor has a say in another. Last, each peak is drawn towards the
poles of linear prediction around it, as far as the network trusts them. Frequencies are places on the scale
of bands.
"""

import math
from typing import NamedTuple

import numpy as np

from lpcore.kernels.formant.band_scale import BANDS, band_to_hertz
from lpcore.kernels.formant.selective_lp import POLES
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import fetch, fma, lanes, select, splat, store

BINS = 80  # bands over which each formant's distribution runs
FIRST_BANDS = (0, 21, 44)  # so F1 is below 2,590 Hz, F2 from 500 to 3,840 Hz, and F3 from 1,150 to 5,630 Hz
PEAK_REACH, POLE_REACH = 10, 4.0  # bands, within which mass belongs to a peak and a pole may refine it
SUPPORT_REACH = 2  # bands, within which a pole makes a formant likelier
READINGS = 3
PEAKS = 3  # of each formant, from which readings are made

_GAP = 4  # bands, at least, between the peaks of two formants; closer ones are one resonance taken twice
_HOLLOW = 0.02  # of the mass around it; a band with less is the gap between two rivals, and no peak
_RIVALS_APART = 5  # bands, at least, between the peaks of one formant
# A peak this many bands from the track so far loses one unit of log probability; one twice as far, four.
# From the middle to a side anchor a diphthong's F2 moves some 20 bands, which must cost little.
_SIDE_LEEWAY, _POINT_LEEWAY, _RUNNER_UP_LEEWAY = 16.0, 6.0, 3.0
_DISORDER = 50.0  # the log odds against formants that are out of order
_WORST_RUNNER_UP = 14.0  # log odds against it, beyond which it is not worth showing

_ANCHORS, _MIDDLE = 3, 1  # the first slots are the anchors, in order of time
_HERTZ = band_to_hertz(np.arange(BANDS))


class Evidence(NamedTuple):
    """What is known of each token at each slot. Every array starts with the axes (tokens, slots)."""

    shares: Array
    logits: Array  # (..., 3, BINS): each band's log mass, or at the top of a hump that of the whole hump
    gathered: Array  # (..., 3, BINS): the mass around each band
    own_weight: Array  # (..., 3): of the network's own estimate
    own_breadth: Array  # (..., 3): its log bandwidth
    trust: Array  # (..., 3, analyses): the weight of each analysis's poles
    places: Array  # (..., poles): POLES for each analysis, NaN for none
    strengths: Array  # (..., poles)
    breadths: Array  # (..., poles): log bandwidths


@kernel(inline=True)
def _biweight(distance: float, reach: float) -> float:
    return max(1.0 - (distance / reach) ** 2, 0.0) ** 2


@kernel
def add_support(places: Array, strengths: Array, trust: Array, out: Array) -> None:
    """Add a bump at each pole to each formant's bins, as high as the formant's trust in that pole's analysis.

    places, strengths: (rows, poles). trust: (rows, 3, analyses). out: (rows, 3, BINS).
    """
    for row in range(places.shape[0]):
        for pole in range(places.shape[1]):
            place = places[row, pole]
            if 0 <= place < BANDS:
                for band in range(int(place) + 1 - SUPPORT_REACH, int(place) + 1 + SUPPORT_REACH):
                    bump = strengths[row, pole] * _biweight(band - place, SUPPORT_REACH)
                    for formant in range(3):
                        at = band - FIRST_BANDS[formant]
                        if 0 <= at < BINS:
                            out[row, formant, at] += bump * trust[row, formant, pole // POLES]


@kernel(inline=True)
def _copy_between_zeros(row: Array, spaced: Array) -> None:
    for at in range(0, BINS, lanes(row)):
        store(spaced, PEAK_REACH + at, fetch(row, at))


@kernel
def gather_mass(masses: Array, gathered: Array, lifted: Array, spaced: Array) -> None:
    """Let each hump of a distribution (rows, BINS) count as a whole. All is single precision.

    The likeliest single band may be a spike at the edge of a broad hump. A value is least likely to be far
    off where most mass lies around it.

    gathered: the mass within PEAK_REACH of each bin, the nearer counting more.
    lifted: that at its own peaks, and the masses elsewhere. A peak that is _HOLLOW is not lifted, so the two
    rivals beside it compete by their single bands. spaced: scratch of BINS + 2 × PEAK_REACH zeros.
    """
    for row in range(masses.shape[0]):
        _copy_between_zeros(masses[row], spaced)
        for at in range(0, BINS, lanes(masses)):
            total = splat(0.0, masses)
            for step in range(1, 2 * PEAK_REACH):
                total = fma(fetch(spaced, at + step), _biweight(step - PEAK_REACH, PEAK_REACH), total)
            store(gathered[row], at, total)
        _copy_between_zeros(gathered[row], spaced)
        for at in range(0, BINS, lanes(masses)):
            below, above = fetch(spaced, PEAK_REACH + at - 1), fetch(spaced, PEAK_REACH + at + 1)
            here, mass = fetch(gathered[row], at), fetch(masses[row], at)
            is_peak = (here >= below) & (here > above) & (mass > here * _HOLLOW)
            store(lifted[row], at, select(is_peak, here, mass))


@kernel(inner=True)
def _highest_peaks(logits: Array, peaks: Array) -> None:
    """The bins of the highest local maxima, best first and well apart. For want of more, the best again."""
    for rank in range(PEAKS):
        best, height = peaks[0] if rank else 0, -np.inf
        for at in range(BINS):
            value = logits[at]
            if value > height and value >= logits[max(at - 1, 0)] and value >= logits[min(at + 1, BINS - 1)]:
                apart = rank == 0 or 0 < at < BINS - 1
                for higher in range(rank):
                    apart &= abs(at - peaks[higher]) >= _RIVALS_APART
                if apart:
                    best, height = at, value
        peaks[rank] = best


@kernel(inner=True)
def _best_readings(logits: Array, peaks: Array, chosen: Array) -> int:
    """Put the bins of the likeliest choices of three peaks in chosen (READINGS, 3). Returns how many."""
    for formant in range(3):
        _highest_peaks(logits[formant], peaks[formant])
    lowest, previous = -np.inf, np.inf
    for reading in range(READINGS):
        best = lowest
        for choice in range(PEAKS**3):
            f1 = peaks[0, choice % PEAKS]
            f2 = peaks[1, choice // PEAKS % PEAKS]
            f3 = peaks[2, choice // PEAKS**2]
            score = float(logits[0, f1]) + logits[1, f2] + logits[2, f3]
            if min(f2 + FIRST_BANDS[1] - f1, f3 + FIRST_BANDS[2] - f2 - FIRST_BANDS[1]) < _GAP:
                score -= _DISORDER
            if best < score < previous:
                best, chosen[reading, 0], chosen[reading, 1], chosen[reading, 2] = score, f1, f2, f3
        if best == lowest:
            return reading
        if reading == 0:
            lowest = best - _WORST_RUNNER_UP
        previous = best
    return READINGS


@kernel(inner=True)
def _peak_near(logits: Array, guide: float, leeway: float, lowest: int) -> int:
    best, height, stiffness = BINS - 1, -np.inf, 1.0 / leeway**2
    for at in range(max(lowest, 0), BINS):
        score = logits[at] - stiffness * (at - guide) ** 2
        if score > height:
            best, height = at, score
    return best


@kernel(inner=True)
def _summit(heights: Array, peak: int) -> float:
    """The top of the parabola through a bin and its neighbours, if the bin is the highest of the three."""
    if 0 < peak < BINS - 1:
        rise, fall = float(heights[peak] - heights[peak - 1]), float(heights[peak] - heights[peak + 1])
        if rise >= 0 and fall > 0:
            return peak + 0.5 * (rise - fall) / (rise + fall)
    return float(peak)


@kernel(inner=True)
def _refine(evidence: Evidence, token: int, slot: int, formant: int, place: float) -> tuple[float, float]:
    """The place and log bandwidth of a peak, averaged with those of the poles around it."""
    total = float(evidence.own_weight[token, slot, formant])
    moment, breadth = 0.0, total * evidence.own_breadth[token, slot, formant]
    for pole in range(evidence.places.shape[2]):
        distance = evidence.places[token, slot, pole] - place
        if abs(distance) < POLE_REACH:
            trust = evidence.trust[token, slot, formant, pole // POLES]
            weight = trust * evidence.strengths[token, slot, pole] * _biweight(distance, POLE_REACH)
            total += weight
            moment += weight * distance
            breadth += weight * evidence.breadths[token, slot, pole]
    return place + moment / total, breadth / total


@kernel(inner=True)
def _guide(tracks: Array, shares: Array, slot: int, formant: int) -> float:
    """Where a formant is expected at a slot: on the lines between the anchors, and level beyond them."""
    middle = tracks[_MIDDLE, formant]
    if slot < _ANCHORS:
        return middle
    side = 0 if shares[slot] < shares[_MIDDLE] else 2
    way = min((shares[slot] - shares[_MIDDLE]) / (shares[side] - shares[_MIDDLE]), 1.0)
    return middle + way * (tracks[side, formant] - middle)


@kernel
def follow_readings(evidence: Evidence, places: Array, breadths: Array, peaks: Array, chosen: Array) -> None:
    """places, breadths: (tokens, READINGS, slots, 3), left as they are for a reading that does not exist.

    peaks: (3, PEAKS) and chosen: (READINGS, 3) are scratch for integers.
    """
    for token in range(places.shape[0]):
        for reading in range(_best_readings(evidence.logits[token, _MIDDLE], peaks, chosen)):
            tracks = places[token, reading]
            for turn in range(tracks.shape[0]):
                slot = 1 - turn if turn < 2 else turn  # the middle anchor comes first
                leeway = _SIDE_LEEWAY if slot < _ANCHORS else _POINT_LEEWAY
                if reading:  # held tightly, or it would slide back to the best reading
                    leeway = _RUNNER_UP_LEEWAY
                below = 0.0
                for formant in range(3):
                    first = FIRST_BANDS[formant]
                    if reading and chosen[reading, formant] == chosen[0, formant]:
                        place, breadth = places[token, 0, slot, formant], breadths[token, 0, slot, formant]
                    else:
                        peak = chosen[reading, formant]
                        if slot != _MIDDLE:
                            guide = _guide(tracks, evidence.shares[token], slot, formant) - first
                            lowest = math.ceil(below) + _GAP - first
                            peak = _peak_near(evidence.logits[token, slot, formant], guide, leeway, lowest)
                        place = first + _summit(evidence.gathered[token, slot, formant], peak)
                        place, breadth = _refine(evidence, token, slot, formant, place)
                    below = max(place, below + 1.0)
                    tracks[slot, formant], breadths[token, reading, slot, formant] = below, breadth


@kernel
def weigh_doubt(masses: Array, hertz: Array, risks: Array, spreads: Array) -> None:
    """For values (rows, 3): the mass (rows, 3, BINS) that they miss by over 10%, and its mean distance."""
    for row in range(hertz.shape[0]):
        for formant in range(3):
            total = missed = distance = 0.0
            for at in range(BINS):
                mass, truth = masses[row, formant, at], _HERTZ[FIRST_BANDS[formant] + at]
                error = abs(hertz[row, formant] - truth)
                total += mass
                missed += mass if error > 0.1 * truth else 0.0
                distance += mass * error
            risks[row, formant], spreads[row, formant] = missed / total, distance / total
