import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.fft import dct

from vowels.analysis import apply_corrections, outlier_scores
from vowels.analysis.cosines import cosine_terms
from vowels.normalization import normalize_table
from vowels.schema import Status


@pytest.fixture
def table():
    return pd.DataFrame(
        {
            "token": ["007", "7", "1e5", "NA", "e"],
            "F1_50": [300, 700, np.nan, np.nan, 500],
            "F2_50": [900, 1200, np.nan, np.nan, 1500],
            "status": ["ok", "ok", Status.NO_FORMANTS, Status.NO_FORMANTS, Status.EXCLUDED.because("short")],
        },
        index=[5, 5, 3, 2, 1],
    )


def saved(tmp_path, text):
    (tmp_path / "fixes.csv").write_text(text, encoding="utf-8")
    return tmp_path / "fixes.csv"


def test_values_rejections_and_rows_that_had_failed(table, tmp_path):
    before = table.copy()
    rows = "007;;2300,5;;oops\n7;700;;TRUE;\n1e5;400;2000;;\nNA;400;;no;\ne;510;1510;0;\n"
    result = apply_corrections(table, saved(tmp_path, "Token;F1_50;f2.50;reject;note\n" + rows))
    assert_allclose(result.F1_50, [300, 700, 400, 400, 510])
    assert_allclose(result.F2_50, [2300.5, 1200, 2000, np.nan, 1510])
    assert result.corrected.tolist() == [True, False, True, True, True]
    assert result.status.tolist() == ["ok", Status.REJECTED, "ok", Status.NO_FORMANTS, "excluded: short"]
    assert list(result)[-2:] == ["corrected", "status"]
    pd.testing.assert_frame_equal(apply_corrections(result, tmp_path / "fixes.csv"), result)
    pd.testing.assert_frame_equal(table, before)


def test_no_corrections_and_empty_cells_change_nothing(table, tmp_path):
    for text in ("token,F2_50,reject\n", "token,F2_50,F3_20\n7,,\n"):
        result = apply_corrections(table, saved(tmp_path, text))
        assert not result.pop("corrected").any()
        pd.testing.assert_frame_equal(result, table, check_dtype=False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("token,F2_50\nold,1000\n", "gone.*'old'"),
        ("token,F2_30\n7,1000\n", "F2_30, which the table does not have"),
        ("token,F2_50\n7,2.3\n", "line 2.*hertz"),
        ("token,F2_50\n7,high\n", "line 2.*not a number"),
        ("token,F2_50\n7,1000\n7,1100\n", "line 3.*second"),
        ("token,F2_50\n,1000\n", "no token"),
        ("token,reject\n7,maybe\n", "true or false"),
        ("token,second\n7,1000\n", "needs a column"),
    ],
)
def test_bad_corrections_name_the_cause(table, tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        apply_corrections(table, saved(tmp_path, text))


def test_cosine_terms_follow_a_corrected_track():
    table = pd.DataFrame({"token": ["a", "b"], **{f"F2_t0{k}": 1000.0 for k in (1, 2, 3, 4)}})
    table = table.assign(F2_dct0=1000.0, F2_dct1=0.0)
    result = apply_corrections(table, pd.DataFrame({"token": ["b"], "F2_t01": [1400]}))
    assert_allclose(result.F2_dct0, [1000, 1100])
    assert_allclose(result.F2_dct1, [0, dct([1400, 1000, 1000, 1000])[1] / 4])


def test_gaps_in_a_track_are_bridged_unless_they_are_most_of_it():
    rng = np.random.default_rng(0)
    tracks = np.where(rng.random((200, 8)) < 0.4, np.nan, rng.normal(1500, 100, (200, 8)))
    for track, terms in zip(tracks, cosine_terms(tracks, 3), strict=True):
        there = np.flatnonzero(~np.isnan(track))
        if len(there) < 4:
            assert np.isnan(terms).all()
        else:
            assert_allclose(terms, dct(np.interp(range(8), there, track[there]))[:3] / [16, 8, 8])


def test_nothing_derived_from_a_wrong_value_survives(peterson_barney):
    table = peterson_barney.assign(token=range(1520))
    right, table.loc[0, "F2"] = table.F2[0], 800
    table = normalize_table(table.assign(outlier=outlier_scores(table)))
    with pytest.warns(UserWarning, match="normalise again"):
        result = apply_corrections(table, pd.DataFrame({"token": [0], "F2": [right]}))
    assert result.outlier[0] < 3 < table.outlier[0]
    assert "F2_lobanov" not in result
