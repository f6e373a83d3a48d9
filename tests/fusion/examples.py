"""What the tests of `Fusion` share."""

import numpy as np
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.naive_bayes import GaussianNB

from classifiers import PNN, Gaussian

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
