"""Training beside scikit-learn and artlib, at TIMIT's size, at other shapes, and at ten times the size."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KernelDensity
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from bench.test_classifiers_core import (
    TEST,
    TRAIN,
    numpy_pnn,
    peak_megabytes,
    single,
    starts_alike,
    timit_sized,
)
from classifiers import MLP, PNN, RBF, CategoryART, Gaussian
from tests.twins.classifiers import blobs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def size(benchmark):
    """Rows: as given when timed, and else few."""
    return lambda rows: rows if benchmark.enabled else min(rows, 2000)


@pytest.fixture
def no_worse(benchmark, figure):
    """An `agree` for accuracies: ours is at most a point lower (five, on the few rows of an untimed run)."""

    def make(work):
        def agree(ours, theirs):
            figure(f"{work}: accuracy", f"{ours:.1%} against {theirs:.1%}")
            assert ours > theirs - (0.01 if benchmark.enabled else 0.05)

        return agree

    return make


def scoring(model, X, y, queries, truth):
    return lambda: np.mean(model.fit(X, y).predict(queries) == truth)


def clustered(train, test):
    """Classes of two skewed clusters each, which need curved boundaries."""
    X, y = make_classification(
        train + test, 12, n_informative=10, n_classes=13, class_sep=1.5, random_state=0
    )
    X /= X.std(axis=0)
    return X[:train], y[:train], X[train:], y[train:]


@pytest.mark.parametrize(
    ("shape", "units", "patience", "floor"), [("curved", 100, 10, 3.8), ("overlapping", 30, 3, 2)]
)
def test_mlp(race, size, no_worse, shape, units, patience, floor):
    # Both have the same units, float32 and early stopping. The rival's rate, batch and patience are the
    # quickest of four settings that keep its best accuracy; with its defaults it is far slower.
    sets = single(*(clustered(size(TRAIN), TEST) if shape == "curved" else timit_sized(12, size(TRAIN))))
    work = f"MLP fit and predict in float32, 26,338 × 12, {units} units, {shape} classes"
    tuned = {"learning_rate_init": 0.02, "batch_size": 1000, "n_iter_no_change": patience}
    rival = MLPClassifier((units,), early_stopping=True, random_state=0, **tuned)
    race(
        work,
        scoring(MLP(units, random_state=0, dtype=np.float32), *sets),
        {"scikit-learn MLPClassifier, tuned, with early stopping": (scoring(rival, *sets), 2, floor)},
        agree=no_worse(work),
    )


def test_rbf(race, figure, size, no_worse):
    sets, work = timit_sized(12, size(37_626), size(13_788)), "RBF fit and predict, 37,626 × 12"
    third = [part[: len(part) // 3] for part in sets]
    ours, ours_on_third = scoring(RBF(), *sets), scoring(RBF(), *third)()
    race(
        work,
        ours,
        {"scikit-learn SVC (a third of the rows, times 9)": (scoring(SVC(), *third), 10, 40)},
        agree=lambda _, theirs: no_worse("RBF and SVC on that third")(ours_on_third, theirs),
        scale=9,
    )
    peak = peak_megabytes(ours)
    figure(f"{work}: memory (limit 1 GB)", f"{peak:.0f} MB")
    assert peak < 1000


def test_rbf_on_few_rows(race, no_worse):
    sets, work = timit_sized(12, 1000, 1000), "RBF fit and predict, 1,000 × 12"
    race(
        work,
        scoring(RBF(), *sets),
        {"scikit-learn SVC": (scoring(SVC(), *sets), 2, 0.8)},
        agree=no_worse(work),
    )


class NumpyPNN(ClassifierMixin, BaseEstimator):
    def __init__(self, spread=1.0):
        self.spread = spread

    def fit(self, X, y):
        self.rows_, self.classes_ = (X, y), np.unique(y)
        return self

    def predict(self, X):
        return numpy_pnn(*self.rows_, X, self.spread).argmax(axis=1)


def test_pnn_spread(race, figure, size):
    X, y, queries, truth = timit_sized(12, size(TRAIN))
    split = [(np.arange(len(X) // 5, len(X)), np.arange(len(X) // 25))]
    search = GridSearchCV(NumpyPNN(), {"spread": np.geomspace(0.5, 4, 7)}, cv=split, refit=False)

    def agree(ours, theirs):
        scores = [PNN(spread).fit(X, y).score(queries, truth) for spread in (ours, theirs)]
        figure("PNN at our spread and at the grid's: accuracy", "{:.1%} against {:.1%}".format(*scores))
        assert scores[0] > scores[1] - 0.03

    race(
        "PNN choosing its spread, 26,338 × 12",
        lambda: PNN(scale=False).fit(X, y).spread_,
        {
            "GridSearchCV (7 spreads, 5 folds) over NumPy": (
                lambda: search.fit(X, y).best_params_["spread"],
                20,
                60,
            )
        },
        agree=agree,
        scale=25,  # the rival scores a fifth of one fold
    )


def test_pnn_on_onze(race, data, size):
    table = pd.read_csv(data / "onze" / "onze_vowels_full.csv.gz")
    X, y = table[["F1_50", "F2_50"]].to_numpy(float), pd.factorize(table["vowel"])[0]
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    rng = np.random.default_rng(0)
    train, queries = (
        rng.permutation(330_000)[: 10 * size(33_000)],
        rng.permutation(X[-83_000:])[: size(8300)],
    )
    X, y, part = X[train], y[train], queries[:500]
    model = PNN(scale=False).fit(X, y, table["speaker"].to_numpy()[train])
    bandwidth, counts = model.spread_ / np.sqrt(2 * np.log(2)), np.bincount(y)
    trees = [
        KernelDensity(bandwidth=bandwidth, rtol=model.tolerance).fit(X[y == c]) for c in range(len(counts))
    ]

    def kernel_density():
        return softmax(np.transpose([tree.score_samples(part) for tree in trees]) + np.log(counts), axis=1)

    race(
        f"PNN on onze, 330,000 × 8,300, spread {model.spread_:.2f}",
        lambda: model.predict_proba(queries),
        {
            "cache-blocked NumPy": (lambda: numpy_pnn(X, y, part, model.spread_), 10, 8),
            "scikit-learn KernelDensity": (kernel_density, 10, 60),
        },
        agree=starts_alike,
        scale=len(queries) / len(part),
    )


@pytest.mark.parametrize("stage", ["training", "prediction"])
@pytest.mark.parametrize(
    ("rows", "deviation", "floor"), [(TRAIN, 0.015, 2), (TRAIN, 0.045, 32), (4000, 0.2, 42)], ids=str
)
def test_art(race, size, stage, rows, deviation, floor):
    artlib = pytest.importorskip("artlib")
    rng = np.random.default_rng(1)
    centers, y = rng.uniform(0.1, 0.9, (13, 3)), rng.integers(13, size=size(rows))
    X, queries = (np.clip(rng.normal(centers[labels], deviation), 0, 1) for labels in (y, y[::3]))
    coded, coded_queries = (np.hstack([part, 1 - part]) for part in (X, queries))
    model = CategoryART(on_mismatch="track", epochs=1, bounds=(0, 1), shuffle=False).fit(X, y)

    def train():
        rival = artlib.FuzzyARTMAP(0.9, 1e-3, 0.1, backend="c++")
        return rival.fit(coded, y, match_tracking="MT+", epsilon=1e-10)

    def same_predictions(ours, theirs):
        assert_array_equal(ours.predict(queries), theirs.predict(coded_queries))

    work, name = (
        f"CategoryART {stage} with match tracking, {rows:,} × 3, {model.n_nodes_[0]:,} nodes",
        "artlib C++ FuzzyARTMAP",
    )
    if stage == "training":
        race(work, lambda: model.fit(X, y), {name: (train, 30, floor)}, agree=same_predictions)
    else:
        rival = train()
        rivals = {name: (lambda: rival.predict(coded_queries), 5, min(floor * 0.75, 7))}
        race(work, lambda: model.predict(queries), rivals, agree=assert_array_equal)


def test_art_growth(race, benchmark):
    few, many = (blobs(rows if benchmark.enabled else rows // 30, 7, 9, 0, 0.8) for rows in (30_000, 300_000))
    model = CategoryART(0.9, random_state=0)
    race(
        "CategoryART fit, 300,000 × 7, overlapping classes",
        lambda: model.fit(*many),
        {"a tenth of the rows, times 10": (lambda: model.fit(*few), 0.5, 0.5)},
        scale=10,
    )


@pytest.mark.parametrize("covariance", ["pooled", "class"])
@pytest.mark.parametrize(
    ("rows", "features", "classes"), [(500, 3, 10), (TRAIN, 12, 13), (TRAIN, 100, 50), (10 * TRAIN, 2, 2)]
)
def test_gaussian(race, size, covariance, rows, features, classes):
    X, y, queries, _ = timit_sized(
        features, max(size(rows), 150 * classes * (features > 50)), size(rows) // 3, classes
    )
    rivals = {"scikit-learn QDA": QuadraticDiscriminantAnalysis()}
    if covariance == "pooled":
        rivals = {f"scikit-learn LDA ({s})": LinearDiscriminantAnalysis(s) for s in ("svd", "lsqr")}
    race(
        f"Gaussian ({covariance}) fit and predict, {rows:,} × {features}, {classes} classes",
        lambda: Gaussian(covariance).fit(X, y).predict_proba(queries),
        {name: (lambda m=m: m.fit(X, y).predict_proba(queries), 2, 1.6) for name, m in rivals.items()},
        # Their divisor is the row count, and ours the degrees of freedom.
        agree=lambda ours, theirs: assert_allclose(
            ours, theirs, atol=max(2 * classes / len(X), 1e-3) * features**0.5
        ),
    )


@pytest.mark.parametrize(("features", "classes", "floor"), [(2, 2, 4), (100, 50, 1.1)])
def test_pnn_at_other_shapes(race, size, features, classes, floor):
    X, y, queries, _ = timit_sized(features, size(TRAIN), 1000, classes)
    spread = (features / 10) ** 0.5
    model = PNN(spread).fit(X, y)
    race(
        f"PNN probabilities, 26,338 × 1,000, {features} dimensions, {classes} classes",
        lambda: model.predict_proba(queries),
        {"cache-blocked NumPy": (lambda: numpy_pnn(X, y, queries, spread), 2, floor)},
        agree=starts_alike,
    )


@pytest.mark.parametrize(
    ("model", "features"),
    [(PNN(), 3), (RBF(), 12), (MLP(random_state=0), 12), (CategoryART(random_state=0), 3), (Gaussian(), 12)],
    ids=lambda value: type(value).__name__,
)
def test_ten_times_timit(clock, benchmark, size, model, features):
    X, y, queries, truth = timit_sized(features, size(10 * TRAIN), size(TEST))
    model.fit(X[:500], y[:500]).predict(queries[:99])
    work = f"{type(model).__name__} fit on 263,380 × {features} and predict"
    best = Gaussian().fit(X, y).score(queries, truth)  # the classes are normal, with one covariance
    # On so large a table CategoryART is one untuned network, which is three to four points behind.
    behind = 0.045 if isinstance(model, CategoryART) else 0.02
    assert clock(work, scoring(model, X, y, queries, truth), limit=10) > best - (
        behind if benchmark.enabled else 0.06
    )
