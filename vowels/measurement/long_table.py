"""From a row for each token to a row for each token and place."""

import re
from typing import Any

import numpy as np
import pandas as pd

from vowels.corpus import rename_clashes
from vowels.measurement.measures import MEASURES
from vowels.measurement.settings import Settings
from vowels.schema import Status, formant_column

_NAMES = [*(measure.names for measure in MEASURES.values()), "Z[0-9]_Z[0-9]"]  # and Bark differences
# A measured column as what was measured, where, and what was then made of it: F1 + _50 + _lobanov.
_PLACED = re.compile(
    rf"(?P<what>{'|'.join(_NAMES)})"
    r"(?P<place>_t?[0-9.]+)?(?P<then>_(?!dct|input)[a-z][a-z0-9_]*)?"
)
_TIME_DECIMALS, _SHARE_DECIMALS = 6, 4


def _shares(table: pd.DataFrame, settings: Settings) -> dict[str, Any]:
    """The share of the token at each place that becomes a row, by the ending of its columns."""
    if settings.tracks:
        return dict(zip(settings.slice_suffixes, settings.slices.round(_TIME_DECIMALS), strict=True))
    points = dict(zip(settings.point_suffixes, settings.points, strict=True))
    if not settings.fave:
        return {**points}
    chosen = (table["time"] - table["start"]) / (table["end"] - table["start"])
    return {"": chosen.to_numpy(float).round(_SHARE_DECIMALS), **points}


def without_outdated_tracks(table: pd.DataFrame, corrections: pd.DataFrame) -> pd.DataFrame:
    """Exclude the tokens whose formants were corrected only at points, which rows of slices do not show."""

    def corrected(*kinds: str) -> pd.Series:
        columns = {name: formant_column(name) for name in corrections.columns}
        names = [
            name for name, formant in columns.items() if formant and formant.number and formant.kind in kinds
        ]
        return table["token"].isin(corrections["token"][corrections[names].notna().any(axis=1)])

    outdated = corrected("plain", "point") & ~corrected("slice")
    outdated &= table["corrected"].eq(True) & (table["status"] == Status.OK.value)
    reason = Status.EXCLUDED.because("corrected at its points, but not along its track")
    return table.assign(status=table["status"].mask(outdated, reason))


def lengthened(table: pd.DataFrame, settings: Settings, carried: list[str]) -> pd.DataFrame:
    """The long table. Columns that describe a whole token, and the user's own (`carried`), are repeated."""
    shares = _shares(table, settings)
    count, places = len(table), list(shares)
    stacked = {"point": np.column_stack([np.broadcast_to(share, count) for share in shares.values()])}
    starts, ends = table[["start", "end"]].to_numpy(float).T[..., None]
    stacked["time"] = (starts + stacked["point"] * (ends - starts)).round(_TIME_DECIMALS)
    placed = {
        name: match for name in table.columns if name not in carried and (match := _PLACED.fullmatch(name))
    }
    for name, match in placed.items():
        if (place := match["place"] or "") in places:
            values = stacked.setdefault(
                match["what"] + (match["then"] or ""), np.full((count, len(places)), np.nan)
            )
            values[:, places.index(place)] = table[name]
    if settings.fave and not settings.tracks:
        stacked["time"][:, 0] = table["time"]

    repeated = table.drop(columns=[*placed, *(["time"] if settings.fave else [])])
    repeated = repeated.take(np.repeat(np.arange(count), len(places))).reset_index(drop=True)
    along = pd.DataFrame({name: values.ravel() for name, values in stacked.items()})
    repeated = repeated.rename(columns=rename_clashes(repeated.columns, along.columns))
    after_token = list(repeated.columns).index("token") + 1
    return pd.concat([repeated.iloc[:, :after_token], along, repeated.iloc[:, after_token:]], axis=1)
