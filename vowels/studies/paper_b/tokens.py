"""Paper B's tokens: their formants, their sets, and the features that the classifiers see."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

import lpcore
from lpcore.checks import Array
from vowels.corpus import Clip, Source, walk
from vowels.normalization import normalize
from vowels.studies.recordings import usable

FEWEST_SPEAKERS = 2
POINTS = np.array([0.2, 0.5, 0.8])
MIDDLE = 1
# The order and bandwidth cost that came closest to Hillenbrand's edited formants, among orders above 10.
TRACKED_ORDER, _BANDWIDTH_COST = 12, 3.0
# The span of the centred base-10 logarithms that the paper maps to [0, 1].
LOWEST, HIGHEST = -0.41, 0.28
OTHER = "other"
_MARGIN = 0.03  # seconds: half a window and a step
_SEXES = dict.fromkeys(("m", "male", "man", "men"), "m") | dict.fromkeys(
    ("f", "female", "w", "woman", "women"), "f"
)

_formants = partial(lpcore.formants, method="autocorrelation")


@dataclass(frozen=True)
class Tokens:
    """The tokens that the paper's recipe keeps.

    table: label, speaker, sex ("m", "f" or OTHER), and test (in the official test part).
    hertz: (tokens, 3), F1 to F3 at the midpoint. features: (tokens, dimensions) by name, about 0 to 1.
    counts: for each set, its speakers and tokens and those left out.
    """

    table: pd.DataFrame
    hertz: Array
    features: dict[str, Array]
    official: bool
    counts: pd.DataFrame
    account: str


def _column(tokens: pd.DataFrame, *names: str) -> pd.Series | None:
    """The first of these columns that is there, as lower-case text, whatever the header's case."""
    headers = {str(header).strip().lower(): header for header in tokens}
    header = next((headers[name] for name in names if name in headers), None)
    return None if header is None else tokens[header].astype(str).str.strip().str.lower()


def sexes(tokens: pd.DataFrame, column: str | None) -> pd.Series:
    values = _column(tokens, "sex", "gender") if column is None else _column(tokens, column.strip().lower())
    if values is None and column is not None:
        raise ValueError(f"there is no column {column!r}; the columns are {', '.join(map(str, tokens))}")
    return pd.Series(OTHER, tokens.index) if values is None else values.map(_SEXES).fillna(OTHER)


def _spliced(clip: Clip, times: Array) -> tuple[Array, Array]:
    """Only the vowels, each with room for a window, and the times (start, end, ...) in that signal."""
    edges = np.clip((times[:, :2] + [-_MARGIN, _MARGIN]) * clip.rate, 0, len(clip.signal)).astype(int)
    sizes = edges[:, 1] - edges[:, 0]
    shifts = (np.cumsum(sizes) - sizes - edges[:, 0]) / clip.rate
    return np.concatenate([clip.signal[first:stop] for first, stop in edges]), times + shifts[:, None]


def _tracked(clip: Clip, ceiling: float, times: Array, references: Array) -> Array:
    """(tokens, points, 3): the frames nearest to times[:, 2:], on the best path from start to end."""
    signal, times = _spliced(clip, times)
    candidates = _formants(signal, clip.rate, ceiling=ceiling, order=TRACKED_ORDER)
    frames = np.rint(np.interp(times, candidates.times, np.arange(len(candidates.times)))).astype(int)
    lengths = frames[:, 1] - frames[:, 0] + 1
    shifts = np.cumsum(lengths) - lengths - frames[:, 0]
    rows = np.arange(lengths.sum()) - np.repeat(shifts, lengths)
    tracks = lpcore.track_formants(
        candidates.frequencies[rows],
        candidates.bandwidths[rows],
        references=references,
        bandwidth_cost=_BANDWIDTH_COST,
        lengths=lengths,
    )
    return tracks.frequencies[frames[:, 2:] + shifts[:, None]]


def _measure(ceilings: Array, clip: Clip) -> dict[str, Array]:
    plain, tracked = np.empty((2, len(clip.rows), len(POINTS), 3))
    for ceiling in np.unique(ceilings[clip.rows]):
        own = ceilings[clip.rows] == ceiling
        spans = clip.spans[own]
        times = spans[:, :1] + np.diff(spans) * POINTS
        measured = _formants(clip.signal, clip.rate, ceiling=ceiling, order=10, times=times.ravel())
        plain[own] = measured.frequencies[:, :3].reshape(-1, len(POINTS), 3)
        # Each token's own formants are its references: Praat's fixed ones pass over the low F3 of "bird".
        neutral = ceiling * np.array([0.1, 0.3, 0.5])
        references = np.median(np.where(np.isnan(plain[own]), neutral, plain[own]), axis=1)
        tracked[own] = _tracked(clip, ceiling, np.hstack([spans, times]), references)
    return {"plain": plain, "tracked": tracked}


def _scaled(hertz: Array, groups: pd.Series) -> Array:
    return (normalize(hertz, "log-centre", speakers=groups) - LOWEST) / (HIGHEST - LOWEST)


def read_tokens(
    source: Source, sex: pd.Series, channel: int | None, progress: Callable[[int, int], None] | None
) -> Tokens:
    ceilings = np.where(sex == "m", 5000.0, 5500.0)
    walked = walk(source, partial(_measure, ceilings), channel=channel, progress=progress)
    ok, account = usable(source, walked.status, FEWEST_SPEAKERS)
    plain, tracked = walked.values["plain"][ok], walked.values["tracked"][ok]
    table = source.tokens[["label", "speaker"]].assign(sex=sex, part=_column(source.tokens, "part"))[ok]
    part = table.pop("part")
    # Parts that share a speaker would leak, so they are not used.
    official = set(part) == {"train", "test"} and part.groupby(table["speaker"]).nunique().max() == 1
    table["test"] = (part == "test") & official
    sets = table["sex"] + part if official else table["sex"]

    paper = _scaled(plain[:, MIDDLE], sets)
    steps = {
        "dynamic": _scaled(plain, sets),
        "tracked": _scaled(tracked[:, MIDDLE], sets),
        "speaker": _scaled(plain[:, MIDDLE], table["speaker"]),
        "together": _scaled(tracked, table["speaker"]),
    }
    missing = np.isnan(paper).any(axis=1)
    kept: Array = np.all((paper >= 0) & (paper <= 1), axis=1)
    features = {"paper": paper[kept]}
    for name, values in steps.items():
        # Every step is scored on the same tokens: where it has no value, the paper's stands in.
        cube = values.reshape(len(values), -1, 3)
        features[name] = np.where(np.isnan(cube), paper[:, None], cube).reshape(len(values), -1)[kept]
    if table["speaker"][kept].nunique() < FEWEST_SPEAKERS or (official and table["test"][kept].nunique() < 2):
        raise ValueError(
            f"only {kept.sum()} tokens have F1 to F3 within the paper's range, too few to train and test on"
        )
    marks = {"tokens": True, "without F1 to F3": missing, "outliers": ~kept & ~missing, "kept": kept}
    counts = pd.DataFrame(marks, table.index).groupby(sets).sum()
    counts.insert(0, "speakers", table["speaker"].groupby(sets).nunique())
    return Tokens(
        table[kept].reset_index(drop=True), plain[kept, MIDDLE], features, bool(official), counts, account
    )
