"""A(z) from its roots, lanes being frames.

Multiplying the factors out loses many digits at high orders, unless they come in a good sequence. The
product's values on the unit circle are accurate in any sequence, and their inverse Fourier transform is A.
"""

from lpcore.kernels.signal.fft import times
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.lanes import read_rows, write_lanes, write_rows
from lpcore.kernels.simd.vector import LANES, broadcast, fma, get, put, splat


@kernel
def predictor_rows(roots: Array, circle: Array, out: Array, imaginary: Array, work: Array) -> None:
    """roots: (rows, 2 × order), and circle: exp(-2πi k / (order + 1)), both as real views of complex arrays.

    imaginary: (rows,), the share of the squared coefficients that is imaginary and has been left out.
    """
    order = out.shape[1]
    size = order + 1
    z, values, d = work[0], work[1], work[2]
    for first in range(0, roots.shape[0], LANES):
        count = read_rows(roots, first, z)
        for k in range(size):
            c, s = broadcast(circle, 2 * k), broadcast(circle, 2 * k + 1)
            x, y = splat(1.0), splat(0.0)
            for i in range(order):
                turned_x, turned_y = times(get(z, 2 * i), get(z, 2 * i + 1), c, s)
                x, y = times(x, y, 1.0 - turned_x, -turned_y)
            put(values, 2 * k, x / size)
            put(values, 2 * k + 1, y / size)
        real_power, imaginary_power = splat(1.0), splat(0.0)
        for j in range(1, size):
            x = y = splat(0.0)
            t = 0  # j × k modulo the size
            for k in range(size):
                c, s = broadcast(circle, 2 * t), broadcast(circle, 2 * t + 1)
                dx, dy = times(get(values, 2 * k), get(values, 2 * k + 1), c, -s)
                x, y = x + dx, y + dy
                t = t + j if t + j < size else t + j - size
            put(d, j - 1, -x)
            real_power, imaginary_power = fma(x, x, real_power), fma(y, y, imaginary_power)
        write_rows(d, out, first, count)
        write_lanes(imaginary_power / (real_power + imaginary_power), imaginary, first, count)
