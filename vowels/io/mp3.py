"""What the first bytes of an MP3 file say about its length, and about where its sound starts.

An MP3 is a run of frames. Its first frame may be a Xing frame, which holds no sound but counts the others,
and says how much padding the encoder put in front. Without one, only decoding shows the length.
"""

import os
import struct
from typing import BinaryIO, NamedTuple

_DECODER_DELAY = 529  # samples by which every decoder's filter bank lags
_PRAAT_DROPS = 625  # samples; found by correlating Praat's reading of MP3s with their originals
_SEARCH_BYTES = 1 << 14
_TAG_BYTES = 1 << 12  # room for the ID3v1 or APE tag that may follow the frames
# From ISO 11172-3 and 13818-3, for layer III. The keys are the header's two bits of version.
_MPEG1 = 3
_RATES = {_MPEG1: (44_100, 48_000, 32_000), 2: (22_050, 24_000, 16_000), 0: (11_025, 12_000, 8000)}
_KILOBITS_MPEG1 = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_KILOBITS_LATER = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_XING_FIELDS = {1: 4, 2: 4, 4: 100, 8: 4}  # the bytes that each flag adds: frames, bytes, index, quality
_LAME_DELAY_AT = 21  # bytes after those fields


class Mp3Layout(NamedTuple):
    """sound_at: the byte at which the first frame of sound starts. frame_samples: 576 or 1,152.

    padding: the decoded samples before the sound, as far as the file states them.
    stated_frames: the Xing frame's count, or None without one.
    length_is_stated: whether that count is true of this file, which has been neither cut nor joined.
    """

    sound_at: int
    frame_samples: int
    padding: int = 0
    stated_frames: int | None = None
    length_is_stated: bool = False

    def in_praat(self, length: int) -> tuple[int, int]:
        """How many samples Praat has where we have `length`, and how many more we have before any sound.

        Praat ignores the stated padding. It plays a Xing frame as silence. It loses the last frame, so it has
        one more than this where a tag follows the sound.
        """
        if self.stated_frames is None:
            return length - self.frame_samples - _PRAAT_DROPS, _PRAAT_DROPS
        lead = _PRAAT_DROPS - self.frame_samples - self.padding
        return self.stated_frames * self.frame_samples - _PRAAT_DROPS, lead


def _after_tags(file: BinaryIO) -> int:
    """The first byte after any ID3v2 tags, whose sizes are written in four bytes of seven bits."""
    position = 0
    while len(head := file.read(10)) == 10 and head.startswith(b"ID3"):
        position += 10 + (head[6] << 21 | head[7] << 14 | head[8] << 7 | head[9])
        file.seek(position)
    return position


def _frame_size(header: bytes) -> tuple[int, int] | None:
    """The bytes and the samples of the layer III frame with this header, or None if it is no such header."""
    if len(header) < 4 or header[0] != 0xFF or header[1] & 0b1110_0110 != 0b1110_0010:
        return None
    version, bitrate, rate = header[1] >> 3 & 3, header[2] >> 4, header[2] >> 2 & 3
    if version not in _RATES or bitrate in (0, 15) or rate == 3:
        return None
    samples, kilobits = (1152, _KILOBITS_MPEG1) if version == _MPEG1 else (576, _KILOBITS_LATER)
    spare_byte = header[2] >> 1 & 1
    return samples * kilobits[bitrate] * 1000 // 8 // _RATES[version][rate] + spare_byte, samples


def read_layout(file: BinaryIO) -> Mp3Layout:
    """The layout of a file that libsndfile has taken for MPEG audio."""
    start = _after_tags(file)
    file.seek(start)
    head = file.read(_SEARCH_BYTES)
    start += len(head) - len(head := head.lstrip(b"\0"))
    if not (size := _frame_size(head[:4])):  # layers I and II have no Xing frames
        return Mp3Layout(start, 1152)
    frame_bytes, frame_samples = size
    # The mark follows the header and up to 32 bytes of side information.
    mark = max(head.find(b"Xing", 4, 42), head.find(b"Info", 4, 42))
    if mark < 0:
        return Mp3Layout(start, frame_samples)
    frame = head[:frame_bytes].ljust(256, b"\0")
    flags, frames, stated_bytes = struct.unpack_from(">3I", frame, mark + 4)
    lame = mark + 8 + sum(count for flag, count in _XING_FIELDS.items() if flags & flag)
    encoder_delay = int.from_bytes(frame[lame + _LAME_DELAY_AT :][:2]) >> 4
    extra_bytes = os.fstat(file.fileno()).st_size - start - stated_bytes
    whole = flags & 3 == 3 and frames > 0 and 0 <= extra_bytes <= _TAG_BYTES
    return Mp3Layout(start + frame_bytes, frame_samples, encoder_delay + _DECODER_DELAY, frames, whole)
