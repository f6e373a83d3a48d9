"""Cosine terms are normalised by way of their track: rebuild it, normalise it, and take its terms again.

That is exact for the methods that only shift and scale. A logarithm or a Bark scale bends the track, so
there the result comes from the table's own slices if it has them, and else from the smooth track.
"""

from collections.abc import Collection

import numpy as np

from vowels.analysis.columns import in_hertz
from vowels.analysis.cosines import cosine_terms, smooth_tracks
from vowels.analysis.normalization.methods import Method
from vowels.analysis.normalization.scaling import Columns
from vowels.schema import FormantColumn

# As many as `measure` takes its terms from.
_SLICES = 20


def _own(keys: Collection[FormantColumn], number: int, kind: str) -> list[FormantColumn]:
    """One formant's columns of one kind, in order."""
    return sorted(key for key in keys if key.number == number and key.kind == kind)


def _term_count(keys: Collection[FormantColumn], number: int) -> int:
    """How many terms a formant has, from the first on."""
    count = 0
    while FormantColumn(number, "dct", count) in keys:
        count += 1
    return count


def rebuilt_tracks(columns: Columns, method: Method) -> Columns:
    """The columns with each formant's terms replaced by the slices of a track, keyed as terms are."""
    rebuilt = {key: values for key, values in columns.items() if key.kind != "dct"}
    bends = method.log_statistics or method.scaling is None
    for number in sorted({key.number for key in columns if key.kind == "dct"}):
        terms = [columns[key] for key in _own(columns, number, "dct")[: _term_count(columns, number)]]
        if not terms or (np.isfinite(terms[0]).any() and not in_hertz(terms[0])):
            continue
        slices = [columns[key] for key in _own(columns, number, "slice")]
        if not bends or len(slices) < len(terms):
            tracks = smooth_tracks(np.column_stack(terms), max(len(terms), _SLICES if bends else 1))
            slices = list(np.where(tracks > 0, tracks, np.nan).T)
        rebuilt |= {FormantColumn(number, "dct", place): values for place, values in enumerate(slices)}
    return rebuilt


def normalized_terms(columns: Columns, given: Collection[FormantColumn]) -> Columns:
    """The normalised columns with the tracks of `rebuilt_tracks` turned into as many terms as were given."""
    result = {key: values for key, values in columns.items() if key.kind != "dct"}
    for number in sorted({key.number for key in columns if key.kind == "dct"}):
        tracks = np.column_stack([columns[key] for key in _own(columns, number, "dct")])
        # The number of a Bark difference is no formant's, and need not be among the given ones.
        terms = cosine_terms(tracks, _term_count(given, number) or _term_count(given, 3))
        result |= {FormantColumn(number, "dct", term): values for term, values in enumerate(terms.T)}
    return result
