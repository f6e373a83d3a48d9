"""A table's columns as features: which to trust, which are the model's, and whether their units agree."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lpcore.checks import Array, Floats
from vowels.io.text import listing
from vowels.schema import formant_column, header_key

_PURITY = 0.98  # a few mistyped labels or codes must not hide that one follows from the other
_ROWS_PER_CODE = 3  # with fewer, agreement may be chance
_ROWS_PER_RUN = 3  # how much rarer than by chance a change of label is along a numbering
_MANY_VALUES = 20  # for each label

# Real speech stays within these factors of a training mean. Other units (kHz, Bark, ms) lie far beyond.
_WIDEST_FREQUENCY, _WIDEST_DURATION, _WIDEST_OTHER = 5, 30, 20
_MOST_DEVIATIONS = 5  # but what varied widely in training is left in peace
_ROWS_TO_JUDGE_SIZE = 20


def is_duration(name: str) -> bool:
    return header_key(name).startswith("duration")


def is_frequency(name: str) -> bool:
    """Whether a column holds a formant or f0. Of a track's cosine terms, only the mean is one."""
    column = formant_column(name)
    return column is not None and (column.kind != "dct" or column.place == 0)


def _follows_from(cause: Array, effect: Array) -> bool:
    """Whether rows that share a code in `cause` all but always share their code in `effect`."""
    counts = pd.Series(cause).groupby([cause, effect]).size()
    codes = counts.index.get_level_values(0).nunique()
    repeats = len(cause) - codes  # the first row of a code cannot disagree
    disagreeing = len(cause) - counts.groupby(level=0).max().sum()
    return bool(len(cause) >= _ROWS_PER_CODE * codes and disagreeing <= (1 - _PURITY) * repeats)


def _in_runs(labels: Array) -> bool:
    """Whether neighbours differ in their label far more rarely than by chance."""
    by_chance = 1 - np.sum((np.bincount(labels) / len(labels)) ** 2)
    return bool(np.mean(np.diff(labels) != 0) * _ROWS_PER_RUN < by_chance)


def _integers_encode_label(values: Floats, labels: Array) -> bool:
    """Whether whole numbers are a numbering of words or of sorted rows, and no rounded measurement."""
    if _in_runs(labels) and (np.diff(values) > 0).all():
        return True
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    gaps, classes = np.diff(distinct), len(np.unique(labels))
    ties = np.random.default_rng(0).random(len(values))  # the table's own order must not show through
    if _in_runs(labels[np.lexsort((ties, values))]) and len(distinct) >= _MANY_VALUES * classes:
        # Each label has its own range. A measurement thins out towards the ends of it; a numbering does not.
        if np.median(gaps) == 1 and counts.max() <= 2 * np.median(counts):
            return True
        if np.count_nonzero(gaps > 1) > classes:
            return False
    return _follows_from(codes, labels)


def encodes_label(name: str, values: Floats, labels: Array) -> bool:
    """Whether a column is a code that gives away the class indices, and no measurement.

    It may be set by the label (`vowel_id`, a height from 1 to 3), set the label (`word_id`), or number the
    rows of a table that was once sorted by label.
    """
    present = (labels >= 0) & ~np.isnan(values)
    if formant_column(name) is not None or is_duration(name) or not present.any():
        return False
    values, labels = values[present], labels[present]
    codes = pd.factorize(values)[0]
    if np.bincount(codes).max() >= _PURITY * len(codes):  # a near constant follows from anything
        return False
    if _follows_from(labels, codes):
        return True
    return bool((values == np.round(values)).all()) and _integers_encode_label(values, labels)


def matching_columns(trained: Sequence[str], there: Sequence[str], stated: bool) -> list[str] | None:
    """Which columns stand for those that a model was trained on; None if they cannot be told.

    They are matched by name. If the user stated them, other names go by position, unless a name shows that
    the column is something else.
    """

    def meaning(name: str) -> object:
        return formant_column(name) or header_key(name)

    def contradicts(wanted: str, given: str) -> bool:
        if meaning(given) != meaning(wanted) and meaning(given) in map(meaning, trained):
            return True
        ours, theirs = formant_column(wanted), formant_column(given)
        if ours is None or theirs is None:
            return bool((ours and is_duration(given)) or (theirs and is_duration(wanted)))
        return ours.number != theirs.number

    if set(trained) <= set(there):
        return list(trained)
    by_meaning = {meaning(name): name for name in there}
    found = [by_meaning[meaning(name)] for name in trained if meaning(name) in by_meaning]
    if len(set(found)) == len(trained):
        return found
    if stated and len(there) == len(trained) and not any(map(contradicts, trained, there)):
        return list(there)
    return None


def mismatch(trained: Sequence[str], there: Sequence[str]) -> ValueError:
    """The error for a source that lacks the model's columns."""
    has = f"{listing(there)}; name its columns with features=" if there else "only audio"
    return ValueError(
        f"this model was trained on the measurements {listing(trained)}, but the source has {has}"
    )


def out_of_range(values: Floats, names: Sequence[str], logarithmic: Array, usual: Floats) -> Array:
    """Which logarithms among values (..., columns) no real speech would give.

    usual: (2, columns), the means and standard deviations in training.
    """
    means, deviations = usual
    factors = np.array([_WIDEST_DURATION if is_duration(name) else _WIDEST_FREQUENCY for name in names])
    limits = np.maximum(np.log(factors), _MOST_DEVIATIONS * deviations)
    return logarithmic & (np.abs(values - means) > limits)


def check_units(values: Floats, names: Sequence[str], logarithmic: Array, usual: Floats) -> None:
    """Refuse values (tokens, columns) if a column as a whole is of another size than in training."""
    table = pd.DataFrame(values)
    medians = table.median().to_numpy()
    wrong = out_of_range(medians, names, logarithmic, usual)
    # Other columns may hold zeros and negative values, so they go by their size, whatever the sign.
    means, deviations = usual
    sizes, usual_sizes = table.abs().where(table != 0).median().to_numpy(), np.hypot(means, deviations)
    # A few rows may well be near zero, unless the training values keep clear of it.
    can_shrink = (table.count().to_numpy() >= _ROWS_TO_JUDGE_SIZE) | (np.abs(means) > 2 * deviations)
    too_large = (sizes > _WIDEST_OTHER * usual_sizes) & (usual_sizes > 0)
    too_small = (sizes < np.maximum(np.abs(means), deviations / 4) / _WIDEST_OTHER) & can_shrink
    wrong |= ~logarithmic & (too_large | too_small)
    if wrong.any():
        column = int(wrong.argmax())
        here, trained = sizes[column], usual_sizes[column]
        if logarithmic[column]:
            here, trained = np.exp(medians[column]), np.exp(means[column])
        raise ValueError(
            f"column {names[column]!r} is about {here:.4g} here, but was about {trained:.4g} in training; "
            "convert it to the units that the model was trained on"
        )
