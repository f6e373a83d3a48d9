import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import multivariate_normal

from classifiers import Gaussian
from tests.twins.classifiers import blobs

pytestmark = pytest.mark.parametrize("covariance", ["pooled", "class"])


def correlated(rows, features, seed=0):
    X, y = blobs(rows, features, 5, seed)
    mixing = np.eye(features) + np.random.default_rng(0).uniform(0, 0.5, (features, features))
    return 1000 + 100 * X @ mixing, np.minimum(y, 3)


@pytest.mark.parametrize("features", [1, 3, 4, 13])
@pytest.mark.parametrize("priors", [None, [1, 2, 3, 4]])
def test_probabilities_are_bayes_rule(covariance, features, priors):
    X, y = correlated(300, features)
    counts, own = np.bincount(y), [np.atleast_2d(np.cov(X[y == c].T)) for c in range(4)]
    covariances = own if covariance == "class" else [np.average(own, axis=0, weights=counts - 1)] * 4
    scores = [multivariate_normal(X[y == c].mean(axis=0), covariances[c]).logpdf(X) for c in range(4)]
    model = Gaussian(covariance, priors).fit(X, y)
    assert_allclose(
        model.predict_proba(X), softmax(np.transpose(scores) + np.log(priors or counts), 1), atol=1e-11
    )
    assert_allclose(model.means_[2], X[y == 2].mean(axis=0))
    assert_allclose(model.covariances_[0], covariances[0])


def test_a_row_is_classified_from_the_features_that_it_has(covariance):
    X, y = correlated(300, 10)
    holes = np.where(np.random.default_rng(0).random((30, 10)) < 0.15, np.nan, X[:30])
    model = Gaussian(covariance).fit(X, y)
    for row, probabilities in zip(holes, model.predict_proba(holes), strict=True):
        has = np.isfinite(row)
        assert_allclose(
            probabilities, Gaussian(covariance).fit(X[:, has], y).predict_proba([row[has]])[0], atol=1e-11
        )
    assert_allclose(model.predict_proba(np.full((1, 10), np.nan))[0], np.bincount(y) / 300)


@pytest.mark.parametrize(("features", "classes", "share"), [(39, 13, 0.1), (7, 17, 0.6), (60, 2, 0.9)])
def test_missing_features_are_integrated_out(covariance, features, classes, share):
    X, y = blobs(200 * classes, features, classes, apart=0.3)
    X = X @ (np.eye(features) + np.random.default_rng(0).uniform(0, 0.3, (features, features)))
    missing = np.random.default_rng(1).random((10, features)).repeat([3] + [1] * 9, axis=0) < share
    missing[:, 0] = False
    model, holes = Gaussian(covariance).fit(X, y), np.where(missing, np.nan, X[:12])
    covariances = np.broadcast_to(model.covariances_, (classes, features, features))
    for row, has, probabilities in zip(holes, ~missing, model.predict_proba(holes), strict=True):
        pairs = zip(model.means_[:, has], covariances[:, has][:, :, has], strict=True)
        scores = [multivariate_normal(mean, matrix).logpdf(row[has]) for mean, matrix in pairs]
        assert_allclose(probabilities, softmax(scores), atol=1e-10)


def test_training_rows_with_missing_features_still_count(covariance):
    (X, y), test = correlated(3000, 3), correlated(3000, 3, seed=1)
    holes = np.where(np.random.default_rng(0).random(X.shape) < 0.3, np.nan, X)
    model, complete = Gaussian(covariance).fit(holes, y), Gaussian(covariance).fit(X, y)
    assert_allclose(model.means_[1], np.nanmean(holes[y == 1], axis=0))
    assert_allclose(model.covariances_.mean(axis=0), complete.covariances_.mean(axis=0), rtol=0.1)
    assert model.score(*test) > complete.score(*test) - 0.01


def test_a_feature_that_is_always_missing_or_a_copy_changes_nothing(covariance):
    X, y = correlated(300, 3)
    expected = Gaussian(covariance).fit(X, y).predict_proba(X)
    for column in (np.full(300, np.nan), 2 * X[:, 0]):
        wider = np.column_stack([X, column])
        assert_allclose(Gaussian(covariance).fit(wider, y).predict_proba(wider), expected, atol=1e-4)


def test_fewer_rows_than_features_give_a_regularised_fit(covariance):
    assert Gaussian(covariance).fit(*blobs(20, 40)).score(*blobs(500, 40, seed=1)) > 0.9


@pytest.mark.parametrize("missing", [0, 0.1])
def test_partial_fit_in_chunks_equals_fit(covariance, missing):
    X, y = correlated(300, 4)
    order = np.argsort(-y, kind="stable")  # classes arrive one by one
    X, y = np.where(np.random.default_rng(0).random(X.shape) < missing, np.nan, X)[order], y[order]
    model = Gaussian(covariance)
    for part in np.split(np.arange(300), [1, 2, 50, 170]):
        model.partial_fit(X[part], y[part])
    assert_allclose(model.predict_proba(X), Gaussian(covariance).fit(X, y).predict_proba(X), atol=1e-11)


def test_full_shrinkage_leaves_the_pooled_variances(covariance):
    X, y = correlated(300, 3)
    diagonal = Gaussian().fit(X, y).covariances_[0] * np.eye(3)
    assert_allclose(Gaussian(covariance, shrinkage=1).fit(X, y).covariances_[-1], diagonal)
