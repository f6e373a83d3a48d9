"""What the five estimators share: checked input, labels from probabilities, and saved state."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from classifiers.labels import checked_labels, encode_labels, group_numbers, merge_labels
from classifiers.persistence import Saveable, State
from classifiers.weights import row_weights, sample_weights
from lpcore.checks import Array, Floats, frozen, integer, precision
from lpcore.learn.examples import Examples

MAX_FEATURES = 2**16


class Classifier(Saveable, ClassifierMixin, BaseEstimator):
    """A subclass defines `fit` and `_probabilities`, and extends `_state` and `_restore`."""

    # With scikit-learn's metadata routing, groups arrive without being asked for.
    __metadata_request__fit: ClassVar = {"groups": True}
    __metadata_request__partial_fit: ClassVar = {"groups": True}

    _allows_nan = False
    classes_: Array
    n_features_in_: int

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._allows_nan
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each class.

        Parameters
        ----------
        X : (rows, features) array or table
            In the columns and units that `fit` saw.

        Returns
        -------
        (rows, classes) ndarray
            Rows that sum to 1, with columns in the order of `classes_`.
        """
        return self._probabilities(self._rows(X))

    def predict(self, X: ArrayLike) -> Array:
        """The most probable label.

        Parameters
        ----------
        X : (rows, features) array or table
            In the columns and units that `fit` saw.

        Returns
        -------
        (rows,) ndarray
            Labels of the type that `fit` saw. A tie goes to the first class.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _probabilities(self, X: Floats) -> Floats:
        raise NotImplementedError

    def _single(self) -> bool:
        """Whether it predicts in float32."""
        return bool(precision(getattr(self, "dtype", np.float64)) == np.float32)

    def _is_plain(self, X: Any) -> bool:
        """Whether X can skip scikit-learn's conversions, which cost more than a small call's own work."""
        return (
            type(X) is np.ndarray
            and X.dtype.kind == "f"
            and X.ndim == 2
            and X.size > 0
            and not hasattr(self, "feature_names_in_")
            and bool(np.isfinite(X).all())
        )

    def _validate(self, *data: Any, **options: Any) -> Any:
        finite = "allow-nan" if self._allows_nan else True
        return validate_data(self, *data, dtype=np.float64, ensure_all_finite=finite, **options)

    def _rows(self, X: Any) -> Floats:
        """Checked features for a fitted model."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if not (self._is_plain(X) and X.shape[1] == self.n_features_in_):
            X = self._validate(X, reset=False, ensure_min_samples=0)
        return frozen(X, np.float32 if X.dtype == np.float32 and self._single() else np.float64)

    def _examples(self, X: Any, y: Any, *, reset: bool = True) -> tuple[Floats, Array, Array]:
        """Checked features, their classes, and each row's class index.

        With reset the model is unfitted until its caller sets `classes_`, last of all, so a fit that fails or
        is interrupted cannot leave parts of two models for a kernel to read.
        """
        if reset:
            self.__dict__.pop("classes_", None)
        plain = (
            self._is_plain(X) and type(y) is np.ndarray and y.dtype.kind in "iuU" and y.shape == X.shape[:1]
        )
        if plain and reset:
            self.n_features_in_ = X.shape[1]
        elif not (plain and X.shape[1] == self.n_features_in_):
            X, y = self._validate(X, checked_labels(y), reset=reset)
        integer(X.shape[1], "the number of features", 1, MAX_FEATURES)
        return frozen(X), *encode_labels(y)

    def _weighted_examples(
        self,
        X: Any,
        y: Any,
        groups: ArrayLike | None,
        sample_weight: ArrayLike | None,
        class_weight: Any = None,
    ) -> tuple[Examples, Array]:
        """All that `fit` was given, checked, and the classes. Rows without weight are left out."""
        X, classes, labels = self._examples(X, y)
        examples = Examples(X, labels, len(classes), groups=group_numbers(groups, len(X)))
        return examples.weighted(row_weights(sample_weight, class_weight, classes, labels)), classes

    def _more_examples(
        self,
        X: Any,
        y: Any,
        declared: ArrayLike | None,
        groups: ArrayLike | None,
        sample_weight: ArrayLike | None,
    ) -> tuple[Examples, Array, Array]:
        """The same for `partial_fit`, with all classes so far, and where the earlier ones now stand."""
        fitted = self.__sklearn_is_fitted__()
        X, present, labels = self._examples(X, y, reset=not fitted)
        classes = present
        if declared is not None:
            declared = merge_labels(np.ravel(declared))
            classes = merge_labels(present, declared)
            if len(classes) > len(declared):
                raise ValueError(f"y has labels that are not in classes: {np.setdiff1d(present, declared)}")
        earlier = self.classes_ if fitted else classes[:0]
        classes = merge_labels(earlier, classes)
        labels = np.searchsorted(classes, present)[labels]
        examples = Examples(X, labels, len(classes), groups=group_numbers(groups, len(X)))
        return (
            examples.weighted(sample_weights(sample_weight, len(X))),
            classes,
            np.searchsorted(classes, earlier),
        )

    def _state(self) -> dict[str, Any]:
        names = getattr(self, "feature_names_in_", None)
        return {"classes": self.classes_, "features": self.n_features_in_, "feature_names": names}

    def _restore(self, state: State) -> None:
        self.classes_ = state.labels("classes")
        self.n_features_in_ = int(state.array("features", (), low=1, high=MAX_FEATURES, integer=True))
        if "feature_names" in state:
            names = state.value("feature_names", np.ndarray)
            if names.shape != (self.n_features_in_,) or not all(isinstance(name, str) for name in names):
                raise ValueError("'feature_names' must name each feature")
            self.feature_names_in_ = names.astype(object)

    def _saved_class_factors(self, state: State) -> Floats:
        if "class_weights" not in state:
            return np.ones(len(self.classes_))
        factors = state.array("class_weights", self.classes_.shape, low=0, high=1e250)
        if not factors.any():
            raise ValueError("'class_weights' are all zero")
        return factors
