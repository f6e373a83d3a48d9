"""How a `Fusion` learns its weights, and how it works with scikit-learn."""

import time
from functools import partial
from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import log_loss
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    cross_val_predict,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from classifiers import MLP, PNN, Gaussian
from fusion import Fusion, linear, majority_vote, search_weights, weighted_majority_vote
from lpcore import threads
from tests.fusion.examples import LABELS, Spy, blobs, members


class AskingSpy(Spy):
    __metadata_request__fit: ClassVar = {"groups": True}


@pytest.mark.parametrize(
    ("first", "options"),
    [(GaussianNB(), {"steps": 10}), (Gaussian(), {"rule": "weighted_vote", "calibrate": True})],
)
def test_estimator_contract(first, options):
    model = Fusion([("first", first), ("pnn", PNN(spread=1))], cv=2, **options)
    unlike = {"check_sample_weight_equivalence_on_dense_data": "the temperature's caution goes by the rows"}
    check_estimator(model, on_skip=None, expected_failed_checks=unlike if model.calibrate else None)


def test_weights_are_searched_on_out_of_fold_scores():
    X, y = blobs()
    model = Fusion(members(), cv=KFold(4), steps=20).fit(X, y)
    views = X[:, :2], X[:, 2:], X
    scores = [
        cross_val_predict(member[1], view, y, cv=KFold(4), method="predict_proba")
        for member, view in zip(members(), views, strict=True)
    ]
    truth = np.searchsorted(LABELS, y)
    assert_array_equal(model.weights_, search_weights(scores, truth, steps=20).weights)
    assert_allclose(model.errors_, (np.argmax(scores, axis=2) != truth).mean(axis=1))
    fitted = [each.predict_proba(view) for each, view in zip(model.estimators_, views, strict=True)]
    assert_array_equal(model.member_scores(X), fitted)
    assert_allclose(model.predict_proba(X), np.tensordot(model.weights_, fitted, 1))


@pytest.mark.parametrize("weights", ["search", "likelihood"])
def test_the_fusion_beats_its_best_member_on_new_rows(weights):
    model = Fusion(members(), weights=weights).fit(*blobs(1000))
    X, y = blobs(4000, seed=1)
    assert model.score(X, y) > (LABELS[model.member_scores(X).argmax(axis=2)] == y).mean(axis=1).max()


def test_a_member_that_memorises_its_speakers_cannot_win():
    X, y = blobs(200)
    X, y, groups = np.repeat(X, 4, axis=0), np.repeat(y, 4), np.repeat(np.arange(200), 4)
    X[:, 0] = groups
    order = np.random.default_rng(0).permutation(len(y))
    X, y, groups = X[order], y[order], groups[order]
    model = Fusion([("memory", KNeighborsClassifier(1), [0]), ("gaussian", Gaussian())])
    assert model.fit(X, y).weights_[0] > 0.5
    assert model.fit(X, y, groups).weights_[0] < 0.3
    assert model.validation_ == "5 folds of whole groups"
    assert model.set_params(cv=None).fit(X, y, groups).weights_[0] < 0.3


def test_a_class_that_one_group_holds_is_not_counted_against_the_members():
    X, y = blobs()
    X += 20 * (y[:, None] == LABELS)
    groups = np.where(y == "@", -1, np.arange(len(y)) % 4)
    model = Fusion([("gaussian", Gaussian())], calibrate=True).fit(X, y, groups)
    assert model.errors_ == [0]
    assert model.predict_proba(X).max(axis=1).min() > 0.99


@pytest.mark.parametrize("speakers", [2, 9])
def test_members_get_their_rows_groups(speakers):
    X, y = blobs()
    X[:, 0] = np.arange(len(y)) % speakers
    search = GridSearchCV(GaussianNB(), {"var_smoothing": [1e-9]}, cv=GroupKFold(2))
    spies = [("plain", Spy()), ("piped", make_pipeline("passthrough", Spy()))]
    model = Fusion(spies + [("search", search)] * (speakers > 2)).fit(X, y, X[:, 0])
    assert len(model.named_estimators_.plain.seen_) == len(y)


def test_one_split_is_enough_for_many_rows():
    model = Fusion(members()[:2], steps=4).fit(*blobs(50_001))
    assert model.validation_ == "one held-out split of rows, as there are more than 50,000 rows"


def test_fitted_members_are_aligned_by_label():
    X, y = blobs()
    partial, full = GaussianNB().fit(X[y != "@"], y[y != "@"]), Gaussian().fit(X, y)
    model = Fusion([("partial", partial), ("full", full)], cv="prefit").fit(X[y != "007"], y[y != "007"])
    assert model.estimators_[0] is partial
    assert_array_equal(model.classes_, LABELS)
    assert_array_equal(model.member_scores(X)[0], np.insert(partial.predict_proba(X), 1, 0, axis=1))


@pytest.mark.parametrize("calibrate", [False, True])
@pytest.mark.parametrize("rule", ["linear", "vote", "weighted_vote"])
def test_decisions_are_the_rules_own(rule, calibrate):
    X, y = blobs()
    coarse = [(f"near{i}", KNeighborsClassifier(k), [i, 3]) for i, k in enumerate((3, 5, 5))]
    model = Fusion(coarse, rule=rule, weights="equal", calibrate=calibrate).fit(X, y)
    scores, probabilities = model.member_scores(X), model.predict_proba(X)
    rules = {"linear": linear, "vote": majority_vote}
    expected = rules[rule](scores) if rule in rules else weighted_majority_vote(scores, model.errors_)
    assert_array_equal(model.predict(X), LABELS[expected])
    assert_array_equal(probabilities, model.combine(scores))
    assert_allclose(probabilities.sum(axis=1), 1)


def test_calibration_sharpens_a_timid_mixture():
    X, y = blobs(3000, seed=1)
    plain, calibrated = (Fusion(members()[:2], calibrate=c).fit(*blobs(1000)) for c in (False, True))
    assert_array_equal(plain.predict(X), calibrated.predict(X))
    assert log_loss(y, calibrated.predict_proba(X)) < log_loss(y, plain.predict_proba(X)) - 0.05
    assert calibrated.predict_proba(X).max(axis=1).mean() == pytest.approx(calibrated.score(X, y), abs=0.04)


def test_threads_change_nothing():
    X, y = blobs()
    with threads(1):
        alone = Fusion(members(), calibrate=True).fit(X, y).predict_proba(X)
    with threads(4):
        assert_array_equal(Fusion(members(), calibrate=True).fit(X, y).predict_proba(X), alone)


def test_numpys_global_seed_gives_one_result_on_any_threads():
    X, y = blobs()
    late = make_pipeline(FunctionTransformer(lambda X: time.sleep(0.02) or X), MLP(4, max_epochs=20))
    model = Fusion([("late", late), ("early", MLP(4, max_epochs=20))], cv=2)
    scores = []
    for count in (1, 4):
        np.random.seed(0)  # noqa: NPY002
        with threads(count):
            scores.append(model.fit(X, y).member_scores(X))
    assert_array_equal(*scores)
    assert not np.array_equal(*scores[0])


def test_scikit_learns_settings_reach_every_thread():
    seen = set()
    spy = FunctionTransformer(lambda X: seen.add(get_config()["working_memory"]) or X)
    with threads(4), config_context(working_memory=7):
        Fusion([("spy", make_pipeline(spy, GaussianNB()))], cv=20).fit(*blobs())
    assert seen == {7}


def test_one_token_of_each_class():
    assert Fusion([("pnn", PNN())]).fit([[0], [1]], ["a", "b"]).predict([[0.9]]) == "b"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"estimators": []}, "list of"),
        ({"estimators": [Gaussian()]}, "list of"),
        ({"estimators": [("a", Gaussian())] * 2}, "unique"),
        ({"estimators": [("svm", LinearSVC())]}, "'svm' has no predict_proba"),
        ({"estimators": [("a", Gaussian(), [4])]}, "columns of member 'a'"),
        ({"estimators": [("a", Gaussian(), ["F1"])]}, "needs columns"),
        ({"estimators": [(str(k), Spy()) for k in range(9)], "steps": 100}, "fewer steps"),
        ({"metric": "f1"}, "metric"),
        ({"prior": [1, 1]}, "prior"),
        ({"prior_strength": -1}, "prior_strength"),
        ({"class_weight": "equal"}, "class_weight"),
        ({"rule": "product"}, "rule"),
        ({"weights": [1, -1, 1]}, "negative"),
        ({"weights": "best"}, "search"),
        ({"cv": 1}, "cv"),
        ({"cv": "loo"}, "prefit"),
        ({"cv": "prefit"}, "not fitted"),
        ({"cv": "prefit", "estimators": [("a", GaussianNB().fit(np.eye(4), list("abcd")))]}, "none of y's"),
        ({"cv": [([0, 1, 2], [2, 3])]}, "also trains on"),
        ({"cv": [([0, 1, 2], [400])]}, "X's rows"),
        ({"estimators": [("a", FrozenEstimator(GaussianNB().fit(np.eye(4), list("abcd"))))]}, "that y lacks"),
    ],
)
def test_bad_settings_name_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        Fusion(**{"estimators": members()} | arguments).fit(*blobs())


def test_learned_weights_are_shrunk_towards_the_prior():
    X, y = blobs(400)
    free = Fusion(members()).fit(X, y).weights_
    shrunk = Fusion(members(), prior=[2, 1, 1], prior_strength=1200).fit(X, y).weights_
    assert_allclose(shrunk, 0.25 * free + 0.75 * np.array([0.5, 0.25, 0.25]))
    assert_allclose(Fusion(members(), prior_strength=400).fit(X, y).weights_, free / 2 + 1 / 6)


@pytest.mark.parametrize("count", [7, 8, 40])
def test_many_members_need_no_settings(count):
    X, y = blobs(1000)
    noisy = np.hstack([X + np.random.default_rng(k).normal(0, 1.5, X.shape) for k in range(count)])
    views = [(str(k), Gaussian(), slice(4 * k, 4 * k + 4)) for k in range(count)]
    model = Fusion(views).fit(noisy[:600], y[:600])
    assert model.score(noisy[600:], y[600:]) > 1 - model.errors_.min() + 0.05
    sparse = Fusion(views[:9], max_members=3, prior_strength=100).fit(noisy[:600], y[:600])
    assert np.count_nonzero(sparse.weights_) == 3


@pytest.mark.parametrize("metric", ["balanced", "log_loss"])
def test_the_metric_and_the_sample_weights_reach_the_search(metric):
    X, y = blobs()
    fitted = [(str(k), Gaussian().fit(X[:, [k]], y), [k]) for k in range(3)]
    weight = np.random.default_rng(1).exponential(size=len(y)) * np.where(y == "@", 5, 1)
    model = Fusion(fitted, cv="prefit", metric=metric).fit(X, y, sample_weight=weight)
    scores, truth = model.member_scores(X), np.searchsorted(model.classes_, y)
    assert_array_equal(
        model.weights_, search_weights(scores, truth, metric=metric, sample_weight=weight).weights
    )
    assert not np.array_equal(model.weights_, search_weights(scores, truth, metric=metric).weights)
    assert not np.array_equal(model.weights_, search_weights(scores, truth, sample_weight=weight).weights)


@pytest.mark.parametrize("routing", [False, True])
def test_whole_number_weights_equal_repeated_rows(routing):
    X, y = blobs()
    copies = np.random.default_rng(1).integers(4, size=len(y))
    groups = np.arange(len(y)) % 3
    piped = make_pipeline(StandardScaler(), PNN(spread=0.7, scale=False))
    model = Fusion(
        [
            ("own", Gaussian(), [0, 1]),
            ("piped", piped, [1, 2]),
            ("unweighted", QuadraticDiscriminantAnalysis(), [2, 3]),
        ],
        cv=LeaveOneGroupOut(),
    )
    with config_context(enable_metadata_routing=routing):
        weighted = clone(model).fit(X, y, groups, copies)
    repeated = model.fit(*(np.repeat(each, copies, axis=0) for each in (X, y, groups)))
    assert_allclose(weighted.errors_, repeated.errors_)
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-8)


@pytest.mark.parametrize("member", [Gaussian(), QuadraticDiscriminantAnalysis()])
def test_balanced_class_weights_find_the_rare_class(member):
    rng = np.random.default_rng(0)
    y = np.arange(3000) % 20 == 0
    X = rng.normal(y[:, None], size=(3000, 2))
    model = Fusion([("a", member), ("b", GaussianNB())])
    assert model.fit(X, y).predict(X[y]).mean() < 0.3
    assert model.set_params(class_weight="balanced").fit(X, y).predict(X[y]).mean() > 0.65


@pytest.mark.parametrize("wrapper", [partial(AdaBoostClassifier, n_estimators=4), CalibratedClassifierCV])
def test_wrappers_that_pass_weights(wrapper):
    X, y = blobs()
    model = wrapper(Fusion([*members()[:2], ("near", KNeighborsClassifier(15))], cv=3))
    assert model.fit(X, y, sample_weight=np.linspace(1, 2, len(y))).score(*blobs(2000, seed=1)) > 0.62


def test_routed_groups_arrive_unasked():
    X, y = blobs()
    X[:, 0] = np.arange(len(y)) % 12
    search = GridSearchCV(GaussianNB(), {"var_smoothing": [1e-9]}, cv=GroupKFold(2))
    spies = [("plain", Spy()), ("piped", make_pipeline("passthrough", Spy())), ("search", search)]
    spies += [
        ("asks", make_pipeline(FunctionTransformer(), AskingSpy())),
        ("boosted", AdaBoostClassifier(n_estimators=2)),
    ]
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(FunctionTransformer(), Fusion(spies, cv=3, steps=2))
        options = {"cv": GroupKFold(2), "params": {"groups": X[:, 0]}, "error_score": "raise"}
        fitted = cross_validate(model, X, y, return_estimator=True, **options)["estimator"]
    assert [each[-1].validation_ for each in fitted] == ["3 folds of whole groups"] * 2


def test_without_groups_neighbouring_rows_stay_together():
    X, y = blobs(300)
    X, y = np.repeat(X, 4, axis=0), np.repeat(y, 4)
    model = Fusion([("memory", KNeighborsClassifier(1)), ("gaussian", Gaussian())]).fit(X, y)
    assert model.errors_[0] > model.errors_[1] > 0.2


@pytest.mark.parametrize("order", ["cycle", "class", "feature"])
def test_the_order_of_the_rows_hardly_matters(order):
    rng = np.random.default_rng(0)
    y = np.arange(60_000) % 3
    X = rng.normal(1.5 * np.eye(3)[y])
    model = Fusion([("a", Gaussian(), [0]), ("b", Gaussian(), [1, 2])], weights="equal", calibrate=True)
    rows = {"cycle": np.arange(len(y)), "class": np.argsort(y), "feature": np.argsort(X[:, 0])}[order]
    shuffled = rng.permutation(len(y))
    usual, ordered = (clone(model).fit(X[each], y[each]) for each in (shuffled, rows))
    assert_allclose(ordered.errors_, usual.errors_, atol=0.02)
    assert ordered.temperature_ == pytest.approx(usual.temperature_, rel=0.1)


@pytest.mark.parametrize("wrap", [lambda member: member, partial(make_pipeline, FunctionTransformer())])
def test_a_member_that_declines_the_weights_does_not_get_them(wrap):
    X, y = blobs()
    with config_context(enable_metadata_routing=True):
        member = wrap(Gaussian().set_fit_request(sample_weight=False))
        model = Fusion([("only", member)]).fit(X, y, np.arange(len(y)) % 7, np.where(y == "@", 9, 1))
    assert_allclose(model.predict_proba(X), Gaussian().fit(X, y).predict_proba(X))


def test_a_stack_can_be_a_member():
    X, y = blobs()
    stack = StackingClassifier([("gaussian", Gaussian())], cv=2)
    assert_allclose(Fusion([("stack", stack)]).fit(X, y).predict_proba(X), stack.fit(X, y).predict_proba(X))
