"""A Fusion's X, which it only deals out: a table of numbers or text, or items such as clips."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import _safe_indexing, check_array

from lpcore.checks import Array, Floats


class Features(NamedTuple):
    array: Any  # (rows, columns), dense or sparse, and of objects if there is text
    frame: Any = None  # the data frame, if it was one
    missing: Array | None = None  # (rows, columns), or None if nothing is
    items: Any = None  # X, if it is no table. A blank column then stands for it in `array`.

    def take(self, rows: Array | None, columns: Array, as_frame: bool = True) -> Any:
        """These rows (None is all) and columns. A data frame stays one, with its names and types."""
        part = self.frame if as_frame and self.frame is not None else self.array
        if self.items is not None:
            part = self.items
        elif not np.array_equal(columns, np.arange(self.array.shape[1])):
            is_array = isinstance(part, np.ndarray)
            part = part.take(columns, axis=1) if is_array else _safe_indexing(part, columns, axis=1)
        if rows is None:
            return part
        return part[rows] if isinstance(part, np.ndarray) else _safe_indexing(part, rows)

    def numeric_columns(self) -> Floats | None:
        if issparse(self.array):
            return None
        if self.array.dtype.kind in "fiub":
            return self.array
        import pandas as pd

        return pd.DataFrame(self.array).infer_objects().select_dtypes("number").to_numpy(float)


def holds_items(X: Any) -> bool:
    """Whether X is a sequence but no table: of texts, of images, or of clips of different lengths."""
    if isinstance(X, list | tuple):
        return len(X) > 0 and (np.ndim(X[0]) != 1 or any(np.shape(row) != np.shape(X[0]) for row in X))
    return len(getattr(X, "shape", ())) not in (0, 2)


def read_items(X: Any) -> Features:
    return Features(np.zeros((len(X), 1)), items=X)


def read_table(X: Any, fewest_rows: int) -> Features:
    frame = X if hasattr(X, "columns") else None
    if frame is not None:
        X = np.asarray(frame)
    elif isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, object)  # or the numbers beside text would become text too
    array = check_array(
        X,
        accept_sparse="csr",
        dtype=None,
        ensure_all_finite="allow-nan",
        ensure_min_samples=fewest_rows,
        input_name="X",
    )
    if issparse(array):
        return Features(array)
    if array.dtype.kind in "fiub":
        missing = np.isnan(array)
    else:
        import pandas as pd

        missing = pd.isna(array)
    return Features(array, frame, missing if missing.any() else None)


def column_positions(wanted: Any, count: int, names: Array | None) -> Array:
    """Positions among so many columns, from positions, a slice, a mask or names. None is all of them.

    Raises KeyError, with the unknown names, or IndexError.
    """
    if wanted is None:
        return np.arange(count)
    if not isinstance(wanted, slice):
        wanted = np.atleast_1d(wanted)
        if wanted.dtype.kind in "OU":
            known = [] if names is None else names.tolist()
            if unknown := [name for name in wanted.tolist() if name not in known]:
                raise KeyError(unknown)
            wanted = np.array([known.index(name) for name in wanted])
    try:
        return np.arange(count)[wanted]
    except TypeError as error:
        raise IndexError(error) from None
