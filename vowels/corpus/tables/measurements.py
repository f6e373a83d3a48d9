"""A table's columns of measurements, and which of them are features by default."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.io.cells import Cells
from vowels.io.text import listing
from vowels.schema import formant_column, header_key

_BESIDE_FORMANTS = re.compile(r"duration|(?:predictor|reflection|lar|cepstrum|lsf)[0-9]+_[0-9_]+")
_NOT_MEASUREMENT = re.compile(r"unnamed_[0-9]+|id|index|row|row_names|token|channel")
_DECIMAL = re.compile(r"[-+]?(?:0|[1-9][0-9]*)(?:[.,][0-9]+)?")
_LOWEST_HERTZ = 50
_SAMPLE_ROWS = 200


def has_formants(columns: Collection[str]) -> bool:
    """Whether there is an F1 or a higher formant, and not just f0."""
    return any(formant.number for formant in map(formant_column, columns) if formant)


def read_formant(cells: Cells, column: str) -> Array:
    """A column of frequencies. Trackers write 0 or -1 where they found nothing, and those become NaN."""
    values = cells.numbers(column)
    formant = formant_column(column)
    is_cosine_term = formant is not None and formant.kind == "dct"
    is_normalised = (values < 0).any() and not (values > _LOWEST_HERTZ).any()
    return values if is_cosine_term or is_normalised else np.where(values > 0, values, np.nan)


def usual_names(columns: Collection[str]) -> dict[str, str]:
    """F1 for `f1 (Hz)`, F2_50 for `f2.50`, and so on, where that name is free."""
    formants = {name: formant_column(name) for name in columns}
    usual = {name: formant.name for name, formant in formants.items() if formant and formant.number}
    counts = Counter([*usual.values(), *columns])
    return {name: new for name, new in usual.items() if counts[new] == 1}


def _is_usual_measurement(name: str) -> bool:
    """Formants at points and their cosine terms, but not every slice of a track; duration; LP features."""
    if formant := formant_column(name):
        return formant.kind != "slice"
    return bool(_BESIDE_FORMANTS.fullmatch(header_key(name)))


def _is_numbers(values: Any) -> bool:
    """Whether a column is numbers. One typing mistake is an error, not a reason to pass the column over."""
    if values.dtype != object:
        return values.dtype.kind in "iuf"
    sample = [text for text in values[:_SAMPLE_ROWS] if text]
    return 2 * sum(bool(_DECIMAL.fullmatch(text)) for text in sample) > len(sample)


def default_features(cells: Cells, others: Mapping[str, Any]) -> list[str]:
    """Formants and what `measure` writes beside them; without formants, every column of numbers."""
    if has_formants(others):
        names = list(filter(_is_usual_measurement, others))
    else:
        # What `predict` added was learned from labels, and would give them away.
        answers = ("predicted", "p_") if "predicted" in others else ()
        names = [
            name
            for name, values in others.items()
            if _is_numbers(values)
            and not (name.startswith(answers) or _NOT_MEASUREMENT.fullmatch(header_key(name)))
        ]
    features = [name for name in names if not pd.isna(others[name]).all()]
    if not features:
        raise ValueError(
            f"{cells.name} has neither a `file` column that names audio nor any measurements; "
            f"its columns are {listing(cells.columns)}"
        )
    return features
