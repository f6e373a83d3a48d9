"""What holds for all five estimators."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_info, threadpool_limits

import lpcore
from classifiers import MLP, PNN, RBF, CategoryART, Gaussian
from lpcore.learn.holdout import folds
from tests.guarded import guarded
from tests.twins.classifiers import blobs

X, Y = blobs(240, apart=3)
QUERIES, TRUTH = blobs(100, seed=1, apart=3)


@pytest.mark.parametrize(
    "estimator", [PNN(30.0), PNN(2.0, scale=True), Gaussian(), Gaussian("class")], ids=repr
)
def test_scikit_learn_checks(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("estimator", [PNN(), RBF(), MLP(), CategoryART()], ids=repr)
def test_scikit_learn_checks_where_rows_are_held_out_or_shuffled(estimator):
    unlike = {"check_sample_weight_equivalence_on_dense_data": "repeated rows are held out and ordered apart"}
    check_estimator(estimator, on_skip=None, expected_failed_checks=unlike)


@pytest.mark.parametrize("factors", [(500, 1500, 1e-3), (1e-120, 1, 1e120)])
def test_defaults_work_in_any_units(model, factors):
    plain = clone(model).fit(X, Y).predict(QUERIES)
    assert np.mean(plain == TRUTH) > 0.85
    assert np.mean(model.fit((X + 50) * factors, Y).predict((QUERIES + 50) * factors) == plain) >= 0.98


@pytest.mark.parametrize(
    "names",
    [
        np.array(["@", "NA", "007", "ɛː"]),
        np.array(["{", "3:", "$", "a"], object),
        np.array([-5, 10**12, 3, 0]),
    ],
)
def test_labels_keep_their_type_and_order_the_columns(model, names):
    model.fit(X, names[Y])
    assert_array_equal(model.classes_, np.sort(names))
    assert model.predict(QUERIES).dtype == names.dtype
    assert np.mean(model.classes_[model.predict_proba(QUERIES).argmax(axis=1)] == names[TRUTH]) > 0.85


@pytest.mark.parametrize("dtype", ["category", "string", "Int64"])
def test_labels_and_groups_from_a_table(dtype):
    labels, groups = pd.Series(Y).astype(dtype), pd.Series(np.arange(240) // 10).astype(dtype)
    predicted = PNN().fit(X, labels, groups.where(np.arange(240) > 20)).predict(X)
    assert np.mean(predicted == labels) > 0.85


@pytest.mark.parametrize("estimator", [PNN(), RBF(), MLP(random_state=0)], ids=repr)
def test_classes_that_lie_in_one_group_do_not_spoil_the_held_out_choice(estimator):
    for groups in (Y, np.where(Y == 0, -1, np.arange(240) % 6), np.zeros(240)):
        probabilities = estimator.fit(X, Y, groups).predict_proba(QUERIES)
        assert probabilities[np.arange(100), TRUTH].mean() > 0.8
    means = [X[c == Y].mean(axis=0) for c in range(4)]
    assert estimator.fit(means, np.arange(4)).score(QUERIES, TRUTH) > 0.8


@pytest.mark.parametrize(
    "estimator", [PNN(), RBF(), MLP(random_state=0), CategoryART(random_state=0)], ids=repr
)
@pytest.mark.parametrize("code", [99, -1e5])
def test_one_wild_cell_does_not_flatten_its_feature(estimator, code):
    rows = X.copy()
    rows[[7, 8, 9], [0, 1, 2]] = code
    assert estimator.fit(rows, Y).score(QUERIES, TRUTH) >= estimator.fit(X, Y).score(QUERIES, TRUTH) - 0.03


DEFAULTS = [PNN(), RBF(), MLP(random_state=0), CategoryART(random_state=0), Gaussian()]


@pytest.mark.parametrize("estimator", DEFAULTS, ids=repr)
def test_the_order_of_the_rows_does_not_matter(estimator):
    rng = np.random.default_rng(0)
    labels, centers = np.arange(10_000) % 10, rng.normal(0, 30, (10, 2))
    rows, queries = (centers[labels] + rng.normal(size=(10_000, 2)) for _ in range(2))
    for order in (np.arange(10_000), np.argsort(labels), np.argsort(rows[:, 0])):
        assert estimator.fit(rows[order], labels[order]).score(queries[:1000], labels[:1000]) > 0.98


@pytest.mark.parametrize("estimator", [PNN(), RBF(), CategoryART(random_state=0)], ids=repr)
def test_a_table_sorted_by_a_feature_keeps_its_fine_pattern(estimator):
    rows, queries = np.random.default_rng(0).uniform(0, 4, (2, 800, 2))
    rows = rows[np.argsort(rows[:, 0])]
    squares, truth = (part.astype(int).sum(axis=1) % 2 for part in (rows, queries))
    assert estimator.fit(rows, squares).score(queries, truth) > 0.87


@pytest.mark.parametrize("estimator", [PNN(), RBF(), CategoryART(random_state=0)], ids=repr)
def test_spirals_that_are_written_from_end_to_end_are_learned(estimator):
    angles, y = np.tile(np.linspace(np.pi, 7 * np.pi, 150), 2), np.repeat([-1, 1], 150)
    curves = np.column_stack([np.cos(angles), np.sin(angles)]) * (angles * y)[:, None]
    rows, queries = curves + np.random.default_rng(0).normal(0, 0.3, (2, 300, 2))
    assert estimator.fit(rows, y).score(queries, y) > 0.95


@pytest.mark.parametrize("estimator", DEFAULTS, ids=repr)
def test_remote_classes_that_lie_close_behind_each_other_stay_apart(estimator):
    def table(rare, seed):
        rows, labels = blobs(1000, seed=seed, apart=3)
        remote = np.random.default_rng(seed).normal(size=(2 * rare, 3)) + np.repeat(
            [[60], [65]], rare, axis=0
        )
        return np.vstack([rows, remote]), np.append(labels, np.repeat([4, 5], rare))

    queries, truth = table(50, 1)
    assert estimator.fit(*table(8, 0)).score(queries[1000:], truth[1000:]) > 0.95


@pytest.mark.parametrize("estimator", DEFAULTS, ids=repr)
@pytest.mark.parametrize(("rows", "rare", "far"), [(2000, 10, 30), (25_000, 8, 30), (3000, 20, 1000)])
def test_rare_and_remote_classes_stay_apart_and_harm_no_other(estimator, rows, rare, far):
    def table(rows, rare, seed):
        bulk, labels = blobs(rows, seed=seed, apart=3)
        remote = np.random.default_rng(seed).normal(size=(2 * rare, 3))
        remote[:, 0] += np.repeat([far, 1.5 * far], rare)
        return np.vstack([bulk, remote]), np.append(labels, np.repeat([4, 5], rare))

    queries, truth = table(500, 50, 1)
    right = estimator.fit(*table(rows, rare, 0)).predict(queries) == truth
    assert right[500:].mean() > 0.95
    assert right[:500].mean() > Gaussian().fit(X, Y).score(queries[:500], truth[:500]) - 0.03


@pytest.mark.parametrize(("factor", "message"), [(1e-170, "too small"), (1e170, "too large")])
def test_gaussian_refuses_features_whose_squares_do_not_fit(factor, message):
    with pytest.raises(ValueError, match=message):
        Gaussian().fit(X * factor, Y)


def test_a_constant_column_and_a_class_with_one_token(model):
    rows = np.column_stack([np.vstack([X, [12, 12, 12]]), np.full(241, 0.1)])
    model.fit(rows, np.append(Y, 9))
    probabilities = model.predict_proba(np.column_stack([QUERIES, np.full(100, 7.0)]))
    assert_allclose(probabilities.sum(axis=1), 1)
    assert np.mean(probabilities.argmax(axis=1) == TRUTH) > 0.85


@pytest.mark.parametrize("rows", [1, 2, 3, 5, 15, 16, 17, 33, 63, 64, 65])
def test_tiny_and_awkward_training_sets(model, rows):
    for features in (1, 9):
        data, labels = blobs(rows, features, min(rows, 3))
        for table in (data, np.zeros_like(data)):
            assert_allclose(model.fit(table, labels).predict_proba(data).sum(axis=1), 1)


def test_a_batch_equals_its_rows_in_any_layout(model):
    queries = QUERIES.astype(np.float32)
    whole = model.fit(X, Y).predict_proba(queries.astype(float))
    for count in (0, 1, 3, 4, 5, 15, 16, 17, 31, 32, 33):
        assert_array_equal(model.predict_proba(queries[40 : 40 + count]), whole[40 : 40 + count])
    for variant in (queries.astype(">f8"), np.asfortranarray(queries), queries.tolist()):
        assert_array_equal(model.predict_proba(variant), whole)
    assert_array_equal(model.predict_proba(queries[::-2]), whole[::-2])


def test_far_rows_get_probabilities(model):
    probabilities = model.fit(X, Y).predict_proba(
        np.array([[1e3, 0, 0], [0, -1e30, 0], [1e308, -1e308, 1e308]])
    )
    assert_allclose(probabilities.sum(axis=1), 1)


def test_the_model_does_not_keep_the_callers_array(model):
    rows = X.copy()
    before = model.fit(rows, Y).predict_proba(QUERIES)
    rows[:] = 0
    assert_array_equal(model.predict_proba(QUERIES), before)


def test_results_do_not_depend_on_threads(model):
    rows, labels = blobs(9000)

    def result(count):
        with lpcore.threads(count):
            return clone(model).fit(rows, labels).predict_proba(rows)

    with threadpool_limits(2):
        before = threadpool_info()
        with ThreadPoolExecutor(2) as pool:
            assert_array_equal(*pool.map(result, (1, 3)))
        assert threadpool_info() == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
@pytest.mark.parametrize("at_end", [False, True])
def test_rows_that_touch_an_unreadable_page(model, at_end):
    rows, labels = guarded(X[:37], at_end=at_end), guarded(Y[:37], at_end=at_end)
    expected = clone(model).fit(X[:37], Y[:37]).predict_proba(X[:37])
    assert_array_equal(model.fit(rows, labels).predict_proba(rows), expected)


def test_a_failed_fit_never_mixes_two_models(model):
    model.fit(X, Y)
    with pytest.raises(ValueError, match="continuous"):
        model.fit(np.ones((240, 50)), X[:, 0])
    with pytest.raises(NotFittedError):
        model.predict(np.ones((3, 50)))


def test_columns_are_checked_by_name(model):
    table = pd.DataFrame(X, columns=["F1", "F2", "F3"])
    with pytest.raises(ValueError, match="same order"):
        model.fit(table, Y).predict(table[["F2", "F1", "F3"]])


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (PNN(spread=0), "spread must be positive"),
        (PNN(spread="wide"), "spread must be 'auto' or"),
        (PNN(spread=1e-200), "spread is too small"),
        (PNN(scale="yes"), "scale must be"),
        (PNN(tolerance=-1), "tolerance must be at least 0"),
        (RBF(spread=np.nan), "spread must be a finite number"),
        (RBF(goal=-1), "goal must be at least 0"),
        (RBF(max_units=0), "max_units must be at least 1"),
        (MLP(hidden=0), "hidden must be at least 1"),
        (MLP(hidden=10**9), "hidden must be at most"),
        (MLP(hidden=(10**4, 10**4)), "number of weights must be at most"),
        (MLP(solver="sgd"), "solver must be one of"),
        (CategoryART(vigilance=1.1), "vigilance must be at most 1"),
        (CategoryART(on_mismatch="ignore"), "on_mismatch must be one of"),
        (CategoryART(bounds=(1, 0)), "low below high"),
        (CategoryART(bounds=([0, 0], [1, 1])), "one for each feature"),
        (CategoryART(n_networks=10**9), "n_networks must be at most"),
        (CategoryART(bounds=(100, 200)), "wholly outside its bounds"),
        (CategoryART(shuffle="no"), "shuffle must be True or False"),
        (Gaussian(priors={0: 1}), "priors must hold real numbers"),
        (Gaussian("full"), "covariance must be one of"),
        (Gaussian(priors=[0.5, 0.5]), "each of the 4 classes"),
        (Gaussian(priors=[1, 1, 1, -1]), "not negative"),
    ],
    ids=repr,
)
def test_bad_arguments_name_their_cause(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, Y)


def test_bad_labels_and_groups_name_their_cause():
    for labels in (["a", None, "b"], ["a", np.nan, "b"], pd.Series(["a", None, "b"], dtype="string")):
        with pytest.raises(ValueError, match="none missing"):
            PNN().fit(X[:3], labels)
    assert PNN().fit(X[:2], np.array(["a", "b"], "T")).classes_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="limit is 4,096"):
        PNN().fit(np.zeros((5000, 1)), np.arange(5000))
    with pytest.raises(ValueError, match="all text or all numbers"):
        Gaussian().fit(X, Y).partial_fit(X, Y.astype(str))
    with pytest.raises(ValueError, match="not in classes"):
        Gaussian().partial_fit(X, Y, classes=[0, 1])
    for estimator in (PNN(), RBF(), MLP()):
        with pytest.raises(ValueError, match="each of the 240 rows"):
            estimator.fit(X, Y, groups=[1, 2])


@pytest.mark.parametrize("sizes", [[10] * 12, [1, 200], [100, 1, 1, 1], [3, 3, 3]])
def test_folds_keep_groups_whole(sizes):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    for seed in range(10):
        fold = folds(np.zeros(len(groups), int), 4, groups, rng=np.random.default_rng(seed))
        assert set(fold) == set(range(fold.max() + 1))
        assert fold.max() >= 1
        assert all(len(set(fold[groups == name])) == 1 for name in set(groups))


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_stops_calls_that_would_take_minutes():
    script = """if True:
        import numpy as np, lpcore
        from classifiers import *
        X = np.random.default_rng(0).normal(size=(300_000, 16))
        y = np.arange(len(X)) % 5
        jobs = [
            lambda n: PNN(1.0).fit(X[:n], y[:n]).predict(X[:n]),
            lambda n: RBF(3.0, goal=1e-9, max_units=2000).fit(X[:n], y[:n]),
            lambda n: MLP(2000, early_stopping=False).fit(X[:n], y[:n]),
            lambda n: MLP(2000, solver="gdx").fit(X[:n], y[:n]),
            lambda n: CategoryART(0.99, n_networks=2).fit(X[:n], y[:n]),
        ]
        for job in jobs:
            job(5)
            try:
                print("started", flush=True)
                with lpcore.threads(2):
                    job(len(X))
            except KeyboardInterrupt:
                print("stopped", flush=True)
    """
    with subprocess.Popen(
        [sys.executable, "-c", script],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as child:
        try:
            for _ in range(5):
                assert child.stdout.readline() == "started\n"
                time.sleep(0.5)
                child.send_signal(signal.SIGINT)
                sent = time.monotonic()
                assert child.stdout.readline() == "stopped\n"
                assert time.monotonic() - sent < 60  # far below the jobs' length, even on a busy machine
            assert child.wait(60) == 0
        finally:
            child.kill()
