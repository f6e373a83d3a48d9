import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

from classifiers import PNN
from lpcore.kernels.learn.kd_tree import sort_into_leaves
from lpcore.learn.examples import Examples
from lpcore.learn.pnn.spread import RUNGS, Neighbourhoods, score_ladder
from tests.twins import classifiers as twin
from tests.twins.classifiers import blobs


@pytest.mark.parametrize("features", [1, 2, 3, 8, 12, 41])
@pytest.mark.parametrize("spread", [1e-4, 0.03, 0.3, 1, 30])
def test_probabilities_equal_the_twins(features, spread):
    X, y = blobs(1500, features, 5)
    queries = np.vstack([blobs(150, features, 5, seed=1)[0], X[:20], 30 * X[:20]])
    ours = PNN(spread).fit(X, y).predict_proba(queries)
    assert_allclose(ours, twin.pnn(X, y, queries, spread), atol=1e-9, rtol=0)


def test_near_points_far_from_the_origin_do_not_cancel():
    X, y = blobs(400, 2)
    X[::2] += 1e6
    assert_allclose(
        PNN(0.5).fit(X, y).predict_proba(X + 0.1), twin.pnn(X, y, X + 0.1, 0.5), atol=1e-9, rtol=0
    )


def test_a_narrow_spread_in_hertz_does_not_underflow_to_a_tie():
    model = PNN(0.3).fit([[730, 1090], [270, 2290]], ["aa", "iy"])
    assert model.predict([[290, 2250]]) == ["iy"]
    assert_allclose(model.predict_proba([[290, 2250]]), [[0, 1]], atol=1e-12)


def test_skipping_stays_within_the_tolerance_whatever_rows_come_together():
    X, y = blobs(20000, 2)
    queries = blobs(600, 2, seed=1)[0]
    exact = PNN(0.2, tolerance=0).fit(X, y).predict_proba(queries)
    model = PNN(0.2, tolerance=1e-3).fit(X, y)
    rough = model.predict_proba(queries)
    assert 1e-12 < np.abs(rough - exact).max() < 1e-3
    assert_array_equal(np.vstack([model.predict_proba(queries[i : i + 1]) for i in range(40)]), rough[:40])


def test_memory_does_not_grow_with_patterns_times_queries():
    X, y = blobs(37626, 3, 13)
    model = PNN(0.1).fit(X, y)
    model.predict(X[:100])
    tracemalloc.start()
    model.predict_proba(X[:13788])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


def test_held_out_losses_equal_refitting_without_each_group():
    X, y = blobs(300)
    groups, counts = np.arange(300) % 5, np.random.default_rng(0).integers(1, 4, 300)
    expected = np.zeros((300, RUNGS))
    for rung in range(RUNGS):
        for out in (groups == group for group in range(5)):
            rest = np.flatnonzero(~out).repeat(counts[~out])
            right = twin.pnn(X[rest], y[rest], X[out], 2 ** (-rung / 2))[np.arange(60), y[out]]
            expected[out, rung] = -np.log(right + 1e-3 / 4)
    examples, near = Examples(X, y, 4, 1.0 * counts), Neighbourhoods(1.0 * groups, 0.0)
    ladder = score_ladder(examples, near, np.arange(300), np.array([[0.0] * 3, [1.0] * 3]))
    assert_allclose(ladder.losses, expected, atol=1e-5)


def test_near_copies_do_not_narrow_the_spread_if_they_are_grouped_or_neighbours():
    X, y = blobs(150)
    copies = np.repeat(X, 4, axis=0) + np.random.default_rng(0).normal(0, 0.01, (600, 3))
    honest, order = PNN().fit(X, y, np.arange(150)).spread_, np.random.default_rng(0).permutation(600)
    assert PNN().fit(copies[order], y.repeat(4)[order], order // 4).spread_ == pytest.approx(honest, rel=0.1)
    assert PNN().fit(copies, y.repeat(4)).spread_ > 0.8 * honest
    assert PNN().fit(copies[order], y.repeat(4)[order]).spread_ < honest / 2


@pytest.mark.parametrize(("rows", "features", "deviation"), [(400, 20, 2), (3000, 20, 2), (1500, 10, 1.6)])
def test_the_spread_is_not_far_behind_the_most_accurate_on_nested_classes(rows, features, deviation):
    rng = np.random.default_rng(0)  # Breiman's Ringnorm, and others like it
    y = rng.integers(2, size=rows + 2000)
    X = rng.normal(size=(len(y), features)) * np.where(y, 1, deviation)[:, None] + y[:, None] / features**0.5

    def accuracy(spread):
        return PNN(spread, scale=True).fit(X[:rows], y[:rows]).score(X[rows:], y[rows:])

    assert accuracy("auto") > max(map(accuracy, np.geomspace(0.05, 5, 12))) - 0.03


def test_sources_that_tell_nothing_of_each_other_are_still_learned_without_false_certainty():
    rng = np.random.default_rng(0)
    y, seen, centers = np.arange(1200) // 10 % 2, np.arange(1200) < 600, rng.normal(size=(120, 20))
    X, again = centers.repeat(10, axis=0) + rng.normal(0, 0.7, (2, 1200, 20))
    model = PNN().fit(X[seen], y[seen])
    best = max(PNN(spread).fit(X[seen], y[seen]).score(again[seen], y[seen]) for spread in (1, 2, 4))
    assert model.score(again[seen], y[seen]) > best - 0.03
    assert log_loss(y[~seen], model.predict_proba(X[~seen])) < 1


def test_one_far_outlier_does_not_spoil_the_spread():
    X, y = blobs(500, 1, 2, apart=5)
    X[0] = 1e5
    assert PNN().fit(X, y).score(X, y) > PNN(0.5).fit(X, y).score(X, y) - 0.02


@pytest.mark.parametrize("spread", ["auto", 0.7])
@pytest.mark.parametrize("grouped", [False, True])
def test_partial_fit_in_chunks_equals_fit(spread, grouped):
    X, y = blobs(300)
    order = np.argsort(-y, kind="stable")  # classes arrive one by one
    X, y, groups = X[order], y[order], np.arange(300)[::-1] // 7
    model = PNN(spread)
    for part in np.array_split(np.arange(300), 7):
        model.partial_fit(X[part], y[part], groups=groups[part] if grouped else None)
    whole = PNN(spread).fit(X, y, groups if grouped else None)
    assert_array_equal(model.predict_proba(X + 0.1), whole.predict_proba(X + 0.1))


def test_a_declared_class_without_rows_has_no_probability():
    X, y = blobs(100, classes=2)
    model = PNN().partial_fit(X, 2 * y, classes=[0, 1, 2, 3])
    assert_allclose(model.predict_proba(X)[:, [0, 2]].sum(axis=1), 1)


@pytest.mark.parametrize("count", [0, 1, 16, 17, 1000])
def test_leaves_of_points_on_a_line_are_in_order(count):
    original = np.random.default_rng(0).integers(0, 50, (count, 1)).astype(float)
    points, order = original.copy(), np.arange(count)
    sort_into_leaves(points, order, 16)
    assert_array_equal(points, original[order])
    assert_array_equal(np.sort(order), np.arange(count))
    assert all(points[:edge].max() <= points[edge:].min() for edge in range(16, count, 16))


def test_max_patterns_keeps_a_fair_sample_and_every_class(tmp_path):
    X, y = blobs(6000, 5, 4, 0, 2.0)
    queries, truth = blobs(500, 5, 4, 1, 2.0)
    X[0], y[0] = 40, 4
    model = PNN(max_patterns=300).fit(X, y, np.arange(6000) % 7)
    assert model.score(queries, truth) > PNN().fit(X, y).score(queries, truth) - 0.04
    assert model.predict(X[:1]) == 4
    model.save(tmp_path / "model.npz")
    assert (tmp_path / "model.npz").stat().st_size < X.nbytes / 5
    np.testing.assert_array_equal(PNN.load(tmp_path / "model.npz").predict(queries), model.predict(queries))
    with pytest.raises(ValueError, match="max_patterns"):
        model.partial_fit(X, y)
