"""Finding the recordings in a folder, and pairing each with its labels."""

import os
import unicodedata
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from vowels.io.audio import AUDIO_SUFFIXES

LABEL_SUFFIXES = (".phn", ".textgrid")
_KINDS = frozenset([*AUDIO_SUFFIXES, *LABEL_SUFFIXES, ".wrd"])

# The files of one recording by their lower-case suffix, as paths relative to the source with forward slashes.
Recording = dict[str, str]


@dataclass
class Scan:
    recordings: list[Recording] = field(default_factory=list)
    dictionary: Path | None = None
    closed: list[str] = field(default_factory=list)  # folders that could not be listed


def audio_of(recording: Recording) -> str | None:
    return next((recording[suffix] for suffix in AUDIO_SUFFIXES if suffix in recording), None)


def group_names(names: Iterable[str], prefix: str = "") -> list[Recording]:
    """The recordings among the file names of one folder, each once, sorted by name."""
    recordings: dict[str, Recording] = {}
    for name in sorted(names, key=lambda name: (len(name), name)):  # SA1.WAV before its copy SA1.WAV.wav
        stem, dot, suffix = name.rpartition(".")
        if (suffix := dot + suffix.lower()) not in _KINDS or name.startswith("."):
            continue
        if stem.lower().endswith(AUDIO_SUFFIXES):
            stem = stem.rpartition(".")[0]
        recordings.setdefault(unicodedata.normalize("NFC", stem), {}).setdefault(suffix, prefix + name)
    # SA1.PHN goes with sa1.wav, but A.wav and a.wav, each with its own labels, are two recordings.
    spare = {
        stem.lower(): stem for stem, files in recordings.items() if files.keys().isdisjoint(LABEL_SUFFIXES)
    }
    for stem, files in list(recordings.items()) if spare else ():
        if not audio_of(files) and spare.get(stem.lower(), stem) != stem:
            files.update(recordings.pop(spare.pop(stem.lower())))
    return [recordings[stem] for stem in sorted(recordings)]


def scan_folder(root: Path) -> Scan:
    """Every recording at or below the root, in order of name. Hidden files are passed over."""
    scan = Scan()
    seen = set()
    pending = deque([""])
    while pending:
        prefix = pending.popleft()
        try:
            status = (root / prefix).stat()
            with os.scandir(root / prefix) as listing:
                entries = {entry.name: entry.is_dir() for entry in listing}
        except OSError:
            if not prefix:
                raise
            scan.closed.append(prefix)
            continue
        # Links to folders are followed, but not back up to a folder that they lie in.
        identity = status.st_dev, status.st_ino
        if any((identity, prefix[:end]) in seen for end in range(len(prefix))):
            continue
        seen.add((identity, prefix))
        names = [name for name, is_folder in entries.items() if not is_folder]
        scan.recordings += group_names(names, prefix)
        for name in {"timitdic.txt", "TIMITDIC.TXT"}.intersection(names):
            scan.dictionary = scan.dictionary or root / prefix / name
        folders = (name for name, is_folder in entries.items() if is_folder and not name.startswith("."))
        pending.extendleft(f"{prefix}{name}/" for name in sorted(folders, reverse=True))
    return scan
