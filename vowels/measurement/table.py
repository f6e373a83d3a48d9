"""`measure`: from a source to the finished table."""

from collections.abc import Iterable
from concurrent.futures import Executor

import numpy as np
import pandas as pd

from lpcore.files import StrPath
from vowels.analysis.columns import TableLike, is_normalized
from vowels.corpus import Source, SourceLike, document_reading, read_source, rename_clashes
from vowels.execution.planning import stated_channels
from vowels.execution.unlabelled import with_found_vowels
from vowels.execution.walk import Progress
from vowels.io.audio import Channel
from vowels.measurement.earlier import check_earlier, holds_measurements, keep_earlier, with_audio
from vowels.measurement.finishing import Finishing
from vowels.measurement.long_table import lengthened, without_outdated_tracks
from vowels.measurement.running import Running, measure_tokens
from vowels.measurement.settings import Points, Settings, parse_ceiling, parse_points
from vowels.schema import IDENTITY, formant_column

_LEADING = [*IDENTITY, "token"]
_ADDED_LATER = ["corrected", "outlier"]


def _with_carried(tokens: pd.DataFrame, measured: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The measured table with the source's columns; and apart, those that would pass for our own formants."""
    carried = tokens.drop(columns=[*_LEADING, "audio_offset"], errors="ignore")
    stated = stated_channels(tokens)
    if stated is not None and ((stated == stated_channels(measured)) | (stated == 0)).all():
        carried = carried.drop(columns="channel")
    carried = carried.rename(columns=rename_clashes(carried.columns, [*measured.columns, *_ADDED_LATER]))
    apart = [name for name in carried.columns if formant_column(name) or is_normalized(name)]
    leading = tokens.filter(_LEADING).assign(start=measured["start"], end=measured["end"])
    parts = [leading, measured.drop(columns=["start", "end", "status"]), carried.drop(columns=apart)]
    return pd.concat([*parts, measured["status"]], axis=1), carried[apart]


def _wide_table(found: Source, settings: Settings, finishing: Finishing, running: Running) -> pd.DataFrame:
    # The tracker, the outlier score and normalisation all lean on a speaker's other vowels. Measuring those
    # too gives a token the same row whichever labels are asked for.
    source, selected = found.with_unselected()
    was_measured = holds_measurements(source.tokens)
    if was_measured:
        check_earlier(source.tokens)
    measured = measure_tokens(with_audio(source), settings, running)
    if was_measured:
        table, apart = keep_earlier(source.tokens, measured, settings), source.tokens[[]]
    else:
        table, apart = _with_carried(source.tokens, measured)
    table = finishing.for_all_vowels(table)

    if not table["audio_offset"].any():
        table = table.drop(columns="audio_offset")
    apart = apart.rename(columns=rename_clashes(apart.columns, table.columns))
    if "audio_folder" not in table:
        apart = apart.assign(audio_folder=str(found.root))
    table = pd.concat([table.drop(columns="status"), apart, table["status"]], axis=1)
    if not np.all(selected):
        table = table[selected].reset_index(drop=True)
    return finishing.for_selection(found.with_unread(table))


@document_reading
def measure(
    source: SourceLike,
    *,
    points: Points = (0.2, 0.5, 0.8),
    ceiling: float | str = "auto",
    f0: bool | None = None,
    intensity: bool | None = None,
    tracks: int = 0,
    dct: int = 0,
    lp: str | None = None,
    lp_order: int = 12,
    long: bool = False,
    corrections: TableLike | None = None,
    min_duration: float | None = None,
    exclude_overlaps: bool = False,
    exclude_words: StrPath | Iterable[str] | None = None,
    recode: TableLike | None = None,
    normalize: str | None = None,
    metadata: TableLike | None = None,
    channel: Channel = None,
    executor: Executor | None = None,
    batch_size: int | None = None,
    progress: Progress | None = None,
    tier: str | None = None,
    word_tier: str | None = None,
    labels: str | None = None,
    labels_from: StrPath | None = None,
    speaker_from: str | None = None,
    sheet: str | None = None,
    label: str | None = None,
    speaker: str | None = None,
) -> pd.DataFrame:
    """Measure every token of a source.

    Parameters
    ----------
    source : path, DataFrame or Source
        As for `read_source`. In recordings with no labels, the vowels are found first. A table that `measure`
        wrote keeps its values, and gains the columns that it lacks.
    points : float, str or sequence
        Where to measure, as shares of each token from 0 to 1: F1_20, ... "fave" is FAVE's point for each
        vowel, which gives plain F1, F2, ... and their `time`.
    ceiling : "auto" or float
        The automatic tracker, pooled over each speaker; or a ceiling in hertz, for Praat's values.
    f0 : bool, optional
        Add the fundamental frequency in hertz: f0_20, ... By default, unless the ceiling is fixed.
    intensity : bool, optional
        Add the intensity in decibels: intensity_20, ... By default, in a long table.
    tracks : int
        Add F1 to F3 in the middles of so many equal slices of each token: F1_t01, ...
    dct : int
        Add so many cosine terms of each track, in hertz, the mean first: F1_dct0, ...
    lp : str, optional
        Add this kind of `lpcore.features` at each point: cepstrum1_20, ...
    lp_order : int
        How many of those.
    long : bool
        Give a row for each token and point (or slice, with `tracks`), with `point`, `time`, F1, F2, ...
    corrections : path or DataFrame, optional
        A reviewer's values and rejections, as for `vowels.analysis.apply_corrections`.
    min_duration : float, optional
        Exclude tokens shorter than so many seconds.
    exclude_overlaps : bool
        Exclude tokens during which another speaker talks.
    exclude_words : path or iterable of str, optional
        Exclude the tokens of these words.
    recode : str, path or DataFrame, optional
        "ipa", "wells" or a table of rules, as for `vowels.analysis.recode`.
    normalize : str, optional
        Add the formants normalised by this method of `normalize_table`: F1_20_lobanov, ... Corrections and
        exclusions come first, and the statistics come from all of a speaker's vowels, whatever `labels` is.
    metadata : path or DataFrame, optional
        Speakers' details, joined on `speaker`.
    channel : int or "mean", optional
        The channel to read, from 1, or the mean of all. By default, each speaker's own.
    executor : concurrent.futures.Executor, optional
        Where to work, in place of this process's threads.
    batch_size : int, optional
        About how many tokens go into a task. The table depends neither on this nor on the executor.
    progress : callable, optional
        Called with (tokens done, tokens in all).
    {reading options}

    Returns
    -------
    DataFrame
        A row for each token, in source order: file, start and end (seconds), label, speaker, the id `token`,
        formants F1_20, ... and bandwidths B1_20, ... (hertz), duration (seconds), what was asked for above,
        channel, the source's other columns, outlier, audio_folder and status. A token that cannot be measured
        has NaN for its values, and the reason in place of "ok".

    Examples
    --------
    >>> import pathlib, tempfile, soundfile, lpcore
    >>> path = pathlib.Path(tempfile.mkdtemp(), "word.wav")
    >>> formants, bandwidths = [730, 1090, 2440, 3500, 4500], [70, 90, 130, 180, 230]
    >>> sound = lpcore.synthesize_vowels(formants, bandwidths, 120, rate=16_000, length=4000)
    >>> soundfile.write(path, sound, 16_000)
    >>> tokens = pd.DataFrame({"file": [path], "start": [0.0], "end": [0.25], "label": ["aa"]})
    >>> measure(tokens, points=0.5)[["label", "F1_50", "F2_50", "status"]].round(-2)
      label  F1_50   F2_50 status
    0    aa  700.0  1100.0     ok
    """
    shares, fave = parse_points(points)
    hertz = parse_ceiling(ceiling)
    settings = Settings(
        points=shares,
        fave=fave,
        ceiling=hertz,
        f0=(hertz is None or long) if f0 is None else f0,
        intensity=long if intensity is None else intensity,
        tracks=tracks,
        dct=dct,
        lp=lp,
        lp_order=lp_order,
        long=long,
    )
    found = read_source(
        source,
        tier=tier,
        word_tier=word_tier,
        labels=labels,
        labels_from=labels_from,
        speaker_from=speaker_from,
        sheet=sheet,
        label=label,
        speaker=speaker,
    )
    if "file" not in found.tokens:
        raise ValueError("this table has no `file` column, so there is no audio to measure")
    finishing = Finishing(
        corrections, min_duration, exclude_overlaps, exclude_words, recode, normalize, metadata
    )
    finishing = finishing.prepared(found)
    found = with_found_vowels(found, channel=channel, executor=executor)
    table = _wide_table(found, settings, finishing, Running(channel, executor, batch_size, progress))
    if not long:
        return table
    if tracks and isinstance(finishing.corrections, pd.DataFrame):
        table = without_outdated_tracks(table, finishing.corrections)
    return lengthened(table, settings, [] if holds_measurements(found.tokens) else list(found.tokens.columns))
