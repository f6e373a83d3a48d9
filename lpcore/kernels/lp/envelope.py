"""The power response of an all-pole model, lanes being frequencies.

At π - ω the terms of odd delay change sign and the others do not. So the sums of the two kinds at ω give the
response at both, and only the lower half of the frequencies is worked out.
"""

from numba import uintp

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import LANES, Vec, broadcast, fma, get, put, splat

TILE = 2 * LANES


@kernel(inline=True)
def _response(gain: Vec, real: Vec, imaginary: Vec) -> Vec:
    return gain / fma(real, real, imaginary * imaginary)


@kernel
def envelope_rows(predictor: Array, error: Array, table: Array, out: Array, spare: Array) -> None:
    """table: (tiles, order, 2, TILE), the cosine and sine of each low frequency times each delay.

    spare: (2, tiles × TILE).
    """
    order, points = predictor.shape[1], out.shape[1]
    low, high = spare[0], spare[1]
    for row in range(predictor.shape[0]):
        gain = broadcast(error, row)
        for tile in range(table.shape[0]):
            # Real and imaginary sums at two vectors of frequencies. The kinds change places at each delay.
            x0 = x1 = splat(-1.0)
            y0 = y1 = u0 = u1 = v0 = v1 = splat(0.0)
            for j in range(order):
                w, i = broadcast(predictor, row * order + j), 4 * (tile * order + j)
                x0, u0 = fma(w, get(table, i), u0), x0
                x1, u1 = fma(w, get(table, i + 1), u1), x1
                y0, v0 = fma(w, get(table, i + 2), v0), y0
                y1, v1 = fma(w, get(table, i + 3), v1), y1
            put(low, 2 * tile, _response(gain, x0 + u0, y0 + v0))
            put(low, 2 * tile + 1, _response(gain, x1 + u1, y1 + v1))
            put(high, 2 * tile, _response(gain, x0 - u0, y0 - v0))
            put(high, 2 * tile + 1, _response(gain, x1 - u1, y1 - v1))
        values = out[row]
        for i in range((points + 1) // 2):
            values[i] = low[i]
        for i in range(points // 2):
            values[uintp(points - 1 - i)] = high[i]
