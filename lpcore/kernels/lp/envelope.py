"""The power response of an all-pole model, lanes being frequencies."""

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import LANES, broadcast, fma, get, put, splat

TILE = 4 * LANES


@kernel
def envelope_rows(predictor: Array, error: Array, table: Array, out: Array, spare: Array) -> None:
    """table: (tiles, order, 2, TILE), the cosine and sine of each frequency times each delay."""
    order = predictor.shape[1]
    for row in range(predictor.shape[0]):
        gain = broadcast(error, row)
        for tile in range(table.shape[0]):
            a = b = c = d = splat(-1.0)
            e = f = g = h = splat(0.0)
            for j in range(order):
                w, i = broadcast(predictor, row * order + j), 8 * (tile * order + j)
                a, b = fma(w, get(table, i), a), fma(w, get(table, i + 1), b)
                c, d = fma(w, get(table, i + 2), c), fma(w, get(table, i + 3), d)
                e, f = fma(w, get(table, i + 4), e), fma(w, get(table, i + 5), f)
                g, h = fma(w, get(table, i + 6), g), fma(w, get(table, i + 7), h)
            put(spare, 4 * tile, gain / fma(a, a, e * e))
            put(spare, 4 * tile + 1, gain / fma(b, b, f * f))
            put(spare, 4 * tile + 2, gain / fma(c, c, g * g))
            put(spare, 4 * tile + 3, gain / fma(d, d, h * h))
        values = out[row]
        for i in range(values.size):
            values[i] = spare[i]
