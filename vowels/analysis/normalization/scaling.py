"""Columns of formants, normalised speaker by speaker. Arrays and tables both come here."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lpcore.checks import Array, Floats, integer
from lpcore.groups import positive_values, rescale_groups
from vowels.analysis.columns import Groups, in_hertz
from vowels.analysis.normalization.methods import BARK_PAIRS, Method, bark, reads_labels
from vowels.analysis.normalization.soundness import too_few_tokens, vowel_faults
from vowels.analysis.normalization.statistics import (
    Statistics,
    corner_indices,
    over_vowels,
    token_statistics,
    vowel_means,
)
from vowels.schema import FormantColumn, Status

Columns = dict[FormantColumn, Floats]

# Counts and means are held for every speaker and label.
_MOST_CELLS = 10**7


class Options(NamedTuple):
    """The arguments of `vowels.normalize` that say how statistics are taken."""

    average: str
    min_tokens: int | None
    min_vowels: int
    corners: Sequence[Any] | None
    strict: bool = False
    rows_per_token: float = 1  # more in a long table


@lru_cache
def _categories(statuses: tuple[str, ...]) -> pd.CategoricalDtype:
    """Kept, as making one takes a fifth of a small table's time."""
    return pd.CategoricalDtype(statuses)


class Normalized(NamedTuple):
    """columns: for the Bark differences, a key's number counts through BARK_PAIRS.
    statuses: one for each speaker, and then that of the rows with no speaker.
    """

    columns: Columns
    statuses: list[str]

    def status_of(self, speakers: Array) -> pd.Categorical:
        """The status of each row, from its index into `statuses`."""
        kinds = {text: code for code, text in enumerate(dict.fromkeys([Status.OK.value, *self.statuses]))}
        codes = np.array([kinds[text] for text in self.statuses], np.int16)
        return pd.Categorical.from_codes(
            codes.take(speakers), dtype=_categories(tuple(kinds)), validate=False
        )


def _copies(columns: Columns, logarithm: bool = False) -> Columns:
    return {
        key: positive_values(hertz, f"{key.name} (in hertz)", logarithm=logarithm)
        for key, hertz in columns.items()
    }


def _bark_differences(columns: Columns) -> Columns:
    copies = _copies(columns)
    if any(np.isfinite(hertz).any() and not in_hertz(hertz) for hertz in copies.values()):
        raise ValueError("bark-difference needs formants in hertz, and these are all below 100")
    barks = {key: bark(hertz) for key, hertz in copies.items()}
    differences = {}
    for place in dict.fromkeys(key._replace(number=0) for key in columns):
        for number, pair in enumerate(BARK_PAIRS, 1):
            high, low = (place._replace(number=formant) for formant in pair)
            if high in barks and low in barks:
                differences[place._replace(number=number)] = barks[high] - barks[low]
    return differences


def _basis(values: Columns) -> list[list[Floats]]:
    """For F1, F2, ..., the columns that give its statistics. Tracks count only if there are no points."""
    points = {key: column for key, column in values.items() if key.kind not in ("slice", "dct")}
    chosen = points or {key: column for key, column in values.items() if key.kind == "slice"} or values
    numbers = range(1, max(key.number for key in values) + 1)
    return [[column for key, column in chosen.items() if key.number == number] for number in numbers]


def _statistics(
    basis: list[list[Floats]], method: Method, speakers: Groups, labels: Groups | None, options: Options
) -> Statistics:
    statistics = token_statistics(basis, speakers.codes, len(speakers.names) + 1)
    statistics = statistics._replace(tokens=np.ceil(statistics.tokens / options.rows_per_token))
    if labels is not None and reads_labels(method, options.average):
        statistics = statistics._replace(vowel_means=vowel_means(basis, speakers, labels))
        if options.average == "vowels":
            statistics = over_vowels(statistics)
        if options.corners is not None:
            statistics = statistics._replace(corners=corner_indices(options.corners, labels))
    statistics.mean[:, -1] = np.nan  # the tokens of unknown speakers are never pooled
    return statistics


def _reason(method: Method, lacking: Array, too_few: Array, needed: int) -> str:
    """Why a speaker lacks these normalised formants. Both arrays are (formants,)."""
    formants = ", ".join(f"F{index + 1}" for index in np.flatnonzero(lacking))
    if (lacking & too_few).any():
        return Status.TOO_FEW_TOKENS.because(f"{needed} are needed with {formants}")
    if method.corners:
        return Status.TOO_FEW_VOWELS.because("no corner vowels")
    return Status.NOT_NORMALIZED.because(f"the speaker's {formants} does not vary")


def _check(columns: Columns, method: Method, labels: Groups | None, options: Options) -> None:
    if options.min_tokens is not None:
        integer(options.min_tokens, "min_tokens=")
    integer(options.min_vowels, "min_vowels=")
    if reads_labels(method, options.average) and labels is None:
        raise ValueError(f"{method.name} with average={options.average!r} needs the vowel labels")
    if options.corners is not None and not method.corners:
        raise ValueError(f"corners= belong to watt-fabricius, not to {method.name}")
    numbers = {key.number for key in columns}
    if method.formants > 1 and not numbers >= set(range(1, method.formants + 1)):
        there = ", ".join(f"F{number}" for number in sorted(numbers))
        raise ValueError(f"{method.name} needs F1 to F{method.formants}, but there is only {there}")


def normalize_columns(
    columns: Columns, method: Method, speakers: Groups, labels: Groups | None, options: Options
) -> Normalized:
    """Normalise columns (rows,) in hertz, where 0 and NaN are missing.

    Keys of the kind "dct" hold the slices of tracks that were rebuilt from cosine terms.
    """
    _check(columns, method, labels, options)
    if method.scaling is None:
        return Normalized(_bark_differences(columns), [Status.OK.value] * (len(speakers.names) + 1))
    cells = 0 if labels is None else len(speakers.names) * len(labels.names)
    if reads_labels(method, options.average):
        integer(cells, "the number of speakers times the number of labels", 0, _MOST_CELLS)
    elif cells > _MOST_CELLS:
        labels = None  # so many are words, which say nothing about a speaker's vowels
    if method.corners:
        columns = {key: hertz for key, hertz in columns.items() if key.number <= 2}

    values = _copies(columns, method.log_values)
    basis = _basis(values if method.log_statistics == method.log_values else _copies(columns, logarithm=True))
    with np.errstate(all="ignore"):  # a speaker with no tokens gets NaN
        statistics = _statistics(basis, method, speakers, labels, options)
        too_few, needed = too_few_tokens(statistics.tokens, labels, options.min_tokens, options.strict)
        statistics.mean[too_few] = np.nan
        faults = vowel_faults(
            basis,
            statistics,
            speakers,
            labels,
            logarithms=method.log_statistics,
            min_vowels=1 if options.corners else options.min_vowels,  # named corners are all that is read
            strict=options.strict,
        )
        statistics.mean[:, list(faults)] = np.nan
        centres, scales = (np.broadcast_to(part, too_few.shape) for part in method.scaling(statistics))
    for key, column in values.items():
        rescale_groups(column, speakers.codes, centres[key.number - 1], scales[key.number - 1])

    statuses = [Status.OK.value] * len(speakers.names) + [Status.NO_SPEAKER.value]
    lacking = np.isnan(centres + scales) & np.array([len(own) > 0 for own in basis])[:, None]
    for speaker in np.flatnonzero(lacking[:, :-1].any(axis=0)).tolist():
        if speaker in faults and not too_few[:, speaker].all():
            statuses[speaker] = Status.TOO_FEW_VOWELS.because(faults[speaker])
        else:
            statuses[speaker] = _reason(method, lacking[:, speaker], too_few[:, speaker], needed)
    return Normalized(values, statuses)
