"""TIMIT's label files, its folder names and its dictionary."""

import re
from pathlib import Path

from vowels.corpus.alphabets import SYLLABIC, split_stress
from vowels.corpus.labels.textgrid import Tier
from vowels.io.text import decode, read_label_bytes

RATE = 16_000
COLUMNS = ("sentence", "sex", "dialect", "part")

_PLAIN = re.compile(rb"(?:[0-9]{1,15} [0-9]{1,15} [!#-+\--:<-~]+\r?\n)*")
_LINE = re.compile(r'"?([0-9]{1,15})(?:\.0*)?"?[\s,;]+"?([0-9]{1,15})(?:\.0*)?"?(?:[\s,;]+(.*))?')
_STARTS_WITH_NUMBER = re.compile(r'"?[-+.]?[0-9]+(?![a-zA-Z0-9])')
_FOLDER = re.compile(r"(?:/(train|test))?/(dr[1-8])[-/]([fm])[a-z]{3}[0-9][^/]*$")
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
    starts, ends = ([sample / rate for sample in map(float, fields[first::3])] for first in (0, 1))
    return Tier("", starts, ends, fields[2::3])


def check_unit(last: float, seconds: float, rate: int) -> None:
    """Refuse labels whose last time fits the audio's length in another unit than its samples."""
    for per_second, unit in ((1000, "milliseconds"), (RATE, "samples at 16 kHz")):
        if (
            abs(per_second / rate - 1) > 0.2
            and abs(last - per_second * seconds) < 0.05 * per_second * seconds
        ):
            raise ValueError(
                f"the last label ends at {last:.0f}, which is the audio's length in {unit}; "
                f"times must be sample numbers at the audio's own {rate} Hz"
            )


def describe_folder(folder: str) -> tuple[str | None, str | None, str | None]:
    """Sex, dialect region and part, from a speaker's folder such as TRAIN/DR1/FVMH0 or dr1-fvmh0."""
    match = _FOLDER.search(Path(folder).as_posix().lower())
    return (match[3], match[2], match[1]) if match else (None, None, None)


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
