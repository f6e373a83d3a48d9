"""Paper B's tokens: their sets and the features that the classifiers see."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.corpus import Source, walk
from vowels.io.audio import Channel
from vowels.normalization import normalize
from vowels.schema import header_key
from vowels.studies.paper_b.formants import MIDDLE, measure_clip
from vowels.studies.recordings import usable_tokens

FEWEST_SPEAKERS = 2
# The span of the centred base-10 logarithms that the paper maps to [0, 1].
LOWEST, HIGHEST = -0.41, 0.28
# Hertz: half the rates to which the paper resamples.
_MENS_CEILING, _OTHERS_CEILING = 5000.0, 5500.0
OTHER = "other"
_SEXES = {
    **dict.fromkeys(("m", "male", "man", "men"), "m"),
    **dict.fromkeys(("f", "female", "w", "woman", "women"), "f"),
}


@dataclass(frozen=True)
class Tokens:
    """The tokens that the paper's recipe keeps."""

    table: pd.DataFrame  # label, speaker, sex ("m", "f" or OTHER), and test (in the official test part)
    hertz: Array  # (tokens, 3) F1 to F3 at the midpoint
    features: dict[str, Array]  # each (tokens, dimensions), from about 0 to 1
    official: bool  # whether the source has training and test parts
    counts: pd.DataFrame  # for each set, its speakers and tokens and those left out
    account: str  # a phrase that accounts for all tokens of the source


def _column(tokens: pd.DataFrame, *names: str) -> pd.Series | None:
    """The first of these columns that is there, as lower-case text, whatever the header's case."""
    headers = {header_key(header): header for header in tokens}
    header = next((headers[name] for name in names if name in headers), None)
    return None if header is None else tokens[header].astype(str).str.strip().str.lower()


def sexes(tokens: pd.DataFrame, column: str | None) -> pd.Series:
    """Each token's "m", "f" or OTHER, from this column or else from `sex` or `gender`."""
    values = _column(tokens, "sex", "gender") if column is None else _column(tokens, header_key(column))
    if values is None and column is not None:
        raise ValueError(
            f"there is no column {column!r} for sex=; the columns are {', '.join(map(str, tokens))}"
        )
    return pd.Series(OTHER, tokens.index) if values is None else values.map(_SEXES).fillna(OTHER)


def _scaled(hertz: Array, groups: pd.Series) -> Array:
    """Logarithms, centred on the mean of their group whatever vowels it holds, from about 0 to 1."""
    centred, _ = normalize(
        hertz, "log-centre", speakers=groups, min_tokens=2, min_vowels=1, return_status=True
    )
    return (centred - LOWEST) / (HIGHEST - LOWEST)


def _features(plain: Array, tracked: Array, sets: pd.Series, speakers: pd.Series) -> dict[str, Array]:
    """The paper's features and those of each next step, from formants (tokens, points, 3)."""
    paper = _scaled(plain[:, MIDDLE], sets)
    steps = {
        "dynamic": _scaled(plain, sets),
        "tracked": _scaled(tracked[:, MIDDLE], sets),
        "speaker": _scaled(plain[:, MIDDLE], speakers),
        "together": _scaled(tracked, speakers),
    }
    features = {"paper": paper}
    for name, values in steps.items():
        # Every step is scored on the same tokens: where it has no value, the paper's stands in.
        by_point = values.reshape(len(values), -1, 3)
        features[name] = np.where(np.isnan(by_point), paper[:, None], by_point).reshape(len(values), -1)
    return features


def read_tokens(
    source: Source, sex: pd.Series, channel: Channel, progress: Callable[[int, int], None] | None
) -> Tokens:
    ceilings = np.where(sex == "m", _MENS_CEILING, _OTHERS_CEILING)
    walked = walk(source, partial(measure_clip, ceilings), channel=channel, pure=True, progress=progress)
    ok, account = usable_tokens(source, walked.status, FEWEST_SPEAKERS)
    plain, tracked = walked.values["plain"][ok], walked.values["tracked"][ok]
    table = source.tokens[["label", "speaker"]].assign(sex=sex, part=_column(source.tokens, "part"))[ok]
    part = table.pop("part")
    # Parts that share a speaker would leak, so they are not used.
    official = bool(set(part) == {"train", "test"} and part.groupby(table["speaker"]).nunique().max() == 1)
    table["test"] = (part == "test") & official
    sets = table["sex"] + part if official else table["sex"]

    features = _features(plain, tracked, sets, table["speaker"])
    missing = np.isnan(features["paper"]).any(axis=1)
    kept: Array = np.all((features["paper"] >= 0) & (features["paper"] <= 1), axis=1)
    if table["speaker"][kept].nunique() < FEWEST_SPEAKERS or (official and table["test"][kept].nunique() < 2):
        raise ValueError(
            f"only {kept.sum()} tokens have F1 to F3 within the paper's range, too few to train and test on"
        )
    marks = {"tokens": True, "without F1 to F3": missing, "outliers": ~kept & ~missing, "kept": kept}
    counts = pd.DataFrame(marks, table.index).groupby(sets).sum()
    counts.insert(0, "speakers", table["speaker"].groupby(sets).nunique())
    return Tokens(
        table=table[kept].reset_index(drop=True),
        hertz=plain[kept, MIDDLE],
        features={name: values[kept] for name, values in features.items()},
        official=official,
        counts=counts,
        account=account,
    )
