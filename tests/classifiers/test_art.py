import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from classifiers import CategoryART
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
    ids=["one", "paper", "ties", "exact-matches", "no-vigilance", "screened"],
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


def test_a_value_outside_the_training_range_is_classified():
    model = CategoryART().fit([[300], [320], [700], [720]], ["i", "i", "a", "a"])
    assert model.predict([[-50], [5000]]).tolist() == ["i", "a"]


def test_counting_and_voting_beat_skipping():
    (X, y), test = blobs(5000, 3, 8), blobs(5000, 3, 8, seed=1)
    voting = CategoryART(n_networks=5, random_state=0).fit(X, y)
    assert len({weights.tobytes() for weights in voting.weights_}) == 5
    assert_allclose(voting.predict_proba(X).sum(axis=1), 1)
    single, skipping = (CategoryART(on_mismatch=rule, random_state=0).fit(X, y) for rule in ("count", "skip"))
    assert voting.score(*test) > single.score(*test) > skipping.score(*test)
