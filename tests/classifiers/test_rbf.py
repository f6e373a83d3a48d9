import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from classifiers import RBF
from lpcore.learn.temperature import fit_temperature
from tests.twins import classifiers as twin
from tests.twins.classifiers import blobs


@pytest.mark.parametrize(
    ("features", "spread", "goal"), [(2, 1, 0.09), (5, 2, 0.04), (12, 3, 0.01), (12, 3, 1)]
)
def test_growth_to_a_goal_equals_gram_schmidt(features, spread, goal):
    X, y = blobs(148, features)
    chosen, outputs = twin.newrb(X, y, spread, goal, 40)
    model = RBF(spread, goal=goal, max_units=40).fit(X, y)
    assert_array_equal(model.centers_, X[chosen])
    assert_allclose(model.outputs(X), outputs, atol=1e-7)


def test_the_goal_is_the_mean_over_every_row_of_a_large_set():
    X, y = blobs(9000, 4, apart=2)
    model = RBF(2.0, goal=0.05).fit(X, y)
    design, targets = np.column_stack([np.ones(9000), twin.units(X, model.centers_[:-1], 2)]), np.eye(4)[y]
    one_fewer = design @ np.linalg.lstsq(design, targets)[0]
    assert np.mean((model.outputs(X) - targets) ** 2) < 0.05 <= np.mean((one_fewer - targets) ** 2)


@pytest.mark.parametrize("offset", [0, 1e5])
def test_outputs_follow_from_the_fitted_attributes(offset):
    X, y = blobs(700, 6, 5)
    X[::2] += offset
    model = RBF(1.5, max_units=77).fit(X, y)
    expected = twin.units(X + 0.1, model.centers_, 1.5) @ model.coef_.T + model.intercept_
    assert model.n_units_ == 77
    assert_allclose(model.outputs(X + 0.1), expected, atol=1e-9)
    assert_allclose(model.predict_proba(X + 0.1), softmax(expected / model.temperature_, axis=1), atol=1e-8)


@pytest.mark.parametrize("selection", ["ols", "random"])
def test_the_output_layer_is_penalised_least_squares_on_every_row(selection):
    X, y = blobs(9000, 5)
    model = RBF(2.0, max_units=30, ridge=3.0, selection=selection).fit(X, y)
    design = np.column_stack([twin.units(X, model.centers_, 2), np.ones(len(X))])
    penalty = np.pad(3 * twin.units(model.centers_, model.centers_, 2), (0, 1))
    weights = np.linalg.solve(design.T @ design + penalty, design.T @ np.eye(4)[y])
    assert_allclose(model.outputs(X), design @ weights, atol=1e-7)


def test_repeated_rows_give_no_repeated_units():
    X, y = blobs(10)
    model = RBF(1.0, goal=0).fit(np.tile(X, (5, 1)), np.tile(y, 5))
    assert model.n_units_ == 10
    assert_allclose(model.outputs(X), np.eye(4)[y], atol=1e-7)


def test_the_temperature_is_recovered():
    rng = np.random.default_rng(0)
    outputs = rng.uniform(size=(20000, 5))
    labels = (outputs / 0.08 + rng.gumbel(size=outputs.shape)).argmax(axis=1)
    assert fit_temperature(outputs, labels) == pytest.approx(0.08, rel=0.04)


def test_near_copies_do_not_make_it_overconfident_if_they_are_grouped_or_neighbours():
    X, y = blobs(120, 8, apart=0.5)
    queries, truth = blobs(2000, 8, seed=1, apart=0.5)

    def overconfidence(rows, groups):
        model = RBF().fit(X[rows], y[rows], groups)
        return model.predict_proba(queries).max(axis=1).mean() - model.score(queries, truth)

    shuffled = np.random.default_rng(0).permutation(480) // 4
    assert abs(overconfidence(shuffled, shuffled)) < 0.1 < overconfidence(shuffled, None)
    assert -0.15 < overconfidence(np.sort(shuffled), None) < 0.1
