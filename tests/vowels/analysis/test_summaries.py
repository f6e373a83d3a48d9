import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial import Delaunay

from vowels.analysis import summarize
from vowels.cli import run
from vowels.normalization import normalize_table
from vowels.schema import Status

MEANS = {"iy": (300, 2300), "ae": (700, 1700), "aa": (700, 1200), "ao": (650, 1050), "uw": (330, 900)}
MEANS["er"] = (480, 1400)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"speaker": rng.choice(["007", "NA", "é"], 600), "label": rng.choice(list(MEANS), 600)}
    )
    middle = np.array([MEANS[label] for label in table.label]) * rng.lognormal(0, 0.05, (600, 1))
    for point in (20, 50, 80):
        table[[f"F1_{point}", f"F2_{point}"]] = middle * rng.lognormal(0, 0.07, (600, 2))
    table["age"] = table.speaker.map({"007": 71, "NA": 19, "é": 40})
    table["style"] = rng.choice(["read", "chat"], 600)
    table["status"] = np.where(table.index % 9, "ok", "rejected in review")
    table.loc[table.status != "ok", "F1_50"] *= 3
    table.loc[::50, "F2_80"] = np.nan
    return table


def test_means_counts_and_trajectory_lengths_equal_pandas(table):
    rows = table[table.status == "ok"]
    legs = [
        np.hypot(rows[f"F1_{a}"] - rows[f"F1_{b}"], rows[f"F2_{a}"] - rows[f"F2_{b}"])
        for a, b in [(20, 50), (50, 80)]
    ]
    groups = rows.assign(trajectory_length=sum(legs)).groupby(["speaker", "style", "label"])
    summary = summarize(table, by="style")
    assert list(summary)[:5] == ["speaker", "age", "style", "label", "count"]
    assert summary["count"].tolist() == groups.size().tolist()
    for name in ("age", "F1_50", "F2_80", "trajectory_length"):
        assert_allclose(summary[name].astype(float), groups[name].mean())
    assert_allclose(summary.F2_50_sd, groups.F2_50.std())


def test_merger_scores_equal_a_regression_and_an_integral(table):
    summary = summarize(table, contrast="AA,ao").set_index("speaker")
    grid = np.stack(np.meshgrid(np.arange(200, 1200, 4), np.arange(300, 2000, 4)), axis=-1)
    for speaker, rows in table.query("status == 'ok' and label in ['aa', 'ao']").groupby("speaker"):
        points, first = rows[["F1_50", "F2_50"]].to_numpy(), (rows.label == "aa").to_numpy()
        # For two groups, Pillai's trace is the R² of predicting the group from the formants.
        residual = np.linalg.lstsq(np.column_stack([points, np.ones(len(rows))]), first * 1.0)[1][0]
        r_squared, freedom = 1 - residual / (len(rows) * first.var()), len(rows) - 3
        p_value = stats.f.sf(r_squared / (1 - r_squared) * freedom / 2, 2, freedom)
        one, other = (
            stats.multivariate_normal(p.mean(0), np.cov(p.T)).pdf(grid)
            for p in (points[first], points[~first])
        )
        affinity = np.sqrt(one * other).sum() * 16
        row = summary.loc[speaker]
        assert_allclose(
            [row.pillai, row.pillai_p, row.bhattacharyya], [r_squared, p_value, affinity], rtol=1e-5
        )
        assert (row.count_aa, row.status) == (first.sum(), "ok")


@pytest.mark.parametrize("method", [None, "lobanov"])
def test_the_area_is_that_of_the_triangles_between_the_means(table, method):
    columns = ["F1_50_lobanov", "F2_50_lobanov"] if method else ["F1_50", "F2_50"]
    summary = summarize(table, area=True, normalize=method).set_index("speaker")
    for speaker, rows in normalize_table(table).query("status == 'ok'").groupby("speaker"):
        means = rows.groupby("label")[columns].mean().to_numpy()
        triangles = means[Delaunay(means).simplices]
        assert summary.area[speaker] == pytest.approx(
            abs(np.linalg.det(triangles[:, 1:] - triangles[:, :1])).sum() / 2
        )


def test_a_long_table_and_a_tables_own_normalised_columns_give_the_same(table):
    expected = summarize(table, normalize="lobanov")
    long = pd.wide_to_long(
        table.assign(token=range(600)), ["F1", "F2"], "token", "point", sep="_"
    ).reset_index()
    long["point"] /= 100
    pd.testing.assert_frame_equal(summarize(long, normalize="lobanov"), expected, check_like=True)
    for own, features in (table, "F1_50_lobanov,F2_50_lobanov"), (long, "F1_lobanov,F2_lobanov"):
        named = summarize(normalize_table(own), features=features)
        pd.testing.assert_frame_equal(named, expected, check_like=True)


def test_speakers_with_too_little_keep_their_row_with_a_reason(table):
    few = table[1:5].assign(speaker="few", label=["aa", "aa", "ao", "ao"])
    gone = table[:1].assign(speaker="gone")
    with pytest.warns(UserWarning, match="4 tokens with no speaker"):
        summary = summarize(
            pd.concat([table, few, gone, few.assign(speaker=None)]), contrast=["aa", "ao"], area=True
        )
    summary = summary.set_index("speaker")
    assert summary.loc[["few", "gone"], ["pillai", "bhattacharyya", "area"]].isna().all(axis=None)
    assert summary.status["few"].startswith(Status.TOO_FEW_TOKENS)
    assert summary.status["gone"] == Status.REJECTED


@pytest.mark.parametrize(
    ("without", "options", "cause"),
    [
        ([], {"contrast": "aa,oh"}, "two of the labels 'aa', 'ae'"),
        ([], {"contrast": "aa"}, "two of the labels"),
        ([], {"by": "sex"}, "named 'sex'"),
        (["speaker"], {}, "speakers are unknown"),
        (["label"], {}, "no labels"),
        (["F1_20", "F1_50", "F1_80"], {}, "features="),
    ],
)
def test_bad_input_names_the_cause(table, without, options, cause):
    with pytest.raises(ValueError, match=cause):
        summarize(table.drop(columns=without), **options)


def test_the_commands_read_a_users_own_headers_and_never_overwrite_them(table, tmp_path, capsys):
    given, normalized, scores = (str(tmp_path / name) for name in ("a.csv", "b.csv", "c.csv"))
    own = table.rename(columns={"speaker": "Talker", "label": "Vowel", "F1_50": "F1 50 (Hz)"})
    own.to_csv(given, index=False)
    assert run(["normalize", given, "-o", given]) == 1
    assert run(["normalize", given, "-o", normalized, "--method", "nearey1"]) == 0
    assert "67 rows whose status is not ok.\nNormalised 533 of 533" in capsys.readouterr().err
    result = pd.read_csv(normalized, dtype={"Talker": str}, keep_default_na=False, na_values="")
    pd.testing.assert_frame_equal(result[list(own)], own, check_dtype=False)
    assert_allclose(result.F2_50_nearey1, normalize_table(table, "nearey1").F2_50_nearey1)
    assert run(["summarize", normalized, "-o", scores, "--contrast", "aa,ao"]) == 0
    assert_allclose(pd.read_csv(scores).pillai, summarize(table, contrast="aa,ao").pillai)


def test_cosine_terms_of_either_sign_are_averaged(table):
    table["F2_dct1"] = np.random.default_rng(1).normal(0, 200, len(table))
    expected = table[table.status == "ok"].groupby(["speaker", "label"]).F2_dct1.mean()
    assert_allclose(summarize(table).F2_dct1, expected)


def test_normalising_unknown_speakers_names_the_options_that_settle_it(table, tmp_path, capsys):
    table.assign(speaker=None).to_csv(tmp_path / "a.csv", index=False)
    assert run(["normalize", str(tmp_path / "a.csv"), "-o", str(tmp_path / "b.csv")]) == 1
    assert "--speaker-from" in capsys.readouterr().err


def test_by_takes_a_header_that_reading_has_renamed(table):
    own = table.rename(columns={"label": "Vowel"})
    pd.testing.assert_frame_equal(summarize(own, by="Vowel"), summarize(table))
