"""Where Praat puts the frames of a formant analysis, and its window.

The order of the floating-point operations is Praat's: in a third of all frames the value being rounded down
is a whole number but for rounding, and one sample's difference moves a formant by a hertz.
"""

import math
from functools import lru_cache

import numpy as np

from lpcore import checks
from lpcore.checks import Floats, Indices
from lpcore.signal.resampling import Sampling


@lru_cache(16)
def gaussian_window(length: int) -> Floats:
    """Praat's Gaussian window, lowered so that it reaches 0 just outside its ends."""
    edge = math.exp(-12)
    offsets = np.arange(1, length + 1) - 0.5 * (length + 1)
    return checks.frozen((np.exp(-48 * offsets**2 / (length + 1) ** 2) - edge) / (1 - edge))


class FrameGrid:
    """The frames of `To Formant (burg)` if `direct`, else of `To LPC`. Width and step are in seconds."""

    def __init__(self, sampling: Sampling, width: float, step: float, direct: bool) -> None:
        period = 1 / sampling.rate
        duration = sampling.size * period
        self.whole = duration < width  # a signal shorter than the window is one frame
        self.count = 1 if self.whole else math.floor((duration - width) / step) + 1
        self.sampling, self.width, self.step, self.direct = sampling, min(width, duration), step, direct
        self.half = math.floor(width / period) // 2
        if not direct:
            self.first = (
                (sampling.start - 0.5 * period + 0.5 * duration) - 0.5 * (self.count * step) + 0.5 * step
            )
            self.window = gaussian_window(math.floor(self.width * sampling.rate + 0.5))
        elif self.whole:
            self.first = sampling.start + 0.5 * duration
            start = int(self.starts(np.zeros(1, np.int64))[0])
            self.window = gaussian_window(sampling.size)[: min(2 * self.half, sampling.size - start)]
        else:
            self.first = sampling.start + 0.5 * (duration - period - (self.count - 1) * step)
            self.window = gaussian_window(math.floor(width / period))[: 2 * self.half]

    def times(self, frames: Indices) -> Floats:
        return self.first + frames * self.step

    def starts(self, frames: Indices) -> Indices:
        times, origin, period = self.times(frames), self.sampling.start, 1 / self.sampling.rate
        if self.direct:
            return np.maximum(np.floor((times - origin) / period + 1).astype(np.int64) - self.half, 0)
        return np.floor(((times - self.width / 2) - origin) / period + 1 + 0.5).astype(np.int64) - 1
