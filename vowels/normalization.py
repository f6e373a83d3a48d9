"""Vowel normalisation: formants with the speaker's size taken out, for arrays and for tables."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lpcore.checks import Array, Floats, choice, frozen, integer, real_array
from lpcore.kernels.learn.group_moments import add_to_groups, copy_positive, shift_and_scale
from lpcore.kernels.simd.vector import LANES

__all__ = ["METHODS", "needs_labels", "normalize", "normalize_table"]


# The mean log formant of the speakers in the Atlas of North American English.
_ATLAS_LOG_MEAN = 6.896874
_FORMANT_COLUMN = re.compile(r"F([1-9])(_t?\d+(?:[._p]\d+)?)?", re.IGNORECASE)
_BARK_PAIRS = (3, 1), (3, 2), (2, 1)


class _Speakers(NamedTuple):
    """Statistics (formants, speakers), NaN where there are too few tokens, and the means of their vowels."""

    mean: Floats
    deviation: Floats
    vowels: Floats  # (formants, speakers, labels)
    corners: Array | None  # the label indices of [i] and [a]


def _nanmean(values: Floats, axis: int) -> Floats:
    return np.nansum(values, axis) / np.isfinite(values).sum(axis)


def _log_size(means: Floats) -> Floats:
    """The mean over formants. One that a speaker lacks is taken to lie where it does for the others."""
    present = np.isfinite(means)
    complete = present[present.any(axis=1)].all(axis=0)
    typical = _nanmean(means[:, complete] if complete.any() else means, 1)
    return _nanmean(means - typical[:, None], 0) + _nanmean(typical, 0)


def _watt_fabricius(speakers: _Speakers) -> tuple[Any, Any]:
    both = np.isfinite(speakers.vowels[:2]).all(axis=0)
    f1, f2 = np.where(both, speakers.vowels[:2], np.nan)
    if speakers.corners is None:
        f1_i, f2_i = np.fmin.reduce(f1, axis=1), np.fmax.reduce(f2, axis=1)
        a = np.where(both, f1, -np.inf).argmax(axis=1)
    else:
        i, a = speakers.corners
        f1_i, f2_i = f1[:, i], f2[:, i]
    f1_a, f2_a = f1[np.arange(len(f1)), a], f2[np.arange(len(f2)), a]
    centroid = np.array([2 * f1_i + f1_a, f2_i + f2_a + f1_i]) / 3
    return 0, np.where((both.sum(axis=1) > 1) & np.isfinite(speakers.mean[:2]), 1 / centroid, np.nan)


def _delta_f(speakers: _Speakers) -> tuple[Any, Any]:
    return 0, 1 / _nanmean(speakers.mean / (np.arange(len(speakers.mean)) + 0.5)[:, None], 0)


@dataclass(frozen=True)
class _Method:
    """A method gives (value - centre) * scale, where the value is the formant in Hz or its logarithm."""

    centre_and_scale: Callable[[_Speakers], tuple[Any, Any]] | None
    logarithm_in: bool = False
    logarithm_out: bool = False
    formants: int = 1  # how many it needs
    labels: bool = False


_METHODS = {
    "log-centre": _Method(lambda s: (s.mean, 1 / np.log(10)), True, True),
    "lobanov": _Method(lambda s: (s.mean, np.where(s.deviation > 0, 1 / s.deviation, np.nan))),
    "nearey1": _Method(lambda s: (s.mean, 1), True, True),
    "nearey2": _Method(lambda s: (_log_size(s.mean), 1), True, True),
    "labov": _Method(lambda s: (0, np.exp(_ATLAS_LOG_MEAN - _log_size(s.mean[:2]))), True, formants=2),
    "watt-fabricius": _Method(_watt_fabricius, formants=2, labels=True),
    "bark-difference": _Method(None, formants=3),
    "delta-f": _Method(_delta_f),
}
METHODS = tuple(_METHODS)


def _method_name(method: str) -> str:
    """The name as METHODS spells it. Case, spaces and punctuation do not matter."""
    typed = re.sub(r"[\W_]", "", str(method).lower()).replace("center", "centre").replace("δ", "delta")
    name = next((name for name in METHODS if name.replace("-", "") == typed), method)
    choice(name, "the normalisation method", _METHODS)
    return name


def needs_labels(method: str, average: str = "tokens") -> bool:
    """Whether a method reads the vowel labels, so that it must not prepare features for predicting them."""
    recipe = _METHODS[_method_name(method)]
    by_vowel = choice(average, "average", {"tokens": False, "vowels": True})
    return recipe.labels or (by_vowel and recipe.centre_and_scale is not None)


def _codes(values: Any, name: str, tokens: int) -> tuple[Array, list[Any]]:
    """Each token's value as a number, and the values. Missing and empty ones come after the last."""
    if np.shape(values) != (tokens,):
        raise ValueError(f"{name} must have shape ({tokens},), one for each token, not {np.shape(values)}")
    codes, names = pd.factorize(values if hasattr(values, "dtype") else np.array(values, object))
    names = names.tolist()
    if "" in names:
        codes[codes == names.index("")] = -1
    codes[codes < 0] = len(names)
    return codes.view(np.uintp), names


def _moments(columns: list[Floats], groups: Array, count: int) -> Floats:
    """For each group: its tokens, and the mean and standard deviation of the values in all the columns."""
    sums = np.zeros((max(len(columns), 1), count, 4))
    for values, out in zip(columns, sums, strict=False):
        add_to_groups(values, groups, out)
    n, first, total, squares = sums.transpose(2, 0, 1)
    shift = total / np.maximum(n, 1)
    mean = (n * (first + shift)).sum(axis=0) / n.sum(axis=0)
    scatter = (squares - total * shift + n * (first + shift - mean) ** 2).sum(axis=0)
    deviation = np.sqrt(scatter / (n.sum(axis=0) - 1))
    return np.array([n.max(axis=0), mean, np.where(deviation > 1e-12 * np.abs(mean), deviation, 0)])


def _describe(
    by_formant: list[list[Floats]],
    who: Array,
    count: int,
    labels: Any,
    by_vowel: bool,
    fewest: int,
    corners: Any,
) -> _Speakers:
    tokens, mean, deviation = np.stack([_moments(columns, who, count) for columns in by_formant], axis=1)
    vowels: Floats = np.empty(0)
    if labels is not None:
        codes, names = _codes(labels, "labels", len(who))
        width = len(names) + 1
        integer(count * width, "the number of speakers times the number of labels", 1, 10**7)
        cells = who * np.uintp(width) + codes
        vowels = np.array([_moments(columns, cells, count * width)[1] for columns in by_formant])
        vowels = vowels.reshape(-1, count, width)
        vowels[:, :, -1] = np.nan  # tokens without a label
        if by_vowel:
            mean = _nanmean(vowels, 2)
            scatter = np.nansum((vowels - mean[:, :, None]) ** 2, axis=2)
            deviation = np.sqrt(scatter / (np.isfinite(vowels).sum(axis=2) - 1))
        if corners is not None:
            if len(corners) != 2 or not all(corner in names for corner in corners):
                raise ValueError(f"corners must be two of the labels {names}, not {corners!r}")
            corners = np.array([names.index(corner) for corner in corners])
    mean[tokens < fewest] = np.nan
    return _Speakers(mean, deviation, vowels, corners)


def _read(columns: dict[tuple[int, Any], Array], logarithm: bool) -> dict[tuple[int, Any], Floats]:
    """Float64 copies of columns in hertz, or their logarithms, with 0 as missing."""
    copies = {}
    for key, hertz in columns.items():
        values = frozen(hertz if len(hertz) >= LANES else np.pad(hertz, (0, LANES)))
        if not copy_positive(values, logarithm, out := np.empty(len(values))):
            raise ValueError(
                f"F{key[0]} must be in hertz, but is {hertz[(hertz < 0) | np.isinf(hertz)][0]:g}"
            )
        copies[key] = out[: len(hertz)]
    return copies


def _reason(name: str, lacking: Array, speakers: _Speakers, speaker: int) -> str:
    formants = ", ".join(f"F{k + 1}" for k in np.flatnonzero(lacking))
    if np.isnan(speakers.mean[: len(lacking), speaker][lacking]).any():
        return f"speaker has too few tokens with {formants}"
    return f"speaker's {formants} does not vary" if name == "lobanov" else "speaker lacks the corner vowels"


def _normalize(
    columns: dict[tuple[int, Any], Floats],
    name: str,
    speakers: Any,
    labels: Any,
    average: str,
    min_tokens: int,
    corners: Any,
) -> tuple[dict[tuple[Any, Any], Floats], Callable[[], Any]]:
    """Normalise columns keyed by (formant number, point). Also returns what makes the statuses."""
    method, labelled = _METHODS[name], needs_labels(name, average)
    fewest = integer(min_tokens, "min_tokens")
    if labelled and labels is None:
        raise ValueError(f"{name} with average={average!r} needs the vowel labels")
    if corners is not None and not method.labels:
        raise ValueError(f"corners belong to watt-fabricius, not to {name}")
    numbers = {number for number, _ in columns}
    if method.formants > 1 and not numbers >= set(range(1, method.formants + 1)):
        raise ValueError(f"{name} needs F1 to F{method.formants}, but there is only F{sorted(numbers)}")
    tokens = len(next(iter(columns.values())))
    if method.centre_and_scale is None:
        bark = {key: 26.81 * hertz / (1960 + hertz) for key, hertz in _read(columns, False).items()}
        differences = {
            (f"Z{high}_Z{low}", point): bark[high, point] - bark[low, point]
            for point in dict.fromkeys(point for _, point in columns)
            for high, low in _BARK_PAIRS
            if (high, point) in bark and (low, point) in bark
        }
        return differences, lambda: pd.Categorical.from_codes(np.zeros(tokens, np.int8), pd.Index(["ok"]))

    who, names = (
        (np.zeros(tokens, np.uintp), [0]) if speakers is None else _codes(speakers, "speakers", tokens)
    )
    count, highest = len(names) + 1, 2 if method.labels else max(numbers)
    columns = {key: hertz for key, hertz in columns.items() if key[0] <= highest}
    values = _read(columns, method.logarithm_in)
    columns = values if method.logarithm_in == method.logarithm_out else _read(columns, False)
    # Whole tracks are normalised like the measurement points, and do not move them.
    values = {key: v for key, v in values.items() if not str(key[1]).lower().startswith("_t")} or values
    by_formant = [[v for (number, _), v in values.items() if number == k + 1] for k in range(highest)]
    with np.errstate(all="ignore"):
        described = _describe(
            by_formant, who, count, labels if labelled else None, average == "vowels", fewest, corners
        )
        described.mean[:, -1] = np.nan  # tokens of unknown speakers are not pooled
        centres, scales = (np.ones((highest, count)) * part for part in method.centre_and_scale(described))
    for (number, _), column in columns.items():
        shift_and_scale(column, who, centres[number - 1], scales[number - 1])

    def statuses() -> Any:
        lacking = np.isnan(centres + scales) & np.array([bool(each) for each in by_formant])[:, None]
        reasons, codes = {"ok": 0, "speaker is unknown": 1}, np.zeros(count, np.int16)
        for speaker in np.flatnonzero(lacking[:, :-1].any(axis=0)).tolist():
            codes[speaker] = reasons.setdefault(
                _reason(name, lacking[:, speaker], described, speaker), len(reasons)
            )
        codes[-1] = 1
        return pd.Categorical.from_codes(
            codes.take(who.view(np.intp)), pd.Index(list(reasons)), validate=False
        )

    return columns, statuses


def normalize(
    formants: ArrayLike,
    method: str = "lobanov",
    *,
    speakers: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    average: str = "tokens",
    min_tokens: int = 2,
    corners: tuple[Any, Any] | None = None,
    return_status: bool = False,
) -> Any:
    """Normalise formants speaker by speaker.

    formants: (tokens, formants) or (tokens, points, formants) in Hz, from F1 up; NaN or 0 where missing.
        A speaker's statistics are taken over all points together.
    method: one of METHODS.
    speakers: (tokens,); None takes all tokens as one speaker's. labels: (tokens,) vowels, see `needs_labels`.
    average: over a speaker's "tokens", or over the means of their "vowels".
    min_tokens: a speaker with fewer gets NaN.
    corners: for "watt-fabricius", the labels of [i] and [a]; None takes each speaker's extreme vowel means.

    Returns an array of the same shape, except that the last axis is F1, F2 for "watt-fabricius" and
    Z3 - Z1, Z3 - Z2, Z2 - Z1 for "bark-difference". With return_status, also (tokens,) texts: "ok", or why
    the token's speaker could not be normalised.
    """
    name, array = _method_name(method), real_array(formants, "formants")
    if array.ndim not in (2, 3) or 0 in array.shape[1:]:
        raise ValueError(
            f"formants must have shape (tokens, formants) or (tokens, points, formants), not {array.shape}"
        )
    cube = array[:, None] if array.ndim == 2 else array
    columns = {(k + 1, p): cube[:, p, k] for p, k in np.ndindex(cube.shape[1:])}
    results, statuses = _normalize(columns, name, speakers, labels, average, min_tokens, corners)
    out = np.stack(list(results.values()), axis=1)
    out = out.reshape(*array.shape[:-1], len(results) // cube.shape[1])
    return (out, np.asarray(statuses(), object)) if return_status else out


def normalize_table(
    table: pd.DataFrame,
    method: str = "lobanov",
    *,
    speaker: str | None = "speaker",
    label: str = "label",
    columns: Sequence[str] | None = None,
    average: str = "tokens",
    min_tokens: int = 2,
    corners: tuple[Any, Any] | None = None,
) -> pd.DataFrame:
    """The table with normalised formants added: F1_50 (Hz) gives F1_50_lobanov, and F1 gives F1_lobanov.

    speaker, label: column names; speaker=None takes all rows as one speaker's.
    columns: the formant columns to use; None takes all that are named like F1, F1_50 or F1_t01.
    "bark-difference" adds Z3_Z1_50, Z3_Z2_50 and Z2_Z1_50. `normalization_status` is "ok", or says why the
    row's speaker could not be normalised. The other arguments are those of `normalize`.
    """
    name = _method_name(method)

    def column(title: Any) -> pd.Series:
        if list(table.columns).count(title) != 1:
            raise ValueError(
                f"{name} needs one column named {title!r}, but the table has {list(table.columns)}"
            )
        return table[title]

    titles: dict[tuple[Any, Any], str] = {}
    for title in table.columns if columns is None else columns:
        if match := _FORMANT_COLUMN.fullmatch(str(title).strip()):
            if (other := titles.setdefault((int(match[1]), match[2] or ""), title)) != title:
                raise ValueError(
                    f"columns {other!r} and {title!r} name the same formant: choose with `columns`"
                )
        elif columns is not None:
            raise ValueError(f"column {title!r} is not named like F1 or F1_50, so its formant is unknown")
    if not titles:
        raise ValueError(f"no column is named like F1 or F1_50; the table has {list(table.columns)}")
    hertz = {}
    for key, title in titles.items():
        series = column(title)
        try:
            hertz[key] = series.to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(f"column {title!r} must hold numbers: {error}") from None
    speakers = None if speaker is None or name == "bark-difference" else column(speaker)
    labels = column(label) if needs_labels(name, average) else None
    results, statuses = _normalize(hertz, name, speakers, labels, average, min_tokens, corners)
    added: dict[str, Any] = {
        f"{titles[key].strip()}_{name.replace('-', '_')}" if key in titles else "".join(key): values
        for key, values in results.items()
    }
    added["normalization_status"] = statuses()
    new = pd.DataFrame(added, index=table.index, copy=False)
    again = [title for title in added if title in table]
    return pd.concat([table.drop(columns=again) if again else table, new], axis=1)
