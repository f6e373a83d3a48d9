"""Which tokens to review, and in what order."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from lpcore import checks
from lpcore.checks import Floats
from vowels.analysis import outlier_scores
from vowels.analysis.columns import formant_titles, middle_titles, numbers, statuses_of
from vowels.corpus.options import compile_option
from vowels.io.text import listing
from vowels.reviewing.measured import is_corrected, texts
from vowels.schema import Status

MOST_TOKENS = 5000
# A token so many deviations from its speaker's others is as doubtful as one with a confidence of a half.
_HALF_DOUBT_DISTANCE = 4.0
# These tokens have audio but no values, which a reviewer can supply.
_MENDABLE = (Status.NO_VOWEL.value, Status.NO_FORMANTS.value)


def with_outliers(tokens: pd.DataFrame) -> pd.DataFrame:
    """The tokens with an `outlier` column, if they have one or it can be made."""
    if "outlier" in tokens or not middle_titles(formant_titles(tokens.columns)):
        return tokens
    return tokens.assign(outlier=outlier_scores(tokens).to_numpy())


def _by_confidence(tokens: pd.DataFrame) -> Floats:
    if "confidence" not in tokens:
        return np.zeros(len(tokens))
    return np.nan_to_num(1 - numbers(tokens, "confidence"))


def _by_outlier(tokens: pd.DataFrame) -> Floats:
    if "outlier" not in tokens:
        return np.zeros(len(tokens))
    squares = np.nan_to_num(numbers(tokens, "outlier") / _HALF_DOUBT_DISTANCE) ** 2
    return squares**2 / (1 + squares**2)


def _by_either(tokens: pd.DataFrame) -> Floats:
    return 1 - (1 - _by_confidence(tokens)) * (1 - _by_outlier(tokens))


def _at_random(tokens: pd.DataFrame) -> Floats:
    return np.random.default_rng(0).random(len(tokens))


# Each gives every token a doubt from 0 to 1.
ORDERS = {"doubt": _by_either, "confidence": _by_confidence, "outlier": _by_outlier, "random": _at_random}


def _matches(tokens: pd.DataFrame, column: str, pattern: str) -> pd.Series:
    values = pd.Series(texts(tokens, column), tokens.index)
    names = values.unique().tolist()
    matches = compile_option(pattern, f"{column}s").fullmatch
    wanted = [name for name in names if matches(name)]
    if not wanted:
        raise ValueError(f"no {column} matches {pattern!r} in full; the {column}s are {listing(names)}")
    return values.isin(wanted)


def choose(
    tokens: pd.DataFrame,
    *,
    count: int,
    order: str,
    labels: str | None,
    speakers: str | None,
    failed: bool,
    settled: Collection[str],
) -> pd.DataFrame:
    """The rows to review, worst first. The arguments are those of `review`; `settled` tokens are left out."""
    checks.integer(count, "count=", 1, MOST_TOKENS)
    doubt_of = checks.choice(order, "order=", ORDERS)
    if order in ("confidence", "outlier") and order not in tokens:
        raise ValueError(f"the table has no column {order!r} to order its tokens by")
    status = pd.Series(statuses_of(tokens), tokens.index)
    wanted = status.isin(_MENDABLE if failed else [Status.OK.value]) & ~tokens["token"].isin(settled)
    wanted &= ~is_corrected(tokens)
    if labels is not None:
        wanted &= _matches(tokens, "label", labels)
    if speakers is not None:
        wanted &= _matches(tokens, "speaker", speakers)
    if not wanted.any():
        raise ValueError("no token is left to review")
    candidates = tokens[wanted]
    return candidates.iloc[np.argsort(-doubt_of(candidates), kind="stable")[:count]]
