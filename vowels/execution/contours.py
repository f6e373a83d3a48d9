"""A recording's samples and coarse levels, as the survey and the clips share them."""

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.signal.levels import FRAME_RATE, vowel_band_levels
from vowels.io.audio import AudioFile

WHOLE_FILE_SECONDS = 30.0
_BLOCK_SECONDS = 10


class Samples:
    """The samples of an open recording. One of up to 30 s is read once, and kept as `whole`."""

    def __init__(self, audio: AudioFile, frames: int) -> None:
        self._audio = audio
        self.rate, self.channels = audio.samplerate, audio.channels
        self.whole = audio.read(0, frames) if frames <= WHOLE_FILE_SECONDS * self.rate else None
        # A file that was cut short holds less than its header says.
        self.frames = frames if self.whole is None else len(self.whole)

    def read(self, first: int, last: int) -> Array:
        """Samples [first, last) as (samples, channels)."""
        if self.whole is not None:
            return self.whole[first:last]
        return self._audio.read(min(first, self.frames), min(last, self.frames))

    def levels(self, first: int, last: int) -> Floats:
        """(channels, frames): the contours over frames [first, last) of 10 ms, or to the end."""
        step = _BLOCK_SECONDS * FRAME_RATE
        blocks = []
        for start in range(first, last, step):
            stop = min(start + step, last)
            block = self.read(start * self.rate // FRAME_RATE, -(-stop * self.rate // FRAME_RATE))
            blocks.append([vowel_band_levels(signal, self.rate)[: stop - start] for signal in block.T])
        return np.concatenate(blocks, axis=1)

    def contour(self, channel: int, first: int, last: int) -> Floats:
        """One channel (from 0) of `levels`."""
        if self.whole is not None:
            return vowel_band_levels(self.whole[:, channel], self.rate)[first:last]
        return self.levels(first, last)[channel]


def frame_span(start: float, end: float) -> tuple[int, int]:
    """The frames [first, last) of a contour between these finite times in seconds: at least one."""
    first = max(0, round(start * FRAME_RATE))
    return first, max(first + 1, round(end * FRAME_RATE))
