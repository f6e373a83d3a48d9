"""The data that the review page's script is given."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd

from lpcore.checks import Floats
from vowels.analysis.columns import numbers, usable_rows
from vowels.io.formulas import escape_formula
from vowels.reviewing.excerpts import TOP, Excerpt
from vowels.reviewing.measured import Place, frequencies, shares, texts

_CHART_TOKENS = 400  # of each speaker, behind those under review
_SAME_READING = 0.04  # readings whose formants all agree so closely are one
_TEXTS = "token", "label", "speaker", "word", "file", "status"
_NUMBERS = "start", "end", "confidence", "outlier"


def _plain(values: Floats, decimals: int = 0) -> Any:
    """Nested lists for JSON, which has no NaN."""
    plain = np.round(values, decimals).astype(object)
    plain[~np.isfinite(values)] = None
    return plain.tolist()


def _middle(where: list[Place]) -> int:
    """The place that the vowel chart shows: the point nearest the middle, or else such a slice."""
    return min(range(len(where)), key=lambda i: (where[i].in_track, abs((where[i].share or 0.5) - 0.5)))


def _other_readings(own: Floats, readings: Floats) -> list[Floats]:
    """Those that differ from the table's values and from each other."""
    kept = [own]
    for reading in readings:
        has_values = np.isfinite(reading)
        if has_values.any() and not any(
            (np.abs(reading / other - 1) < _SAME_READING)[has_values].all() for other in kept
        ):
            kept.append(reading)
    return kept[1:]


def _tokens(chosen: pd.DataFrame, excerpts: list[Excerpt], where: list[Place]) -> list[dict[str, Any]]:
    columns = {name: texts(chosen, name) for name in _TEXTS}
    columns |= {name: _plain(numbers(chosen, name), 3) for name in _NUMBERS if name in chosen}
    hertz, parts = frequencies(chosen, where), shares(chosen, where)
    in_table = np.array([[title is not None for title in place.titles] for place in where])
    return [
        {
            **{name: values[row] for name, values in columns.items()},
            **excerpt._asdict(),
            "cell": escape_formula(columns["token"][row]),
            "shares": _plain(parts[row], 4),
            "values": _plain(hertz[row], 6),
            "readings": [
                _plain(reading)
                for reading in _other_readings(hertz[row], np.where(in_table, excerpt.readings, np.nan))
            ],
        }
        for row, excerpt in enumerate(excerpts)
    ]


def _charts(tokens: pd.DataFrame, chosen: pd.DataFrame, place: Place) -> list[dict[str, Any]]:
    """For each speaker under review: the middle of each vowel, and a sample of the other tokens."""
    hertz = frequencies(tokens, [place])[:, 0]
    points = pd.DataFrame(
        {name: tokens[name].astype(object).fillna("") for name in ("speaker", "label")}, tokens.index
    ).assign(F1=hertz[:, 0], F2=hertz[:, 1])
    points = points[usable_rows(tokens) & points["speaker"].isin(texts(chosen, "speaker"))].dropna()
    charts = []
    for speaker, own in points.groupby("speaker"):
        middles = own.groupby("label")[["F1", "F2"]].median().round().reset_index()
        others = own[~own.index.isin(chosen.index)]
        others = others.sample(min(len(others), _CHART_TOKENS), random_state=0).round()
        charts.append(
            {
                "speaker": speaker,
                "middles": middles.to_numpy().tolist(),
                "others": others[["label", "F1", "F2"]].to_numpy().tolist(),
            }
        )
    return charts


def _earlier(corrections: pd.DataFrame) -> list[dict[str, Any]]:
    """Corrections from before this page, which it saves again with its own."""
    hertz = corrections.drop(columns=["token", "reject"])
    return [
        {
            "cell": escape_formula(token),
            "verdict": "rejected" if rejected else "accepted",
            "values": {name: value for name, value in values.items() if pd.notna(value)},
        }
        for token, rejected, (_, values) in zip(
            corrections["token"], corrections["reject"], hertz.iterrows(), strict=True
        )
    ]


def content(
    tokens: pd.DataFrame,
    chosen: pd.DataFrame,
    excerpts: list[Excerpt],
    where: list[Place],
    corrections: pd.DataFrame,
) -> dict[str, Any]:
    """Everything on the page. `chosen` are rows of `tokens`, and have an excerpt each."""
    # The browser keeps work under this key, which the pages of one table share, and no others.
    digest = hashlib.sha256(frequencies(tokens, where).tobytes())
    digest.update("\n".join(tokens["token"].tolist()).encode(errors="replace"))
    return {
        "key": digest.hexdigest()[:16],
        "top": TOP,
        "places": [place._asdict() for place in where],
        "middle": _middle(where),
        "tokens": _tokens(chosen, excerpts, where),
        "charts": _charts(tokens, chosen, where[_middle(where)]),
        "earlier": _earlier(corrections),
    }
