"""A Fusion's X, which it only deals out: numbers or text, in an array or a data frame of any library."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing, check_array

from lpcore.checks import Array, Floats


class Features(NamedTuple):
    array: Array  # (rows, columns), of objects if there is text
    frame: Any = None  # the data frame, if it was one
    missing: Array | None = None  # (rows, columns), or None if nothing is

    def take(self, rows: Array | None, columns: Array, as_frame: bool = True) -> Any:
        """These rows (None is all) and columns. A data frame stays one, with its names and types."""
        part = self.frame if as_frame and self.frame is not None else self.array
        if not np.array_equal(columns, np.arange(self.array.shape[1])):
            part = part.take(columns, axis=1) if part is self.array else _safe_indexing(part, columns, axis=1)
        if rows is None:
            return part
        return part[rows] if isinstance(part, np.ndarray) else _safe_indexing(part, rows)

    def numeric_columns(self) -> Floats:
        if self.array.dtype.kind in "fiub":
            return self.array
        import pandas as pd

        return pd.DataFrame(self.array).infer_objects().select_dtypes("number").to_numpy(float)


def read_features(X: Any, fewest_rows: int) -> Features:
    frame = X if hasattr(X, "columns") else None
    if frame is not None:
        X = np.asarray(frame)
    elif isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, object)  # or the numbers beside text would become text too
    array = check_array(
        X, dtype=None, ensure_all_finite="allow-nan", ensure_min_samples=fewest_rows, input_name="X"
    )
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
