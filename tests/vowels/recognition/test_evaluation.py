import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import vowels
from vowels import cli
from vowels.recognition.results import calibration_error, speaker_interval

NAMES = ["mlp", "rbf", "pnn", "art", "gaussian", "fusion"]


@pytest.fixture
def run(capsys):
    """run(*arguments) -> (exit code, standard output, standard error)."""
    return lambda *arguments: (cli.run(list(map(str, arguments))), *capsys.readouterr())


@pytest.fixture(scope="module")
def result(tokens):
    return vowels.evaluate(tokens[:120], folds=2)


def test_evaluate_scores_the_recogniser_that_train_makes(formants):
    scored = vowels.evaluate(formants, folds=2).table
    held = scored["fold"] == 0
    assert not set(scored["speaker"][held]) & set(scored["speaker"][~held])
    probabilities = vowels.train(formants[~held]).predict_proba(formants[held])
    np.testing.assert_allclose(probabilities.max(axis=1), scored["confidence"][held], atol=1e-6)


def test_the_figures_follow_from_the_table(result):
    right = result.table["predicted"] == result.table["label"]
    assert list(result.accuracy) == NAMES
    assert result.accuracy["fusion"] == right.mean() > 0.6
    assert result.recall == pytest.approx(right.groupby(result.table["label"]).mean().to_dict())
    assert all(low <= result.accuracy[name] <= high for name, (low, high) in result.interval.items())


def test_labels_that_only_a_speaker_could_give_away_are_not_learned(formants):
    random = np.random.default_rng(0)
    twins = formants[::2].assign(label=random.choice(list("abcd"), len(formants) // 2))
    assert max(vowels.evaluate(pd.concat([twins] * 3), folds=3).accuracy.values()) < 0.36


def test_noise_reaches_the_test_tokens(tokens, result):
    assert (
        vowels.evaluate(tokens[:120], folds=2, snr=-25).accuracy["fusion"] < 0.4 < result.accuracy["fusion"]
    )


def test_every_labelled_token_counts_and_failures_are_wrong(formants):
    table = formants.copy()
    table.loc[:99, ["F0", "F1", "F2", "F3"]] = np.nan
    table.loc[100:149, "F3"] = np.nan
    table.loc[490:, "label"] = None
    table.loc[200, "label"] = "only once"
    result = vowels.evaluate(table, folds=3)
    assert (result.tokens, result.incomplete, result.recall["only once"]) == (490, 50, 0)
    assert 0.65 < result.accuracy["fusion"] < 390 / 490
    assert result.accuracy["mlp"] < 340 / 490
    assert result.table["predicted"][100:150].notna().all()


def test_the_pictures_show_the_results(result):
    cells = result.confusion_matrix(Figure().subplots()).images[0].get_array()
    np.testing.assert_allclose(np.diag(cells), 100 * np.array(list(result.recall.values())))
    triangle = result.weight_triangle(Figure().subplots())
    assert {text.get_text() for text in triangle.texts} == {"MLP", "RBF", "Gaussian"}
    assert triangle.images[0].get_array()[0, 0] == pytest.approx(100 * result.accuracy["mlp"], abs=1)


def test_the_command_writes_pictures_but_checks_their_paths_first(run, formants, tmp_path):
    formants.to_csv(table := tmp_path / "table.csv", index=False)
    pictures = "--confusion", tmp_path / "c.png", "--triangle", tmp_path / "t.svg"
    assert run("evaluate", table, "--folds", 2, *pictures)[0] == 0
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in (tmp_path / "t.svg").read_text(encoding="utf-8")
    code, _, err = run("evaluate", table, "--confusion", tmp_path / "nowhere" / "c.png")
    assert (code, "Fold" in err) == (1, False)


def test_ipa_labels_on_a_terminal_that_lacks_them(formants, tmp_path):
    formants.replace({"label": {"ih": "ɪ"}}).to_csv(table := tmp_path / "table.csv", index=False)
    done = subprocess.run(
        [sys.executable, "-m", "vowels", "evaluate", table, "--folds", "2"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    assert rb"\u026a" in done.stdout


def test_more_folds_than_speakers_hold_out_one_each(formants):
    assert vowels.evaluate(formants[:40]).folds == 2


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda table: table.drop(columns="speaker"), {}, "500 of 500 tokens have none"),
        (lambda table: table.assign(speaker="one"), {}, "at least two"),
        (lambda table: table, {"folds": 1}, "folds"),
        (lambda table: table, {"snr": 10}, "adds noise to audio"),
        (lambda table: table, {"normalize": "Watt-Fabricius"}, "leak"),
        (lambda table: table, {"normalize": "lobanov", "adapt": False}, "adapt=False"),
    ],
)
def test_what_cannot_be_scored_fairly_is_refused(formants, change, options, cause):
    with pytest.raises(ValueError, match=cause):
        vowels.evaluate(change(formants), **options)


def test_folders_that_may_hold_one_voice_twice_are_refused(tmp_path, tokens):
    for folder in ("ann/day1", "ann/day2", "ben/day1"):
        (tmp_path / folder).mkdir(parents=True)
        shutil.copy(tokens["file"][0], tmp_path / folder / "a.wav")
        (tmp_path / folder / "a.phn").write_text("1280 4480 iy\n")
    with pytest.raises(ValueError, match="which folder is the speaker"):
        vowels.evaluate(tmp_path)


def test_the_interval_resamples_speakers_and_not_tokens():
    speakers = np.repeat(np.arange(100), 50)
    ((low, high),) = speaker_interval((speakers % 2)[:, None], speakers)
    assert (low, high) == pytest.approx((0.5 - 1.96 * 0.05, 0.5 + 1.96 * 0.05), abs=0.015)


def test_calibration_error():
    confidence = np.repeat([1.0, 0.55], [6, 4])
    right = np.array([1, 1, 1, 0, 0, 0, 1, 1, 1, 0], bool)
    assert calibration_error(confidence, right) == pytest.approx(0.6 * 0.5 + 0.4 * 0.2)


def test_the_evaluate_command(run, formants, tmp_path):
    table = formants.replace({"label": {"iy": "[red]\x1b[0m"}}).rename(columns={"label": "V"})
    table.loc[0, "F1"] = np.nan
    table.to_csv(tmp_path / "table.csv", index=False)
    arguments = "evaluate", tmp_path / "table.csv", "--label", "V", "--folds", 2
    code, out, err = run(*arguments, "--json", "--normalize", "nearey2")
    assert (code, json.loads(out)["tokens"], list(json.loads(out)["accuracy"])) == (0, 500, NAMES)
    assert "500 tokens, 25 speakers" in err
    assert "Gaussian classifier alone: 1." in err
    assert "Fold 2 of 2" in err
    code, out, _ = run(*arguments, "--no-adapt")
    assert "CategoryART" in out
    assert r"[red]\x1b[0m" in out


def test_the_train_and_predict_commands(run, corpus, tokens, tmp_path):
    model, table = tmp_path / "model.npz", tmp_path / "out.csv"
    assert run("train", corpus, "--labels", "iy|aa|uw", "-o", model)[:2] == (0, "")
    assert run("predict", model, corpus, "-o", table)[:2] == (0, "")
    written = pd.read_csv(table)
    assert list(written.columns[-5:]) == ["predicted", "p_aa", "p_iy", "p_uw", "status"]
    assert written["label"].equals(tokens["label"])
    assert (written["predicted"] == written["label"]).sum() == 72

    before = corpus.read_bytes()
    for arguments in (("train", corpus), ("predict", model, corpus)):
        code, _, err = run(*arguments, "-o", corpus)
        assert (code, corpus.read_bytes()) == (1, before)
        assert "overwrite the input" in err
    model.write_bytes(model.read_bytes()[:2000])
    code, _, err = run("predict", model, corpus, "-o", table)
    assert (code, err.count("\n")) == (1, 1)


def test_the_demo(run):
    code, out, err = run("demo", "--json")
    assert code == 0
    assert "synthetic" in err
    assert "compiling" in err
    assert json.loads(out)["tokens"] == 1520
    assert json.loads(out)["accuracy"]["fusion"] > 0.88


@pytest.mark.parametrize(("source", "floor"), [("hillenbrand/tokens.csv", 0.97), ("timit_sample", 0.62)])
def test_real_speech(data, source, floor):
    result = vowels.evaluate(data / source, folds=2)
    assert result.accuracy["fusion"] > floor
    assert result.interval["fusion"][1] >= max(result.accuracy.values())
    assert result.calibration_error < 0.07


def test_the_weight_search_is_not_flattered_by_the_class_axes():
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(200, 80))).add_prefix("x")
    table = noise.assign(label=random.choice(list("abcd"), 200), speaker=np.arange(200) // 10)
    assert vowels.train(table).fusion_.errors_.min() > 0.6  # chance is 0.75
