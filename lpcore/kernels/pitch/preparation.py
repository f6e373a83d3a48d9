"""From a signal and times in seconds to what the other pitch kernels read.

Whether a sound is loud enough to be voice is judged against the loudest sound within a few seconds. So a door
that slams costs no more than those seconds. In a long pause, the recording's usual peak stands in for that.
"""

import numpy as np

from lpcore.kernels.pitch.cues import Times
from lpcore.kernels.signal.decimation import variance
from lpcore.kernels.simd.compile import Array, kernel

_REACH = 3  # whole seconds to each side
_LEAST_SWING = 30.0  # of power within a second; hum and steady noise swing less
_USUAL_SHARE = 0.25  # of the seconds that swing, so many reach the usual peak
_SEARCH_STEP = 0.8  # of power: about a decibel


@kernel(inner=True)
def _survey(signal: Array, rate: float, block: int, peaks: Array, troughs: Array) -> float:
    """For each second, the powers that three blocks in a row stay above and below, as a click's do not.

    Returns the highest peak, or failing that the power of the loudest block.
    """
    for second in range(peaks.size):
        peaks[second], troughs[second] = 0.0, np.inf
    lasting = briefly = before = earlier = 0.0
    for start in range(0, signal.size - block + 1, block):
        power, second = variance(signal, start, block, peaks), int(start / rate)
        if not power < np.inf:
            power = 0.0
        peaks[second] = max(peaks[second], min(power, before, earlier))
        troughs[second] = min(troughs[second], max(power, before, earlier))
        lasting, briefly = max(lasting, peaks[second]), max(briefly, power)
        earlier, before = before, power
    return lasting if lasting > 0 else briefly


@kernel(inner=True)
def _usual_peak(peaks: Array, troughs: Array, loudest: float) -> float:
    """The upper quartile of the peaks of the seconds in which something happens; with none, the loudest."""
    usual = loudest
    while True:
        swinging = reaching = 0
        for second in range(peaks.size):
            if peaks[second] > _LEAST_SWING * max(troughs[second], 0.0):
                swinging += 1
                reaching += peaks[second] >= usual
        if reaching >= _USUAL_SHARE * swinging:
            return usual
        usual *= _SEARCH_STEP


@kernel
def reference_levels(
    signal: Array, rate: float, block: int, seconds: Array, peaks: Array, troughs: Array, out: Array
) -> float:
    """Returns the gain that gives the loudest blocks a power of 1; `out` is each time's reference after it.

    block: in samples. peaks, troughs: float32 scratch, with a place for each second that is begun.
    """
    loudest = _survey(signal, rate, block, peaks, troughs)
    usual = _usual_peak(peaks, troughs, loudest)
    for time in range(seconds.size):
        reference, own = usual, int(seconds[time])
        for second in range(max(0, own - _REACH), min(peaks.size, own + _REACH + 1)):
            reference = max(reference, peaks[second])
        out[time] = reference / loudest if loudest > 0 else 1.0
    return 1 / np.sqrt(loudest) if loudest > 0 else 1.0


@kernel
def place_times(seconds: Array, counts: Array, bounds: Array, rate: float, margin: int, times: Times) -> None:
    """Fill the indices. Signal i has counts[i] times, and lies with its margins from bound i to i + 1."""
    time = 0
    for signal in range(counts.size):
        start, stop = bounds[signal] + margin, bounds[signal + 1] - margin
        # Frames near an end of their signal move inwards, at most to its middle.
        edge = min(margin // 2, (stop - start) // 2)
        for _ in range(counts[signal]):
            times.at[time] = start + int(seconds[time] * rate + 0.5)
            times.earliest[time], times.latest[time] = start + edge, stop - edge
            time += 1
