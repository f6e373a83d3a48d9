"""Praat's brick-wall low-pass: one long Fourier transform and its inverse, as many short ones.

The signal is laid out as a (rows, columns) matrix. Real transforms run down the columns, lanes being
neighbouring columns. Complex ones then run along the rows, lanes being neighbouring rows, and each row is cut
and transformed back while it is in the cache. `bands` lies between: (row blocks, columns, 2, LANES).
"""

import numpy as np

from lpcore.kernels.signal.fft import Plan, fft, real_bins, times, untangle
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import LANES, get, iota, load, load_transposed, minimum, put, select, store

_FINE = 16


def row_turns(rows: int, columns: int) -> Array:
    """exp(-2πi row × column / size) is the product of a fine and a coarse factor from this small table."""
    row = np.arange(rows // 2 + LANES).reshape(-1, 1, LANES)
    column = np.r_[0:_FINE, 0:columns:_FINE][:, None]
    phase = -2 * np.pi / (rows * columns) * (row * column)
    return np.stack([np.cos(phase), np.sin(phase)], axis=2)


@kernel
def columns_forward(matrix: Array, first: int, stop: int, tables: Plan, bands: Array, work: Array) -> None:
    rows, columns = matrix.shape
    half = rows // 2
    z, real, imaginary = work[0], work[1], work[2]
    for column in range(first, stop, LANES):
        for row in range(rows):
            put(z, row, load(matrix, row * columns + column))
        fft(z, half, tables[0])
        for k in range(half // 2 + 1):
            ax, ay, bx, by = real_bins(z, tables, k)
            put(real, k, ax)
            put(imaginary, k, ay)
            put(real, half - k, bx)
            put(imaginary, half - k, by)
        for block in range(bands.shape[0]):
            for part in range(2):
                tile = load_transposed(work[1 + part], LANES, block * LANES * LANES)
                for j in range(LANES):
                    put(bands, 2 * (block * columns + column + j) + part, tile[j])


@kernel
def rows_cut(
    bands: Array, first: int, stop: int, rows: int, cut: int, tables: Plan, turns: Array, work: Array
) -> None:
    """Leaves conjugates, which makes the forward transform an inverse one."""
    columns, order = bands.shape[1], tables[1]
    size = rows * columns
    z, back, factors = work[0], work[1], work[2]
    for block in range(first, stop):
        band, table = bands[block], turns[block]
        for column in range(columns):
            fine, coarse = 2 * (column % _FINE), 2 * (_FINE + column // _FINE)
            c, s = times(get(table, fine), get(table, fine + 1), get(table, coarse), get(table, coarse + 1))
            put(factors, 2 * column, c)
            put(factors, 2 * column + 1, s)
            x, y = times(get(band, 2 * column), get(band, 2 * column + 1), c, s)
            put(z, 2 * column, x)
            put(z, 2 * column + 1, y)
        fft(z, columns, tables[0])
        # Praat clears its packed spectrum from one position on, which may part a bin's real and imaginary
        # halves: hence two limits.
        for k in range(columns):
            frequency = iota() + (block * LANES + k * rows)
            twice = 2.0 * minimum(frequency, size - frequency)
            put(back, 2 * k, select(twice < cut - 1, get(z, 2 * order[k]) * (0.5 / size), 0.0))
            put(back, 2 * k + 1, select(twice < cut - 2, get(z, 2 * order[k] + 1) * (-0.5 / size), 0.0))
        fft(back, columns, tables[0])
        for column in range(columns):
            i = 2 * order[column]
            x, y = times(
                get(back, i), get(back, i + 1), get(factors, 2 * column), get(factors, 2 * column + 1)
            )
            put(band, 2 * column, x)
            put(band, 2 * column + 1, y)


@kernel
def columns_back(matrix: Array, first: int, stop: int, tables: Plan, bands: Array, work: Array) -> None:
    rows, columns = matrix.shape
    half, order = rows // 2, tables[1]
    z, real, imaginary = work[0], work[1], work[2]
    for column in range(first, stop, LANES):
        for block in range(bands.shape[0]):
            for part in range(2):
                tile = load_transposed(bands, 2 * LANES, (2 * (block * columns + column) + part) * LANES)
                for j in range(LANES):
                    put(work[1 + part], block * LANES + j, tile[j])
        for k in range(half // 2 + 1):
            mirror = half - k
            ax, ay, bx, by = untangle(
                get(real, k), get(imaginary, k), get(real, mirror), get(imaginary, mirror), tables[0], k
            )
            put(z, 2 * k, ax)
            put(z, 2 * k + 1, ay)
            put(z, 2 * mirror, bx)
            put(z, 2 * mirror + 1, by)
        fft(z, half, tables[0])
        for i in range(half):
            store(matrix, 2 * i * columns + column, get(z, 2 * order[i]))
            store(matrix, (2 * i + 1) * columns + column, -get(z, 2 * order[i] + 1))
