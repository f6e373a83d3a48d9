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


def frame_spans(tokens: Array, offset: float) -> Array:
    """(tokens, 2): the frames [first, last) of each token in a contour, at least one."""
    spans = np.empty((len(tokens), 2))
    spans[:, 0], spans[:, 1] = tokens["start"], tokens["end"]
    frames = (spans * FRAME_RATE + (offset * FRAME_RATE + 0.5)).clip(0, 2.0**53).astype(np.int64)
    np.maximum(frames[:, 1], frames[:, 0] + 1, out=frames[:, 1])
    return frames
