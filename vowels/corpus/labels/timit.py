"""TIMIT's label files, its folder names and its dictionary."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from vowels.corpus.alphabets import SYLLABIC, split_stress
from vowels.corpus.labels.base import Labels, Request, Tier, with_word_file
from vowels.io.audio import open_audio
from vowels.io.text import decode, read_label_bytes

RATE = 16_000

# A file as TIMIT has it, which can be split at once; and a line as an editor or a spreadsheet may leave it.
_PLAIN = re.compile(rb"(?:[0-9]{1,15}+ [0-9]{1,15}+ [!#-+\--:<-~]++\r?+\n)*+")
_LINE = re.compile(r'"?([0-9]{1,15})(?:\.0*)?"?[\s,;]+"?([0-9]{1,15})(?:\.0*)?"?(?:[\s,;]+(.*))?')
_STARTS_WITH_NUMBER = re.compile(r'"?[-+.]?[0-9]+(?![a-zA-Z0-9])')
_FOLDER = re.compile(r"(?:/(?P<part>train|test))?/(?P<dialect>dr[1-8])[-/](?P<sex>[fm])[a-z]{3}[0-9][^/]*$")
_ENTRY = re.compile(r"^([^\s;~]+)\S*[ \t]+/([^/\n]*)/", re.MULTILINE)


def parse_intervals(data: bytes, rate: float) -> Tier:
    """The `start end label` lines of a .phn or .wrd file, with sample numbers turned into seconds."""
    if _PLAIN.fullmatch(data):
        fields = data.decode().split()
    else:
        fields = []
        for number, line in enumerate(decode(data).splitlines(), 1):
            if not (line := line.strip().strip(",;")):
                continue
            if match := _LINE.fullmatch(line):
                fields += match[1], match[2], (match[3] or "").strip('"')
            elif fields or _STARTS_WITH_NUMBER.match(line):  # anything else above the first row is a title
                raise ValueError(
                    f"line {number}: expected `start end label` with times as whole sample numbers, "
                    f"found {line[:40]!r}"
                )
    if not fields:
        raise ValueError("no `start end label` lines")
    starts = [sample / rate for sample in map(float, fields[0::3])]
    ends = [sample / rate for sample in map(float, fields[1::3])]
    return Tier("", starts, ends, fields[2::3])


def _check_unit(last: float, seconds: float, rate: int) -> None:
    """Refuse labels whose last time fits the audio's length in another unit than its samples."""
    for per_second, unit in ((1000, "milliseconds"), (RATE, "samples at 16 kHz")):
        is_another_unit = abs(per_second / rate - 1) > 0.2
        if is_another_unit and abs(last - per_second * seconds) < 0.05 * per_second * seconds:
            raise ValueError(
                f"the last label ends at {last:.0f}, which is the audio's length in {unit}; "
                f"times must be sample numbers at the audio's own {rate} Hz"
            )


def read(request: Request) -> Labels:
    """The phones of a .phn file and the words of its .wrd file, which count the samples of their audio."""
    try:
        with open_audio(request.audio) as audio:
            rate, length = audio.samplerate, audio.frames
    except ValueError:  # its tokens keep their rows, and meet this fault again when they are measured
        rate, length = RATE, 0
    phones = parse_intervals(read_label_bytes(request.labels), rate)
    _check_unit(phones.ends[-1] * rate, length / rate, rate)
    return with_word_file(phones, request.words, lambda data: parse_intervals(data, rate))


def is_speaker_folder(folder: str) -> bool:
    """Whether a path ends like /TRAIN/DR1/FVMH0 or /dr1-fvmh0."""
    return bool(_FOLDER.search(folder.lower()))


def describe_files(root: Path, files: Sequence[str]) -> dict[str, list[str | None]]:
    """The sentence, sex, dialect region and part of each file; nothing if none is in a folder of TIMIT."""
    describe = cache(lambda folder: _FOLDER.search((root / folder).as_posix().lower()))
    places = [file.rpartition("/") for file in files]
    matches = [describe(folder) for folder, _, _ in places]
    if not any(matches):
        return {}
    return {
        "sentence": [name.lower().partition(".")[0] for _, _, name in places],
        **{name: [match and match[name] for match in matches] for name in ("sex", "dialect", "part")},
    }


def find_dictionary(root: Path) -> Path | None:
    """The dictionary of the TIMIT tree that the folder is a part of."""
    names = ("timitdic.txt", "TIMITDIC.TXT", "doc/timitdic.txt", "DOC/TIMITDIC.TXT")
    places = (folder / name for folder in (root, *root.parents[:3]) for name in names)
    return next(filter(Path.is_file, places), None)


def read_stresses(path: Path) -> dict[str, list[int]]:
    """The stress of each syllable of each word; none for words with two patterns, such as `present`."""
    stresses: dict[str, list[int]] = {}
    for word, phones in _ENTRY.findall(decode(read_label_bytes(str(path))).lower()):
        pattern = [stress or 0 for phone, stress in map(split_stress, phones.split()) if phone in SYLLABIC]
        word = word.rstrip(".")
        stresses[word] = pattern if stresses.get(word, pattern) == pattern else []
    return stresses
