"""From a source to a vowel chart on disk."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from lpcore.checks import Array, Floats
from lpcore.files import StrPath
from vowels.analysis.columns import column, formant_titles, in_hertz, middle_titles, source_title
from vowels.analysis.normalization.methods import Method, find_method
from vowels.analysis.plane import Plane, find_plane, row_statuses, widened, widened_features
from vowels.corpus import Source, SourceLike, document_reading, read_source
from vowels.io.audio import Channel
from vowels.io.text import counted
from vowels.measurement import measure
from vowels.normalization import normalize_table
from vowels.plots.chart import MOST_PANELS, chart_figure
from vowels.plots.saving import check_picture_path, save_figure
from vowels.plots.tokens import Look, categories, chart_tokens
from vowels.schema import FormantColumn, Status, formant_column

# Fox & Jacewicz's (2009) points, which stay clear of the consonants on either side.
_TRAJECTORY_POINTS = (0.2, 0.35, 0.5, 0.65, 0.8)
# Up to this many speakers can have a panel each without being asked for.
_MOST_UNASKED_PANELS = 12
# A column of numbers with more values than this is cut into quarters.
_MOST_NUMBERS = 12


def _normalized(table: pd.DataFrame, features: Sequence[str], method: Method, whole: bool) -> pd.DataFrame:
    """The table with the columns that are to be drawn normalised, and no others."""
    titles = formant_titles(features or table.columns)
    columns = list(titles.values()) if whole else middle_titles(titles)
    if not columns:
        raise ValueError("normalize= needs columns named like F1 and F2, in hertz")
    unused = [title for title in formant_titles(table.columns).values() if title not in columns]
    return normalize_table(table.drop(columns=unused), method.name)


def _axes(plane: Plane, paths: Floats) -> tuple[list[str], Floats]:
    """The titles of the two axes, and the paths as they are drawn."""
    if plane.method and plane.method.scaling is None:
        # These fall as F1 and F2 rise; turned round, they keep close front vowels at the top left.
        return ["Z1 − Z3 (Bark)", "Z2 − Z3 (Bark)"], -paths
    if plane.method:
        return [f"F{number} ({plane.method.name})" for number in (1, 2)], paths
    formants = [formant_column(title) for title in plane.middle]
    names = [f"{FormantColumn(formant.number).name} (Hz)" for formant in formants if formant]
    if len(names) == 2 and in_hertz(paths):
        return names, paths
    return [str(title) for title in plane.middle], paths


def _groups(table: pd.DataFrame, name: str, option: str) -> pd.Series:
    """A column as categories. Numbers such as ages are cut into four ranges, and a gap is a category too."""
    values = column(table, name, f"{option}=")
    if values.dtype.kind in "iuf" and values.nunique() > _MOST_NUMBERS:
        values = values.astype(float)
        quarters = pd.qcut(values, 4, labels=False, duplicates="drop")
        bounds = values.groupby(quarters).agg(["min", "max"]).to_numpy()
        codes, names = pd.factorize(quarters, sort=True)[0], [f"{low:g}–{high:g}" for low, high in bounds]
    else:
        codes, names = categories(values)
    if (codes < 0).any():
        codes, names = np.where(codes < 0, len(names), codes), [*names, f"(no {name})"]
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(names)))


def _talk_together(table: pd.DataFrame, by: str | None) -> bool:
    """Whether two speakers of one colour are in one file, as an interviewer and a participant may be."""
    if "file" not in table:
        return False
    voices = table[["file", "speaker"]].assign(colour=_groups(table, by, "by").array if by else 0)
    return bool(voices.dropna().drop_duplicates().duplicated(["file", "colour"]).any())


def _default_facet(table: pd.DataFrame, by: str | None, normalized: bool) -> str | None:
    """A few speakers get a panel each, unless the user has shown that they are to be pooled.

    Normalising shows that, and so does colouring by a kind of speaker. But two speakers, or those who share
    a recording, may be an interviewer and a participant, whom no one means to pool.
    """
    speakers = table["speaker"].nunique()
    if _talk_together(table, by):
        if speakers <= MOST_PANELS:
            return "speaker"
        warnings.warn(
            "speakers who share a recording, such as an interviewer and a participant, are pooled in this "
            "chart; part them with by= or facet= and a column of their roles",
            stacklevel=3,
        )
    if by and column(table, by, "by=").groupby(table["speaker"]).nunique().max() == 1:
        return None
    if speakers == 2 or (2 < speakers <= _MOST_UNASKED_PANELS and not normalized):
        return "speaker"
    return None


def _pooling_remarks(table: pd.DataFrame, apart: Sequence[str | None], normalized: bool) -> list[str]:
    """What the picture must say if one cloud may hold several speakers."""
    speakers = table["speaker"].nunique()
    if not speakers:
        return ["speakers unknown"]
    if speakers == 1 or "speaker" in apart:
        return []
    return [
        f"{speakers:,} speakers pooled" if normalized else f"{speakers:,} speakers pooled, not normalised"
    ]


def _panels(table: pd.DataFrame, facet: str | None) -> tuple[Array, list[str]]:
    if facet is None:
        return np.zeros(len(table), np.intp), [""]
    codes, names = categories(_groups(table, facet, "facet"))
    if len(names) > MOST_PANELS:
        raise ValueError(
            f"facet= can make {MOST_PANELS} panels at most, and {facet!r} has {len(names):,} values"
        )
    return codes, names


def _table(
    found: Source, normalizing: bool, measuring: Callable[[Source], pd.DataFrame]
) -> tuple[pd.DataFrame, Array]:
    """A row for each token, and which are to be drawn. A speaker is normalised by all of their vowels."""
    source, selected = found.with_unselected() if normalizing else (found, np.ones(len(found.tokens), bool))
    if source.has_audio:
        table = measuring(source)
        left_out = source.tokens["token"][~selected]
        return table, ~table["token"].isin(left_out).to_numpy()
    table = widened(source.tokens.assign(is_selected=selected))
    return table, table.pop("is_selected").to_numpy()


@document_reading
def plot_source(
    source: SourceLike,
    output: StrPath,
    *,
    normalize: str | None = None,
    by: str | None = None,
    facet: str | None = "auto",
    means: bool = False,
    trajectories: bool = False,
    coverage: float | None = None,
    log: bool = False,
    title: str | None = None,
    ceiling: float | str = "auto",
    channel: Channel = None,
    progress: Callable[[int, int], None] | None = None,
    tier: str | None = None,
    word_tier: str | None = None,
    labels: str | None = None,
    labels_from: StrPath | None = None,
    speaker_from: str | None = None,
    sheet: str | None = None,
    label: str | None = None,
    speaker: str | None = None,
    features: str | Sequence[str] | None = None,
) -> pd.DataFrame:
    """Save the vowel chart of recordings or of a table of measurements.

    Parameters
    ----------
    source : path, DataFrame or Source
        Audio is measured at each vowel's midpoint. Of a table, the rows that are ok are drawn, by the F1
        and F2 nearest the midpoint or by its only two features.
    output : path
        A .png, .pdf, .svg or .jpg file.
    normalize : str, optional
        A method of `normalize_table`. It reads all of a speaker's vowels, whichever `labels` are drawn.
    by : str, optional
        A column whose groups are told apart by colour. Numbers such as ages are cut into four ranges.
    facet : str or None
        A column whose groups get a panel each. "auto" gives speakers their own if they are two, share
        recordings, or are up to twelve and not normalised. None or "none" draws one panel.
    means : bool
        Draw only each vowel's mean.
    trajectories : bool
        Draw each vowel's mean path as an arrow: through a table's track or points, or from 20% to 80%.
    coverage : float, optional
        The share of its vowel's tokens that each ellipse holds: 0.68, or 0.25 where there are more than 14.
    log : bool
        Logarithmic axes, with means and ellipses of the logarithms.
    title : str, optional
        A title above the chart.
    ceiling : "auto" or float
        For audio: a fixed formant ceiling in hertz, in place of the automatic one.
    channel : int or "mean", optional
        For audio: the channel to read, from 1. By default each speaker's own.
    progress : callable, optional
        For audio: called with the number of tokens done and their total.
    {reading options}

    Returns
    -------
    DataFrame
        A row for each token: label, speaker, the two columns at the vowel's middle, and a status that is
        "ok" if the token is in the chart.
    """
    look = Look(coverage=coverage, log=log, means=means)
    look.check()
    method = None if normalize is None else find_method(normalize)
    found = read_source(
        source, tier=tier, word_tier=word_tier, labels=labels, labels_from=labels_from,
        speaker_from=speaker_from, sheet=sheet, label=label, speaker=speaker, features=features,
    )  # fmt: skip
    check_picture_path(output, found.inputs)
    if method and method.scaling:
        found.check_speakers()

    def measuring(tokens: Source) -> pd.DataFrame:
        points = _TRAJECTORY_POINTS if trajectories else 0.5
        return measure(tokens, points=points, ceiling=ceiling, f0=False, channel=channel, progress=progress)

    table, selected = _table(found, method is not None, measuring)
    chosen = widened_features(table, found.features)
    if trajectories and formant_titles(chosen) and not find_plane(table, chosen).path:
        chosen = []  # the slices of a track are not among a source's features
    if method:
        table = _normalized(table, chosen, method, trajectories)
    table, plane = table[selected].reset_index(drop=True), find_plane(table, chosen, method)
    if trajectories and not plane.path:
        raise ValueError("trajectories need F1 and F2 at two points or more, such as F1_20 and F1_80")
    names, paths = _axes(plane, plane.paths(table) if trajectories else plane.points(table)[:, None])
    status = row_statuses(table, plane, paths)
    ok = status == Status.OK
    if not ok.any():
        raise ValueError(f"no token can be drawn; for the first, the reason is: {status[0]}")

    drawn, normalized = table[ok], plane.method is not None
    by, facet = (name and source_title(table, name) for name in (by, facet))
    if facet == "auto":
        facet = _default_facet(drawn, by, normalized)
    elif facet == "none" and facet not in table:
        facet = None
    tokens = chart_tokens(paths[ok], drawn["label"], _groups(drawn, by, "by") if by else None, look, None)
    remarks = _pooling_remarks(drawn, [by, facet], normalized)
    if not ok.all():
        remarks.append(f"{counted(int((~ok).sum()), 'other')} left out")
    figure = chart_figure(
        tokens, *_panels(drawn, facet), look, names=names, title=title, legend_title=by, remarks=remarks
    )
    save_figure(figure, output)

    middle = table[list(plane.middle)]
    if method and method.scaling is None:
        middle = (-middle).set_axis(["Z1_Z3", "Z2_Z3"], axis=1)
    elif method:
        middle = middle.set_axis([f"F{k}_{method.name.replace('-', '_')}" for k in (1, 2)], axis=1)
    return pd.concat([table[["label", "speaker"]], middle], axis=1).assign(status=status)
