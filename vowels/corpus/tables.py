"""Token tables and tables of measurements: which column means what."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vowels.corpus.source import Source, rename_clashes, split_selection
from vowels.corpus.speakers import matching, speakers_from_paths
from vowels.corpus.token_ids import TOKEN_ID, token_ids
from vowels.io.cells import Cells
from vowels.io.margins import without_margins
from vowels.io.text import counted, first_in_milliseconds, listing, milliseconds_message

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
_LIKE_TIMES = [
    re.compile(f"(?:.+_|v|vowel)?(?:{words})(?:{'|'.join(_TIME_ENDINGS)})")
    for words in ("start|begin|beg|onset|from|t1", "end|stop|offset|to|t2")
]
_KNOWN = frozenset().union(*_NAMES.values())
_FORMANT = re.compile(r"f[0-9](?:_[0-9]+(?:_[0-9]+)?)?(?:_hz)?")
_OTHER_MEASUREMENT = re.compile(
    r"duration|f[1-9]_dct[0-9]+|(?:predictor|reflection|lar|cepstrum|lsf)[0-9]+_[0-9_]+"
)
_LOWEST_HERTZ = 50
_DECIMAL = re.compile(r"[-+]?(?:0|[1-9][0-9]*)(?:[.,][0-9]+)?")
_NOT_MEASUREMENT = re.compile(r"unnamed_[0-9]+|id|index|row|row_names|token")


def _key(name: str) -> str:
    """A header without its case and punctuation: `Start (s)` is start_s."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def is_known(name: str) -> bool:
    """Whether a cell looks like one of the headers that mean something here."""
    return _key(name) in _KNOWN or _is_formant(name)


def _find(cells: Cells, names: Sequence[str]) -> str | None:
    """The column with the first of these names, exactly or else in any spelling."""
    for name in names:
        found = [column for column in cells.columns if column == name]
        found = found or [column for column in cells.columns if _key(column) == _key(name)]
        if len(found) > 1:
            raise ValueError(f"{cells.name}: both {found[0]!r} and {found[1]!r} could be the column {name!r}")
        if found:
            return found[0]
    return None


def _named(cells: Cells, name: str) -> str:
    if (column := _find(cells, [name])) is None:
        raise ValueError(f"{cells.name} has no column {name!r}; its columns are {listing(cells.columns)}")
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
    # Trackers write 0 or -1 where they found nothing. Only among normalised formants are those values.
    normalised = (values < 0).any() and not (values > _LOWEST_HERTZ).any()
    return values if normalised else np.where(values > 0, values, np.nan)


def _is_formant(name: str) -> bool:
    return bool(_FORMANT.fullmatch(_key(name)))


def _usual_names(columns: Collection[str]) -> dict[str, str]:
    """F1 for `f1 (Hz)`, F2_50 for `f2.50`, and so on, where that name is free."""
    usual = {name: _key(name).upper().removesuffix("_HZ") for name in columns if _is_formant(name)}
    counts = Counter([*usual.values(), *columns])
    return {
        name: new for name, new in usual.items() if counts[new] == 1 and re.fullmatch("F[1-9](_[0-9]+)?", new)
    }


def _default_features(cells: Cells, others: dict[str, Any]) -> list[str]:
    """Formants and what `measure` writes beside them; without formants, every column of numbers."""
    has_formants = _has_formants(others)
    features = []
    for name, values in others.items():
        if has_formants:
            wanted = _is_formant(name) or bool(_OTHER_MEASUREMENT.fullmatch(_key(name)))
        else:
            numeric = values.dtype.kind in "iuf" or (values.dtype == object and _mostly_numbers(values))
            # What `predict` added was learned from labels, and would give them away.
            answer = "predicted" in others and name.startswith(("predicted", "p_"))
            wanted = numeric and not answer and not _NOT_MEASUREMENT.fullmatch(_key(name))
        if wanted and not pd.isna(values).all():
            if values.dtype == object:  # one typing mistake is an error, not a reason to pass the column over
                others[name] = cells.numbers(name)
            features.append(name)
    if not features:
        raise ValueError(
            f"{cells.name} has neither a `file` column that names audio nor any measurements; "
            f"its columns are {listing(cells.columns)}"
        )
    return features


def _mostly_numbers(values: Any) -> bool:
    sample = [text for text in values[:200] if text]
    return 2 * sum(bool(_DECIMAL.fullmatch(text)) for text in sample) > len(sample)


def _roles(cells: Cells, label: str | None, speaker: str | None) -> dict[str, str | None]:
    """The column, if any, that holds each of file, start, end, label and speaker."""
    file = _find(cells, _NAMES["file"])
    # With audio, a speaker is pooled over, so only a column that is plainly called so will do.
    speakers = _NAMES["speaker"][: 2 if file else None]
    return {
        "file": file,
        "start": file and _find(cells, _NAMES["start"]),
        "end": file and _find(cells, _NAMES["end"]),
        "label": _find(cells, _NAMES["label"]) if label is None else _named(cells, label),
        "speaker": _find(cells, speakers) if speaker is None else _named(cells, speaker),
    }


def _path(name: str, root: Path) -> str:
    """A file's name with forward slashes, and its accents composed as they are on disk."""
    name = name.replace("\\", "/")
    if name.isascii():
        return name
    forms = (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name))
    return next((form for form in forms if os.path.lexists(root / form)), name)


def _identity(cells: Cells, root: Path, roles: dict[str, str | None]) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    if roles["file"]:
        codes, files = pd.factorize(cells.text(roles["file"]))
        columns["file"] = np.array([*(_path(file, root) for file in files), None], dtype=object)[codes]
        columns["start"], columns["end"] = _times(cells, roles["start"], roles["end"])
    for role in ("label", "speaker"):
        columns[role] = cells.text(column) if (column := roles[role]) else np.full(len(cells.frame), None)
    return pd.DataFrame(columns)


def _assign_speakers(tokens: pd.DataFrame, column: str | None, rule: str | None) -> str:
    """Apply `speaker_from`, and say where the speakers come from."""
    if rule is None:
        if column is None:
            return "unknown, as there is no `speaker` column (--speaker names another)"
        unknown = tokens["speaker"].isna().sum()
        return f"column {column!r}" + f", which is empty for {counted(unknown, 'token')}" * bool(unknown)
    if rule != "none" and (rule == "tier" or "file" not in tokens):
        raise ValueError(f"--speaker-from {rule} does not apply to this table; --speaker names a column")
    codes, files = pd.factorize(tokens.get("file", tokens["speaker"]))
    speakers, how = speakers_from_paths(files.tolist(), rule)
    tokens["speaker"] = np.array([*speakers, None], dtype=object)[codes]
    return how


def _has_formants(columns: Collection[str]) -> bool:
    """Whether there is an F1 or a higher formant, and not just f0."""
    return any(_is_formant(name) and not _key(name).startswith("f0") for name in columns)


def _has_audio(tokens: pd.DataFrame, root: Path) -> bool:
    return any(os.path.lexists(root / file) for file in tokens["file"].dropna().unique())


def _is_measured(tokens: pd.DataFrame, others: dict[str, Any], root: Path) -> bool:
    """Whether the table names no audio, or has formants and either came from `measure` or lacks its audio."""
    if "file" not in tokens:
        return True
    return _has_formants(others) and ("status" in map(_key, others) or not _has_audio(tokens, root))


def _check_one_vowel_each(cells: Cells, tokens: pd.DataFrame, others: dict[str, Any]) -> None:
    """Refuse to take whole files as tokens where the table seems to hold their times under other names."""
    numeric = [name for name, values in others.items() if values.dtype.kind in "iuf"]
    starts, ends = ([name for name in numeric if words.fullmatch(_key(name))] for words in _LIKE_TIMES)
    if starts and ends:
        raise ValueError(
            f"{cells.name} has no `start` and `end`, but {starts[0]!r} and {ends[0]!r} look like times; "
            "give the vowels' times those two names"
        )
    named = tokens["file"].notna()
    if (second := named & tokens.duplicated("file") & ~tokens.duplicated(["file", "label"])).any():
        raise cells.fault(
            int(second.argmax()),
            "a second label for one file, but no `start` and `end` columns to tell them apart; "
            f"the columns are {listing(cells.columns)}",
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
    """A table as a source, with `root` as the start of its relative paths."""
    if len(twice := cells.frame.columns[cells.frame.columns.duplicated()]):
        raise ValueError(f"{cells.name} has two columns named {twice[0]!r}")
    roles = _roles(cells, label, speaker)
    cells, left_out = without_margins(cells, roles)
    if cells.frame.empty:
        raise ValueError(f"{cells.name} has no rows under its header")
    chosen = list(dict.fromkeys(_named(cells, name) for name in features or ()))
    if clash := [name for name in chosen if name in roles.values()]:
        raise ValueError(f"the column {clash[0]!r} identifies the tokens, so it cannot be a feature")
    tokens = _identity(cells, root, roles)
    speaker_rule = _assign_speakers(tokens, roles["speaker"], speaker_from)

    others: dict[str, Any] = {}
    for column in cells.columns:
        if column not in roles.values():
            read = _formant if _is_formant(column) else Cells.numbers if column in chosen else Cells.carried
            others[column] = read(cells, column)
    if not chosen and _is_measured(tokens, others, root):
        chosen = _default_features(cells, others)
    if not chosen and not roles["start"]:
        _check_one_vowel_each(cells, tokens, others)
    if "token" in others and cells.matches("token", TOKEN_ID).all():
        tokens["token"] = others.pop("token")
    else:
        spans = tokens.reindex(columns=["file", "start", "end"])
        tokens["token"] = token_ids(root, spans["file"], spans["start"], spans["end"])
    carried = pd.DataFrame(others, index=tokens.index).astype(dict.fromkeys(chosen, float))
    names = rename_clashes(carried.columns, tokens.columns) | (_usual_names(others) if chosen else {})
    tokens = pd.concat([tokens, carried.rename(columns=names)], axis=1)
    chosen = [names.get(name, name) for name in chosen]

    token_rule = "every row"
    unselected = tokens[:0]
    if labels is not None:
        there = tokens["label"].dropna().unique()
        tokens, unselected = split_selection(tokens, tokens["label"].isin(there[matching(labels, there)]))
        token_rule = f"rows whose labels match {labels!r}"
    if not chosen and not roles["start"]:
        token_rule += ", each a whole file as there is no `start` and `end`"
    label_rule = f"labels from column {roles['label']!r}" if roles["label"] else "no labels"
    rules = [f"Tokens: {token_rule}; {label_rule}.", *left_out, f"Speakers: {speaker_rule}."]
    if chosen:
        rules.append(f"Measurements, in place of audio: {listing(chosen, 12)}.")
    elif _has_formants(others):
        rules.append("The audio is used, not the table's formants, unless --features names them.")
    if "file" in tokens and not chosen and not _has_audio(tokens, root):
        rules.append(f"None of the audio is there: a table's paths start from its own folder, {root}.")
    return Source(tokens, root, tuple(chosen), tuple(rules), unselected=unselected)
