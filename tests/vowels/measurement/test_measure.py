import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.fft import dct
from scipy.linalg import solve_toeplitz
from scipy.signal import resample

import lpcore
from tests.vowels.corpora import FORMANTS, RATE, corpus, long_recording, recording, voice
from vowels import measure, read_source
from vowels.corpus import read_audio
from vowels.io.output import write_table

POINTS = np.array([0.2, 0.5, 0.8])
FREQUENCIES, BANDWIDTHS = ([f"{kind}{n}_{at}" for at in (20, 50, 80) for n in (1, 2, 3)] for kind in "FB")
MIDDLE = FREQUENCIES[3:6]
TRUTH = [FORMANTS[name] for name in "aiu"]


def praat_values(signal, rate, spans):
    from tests.twins import praat

    times = (spans[:, :1] + POINTS * (spans[:, 1:] - spans[:, :1])).ravel()
    return np.hstack([part.reshape(-1, 9) for part in praat.query(praat.analysis(signal, rate), times, 3)])


def test_columns_and_known_formants(tmp_path):
    table = measure(corpus(tmp_path, 2, 1), ceiling=5500)
    carried = read_source(tmp_path).tokens.columns[6:]
    assert table.columns.tolist() == [
        *("file", "start", "end", "label", "speaker", "token", *FREQUENCIES, *BANDWIDTHS, "duration"),
        *("channel", *carried, "outlier", "audio_folder", "status"),
    ]
    assert table["speaker"].tolist() == ["s0"] * 3 + ["s1"] * 3
    assert table["duration"].tolist() == [0.2] * 6
    np.testing.assert_allclose(table[MIDDLE], TRUTH * 2, rtol=0.08)


@pytest.mark.parametrize(
    "name", ["timit_sample/dr1-fvmh0", "textgrids/praatio/mary.wav", "textgrids/fasttrackpy"]
)
def test_short_files_give_praats_values_for_the_whole_file(data, name):
    source = read_source(data / name)
    for file, rows in measure(source, ceiling=5500).groupby("file"):
        expected = praat_values(*read_audio(source.root / file), rows[["start", "end"]].to_numpy())
        np.testing.assert_allclose(rows[FREQUENCIES + BANDWIDTHS], expected, rtol=0, atol=1e-3)


def test_long_files_are_read_token_by_token(tmp_path):
    path = long_recording(tmp_path / "long.wav", 33, 12, RATE)
    table = measure(path, ceiling=5500)
    assert set(table["status"]) == {"ok"}
    signal = read_audio(path)[0]
    for row in (0, 5, 11):
        span = table.loc[[row], ["start", "end"]].to_numpy(float)
        first, last = np.rint((span[0] + (-0.1, 0.1)) * RATE).astype(int).clip(0)
        expected = praat_values(signal[first:last], RATE, span - first / RATE)
        np.testing.assert_allclose(table.loc[[row], FREQUENCIES + BANDWIDTHS], expected, rtol=0, atol=1e-3)
    some = measure(path, ceiling=5500, labels="UW")
    pd.testing.assert_frame_equal(some, table[table["label"] == "UW"].reset_index(drop=True))


@pytest.mark.parametrize(("rate", "subtype"), [(8000, "PCM_16"), (22_050, "PCM_24"), (48_000, "FLOAT")])
def test_any_rate_and_depth_with_no_options(tmp_path, rate, subtype):
    table = measure(recording(tmp_path / "x.wav", rate=rate, subtype=subtype))
    np.testing.assert_allclose(table[MIDDLE], TRUTH, rtol=0.08)


def test_the_default_is_the_automatic_tracker_pooled_over_each_speaker(tmp_path, monkeypatch):
    paths = [recording(tmp_path / f"{index}.wav", seed=index) for index in range(2)]
    spans = [[0, 3200], [3200, 6400], [6400, 9600]]
    speakers = ["a", "b", None, "a", None, "b"]
    tokens = pd.DataFrame(np.array(spans * 2) / RATE, columns=["start", "end"])
    tokens = tokens.assign(file=np.repeat(paths, 3), speaker=speakers)
    tokens.loc[6] = 0.5, 0.9, paths[0], "a"  # fails, and so must not count for its speaker
    parts = [lpcore.formant_candidates(read_audio(path)[0], RATE, spans) for path in paths]
    expected = lpcore.choose_formants(
        lpcore.Candidates(*map(np.concatenate, zip(*parts, strict=True))), speakers
    )
    table = measure(tokens)
    np.testing.assert_allclose(table[FREQUENCIES][:6], expected.frequencies.reshape(6, 9), atol=1e-3)
    np.testing.assert_allclose(table[["ceiling", "confidence"]][:6].T, expected[2:4], atol=1e-5)
    assert table.loc[6, [*FREQUENCIES, "ceiling", "confidence"]].isna().all()
    relabelled = measure(tokens.assign(label=list("uiaaiuu")))
    assert relabelled.drop(columns=["label", "outlier"]).equals(table.drop(columns=["label", "outlier"]))
    monkeypatch.setattr("vowels.measurement.running._ROUND_PLACES", 3)
    pd.testing.assert_frame_equal(measure(tokens), table)


def test_a_failure_costs_only_its_own_rows(tmp_path):
    signal = voice("aiua")
    signal[3200:6400], signal[8000] = 0, np.nan
    soundfile.write(tmp_path / "x.wav", signal, RATE, "FLOAT")
    soundfile.write(tmp_path / "phone.wav", voice("a", 8000), 8000)
    soundfile.write(tmp_path / "empty.wav", [], RATE)
    soundfile.write(tmp_path / "long.wav", np.zeros(140_000), 2000)
    (tmp_path / "cut.wav").write_bytes(recording(tmp_path / "whole.wav").read_bytes()[:7000])
    (tmp_path / "junk.wav").write_text("junk")
    rows = [
        ("x.wav,0,0.2", "ok"),
        ("junk.wav,0,0.2", "unreadable audio file"),
        ("x.wav,0.2,0.4", "silence"),
        ("x.wav,0.4,0.6", "samples that are not finite"),
        ("gone.wav,0,0.2", "audio file not found"),
        ("x.wav,0.6,0.804", "ok"),
        ("x.wav,0.7,0.9", "past the end"),
        ("x.wav,-0.1,0.1", "starts before"),
        ("x.wav,0.1,0.1", "end is not after start"),
        ("x.wav,0.1,", "start or end is missing"),
        ("x.wav,,", "start or end is missing"),
        ("x.wav,0,0.01", "no formants"),
        (",0,0.2", "no file"),
        ("cut.wav,0,0.2", "ok"),
        ("cut.wav,0.2,0.4", "past the end"),
        ("phone.wav,0,0.2", "the sample rate is too low: 8,000 Hz"),
        ("empty.wav,,", "the audio file is empty"),
        ("long.wav,,", "longer than the limit"),
        ("whole.wav,0.2,0.4", "ok"),
    ]
    (tmp_path / "t.csv").write_text("\n".join(["file,start,end", *(row for row, _ in rows)]))
    table = measure(tmp_path / "t.csv", ceiling=5500)
    assert [status[: len(cause)] for status, (_, cause) in zip(table["status"], rows, strict=True)] == [
        cause for _, cause in rows
    ]
    ok = table["status"] == "ok"
    assert table.loc[~ok, [*FREQUENCIES, *BANDWIDTHS, "duration"]].isna().all(axis=None)
    np.testing.assert_allclose(table.loc[ok, MIDDLE], [TRUTH[0]] * 3 + [TRUTH[1]], rtol=0.08)


def test_a_table_in_which_every_token_fails_has_every_column(tmp_path):
    options = {"f0": True, "tracks": 4, "dct": 2, "lp": "lar"}
    failed = measure(pd.DataFrame({"file": [tmp_path / "x.wav"]}), **options)
    soundfile.write(tmp_path / "x.wav", voice("a"), RATE)
    assert failed.columns.equals(measure(tmp_path / "x.wav", **options).columns)
    assert failed["status"].tolist() == ["audio file not found"]


def test_unreadable_labels_and_missing_audio_keep_rows_in_place(tmp_path):
    corpus(tmp_path)
    (tmp_path / "s0" / "take1.TextGrid").write_text('File type = "ooTextFile"\nObject class = "TextGrid"')
    (tmp_path / "s1" / "take0.wav").unlink()
    table = measure(tmp_path)
    assert (
        table["file"].tolist()
        == ["s0/take0.wav"] * 3 + ["s0/take1.wav"] + ["s1/take0.wav"] * 3 + ["s1/take1.wav"] * 3
    )
    assert table["status"][3].startswith(
        "unreadable labels: s0/take1.TextGrid: line 2: the TextGrid is truncated"
    )
    assert table["status"][4:].tolist() == ["audio file not found"] * 3 + ["ok"] * 3


def test_tracks_and_their_cosine_coefficients(tmp_path):
    path = recording(tmp_path / "x.wav", "aaiuu")
    glide = pd.DataFrame({"file": path, "start": [0.25, 0.0], "end": [0.75, 0.2]})
    table = measure(glide, ceiling=5500, tracks=10, dct=4, points=[0.05, 0.125, 0.95])
    assert table.loc[0, ["F2_t01", "F2_t10"]].tolist() == table.loc[0, ["F2_5", "F2_95"]].tolist()
    assert "F3_12.5" in table
    tracks = table.filter(regex=r"^F2_t").astype(float)
    assert tracks.loc[1].isna().sum() == 1  # before Praat's first frame
    expected = dct(tracks.bfill(axis=1).to_numpy())[:, :4] / 10 * [0.5, 1, 1, 1]
    np.testing.assert_allclose(table.filter(regex="^F2_dct"), expected, atol=1e-5)
    assert "F1_t01" not in measure(glide, dct=1)


def test_lp_features_and_pitch(tmp_path):
    table = measure(recording(tmp_path / "x.wav"), points=0.5, lp="predictor", lp_order=4, f0=True)
    signal = read_audio(tmp_path / "x.wav")[0]
    frame = (signal[1400:1800] - 0.97 * signal[1399:1799]) * np.hamming(400)
    lags = np.correlate(frame, frame, "full")[399:404]
    np.testing.assert_allclose(
        table.filter(like="predictor").loc[0], solve_toeplitz(lags[:4], lags[1:]), atol=2e-6
    )
    np.testing.assert_allclose(table["f0_50"], 100, rtol=0.02)


def test_lp_features_do_not_depend_on_the_rate(tmp_path):
    signal = np.random.default_rng(0).normal(0, 0.01, 3200) + voice("a")
    soundfile.write(tmp_path / "low.wav", signal, RATE, "DOUBLE")
    soundfile.write(tmp_path / "high.wav", resample(signal, 3 * len(signal)), 3 * RATE, "DOUBLE")
    low, high = (
        measure(tmp_path / name, lp="cepstrum").filter(like="cep") for name in ("low.wav", "high.wav")
    )
    np.testing.assert_allclose(high, low, atol=0.02)


def test_normalised_formants_are_added(tmp_path):
    table = measure(corpus(tmp_path), points=0.5, normalize="lobanov")
    expected = table.groupby("speaker")["F2_50"].transform(lambda hertz: (hertz - hertz.mean()) / hertz.std())
    np.testing.assert_allclose(table["F2_50_lobanov"], expected)
    assert "f0_50" in table


def test_the_users_columns_are_carried_and_never_overwritten(tmp_path):
    given = {
        "file": recording(tmp_path / "x.wav"),
        "start": 0,
        "end": 0.6,
        "duration": [7],
        "status": "checked",
        "note": "NA",
    }
    row = measure(pd.DataFrame(given)).iloc[0]
    assert row[["duration", "duration_input", "status", "status_input", "note"]].tolist() == [
        0.6,
        7,
        "ok",
        "checked",
        "NA",
    ]


@pytest.mark.parametrize("ending", [".csv", ".parquet", ".xlsx"])
def test_our_table_is_a_table_of_measurements(tmp_path, ending):
    table = measure(corpus(tmp_path), points=0.5, tracks=3, dct=1, f0=True)
    write_table(table, tmp_path / f"out{ending}")
    again = read_source(tmp_path / f"out{ending}")
    assert set(again.features) == {*MIDDLE, "duration", "f0_50", "F1_dct0", "F2_dct0", "F3_dct0"}
    columns = ["file", "start", "end", "label", "speaker", *again.features]
    pd.testing.assert_frame_equal(again.tokens[columns], table[columns], check_exact=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"points": "20,50"}, "from 0 to 1"),
        ({"points": "half"}, "must be numbers"),
        ({"points": [0.5, 0.5]}, "differ"),
        ({"points": []}, "number of points"),
        ({"ceiling": 5.5}, "in hertz"),
        ({"tracks": 10**9}, "at most"),
        ({"tracks": 3, "dct": 4}, "dct"),
        ({"lp": "mfcc"}, "'cepstrum'"),
        ({"normalize": "zscore"}, "lobanov"),
        ({"ceiling": "high"}, "auto or a frequency"),
        ({"channel": 0}, "from 1"),
        ({"batch_size": 0}, "batch_size"),
    ],
)
def test_bad_options(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        measure(recording(tmp_path / "x.wav"), **options)
