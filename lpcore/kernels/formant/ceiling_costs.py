"""How unlike a vowel's formants each ceiling's tracks are, lanes being ceilings.

Costs are negative log odds. The weights were fitted by logistic regression and then rounded.
"""

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.elementary import log
from lpcore.kernels.simd.vector import LANES, fma, get, load, maximum, minimum, put, select, splat, store

_ROUGHNESS = 0.55  # per log of a track's mean distance from a smooth curve
_BREADTH = (1.4, 1.4, 0.3)  # per log of B1, B2 and B3
_DISAGREEMENT, _FAR = 2.4, 200.0  # for a formant this many hertz or more from every robust pole
_HIGH_F1, _HIGHEST_F1 = 6.5, 1200.0  # per log of the excess
_MISSING_BANDWIDTH = 2000.0


@kernel
def ceiling_costs(
    tracks: Array, poles: Array, smoother: Array, ceilings: Array, out: Array, logs: Array
) -> None:
    """Adds to `out`, (tokens, padded ceilings).

    tracks: (tokens, frames, 2, 3, padded ceilings). smoother: (n, n), for the first n frames of each token.
    poles: (tokens, 3 or more, k), the robust frequencies at its first three frames.
    """
    width, frames = ceilings.size, smoother.shape[0]
    for token in range(tracks.shape[0]):
        own = tracks[token]
        for first in range(0, width, LANES):
            cost = load(out, token * width + first)
            for slot in range(3):
                for frame in range(frames):
                    at = (6 * frame + slot) * width + first
                    frequency, bandwidth = load(own, at), load(own, at + 3 * width)
                    found = frequency == frequency
                    put(logs, frame, log(select(found, frequency, load(ceilings, first))))
                    breadth = log(select(found, bandwidth, _MISSING_BANDWIDTH) + 50.0)
                    cost = fma(breadth, _BREADTH[slot] / frames, cost)
                    if slot == 0:
                        cost = fma(
                            maximum(get(logs, frame) - np.log(_HIGHEST_F1), 0.0), _HIGH_F1 / frames, cost
                        )
                    if frame < 3:
                        distance = splat(_FAR)
                        for pole in poles[token, frame]:
                            distance = minimum(abs(frequency - pole), distance)
                        cost = fma(distance, _DISAGREEMENT / (3 * _FAR), cost)
                roughness = splat(0.01)
                for frame in range(frames):
                    miss = get(logs, frame)
                    for other in range(frames):
                        miss = fma(get(logs, other), -smoother[frame, other], miss)
                    roughness = fma(abs(miss), 1 / frames, roughness)
                cost = fma(log(roughness), _ROUGHNESS, cost)
            store(out, token * width + first, cost)
