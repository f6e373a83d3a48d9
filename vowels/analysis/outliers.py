"""How far each token lies from its speaker's other tokens of the same vowel."""

import numpy as np
import pandas as pd

from lpcore.checks import Array, Floats
from vowels.analysis.columns import (
    formant_titles,
    groups_of,
    in_hertz,
    long_tokens,
    measurements,
    middle_titles,
    role_column,
    usable_rows,
    with_columns,
)
from vowels.analysis.plane import widened

# A normal distribution's standard deviation over its median absolute deviation.
_DEVIATIONS_PER_MAD = 1.4826
# The median of fewer values cannot ignore a wrong one.
_FEWEST_TOKENS = 3
# Chosen, not fitted: a speaker's own spread of a vowel outweighs the table's from this many tokens on.
_PRIOR_TOKENS = 10
# No spread is taken to be under 2% of a formant, which is about what measurement can resolve.
_LEAST_SPREAD = 0.02


def _medians(values: Floats, groups: Array) -> Floats:
    """For each row of values (rows, formants), the median of its group."""
    return pd.DataFrame(values).groupby(groups, sort=False).transform("median").to_numpy()


def _distances(logs: Floats, speakers: Array, vowels: Array) -> Floats:
    """Robust distances (rows,) of log formants (rows, 2) from where their speaker has that vowel.

    A word list holds one or two tokens of each vowel, which cannot judge themselves. So a vowel is first
    expected where the table has it, moved by the speaker's size, and the speaker's own tokens take over
    as they grow in number. Medians throughout keep the errors that we look for out of the estimates.
    """
    cells = pd.factorize(speakers * (vowels.max() + 1) + vowels)[0]
    tokens = np.bincount(cells)[cells, None]
    sizes = _medians(logs - _medians(logs, vowels), speakers)
    residuals = logs - sizes - _medians(logs - sizes, vowels)
    own_weight = np.where(tokens >= _FEWEST_TOKENS, tokens**2 / (tokens**2 + 1), 0)
    residuals -= own_weight * _medians(residuals, cells)

    judged = np.bincount(vowels)[vowels] >= _FEWEST_TOKENS
    if not judged.any():
        return np.full(len(logs), np.nan)
    own, usual = _medians(np.abs(residuals), cells), np.median(np.abs(residuals[judged]), axis=0)
    own_tokens = np.where(tokens >= _FEWEST_TOKENS, tokens, 0)
    spread = _DEVIATIONS_PER_MAD * (own_tokens * own + _PRIOR_TOKENS * usual) / (own_tokens + _PRIOR_TOKENS)
    return np.where(judged, np.hypot(*(residuals / np.maximum(spread, _LEAST_SPREAD)).T), np.nan)


def outlier_scores(
    table: pd.DataFrame, *, speaker: str | None = "speaker", label: str = "label"
) -> pd.Series:
    """How far each token's F1 and F2 lie from its speaker's other tokens of that vowel.

    Parameters
    ----------
    table : DataFrame
        Wide or long. The F1 and F2 nearest the vowel's middle are read, in hertz.
    speaker, label : str
        Column names. speaker=None takes all rows as one speaker's.

    Returns
    -------
    Series named "outlier"
        The distance in robust standard deviations of log F1 and log F2. In a normal cloud 1% of tokens
        lie beyond 3. NaN where a row is not ok or lacks a speaker, a label or a formant, and for a vowel
        with fewer than three tokens in the table.

    Examples
    --------
    >>> table = pd.DataFrame({"F1": [300, 310, 290, 305, 300], "F2": [2300, 2250, 2350, 2280, 900]})
    >>> int(outlier_scores(table.assign(speaker="ann", label="iy")).idxmax())
    4
    """
    if tokens := long_tokens(table):
        by_token = outlier_scores(widened(table), speaker=speaker, label=label)
        return pd.Series(np.append(by_token, np.nan)[tokens.codes], table.index, name="outlier")
    titles = middle_titles(formant_titles(table.columns))[:2]
    if not titles:
        raise ValueError("outlier scores need columns named like F1 and F2, or F1_50 and F2_50")
    hertz = np.column_stack([measurements(table, title) for title in titles])
    if np.isfinite(hertz).any() and not in_hertz(hertz):
        raise ValueError(f"outlier scores need {titles[0]} and {titles[1]} in hertz")
    vowels = groups_of(role_column(table, label, "an outlier score"))
    who = np.zeros(len(table)) if speaker is None else role_column(table, speaker, "an outlier score")
    speakers = groups_of(who)
    rows = usable_rows(table) & speakers.known & vowels.known & np.isfinite(hertz).all(axis=1)
    scores = np.full(len(table), np.nan)
    if rows.any():
        scores[rows] = _distances(np.log(hertz[rows]), speakers.codes[rows], vowels.codes[rows])
    return pd.Series(scores.round(3), table.index, name="outlier")


def rescored(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its `outlier` column, if it has one, brought up to date."""
    if {"outlier", "speaker", "label"} <= set(table.columns):
        return with_columns(table, {"outlier": outlier_scores(table).to_numpy()})
    return table
