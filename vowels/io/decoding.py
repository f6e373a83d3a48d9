"""libsndfile as a decoder that reads on from where it stopped, to the true end, and prints nothing."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import soundfile

from lpcore.files import StrPath
from vowels.io.text import READ_FLAGS
from vowels.schema import Status

# What the first bytes of a file that libsndfile refuses may show.
_ADVICE = "convert it to WAV, as with ffmpeg"
_FOREIGN_FORMATS = {
    b"shorten": "SPHERE compressed with Shorten; convert it with sph2pipe",
    b"ftyp": f"MPEG-4 audio (m4a, mp4) cannot be read; {_ADVICE}",
    b"\x1a\x45\xdf\xa3": f"WebM and Matroska cannot be read; {_ADVICE}",
    b"\x30\x26\xb2\x75": f"Windows Media (wma) cannot be read; {_ADVICE}",
    b"#!AMR": f"AMR cannot be read; {_ADVICE}",
}
FOREIGN_SUFFIXES = (".m4a", ".mp4", ".aac", ".wma", ".webm", ".amr")
_STANDARD_ERROR = 2


class AudioError(ValueError):
    """A fault of a recording, as opposed to one of ours. Its text is the status of the tokens concerned."""


def unreadable(cause: str) -> AudioError:
    return AudioError(Status.UNREADABLE_AUDIO.because(cause.rstrip(".")))


class Decoder(soundfile.SoundFile):
    """A sound file that seeks only when it is told to.

    After each read of a seekable file, soundfile seeks to where it already is. That disturbs the decoders of
    Ogg and MP3, and is slow in FLAC.
    """

    def seekable(self) -> bool:
        return False


def _foreign_format(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        head = file.read(1024)
    for mark, cause in _FOREIGN_FORMATS.items():
        if mark in head:
            return cause
    if path.suffix.lower() in FOREIGN_SUFFIXES:
        return f"{path.suffix.lower()} files cannot be read; {_ADVICE}"
    return None


def open_decoder(path: StrPath) -> Decoder:
    """A decoder at the start of the file. The causes in its errors do not name the path."""
    try:
        return Decoder(os.open(path, READ_FLAGS))
    except FileNotFoundError:
        raise AudioError(Status.AUDIO_NOT_FOUND) from None
    except OSError as error:
        raise unreadable(error.strerror or "it cannot be opened") from None
    except soundfile.LibsndfileError as error:
        raise unreadable(_foreign_format(Path(path)) or error.error_string) from None


def open_piped_decoder(path: StrPath, first_byte: int) -> Decoder:
    """A decoder that is fed through a pipe.

    Given an MP3 file that does not state its length, libsndfile guesses it from the first frame, and stops
    there. A pipe has no size to guess from.
    """
    reading, writing = os.pipe()

    def feed() -> None:
        # Closing the decoder breaks the pipe, which ends this thread.
        with suppress(OSError), os.fdopen(writing, "wb") as pipe, Path(path).open("rb") as file:
            file.seek(first_byte)
            shutil.copyfileobj(file, pipe)

    threading.Thread(target=feed, daemon=True).start()
    try:
        return Decoder(reading)
    except soundfile.LibsndfileError as error:
        raise unreadable(error.error_string) from None


class _Muting:
    """Standard error is shared, so the first thread in mutes it, and the last one out restores it."""

    lock = threading.Lock()
    threads = 0
    saved: int | None = None


@contextmanager
def muted_stderr() -> Iterator[None]:
    """Discard what the MP3 decoder prints. It writes from C, and libsndfile has no switch for it."""
    with _Muting.lock:
        _Muting.threads += 1
        if _Muting.threads == 1:
            with suppress(OSError), Path(os.devnull).open("wb") as nowhere:  # a process may have no stderr
                _Muting.saved = os.dup(_STANDARD_ERROR)
                os.dup2(nowhere.fileno(), _STANDARD_ERROR)
    try:
        yield
    finally:
        with _Muting.lock:
            _Muting.threads -= 1
            if not _Muting.threads and _Muting.saved is not None:
                os.dup2(_Muting.saved, _STANDARD_ERROR)
                os.close(_Muting.saved)
                _Muting.saved = None
