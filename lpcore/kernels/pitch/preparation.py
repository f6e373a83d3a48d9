"""From a signal and times in seconds to what the other pitch kernels read."""

import numpy as np

from lpcore.kernels.pitch.cues import Analysis, Times
from lpcore.kernels.signal.decimation import decimate, variance
from lpcore.kernels.simd.compile import Array, kernel


@kernel(inner=True)
def _loudest_power(signal: Array, length: int, like: Array) -> float:
    """The highest variance that three blocks in a row reach, as a click's do not; failing that, one block."""
    lasting = briefly = before = earlier = 0.0
    for start in range(0, signal.size - length + 1, length):
        power = variance(signal, start, length, like)
        if not power < np.inf:
            power = 0.0
        lasting, briefly = max(lasting, min(power, before, earlier)), max(briefly, power)
        earlier, before = before, power
    return lasting if lasting > 0 else briefly


@kernel
def lay_down(
    signal: Array, taps: Array, step: float, block: int, margin: int, buffer: Array, out: Array
) -> None:
    """Decimate a signal, scaled so that its loudest blocks of `block` samples have a power of 1."""
    loudest = _loudest_power(signal, block, out)
    decimate(signal, taps, step, 1 / np.sqrt(loudest) if loudest > 0 else 1.0, margin, buffer, out)


@kernel
def place_times(seconds: Array, counts: Array, bounds: Array, analysis: Analysis, times: Times) -> None:
    """Fill `times`. Signal i has counts[i] of them, and lies with its margins between bounds i and i + 1."""
    margin, time = analysis.long.weights.size, 0
    for signal in range(counts.size):
        start, stop = bounds[signal] + margin, bounds[signal + 1] - margin
        # Frames near an end of their signal move inwards, at most to its middle.
        edge = min(margin // 2, (stop - start) // 2)
        for _ in range(counts[signal]):
            times.at[time] = start + int(seconds[time] * analysis.rate + 0.5)
            times.earliest[time], times.latest[time] = start + edge, stop - edge
            time += 1
