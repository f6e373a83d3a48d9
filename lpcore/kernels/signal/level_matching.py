"""A cheap contour of the level in the band of the first two formants, and spans slid along it."""

import math

import numpy as np

from lpcore.kernels.simd.compile import Array, kernel

_PROBES = 8  # outputs of the filter that are taken in each frame
_TAPS = 8
_SILENT_POWER = 1e-30


@kernel
def band_levels(signal: Array, hop: float, spacing: int, levels: Array) -> None:
    """The level in dB of each frame of `hop` samples, from a few outputs of a band-pass filter.

    The filter is the sum of four samples less the sum of the next four, `spacing` apart. At a spacing of
    1/8000 s it passes 300 to 1,500 Hz, and neither an offset nor much hum or frication.
    """
    last_start = signal.size - 1 - (_TAPS - 1) * spacing
    step = hop / _PROBES
    for frame in range(levels.size):
        power = 0.0
        for probe in range(_PROBES):
            start = min(int((frame * _PROBES + probe) * step), last_start)
            output = 0.0
            for tap in range(_TAPS // 2):
                # Unsigned indices spare the test for a negative one.
                early, late = (
                    np.uint64(start + tap * spacing),
                    np.uint64(start + (tap + _TAPS // 2) * spacing),
                )
                output += float(signal[early]) - float(signal[late])
            power += output * output
        levels[frame] = 10 * math.log10(power if _SILENT_POWER < power < math.inf else _SILENT_POWER)


@kernel
def shifted_scores(levels: Array, depth: float, spans: Array, totals: Array, scores: Array) -> None:
    """The spans' mean level, for each shift in frames from -reach to reach, where scores has 2 reach + 1.

    Levels count from `depth` dB below the peak, and as 0 below that or beyond the ends, so that the quietness
    of a pause weighs nothing. totals: scratch, one longer than levels.
    """
    count, reach = levels.size, scores.size // 2
    peak = -math.inf
    for frame in range(count):
        peak = max(peak, levels[frame])
    totals[0] = 0.0
    for frame in range(count):
        totals[frame + 1] = totals[frame] + max(levels[frame] - peak + depth, 0.0)
    for index in range(scores.size):
        scores[index] = 0.0
    for span in range(len(spans)):
        first, last = spans[span, 0] - reach, spans[span, 1] - reach
        weight = 1 / ((last - first) * len(spans))
        for index in range(scores.size):
            inside = totals[min(max(last + index, 0), count)] - totals[min(max(first + index, 0), count)]
            scores[index] += weight * inside
