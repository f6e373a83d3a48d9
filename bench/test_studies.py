"""Each paper's whole study, report included, and paper B's recipe beside Praat and scikit-learn."""

import numpy as np
import pytest
import soundfile
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from tests.vowels.studies.corpora import synthetic_corpus, timit_tree
from vowels import read_source, reproduce_a, reproduce_b

LIMIT = 30


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("warm")
    source = synthetic_corpus(folder)
    reproduce_a(source, seeds=2)
    reproduce_b(source, folder, seeds=1)


@pytest.mark.parametrize(("paper", "corpus"), [("A", None), ("A", "hillenbrand"), ("B", "timit_sample")])
def test_study(clock, benchmark, compiled, request, tmp_path, paper, corpus):
    source = corpus and request.getfixturevalue("data") / corpus
    study, seeds = {"A": reproduce_a, "B": reproduce_b}[paper], None if benchmark.enabled else 2
    work = f"Paper {paper} on {corpus or 'synthetic vowels'}, two threads"
    clock(work, lambda: study(source, tmp_path, seeds=seeds), limit=LIMIT, threads=2)
    assert (tmp_path / f"paper-{paper.lower()}.html").exists()


def test_paper_b_at_full_size(clock, benchmark, compiled, data, tmp_path):
    speakers = (462, 168) if benchmark.enabled else (12, 4)
    tree = timit_tree(data / "timit_sample", tmp_path / "TIMIT", *speakers)
    report = clock(
        "Paper B on 6,300 files (the sample, repeated), two threads",
        lambda: reproduce_b(tree, tmp_path / "report"),
        limit=LIMIT,
        threads=2,
    )
    assert report.tables["table-tokens"].grid()["speakers"].sum() == sum(speakers)


def test_paper_b_recipe_equals_praat_with_scikit_learn(benchmark, figure, data):
    parselmouth = pytest.importorskip("parselmouth")
    call, source = parselmouth.praat.call, read_source(data / "timit_sample")
    tokens = source.tokens

    logs = np.empty((len(tokens), 3))
    for (file, sex), own in tokens.groupby(["file", "sex"]):
        sound = parselmouth.Sound(*soundfile.read(source.root / file)).resample(
            10_000 if sex == "m" else 11_000
        )
        track = call(call(sound, "To LPC (autocorrelation)", 10, 0.025, 0.005, 50), "To Formant")
        middles = (own["start"] + own["end"]) / 2
        logs[own.index] = np.log10([[track.get_value_at_time(k, t) for k in (1, 2, 3)] for t in middles])
    for rows in tokens.groupby("sex").indices.values():
        logs[rows] -= logs[rows].mean(axis=0)
    labels, speakers = (tokens[name].to_numpy(str) for name in ("label", "speaker"))
    predicted = cross_val_predict(
        LinearDiscriminantAnalysis(), logs, labels, groups=speakers, cv=LeaveOneGroupOut()
    )
    theirs = 100 * np.mean(predicted == labels)

    report = benchmark.pedantic(lambda: reproduce_b(source, seeds=1), rounds=1)
    ours = report.tables["table-steps"].grid()["Gaussian"].iloc[0]
    figure(
        "Paper B's recipe on timit_sample, one speaker out",
        f"{ours:.1f}% (Praat with scikit-learn: {theirs:.1f}%)",
        table="accuracy",
    )
    assert ours == pytest.approx(theirs, abs=0.5)
