"""dtype=np.float32."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import lpcore
from classifiers import MLP, PNN, RBF, load
from tests.twins import classifiers as twin
from tests.twins.classifiers import blobs

X, Y = blobs(300, 5, apart=2)
SINGLE = pytest.mark.parametrize(
    "estimator",
    [PNN(dtype=np.float32), RBF(dtype="float32"), MLP(dtype=np.dtype("f4"), noise=0.1, random_state=0)],
    ids=repr,
)


@pytest.mark.parametrize("features", [1, 3, 12, 39, 128])
@pytest.mark.parametrize("spread", [1e-3, 0.1, 0.2, 0.4, 0.8, 1.5, 4])
def test_pnn_is_within_its_bound_at_any_spread(features, spread):
    rows, labels = blobs(1500, features, 5, apart=features**-0.5)
    queries = np.vstack([blobs(300, features, 5, 1, features**-0.5)[0], rows[:20], 30 * rows[:20]])
    ours = PNN(spread, dtype=np.float32).fit(rows + 1e4, labels).predict_proba(queries + 1e4)
    assert_allclose(ours, twin.pnn(rows, labels, queries, spread), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "options", [{}, {"spread": 0.2}, {"spread": 20.0, "goal": 0.001}, {"spread": 2.0, "ridge": 0.1}]
)
def test_rbf_is_within_its_bound_even_where_weights_cancel(options):
    rows, labels = blobs(600, 6)
    model = RBF(**options).fit(rows, labels)
    expected = model.predict_proba(rows + 0.05)
    assert_allclose(
        model.set_params(dtype=np.float32).predict_proba(rows + 0.05), expected, atol=1e-3, rtol=0
    )


@pytest.mark.parametrize("options", [{"hidden": (20, 9)}, {"hidden": 7, "solver": "gdx"}])
def test_mlp_takes_the_steps_of_float64(options):
    double, single = (
        MLP(**options, max_epochs=8, early_stopping=False, random_state=0, dtype=dtype).fit(X, Y)
        for dtype in (np.float64, np.float32)
    )
    assert single.coefs_[0].dtype == np.float32
    assert_allclose(single.predict_proba(X), double.predict_proba(X), atol=1e-3)


@SINGLE
def test_any_units_and_far_rows(estimator):
    factors = np.array([1e-120, 1, 1e120, 500, 1e-3])
    plain, moved = estimator.fit(X, Y).predict(X), (X + 1e7) * factors
    assert estimator.fit(moved, Y).score(moved, plain) > 0.99
    far = estimator.fit(X, Y).predict_proba(np.array([[1e3], [-1e30], [1e308]]) * np.ones(5))
    assert_allclose(far.sum(axis=1), 1, rtol=1e-5)


@SINGLE
def test_rows_threads_and_files_change_nothing(estimator, tmp_path):
    queries = blobs(20_000, 5, seed=1, apart=2)[0].astype(np.float32)
    with lpcore.threads(3):
        whole = estimator.fit(X, Y).predict_proba(queries)
    assert whole.dtype == np.float32
    for count in (0, 1, 63, 64, 65):
        assert_array_equal(
            estimator.predict_proba(queries[9 : 9 + count].astype(float)), whole[9 : 9 + count]
        )
    estimator.save(tmp_path / "model")
    with lpcore.threads(1):
        assert_array_equal(load(tmp_path / "model").predict_proba(queries), whole, strict=True)


@SINGLE
def test_another_dtype_is_refused(estimator):
    with pytest.raises(ValueError, match="dtype must be"):
        clone(estimator).set_params(dtype=np.float16).fit(X, Y)
