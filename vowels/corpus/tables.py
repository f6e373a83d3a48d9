"""Token tables and tables of measurements: which column means what."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vowels.corpus.cells import Cells
from vowels.corpus.source import Source, compile_pattern, no_match, speakers_from_paths
from vowels.corpus.text import first_in_milliseconds, listing, milliseconds_message

_TIME_ENDINGS = ("", "_time", "time", "_s", "_sec", "_seconds", "_time_s", "_ms", "_msec", "_time_ms")
# The names that a column may have, best first, as `_key` spells them.
_NAMES = {
    "file": ("file", "filename", "file_name", "path", "filepath", "file_path", "audio", "wav"),
    "start": (
        *(word + ending for word in ("start", "begin") for ending in _TIME_ENDINGS),
        "beg",
        "tmin",
        "xmin",
    ),
    "end": (*(word + ending for word in ("end", "stop") for ending in _TIME_ENDINGS), "tmax", "xmax"),
    "label": ("label", "vowel", "phone", "phoneme", "class", "y"),
    "speaker": ("speaker", "speaker_id", "talker", "subject", "participant"),
}
_FORMANT = re.compile(r"f[0-9](?:_[0-9]+(?:_[0-9]+)?)?(?:_hz)?")
_OTHER_MEASUREMENT = re.compile(
    r"duration|f[1-9]_dct[0-9]+|(?:predictor|reflection|lar|cepstrum|lsf)[0-9]+_[0-9_]+"
)
_NOT_MEASUREMENT = re.compile(r"unnamed_[0-9]+|id|index|row|row_names|token")


def _key(name: str) -> str:
    """A header without its case and punctuation: `Start (s)` is start_s."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def is_known(name: str) -> bool:
    """Whether a cell looks like one of the headers that mean something here."""
    key = _key(name)
    return any(key in names for names in _NAMES.values()) or bool(_FORMANT.fullmatch(key))


def _find(cells: Cells, names: Sequence[str]) -> str | None:
    """The column with the first of these names, exactly or else in any spelling."""
    for name in names:
        found = [column for column in cells.frame if column == name]
        found = found or [column for column in cells.frame if _key(column) == _key(name)]
        if len(found) > 1:
            raise ValueError(f"{cells.name}: both {found[0]!r} and {found[1]!r} could be the column {name!r}")
        if found:
            return found[0]
    return None


def _named(cells: Cells, name: str) -> str:
    if (column := _find(cells, [name])) is None:
        raise ValueError(f"{cells.name} has no column {name!r}; its columns are {listing(cells.frame)}")
    return column


def _times(cells: Cells, start: str | None, end: str | None) -> list[Any]:
    if start is None and end is None:
        return [np.full(len(cells.frame), np.nan)] * 2
    if start is None or end is None:
        raise ValueError(f"{cells.name} has a column {start or end!r} but no {'end' if start else 'start'!r}")
    starts, ends = (
        cells.numbers(column, small=True) / (1000 if "_ms" in _key(column) else 1) for column in (start, end)
    )
    if (row := first_in_milliseconds(ends - starts)) is not None:
        raise cells.fault(row, milliseconds_message(starts[row], ends[row]))
    return [starts, ends]


def _formant(cells: Cells, column: str) -> Any:
    values = cells.numbers(column)
    # Trackers write 0 where they found nothing. In normalised columns, which have negative values, it is a value.
    return values if (values < 0).any() else np.where(values == 0, np.nan, values)


def _default_features(others: dict[str, Any]) -> list[str]:
    """Formants and what `measure` writes beside them; without formants, every column of numbers."""
    keys = {name: _key(name) for name in others}
    numeric = [
        name for name, values in others.items() if values.dtype.kind in "iuf" and not pd.isna(values).all()
    ]
    if any(_FORMANT.fullmatch(keys[name]) for name in numeric):
        return [
            name
            for name in numeric
            if _FORMANT.fullmatch(keys[name]) or _OTHER_MEASUREMENT.fullmatch(keys[name])
        ]
    return [name for name in numeric if not _NOT_MEASUREMENT.fullmatch(keys[name])]


def _mostly_numbers(values: Any) -> bool:
    return bool(
        pd.Series(values[:200], dtype=object).dropna().astype(str).str.fullmatch(r"[-+]?\d*[.,]\d+").mean()
        > 0.5
    )


def table_source(
    cells: Cells,
    root: Path,
    *,
    labels: str | None,
    speaker_from: str | None,
    label: str | None,
    speaker: str | None,
    features: Sequence[str] | None,
) -> Source:
    """A table as a source. It is one of measurements if `features` are named, if `measure` wrote it,
    or if it names no audio that is there."""
    if len(twice := cells.frame.columns[cells.frame.columns.duplicated()]):
        raise ValueError(f"{cells.name} has two columns named {twice[0]!r}")
    if cells.frame.empty:
        raise ValueError(f"{cells.name} has no rows under its header")
    given = {"label": label, "speaker": speaker}
    roles = {
        role: _find(cells, names) if (name := given.get(role)) is None else _named(cells, name)
        for role, names in _NAMES.items()
    }
    chosen = list(dict.fromkeys(_named(cells, name) for name in features or ()))
    if clash := {roles["label"], roles["speaker"], roles["file"]}.intersection(chosen):
        raise ValueError(f"the column {clash.pop()!r} names the tokens, so it cannot be a feature")

    columns: dict[str, Any] = {}
    if roles["file"]:
        codes, files = pd.factorize(cells.text(roles["file"]))
        files = [file.replace("\\", "/") for file in files]
        columns["file"] = np.array([*files, None], dtype=object)[codes]
        columns["start"], columns["end"] = _times(cells, roles["start"], roles["end"])
    else:
        roles["start"] = roles["end"] = None
    for role in given:
        columns[role] = cells.text(column) if (column := roles[role]) else np.full(len(cells.frame), None)
    speaker_rule = (
        f"column {roles['speaker']!r}" if roles["speaker"] else "unknown, as there is no such column"
    )
    if speaker_from == "none":
        columns["speaker"], speaker_rule = np.full(len(cells.frame), None), "unknown, as asked"
    elif speaker_from is not None:
        if speaker_from == "tier" or not roles["file"]:
            raise ValueError(
                f"--speaker-from {speaker_from} does not apply to this table; --speaker names a column"
            )
        speakers, speaker_rule = speakers_from_paths(files, speaker_from)
        columns["speaker"] = np.array([*speakers, None], dtype=object)[codes]

    others: dict[str, Any] = {}
    for column in cells.frame.columns.difference(list(filter(None, roles.values())), sort=False):
        is_formant = _FORMANT.fullmatch(_key(column))
        read = _formant if is_formant else Cells.numbers if column in chosen else Cells.carried
        others[column] = read(cells, column)
    has_formants = any(_FORMANT.fullmatch(_key(column)) for column in others)
    if not chosen and (
        not roles["file"]
        or (has_formants and ("status" in others or not any((root / file).is_file() for file in files)))
    ):
        if not has_formants:  # a typing mistake in a column of numbers must not drop the column
            others |= {
                name: cells.numbers(name)
                for name, values in others.items()
                if values.dtype == object and _mostly_numbers(values)
            }
        if not (chosen := _default_features(others)):
            raise ValueError(
                f"{cells.name} has neither a `file` column nor measurements; its columns are {listing(cells.frame)}"
            )
    for column, values in others.items():
        columns[column + "_input" * (column in columns)] = values
    tokens = pd.DataFrame(columns).astype(dict.fromkeys(chosen, float))

    token_rule = "every row"
    if labels is not None:
        there = tokens["label"].dropna().unique()
        if not (wanted := list(filter(compile_pattern(labels, "--labels").fullmatch, there))):
            raise no_match(labels, there)
        tokens = tokens[tokens["label"].isin(wanted)].reset_index(drop=True)
        token_rule = f"rows whose labels match {labels!r}"
    if not chosen and not roles["start"]:
        token_rule += ", each a whole file as there is no `start` and `end`"
    label_rule = f"labels from column {roles['label']!r}" if roles["label"] else "no labels"
    rules = [f"Tokens: {token_rule}; {label_rule}.", f"Speakers: {speaker_rule}."]
    if chosen:
        rules.append(f"Measurements, in place of audio: {listing(chosen, 12)}.")
    return Source(tokens, root, tuple(chosen), tuple(rules))
