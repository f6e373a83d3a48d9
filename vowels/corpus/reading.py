"""`read_source`: what kind of source a path is."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from lpcore.files import StrPath
from vowels.corpus.labelled import read_labelled
from vowels.corpus.options import Options, document_reading
from vowels.corpus.scan import Scan, audio_of, join_sibling_folders, scan_file, scan_folder, take_labels_from
from vowels.corpus.source import Source
from vowels.corpus.speakers import find_speakers
from vowels.corpus.tables import is_known, lists_tokens, table_source
from vowels.corpus.token_ids import token_ids
from vowels.io.cells import frame_cells
from vowels.io.tables import TABLE_SUFFIXES, read_cells
from vowels.io.text import counted, has_valid_name, listing

SourceLike: TypeAlias = StrPath | pd.DataFrame | Source


def _read_table(path: Path, options: Options) -> Source:
    asked = {options.label, options.speaker, *(options.features or ())}
    cells = read_cells(path, lambda name: name in asked or is_known(name), options.sheet)
    return replace(table_source(cells, path.parent.resolve(), options), label_files=(path.name,))


def _table_in(folder: Path, has_audio: bool, sheet: str | None) -> Path | None:
    """The table that a folder with no label files stands for, or None if it stands for its audio."""
    if (folder / "tokens.csv").exists():
        return folder / "tokens.csv"
    # Excel's ~$x.xlsx only locks the open workbook.
    tables = sorted(file for file in folder.glob("[!.~]*") if file.name.lower().endswith(TABLE_SUFFIXES))
    if has_audio:
        tables = [table for table in tables if lists_tokens(read_cells(table, is_known, sheet))]
    if len(tables) > 1:
        raise ValueError(
            f"{folder} has no label files; name a table: {listing(table.name for table in tables)}"
        )
    if not tables and not has_audio:
        raise ValueError(f"{folder} holds no audio, no label files and no table")
    return tables[0] if tables else None


def _read_unlabelled(root: Path, scan: Scan, options: Options) -> Source:
    """A row for each recording, with no times."""
    options.refuse("labels", because="the recordings have no labels")
    options.refuse("label", "speaker", "features", "sheet", because="the source is not a table")
    files = [file for file in map(audio_of, scan.recordings) if file]
    if undecodable := [file for file in files if not has_valid_name(file)]:
        raise ValueError(f"the name of {undecodable[0]!r} is not valid UTF-8; rename it")
    speakers = find_speakers(root, files, [""] * len(files), options.speaker_from)
    no_times = np.full(len(files), np.nan)
    columns = {"file": files, "start": no_times, "end": no_times, "label": None, "speaker": speakers.names}
    tokens = pd.DataFrame(columns | {"token": token_ids(root, files, no_times, no_times)})
    rules = ["Tokens: the vowels that are found in the audio. If it has labels elsewhere, pass labels_from=."]
    rules += speakers.summary
    if scan.closed:
        rules.append(f"{counted(len(scan.closed), 'folder')} could not be opened: {listing(scan.closed, 3)}.")
    return Source(
        tokens, root, rules=tuple(rules), speaker_doubt=speakers.doubt, unselected=tokens[:0], unlabelled=True
    )


def _read_path(path: Path, options: Options) -> Source:
    """Labels come first, then a table, then audio alone."""
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    is_folder = path.is_dir()
    root = (path if is_folder else path.parent).resolve()
    scan = scan_folder(path) if is_folder else scan_file(path)
    if not is_folder and not scan.recordings:
        return _read_table(path, options)
    if options.labels_from is None:
        join_sibling_folders(scan)
    else:
        take_labels_from(scan, Path(options.labels_from), keep_orphans=is_folder)
    if labelled := read_labelled(root, scan, options):
        return labelled
    has_audio = any(map(audio_of, scan.recordings))
    if options.labels_from is not None or not (is_folder or has_audio):
        raise ValueError(f"{options.labels_from or path} holds no labels with times")
    if is_folder and (table := _table_in(path, has_audio, options.sheet)):
        return _read_table(table, options)
    return _read_unlabelled(root, scan, options)


@document_reading
def read_source(
    source: SourceLike,
    *,
    tier: str | None = None,
    word_tier: str | None = None,
    labels: str | None = None,
    labels_from: StrPath | None = None,
    speaker_from: str | None = None,
    sheet: str | None = None,
    label: str | None = None,
    speaker: str | None = None,
    features: str | Sequence[str] | None = None,
) -> Source:
    """Find the tokens of a source. No audio is decoded yet.

    Parameters
    ----------
    source : path, DataFrame or Source
        A folder of audio, with or without labels (.TextGrid, .phn, .lab, .phones); one such file; a token
        table; or a table of measurements. A DataFrame's paths start from the working folder. A `Source` is
        returned as it is.
    {reading options}

    Returns
    -------
    Source
        Its `tokens` are a DataFrame with a row for each vowel, and its `summary` says how they were chosen.

    Raises
    ------
    ValueError
        If the source cannot be read or is ambiguous. The message names the option that settles it.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"Talker": ["ann", "ann"], "Vowel": ["i", "a"], "F1 (Hz)": [310, 850]})
    >>> source = read_source(table)
    >>> source.tokens[["label", "speaker", "F1"]]
      label speaker     F1
    0     i     ann  310.0
    1     a     ann  850.0
    >>> source.features
    ('F1',)
    """
    if isinstance(features, str):
        features = [name.strip() for name in features.split(",") if name.strip()]
    options = Options(tier, word_tier, labels, labels_from, speaker_from, sheet, label, speaker, features)
    if isinstance(source, Source):
        options.refuse(*Options._fields, because="this source has been read already; give it to read_source")
        return source
    if isinstance(source, pd.DataFrame):
        options.refuse("sheet", because="a DataFrame has no sheets")
        return table_source(frame_cells(source, "the table"), Path.cwd(), options)
    return _read_path(Path(source), options)
