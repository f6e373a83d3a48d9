import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.svm import SVC

from classifiers import CategoryART, Gaussian
from lpcore.learn.art import training
from tests.twins import classifiers as twin
from tests.twins.classifiers import blobs

RULES = ["count", "skip", "relabel", "track"]


def unit_blobs(*shape, **options):
    X, y = blobs(*shape, **options)
    return np.clip(X / 8 + 0.5, 0, 1), y


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    ("features", "vigilance", "rate", "digits"),
    [
        (1, 0.9, 0.1, 16),
        (3, 0.9, 0.1, 16),
        (3, 0.9, 1, 1),
        (10, 0.9, 1, 1),
        (2, 0, 0.5, 2),
        (200, 0.87, 0.1, 16),
    ],
    ids=["one", "paper", "ties", "exact-matches", "no-vigilance", "wide"],
)
def test_weights_and_winners_equal_the_twins_to_the_bit(rule, features, vigilance, rate, digits):
    X, y = unit_blobs(550, features)
    X, queries = X.round(digits), unit_blobs(70, features, seed=1)[0].round(digits)
    weights, labels = twin.art(np.tile(X, (2, 1)), np.tile(y, 2), rule, vigilance, rate)
    model = CategoryART(vigilance, rate, epochs=2, on_mismatch=rule, bounds=(0, 1), shuffle=False).fit(X, y)
    assert_array_equal(model.weights_[0], weights)
    assert_array_equal(model.node_labels_[0], labels)
    assert_array_equal(model.predict(queries), labels[twin.art_winners(queries, weights)])


@pytest.mark.parametrize("rule", RULES)
def test_partial_fit_in_chunks_equals_one_unshuffled_epoch(rule):
    X, y = blobs(400)
    order = np.argsort(-y[:200], kind="stable")  # classes arrive one by one
    X[:200], y[:200] = X[order], y[order]
    model = CategoryART(on_mismatch=rule, bounds=(-5, 5))
    for part in np.array_split(np.arange(400), 9):
        model.partial_fit(X[part], y[part])
    whole = CategoryART(on_mismatch=rule, bounds=(-5, 5), epochs=1, shuffle=False).fit(X, y)
    assert_array_equal(model.weights_[0], whole.weights_[0])
    assert_array_equal(model.predict_proba(X), whole.predict_proba(X))


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("features", "vigilance"), [(7, 0.93), (2, 0.9)], ids=["sparse", "lists-overflow"])
def test_the_index_changes_no_node(rule, features, vigilance, monkeypatch):
    monkeypatch.setattr(training, "_YOUNG_GROUPS", 0)
    X, y = unit_blobs(1100, features)
    if features == 2 and rule != "track":
        vigilance = 0.98  # or there are too few nodes to file
    weights, labels = twin.art(np.tile(X, (3, 1)), np.tile(y, 3), rule, vigilance)
    model = CategoryART(vigilance, epochs=3, on_mismatch=rule, bounds=(0, 1), shuffle=False).fit(X, y)
    assert len(weights) > 128
    assert_array_equal(model.weights_[0], weights)
    assert_array_equal(model.node_labels_[0], labels)


def test_defaults_come_close_to_an_svm_on_peterson_and_barney(data):
    table = pd.read_csv(data / "peterson_barney" / "peterson_barney1952.csv")
    X, y, speakers = table[["F0", "F1", "F2", "F3"]].to_numpy(float), table["Vowel"], table["Speaker"]
    ours, theirs = (
        cross_val_score(model, X, y, groups=speakers, cv=GroupKFold(5)).mean()
        for model in (CategoryART(random_state=0), SVC())
    )
    assert ours > theirs - 0.03


@pytest.mark.parametrize(
    "given", [{"vigilance": 0.9}, {"bounds": (-6, 6)}, {"on_mismatch": "skip"}, {"shuffle": False}]
)
def test_a_textbook_setting_gives_the_textbook_network(given):
    X, y = blobs(300)
    textbook = {"vigilance": 0.9, "epochs": 20, "n_networks": 1}
    ours, expected = (
        CategoryART(**options, random_state=0).fit(X, y) for options in (given, textbook | given)
    )
    assert_array_equal(ours.weights_, expected.weights_)


@pytest.mark.parametrize("chunks", [4, 1200])
def test_partial_fit_grows_its_bounds_for_later_classes_but_not_for_a_code(chunks):
    (X, y), test = blobs(1200, 2, apart=8), blobs(500, 2, seed=1, apart=8)
    order, model = np.argsort(y, kind="stable"), CategoryART()
    X[order[-1], 0] = 9999
    for part in np.array_split(order, chunks):
        model.partial_fit(X[part], y[part])
    assert model.bounds_.max() < 100
    assert model.score(*test) > CategoryART(0.9, random_state=0).fit(X, y).score(*test) - 0.02


def test_wider_bounds_leave_the_boxes_where_they_were():
    model = CategoryART(learning_rate=1).partial_fit([[0, 5], [10, 5], [1, 5]], [0, 1, 0])
    model.partial_fit([[-10, 7]], [2])
    assert_allclose(model.bounds_, [[-10, 5], [10, 7]])
    assert_allclose(model.weights_[0], [[0.5, 0, 0.45, 1], [1, 0, 0, 1], [0, 1, 1, 0]])


def test_a_value_outside_the_training_range_is_classified():
    model = CategoryART().fit([[300], [320], [700], [720]], ["i", "i", "a", "a"])
    assert model.predict([[-50], [5000]]).tolist() == ["i", "a"]


def test_counting_and_voting_beat_skipping():
    (X, y), test = blobs(5000, 3, 8), blobs(5000, 3, 8, seed=1)
    voting = CategoryART(0.9, n_networks=5, random_state=0).fit(X, y)
    assert len({weights.tobytes() for weights in voting.weights_}) == 5
    assert_allclose(voting.predict_proba(X).sum(axis=1), 1)
    single, skipping = (
        CategoryART(0.9, on_mismatch=rule, random_state=0).fit(X, y) for rule in ("count", "skip")
    )
    assert voting.score(*test) > single.score(*test) > skipping.score(*test)


def test_a_common_remote_class_does_not_put_a_large_tables_others_into_one_box():
    X, y = blobs(22_000, apart=3)
    X[y == 3] += 100
    assert CategoryART(random_state=0).fit(X[1000:], y[1000:]).score(X[:1000], y[:1000]) > (
        Gaussian().fit(X, y).score(X[:1000], y[:1000]) - 0.03
    )
