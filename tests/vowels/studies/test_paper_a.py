import numpy as np
import pandas as pd
import pytest

import lpcore
from tests.vowels.studies.corpora import synthetic_corpus
from vowels import read_source, reproduce_a
from vowels.studies.paper_a.speech import recorded_speech, synthetic_speech


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a")
    return reproduce_a(folder=folder, seeds=5), folder


def test_each_vowel_has_37_training_and_18_test_tokens_that_all_differ():
    speech = synthetic_speech()
    counts = [np.bincount(speech.classes[rows]).tolist() for rows in speech.split(None)]
    assert counts == [[37] * 4, [18] * 4, [18] * 4]
    assert np.unique(speech.frames, axis=0).shape == (4 * 73, 240)


def test_the_cepstrum_is_robust_and_the_predictor_least_so(written):
    noisy = written[0].tables["table-08"].grid()
    assert (noisy.loc["cepstrum", :"20 dB"] == 100).all()
    assert noisy.loc["cepstrum", "0 dB"] == pytest.approx(82, abs=4)  # two standard errors of five runs
    assert noisy.mean(axis=1).idxmin() == "predictor"


def test_weights_chosen_on_the_test_set_bound_all_others(written):
    tables = written[0].tables
    flattered, *others = pd.concat(
        [tables[f"table-{name}"].grid() for name in ("11-searched", "11", "09")]
    ).mean(axis=1)
    assert flattered >= max(others) - 1e-3


def test_every_table_is_written_and_failures_are_owned_up_to(written):
    report, folder = written
    for number in range(1, 14):
        assert pd.read_csv(folder / f"paper-a-table-{number:02}.csv")["published"].notna().any()
    assert (folder / "paper-a-figure-2.png").exists()
    verdicts = {claim.name: claim.verdict for claim in report.claims}
    assert (verdicts["mlp"], verdicts["order"]) == ("holds", "does not hold")
    assert report.tables["table-02"].cells["reproduces"].mean() < 0.5
    assert report.tables["table-06"].cells["reproduces"].isna().all()


def test_recorded_speakers_are_in_one_part_only(tmp_path):
    source = read_source(synthetic_corpus(tmp_path, repeats=12))
    speech, speakers = recorded_speech(source, None), source.tokens["speaker"]
    splits = [speech.split(np.random.default_rng(seed)) for seed in range(3)]
    for split in splits:
        voices = [set(speakers[rows]) for rows in split]
        assert [*map(len, voices), len(set.union(*voices))] == [4, 2, 2, 8]
        assert np.bincount(speech.classes[split.train]).tolist() == [37] * 4
    assert len({tuple(split.test) for split in splits}) > 1


def test_recordings_with_a_rare_vowel_and_a_lost_file_give_one_result_on_any_threads(tmp_path):
    source = synthetic_corpus(tmp_path, speakers=4)
    table = pd.read_csv(source)
    table.loc[0, "label"], table.loc[1, "file"] = "$", "absent.wav"
    table.to_csv(source, index=False)
    reports = []
    for count in 1, 3:
        with lpcore.threads(count):
            reports.append(reproduce_a(source, seeds=2, init="nguyen-widrow"))
    assert "47 tokens of 5 vowels by 4 speakers, leaving out 1" in reports[0].method[1]
    assert "No cell is judged" in reports[0].summary
    assert reports[0].tables["table-09"].grid()["clean"].min() > 85
    for name, table in reports[0].tables.items():
        pd.testing.assert_frame_equal(table.cells, reports[1].tables[name].cells)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"seeds": 1}, "seeds"), ({"init": "zero"}, "init"), ({"tier": "phones"}, "tier= needs a source")],
)
def test_bad_options_name_the_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        reproduce_a(**options)
