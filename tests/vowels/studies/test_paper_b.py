import re

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from lpcore import synthesize_vowels
from tests.vowels.studies.corpora import synthetic_corpus, timit_tree
from vowels import read_source, reproduce_b
from vowels.studies.paper_b.experiments import held_out
from vowels.studies.paper_b.tokens import read_tokens, sexes


def tokens_of(source):
    found = read_source(source)
    return read_tokens(found, sexes(found.tokens, None), None, None)


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return pd.read_csv(synthetic_corpus(tmp_path))


def test_the_sample_gives_the_papers_accuracies(data):
    report = reproduce_b(data / "timit_sample", seeds=2)
    steps = report.tables["table-steps"].grid()
    assert steps["Gaussian"].iloc[0] == pytest.approx(53.7, abs=0.5)
    assert steps["CategoryART"].iloc[0] == pytest.approx(49.2, abs=1.2)
    assert steps.loc["All four steps together", "CategoryART gain"] > 10
    evidence = {claim.name: claim.evidence for claim in report.claims}
    networks = steps["CategoryART"]
    for name, ours, papers in [
        ("default", "lpcore's default CategoryART, one network", "The paper's recipe"),
        ("default voting", "lpcore's default CategoryART, five voting", "Five voting networks"),
    ]:  # the claims average over speakers, and the table over tokens
        means = [float(mean) for mean in re.findall(r"([\d.]+)%", evidence[name])]
        assert means == pytest.approx([networks[ours], networks[papers]], abs=0.4)
    assert "each speaker in turn" in report.method[1]


def test_a_timit_tree_gives_table_1_on_the_four_official_sets(data, tmp_path):
    tree = timit_tree(data / "timit_sample", tmp_path / "TIMIT", 8, 4)
    report = reproduce_b(tree, tmp_path / "report", seeds=1)
    speakers = report.tables["table-tokens"].grid()["speakers"]
    assert speakers.to_dict() == {"mtrain": 4, "mtest": 2, "ftrain": 4, "ftest": 2}

    found, hertz = read_source(tree).tokens, tokens_of(tree).hertz
    sets = (found["sex"] + found["part"]).to_numpy()
    logs = pd.DataFrame(np.log10(hertz))
    centred, labels = (logs - logs.groupby(sets).transform("mean")).to_numpy(), found["label"].to_numpy(str)
    for known in "mtrain", "ftrain":
        model = LinearDiscriminantAnalysis().fit(centred[sets == known], labels[sets == known])
        for name, ours in report.tables["table-1"].grid().loc[f"Gaussian, trained on {known}"].items():
            theirs = 100 * model.score(centred[sets == name], labels[sets == name])
            assert ours == pytest.approx(theirs, abs=200.5 / (sets == name).sum())  # two tokens


def test_centring_and_tracking_recover_the_same_vowels_for_both_sexes(table):
    tokens = tokens_of(table)
    for name in "paper", "tracked", "speaker":
        means = (
            pd.DataFrame(tokens.features[name]).groupby([tokens.table["sex"], tokens.table["label"]]).mean()
        )
        np.testing.assert_allclose(means.loc["m"], means.loc["f"], atol=0.07)
        assert means.loc["m"].to_numpy().mean() == pytest.approx(0.41 / 0.69)
        assert means.loc["m"][1].idxmax() == "iy"


def test_an_outlier_is_counted_and_left_out(table):
    soundfile.write(
        "odd.wav", synthesize_vowels([1500, 2200, 3000, 3800, 4600], 60, 100, rate=16000, length=3200), 16000
    )
    table.loc[0, "file"] = "odd.wav"
    tokens = tokens_of(table)
    assert tokens.counts.loc["m"].tolist() == [4, 48, 0, 1, 47]
    assert {len(values) for values in tokens.features.values()} == {95}


def test_parts_are_used_only_if_they_share_no_speaker(table):
    honest = tokens_of(table.assign(Part=np.where(table["speaker"] < "s2", "TEST", "Train")))
    assert [test.sum() for test in held_out(honest)[0]] == [24]
    leaky = tokens_of(table.assign(part=["train", "test"] * 48))
    assert [leaky.table["speaker"][test].unique().size for test in held_out(leaky)[0]] == [1] * 8


def test_labels_that_the_audio_does_not_carry_score_at_chance(table):
    table["label"] = np.random.default_rng(0).permutation(table["label"])
    steps = reproduce_b(table, seeds=1).tables["table-steps"].grid()
    assert steps[["Gaussian", "CategoryART"]].max(axis=None) < 42


def test_without_sexes_table_1_is_left_out_with_the_reason(table, tmp_path):
    table = table.rename(columns={"sex": "group"})
    report = reproduce_b(table, tmp_path, seeds=1)
    assert "table-1" not in report.tables
    assert "Table 1 is left out" in (tmp_path / "paper-b.html").read_text(encoding="utf-8")
    assert reproduce_b(table, seeds=1, sex="group").tables["table-1"].grid().min(axis=None) > 80
    with pytest.raises(ValueError, match="no column 'kind'"):
        reproduce_b(table, sex="kind")
