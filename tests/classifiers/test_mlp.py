import numpy as np
import pytest
from numpy.testing import assert_allclose

from classifiers import MLP, Gaussian
from lpcore.checks import frozen
from lpcore.kernels.learn.backpropagation import Inputs, add_gradient
from lpcore.learn.examples import Examples
from lpcore.learn.mlp.network import INITIALIZERS, Network, weight_count
from lpcore.learn.mlp.network import outputs as network_outputs
from lpcore.learn.mlp.solvers import gdx, workspace
from lpcore.learn.tiling import read_only
from tests.twins import classifiers as twin
from tests.twins.classifiers import blobs


def unscaled(features):
    return np.repeat([[0.0], [1.0]], features, axis=1)


@pytest.mark.parametrize("sizes", [(3, 4), (1, 1, 2), (5, 7, 3), (4, 9, 2, 5)])
@pytest.mark.parametrize(("relu", "soft"), [(False, False), (False, True), (True, True)])
def test_outputs_equal_the_twins_and_the_gradient_its_differences(sizes, relu, soft):
    X, y = blobs(77, sizes[0], sizes[-1])
    X, sizes, targets = frozen(X), np.array(sizes), np.eye(sizes[-1])[y]
    weights = np.random.default_rng(0).normal(size=weight_count(sizes))
    shares = np.random.default_rng(1).uniform(0, 2, 77)
    network = Network(unscaled(sizes[0]), sizes, weights, relu, soft)

    def outputs(weights):
        return twin.layers(X, sizes, weights, relu, soft)[0][-1]

    def loss(weights):
        values = outputs(weights)
        return shares @ (-np.log(values[targets == 1]) if soft else ((values - targets) ** 2).sum(axis=1) / 2)

    assert_allclose(network_outputs(network, X), outputs(weights), atol=1e-9)
    space = workspace(network)
    squares = add_gradient(Inputs(X, y, shares, np.empty(0)), np.arange(77), read_only(network), space)
    assert squares == pytest.approx(shares @ ((outputs(weights) - targets) ** 2).sum(axis=1))
    differences = [
        (loss(weights + step) - loss(weights - step)) / 2e-6 for step in 1e-6 * np.eye(len(weights))
    ]
    assert_allclose(space.gradient[: len(weights)], differences, atol=1e-6)


def test_gdx_takes_the_twins_steps_and_rejects_the_same_ones():
    X, y = blobs(148, 5)
    sizes = np.array([5, 6, 4])
    start = np.random.default_rng(3).uniform(-0.5, 0.5, weight_count(sizes))
    weights, rejected = twin.gdx(X, y, sizes, start, 240)
    network = Network(unscaled(5), sizes, start.copy(), False, False)
    gdx(network, Examples(frozen(X), y, 4), 0.0, 240)
    assert rejected
    assert_allclose(network.weights, weights, atol=1e-4)


@pytest.mark.parametrize("init", INITIALIZERS)
def test_gdx_stops_at_the_first_epoch_that_meets_the_goal(init):
    X, y = blobs(148, 12)
    model = MLP(solver="gdx", init=init, goal=0.02, random_state=0).fit(X, y)
    assert model.error_ == pytest.approx(np.mean((model.outputs(X) - np.eye(4)[y]) ** 2))
    assert model.error_ <= 0.02 < model.set_params(max_epochs=model.n_epochs_ - 1).fit(X, y).error_


def test_nguyen_widrow_spreads_the_units_over_the_inputs_range():
    X = np.array([[100.0, 7, -1], [300, 7, 3]])
    weights = INITIALIZERS["nguyen-widrow"](np.array([3, 9]), X, unscaled(3), np.random.default_rng(0))
    layer, length = weights.reshape(9, 4), 4 * 0.7 * 9 ** (1 / 2)
    assert not layer[:, 1].any()
    assert_allclose(np.linalg.norm(layer[:, :3] * [100, 0, 2], axis=1), length)
    assert_allclose(layer @ [200, 7, 1, 1], length * np.linspace(-1, 1, 9) * np.sign(layer[:, 0]), atol=1e-9)


def test_adam_comes_close_to_the_best_possible_rule_and_stops_early():
    (X, y), test = blobs(8000, 12, 13, apart=0.6), blobs(8000, 12, 13, seed=1, apart=0.6)
    model = MLP(random_state=0).fit(X, y)
    assert model.score(*test) > Gaussian().fit(X, y).score(*test) - 0.015
    assert model.n_epochs_ < 100


@pytest.mark.parametrize("options", [{}, {"activation": "sigmoid"}, {"hidden": (10, 10)}])
def test_adam_learns_a_curved_boundary(options):
    X = np.random.default_rng(0).uniform(-1, 1, (1000, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert MLP(random_state=0, **options).fit(X, y).score(X, y) > 0.94


def test_adam_obeys_the_goal_and_the_epochs():
    X, y = blobs(2000, 12)
    assert MLP(goal=0.05, random_state=0).fit(X, y).n_epochs_ < MLP(random_state=0).fit(X, y).n_epochs_ / 2
    assert MLP(early_stopping=False, max_epochs=7).fit(X, y).n_epochs_ == 7


def test_noise_has_the_given_deviation():
    # Points at ±1 under noise of deviation s have the log odds 2 x / s².
    X, y = np.tile([[-1.0], [1.0]], (2000, 1)), np.tile([0, 1], 2000)
    model = MLP((), decay=0, noise=0.8, early_stopping=False, max_epochs=50, random_state=0).fit(X, y)
    assert np.diff(model.coefs_[0]).item() == pytest.approx(2 / 0.8**2, rel=0.1)
