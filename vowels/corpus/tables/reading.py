"""From a table's cells to a source."""

import os
import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.corpus.alphabets import ALPHABETS, is_consonant
from vowels.corpus.intervals import as_text
from vowels.corpus.options import Options
from vowels.corpus.phones import matching
from vowels.corpus.source import Source, rename_clashes, split_selection
from vowels.corpus.speakers import Speakers, doubt_about_names, find_speakers, speakers_as_asked
from vowels.corpus.tables.headers import Roles, find_column, find_roles, named_column
from vowels.corpus.tables.measurements import default_features, has_formants, read_formant, usual_names
from vowels.corpus.tables.times import check_no_other_times, read_times
from vowels.corpus.token_ids import TOKEN_ID, token_ids
from vowels.io.cells import Cells
from vowels.io.margins import without_margins
from vowels.io.tables import TEXT_COLUMNS
from vowels.io.text import counted, listing
from vowels.schema import formant_column, header_key


def _path(name: str, root: Path) -> str:
    """A file's name with forward slashes, and its accents composed as they are on disk."""
    name = name.replace("\\", "/")
    if name.isascii():
        return name
    forms = (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name))
    return next((form for form in forms if os.path.lexists(root / form)), name)


def _identity(cells: Cells, root: Path, roles: Roles) -> pd.DataFrame:
    """file, start, end, label and speaker; the first three only if the table names audio."""
    columns: dict[str, Any] = {}
    if roles.file:
        codes, files = pd.factorize(cells.text(roles.file))
        columns["file"] = as_text((_path(file, root) for file in files), codes)
        columns["start"], columns["end"] = read_times(cells, roles.times)
    for name, column in (("label", roles.label), ("speaker", roles.speaker)):
        columns[name] = cells.text(column) if column else np.full(len(cells.frame), None)
    return pd.DataFrame(columns)


def _own_ids(cells: Cells) -> str | None:
    """The column of ids, in a table that we wrote. Rows that were added by hand may have none."""
    if column := find_column(cells, ["token"]):
        ours = cells.matches(column, TOKEN_ID)
        if ours.all() or (ours.any() and (ours | pd.isna(cells.text(column))).all()):
            return column
    return None


def _ids(cells: Cells, root: Path, tokens: pd.DataFrame, column: str | None) -> Array:
    """The ids in this column, and new ones for rows that have none."""
    places = tokens.reindex(columns=["file", "start", "end"])
    if column is None:
        return token_ids(root, places["file"], places["start"], places["end"])
    ids = cells.text(column)
    new = pd.isna(ids)
    # A row that was copied and given other times is another token. In a long table, the times repeat too.
    if (repeated := pd.Series(ids).duplicated()).any():
        new |= (repeated & ~places.assign(token=ids).duplicated()).to_numpy()
    if new.any():
        ids[new] = token_ids(root, places["file"], places["start"], places["end"])[new]
    return ids


def _tiers(cells: Cells, tokens: pd.DataFrame) -> pd.DataFrame:
    """Each row's `file`, and the `owner` of its tier if the table came from grids with several."""
    owners = cells.text("tier") if "tier" in cells.columns else None
    return pd.DataFrame({"file": tokens["file"], "owner": owners}).fillna({"owner": ""})


def _doubt(cells: Cells, root: Path, tokens: pd.DataFrame) -> str | None:
    """Doubt about the speakers outlives `measure`: its table of label files has none for such tokens."""
    from_label_files = {"token", "overlap"}.issubset(cells.columns) and "file" in tokens
    if from_label_files and (tokens["speaker"].isna() & tokens["start"].notna()).any():
        tiers = _tiers(cells, tokens).dropna().drop_duplicates()
        return find_speakers(root, tiers["file"].tolist(), tiers["owner"].tolist(), None).doubt
    return doubt_about_names(tokens["speaker"].dropna().unique())


def _speakers(cells: Cells, root: Path, tokens: pd.DataFrame, roles: Roles, options: Options) -> Speakers:
    """Each row's speaker: by `speaker_from`, or else from the table's column."""
    rule = options.speaker_from
    if rule is None:
        names = tokens["speaker"]
        if roles.speaker is None:
            return Speakers(names, "unknown, as there is no `speaker` column (speaker= names another)")
        how = f"column {roles.speaker!r}"
        if unknown := names.isna().sum():
            how += f", which is empty for {counted(unknown, 'token')}"
        return Speakers(names, how, None if options.speaker else _doubt(cells, root, tokens))
    if rule in ("none", "source"):
        everyone = speakers_as_asked(root, [""], [""], rule)
        return everyone._replace(names=everyone.names * len(tokens))
    if roles.file is None or ("tier" not in cells.columns and rule in ("tier", "folder+tier", "file+tier")):
        raise ValueError(f"speaker_from={rule!r} does not apply to this table; speaker= names a column")
    places = _tiers(cells, tokens)
    distinct = places.dropna().drop_duplicates()
    found = speakers_as_asked(root, distinct["file"].tolist(), distinct["owner"].tolist(), rule)
    return found._replace(names=places.merge(distinct.assign(speaker=found.names), "left")["speaker"])


def _read_column(cells: Cells, column: str, features: Collection[str]) -> Any:
    if formant_column(column):
        return read_formant(cells, column)
    if column in features:
        return cells.numbers(column)
    return cells.text(column) if column in TEXT_COLUMNS else cells.carried(column)


def _has_audio(tokens: pd.DataFrame, root: Path) -> bool:
    return any(os.path.lexists(root / file) for file in tokens["file"].dropna().unique())


def _is_measured(tokens: pd.DataFrame, others: Collection[str], root: Path) -> bool:
    """Whether the table names no audio, or has formants and either came from `measure` or lacks its audio."""
    if "file" not in tokens:
        return True
    return has_formants(others) and ("status" in map(header_key, others) or not _has_audio(tokens, root))


def _select(table: pd.DataFrame, pattern: str | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows whose labels match, and the other vowels."""
    if pattern is None:
        return table, table[:0]
    labels = table["label"].dropna().unique()
    spellings = [{label, *(alphabet.split_stress(label)[0] for alphabet in ALPHABETS)} for label in labels]
    wanted = labels[matching(pattern, spellings, labels)]
    tokens, others = split_selection(table, table["label"].isin(wanted))
    return tokens, others[~others["label"].isin(list(filter(is_consonant, labels)))]


def _token_rule(roles: Roles, pattern: str | None, measured: bool) -> str:
    rule = "every row" if pattern is None else f"rows whose labels match {pattern!r}"
    if not measured and roles.times is None:
        rule += ", each the one vowel of its file as there is no `start` and `end`"
    label_rule = f"labels from column {roles.label!r}" if roles.label else "no labels"
    return f"Tokens: {rule}; {label_rule}."


def _usage_rules(tokens: pd.DataFrame, features: Collection[str], root: Path) -> list[str]:
    """The summary's lines on whether the audio or the table's numbers are used."""
    if features:
        return [f"Measurements, in place of audio: {listing(features, 12)}."]
    rules = []
    if has_formants(tokens.columns):
        rules.append("The audio is used, not the table's formants, unless features= names them.")
    if not _has_audio(tokens, root):
        rules.append(f"None of the audio is there: a table's paths start from its own folder, {root}.")
    return rules


def table_source(cells: Cells, root: Path, options: Options) -> Source:
    """A table as a source, with `root` as the start of its relative paths."""
    options.refuse("tier", "word_tier", "labels_from", because="a table has no TextGrids")
    cells.check_names()
    roles = find_roles(cells, options.label, options.speaker)
    cells, left_out = without_margins(cells, (roles.file, roles.speaker), roles.label)
    if cells.frame.empty:
        raise ValueError(f"{cells.name} has no rows under its header")
    features = list(dict.fromkeys(named_column(cells, name) for name in options.features or ()))
    if clash := [name for name in features if name in roles.columns]:
        raise ValueError(f"the column {clash[0]!r} identifies the tokens, so it cannot be a feature")

    identity = _identity(cells, root, roles)
    speakers = _speakers(cells, root, identity, roles, options)
    id_column = _own_ids(cells)
    identity = identity.assign(speaker=speakers.names, token=_ids(cells, root, identity, id_column))

    used = {*roles.columns, id_column}
    others = {name: _read_column(cells, name, features) for name in cells.columns if name not in used}
    if not features and _is_measured(identity, others, root):
        features = default_features(cells, others)
        others |= {name: cells.numbers(name) for name in features if not formant_column(name)}
    if not features and roles.times is None:
        check_no_other_times(cells, identity, others)

    names = rename_clashes(others, identity.columns)
    if features:
        names |= usual_names(others)
    if channel := find_column(cells, ["channel"]):
        names[channel] = "channel"
    table = pd.concat([identity, pd.DataFrame(others, identity.index).rename(columns=names)], axis=1)
    features = [names.get(name, name) for name in features]
    tokens, unselected = _select(table, options.labels)
    rules = (
        _token_rule(roles, options.labels, bool(features)),
        *left_out,
        *speakers.summary,
        *_usage_rules(tokens, features, root),
    )
    return Source(
        tokens,
        root,
        tuple(features),
        rules,
        speaker_doubt=speakers.doubt,
        unselected=unselected,
        features_stated=bool(options.features),
    )
