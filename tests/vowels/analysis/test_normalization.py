import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.fft import dct, idct

from vowels.normalization import METHODS, needs_labels, normalize, normalize_table
from vowels.schema import Status

VOWELS = {"i": (300, 2300, 3000), "a": (750, 1200, 2500), "u": (330, 900, 2300), "e": (500, 1900, 2600)}
FORMANTS = ["F1", "F2", "F3"]
BY_SPEAKER = [method for method in METHODS if method != "bark-difference"]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    labels = rng.choice(list(VOWELS), 300, p=[0.5, 0.2, 0.15, 0.15])
    sizes = {"NA": 1.0, "007": 1.2, "é": 0.9}
    speakers = rng.choice(list(sizes), 300)
    hertz = np.array([np.multiply(VOWELS[v], sizes[s]) for v, s in zip(labels, speakers, strict=True)])
    hertz *= rng.lognormal(0, 0.05, hertz.shape)
    return pd.DataFrame(hertz, columns=FORMANTS).assign(label=labels, speaker=speakers)


def one_speaker(rows, method, average):
    f = rows[FORMANTS]

    def basis(values):
        return values.groupby(rows.label).mean() if average == "vowels" else values

    log = np.log(f)
    means = f.groupby(rows.label).mean()
    a, f1_i = means.loc[means.F1.idxmax()], means.F1.min()
    z = 26.81 * f / (1960 + f) - 0.53
    return {
        "log-centre": np.log10(f) - basis(np.log10(f)).mean(),
        "lobanov": (f - basis(f).mean()) / basis(f).std(),
        "nearey1": log - basis(log).mean(),
        "nearey2": log - basis(log).mean().mean(),
        "labov": f * np.exp(6.896874 - basis(log)[["F1", "F2"]].mean().mean()),
        "watt-fabricius": f[["F1", "F2"]] / [(2 * f1_i + a.F1) / 3, (means.F2.max() + a.F2 + f1_i) / 3],
        "bark-difference": pd.concat([z.F3 - z.F1, z.F3 - z.F2, z.F2 - z.F1], axis=1),
        "delta-f": f / (basis(f) / [0.5, 1.5, 2.5]).mean().mean(),
    }[method]


@pytest.mark.parametrize("average", ["tokens", "vowels"])
@pytest.mark.parametrize("method", METHODS)
def test_arrays_and_tables_follow_the_formulas_and_skip_missing_values(table, method, average):
    table.loc[::7, "F3"] = table.loc[::31, "F1"] = np.nan
    expected = pd.concat(
        one_speaker(rows, method, average) for _, rows in table.groupby("speaker")
    ).sort_index()
    before = table.copy()
    result = normalize(table[FORMANTS], method, speakers=table.speaker, labels=table.label, average=average)
    assert_allclose(result, expected, rtol=1e-10, atol=1e-12)
    added = normalize_table(table.set_axis(table.index // 2), method, average=average)
    assert_array_equal(added.iloc[:, 5:-1], result)
    assert (added.normalization_status == "ok").all()
    pd.testing.assert_frame_equal(table, before)


@pytest.mark.parametrize("method", BY_SPEAKER)
def test_a_speakers_size_is_taken_out(table, method):
    hertz = table[FORMANTS].to_numpy()
    both = normalize(
        np.vstack([hertz, 1.3 * hertz]), method, speakers=[0] * 300 + [1] * 300, labels=[*table.label] * 2
    )
    assert_allclose(both[:300], both[300:], atol=1e-9)


@pytest.mark.parametrize("method", BY_SPEAKER)
def test_speakers_that_cannot_be_normalised_get_a_reason(table, method):
    table.loc[0, "speaker"], table.loc[1:4, "speaker"], table.loc[5:8, "speaker"] = "once", None, ""
    result = normalize_table(table, method)
    assert result.normalization_status[0].startswith(Status.TOO_FEW_TOKENS)
    assert (result.normalization_status[1:9] == Status.NO_SPEAKER).all()
    assert result.iloc[:9, 5:-1].isna().all(axis=None)
    assert_allclose(result.iloc[9:, 5:-1], normalize_table(table[9:], method).iloc[:, 5:-1])


def test_no_spread_and_no_corners_are_reasons_too():
    same = np.full((3, 2), 0.1) + 500
    values, status = normalize(same, return_status=True)
    assert np.isnan(values).all()
    assert status.tolist() == ["could not be normalised: the speaker's F1, F2 does not vary"] * 3
    _, status = normalize(same, "watt-fabricius", labels=list("aaa"), min_vowels=1, return_status=True)
    assert status[0] == Status.TOO_FEW_VOWELS.because("no corner vowels")
    with pytest.warns(UserWarning, match="4 are needed"):
        assert np.isnan(normalize(same, "nearey1", min_tokens=4)).all()


@pytest.mark.parametrize("method", ["lobanov", "nearey2", "labov", "delta-f"])
def test_a_speaker_without_f3_keeps_comparable_f1_and_f2(table, method):
    full = normalize_table(table, method).iloc[:, 5:7]
    table.loc[table.speaker == "007", "F3"] = 0
    result = normalize_table(table, method)
    assert result.iloc[:, 7].isna().tolist() == (table.speaker == "007").tolist()
    assert_allclose(result.iloc[:, 5:7], full, rtol=0.05, atol=0.02)


def test_points_share_their_statistics_and_tracks_do_not_move_them(table):
    wide = pd.DataFrame({"speaker": table.speaker, "F1_20": table.F1, " f1_80": table.F1 + 100})
    stacked = normalize(np.r_[wide.F1_20, wide[" f1_80"]][:, None], speakers=[*table.speaker] * 2)
    result = normalize_table(wide.assign(F1_t01=table.F1, F0=100, F1_dct0=1, B1_20=80))
    assert list(result)[-4:] == ["F1_20_lobanov", "f1_80_lobanov", "F1_t01_lobanov", "normalization_status"]
    assert_allclose(np.r_[result.F1_20_lobanov, result.f1_80_lobanov], stacked[:, 0])
    assert_array_equal(result.F1_t01_lobanov, result.F1_20_lobanov)
    cube = normalize(wide.iloc[:, 1:].to_numpy()[:, :, None], speakers=table.speaker)
    assert_array_equal(cube[:, 0, 0], result.F1_20_lobanov)
    assert list(normalize_table(result)) == list(result)


def test_named_corners(table):
    means = table.groupby("label")[FORMANTS].mean()
    result = normalize(table[FORMANTS], "watt-fabricius", labels=table.label, corners=("e", "a"))
    assert_allclose(result[:, 0], table.F1 * 3 / (2 * means.F1.e + means.F1.a))


@pytest.mark.parametrize("method", METHODS)
def test_no_rows(table, method):
    assert len(normalize_table(table[:0], method)) == 0
    assert len(normalize(np.empty((0, 3)), method, labels=[])) == 0


def test_which_methods_need_labels():
    assert [method for method in METHODS if needs_labels(method)] == ["watt-fabricius"]
    assert needs_labels("Nearey 2", "vowels")
    assert not any(needs_labels(name) for name in ("ΔF", "delta_f", "log-center"))


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        (lambda t: t, {"method": "z"}, "one of 'log-centre'"),
        (lambda t: t, {"average": "mean"}, "average"),
        (lambda t: t, {"columns": ["label"]}, "not named like"),
        (lambda t: t, {"corners": ("i", "a")}, "belong to watt"),
        (lambda t: t, {"method": "watt-fabricius", "corners": ("iy", "a")}, "two of the labels"),
        (lambda t: t.drop(columns="speaker"), {}, "column named 'speaker'"),
        (lambda t: t.drop(columns="label"), {"average": "vowels"}, "column named 'label'"),
        (lambda t: t.drop(columns=FORMANTS), {}, "no column"),
        (lambda t: t.drop(columns="F3"), {"method": "bark-difference"}, "needs F1 to F3"),
        (lambda t: t.assign(F1=-1.0), {}, "hertz"),
        (lambda t: t.assign(F1="high"), {}, "must hold numbers"),
        (lambda t: t.assign(f1=1.0), {}, "same formant"),
    ],
)
def test_bad_input_names_the_cause(table, change, arguments, message):
    with pytest.raises(ValueError, match=message):
        normalize_table(change(table), **arguments)


@pytest.mark.parametrize("method", METHODS)
def test_rows_that_are_not_ok_have_no_say_and_no_values(table, method):
    table["status"] = np.where(table.index % 5, "ok", "excluded: overlaps another speaker")
    table.loc[table.status != "ok", "F1"] *= 3
    result = normalize_table(table, method)
    assert result.iloc[::5, 6:-1].isna().all(axis=None)
    assert (result.normalization_status[::5] == "could not be normalised: the row's status is not ok").all()
    assert_allclose(
        result.iloc[:, 6:-1].dropna(), normalize_table(table[table.status == "ok"], method).iloc[:, 6:-1]
    )


def test_a_column_of_social_status_is_not_ours(table):
    assert (normalize_table(table.assign(status="student")).normalization_status == "ok").all()


def test_a_table_or_its_file_can_go_to_normalize_with_units_in_its_header(table, tmp_path):
    expected = normalize_table(table).F2_lobanov
    table = table.rename(columns={"F1": "F1 (Hz)", "F2": "F2 [Hz]"})
    table.to_csv(tmp_path / "table.csv", index=False)
    assert_allclose(normalize(table).F2_lobanov, expected)
    assert_allclose(normalize(tmp_path / "table.csv").F2_lobanov, expected)


@pytest.fixture
def tracks(table):
    """Smooth tracks in twenty slices, with their three cosine terms."""
    rng, columns = np.random.default_rng(1), {}
    for name in FORMANTS:
        terms = table[[name]].to_numpy() * rng.normal([1, 0, 0], [0, 0.1, 0.05], (300, 3))
        slices = idct(terms * [40, 20, 20], n=20)
        columns |= {f"{name}_t{k + 1:02}": values for k, values in enumerate(slices.T)}
        columns |= {f"{name}_dct{k}": values for k, values in enumerate(terms.T)}
    return pd.concat([table[["speaker", "label"]], pd.DataFrame(columns)], axis=1)


@pytest.mark.parametrize("method", METHODS)
def test_normalised_terms_are_the_terms_of_the_normalised_track(tracks, method):
    stem = "Z3_Z2" if method == "bark-difference" else "F2"
    both = normalize_table(tracks, method).iloc[:, tracks.shape[1] :]
    expected = dct(both.filter(like=f"{stem}_t").to_numpy())[:, :3] / [40, 20, 20]
    assert_allclose(both.filter(like=f"{stem}_dct"), expected, atol=1e-9)
    terms = tracks.filter(regex="speaker|label|dct")
    alone = normalize_table(terms, method).iloc[:, terms.shape[1] :]
    assert_allclose(alone.filter(like=f"{stem}_dct"), expected, rtol=2e-3, atol=1e-9)


def test_a_long_table_gets_the_wide_tables_values_and_counts_tokens_not_rows(tracks):
    wide = tracks.filter(regex="speaker|label|_t").assign(token=range(300))
    wide.loc[:3, "speaker"] = "brief"
    long = pd.wide_to_long(wide, FORMANTS, "token", "point", sep="_t").reset_index()
    result = normalize_table(long).sort_values(["token", "point"])
    assert_allclose(
        result.F1_lobanov, normalize_table(wide).filter(regex="F1_t.*_lobanov").to_numpy().ravel()
    )
    assert result.normalization_status.iloc[0].startswith(Status.TOO_FEW_TOKENS)


def test_a_large_table_does_not_depend_on_the_order_of_its_rows(table):
    large = pd.concat([table] * 200).sort_values("speaker", ignore_index=True)
    large.loc[30_000:30_010, "speaker"], large.loc[40_000:40_010, "speaker"] = None, ""
    shuffled = normalize_table(large.sample(frac=1, random_state=0)).sort_index()
    pd.testing.assert_frame_equal(normalize_table(large), shuffled)
