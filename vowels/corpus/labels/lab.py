"""Label files with a line for each phone: HTK's, and xlabel's as in Festvox and Buckeye.

Both are called .lab, as are the Montreal Forced Aligner's transcripts, so they are told apart by content.
"""

import re
from statistics import median

from vowels.corpus.labels.base import NO_WORDS, Labels, Request, Tier, Track, check_seconds, with_word_file
from vowels.io.text import decode, read_label_bytes

_TIME = r"-?[0-9]{1,18}(?:[.,][0-9]*)?(?:[eE][-+]?[0-9]{1,2})?"
_XLABEL_LINE = re.compile(rf"({_TIME})\s+-?[0-9]+(?:\s+([^;]*).*)?")  # end, colour, label; further fields
_HTK_LINE = re.compile(rf"({_TIME})\s+({_TIME})(?:\s+(.*))?")  # start, end, then label, score, word, score
_SCORE = re.compile(r"-[0-9]+|-?[0-9]+\.[0-9]+(?:[eE][-+]?[0-9]+)?")
_IN_CONTEXT = re.compile(r"[^-+]+-([^-+]+)\+.+")  # the phone of `k-ae+t`, or of a full-context label of HTS
_HTK_TICKS_PER_SECOND = 1e7
_SHORTEST_TYPICAL_SECONDS = 0.002


def _lines(data: bytes) -> dict[int, str]:
    """The lines that are not empty, by their number."""
    lines = enumerate(map(str.strip, decode(data).splitlines()), 1)
    return {number: line for number, line in lines if line}


def _fields(pattern: re.Pattern[str], number: int, line: str, expected: str) -> tuple[str, ...]:
    if not (match := pattern.fullmatch(line)):
        raise ValueError(f"line {number}: expected `{expected}`, found {line[:40]!r}")
    return match.groups("")


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _parse_xlabel(lines: dict[int, str]) -> Tier:
    """After a header that ends in `#`, each line gives the time in seconds at which its label ends."""
    header_end = next((number for number, line in lines.items() if line == "#"), None)
    if header_end is None:
        raise ValueError("no line `#` ends the header")
    rows = [
        _fields(_XLABEL_LINE, number, line, "end colour label")
        for number, line in lines.items()
        if number > header_end
    ]
    ends = [_number(end) for end, _ in rows]
    return Tier("", [0.0, *ends][:-1], ends, [label for _, label in rows])


def _parse_htk(lines: dict[int, str]) -> Track:
    """Times are whole numbers of 100 ns, or seconds if they have fractions, as WaveSurfer writes them."""
    rows: list[tuple[str, ...]] = []
    for number, line in lines.items():
        if rows and line in ("///", "."):  # alternative transcriptions follow, or nothing
            break
        rows.append(_fields(_HTK_LINE, number, line, "start end label"))
    starts, ends = [_number(start) for start, _, _ in rows], [_number(end) for _, end, _ in rows]
    if not any(time % 1 for time in starts + ends) and all(end.isdigit() for _, end, _ in rows):
        starts, ends = ([time / _HTK_TICKS_PER_SECOND for time in times] for times in (starts, ends))
        if median(end - start for start, end in zip(starts, ends, strict=True)) < _SHORTEST_TYPICAL_SECONDS:
            raise ValueError("the times look like samples or milliseconds, and must be in units of 100 ns")

    phones, words = Tier("", starts, ends, []), Tier("", [], [], [])
    for start, end, (_, _, rest) in zip(starts, ends, rows, strict=True):
        phone, *others = rest.split() or [""]
        in_context = _IN_CONTEXT.fullmatch(phone)
        phones.labels.append(in_context[1] if in_context else phone)
        # A word stands beside its first phone, and lasts until the next one.
        if word := next((field for field in others if not _SCORE.fullmatch(field)), None):
            words.starts.append(start)
            words.ends.append(end)
            words.labels.append(word)
        elif words.ends:
            words.ends[-1] = end
    return Track(phones, words if words.labels else NO_WORDS)


def _is_htk(lines: list[str]) -> bool:
    """Whether lines start with times. A transcript may too, as in `1 2 3 go`, but with small whole ones."""
    timed = [match for line in lines[:10] if (match := _HTK_LINE.fullmatch(line))]
    return len(timed) > 1 or any(not match[2].isdigit() or len(match[2]) > 4 for match in timed)


def read(request: Request) -> Labels | None:
    """The phones and words of an HTK or xlabel file, or None for a transcript."""
    lines = _lines(read_label_bytes(request.labels))
    if "#" in lines.values() or request.labels.lower().endswith(".phones"):
        labels = with_word_file(_parse_xlabel(lines), request.words, lambda data: _parse_xlabel(_lines(data)))
    elif _is_htk(list(lines.values())):
        labels = Labels([_parse_htk(lines)])
    else:
        return None
    check_seconds(labels.tracks[0].phones)
    return labels
