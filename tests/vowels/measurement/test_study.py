"""The options that take a table from measurements to a study."""

import numpy as np
import pandas as pd
import pytest
import soundfile

import lpcore
from tests.vowels.corpora import RATE, corpus, recording, voice
from vowels import cli, measure, write_table
from vowels.corpus import read_table
from vowels.schema import Status


@pytest.fixture
def speaker(data):
    return data / "textgrids" / "fasttrackpy" / "KY25A_1.wav"


def test_a_selection_is_a_subset_of_the_whole_table(speaker):
    whole = measure(speaker, normalize="lobanov")
    some = measure(speaker, normalize="lobanov", labels="AA|AO")
    assert some["F2_50_lobanov"].mean() < -0.5
    pd.testing.assert_frame_equal(some, whole[whole["label"].isin(["AA", "AO"])].reset_index(drop=True))


def test_corrections_and_exclusions_come_before_normalising(speaker):
    plain = measure(speaker, points=0.5)
    long_enough = plain.index[(plain["duration"] > 0.08) & (plain["word"] != "the")]
    fixed, rejected = long_enough[:2]
    fixes = pd.DataFrame(
        {"token": plain["token"][[fixed, rejected]], "F2_50": [2999, None], "reject": [0, 1]}
    )
    options = {"corrections": fixes, "min_duration": 0.05, "exclude_words": ["the"], "normalize": "lobanov"}
    table = measure(speaker, points=0.5, **options)
    assert table.index[table["corrected"]].tolist() == [fixed]
    assert table["status"][rejected] == Status.REJECTED
    assert table["outlier"][fixed] > max(4, 2 * plain["outlier"][fixed])
    assert table.loc[plain["duration"] < 0.049, "status"].str.startswith(Status.EXCLUDED).all()
    kept = table[(table["status"] == "ok") & (table["speaker"] == table["speaker"][fixed])]
    assert kept["F2_50"][fixed] == 2999
    np.testing.assert_allclose(
        kept["F2_50_lobanov"], (kept["F2_50"] - kept["F2_50"].mean()) / kept["F2_50"].std()
    )

    # A token that is only not selected is not gone.
    other = plain["label"][~plain["label"].isin(plain["label"][[fixed, rejected]])].iloc[0]
    assert not measure(speaker, points=0.5, corrections=fixes, labels=other)["corrected"].any()
    with pytest.raises(ValueError, match="gone"):
        measure(speaker, points=0.5, corrections=fixes.assign(token=["t1", "t2"]))


def test_the_command_joins_recodes_and_excludes(tmp_path, capsys):
    corpus(tmp_path / "corpus")
    (tmp_path / "who.csv").write_text("speaker,age\ns0,71\ns1,19\n")
    line = f"measure {tmp_path}/corpus -o {tmp_path}/t.csv --metadata {tmp_path}/who.csv --recode ipa"
    assert cli.run([*line.split(), "--min-duration", "0.3"]) == 0
    assert "12 excluded: shorter than 0.3 s" in capsys.readouterr().err
    table = read_table(tmp_path / "t.csv")
    assert table["age"].tolist() == [71] * 6 + [19] * 6
    assert table["label"][:3].tolist() == ["ɑ", "i", "u"]
    assert cli.run([*line.split(), "-o", f"{tmp_path}/who.csv"]) == 1
    assert "overwrite the input" in capsys.readouterr().err


def test_speakers_in_doubt_are_measured_but_not_normalised(tmp_path):
    for take in ("ann_01", "ann_02", "ann_03"):
        recording(tmp_path / f"{take}.wav")
    table = measure(tmp_path)
    assert table["speaker"].isna().all()
    assert set(table["status"]) == {"ok"}
    with pytest.raises(ValueError, match="speaker_from="):
        measure(tmp_path, normalize="lobanov")


@pytest.mark.parametrize("ending", [".csv", ".parquet"])
def test_measuring_our_own_table_replaces_nothing(tmp_path, ending):
    corpus(tmp_path / "corpus")
    (audio := tmp_path / "corpus" / "s1" / "take1.wav").rename(tmp_path / "away.wav")
    table = measure(tmp_path / "corpus")
    (tmp_path / "away.wav").rename(audio)
    table.loc[0, "F2_50"], table.loc[1, "F3_20"], table.loc[2, "status"] = 1234.5, np.nan, "cough"
    write_table(table, path := tmp_path / f"edited{ending}")

    again = measure(path, dct=1)
    assert set(again.columns) - set(table.columns) == {"F1_dct0", "F2_dct0", "F3_dct0"}
    kept = ["token", *table.filter(regex="^[FB][123]_")]
    pd.testing.assert_frame_equal(again[kept][:9], table[kept][:9])
    assert again["status"].tolist() == ["ok", "ok", "cough"] + ["ok"] * 9
    assert again[["F1_50", "F1_dct0"]].notna().all(axis=None)
    with pytest.raises(ValueError, match="not measured at this ceiling"):
        measure(path, ceiling=5000)


def test_measuring_our_own_table_revives_no_bad_row(tmp_path):
    (corpus(tmp_path) / "s0" / "take1.TextGrid").write_text("junk")
    table = measure(tmp_path)
    assert table["status"][3].startswith(Status.UNREADABLE_LABELS)
    again = measure(table, dct=1)
    assert again["status"].equals(table["status"])
    assert again["F1_dct0"].isna().tolist() == table["F1_50"].isna().tolist()
    with pytest.raises(ValueError, match=r"times of the token at 0 s in 's0/take0\.wav' have changed"):
        measure(table.assign(end=table["end"] - 0.05))
    with pytest.raises(ValueError, match="long table"):
        measure(measure(tmp_path, long=True))


def test_a_users_own_formants_are_not_taken_for_ours(tmp_path):
    tokens = measure(corpus(tmp_path))[["file", "start", "end", "label", "speaker"]]
    tokens.assign(F1=5.0, F1_50=7.0).to_csv(tmp_path / "t.csv", index=False)
    table, plain = (measure(source, normalize="nearey1") for source in (tmp_path / "t.csv", tmp_path))
    assert table[["F1", "F1_50_input"]].iloc[0].tolist() == [5, 7]
    assert table.filter(like="nearey").equals(plain.filter(like="nearey"))


@pytest.mark.parametrize(
    ("options", "suffixes", "shares"),
    [
        ({"points": [0.25, 0.5]}, ["25", "50"], [0.25, 0.5]),
        ({"tracks": 2, "dct": 1}, ["t01", "t02"], [0.25, 0.75]),
    ],
)
def test_the_long_table_holds_the_wide_ones_values(tmp_path, options, suffixes, shares):
    (corpus(tmp_path) / "s1" / "take1.wav").unlink()
    wide, long = (measure(tmp_path, long=long, normalize="nearey1", **options) for long in (False, True))
    assert long["token"].tolist() == wide["token"].repeat(2).tolist()
    assert long["status"].tolist() == wide["status"].repeat(2).tolist()
    assert long["point"].tolist() == shares * 12
    np.testing.assert_allclose(long["time"], long["start"] + 0.2 * long["point"])
    for name in ("F1{}", "F3{}", "F2{}_nearey1"):
        expected = wide[[name.format(f"_{suffix}") for suffix in suffixes]].to_numpy().ravel()
        np.testing.assert_array_equal(long[name.format("")], expected)
    np.testing.assert_allclose(long["f0"][:18], 100, rtol=0.02)
    assert long[["intensity", "B1"]][:18].notna().all(axis=None)
    assert not long.filter(regex=r"_t?[0-9]").columns.tolist()
    assert ("F1_dct0" in long) == ("dct" in options)


def test_a_long_table_of_tracks_hides_no_correction(speaker):
    tokens = measure(speaker, ceiling=5000)["token"][:2].tolist()
    fixes = pd.DataFrame({"token": tokens, "F2_50": [2999, 2999], "F2_t02": [None, 2999]})
    table = measure(speaker, ceiling=5000, tracks=4, long=True, corrections=fixes)
    assert table["status"][:4].str.startswith(Status.EXCLUDED).all()
    assert set(table["status"][4:]) == {"ok"}
    assert table["F2"][5] == 2999


def test_intensity_is_praats(speaker):
    parselmouth = pytest.importorskip("parselmouth")
    table = measure(speaker, long=True, ceiling=5500)
    contour = parselmouth.Sound(str(speaker)).to_intensity(100, 0.001)
    np.testing.assert_allclose(
        table["intensity"], [contour.get_value(time) for time in table["time"]], atol=0.5
    )


def test_faves_points(tmp_path):
    """One sound, whose F1 peaks at 30% of it, under different labels."""
    glide = 650 + 200 * np.cos(np.pi * (np.linspace(0, 1, 40) - 0.3) / 0.35).clip(-0.5)
    formants = np.column_stack([glide, *np.full((4, 40), [[1500], [2500], [3500], [4500]])])
    # A slice of ten milliseconds is one period, so the slices join up.
    sound = lpcore.synthesize_vowels(formants, 90, 100, rate=RATE, length=1600)[:, -160:].ravel()
    sound /= np.sqrt(np.convolve(sound**2, np.hanning(801), "same"))  # equally loud throughout
    soundfile.write(path := tmp_path / "x.wav", np.pad(sound, 800, "reflect"), RATE, "FLOAT")
    tokens = pd.DataFrame({"label": ["AE", "AY", "OW", "UW", "UW"], "previous": ["T", "T", "T", "T", "B"]})
    tokens = tokens.assign(file=path, start=0.05, end=0.45)
    table = measure(tokens, points="fave")
    shares = (table["time"] - 0.05) / 0.4
    np.testing.assert_allclose(shares, [1 / 3, 0.3, 0.15, 0, 1 / 3], atol=0.051)
    assert shares[0] == pytest.approx(1 / 3, abs=1e-5)
    np.testing.assert_allclose(table["F1"], np.interp(shares, np.linspace(0, 1, 40), glide), rtol=0.06)
    long = measure(tokens, points="fave,0.8", long=True)
    np.testing.assert_allclose(long[["time", "F1"]][::2], table[["time", "F1"]], rtol=0.02)


def test_a_bug_of_ours_is_an_error_and_no_status(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("lpcore.pitch", lambda *_, **__: np.ones(2) + np.ones(3))
    assert cli.run(["measure", str(corpus(tmp_path)), "-o", str(tmp_path / "t.csv")]) == 1
    assert "Error: operands could not be broadcast" in capsys.readouterr().err
    assert not (tmp_path / "t.csv").exists()


def test_what_is_no_vowel_gets_a_status(tmp_path):
    times = np.arange(4800) / RATE
    sounds = [
        voice("a", seconds=0.3),
        np.random.default_rng(0).normal(0, 0.1, 4800),
        0.3 * np.sin(2 * np.pi * 1000 * times),
    ]
    soundfile.write(path := tmp_path / "x.wav", np.concatenate(sounds), RATE)
    table = measure(pd.DataFrame({"file": path, "start": [0.03, 0.33, 0.63], "end": [0.27, 0.57, 0.87]}))
    assert table["status"].tolist() == ["ok", Status.NO_VOWEL, Status.NO_VOWEL]
    assert table.filter(regex="^[FBf][0-9]")[1:].isna().all(axis=None)
    assert 0 < table["F2_50_error"][0] < 100


@pytest.mark.parametrize("pitch", [90, 320, 560, 650])
def test_pitch_from_men_to_infants(tmp_path, pitch):
    sound = lpcore.synthesize_vowels([1000, 1900, 3800, 5200], 150, pitch, rate=RATE, length=4800)
    soundfile.write(path := tmp_path / "x.wav", sound, RATE)
    table = measure(pd.DataFrame({"file": [path], "start": 0, "end": 0.3}))
    np.testing.assert_allclose(table[["f0_20", "f0_50", "f0_80"]], pitch, rtol=0.02)
