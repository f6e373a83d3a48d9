"""One fully connected layer in single precision. Lanes are units.

Each sum runs over the inputs in order, so, unlike with BLAS, a row's result does not depend on its batch.
"""

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import Vec, broadcast, fma, get, lanes, maximum, store

ROWS = 6  # at a time, by two vectors of units: twelve sums, which fit the registers of any processor

Pair = tuple[Vec, Vec]


@kernel(inline=True)
def _add(sums: Pair, x: Vec, weights: Pair) -> Pair:
    return fma(x, weights[0], sums[0]), fma(x, weights[1], sums[1])


@kernel
def dense(x: Array, panels: Array, lowest: float, out: Array) -> None:
    """out = max(x @ weights + bias, lowest), for x (rows, inputs) and out (rows, units).

    panels: (units / width, inputs + 1, width), where width is two vectors and the last input is the bias.
    """
    rows, inputs = x.shape
    for index in range(panels.shape[0]):
        panel = panels[index]
        for first in range(0, rows, ROWS):
            # Past the end, the last row is done again.
            last = rows - 1
            r0, r1, r2 = first, min(first + 1, last), min(first + 2, last)
            r3, r4, r5 = min(first + 3, last), min(first + 4, last), min(first + 5, last)
            a = b = c = d = e = f = get(panel, 2 * inputs), get(panel, 2 * inputs + 1)
            for k in range(inputs):
                weights = get(panel, 2 * k), get(panel, 2 * k + 1)
                a = _add(a, broadcast(x, r0 * inputs + k), weights)
                b = _add(b, broadcast(x, r1 * inputs + k), weights)
                c = _add(c, broadcast(x, r2 * inputs + k), weights)
                d = _add(d, broadcast(x, r3 * inputs + k), weights)
                e = _add(e, broadcast(x, r4 * inputs + k), weights)
                f = _add(f, broadcast(x, r5 * inputs + k), weights)
            sums = a, b, c, d, e, f
            for row in range(min(ROWS, rows - first)):
                at = (first + row) * out.shape[1] + index * panels.shape[2]
                store(out, at, maximum(sums[row][0], lowest))
                store(out, at + lanes(out), maximum(sums[row][1], lowest))
