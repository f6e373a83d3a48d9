"""Audio files, by content and not by name: WAV, FLAC, NIST SPHERE and whatever else libsndfile reads."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from lpcore.files import StrPath
from vowels.io.text import READ_FLAGS

# Where one recording is there in several forms, the first of these is read.
AUDIO_SUFFIXES = (".wav", ".flac", ".sph", ".nist", ".aiff", ".aif", ".ogg", ".mp3")
LOWEST_RATE, HIGHEST_RATE = 2_000, 384_000
MOST_CHANNELS = 64
_CANCELLED = 0.02  # the sum of the channels has less than this share of the first one's power


def check_channel(channel: int | None) -> None:
    if channel is not None and channel not in range(1, MOST_CHANNELS + 1):
        raise ValueError(f"channel must be from 1 (the first) to {MOST_CHANNELS}, not {channel!r}")


def open_audio(path: StrPath) -> soundfile.SoundFile:
    """An open file, or ValueError with a cause that does not name the path."""
    try:
        audio = soundfile.SoundFile(os.open(path, READ_FLAGS))
    except FileNotFoundError:
        raise ValueError("audio file not found") from None
    except OSError as error:
        raise ValueError(f"unreadable audio file: {error.strerror}") from None
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".")
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                if b"shorten" in file.read(1024):
                    cause = "SPHERE compressed with Shorten; convert it with sph2pipe"
        raise ValueError(f"unreadable audio file: {cause}") from None
    if not LOWEST_RATE <= audio.samplerate <= HIGHEST_RATE or audio.channels > MOST_CHANNELS:
        audio.close()
        raise ValueError(
            f"unreadable audio file: {audio.channels} channels at a sample rate of {audio.samplerate} Hz; "
            f"the limits are {MOST_CHANNELS} channels and {LOWEST_RATE} to {HIGHEST_RATE} Hz"
        )
    return audio


def read_samples(
    audio: soundfile.SoundFile, first: int, count: int, channel: int | None, *, raw: bool = False
) -> NDArray[Any]:
    """At most `count` samples from sample `first` on, as one float64 channel with full scale at 1.

    raw: leave a 16-bit channel as int16.
    """
    if channel and channel > audio.channels:
        raise ValueError(f"no channel {channel}: the audio has {audio.channels}")
    short = audio.subtype == "PCM_16"  # NumPy converts these several times faster than libsndfile
    dtype = "int16" if short else "float64"
    samples = np.empty((count, audio.channels), dtype)
    try:
        if first != audio.tell():  # a seek is slow in FLAC
            audio.seek(first)
        samples = samples[: audio.buffer_read_into(samples, dtype)]
    except soundfile.LibsndfileError as error:
        raise ValueError(f"unreadable audio file: {error.error_string.rstrip('.')}") from None
    columns = [samples[:, channel - 1]] if channel else [samples[:, index] for index in range(audio.channels)]
    if len(columns) == 1 and (raw or not short):
        return np.ascontiguousarray(columns[0])
    signal = columns[0].astype(np.float64)
    with np.errstate(invalid="ignore", over="ignore"):
        power = signal @ signal if columns[1:] else 0
        for column in columns[1:]:
            signal += column
        if power and signal @ signal < _CANCELLED * power:
            raise ValueError("the channels cancel each other out; choose one with --channel")
    signal *= (2.0**-15 if short else 1.0) / len(columns)
    return signal


def read_audio(path: StrPath, *, channel: int | None = None) -> tuple[NDArray[Any], int]:
    """A whole file as (samples,) float64 with full scale at 1, and its rate in Hz.

    Channels are averaged unless `channel` picks one; the first is 1.
    """
    check_channel(channel)
    try:
        with open_audio(path) as audio:
            return read_samples(audio, 0, audio.frames, channel), audio.samplerate
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
