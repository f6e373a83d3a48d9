"""What a `Fusion` can be given: gaps, named columns, text, clips and sparse matrices."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from scipy.sparse import csc_array
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from classifiers import PNN, Gaussian, LPFeatures
from fusion import Fusion
from tests.fusion.examples import blobs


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
