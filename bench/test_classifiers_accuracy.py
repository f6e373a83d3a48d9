"""The tables of docs/classifiers.md: the defaults on two classic sets of vowels, and from clips."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from classifiers import MLP, PNN, RBF, CategoryART, Gaussian, LPFeatures
from tests.twins import hillenbrand


def test_deterding(benchmark, data, doc_table):
    tables = [pd.read_csv(data / "deterding" / f"vowel_{part}.csv") for part in ("train", "test")]
    train, test = [(table.filter(like="x.").to_numpy(), table["y"].to_numpy()) for table in tables]
    published = [
        (Gaussian(), "205 (Hastie, Tibshirani & Friedman's LDA error of 0.56)"),
        (Gaussian("class"), "218 (their QDA error of 0.53)"),
        *((MLP(units), count) for units, count in ((11, 203), (22, 206), (88, 234))),
        (MLP(), ""),
        (RBF(max_units=88), 220),
        (RBF(), "247 with 528 units"),
        (PNN(), "252 with 528 Gaussian nodes"),
        (PNN(0.001), "260, the nearest neighbour"),
        (CategoryART(), ""),
    ]

    def right(model):
        return int((model.fit(*train, groups=np.arange(528) // 66).predict(test[0]) == test[1]).sum())

    def cell(model):
        if "random_state" not in model.get_params():
            return right(model)
        counts = [right(model.set_params(random_state=seed)) for seed in range(10)]
        return f"{np.mean(counts):.0f} ({min(counts)}–{max(counts)})"

    rows = benchmark.pedantic(
        lambda: [[f"`{model}`", cell(model), theirs] for model, theirs in published], rounds=1
    )
    doc_table("classifiers-deterding", ["Classifier", "lpcore", "Published"], rows)
    assert [row[1] for row in rows[:2]] == [205, 218]


def test_defaults(benchmark, data, doc_table):
    table, words = pd.read_csv(data / "peterson_barney" / "peterson_barney1952.csv"), hillenbrand.load(data)
    clips = [signal[start:stop] for signal, (start, stop) in zip(words.signals, words.spans, strict=True)]
    sets = [
        (table[["F0", "F1", "F2", "F3"]].to_numpy(float), table["Vowel"], table["Speaker"]),
        (LPFeatures(hillenbrand.RATE).transform(clips), words.table["label"], words.table["speaker"]),
    ]
    ours = Gaussian(), MLP(random_state=0), RBF(), PNN(), CategoryART(random_state=0)
    models = {f"`{type(model).__name__}()`": model for model in ours} | {
        "scikit-learn's `SVC()`": SVC(),
        "The same, standardised": make_pipeline(StandardScaler(), SVC()),
    }

    def accuracies(model):
        return [cross_val_score(model, X, y, groups=g, cv=GroupKFold(5)).mean() for X, y, g in sets]

    scores = benchmark.pedantic(lambda: np.array([accuracies(model) for model in models.values()]), rounds=1)
    rows = [[name, *(f"{score:.1%}" for score in own)] for name, own in zip(models, scores, strict=True)]
    doc_table("classifiers-defaults", ["Classifier", "Peterson & Barney", "Hillenbrand's clips"], rows)
    assert (scores[1:5, 0] > scores[5:, 0].max() - 0.035).all()  # all but the linear one
    assert scores[0, 1] > 0.85
