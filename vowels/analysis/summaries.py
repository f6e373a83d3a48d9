"""A table of tokens reduced to a row for each speaker and vowel, or for each speaker."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lpcore.checks import Array, Floats
from lpcore.groups import group_moments
from vowels.analysis.columns import TableLike, column, is_normalized, measurements, source_title, usable_rows
from vowels.analysis.normalization.methods import find_method
from vowels.analysis.overlap import bhattacharyya_distance, clouds, pillai
from vowels.analysis.plane import Plane, find_plane, row_statuses, widened, widened_features
from vowels.corpus import Source, document_reading, read_source
from vowels.io.text import counted, listing
from vowels.schema import Status, formant_column

# Columns that describe tokens, even where all of a speaker's happen to agree.
_OF_TOKENS = frozenset({
    "file", "token", "token_input", "start", "end", "label", "original_label", "word", "stress", "previous",
    "next", "previous_word", "next_word", "position", "syllable", "overlap", "corrected", "outlier",
    "confidence", "ceiling", "status", "normalization_status", "channel", "tier", "audio_folder",
})  # fmt: skip


def _names(names: str | Sequence[str] | None) -> list[str]:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return [] if names is None else [str(name) for name in names]


def _cells(table: pd.DataFrame, keys: list[str]) -> tuple[Array, pd.DataFrame]:
    """Each row's cell, and the first row of each cell in the order of the keys."""
    codes = table.groupby(keys, dropna=False, observed=True).ngroup().to_numpy()
    return codes, table.take(np.unique(codes, return_index=True)[1]).reset_index(drop=True)


def _measured(table: pd.DataFrame, plane: Plane) -> list[Any]:
    """The columns that are averaged."""
    return [
        title
        for title in table.select_dtypes("number")
        if formant_column(title) or is_normalized(title) or title in ("duration", *plane.middle)
    ]


def _details(table: pd.DataFrame, taken: list[Any]) -> list[Any]:
    """The columns that hold one value for each speaker, such as their age."""
    speakers, first_rows = _cells(table[["speaker"]].assign(row=np.arange(len(table))), ["speaker"])
    first = first_rows["row"].to_numpy()[speakers]
    if len(first_rows) == len(table):
        return []
    details = []
    for title, values in table.items():
        if title not in taken and title not in _OF_TOKENS and values.notna().any():
            # The first thousand rows dismiss most columns at little cost.
            samples = (values.iloc[:1000], values)
            if all(part.array.equals(values.array.take(first[: len(part)])) for part in samples):
                details.append(title)
    return details


def _vowel_columns(
    table: pd.DataFrame, plane: Plane, used: Array, cells: Array, count: int
) -> dict[Any, Any]:
    """The count, means and trajectory length of each cell."""
    values = {title: measurements(table, title)[used] for title in _measured(table, plane)}
    if plane.path:
        steps = np.diff(plane.paths(table)[used], axis=1)
        values["trajectory_length"] = np.hypot(steps[..., 0], steps[..., 1]).sum(axis=1)
    moments = group_moments(list(values.values()), cells[used], count)
    summary = {
        "count": np.bincount(cells[used], minlength=count),
        **dict(zip(values, moments.mean, strict=True)),
    }
    for title in plane.middle:
        index = list(values).index(title)
        size = moments.size[index]
        summary[f"{title}_sd"] = np.sqrt(moments.scatter[index] / np.where(size > 1, size - 1, np.nan))
    return summary


def _contrast_columns(
    points: Floats, labels: Array, cells: Array, count: int, pair: list[str]
) -> tuple[dict[str, Any], Array]:
    """The overlap of two vowels in each cell, and which cells have enough tokens of both."""
    first, second = (clouds(points[labels == label], cells[labels == label], count) for label in pair)
    sound = first.has_area & second.has_area
    scores = np.full((3, count), np.nan)
    both = first.take(sound), second.take(sound)
    scores[:, sound] = *pillai(*both), bhattacharyya_distance(*both)
    trace, p_value, distance = scores
    summary = {
        f"count_{pair[0]}": first.size.astype(int),
        f"count_{pair[1]}": second.size.astype(int),
        "pillai": trace,
        "pillai_p": p_value,
        "bhattacharyya": np.exp(-distance),
        "bhattacharyya_distance": distance,
    }
    return summary, sound


def _area_columns(points: Floats, labels: Array, cells: Array, count: int) -> dict[str, Any]:
    """The number of vowels in each cell, and the area of the convex hull of their means."""
    from scipy.spatial import ConvexHull

    means = pd.DataFrame(points).groupby([cells, labels]).mean()
    vowels, areas = np.zeros(count, int), np.full(count, np.nan)
    for cell, own in means.groupby(level=0):
        corners = own.to_numpy()
        vowels[cell] = len(corners)
        if np.linalg.matrix_rank(corners - corners[0], rtol=1e-9) == 2:
            areas[cell] = ConvexHull(corners).volume  # in a plane, `area` is the perimeter
    return {"vowels": vowels, "area": areas}


def _pair(contrast: str | Sequence[str], labels: pd.Series) -> list[str]:
    """The two labels as the table spells them."""
    pair, there = _names(contrast), labels.dropna().unique().tolist()
    for index, name in enumerate(pair):
        alike = [label for label in there if label.casefold() == name.casefold()]
        if name not in there and len(alike) == 1:
            pair[index] = alike[0]
    if len(pair) != 2 or pair[0] == pair[1] or not set(pair) <= set(there):
        raise ValueError(f"contrast= must be two of the labels {listing(sorted(there))}, not {listing(pair)}")
    return pair


def _speaker_columns(
    table: pd.DataFrame, plane: Plane, status: Array, cells: Array, count: int, pair: list[str], area: bool
) -> dict[str, Any]:
    """The scores of each cell, with a `status` that says why one is missing."""
    used = (status == Status.OK) & table["label"].notna().to_numpy()
    tokens = plane.points(table)[used], table["label"].to_numpy(object)[used], cells[used], count
    summary: dict[str, Any] = {}
    reasons = np.full(count, Status.OK.value, object)
    if area:
        summary |= _area_columns(*tokens)
        reasons[np.isnan(summary["area"])] = Status.TOO_FEW_VOWELS.because("an area needs 3, not on a line")
    if pair:
        scores, sound = _contrast_columns(*tokens, pair)
        summary = scores | summary
        reasons[~sound] = Status.TOO_FEW_TOKENS.because("each vowel needs 3, not on a line")
    # A cell with no token to use takes the reason of its first one.
    unused = (np.bincount(cells[used], minlength=count) == 0)[cells] & (status != Status.OK)
    empty, first = np.unique(cells[unused], return_index=True)
    reasons[empty] = status[unused][first]
    return summary | {"status": reasons}


def _tokens(source: Source) -> pd.DataFrame:
    """The tokens whose speaker is known, a row each."""
    source.check_speakers()
    table = widened(source.tokens)
    unknown = table["speaker"].isna()
    if unknown.all():
        raise ValueError(
            "the speakers are unknown; name their column with speaker=, or pass speaker_from='source' for one"
        )
    if lost := int((unknown & usable_rows(table)).sum()):
        warnings.warn(f"{counted(lost, 'token')} with no speaker left out", stacklevel=3)
    return table[~unknown] if unknown.any() else table


@document_reading
def summarize(
    table: TableLike | Source,
    *,
    contrast: str | Sequence[str] | None = None,
    area: bool = False,
    by: str | Sequence[str] | None = None,
    normalize: str | None = None,
    speaker_from: str | None = None,
    sheet: str | None = None,
    label: str | None = None,
    speaker: str | None = None,
    features: str | Sequence[str] | None = None,
) -> pd.DataFrame:
    """Means and counts by speaker and vowel; or each speaker's merger scores and vowel-space area.

    Only rows that are ok count. Scores and areas use the F1 and F2 nearest the vowel's middle, or the two
    `features`.

    Parameters
    ----------
    table : DataFrame or path
        A table of measurements, wide or long.
    contrast : two labels, as a sequence or "A,B", optional
        Give a row for each speaker, with `pillai` (0 merged, 1 distinct) and its `pillai_p`,
        `bhattacharyya` (the affinity: 1 merged, 0 distinct) and `bhattacharyya_distance`.
    area : bool
        Give a row for each speaker, with the `area` of the convex hull of their vowels' means, in Hz².
    by : str or sequence of str, optional
        Columns that divide each speaker's tokens further, such as a speaking style.
    normalize : str, optional
        Normalise by this method first. Scores, areas and lengths are then in its units.
    {reading options}

    Returns
    -------
    DataFrame
        `speaker`, the columns that hold one value for each speaker, and those of `by`. Then what was asked
        for and a `status`. By default: `label`, `count`, the mean of each formant, f0, normalised formant
        and duration, the mean `trajectory_length`, and the standard deviations of F1 and F2.

    Examples
    --------
    >>> table = pd.DataFrame({"F1": [300, 320, 700, 350], "F2": [2300, 2200, 1200, 900]})
    >>> table = table.assign(speaker="ann", label=["i", "i", "a", "u"])
    >>> summarize(table).iloc[:, :5]
      speaker label  count     F1      F2
    0     ann     a      1  700.0  1200.0
    1     ann     i      2  310.0  2250.0
    2     ann     u      1  350.0   900.0
    >>> summarize(table, area=True).round()
      speaker  vowels      area status
    0     ann       3  242250.0     ok
    """
    from vowels.normalization import normalize_table  # which imports this package

    method = None if normalize is None else find_method(normalize)
    source = read_source(
        table, speaker_from=speaker_from, sheet=sheet, label=label, speaker=speaker, features=features
    )
    tokens = _tokens(source)
    if tokens["label"].isna().all():
        raise ValueError("the table has no labels; name their column with label=")
    chosen = widened_features(tokens, source.features) if features else []
    if method:
        tokens = normalize_table(tokens, method.name, columns=chosen or None)
    plane = find_plane(tokens, chosen, method)
    status = row_statuses(tokens, plane, plane.points(tokens))

    titles = [column(tokens, source_title(tokens, name), "by=").name for name in _names(by)]
    further = [title for title in titles if title not in ("speaker", "label")]
    by_speaker = contrast is not None or area
    keys = ["speaker", *further] if by_speaker else ["speaker", *further, "label"]
    cells, rows = _cells(tokens, keys)
    if by_speaker:
        pair = [] if contrast is None else _pair(contrast, tokens["label"])
        summary = _speaker_columns(tokens, plane, status, cells, len(rows), pair, area)
    else:
        summary = _vowel_columns(tokens, plane, status == Status.OK, cells, len(rows))
    details = _details(tokens, [*keys, *summary, *_measured(tokens, plane)])
    return pd.concat([rows[["speaker", *details, *keys[1:]]], pd.DataFrame(summary)], axis=1)
