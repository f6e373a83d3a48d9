"""A table that `measure` wrote earlier: where its audio is, and which values are the user's to keep."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from vowels.corpus import Source
from vowels.measurement.settings import Settings
from vowels.schema import Status, formant_column

_OUR_MARKS = ("status", "confidence", "ceiling", "audio_folder")
_SAME_HERTZ, _SAME_SECONDS = 0.01, 0.002
_ADVICE = "to measure anew, delete the measured columns or start from the labels"
# Faults that the user may have mended since, in the audio or in the table.
_MENDABLE = (
    *(Status.NO_FILE, Status.AUDIO_NOT_FOUND, Status.UNREADABLE_AUDIO, Status.EMPTY_AUDIO),
    *(Status.NO_TIMES, Status.END_BEFORE_START, Status.BEFORE_AUDIO, Status.AFTER_AUDIO),
    *(Status.SEVERAL_VOWELS, Status.CHANNEL_IN_DOUBT, Status.NO_CHANNEL),
)


def holds_measurements(tokens: pd.DataFrame) -> bool:
    """Whether these rows come from `measure`, so that their formants may have been corrected by hand."""
    has_formants = any((formant := formant_column(name)) and formant.number for name in tokens.columns)
    return has_formants and any(name in tokens for name in _OUR_MARKS)


def with_audio(source: Source) -> Source:
    """A table from `measure` as a source whose `file` leads to the audio, wherever the table has been put.

    Each recording is looked for under the table's `audio_folder`, and else under the table's own folder.
    """
    if not {"file", "audio_folder"} <= set(source.tokens.columns):
        return source

    def located(table: pd.DataFrame) -> pd.DataFrame:
        if table.empty:
            return table
        places = list(zip(table["audio_folder"].fillna("").tolist(), table["file"].tolist(), strict=True))
        paths = {
            (folder, file): source.root / folder / file for folder, file in set(places) if pd.notna(file)
        }
        found = {place: str(path) for place, path in paths.items() if path.is_file()}
        return table.assign(file=[found.get(place, place[1]) for place in places])

    return replace(source, tokens=located(source.tokens), unselected=located(source.unselected))


def check_earlier(old: pd.DataFrame) -> None:
    """Refuse a table whose values cannot be kept as they are."""
    if "point" in old and "time" in old:
        raise ValueError("this is a long table of measurements; measure a wide one, or start from the labels")
    if "duration" in old:
        moved = abs(old["end"] - old["start"] - old["duration"]) > _SAME_SECONDS
        if "corrected" in old:
            moved &= ~old["corrected"].eq(True)
        if moved.any():
            row = old[moved].iloc[0]
            raise ValueError(
                f"the times of the token at {row['start']:g} s in {row['file']!r} have changed since it was "
                f"measured, and its values would be kept; {_ADVICE}"
            )


def _check_settings(old: pd.DataFrame, new: pd.DataFrame, shared: list[str], settings: Settings) -> None:
    """A few values that differ are corrections. If most do, the table was measured in another way."""
    differences = abs(old[shared].to_numpy(float) - new[shared].to_numpy(float))
    if (differences > _SAME_HERTZ).sum() <= np.isfinite(differences).sum() / 2:
        return
    if settings.ceiling is not None:
        raise ValueError(f"the table's {shared[0]} and others were not measured at this ceiling=; {_ADVICE}")
    warnings.warn(f"the table keeps its own {shared[0]} and other formants; {_ADVICE}", stacklevel=4)


def keep_earlier(old: pd.DataFrame, new: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """The old table with the new columns added. Rows whose fault has been mended are filled in."""
    formants = [name for name in old.columns if (formant := formant_column(name)) and formant.number]
    if shared := [name for name in formants if name in new]:
        _check_settings(old, new, shared, settings)
    was = old["status"].fillna(Status.OK.value) if "status" in old else pd.Series(Status.OK.value, old.index)
    empty = old[formants].isna().all(axis=1)
    mended = empty & was.astype(str).str.startswith(_MENDABLE)

    table = old.drop(columns="status", errors="ignore")
    added = new.drop(columns=[*table.columns, "status"], errors="ignore")
    added.loc[empty & ~mended, added.select_dtypes(float).columns] = np.nan
    for name in table.columns.intersection(new.columns) if mended.any() else ():
        table[name] = table[name].where(~mended | table[name].notna(), new[name]).infer_objects()
    if "channel" in table and table["channel"].dtype.kind == "f":  # as its empty cells made it
        table["channel"] = table["channel"].convert_dtypes()
    # A row that lacks the new values says why.
    lacking = (was == Status.OK.value) & any(map(formant_column, added.columns))
    return pd.concat([table, added, was.where(~mended & ~lacking, new["status"]).rename("status")], axis=1)
