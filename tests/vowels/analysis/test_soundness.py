import numpy as np
import pandas as pd
import pytest

from vowels.normalization import normalize, normalize_table
from vowels.schema import Status

METHODS = ["lobanov", "nearey2", "delta-f"]
FRONT, BACK = ["iy", "ih", "eh", "ae"], ["aa", "ao", "uh", "uw"]


def refused(table, method, **options):
    """The reason of each speaker who has one."""
    result = normalize_table(table, method, **options)
    status = result.normalization_status.astype(str)
    assert (result.filter(regex="F[12]_").isna().all(axis=1) == (status != "ok")).all()
    return status[status != "ok"].groupby(table.speaker).first()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("vowels", [None, ["iy", "aa", "uw"], ["iy", "eh", "aa", "ao", "uw"]])
def test_whole_systems_are_normalised_with_or_without_labels(peterson_barney, method, vowels):
    table = peterson_barney[peterson_barney.label.isin(vowels)] if vowels else peterson_barney
    assert refused(table, method).empty
    assert refused(table, method, label=None).empty
    assert refused(table, method, label=None, strict=True, min_tokens=6).empty


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("vowels", [FRONT, BACK, ["aa", "ao"], ["er"]])
def test_one_side_of_the_space_gives_a_reason_even_if_everyone_has_only_that(peterson_barney, method, vowels):
    table = pd.concat([peterson_barney[peterson_barney.label.isin(vowels)]] * 4, ignore_index=True)
    table[["F1", "F2", "F3"]] *= np.random.default_rng(0).lognormal(0, 0.01, (len(table), 3))
    for reasons in (refused(table, method), refused(table, method, label=None, strict=True)):
        assert len(reasons) >= 75  # of 76
        assert reasons.str.startswith(Status.TOO_FEW_VOWELS).all()
    assert refused(table, method, min_vowels=1).empty


def test_without_labels_a_speaker_of_front_vowels_stands_out_from_the_others(peterson_barney):
    table = peterson_barney[(peterson_barney.speaker != "5") | peterson_barney.label.isin(FRONT)]
    assert refused(table, "lobanov", label=None).to_dict() == {
        "5": Status.TOO_FEW_VOWELS.because("no back vowels")
    }
    with pytest.warns(UserWarning, match="1 speaker got NaN.*no back vowels"):
        values = normalize(table[["F1", "F2"]], speakers=table.speaker)
    assert np.isnan(values).any(axis=1).tolist() == (table.speaker == "5").tolist()


@pytest.mark.parametrize("tokens", [1, 2, 3, 7])
def test_a_few_tokens_give_a_reason(peterson_barney, tokens):
    table = peterson_barney.drop(np.random.default_rng(0).permutation(20)[tokens:])
    assert refused(table, "lobanov").to_dict() == {
        "1": Status.TOO_FEW_TOKENS.because("8 are needed with F1, F2, F3")
    }


def test_two_tokens_are_too_few_in_the_smallest_table_and_three_corners_will_do(peterson_barney):
    corners = peterson_barney[:20].drop_duplicates("label").query("label in ['iy', 'aa', 'uw']")
    assert refused(corners, "lobanov").empty
    assert refused(corners[:2], "lobanov", label=None)["1"].startswith(Status.TOO_FEW_TOKENS)
    assert refused(corners, "lobanov", strict=True)["1"].startswith(Status.TOO_FEW_TOKENS)


def test_a_whole_system_with_an_unusually_high_f1_is_normalised(peterson_barney):
    table = peterson_barney.assign(F1=1.5 * peterson_barney.F1 + 100)
    assert refused(table, "lobanov", label=None, strict=True).empty


def running_speech(means, counts):
    """Six speakers, whose tokens scatter as they do in an interview."""
    labels = np.tile(np.repeat(list(means), counts), 6)
    hertz = [means[label] for label in labels] * np.random.default_rng(0).lognormal(0, 0.08, (len(labels), 2))
    return pd.DataFrame(hertz, columns=["F1", "F2"]).assign(
        label=labels, speaker=np.repeat(range(6), sum(counts))
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "labels",
    ["iy aa uw", "IY1 AE1 UW1", "FLEECE START GOOSE", "iː ã ʉ", "ɪ ɐ ʊ", "i: A: u:", "ii aa uu", "i1 a4 u3"],
)
def test_three_corners_will_do_however_uneven_and_fronted(method, labels):
    means = dict(zip(labels.split(), [(400, 2150), (720, 1400), (410, 1750)], strict=True))
    assert refused(running_speech(means, [40, 14, 3]), method).empty
    assert len(refused(running_speech(means, [200, 2, 2]), method)) == 6


def test_marks_of_stress_do_not_make_a_whole_system_of_front_vowels():
    front = {"IY": (330, 2300), "IH": (450, 2000), "EH": (600, 1850), "AE": (720, 1750)}
    table = running_speech({vowel + stress: at for vowel, at in front.items() for stress in "012"}, [5] * 12)
    assert refused(table, "lobanov").tolist() == [Status.TOO_FEW_VOWELS.because("no back vowels")] * 6


def test_a_speaker_with_just_enough_tokens_may_have_one_gap_if_three_values_are_left(peterson_barney):
    table = peterson_barney[:20].drop_duplicates("label").query("label in ['iy', 'ae', 'aa', 'uw']")
    table = table.assign(F3=[2850, 2500, 2400, np.nan])
    assert normalize_table(table, "lobanov").normalization_status.tolist() == ["ok"] * 4
    assert normalize_table(table, "lobanov", min_tokens=4).F3_lobanov.isna().all()
    assert normalize_table(table.query("label != 'ae'"), "lobanov").F3_lobanov.isna().all()  # not ±0.707


def test_labels_that_are_words_do_not_make_a_large_table_too_large(peterson_barney):
    table = pd.concat([peterson_barney] * 10, ignore_index=True)
    assert refused(table.assign(speaker=table.index // 20, label=table.index), "lobanov").empty


def test_a_minute_of_running_speech_with_few_back_vowels_needs_no_labels():
    means = {"i": (400, 2150), "ə": (520, 1700), "a": (700, 1400), "u": (420, 1400)}
    assert refused(running_speech(means, [14, 24, 14, 8]), "lobanov", label=None, strict=True).empty
