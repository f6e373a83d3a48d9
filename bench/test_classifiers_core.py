"""The classifiers' kernels on seeded input of TIMIT's size, beside NumPy and scikit-learn."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import rbf_kernel

import lpcore
from classifiers import MLP, PNN, RBF, CategoryART
from tests.twins.classifiers import blobs

TRAIN, TEST, CLASSES = 26_338, 9_047, 13


def timit_sized(features, train=TRAIN, test=TEST, classes=CLASSES):
    """Training and test rows whose classes overlap about as much as TIMIT's vowels do."""
    apart = (4.5 / features) ** 0.5
    return *blobs(train, features, classes, 0, apart), *blobs(test, features, classes, 1, apart)


def single(*arrays):
    return [array.astype(np.float32) if array.dtype.kind == "f" else array for array in arrays]


def numpy_pnn(X, y, queries, spread):
    """One matrix product, one exp2 and one sum for each block that fits the cache, in the precision of X."""
    X, queries = X / float(spread), queries / float(spread)
    left = np.column_stack([queries, -(queries**2).sum(axis=1), np.ones_like(queries[:, 0])])
    sums, ones = np.zeros((len(queries), y.max() + 1), X.dtype), np.ones(1024, X.dtype)
    step = (512 if X.shape[1] > 32 else 256) // X.itemsize * 2
    for c in range(sums.shape[1]):
        rows = X[y == c]
        right = np.vstack([2 * rows.T, np.ones_like(rows[:, 0]), -(rows**2).sum(axis=1)])
        for start in range(0, len(rows), 1024):
            part = right[:, start : start + 1024].copy()
            for first in range(0, len(queries), step):
                block = left[first : first + step] @ part
                sums[first : first + step, c] += np.exp2(block, out=block) @ ones[: block.shape[1]]
    return sums / sums.sum(axis=1, keepdims=True)


def kernel_product(queries, centers, spread, weights):
    """scikit-learn's rbf_kernel times a matrix, in blocks, which is its fastest form."""
    step, gamma = max(64, 2**19 // len(centers)), np.log(2) / spread**2
    return np.vstack(
        [rbf_kernel(queries[i : i + step], centers, gamma) @ weights for i in range(0, len(queries), step)]
    )


def starts_alike(ours, theirs):
    assert_allclose(ours[: len(theirs)], theirs, atol=1e-9, rtol=0)


def peak_megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


@pytest.mark.parametrize("features", [3, 12])
def test_pnn_probabilities(race, figure, features):
    X, y, queries, _ = timit_sized(features)
    model, part, targets = PNN(1.0).fit(X, y), queries[: TEST // 16], np.eye(CLASSES)[y]

    def scikit_learn():
        sums = kernel_product(part, X, 1.0, targets)
        return sums / sums.sum(axis=1, keepdims=True)

    race(
        f"PNN probabilities, 26,338 × 9,047, {features} dimensions",
        lambda: model.predict_proba(queries),
        {
            "scikit-learn rbf_kernel": (scikit_learn, 8, 6),
            "cache-blocked NumPy": (lambda: numpy_pnn(X, y, part, 1.0), 2.5, 2),
        },
        agree=starts_alike,
        scale=TEST / len(part),
    )
    peak = peak_megabytes(lambda: model.predict_proba(queries))
    figure(f"PNN probabilities, {features} dimensions: extra memory (limit 100 MB)", f"{peak:.1f} MB")
    assert peak < 100


def test_rbf_prediction(race):
    X, y, queries, _ = timit_sized(12)
    model = RBF(3.0, goal=0, max_units=300).fit(X, y)
    assert model.n_units_ == 300

    def scikit_learn():
        return kernel_product(queries, model.centers_, 3.0, model.coef_.T) + model.intercept_

    race(
        "RBF prediction, 9,047 × 12, 300 units",
        lambda: model.outputs(queries),
        {"scikit-learn rbf_kernel and a product": (scikit_learn, 5, 3.2)},
        agree=starts_alike,
    )


def test_art_winner_search(race):
    X, y, queries, _ = timit_sized(3)
    model = CategoryART(random_state=0).fit(X, y)
    (weights,), (labels,), (low, high) = model.weights_, model.node_labels_, model.bounds_

    def numpy():
        unit = np.clip((queries - low) / (high - low), 0, 1)
        coded, columns, norms = np.hstack([unit, 1 - unit]), weights.T.copy(), 1e-3 + weights.sum(axis=1)
        winners = [
            (sum(np.minimum(part[:, k, None], columns[k]) for k in range(6)) / norms).argmax(axis=1)
            for part in np.array_split(coded, TEST // 64)
        ]
        return labels[np.concatenate(winners)]

    race(
        f"ART winner search, 9,047 × 3, {len(weights)} nodes",
        lambda: model.predict(queries),
        {"cache-blocked NumPy": (numpy, 5, 7)},
        agree=assert_array_equal,
    )


def _predicting(model, train, test):
    def prepare(X, y):
        model.fit(X[:train], y[:train])
        return lambda: model.predict_proba(X[:test])

    return prepare


def _fitting(model, train, features=12):
    return lambda X, y: lambda: model.fit(X[:train, :features], y[:train]).predict_proba(X[:99, :features])


SPLITTABLE = {
    "PNN probabilities": _predicting(PNN(1.0), TRAIN, TEST // 2),
    "PNN choosing its spread": _fitting(PNN(), TRAIN),
    "RBF prediction": _predicting(RBF(3.0, goal=0, max_units=300), 2000, 10 * TRAIN),
    "RBF output layer": _fitting(RBF(3.0, max_units=300, ridge=0.1, selection="random"), 3 * TRAIN),
    "MLP prediction": _predicting(MLP(200, max_epochs=1), 2000, 10 * TRAIN),
    "MLP by gdx": _fitting(MLP(30, solver="gdx", max_epochs=4, random_state=0), 10 * TRAIN),
    "CategoryART prediction": _predicting(CategoryART(0.9, epochs=1), 5000, 2 * TRAIN),
    "CategoryART, 4 voting networks": _fitting(
        CategoryART(0.9, epochs=8, n_networks=4, random_state=0), TRAIN, 3
    ),
}


@pytest.mark.parametrize("work", SPLITTABLE)
def test_two_threads(race, benchmark, work):
    if lpcore.parallel.thread_count() < 2:
        pytest.skip("needs two cores")
    job = SPLITTABLE[work](*blobs(10 * TRAIN if benchmark.enabled else 2000, 12, CLASSES, apart=0.6))

    def alone():
        with lpcore.threads(1):
            return job()

    race(f"{work}, two threads", job, {"one thread": (alone, 1.7, 1.1)}, agree=assert_array_equal, threads=2)
