"""Bounds, vigilance and a number of networks that suit a table."""

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.learn.examples import Examples
from lpcore.learn.scaling import wild_values

# For normal data, so many interquartile ranges beyond a quartile are ten deviations from the mean.
_CLASS_REACH = 7


def _strays(column: Floats, labels: Array) -> Array:
    """The values that are wild both in the table and in their own class. A remote class has none."""
    wild = wild_values(column[None])[0]
    for label in np.unique(labels[wild]):
        own = np.flatnonzero(labels == label)
        values = column[own]
        low, high = np.sort(values)[[len(own) // 4, -1 - len(own) // 4]]
        with np.errstate(over="ignore"):
            reach = _CLASS_REACH * (high - low)
            wild[own] &= (values < low - reach) | (values > high + reach)
    return wild


def feature_ranges(examples: Examples) -> Floats:
    """(2, features): the least and greatest value of each feature, stray ones apart."""
    columns = (column[~_strays(column, examples.labels)] for column in map(np.array, examples.rows.T))
    return np.column_stack([(column.min(), column.max()) for column in columns])
