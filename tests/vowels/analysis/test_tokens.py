"""Outlier scores, exclusions and metadata."""

import numpy as np
import pandas as pd
import pytest

from vowels.analysis import exclude, join_metadata, outlier_scores, recode


def test_wrong_formants_and_labels_score_highest_with_two_tokens_a_vowel(peterson_barney):
    table = peterson_barney
    slips = table.index[table.label == "iy"][::15]
    table.loc[slips[::2], "F2"] //= 2
    table.loc[slips[1::2], "label"] = "aa"
    assert set(outlier_scores(table).nlargest(15).index) >= set(slips)  # the worst 1%


def test_a_normal_cloud_scores_as_a_chi_distribution_whatever_the_speakers_accent():
    rng = np.random.default_rng(0)
    speakers, labels = rng.integers(10, size=(2, 50_000))
    centres = rng.lognormal(np.log([500, 1500]), 0.3, (10, 10, 2))
    table = pd.DataFrame(centres[speakers, labels] * rng.lognormal(0, [0.1, 0.05], (50_000, 2)))
    scores = outlier_scores(table.set_axis(["F1 (Hz)", "f2"], axis=1).assign(speaker=speakers, label=labels))
    assert (scores > 3).mean() == pytest.approx(np.exp(-4.5), abs=0.003)


def test_rows_that_cannot_be_judged_have_no_score_and_no_say(peterson_barney):
    table = peterson_barney.assign(status="ok")
    table.loc[0, "status"], table.loc[1, "speaker"], table.loc[2, "label"] = "excluded", None, "rare"
    table.loc[3, "F1"] = 0
    scores = outlier_scores(table)
    assert scores.isna().tolist() == [True] * 4 + [False] * 1516
    assert scores.dropna().equals(outlier_scores(table.drop([0, 1, 3])).dropna())
    assert outlier_scores(table[:0]).empty


def test_exclusions_keep_their_rows_and_earlier_reasons(tmp_path):
    (tmp_path / "words.txt").write_text("the\r\nDON’T\r\n\r\n", encoding="utf-8-sig")
    table = pd.DataFrame(
        {
            "start": 1.1,
            "end": [1.15, 1.14, 1.3, 1.3, 1.3, 1.11, 1.3],
            "word": ["cat", "the", "The", "don't", None, "the", "there"],
            "overlap": [False, False, False, False, True, True, None],
            "status": ["ok"] * 5 + ["silence", "ok"],
        }
    )
    result = exclude(table, min_duration=0.05, overlaps=True, words=tmp_path / "words.txt")
    assert [status.removeprefix("excluded: ") for status in result.pop("status")] == [
        "ok",
        "shorter than 0.05 s",
        *["the word is on the list"] * 2,
        "overlaps another speaker",
        "silence",
        "ok",
    ]
    pd.testing.assert_frame_equal(result, table.drop(columns="status"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"min_duration": 50}, "in seconds, such as"),
        ({"min_duration": 0.05}, "look like milliseconds"),
        ({"overlaps": True}, "named 'overlap'"),
        ({"words": ["a"]}, "named 'word'"),
    ],
)
def test_an_exclusion_that_cannot_be_judged_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        exclude(pd.DataFrame({"duration": [80, 120]}), **options)


def test_metadata_joins_names_as_text_and_names_those_that_match_nothing(tmp_path):
    text = "Speaker,age,sex,status\n007,71,f,a\n7,19,m,b\nNA,30,f,c\nZoé,40,f,d\nspare,1,m,e\n007,71,f,a\n"
    (tmp_path / "people.csv").write_text(text, encoding="utf-8")
    table = pd.DataFrame(
        {"speaker": ["7", "007", "NA", "Zoe\u0301", "new", None], "sex": "?", "status": "ok"}
    )
    with pytest.warns(UserWarning, match="speakers") as caught:
        result = join_metadata(table.set_axis([1] * 6), tmp_path / "people.csv")
    assert [str(warning.message).split(": ")[1] for warning in caught] == ["'new'", "'spare'"]
    assert list(result) == ["speaker", "sex", "age", "sex_metadata", "status_metadata", "status"]
    assert result.age.fillna(0).tolist() == [19, 71, 30, 40, 0, 0]


def test_joining_twice_adds_nothing_and_two_rows_for_a_speaker_are_refused():
    details = pd.DataFrame({"speaker": [1, 2], "age": [20, 30]})
    once = join_metadata(pd.DataFrame({"speaker": ["2", "1"]}), details)
    pd.testing.assert_frame_equal(join_metadata(once, details), once)
    with pytest.raises(ValueError, match="second, different row for the speaker '1'"):
        join_metadata(once, details.assign(speaker=1))


def test_a_long_table_is_scored_by_its_tokens_middles(peterson_barney):
    wide = peterson_barney.assign(token=peterson_barney.index)
    onsets = wide.assign(point=0.2, F2=wide.F2.to_numpy()[::-1])
    long = pd.concat([onsets, wide.assign(point=0.5)])
    assert outlier_scores(long).tolist() == outlier_scores(wide).tolist() * 2


def test_other_usual_headers_name_speakers_and_labels():
    table = pd.DataFrame({"Talker": ["a", "b"], "Vowel": ["AH0", "IY1"]})
    joined = join_metadata(table, pd.DataFrame({"Participant": ["b", "a"], "age": [19, 71]}))
    assert recode(joined, "ipa")[["Vowel", "age"]].to_numpy().tolist() == [["ə", 71], ["i", 19]]


def test_a_status_of_the_users_own_leaves_out_only_what_it_calls_excluded(peterson_barney):
    status = np.where(peterson_barney.index % 7, "included", "excluded")
    assert (outlier_scores(peterson_barney.assign(status=status)).isna() == (status == "excluded")).all()
