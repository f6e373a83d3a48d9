import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lpcore.kernels.simd import vector as v
from lpcore.kernels.simd.compile import kernel
from lpcore.kernels.simd.elementary import angle, half_cosine, log
from lpcore.kernels.simd.exp2 import add_exp2, exp2
from lpcore.kernels.simd.lanes import read_rows, write_rows

precisions = pytest.mark.parametrize("dtype", [np.float64, np.float32])


@kernel
def arithmetic(a, b, out):
    x, y = v.fetch(a, 0), v.load(b, 0, out)
    total = x * 2 - y / 4.0 + v.splat(0.0, x)
    total += v.fma(x, y, 1.0)
    v.store(out, 0, total)
    v.put(out, 1, v.select((x < y) & ~(x >= 0), abs(x), -v.maximum(x, y)))
    v.store(out, 2 * v.lanes(out), v.iota(out) + v.broadcast(a, 1))
    return v.lane_sum(x), v.lane_min(x), v.lane_max(x), v.lane(x, 2), v.mask_bits(x > 0), v.any_lane(x != x)


@kernel
def transpose(source, starts, out):
    columns = v.load_transposed(source, starts, 1, out)
    for j in range(v.lanes(out)):
        v.put(out, j, columns[j])


@kernel
def through_a_block(rows, block, out):
    for first in range(0, len(rows), v.lanes(block)):
        write_rows(block, out, first, read_rows(rows, first, block))


@kernel
def functions(x, out):
    for i in range(x.shape[1] // v.lanes(x)):
        v.put(out[0], i, exp2(v.get(x[0], i)))
        v.put(out[1], i, add_exp2(v.splat(0.0, x), v.get(x[0], i)))
        v.put(out[2], i, log(v.get(x[1], i)))
        v.put(out[3], i, half_cosine(v.get(x[2], i)))
        v.put(out[4], i, angle(v.get(x[2], i), v.get(x[3], i)))


@kernel
def mixed(x):
    v.store(x, 0, v.fetch(x, 0) + v.splat(1.0))


@precisions
def test_operations_match_numpy(dtype):
    width = v.lanes(dtype)
    assert width * dtype().itemsize == v.LANES * 8
    x, y = np.random.default_rng(0).normal(size=(2, width)).astype(dtype)
    out = v.aligned(3, width, dtype=dtype)
    scalars = arithmetic(x, y, out)
    assert_allclose(out[0], x * 2 - y / 4 + x * y + 1, atol=8 * np.finfo(dtype).eps)
    assert_array_equal(out[1], np.where((x < y) & (x < 0), abs(x), -np.maximum(x, y)))
    assert_array_equal(out[2], np.arange(width, dtype=dtype) + x[1])
    expected = x.sum(), x.min(), x.max(), x[2], (x > 0) @ 2 ** np.arange(width), False
    assert scalars == pytest.approx(expected, abs=1e-5)
    assert out.ctypes.data % 64 == 0


@precisions
@pytest.mark.parametrize("stored", ["f8", "f4", "i2"])
def test_transposed_load(dtype, stored):
    width = v.lanes(dtype)
    source, starts = np.arange(-50, 250).astype(stored), np.arange(width)[::-1] * 13
    out = np.empty((width, width), dtype)
    transpose(source, starts, out)
    assert_array_equal(out, source[starts + 1 + np.arange(width)[:, None]])


@precisions
def test_rows_pass_through_a_block_of_either_precision(dtype):
    for length in (3, 37):
        rows = np.arange(41.0 * length).reshape(41, length)
        out = np.zeros_like(rows)
        through_a_block(rows, v.aligned(length * v.lanes(dtype), dtype=dtype), out)
        assert_array_equal(out, rows)


@pytest.mark.parametrize(
    ("dtype", "lowest", "highest", "error", "quick_error"),
    [(np.float64, -1020, 1023, 1e-14, 1.2e-10), (np.float32, -125, 127, 4e-7, 4e-7)],
)
def test_elementary_functions_are_accurate_over_their_ranges(dtype, lowest, highest, error, quick_error):
    rng = np.random.default_rng(0)
    powers = np.r_[rng.uniform(lowest, highest, 4092), 0, -1e9, -np.inf, 1]
    x = np.array(
        [powers, 2 ** rng.uniform(lowest, highest, 4096), *rng.uniform(-np.pi, np.pi, (2, 4096))], dtype
    )
    out = np.empty((5, 4096), dtype)
    functions(x, out)
    x = x.astype(float)
    assert_allclose(out[0], np.exp2(np.maximum(x[0], lowest)), rtol=error)
    assert_allclose(out[1], np.exp2(np.maximum(x[0], lowest)), rtol=quick_error)
    assert out[0, -4] == 1
    assert_allclose(out[2], np.log(x[1]), rtol=error, atol=error)
    assert_allclose(out[3], np.cos(x[2] / 2), atol=error)
    assert_allclose(out[4], np.arctan2(abs(x[2]), x[3]), atol=error)


def test_precisions_do_not_mix():
    with pytest.raises(numba.TypingError, match="do not mix"):
        mixed(np.zeros(16, np.float32))
