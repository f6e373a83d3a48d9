import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lpcore.groups import group_moments, group_sums, positive_values, rescale_groups


@pytest.mark.parametrize("rows", [1, 31, 32, 1000])
@pytest.mark.parametrize("order", [np.sort, np.asarray])
def test_sums_and_moments_equal_pandas_far_from_the_origin(rows, order):
    rng = np.random.default_rng(rows)
    values, groups = 1e6 + rng.normal(size=(rows, 3)), order(rng.integers(4, size=rows))
    values[rng.random(values.shape) < 0.1] = np.nan
    by_group = pd.DataFrame(values).groupby(pd.Categorical(groups, range(5)), observed=False)
    moments = group_moments(values.T, groups, 5)
    assert_allclose(group_sums(values, groups, 5), by_group.sum())
    assert_allclose(moments.size.T, by_group.count())
    assert_allclose(moments.mean.T, by_group.mean(), rtol=1e-14)
    assert_allclose(moments.scatter.T, (by_group.var(ddof=0) * by_group.count()).fillna(0))


@pytest.mark.parametrize("groups", [[0, 2], [-1, 0], [0], [0.0, 1.0]])
def test_groups_that_do_not_fit_are_refused(groups):
    with pytest.raises(ValueError, match="groups"):
        group_sums(np.ones((2, 1)), groups, 2)
    with pytest.raises(ValueError, match="groups"):
        rescale_groups(np.ones(2), groups, np.zeros(2), np.ones(2))


def test_zero_is_missing_and_a_negative_value_is_refused():
    assert_allclose(positive_values(np.array([0, np.e]), "F1", logarithm=True), [np.nan, 1])
    with pytest.raises(ValueError, match="F1 must be positive and finite, but is -3"):
        positive_values(np.array([1.0, -3.0]), "F1")
