"""sample_weight, class_weight and groups, and the scikit-learn tools that pass them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from classifiers import PNN, RBF, CategoryART, Gaussian, load
from tests.twins.classifiers import blobs

X, Y = blobs(400, apart=1.5)
QUERIES, TRUTH = blobs(600, seed=1, apart=1.5)
COUNTS = np.random.default_rng(0).integers(0, 5, 400)
EXACT = [Gaussian(), Gaussian("class"), PNN(0.5), PNN(1e-3), PNN(0.5, scale=True)]


@pytest.mark.parametrize("estimator", EXACT, ids=repr)
def test_whole_weights_equal_repeated_rows(estimator):
    rows = X.copy()
    rows[:6, 0] = 9999
    if isinstance(estimator, Gaussian):
        rows[::7, 1] = np.nan
    repeated = clone(estimator).fit(rows.repeat(COUNTS, axis=0), Y.repeat(COUNTS))
    weighted = clone(estimator).fit(rows, Y, sample_weight=COUNTS)
    assert_allclose(weighted.predict_proba(QUERIES), repeated.predict_proba(QUERIES), atol=1e-8)


@pytest.mark.parametrize("estimator", EXACT, ids=repr)
def test_weights_carry_across_chunks_and_files(estimator, tmp_path):
    weights = np.where(np.arange(400) < 150, COUNTS / 100, 1)
    estimator = clone(estimator).set_params(class_weight="balanced")
    estimator.partial_fit(X[:150], Y[:150], sample_weight=weights[:150]).save(tmp_path / "model")
    chunked = load(tmp_path / "model").partial_fit(X[150:], Y[150:]).predict_proba(QUERIES)
    assert_allclose(chunked, estimator.fit(X, Y, sample_weight=weights).predict_proba(QUERIES), atol=1e-8)


def test_the_rbf_output_layer_is_weighted_least_squares():
    model = RBF(2.0, max_units=20, ridge=0).fit(X, Y, sample_weight=COUNTS)
    units = np.exp2(-((X[:, None] - model.centers_) ** 2).sum(axis=2) / 4)
    design = np.column_stack([units, np.ones(400)])
    weights = np.linalg.lstsq(design.repeat(COUNTS, axis=0), np.eye(4)[Y].repeat(COUNTS, axis=0))[0]
    assert_allclose(model.outputs(X), design @ weights, atol=1e-5)


def test_rows_without_weight_take_no_part(model):
    rows, labels = np.vstack([X, 50 * X]), np.append(Y, Y[::-1])
    weighted = clone(model).fit(rows, labels, sample_weight=np.repeat([1, 0], 400))
    assert_allclose(weighted.predict_proba(QUERIES), model.fit(X, Y).predict_proba(QUERIES), atol=1e-6)


def test_light_rows_with_wrong_labels_do_little_harm(model):
    rows, labels = np.vstack([X, X, X]), np.concatenate([Y, (Y + 1) % 4, (Y + 1) % 4])
    model.fit(rows, labels, np.tile(np.arange(400), 3), sample_weight=np.repeat([1, 0.02, 0.02], 400) / 1e3)
    assert model.score(QUERIES, TRUTH) > clone(model).fit(X, Y).score(QUERIES, TRUTH) - 0.08


def test_balanced_class_weights_find_the_small_class(model, tmp_path):
    rng = np.random.default_rng(0)
    labels = np.where(rng.random(3000) < 0.06, "small", "large")
    rows, small = rng.normal(size=(3000, 2)) + (labels == "small")[:, None], rng.normal(1, 1, (500, 2))
    assert np.mean(model.fit(rows, labels).predict(small) == "small") < 0.3
    model.set_params(class_weight="balanced").fit(rows, labels).save(tmp_path / "model")
    assert np.mean(model.predict(small) == "small") > 0.55
    assert_array_equal(load(tmp_path / "model").predict_proba(small), model.predict_proba(small))


def test_a_class_without_weight_keeps_its_column_and_is_never_chosen(model):
    for fitted in (
        clone(model).fit(X, Y, sample_weight=Y != 1),
        clone(model).set_params(class_weight={1: 0}).fit(X, Y),
    ):
        assert_allclose(fitted.predict_proba(QUERIES).sum(axis=1), 1)
        assert fitted.classes_.tolist() == [0, 1, 2, 3]
        assert set(fitted.predict(QUERIES)) == {0, 2, 3}


def test_boosting_and_calibration(model):
    plain = clone(model).fit(X, Y).score(QUERIES, TRUTH)
    assert (
        AdaBoostClassifier(model, n_estimators=4, random_state=0).fit(X, Y).score(QUERIES, TRUTH)
        > plain - 0.08
    )
    calibrated = CalibratedClassifierCV(model, cv=2).fit(X, Y, sample_weight=1 + COUNTS)
    assert calibrated.score(QUERIES, TRUTH) > plain - 0.08


def test_routed_groups_arrive_unasked(model, monkeypatch):
    seen, groups, original = [], np.arange(400) % 8, type(model)._weighted_examples

    def spy(self, X, y, groups, *rest):
        seen.append(groups)
        return original(self, X, y, groups, *rest)

    monkeypatch.setattr(type(model), "_weighted_examples", spy)
    with config_context(enable_metadata_routing=True):
        cross_validate(
            make_pipeline(StandardScaler(), model), X, Y, cv=GroupKFold(2), params={"groups": groups}
        )
    assert sorted(np.concatenate(seen)) == sorted(groups)


@pytest.mark.parametrize(
    ("sample_weight", "class_weight", "message"),
    [
        ([1, 2], None, "each of the 400 rows"),
        (-COUNTS, None, "must be from 0"),
        (COUNTS * np.nan, None, "no NaN"),
        (0 * COUNTS, None, "zero for every row"),
        (COUNTS.astype(str), None, "real numbers"),
        (None, "even", "None, 'balanced' or a dict"),
        (None, {"0": 2}, "labels that are not in y"),
        (None, {0: -1}, "class_weight must be at least 0"),
        (None, dict.fromkeys(range(4), 0), "zero for every class"),
    ],
)
def test_bad_weights_name_their_cause(model, sample_weight, class_weight, message):
    with pytest.raises(ValueError, match=message):
        model.set_params(class_weight=class_weight).fit(X, Y, sample_weight=sample_weight)


def test_nodes_of_one_label_cannot_take_class_weights():
    with pytest.raises(ValueError, match="needs on_mismatch='count'"):
        CategoryART(on_mismatch="track", class_weight="balanced").fit(X, Y)
