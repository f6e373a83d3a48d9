"""Audio files, by content and not by name: WAV, FLAC, NIST SPHERE and whatever else libsndfile reads."""

import os
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Literal, Self, TypeAlias

import numpy as np
import soundfile

from lpcore.checks import Array, Floats
from lpcore.files import StrPath
from vowels.io.decoding import (
    FOREIGN_SUFFIXES,
    AudioError,
    Decoder,
    muted_stderr,
    open_decoder,
    open_piped_decoder,
    unreadable,
)
from vowels.io.mp3 import Mp3Layout, read_layout
from vowels.schema import Status

# Where one recording is there in several forms, the first of these is read. The foreign ones are known only
# so that their tokens can say what is wrong.
AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".sph", ".nist", ".aiff", ".aif", ".aifc", ".w64", ".rf64", ".caf", ".au", ".snd"),
    *(".ogg", ".oga", ".opus", ".mp3", ".mp2"),
    *FOREIGN_SUFFIXES,
)
LOWEST_RATE, HIGHEST_RATE = 2_000, 384_000
MOST_CHANNELS = 64
INT16_SCALE = 2.0**-15

# A channel from 1, the mean of all, or None for each speaker's own.
Channel: TypeAlias = int | Literal["mean"] | None

# libsndfile seeks to the very sample in these codings of these containers. All else is decoded forward.
_EXACT_FORMATS = frozenset(["WAV", "WAVEX", "W64", "RF64", "AIFF", "AU", "CAF", "NIST", "FLAC"])
_EXACT_CODINGS = frozenset(
    ["PCM_S8", "PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"]
)
_UNKNOWN_LENGTH = 1 << 40  # libsndfile gives the largest integer, or nearly, where a header does not say
_BLOCK_FRAMES = 1 << 15
_CANCELLED = 0.02  # the sum of the channels has less than this share of the first one's power


def check_channel(channel: Channel) -> None:
    if channel not in (None, "mean") and not (
        isinstance(channel, Integral) and 1 <= channel <= MOST_CHANNELS
    ):
        raise ValueError(f"channel= must be from 1 (the first) to {MOST_CHANNELS}, or mean, not {channel!r}")


class AudioFile:
    """An open recording, any stretch of which reads exactly as if the whole had been decoded.

    Where `seeks` is false, the file is decoded forward and only the last stretch is kept. Ask for stretches
    in order of their starts then: going back begins the decoding again. Faults raise `AudioError`.
    """

    def __init__(self, path: StrPath) -> None:
        self._path = path
        self._is_mpeg = os.fspath(path)[-4:].lower() in (".mp3", ".mp2")
        with self._quiet():
            self._decoder = open_decoder(path)
        decoder = self._decoder
        self.samplerate: int = decoder.samplerate
        self.channels: int = decoder.channels
        if not LOWEST_RATE <= self.samplerate <= HIGHEST_RATE or self.channels > MOST_CHANNELS:
            self.close()
            raise unreadable(
                f"{self.channels} channels at a sample rate of {self.samplerate} Hz; "
                f"the limits are {MOST_CHANNELS} channels and {LOWEST_RATE} to {HIGHEST_RATE} Hz"
            )
        container, coding = decoder.format, decoder.subtype
        self._is_mpeg = coding.startswith("MPEG")
        self._stated_frames: int | None = decoder.frames if decoder.frames < _UNKNOWN_LENGTH else None
        self.seeks = container in _EXACT_FORMATS and coding in _EXACT_CODINGS and bool(self._stated_frames)
        self.may_be_nonfinite = coding in ("FLOAT", "DOUBLE")
        # Kernels read 16-bit samples as they are, and NumPy converts them faster than libsndfile does.
        self._dtype = "int16" if coding == "PCM_16" else "float64"
        self._position = 0  # of the decoder
        self._kept: Array = np.empty((0, self.channels), self._dtype)  # the samples just before that
        self.mp3: Mp3Layout | None = None
        if container == "MP3":
            with Path(path).open("rb") as file:
                self.mp3 = read_layout(file)
            if not self.mp3.length_is_stated:
                self._stated_frames = None
                self._restart()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._decoder.close()

    @cached_property
    def frames(self) -> int:
        """The number of samples in each channel. Where the file does not state it, they are counted."""
        if self._stated_frames is not None:
            return self._stated_frames
        self._skip_to(_UNKNOWN_LENGTH)
        return self._position

    def read(self, first: int, last: int) -> Array:
        """Samples [first, last) as (samples, channels), int16 or float64; fewer where the file ends."""
        if self.seeks:
            if first != self._position:
                self._seek(first)
            return self._decode(last - first)
        if first < self._position - len(self._kept):
            self._restart()
        self._skip_to(first)
        self._kept = self._kept[max(0, len(self._kept) - (self._position - first)) :]
        if last > self._position >= first:
            self._kept = np.concatenate([self._kept, self._decode(last - self._position)])
        return self._kept[: last - first].copy() if self._position >= first else self._kept[:0]

    def _quiet(self) -> AbstractContextManager[None]:
        return muted_stderr() if self._is_mpeg else nullcontext()

    def _seek(self, first: int) -> None:
        try:
            self._position = self._decoder.seek(first)
        except soundfile.LibsndfileError as error:
            self._restart()  # after a failed seek, FLAC's decoder refuses all else
            raise unreadable(error.error_string) from None

    def _decode(self, count: int) -> Array:
        samples = np.empty((count, self.channels), self._dtype)
        if self._is_mpeg:
            count = self._decode_mpeg(samples)
        else:
            try:
                count = self._decoder.buffer_read_into(samples, self._dtype)
            except soundfile.LibsndfileError as error:
                self._restart()
                raise unreadable(error.error_string) from None
        self._position += count
        return samples[:count]

    def _decode_mpeg(self, samples: Floats) -> int:
        """Fill the samples, and return how many there were. A broken frame, as in a cut file, is the end."""
        if self._decoder.closed:
            return 0
        samples[:] = np.nan
        try:
            with muted_stderr():
                return self._decoder.buffer_read_into(samples, self._dtype)
        except soundfile.LibsndfileError:
            self.close()
            return int(np.isfinite(samples[:, 0]).sum())

    def _skip_to(self, position: int) -> None:
        while self._position < position:
            self._kept = self._kept[:0]
            if not len(self._decode(min(position - self._position, _BLOCK_FRAMES))):
                break

    def _restart(self) -> None:
        self.close()
        self._position, self._kept = 0, self._kept[:0]
        with self._quiet():
            self._decoder = self._new_decoder()

    def _new_decoder(self) -> Decoder:
        if self.mp3 is None or self.mp3.length_is_stated:
            return open_decoder(self._path)
        decoder = open_piped_decoder(self._path, self.mp3.sound_at)
        with suppress(soundfile.LibsndfileError):  # the next read meets the fault again
            decoder.read(self.mp3.padding)
        return decoder


def open_audio(path: StrPath) -> AudioFile:
    """An open recording, or `AudioError` with a cause that does not name the path."""
    return AudioFile(path)


def one_channel(samples: Array, channel: int | Literal["mean"], *, raw: bool = False) -> Array:
    """One channel (from 1) of what `AudioFile.read` gave, or their mean, as float64 with full scale at 1.

    raw: leave a 16-bit channel as int16.
    """
    channels = samples.shape[1]
    scale = INT16_SCALE if samples.dtype == np.int16 else 1.0
    if channel == "mean":
        if channels > 1:
            return _mean(samples) * scale
        channel = 1
    if channel > channels:
        raise AudioError(Status.NO_CHANNEL.because(f"no channel {channel}: the audio has {channels}"))
    signal = samples[:, channel - 1]
    return np.ascontiguousarray(signal) if raw or scale == 1 else signal * scale


def _mean(samples: Array) -> Floats:
    total = samples[:, 0].astype(np.float64)
    with np.errstate(invalid="ignore", over="ignore"):
        power = total @ total
        for channel in samples.T[1:]:
            total += channel
        if total @ total < _CANCELLED * power:
            raise AudioError(Status.CHANNEL_IN_DOUBT.because("the channels cancel each other out"))
    return total / samples.shape[1]


def read_audio(path: StrPath, *, channel: Channel = None) -> tuple[Floats, int]:
    """Read a whole recording.

    Parameters
    ----------
    path : str or path
        A file in any format that libsndfile decodes.
    channel : int or "mean", optional
        The channel to read, from 1, or the mean of all. None reads the loudest.

    Returns
    -------
    signal : ndarray of shape (samples,)
        float64, with full scale at 1.
    rate : int
        Samples per second.
    """
    check_channel(channel)
    try:
        with open_audio(path) as audio:
            samples = audio.read(0, audio.frames)
        if channel is None:
            channel = 1 + int(np.einsum("sc,sc->c", samples, samples, dtype=np.float64).argmax())
        return one_channel(samples, channel), audio.samplerate
    except AudioError as error:
        raise ValueError(f"{path}: {error}") from None
