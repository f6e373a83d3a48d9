"""The cheapest path of formant tracks through each frame's candidates (Viterbi). Lanes are states.

A state gives the tracks increasing candidates. The jump between two states costs the sum of their tracks'
differences in height, which is the log2 frequency times the track's transition cost.
"""

from typing import NamedTuple

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import LANES, broadcast, load, minimum, select, splat, store

# The rows of a stretch's settings (4, tracks).
REFERENCE, FREQUENCY_COST, BANDWIDTH_COST, TRANSITION_COST = range(4)
# The columns of a frame's summary. Its candidates' slots follow, by rising frequency.
COUNT, BEST, SLOTS = range(3)
# The rows of a layer (2 + tracks, states): the cheapest path's cost, its previous state, and the heights.
_TOTAL, _FROM, _HEIGHT = range(3)
# What one call of `advance` hands to the next: how many paths are worth extending, and in which stretch.
_KEPT, _STRETCH = range(2)


class Candidates(NamedTuple):
    """(frames, slots) each."""

    hertz: Array
    octaves: Array  # log2 of the frequency
    width: Array  # bandwidth / frequency
    extra: Array  # an added cost


class Trellis(NamedTuple):
    """The states, and what the search records about each frame."""

    states: Array  # (states, tracks), so that those which need only the first k candidates come first
    usable: Array  # usable[k] is their number
    summaries: Array  # (frames, SLOTS + slots)
    previous: Array  # (frames, states): the state from which each is reached most cheaply


class Scratch(NamedTuple):
    old: Array  # a layer: the paths that are worth extending
    new: Array  # a layer: the states of this frame
    costs: Array  # (tracks, slots): what each track would pay for each candidate
    heights: Array  # (tracks, slots)
    carried: Array  # [_KEPT, _STRETCH], which start as [0, -1]


@kernel(inline=True)
def _local_cost(candidates: Candidates, frame: int, slot: int, settings: Array, track: int) -> float:
    distance = abs(candidates.hertz[frame, slot] - settings[REFERENCE, track]) * 1e-3
    cost = settings[FREQUENCY_COST, track] * distance + candidates.extra[frame, slot]
    return cost + settings[BANDWIDTH_COST, track] * candidates.width[frame, slot]


@kernel(inline=True)
def _rank(candidates: Candidates, frame: int, summary: Array) -> int:
    """Sort the slots of a frame's candidates into its summary, and return their number."""
    count = 0
    for slot in range(candidates.hertz.shape[1]):
        if np.isfinite(
            candidates.octaves[frame, slot] + candidates.width[frame, slot] + candidates.extra[frame, slot]
        ):
            at = count
            while at and candidates.hertz[frame, summary[SLOTS + at - 1]] > candidates.hertz[frame, slot]:
                summary[SLOTS + at] = summary[SLOTS + at - 1]
                at -= 1
            summary[SLOTS + at] = slot
            count += 1
    summary[COUNT] = count
    return count


@kernel
def advance(
    candidates: Candidates,
    stretch_of: Array,
    settings: Array,
    trellis: Trellis,
    start: int,
    stop: int,
    scratch: Scratch,
    totals: Array,
) -> None:
    """Extend the paths over frames start to stop, passing over frames with fewer candidates than tracks."""
    states, usable, summaries, previous = trellis
    old, new, costs, heights, carried = scratch
    tracks, size = states.shape[1], new.shape[1]
    for frame in range(start, stop):
        summary = summaries[frame]
        count = _rank(candidates, frame, summary)
        if count < tracks:
            continue
        stretch = stretch_of[frame]
        setting = settings[min(stretch, len(settings) - 1)]
        alive = usable[count]
        for track in range(tracks):
            for k in range(track, count - tracks + track + 1):
                slot = summary[SLOTS + k]
                costs[track, k] = _local_cost(candidates, frame, slot, setting, track)
                heights[track, k] = setting[TRANSITION_COST, track] * candidates.octaves[frame, slot]
        for state in range(alive):
            total = 0.0
            for track in range(tracks):
                total += costs[track, states[state, track]]
                new[_HEIGHT + track, state] = heights[track, states[state, track]]
            new[_TOTAL, state] = total

        if stretch == carried[_STRETCH]:
            for first in range(0, alive, LANES):
                least, source = splat(np.inf), splat(0.0)
                for path in range(carried[_KEPT]):
                    cost = broadcast(old, _TOTAL * size + path)
                    for row in range(_HEIGHT * size, (_HEIGHT + tracks) * size, size):
                        cost += abs(load(new, row + first) - broadcast(old, row + path))
                    source = select(cost < least, broadcast(old, _FROM * size + path), source)
                    least = minimum(cost, least)
                store(new, _TOTAL * size + first, least + load(new, _TOTAL * size + first))
                store(new, _FROM * size + first, source)
        best, lowest = 0, np.inf
        for state in range(alive):
            previous[frame, state] = new[_FROM, state]
            if new[_TOTAL, state] < lowest:
                best, lowest = state, new[_TOTAL, state]
        summary[BEST], totals[stretch] = best, lowest

        # A path that costs more than the best one plus the jump between the two can never be the way on.
        # Every state is copied, and overwritten unless it is kept: a branch here would be unpredictable.
        kept = 0
        for state in range(alive):
            detour = lowest
            for row in range(_HEIGHT, _HEIGHT + tracks):
                detour += abs(new[row, state] - new[row, best])
                old[row, kept] = new[row, state]
            old[_TOTAL, kept], old[_FROM, kept] = new[_TOTAL, state], state
            kept += 1 if (new[_TOTAL, state] < detour) | (state == best) else 0
        carried[_KEPT], carried[_STRETCH] = kept, stretch


@kernel(inner=True)
def _place_few(
    candidates: Candidates,
    frame: int,
    summary: Array,
    setting: Array,
    sides: tuple[int, int],
    costs: Array,
    out: Array,
) -> None:
    """Give too few candidates the tracks that suit them, beside the path in the frames `sides` (-1: none)."""
    tracks, count = out.shape[1], summary[COUNT]
    # costs[t, k]: the least cost of placing the first k candidates on the first t tracks.
    for track in range(tracks + 1):
        costs[track, 0] = 0.0
        for k in range(1, count + 1):
            costs[track, k] = np.inf
            if k <= track:
                slot = summary[SLOTS + k - 1]
                cost = costs[track - 1, k - 1] + _local_cost(candidates, frame, slot, setting, track - 1)
                for side in sides:
                    if side >= 0:
                        jump = (
                            candidates.octaves[frame, slot] - candidates.octaves[side, out[side, track - 1]]
                        )
                        cost += setting[TRANSITION_COST, track - 1] * abs(jump)
                costs[track, k] = min(cost, costs[track - 1, k])
    for track in range(tracks, 0, -1):
        out[frame, track - 1] = -1
        if count and (count == track or costs[track, count] < costs[track - 1, count]):
            count -= 1
            out[frame, track - 1] = summary[SLOTS + count]


@kernel
def trace_back(
    candidates: Candidates, edges: Array, settings: Array, trellis: Trellis, costs: Array, out: Array
) -> None:
    """Write each track's slot, or -1, for the stretches of frames between consecutive edges."""
    states, _, summaries, previous = trellis
    tracks = states.shape[1]
    for stretch in range(len(edges) - 1):
        first, stop = edges[stretch], edges[stretch + 1]
        state = -1
        for frame in range(stop - 1, first - 1, -1):
            if summaries[frame, COUNT] >= tracks:
                state = summaries[frame, BEST] if state < 0 else state
                for track in range(tracks):
                    out[frame, track] = summaries[frame, SLOTS + states[state, track]]
                state = previous[frame, state]
        before, after = -1, first
        for frame in range(first, stop):
            if summaries[frame, COUNT] >= tracks:
                before = frame
                continue
            after = max(after, frame)
            while after < stop and summaries[after, COUNT] < tracks:
                after += 1
            setting = settings[min(stretch, len(settings) - 1)]
            sides = before, after if after < stop else -1
            _place_few(candidates, frame, summaries[frame], setting, sides, costs, out)
