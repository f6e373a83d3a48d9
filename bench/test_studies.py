"""Each paper's whole study, report included, and paper B's recipe beside Praat and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from tests.vowels.studies.corpora import synthetic_corpus, timit_tree
from vowels import read_source, reproduce_a, reproduce_b

# The manual's rows, and where each stands in paper A's report.
PAPER_A_ROWS = {
    **{
        f"MLP, {name}": ("table-08", name)
        for name in ("predictor", "reflection", "log area ratio", "cepstrum")
    },
    "RBF, cepstrum": ("table-09", "RBF"),
    "PNN, cepstrum": ("table-09", "PNN"),
    "Equal weights": ("table-10", "equal weights"),
    "Weights searched on the test set": ("table-11-searched", "rank 1, chosen on the test set"),
    "Weights searched on held-out data": ("table-11-searched", "rank 1, chosen on held-out data"),
    "Majority vote": ("table-12", "vote"),
    "One weak network": ("table-weak", "one weak network"),
    "Weighted vote of 25 weak networks": ("table-weak", "weighted vote"),
}


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("warm")
    source = synthetic_corpus(folder)
    reproduce_a(source, seeds=2)
    reproduce_b(source, folder, seeds=1)


@pytest.fixture
def study(clock, benchmark, compiled, tmp_path):
    """Times one study with its default number of runs, which an untimed check cuts to two."""

    def run(work, reproduce, source, limit):
        seeds = None if benchmark.enabled else 2
        report = clock(
            f"{work}, two threads", lambda: reproduce(source, tmp_path, seeds=seeds), limit=limit, threads=2
        )
        assert (tmp_path / f"{report.name}.html").exists()
        return report

    return run


def shown(mean, published=np.nan):
    """A mean, with the paper's value in brackets."""
    if np.isnan(mean):
        return ""
    return f"{mean:.1f}" if np.isnan(published) else f"{mean:.1f} ({published:.1f})"


def verdicts(report):
    rows = [(claim.statement, claim.verdict, claim.evidence) for claim in report.claims]
    return ["Claim", "Verdict", "Evidence"], rows


def in_noise(report, conditions, with_paper):
    rows = []
    for title, (name, row) in PAPER_A_ROWS.items():
        means, paper = (report.tables[name].grid(value).loc[row] for value in ("mean", "published"))
        rows.append([title, *(shown(means[c], paper[c] if with_paper else np.nan) for c in conditions)])
    return ["", *conditions], rows


def claims_of(report):
    return {claim.name: claim for claim in report.claims}


def starting_weights(init, report):
    cells = pd.concat([table.cells for table in report.tables.values()]).dropna(subset="reproduces")
    counts = [
        f"{each['reproduces'].sum()} of {len(each)}" for each in (cells, cells[cells["published"] < 100])
    ]
    gain = claims_of(report)["fusion-gain"].evidence.rpartition(": ")[2].removesuffix(" points.")
    return [f"`{init}`", *counts, shown(report.tables["table-09"].grid().loc["MLP", "0 dB"]), gain]


def test_paper_a(study, benchmark, doc_table):
    report = study("Paper A on synthetic vowels", reproduce_a, None, limit=10)
    doc_table("paper-a-synthetic", *in_noise(report, ["20 dB", "10 dB", "5 dB", "0 dB"], with_paper=True))
    doc_table("paper-a-synthetic-claims", *verdicts(report))
    other = reproduce_a(init="nguyen-widrow", seeds=None if benchmark.enabled else 2)
    header = [
        "`--init`",
        "Cells that reproduce",
        "Of those below 100%",
        "MLP at 0 dB",
        "Fusion's gain in noise",
    ]
    doc_table(
        "paper-a-starts",
        header,
        [starting_weights("uniform", report), starting_weights("nguyen-widrow", other)],
    )
    assert claims_of(report)["mlp"].verdict == "holds"


def test_paper_a_on_recordings(study, doc_table, data):
    report = study("Paper A on hillenbrand", reproduce_a, data / "hillenbrand", limit=15)
    doc_table("paper-a-recorded", *in_noise(report, ["clean", "20 dB", "10 dB", "0 dB"], with_paper=False))
    doc_table("paper-a-recorded-claims", *verdicts(report))
    noisy = report.tables["table-08"].grid()["10 dB"]
    assert noisy["cepstrum"] > noisy.drop("cepstrum").max() + 8


@pytest.fixture(scope="module")
def made():
    """Reports by source, which spare a later test its own run."""
    return {}


def test_paper_b(study, doc_table, data, made):
    report = made["timit_sample"] = study(
        "Paper B on timit_sample", reproduce_b, data / "timit_sample", limit=12
    )
    means, paper = (report.tables["table-1"].grid(value) for value in ("mean", "published"))
    rows = [[name, *map(shown, means.loc[name], paper.loc[name])] for name in means.index]
    doc_table("paper-b-sets", ["", *means.columns], rows)
    steps = report.tables["table-steps"].grid()[["Gaussian", "CategoryART"]]
    doc_table(
        "paper-b-steps", ["", *steps.columns], [[name, *map(shown, row)] for name, row in steps.iterrows()]
    )
    doc_table("paper-b-claims", *verdicts(report))
    assert report.tables["table-1"].cells["reproduces"].sum() >= 13


def test_paper_b_at_full_size(clock, benchmark, compiled, data, tmp_path):
    speakers = (462, 168) if benchmark.enabled else (12, 4)
    tree = timit_tree(data / "timit_sample", tmp_path / "TIMIT", *speakers)
    report = clock(
        "Paper B on 6,300 files (the sample, repeated), two threads",
        lambda: reproduce_b(tree, tmp_path / "report"),
        limit=25,
        threads=2,
    )
    assert report.tables["table-tokens"].grid()["speakers"].sum() == sum(speakers)


def test_paper_b_recipe_equals_praat_with_scikit_learn(benchmark, figure, data, made):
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

    report = benchmark.pedantic(lambda: made.get("timit_sample") or reproduce_b(source, seeds=1), rounds=1)
    ours = report.tables["table-steps"].grid()["Gaussian"].iloc[0]
    figure(
        "Paper B's recipe on timit_sample, one speaker out",
        f"{ours:.1f}% (Praat with scikit-learn: {theirs:.1f}%)",
    )
    assert ours == pytest.approx(theirs, abs=0.25)
