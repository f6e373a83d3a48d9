"""Saving and loading a `Fusion`."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import (
    KFold,
)

from classifiers import PNN, Gaussian
from fusion import Fusion
from tests.fusion.examples import LABELS, blobs, members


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


def test_clones_share_the_executor_and_saved_models_drop_it(tmp_path):
    X, y = blobs()
    with ThreadPoolExecutor(2) as pool, patch.object(pool, "submit", wraps=pool.submit) as submit:
        model = clone(Fusion(members()[::2], executor=pool)).fit(X, y)
    assert submit.called
    assert model.executor is pool
    assert_array_equal(model.weights_, Fusion(members()[::2]).fit(X, y).weights_)
    model.save(tmp_path / "model")
    assert Fusion.load(tmp_path / "model").executor is pickle.loads(pickle.dumps(model)).executor is None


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
