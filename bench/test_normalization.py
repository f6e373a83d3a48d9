"""Normalisation beside pandas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from vowels.normalization import normalize_table

FORMANTS = ["F1_50", "F2_50", "F3_50"]


def with_pandas(table, method):
    values = table[FORMANTS] if method == "lobanov" else np.log(table[FORMANTS])
    groups = values.groupby(table.speaker, sort=False)
    centred = values - groups.transform("mean")
    result = centred / groups.transform("std") if method == "lobanov" else centred
    return pd.concat([table, result.add_suffix(f"_{method}")], axis=1)


@pytest.mark.parametrize(("method", "rows"), [("lobanov", 400_000), ("nearey1", 400_000), ("lobanov", 1500)])
def test_table(race, method, rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.lognormal(np.log([500, 1500, 2500]), 0.2, (rows, 3)), columns=FORMANTS)
    table["speaker"] = [f"speaker {k}" for k in np.sort(rng.integers(int(rows**0.5), size=rows))]
    table.loc[::50, "F3_50"] = np.nan
    race(
        f"{method.capitalize()} normalisation, {rows:,} rows",
        lambda: normalize_table(table, method),
        {"pandas groupby": (lambda: with_pandas(table, method), 2, 1)},
        agree=lambda ours, theirs: assert_allclose(ours.iloc[:, 4:7], theirs.iloc[:, 4:7], atol=1e-9),
    )
