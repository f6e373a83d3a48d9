import numpy as np
import pytest

from lpcore.kernels.simd import vector as v
from lpcore.kernels.simd.compile import kernel
from lpcore.kernels.simd.exp2 import exp2
from lpcore.kernels.simd.vector import LANES


@kernel
def arithmetic(a, b, out):
    x, y = v.load(a, 0), v.load(b, 0)
    total = x * 2 - y / 4.0
    total += v.fma(x, y, 1.0)
    v.store(out, 0, total)
    v.store(out, LANES, v.select((x < y) & ~(x >= 0), abs(x), -v.maximum(x, y)))
    v.store(out, 2 * LANES, v.iota() + v.broadcast(a, 1))
    return v.lane_sum(x), v.lane_min(x), v.lane_max(x), v.lane(x, 2), v.mask_bits(x > 0), v.any_lane(x != x)


@kernel
def transpose(source, starts, out):
    columns = v.load_transposed(source, starts, 1)
    for j in range(LANES):
        v.store(out, j * LANES, columns[j])


@kernel
def powers(x, out):
    for i in range(0, x.size, LANES):
        v.store(out, i, exp2(v.load(x, i)))


def test_operations_match_numpy():
    x, y = np.random.default_rng(0).normal(size=(2, LANES))
    out = v.aligned(3, LANES)
    scalars = arithmetic(x, y, out)
    np.testing.assert_allclose(out[0], x * 2 - y / 4 + x * y + 1)
    np.testing.assert_array_equal(out[1], np.where((x < y) & (x < 0), abs(x), -np.maximum(x, y)))
    np.testing.assert_array_equal(out[2], np.arange(LANES) + x[1])
    assert scalars == pytest.approx((x.sum(), x.min(), x.max(), x[2], (x > 0) @ 2 ** np.arange(LANES), False))
    assert out.ctypes.data % 64 == 0


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_transposed_load(dtype):
    source, starts = np.arange(-50, 150).astype(dtype), np.arange(LANES)[::-1] * 13
    out = np.empty((LANES, LANES))
    transpose(source, starts, out)
    np.testing.assert_array_equal(out, source[starts + 1 + np.arange(LANES)[:, None]])


def test_exp2_is_accurate_over_its_range_and_floors_below_it():
    x = np.r_[np.random.default_rng(0).uniform(-1020, 1023, 4092), 0, -1e9, -np.inf, 1]
    out = np.empty_like(x)
    powers(x, out)
    np.testing.assert_allclose(out, np.exp2(np.maximum(x, -1020)), rtol=1e-14)
    assert out[-4] == 1
