"""Finding the recordings in a folder, and pairing each with its labels."""

import os
import unicodedata
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import basename, splitext

from vowels.corpus.labels import LABEL_SUFFIXES, WORD_SUFFIXES
from vowels.corpus.speakers.layout import without_containers
from vowels.io.audio import AUDIO_SUFFIXES

_SUFFIXES = frozenset([*AUDIO_SUFFIXES, *LABEL_SUFFIXES, *WORD_SUFFIXES])

# The files of one recording by their lower-case suffix, as paths from the source with forward slashes.
Recording = dict[str, str]


@dataclass
class Scan:
    """What lies in a folder: recordings, TIMIT's dictionary, and folders that could not be listed."""

    recordings: list[Recording] = field(default_factory=list)
    dictionary: Path | None = None
    closed: list[str] = field(default_factory=list)


def audio_of(recording: Recording) -> str | None:
    """The recording's audio file, in its best form."""
    return next((recording[suffix] for suffix in AUDIO_SUFFIXES if suffix in recording), None)


def has_labels(recording: Recording) -> bool:
    return not recording.keys().isdisjoint(LABEL_SUFFIXES)


def _stem(name: str) -> str:
    """A path without its suffix, and without both of `SA1.WAV.wav` or `a.wav.TextGrid`."""
    stem = name.rpartition(".")[0]
    if stem.lower().endswith(AUDIO_SUFFIXES):
        stem = stem.rpartition(".")[0]
    return unicodedata.normalize("NFC", stem)


def group_names(names: Iterable[str], prefix: str = "") -> list[Recording]:
    """The recordings among the file names of one folder, each once, sorted by name."""
    recordings: dict[str, Recording] = {}
    for name in sorted(names, key=lambda name: (len(name), name)):  # SA1.WAV before its copy SA1.WAV.wav
        _, dot, ending = name.rpartition(".")
        if (suffix := dot + ending.lower()) in _SUFFIXES and not name.startswith("."):
            recordings.setdefault(_stem(name), {}).setdefault(suffix, prefix + name)
    # SA1.PHN goes with sa1.wav, but A.wav and a.wav, each with its own labels, are two recordings.
    spare = {stem.lower(): stem for stem, files in recordings.items() if not has_labels(files)}
    for stem, files in list(recordings.items()) if spare else ():
        if not audio_of(files) and spare.get(stem.lower(), stem) != stem:
            files.update(recordings.pop(spare.pop(stem.lower())))
    return [recordings[stem] for stem in sorted(recordings)]


def scan_folder(root: Path) -> Scan:
    """Every recording at or below the root, in order of name. Hidden files are passed over."""
    scan = Scan()
    # Each folder waits with the real paths of itself and of the folders that it was reached through.
    pending: deque[tuple[str, tuple[Path, ...]]] = deque([("", (root.resolve(),))])
    while pending:
        prefix, trail = pending.popleft()
        try:
            with os.scandir(root / prefix) as listing:
                is_folder = {entry.name: entry.is_dir() for entry in listing}
        except OSError:
            if not prefix:
                raise
            scan.closed.append(prefix)
            continue
        names = [name for name in is_folder if not is_folder[name]]
        scan.recordings += group_names(names, prefix)
        for name in {"timitdic.txt", "TIMITDIC.TXT"}.intersection(names):
            scan.dictionary = scan.dictionary or root / prefix / name
        for name in sorted(is_folder.keys() - names, reverse=True):
            real = (trail[-1] / name).resolve()
            if not name.startswith(".") and real not in trail:  # a link may lead back up
                pending.appendleft((f"{prefix}{name}/", (*trail, real)))
    return scan


def scan_file(path: Path) -> Scan:
    """The recording that one audio or label file is a part of."""
    if path.suffix.lower() not in (*AUDIO_SUFFIXES, *LABEL_SUFFIXES):
        return Scan()
    # A file that is asked for by name wins over other forms of the same recording.
    rivals = LABEL_SUFFIXES if path.suffix.lower() in LABEL_SUFFIXES else AUDIO_SUFFIXES
    names = [file.name for file in path.parent.iterdir() if not file.name.lower().endswith(rivals)]
    return Scan([files for files in group_names([*names, path.name]) if path.name in files.values()])


def _place(recording: Recording) -> str:
    """A recording's path without its suffix and case, or folders such as `wav` and `lab`."""
    return without_containers(_stem(next(iter(recording.values())))).lower()


def _name(recording: Recording) -> str:
    return basename(_place(recording))


def _pairs(
    audio: list[Recording], labels: list[Recording], key: Callable[[Recording], str]
) -> list[tuple[Recording, Recording]]:
    """The audio and labels that have a key to themselves."""
    groups: defaultdict[str, tuple[list[Recording], list[Recording]]] = defaultdict(lambda: ([], []))
    for side, recordings in enumerate((audio, labels)):
        for recording in recordings:
            groups[key(recording)][side].append(recording)
    return [(left[0], right[0]) for left, right in groups.values() if len(left) == len(right) == 1]


def join_sibling_folders(scan: Scan) -> None:
    """Give `wav/x.wav` the labels `lab/x.lab`, and `audio/ann/x.wav` those of `aligned/ann/x.TextGrid`."""
    orphans = [files for files in scan.recordings if has_labels(files) and not audio_of(files)]
    if orphans:
        for audio, labels in _pairs(list(filter(audio_of, scan.recordings)), orphans, _place):
            audio.update(labels | audio)
            labels.clear()
        scan.recordings = list(filter(None, scan.recordings))


def take_labels_from(scan: Scan, folder: Path, *, keep_orphans: bool) -> None:
    """Replace the recordings' labels by those in another folder: at the same place, or else of the same name.

    keep_orphans: keep labels that find no audio, so that their tokens get a row and a status.
    """
    if not folder.is_dir():
        raise ValueError(f"labels_from= must be a folder, and {folder} is not")
    labels = list(filter(has_labels, scan_folder(folder).recordings))
    if not labels:
        raise ValueError(f"{folder} holds no label files")
    audio = [{splitext(file)[1].lower(): file} for file in map(audio_of, scan.recordings) if file]
    # A name decides only if no other recording has it: ann/story.wav never gets ben/story.TextGrid that way.
    by_name = [pair for pair in _pairs(audio, labels, _name) if not _in_other_folders(*pair)]
    pairs = _pairs(audio, labels, _place) + by_name
    if not pairs:
        raise ValueError(
            f"no label file in {folder} has the path or the name of just one audio file; "
            "arrange both folders alike"
        )
    home = folder.resolve().as_posix()

    def absolute(files: Recording) -> Recording:
        return {suffix: f"{home}/{name}" for suffix, name in files.items() if suffix not in AUDIO_SUFFIXES}

    for files, found in pairs:
        files.update(absolute(found))
    paired = {id(found) for _, found in pairs}
    orphans = [files for files in labels if keep_orphans and id(files) not in paired]
    scan.recordings = audio + [
        {".wav": _stem(min(files.values())) + ".wav"} | absolute(files) for files in orphans
    ]


def _in_other_folders(audio: Recording, labels: Recording) -> bool:
    """Whether both lie in subfolders, and of different names."""
    left, right = (_place(files).split("/")[:-1] for files in (audio, labels))
    return bool(left and right and left[-1] != right[-1])
