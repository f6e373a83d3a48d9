"""`read_source`: what kind of source a path is."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from lpcore.files import StrPath
from vowels.corpus.labelled import read_labelled
from vowels.corpus.options import Options, document_reading
from vowels.corpus.scan import LABEL_SUFFIXES, Scan, group_names, scan_folder
from vowels.corpus.source import Source
from vowels.corpus.speakers import recurring_folder
from vowels.corpus.tables import is_known, table_source
from vowels.io.audio import AUDIO_SUFFIXES
from vowels.io.cells import TABLE_SUFFIXES, frame_cells, read_cells
from vowels.io.text import listing

SourceLike: TypeAlias = StrPath | pd.DataFrame | Source


def _scan(path: Path) -> Scan:
    if path.is_dir():
        return scan_folder(path)
    if path.suffix.lower() not in (*AUDIO_SUFFIXES, *LABEL_SUFFIXES):
        return Scan()
    # A file that is asked for by name wins over other forms of the same recording.
    rivals = LABEL_SUFFIXES if path.suffix.lower() in LABEL_SUFFIXES else AUDIO_SUFFIXES
    names = [file.name for file in path.parent.iterdir() if not file.name.lower().endswith(rivals)]
    return Scan([files for files in group_names([*names, path.name]) if path.name in files.values()])


def _table_in(folder: Path) -> Path:
    """The table that a folder with no label files stands for."""
    tables = sorted(file.name for file in folder.glob("[!.]*") if file.name.lower().endswith(TABLE_SUFFIXES))
    if "tokens.csv" in tables or len(tables) == 1:
        return folder / ("tokens.csv" if "tokens.csv" in tables else tables[0])
    advice = (
        f"name one of its tables: {listing(tables)}"
        if tables
        else "put them beside the audio, or give a token table"
    )
    raise ValueError(f"{folder} holds no .TextGrid or .phn files; {advice}")


def _read(
    source: StrPath | pd.DataFrame,
    tier: str | None,
    labels: str | None,
    speaker_from: str | None,
    label: str | None,
    speaker: str | None,
    features: Sequence[str] | None,
) -> Source:
    from_table = partial(
        table_source,
        labels=labels,
        speaker_from=speaker_from,
        label=label,
        speaker=speaker,
        features=features,
    )
    if isinstance(source, pd.DataFrame):
        return from_table(frame_cells(source, "the table"), Path.cwd())
    path = Path(source)
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    root = (path if path.is_dir() else path.parent).resolve()
    scan = _scan(path)
    if any(suffix in files for files in scan.recordings for suffix in LABEL_SUFFIXES):
        if label or speaker or features:
            raise ValueError(
                f"--label, --speaker and --features name a table's columns, and {path} is not a table"
            )
        return read_labelled(root, scan, tier, labels, speaker_from)
    if path.is_dir():
        path = _table_in(path)
    if tier is not None:
        raise ValueError(f"--tier needs TextGrids, and {path} has none")
    if path.suffix.lower() in AUDIO_SUFFIXES:
        return from_table(frame_cells(pd.DataFrame({"file": [path.name]}), str(path)), root)
    asked = {label, speaker, *(features or ())}
    found = from_table(read_cells(path, lambda name: name in asked or is_known(name)), root)
    return replace(found, label_files=(path.name,))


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
    found = _read(source, tier, labels, speaker_from, label, speaker, features)
    if speaker_from or speaker:
        return found
    return replace(found, speaker_doubt=recurring_folder(found.tokens["speaker"].dropna().unique()))
