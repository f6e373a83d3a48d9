from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.signal import resample_poly

import lpcore
import vowels
from classifiers import MLP, PNN, RBF, CategoryART, Gaussian
from fusion import Fusion
from tests.vowels.recognition.conftest import FIXTURES
from vowels import Recognizer


def accuracy(model, table, **options):
    return np.mean(model.predict(table, **options) == table["label"])


def rewritten(table, folder, change):
    """The table, with its audio passed through change(signal) -> (signal, rate)."""
    for name in table["file"].unique():
        soundfile.write(folder / Path(name).name, *change(soundfile.read(name)[0]), subtype="FLOAT")
    return table.assign(file=[str(folder / Path(name).name) for name in table["file"]])


def test_it_is_one_fusion_of_our_five_classifiers_and_knows_unheard_speakers(model, held_out):
    assert type(model.fusion_) is Fusion
    assert [type(each) for each in model.fusion_.estimators_] == [MLP, RBF, PNN, CategoryART, Gaussian]
    assert accuracy(model, held_out) > 0.65
    assert accuracy(model, held_out, adapt=False) > 0.6
    np.testing.assert_allclose(model.predict_proba(held_out).sum(axis=1), 1)


def test_prediction_never_reads_labels(model, held_out):
    expected = model.predict_proba(held_out)
    np.testing.assert_array_equal(model.predict_proba(held_out.assign(label="iy")), expected)
    np.testing.assert_array_equal(model.predict_proba(held_out.drop(columns="label")), expected)


def test_speakers_are_used_only_when_named_and_only_for_their_own_tokens(model, held_out):
    alone, adapted = model.predict_proba(held_out, adapt=False), model.predict_proba(held_out)
    assert np.abs(adapted - alone).max() > 0.05
    np.testing.assert_array_equal(model.predict_proba(held_out.drop(columns="speaker")), alone)
    np.testing.assert_allclose(model.predict_proba(held_out[:20]), adapted[:20], atol=1e-9)


@pytest.mark.parametrize("rows", [[0], [0, 7], [4, 5] * 10])
def test_a_speaker_with_few_tokens_or_one_vowel_loses_nothing(model, held_out, rows):
    few = held_out.iloc[rows]
    np.testing.assert_array_equal(model.predict_proba(few), model.predict_proba(few, adapt=False))


@pytest.mark.parametrize(("rate", "gain"), [(8000, 1), (16_000, 1e-4), (44_100, 30), (48_000, 0.1)])
def test_other_rates_levels_and_offsets(model, held_out, tmp_path, rate, gain):
    moved = rewritten(held_out, tmp_path, lambda x: (gain * (resample_poly(x, rate, 16_000) + 0.1), rate))
    assert np.mean(model.predict(moved) == model.predict(held_out)) >= 0.95


def test_a_file_without_times_has_its_vowel_found(model, held_out, tmp_path):
    for row in held_out.itertuples():
        first, last = round((row.start - 0.08) * 16_000), round((row.end + 0.05) * 16_000)
        soundfile.write(tmp_path / f"{row.Index}.wav", *soundfile.read(row.file, start=first, stop=last))
    words = held_out[["speaker"]].assign(file=[str(tmp_path / f"{row}.wav") for row in held_out.index])
    table = vowels.predict(model, words)
    np.testing.assert_allclose(table[["start", "end"]], np.tile([0.08, 0.28], (len(table), 1)), atol=0.02)
    assert np.mean(table["predicted"] == model.predict(held_out)) > 0.9


def test_failures_keep_their_rows_and_spoil_no_other(model, held_out, tmp_path):
    signal = soundfile.read(held_out["file"][0])[0]
    soundfile.write(tmp_path / "low.wav", signal[::4], 4000)
    soundfile.write(tmp_path / "silent.wav", 0 * signal, 16_000)
    signal[100] = np.nan
    soundfile.write(tmp_path / "nan.wav", signal, 16_000, subtype="FLOAT")
    table = held_out.iloc[[0] * 7].reset_index(drop=True).assign(status="mine", predicted="too")
    table.loc[1:4, "file"] = [str(tmp_path / f"{name}.wav") for name in ("nan", "low", "silent", "gone")]
    table.loc[5, "end"], table.loc[6, "end"] = 0, 9
    result = vowels.predict(model, table)
    for status, cause in zip(
        result["status"],
        ["ok", "ok", "8,000 Hz", "silence", "not found", "not after", "past the end"],
        strict=True,
    ):
        assert cause in status
    assert result["predicted"].tolist()[:2] == ["iy", "iy"]
    assert result.filter(regex="^(p_.*|predicted)$")[2:].isna().all(axis=None)
    assert (result["status_input"] == "mine").all()
    assert (result["predicted_input"] == "too").all()


def test_training_does_not_depend_on_threads_and_needs_no_speakers(tokens):
    table = tokens[:80].drop(columns="speaker")
    table.loc[0, "label"] = None
    with lpcore.threads(1):
        one = vowels.train(table)
    with lpcore.threads(3):
        three = vowels.train(table)
    np.testing.assert_array_equal(one.predict_proba(tokens[80:100]), three.predict_proba(tokens[80:100]))
    assert one.status_.tolist() == ["no label"] + ["ok"] * 79


@pytest.mark.parametrize("rows", [[0, 2], [0, 1, 2], list(range(20))])
def test_the_smallest_training_sets(tokens, formants, rows):
    for table in (tokens.iloc[rows], formants.iloc[rows]):
        assert accuracy(vowels.train(table), table) >= 0.9


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda table: table.assign(label="iy"), {}, "two different labels"),
        (lambda table: table.drop(columns="label"), {}, "label="),
        (lambda table: table.assign(label=table.index), {}, "limit is 256"),
        (lambda table: table.assign(F3=np.nan), {"features": "F1,F3"}, "has all its features"),
        (lambda table: table, {"normalize": "watt-fabricius"}, "reads the vowel labels"),
    ],
)
def test_what_cannot_be_learned_is_refused(formants, change, options, cause):
    with pytest.raises(ValueError, match=cause):
        vowels.train(change(formants), **options)


def test_tables_with_missing_features_awkward_labels_and_other_columns(formants, tmp_path):
    table = formants.assign(label=formants["label"].replace({"iy": "NA", "ih": "007", "eh": "3:", "ae": "{"}))
    table.loc[::10, "F3"] = 0
    table.loc[1, ["F0", "F1", "F2", "F3"]] = np.nan
    assert vowels.train(table, tmp_path / "model").incomplete_ == 50
    result = vowels.predict(tmp_path / "model", table)
    assert result.attrs["incomplete"] == 50
    assert result["status"][1] == "every feature is missing"
    assert {"NA", "007", "3:", "{"} < set(result["predicted"])
    assert (result["predicted"] == result["label"])[::10].mean() > 0.8
    reordered = table[table.columns[::-1]].rename(columns=str.lower).assign(F4=1.0)
    renamed = table.rename(columns={"F0": "a", "F1": "b", "F2": "c"})
    for other, options in ((reordered, {}), (renamed, {"features": "a,b,c,F3"})):
        assert vowels.predict(tmp_path / "model", other, **options)["predicted"].equals(result["predicted"])


def test_a_model_and_a_source_of_different_kinds(model, formants, held_out):
    by_formants = vowels.train(formants)
    with pytest.raises(ValueError, match="trained on audio"):
        model.predict(formants)
    with pytest.raises(ValueError, match="only audio"):
        by_formants.predict(held_out)
    with pytest.raises(ValueError, match="features="):
        by_formants.predict(formants.rename(columns={"F3": "F4"}))
    with pytest.raises(ValueError, match="negative"):
        by_formants.predict(formants.assign(F1=(formants["F1"] - 500) / 200))


def test_a_normalising_model_carries_its_method(formants, tokens, tmp_path):
    vowels.train(formants.drop(columns="F0"), tmp_path / "model", normalize="lobanov")
    model = Recognizer.load(tmp_path / "model")
    larger = formants.assign(F1=formants["F1"] * 1.5 + 100)
    np.testing.assert_allclose(model.predict_proba(larger), model.predict_proba(formants), atol=1e-6)
    assert (
        vowels.predict(model, formants.drop(columns="speaker"))["status"]
        .str.endswith("speaker is unknown")
        .all()
    )
    assert accuracy(vowels.train(tokens[:160], normalize="nearey1"), tokens[160:]) > 0.6


def test_a_saved_model_predicts_identically(model, held_out, tmp_path):
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(
        vowels.predict(tmp_path / "model", held_out), vowels.predict(model, held_out), check_exact=True
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"recipe": 3}, "newer lpcore"),
        ({"scaling": np.ones((2, 3))}, "shape"),
        ({"classes": np.array(["a", "b"], object)}, "shape"),
        ({"means": None}, "do not fit"),
        ({"fusion": Fusion([])}, "do not fit"),
        ({"extractors": [1]}, "extractors"),
    ],
)
def test_an_inconsistent_model_file_is_refused(model, tmp_path, monkeypatch, changes, cause):
    state = model._state() | changes
    monkeypatch.setattr(Recognizer, "_state", lambda self: state)
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match=cause):
        Recognizer.load(tmp_path / "model")


@pytest.mark.parametrize("way", ["adapted", "alone"])
def test_the_version_1_model_still_opens_and_gives_its_answers(way):
    """It knows three synthetic vowels. Never regenerate it: it stands for the models users have saved."""
    table = FIXTURES / "recognizer-v1.csv"
    result = vowels.predict(FIXTURES / "recognizer-v1.npz", table, adapt=way == "adapted")
    expected = pd.read_csv(table).filter(like=way)
    np.testing.assert_allclose(result[["p_aa", "p_iy", "p_uw"]], expected, atol=1e-4)
    assert result["predicted"][[0, 5, 8]].tolist() == ["iy", "aa", "uw"]


@pytest.mark.parametrize(("kind", "way"), [("table", "adapted"), ("table", "alone"), ("lobanov", "adapted")])
def test_version_1_models_of_tables_give_their_answers(kind, way):
    table = pd.read_csv(FIXTURES / "recognizer-v1-tables.csv")
    model = Recognizer.load(FIXTURES / f"recognizer-v1-{kind}.npz")
    found = model.predict_proba(table, adapt=way == "adapted")
    np.testing.assert_allclose(found, table.filter(like=f"{kind}_{way}"), atol=1e-5)


def test_the_version_1_model_of_normalised_audio_keeps_its_accuracy(held_out):
    """With the tracker that it was trained with, it got 26 of these 30 right."""
    model = Recognizer.load(FIXTURES / "recognizer-v1-normalized-audio.npz")
    assert accuracy(model, held_out[held_out["label"].isin(model.classes_)]) >= 25 / 30


def test_a_version_1_model_that_is_saved_again_is_unchanged(tmp_path):
    model, table = Recognizer.load(FIXTURES / "recognizer-v1.npz"), FIXTURES / "recognizer-v1.csv"
    model.save(tmp_path / "again")
    again = Recognizer.load(tmp_path / "again")
    np.testing.assert_array_equal(again.predict_proba(table), model.predict_proba(table))


def test_the_recipe_2_model_of_a_table_gives_its_answers():
    """Never regenerate it, or the next: they stand for the models that users have saved."""
    found = Recognizer.load(FIXTURES / "recognizer-v2-table.npz").predict_proba(
        FIXTURES / "recognizer-v1-tables.csv"
    )
    np.testing.assert_allclose(found, pd.read_csv(FIXTURES / "recognizer-v2-table.csv"), atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*another version of the formant tracker")
def test_the_recipe_2_model_of_audio_names_its_vowels():
    result = vowels.predict(FIXTURES / "recognizer-v2.npz", FIXTURES / "recognizer-v1.csv")
    assert result["predicted"][[0, 5, 8]].tolist() == ["iy", "aa", "uw"]


def test_a_model_notices_another_tracker(model, tmp_path, monkeypatch, recwarn):
    model.save(tmp_path / "model")
    Recognizer.load(tmp_path / "model")
    assert not recwarn
    monkeypatch.setattr("vowels.recognition.extractors.acoustic._tracker_digest", lambda: "other")
    with pytest.warns(UserWarning, match="another version of the formant tracker"):
        Recognizer.load(tmp_path / "model")


def test_speakers_in_doubt_are_not_normalised(formants):
    doubtful = replace(vowels.read_source(formants), speaker_doubt="who is who?")
    with pytest.raises(ValueError, match="who is who"):
        vowels.train(doubtful, normalize="lobanov")
    with pytest.raises(ValueError, match="who is who"):
        vowels.predict(FIXTURES / "recognizer-v1-lobanov.npz", doubtful)
