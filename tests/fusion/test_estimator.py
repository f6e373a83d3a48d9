import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import ClassVar
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from scipy.sparse import csc_array
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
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
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from classifiers import MLP, PNN, Gaussian, LPFeatures
from fusion import Fusion, linear, majority_vote, search_weights, weighted_majority_vote
from lpcore import threads

LABELS = np.array(["007", "@", "NA", "{"])


def blobs(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(4, size=rows)
    return 1.6 * np.eye(4)[y] + rng.standard_normal((rows, 4)), LABELS[y]


def members():
    return [("gaussian", Gaussian(), [0, 1]), ("bayes", GaussianNB(), slice(2, 4)), ("pnn", PNN(spread=0.7))]


class Spy(ClassifierMixin, BaseEstimator):
    """Insists that its groups are the rows' own (column 0), and that it never scores one of them."""

    def fit(self, X, y, groups=None):
        assert_array_equal(groups, X[:, 0])
        self.classes_, self.seen_ = np.unique(y), groups
        return self

    def predict_proba(self, X):
        assert not np.isin(X[:, 0], self.seen_).any()
        return np.full((len(X), len(self.classes_)), 1 / len(self.classes_))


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


@pytest.mark.parametrize("tolerant", [Gaussian(), make_pipeline(SimpleImputer(), LogisticRegression())])
def test_incomplete_rows_go_to_the_members_that_can_take_them(tolerant):
    X, y = blobs()
    X[::5, 0] = X[::7, 3] = np.nan
    strict = make_pipeline(StandardScaler(), GaussianNB())
    model = Fusion([("strict", strict, [0, 1]), ("tolerant", tolerant)], weights=[1, 0], calibrate=True).fit(
        X, y
    )
    assert np.isnan(model.member_scores(X)[0, :, 0]).tolist() == np.isnan(X[:, 0]).tolist()
    assert_allclose(model.predict_proba(X)[::5], model.estimators_[1].predict_proba(X[::5]))
    assert_array_equal(model.predict(X)[1::5], model.estimators_[0].predict(X[1::5, :2]))
    assert_array_equal(model.predict_proba(X), model.combine(model.member_scores(X)))
    with pytest.raises(ValueError, match="NaN in 80 rows"):
        Fusion([("strict", strict, [0, 1])]).fit(X, y)


def test_column_names_and_nested_parameters():
    X, y = blobs()
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = Fusion([("one", Gaussian(), ["b", "a"]), ("two", PNN(), "d")]).set_params(two__spread=0.5)
    model.set_params(one=GaussianNB(), one__var_smoothing=0.1)
    plain = Fusion([("one", GaussianNB(var_smoothing=0.1), [1, 0]), ("two", PNN(spread=0.5), [3])])
    assert_allclose(clone(model).fit(frame, y).predict_proba(frame), plain.fit(X, y).predict_proba(X))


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


@pytest.mark.parametrize("cv", [3, KFold(3), "prefit"])
def test_a_saved_fusion_predicts_the_same(tmp_path, cv):
    X, y = blobs()
    own = [("gaussian", Gaussian().fit(X[:, :2], y), slice(2)), ("pnn", PNN().fit(X, y))]
    model = Fusion(own, cv=cv, calibrate=True).fit(*blobs(seed=1))
    model.save(tmp_path / "model")
    loaded = Fusion.load(tmp_path / "model")
    X[0, 0] = np.nan
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert_array_equal(loaded.fit(*blobs(seed=1)).classes_, LABELS)


@pytest.mark.parametrize(
    "damage",
    [
        {"weights": np.array([1.0])},
        {"weights": np.array([0.0, 0.0])},
        {"temperature": 0.0},
        {"classes": LABELS[:3]},
        {"features": 2},
        {"members": [("a", Gaussian(), [0]), ("b", Gaussian(), [1])]},
        {"members": [("a", 1)]},
    ],
)
def test_an_inconsistent_file_is_refused(tmp_path, monkeypatch, damage):
    model = Fusion(members()[::2]).fit(*blobs())
    state = model._state() | damage
    monkeypatch.setattr(model, "_state", lambda: state)
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="damaged"):
        Fusion.load(tmp_path / "model")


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


def test_clones_share_the_executor_and_saved_models_drop_it(tmp_path):
    X, y = blobs()
    with ThreadPoolExecutor(2) as pool, patch.object(pool, "submit", wraps=pool.submit) as submit:
        model = clone(Fusion(members()[::2], executor=pool)).fit(X, y)
    assert submit.called
    assert model.executor is pool
    assert_array_equal(model.weights_, Fusion(members()[::2]).fit(X, y).weights_)
    model.save(tmp_path / "model")
    assert Fusion.load(tmp_path / "model").executor is pickle.loads(pickle.dumps(model)).executor is None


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


def table(library, rows=400, seed=0):
    X, y = blobs(rows, seed)
    hint = np.where(np.random.default_rng(seed).random(rows) < 0.7, y, "none")
    columns = {"a": X[:, 0], "hint": hint.tolist(), "b": X[:, 1], "stressed": X[:, 2] > 0}
    return pytest.importorskip(library).DataFrame(columns | {"notes": [None, "x"] * (rows // 2)}), y


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_members_encode_text_and_pick_columns_by_name(library):
    encoded = make_column_transformer((OneHotEncoder(), ["hint"]), ("passthrough", ["a", "stressed"]))
    picking = make_column_transformer((StandardScaler(), ["b", "a"]))
    named = [
        ("text", make_pipeline(encoded, LogisticRegression())),
        ("names", make_pipeline(picking, PNN(0.5))),
    ]
    (X, y), (new, truth) = table(library), table(library, seed=1)
    voting = VotingClassifier(named, voting="soft").fit(X, y)
    assert_allclose(Fusion(named, weights="equal").fit(X, y).predict_proba(new), voting.predict_proba(new))
    own = [
        ("words", make_pipeline(OneHotEncoder(), LogisticRegression()), "hint"),
        ("own", Gaussian(), ["b", "a"]),
    ]
    assert Fusion(own).fit(X, y).score(new, truth) > 0.8


def test_text_in_an_array_or_a_list():
    X, y = table("pandas")
    own = [("words", make_pipeline(OneHotEncoder(), LogisticRegression()), [1]), ("own", Gaussian(), [0, 2])]
    expected = Fusion(own).fit(X, y).predict_proba(X)
    for other in X.to_numpy(), X.iloc[:, :3].to_numpy().tolist():
        assert_allclose(Fusion(own).fit(other, y).predict_proba(other), expected)


def test_a_member_that_picks_its_own_columns_is_spared_only_the_gaps_that_it_cannot_take():
    X, y = table("pandas")
    X.loc[::5, "a"] = X.loc[::7, "b"] = X.loc[::3, "hint"] = np.nan
    columns = make_column_transformer(
        (SimpleImputer(), ["a"]), (StandardScaler(), ["b"]), (OneHotEncoder(), ["hint"])
    )
    model = Fusion([("picks", make_pipeline(columns, LogisticRegression())), ("own", Gaussian(), ["a", "b"])])
    assert_array_equal(np.isnan(model.fit(X, y).member_scores(X)[0, :, 0]), X["b"].isna())


def test_a_model_saved_by_the_first_release_predicts_the_same():
    """A calibrated Fusion of named columns, with a weighted vote as one member, and what 0.1.0 said."""
    model = Fusion.load(Path(__file__).with_name("version1.npz"))
    X = pd.DataFrame([[1, 0.5, 0], [0, 0.4, 0.9], [np.nan, 1, 0]], columns=["F1", "F2", "F3"])
    released = [
        [0.7961205682, 0.1087977963, 0.0950816355],
        [0.5002498841, 0.3462644825, 0.1534856334],
        [0.6264369813, 0.354294858, 0.0192681607],
    ]
    assert_allclose(model.predict_proba(X), released, atol=1e-9)


def test_members_may_start_from_clips_of_any_lengths():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=60)
    clips = [lfilter([1], [1, 0.8 - 1.6 * k], rng.normal(size=rng.integers(800, 1600))) for k in y]
    named = [(str(order), make_pipeline(LPFeatures(16000, order, 1), Gaussian())) for order in (2, 4)]
    model = Fusion(named, weights="equal").fit(clips, y)
    assert_allclose(
        model.predict_proba(clips), VotingClassifier(named, voting="soft").fit(clips, y).predict_proba(clips)
    )
    assert Fusion(named).fit(clips[1:], y[1:], np.arange(59) % 6).predict(clips[:1]) == y[:1]


@pytest.mark.parametrize("form", [list, np.array, pd.Series])
def test_members_may_start_from_texts(form):
    X, y = table("pandas")
    texts = form([f"x{ord(hint[0])}" for hint in X["hint"]])
    words = make_pipeline(CountVectorizer(), LogisticRegression())
    assert Fusion([("words", words)]).fit(texts, y).score(texts, y) > 0.7


def test_a_sparse_matrix_gives_what_its_dense_form_does():
    X, y = blobs()
    X[X < 0] = 0
    model = Fusion([("all", LogisticRegression()), ("some", LogisticRegression(C=0.01), [0, 2])])
    expected = model.fit(X, y).predict_proba(X)
    assert_allclose(model.fit(csc_array(X), y).predict_proba(csc_array(X)), expected, atol=1e-6)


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
