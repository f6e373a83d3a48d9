"""`textgrids`: the tokens and their values as TextGrids, one for each recording."""

import math
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np
import pandas as pd

from lpcore.files import StrPath, atomic_write
from vowels.analysis.columns import statuses_of
from vowels.corpus import SourceLike
from vowels.io.audio import AudioFile
from vowels.io.decoding import AudioError
from vowels.io.text import listing
from vowels.measurement.earlier import with_audio
from vowels.reviewing.measured import frequencies, places, read_measured, shares, texts
from vowels.schema import Status


class _Token(NamedTuple):
    start: float
    end: float
    speaker: str
    text: str
    marks: dict[float, str]  # by time


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _mark(hertz: list[float]) -> str:
    return " ".join("-" if math.isnan(value) else f"{value:.0f}" for value in hertz)


def _tokens(table: pd.DataFrame) -> Iterator[_Token]:
    """Each row in turn. A token that is not ok says why, and the slices of a track stand in for no points."""
    where = places(table)
    where = [place for place in where if not place.in_track] or where
    spans = table[["start", "end"]].to_numpy(float)
    times = (spans[:, :1] + shares(table, where) * np.diff(spans)).round(9)
    for (start, end), speaker, label, status, own_times, hertz in zip(
        spans.tolist(),
        texts(table, "speaker"),
        texts(table, "label"),
        statuses_of(table).tolist(),
        times.tolist(),
        frequencies(table, where).tolist(),
        strict=True,
    ):
        text = label or "V"
        if status != Status.OK:
            text += f" ({status})"
        marks = {time: _mark(values) for time, values in zip(own_times, hertz, strict=True)}
        yield _Token(
            start, end, speaker, text, {time: mark for time, mark in marks.items() if mark.strip("- ")}
        )


def _layers(tokens: list[_Token]) -> Iterator[tuple[str, list[_Token]]]:
    """Each speaker's tokens in order of time. Those that overlap go on further layers, as one tier cannot."""
    by_speaker: dict[str, list[list[_Token]]] = {}
    for token in sorted(tokens, key=lambda token: token.start):
        layers = by_speaker.setdefault(token.speaker, [])
        if free := next((layer for layer in layers if layer[-1].end <= token.start), None):
            free.append(token)
        else:
            layers.append([token])
    for speaker, layers in by_speaker.items():
        for number, layer in enumerate(layers, 1):
            name = speaker if number == 1 else f"{speaker} {number}".strip()
            yield (f"{name} - " if name else ""), layer


def _intervals(tokens: list[_Token], first: float, last: float) -> list[str]:
    """The tokens, and empty intervals between them."""
    intervals, reached = [], first
    for token in tokens:
        if token.start > reached:
            intervals.append(f'{reached!r}\n{token.start!r}\n""')
        intervals.append(f"{token.start!r}\n{token.end!r}\n{_quoted(token.text)}")
        reached = token.end
    if last > reached:
        intervals.append(f'{reached!r}\n{last!r}\n""')
    return intervals


def _textgrid(tokens: list[_Token], duration: float) -> str:
    """In Praat's short text format."""
    first, last = (
        min(0.0, *(token.start for token in tokens)),
        max(duration, *(token.end for token in tokens)),
    )
    tiers = []
    for prefix, layer in _layers(tokens):
        marks = {time: mark for token in layer for time, mark in token.marks.items()}
        points = [f"{time!r}\n{_quoted(mark)}" for time, mark in sorted(marks.items())]
        for kind, name, items in [
            ("IntervalTier", "vowels", _intervals(layer, first, last)),
            ("TextTier", "formants", points),
        ]:
            heading = [f'"{kind}"', _quoted(prefix + name), repr(first), repr(last), str(len(items))]
            tiers.append("\n".join(heading + items))
    head = (
        f'File type = "ooTextFile"\nObject class = "TextGrid"\n\n{first!r}\n{last!r}\n<exists>\n{len(tiers)}'
    )
    return "\n".join([head, *tiers, ""])


def _duration(path: Path) -> float:
    """In seconds, or 0 if the recording cannot be read."""
    try:
        with AudioFile(path) as audio:
            return audio.frames / audio.samplerate
    except AudioError:
        return 0.0


def _targets(files: list[str], folder: Path) -> list[Path]:
    """A path in the folder for each recording, which keeps its subfolders if it lies below the source."""
    targets = []
    for file in map(PurePath, files):
        inside = not file.anchor and ".." not in file.parts
        targets.append(folder / (file if inside else PurePath(file.name)).with_suffix(".TextGrid"))
    repeated = pd.Index([str(target).casefold() for target in targets]).duplicated(keep=False)
    if repeated.any():
        raise ValueError(
            f"recordings would share a TextGrid's name: {listing(np.compress(repeated, files), 4)}"
        )
    if there := [str(target) for target in targets if target.exists()]:
        raise ValueError(
            f"TextGrids are never replaced, so choose a new folder; it holds {listing(there, 3)}"
        )
    return targets


def textgrids(
    table: SourceLike, output: StrPath, *, audio_folder: StrPath | None = None, sheet: str | None = None
) -> list[Path]:
    """Write a TextGrid for each recording, to look at the measurements in Praat.

    Each speaker has an interval tier `vowels`, and a point tier `formants` with F1 to F3 in hertz.

    Parameters
    ----------
    table : path or DataFrame
        From `measure`, with a row for each token. Rows with no times are left out.
    output : path
        The folder to write into. A TextGrid that is already there raises ValueError, and nothing is written.
    audio_folder : path, optional
        The folder that `file` starts from, if the table does not say. Without its audio, a grid ends with its
        last token.
    sheet : str, optional
        The sheet to read, in a workbook with several.

    Returns
    -------
    list of Path
        The files that were written.
    """
    source = read_measured(table, audio_folder, sheet)
    timed = source.tokens["file"].notna() & (source.tokens["end"] > source.tokens["start"])
    rows, audio = source.tokens[timed], with_audio(source).tokens["file"][timed]
    # Joined tables may have one `file` for several recordings, in different audio folders.
    by_recording: dict[tuple[str, str], list[_Token]] = {}
    for file, path, token in zip(rows["file"].tolist(), audio.tolist(), _tokens(rows), strict=True):
        by_recording.setdefault((file, path), []).append(token)
    targets = _targets([file for file, _ in by_recording], Path(output))
    for target, ((_, path), tokens) in zip(targets, by_recording.items(), strict=True):
        target.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(target) as written:
            written.write(_textgrid(tokens, _duration(source.root / path)).encode())
    return targets
