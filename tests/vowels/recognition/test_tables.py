"""Tables whose columns are not what the model was trained on, or not measurements at all."""

import numpy as np
import pandas as pd
import pytest

import vowels
from tests.vowels.recognition.conftest import FIXTURES
from vowels.recognition.extractors.columns import encodes_label
from vowels.schema import Status


@pytest.fixture(scope="module")
def table(formants):
    random = np.random.default_rng(0)
    return formants.assign(
        duration=random.lognormal(np.log(0.2), 0.3, len(formants)), dur=random.normal(200, 50, len(formants))
    )


@pytest.fixture(scope="module")
def by_table(table):
    return vowels.train(table, features="F1,F2,duration,dur")


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("F1", lambda hertz: hertz / 1000),
        ("F2", lambda hertz: 26.81 * hertz / (1960 + hertz)),
        ("F2", np.log),
        ("duration", lambda seconds: seconds * 1000),
        ("dur", lambda milliseconds: milliseconds / 1000),
        ("dur", lambda milliseconds: milliseconds * 1000),
    ],
)
@pytest.mark.parametrize("rows", [1, 500])
def test_other_units_are_refused(by_table, table, column, change, rows):
    with pytest.raises(ValueError, match=f"'{column}' is about .* units"):
        by_table.predict(table.assign(**{column: change(table[column])})[:rows])


def test_a_released_model_refuses_other_units_too(formants):
    with pytest.raises(ValueError, match="units"):
        vowels.predict(FIXTURES / "recognizer-v1-table.npz", formants.assign(F2=formants["F2"] / 1000))


def test_small_voices_and_quick_speech_are_not_taken_for_other_units(by_table, table):
    other = table.assign(F1=table["F1"] * 1.5, duration=table["duration"] / 4, dur=table["dur"] / 4)
    assert (vowels.predict(by_table, other)["status"] == "ok").all()
    for row in other["F1"].argsort().iloc[[0, -1]]:
        assert by_table.predict(other.iloc[[row]])[0] is not None


def test_one_speaker_in_other_units_gets_a_reason(by_table, table):
    mixed = table.copy().astype({"F1": float})
    mixed.loc[:19, "F1"] /= 1000
    result = vowels.predict(by_table, mixed)
    assert result["status"].tolist() == [Status.UNLIKE_TRAINING] * 20 + ["ok"] * 480
    assert result["predicted"][:20].isna().all()


def test_columns_go_by_name_unless_the_user_names_others(formants):
    model = vowels.train(formants, features="F1,F2")
    expected = model.predict(formants).tolist()
    renamed = formants.rename(columns={"F1": "a", "F2": "b"})[["a", "b", "speaker"]]
    assert model.predict(vowels.read_source(formants, features="F2,F1")).tolist() == expected
    assert model.predict(vowels.read_source(renamed, features="a,b")).tolist() == expected
    for source in (
        vowels.read_source(formants[["F2", "F3"]]),
        vowels.read_source(formants, features="F2,F3"),
        vowels.read_source(formants, features="F0,F3"),
        vowels.read_source(renamed),
    ):
        with pytest.raises(ValueError, match="trained on the measurements 'F1', 'F2'"):
            model.predict(source)


@pytest.mark.parametrize("said", ["iy|ih|eh|ae", "aa|ao|uh|uw"])
def test_a_speaker_with_one_side_of_the_chart_is_not_normalised(formants, said):
    table = formants[formants["label"].str.fullmatch(said)].drop(columns="label")
    for model in (vowels.train(formants, normalize="lobanov"), FIXTURES / "recognizer-v1-lobanov.npz"):
        result = vowels.predict(model, table)
        assert result["status"].str.startswith(Status.TOO_FEW_VOWELS).mean() > 0.9
        assert result["predicted"][result["status"] != "ok"].isna().all()


@pytest.mark.parametrize(
    "said", ["iy|ih|uh|uw", "ae|aa|ah|ao", "iy|ih|eh|ae|uw", "eh|ah|er|uh", "iy|aa", "iy"]
)
def test_a_speaker_with_another_mix_of_vowels_gets_a_reason(formants, tmp_path, said):
    known, new = formants[formants["speaker"] % 2 == 0], formants[formants["speaker"] % 2 == 1]
    vowels.train(known, tmp_path / "model", normalize="lobanov")
    assert (vowels.predict(tmp_path / "model", new)["status"] == "ok").all()
    often = [new[new["label"].str.fullmatch(said)]] * 30
    result = vowels.predict(tmp_path / "model", pd.concat([new, *often]).drop(columns="label"))
    assert result["status"].str.startswith(Status.TOO_FEW_VOWELS).mean() > 0.8


def test_a_model_of_front_vowels_alone_can_still_normalise(formants):
    front = formants[formants["label"].isin(["iy", "ih", "eh", "ae"])]
    assert np.mean(vowels.train(front, normalize="lobanov").predict(front) == front["label"]) > 0.9


def test_chosen_labels_are_normalised_with_all_the_speakers_vowels(formants):
    model = vowels.train(formants, normalize="lobanov")
    chosen = formants["label"].isin(["aa", "ao"])
    assert np.mean(model.predict(formants, labels="aa|ao") == formants["label"][chosen]) > 0.8


def test_rows_that_measure_gave_a_reason_keep_it(by_table, table):
    status = [Status.REJECTED.value, "my own note"] + ["ok"] * 498
    assert vowels.predict(by_table, table.assign(status=status))["status"][:2].tolist() == [status[0], "ok"]


LABELS = np.random.default_rng(0).integers(10, size=600)
RANDOM = np.random.default_rng(1)


@pytest.mark.parametrize(
    ("values", "labels", "expected"),
    [
        (LABELS + 1, LABELS, True),
        (LABELS % 3 / 2, LABELS, True),  # a height
        (LABELS * 5 + RANDOM.integers(5, size=600), LABELS, True),  # a word
        (np.where(np.arange(600) < 5, 3, LABELS), LABELS, True),  # a few slips
        (np.arange(600), np.sort(LABELS), True),
        (np.arange(600), LABELS, False),
        (np.argsort(np.argsort(LABELS)), LABELS, True),  # numbered by label, and then shuffled
        (1000 * LABELS + pd.Series(LABELS).groupby(LABELS).cumcount().to_numpy(), LABELS, True),
        (np.arange(600) % 3, np.sort(LABELS), False),  # a repetition
        (np.round(300 * (LABELS % 2) + RANDOM.normal(0, 15, 600)), LABELS % 2, False),  # [i] and [a] in hertz
        (LABELS + RANDOM.normal(0, 0.01, 600), LABELS, False),  # an excellent measurement
        (np.round(100 * LABELS + RANDOM.normal(0, 60, 600)), LABELS, False),
        (RANDOM.integers(3, size=600), LABELS, False),
        (np.zeros(600), LABELS, False),
        (np.arange(4), np.arange(4), False),
    ],
)
def test_which_columns_only_encode_the_label(values, labels, expected):
    assert encodes_label("x", values.astype(float), labels) == expected


def test_features_that_follow_from_others_do_not_magnify_rounding(formants):
    model = vowels.train(formants, normalize="bark-difference")  # Z3 - Z1 is the sum of the other two
    nudged = formants.assign(F2=formants["F2"] * (1 + 1e-14))
    np.testing.assert_allclose(model.predict_proba(nudged), model.predict_proba(formants), atol=1e-4)


def test_a_code_for_the_label_is_no_feature(formants):
    table = formants[["label", "speaker"]].assign(
        height=formants["F1"], vowel_id=pd.factorize(formants["label"])[0]
    )
    with pytest.warns(UserWarning, match="left out: 'vowel_id'"):
        assert vowels.evaluate(table, folds=2).accuracy["fusion"] < 0.7
    with pytest.warns(UserWarning, match="vowel_id"):
        model = vowels.train(table)
    assert model.features_ == ("height",)
    with pytest.raises(ValueError, match="'vowel_id' only encodes the label"):
        vowels.train(table, features="height,vowel_id")
