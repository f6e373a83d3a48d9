"""Burg's method on a block of frames.

Its sums follow from the autocorrelation and the samples at the frame's ends (K. Vos, "A fast implementation
of Burg's method", 2013), for a quarter of the lattice's work. That squares the condition number, so frames
that are too well predicted go through the lattice after all.
"""

from lpcore.kernels.lp.levinson import safe_reflection
from lpcore.kernels.lp.status import OK, SINGULAR, VANISHED
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import Vec, any_lane, fma, get, lanes, put, select, splat

# The denominator follows from the last one, but is summed anew once it has shrunk by this factor,
# before cancellation can cost more than a few digits.
_RESUM = 1e-3
# The most that the short cut may magnify rounding errors by.
_WORST_CONDITION = 1e6


@kernel(inner=True)
def _lattice(
    forward: Array, length: int, energy: Vec, order: int, reflection: Array, backward: Array
) -> tuple[Vec, Vec]:
    """The textbook form, which carries the forward and backward errors of every sample from order to order.

    One pass updates them by the last coefficient and sums their products for the next. Overwrites the frame.
    """
    alive = energy > 0.0
    error = energy
    k = splat(0.0, forward)
    summed = power = energy + energy
    for m in range(order):
        # At order 0 both errors are the frame itself.
        behind = backward if m else forward
        f, b = get(forward, m), get(behind, m)
        dropped, b = fma(-k, b, f), fma(-k, f, b)
        s0 = s1 = splat(0.0, forward)
        for i in range(m + 1, length):
            f, older = get(forward, i), get(behind, i)
            updated = fma(-k, older, f)
            put(forward, i, updated)
            put(backward, i, b)
            s0, s1 = s1, fma(updated, b, s0)
            b = fma(-k, f, older)
        power = fma(-k, k, 1.0) * power - fma(dropped, dropped, b * b)
        stale = alive & ~(power > summed * _RESUM)
        if any_lane(stale):
            p0 = p1 = p2 = p3 = splat(0.0, forward)
            for i in range(m + 1, length):
                f, b = get(forward, i), get(backward, i)
                p0, p1, p2, p3 = p2, p3, fma(f, f, p0), fma(b, b, p1)
            power = select(stale, (p0 + p1) + (p2 + p3), power)
            summed = select(stale, power, summed)
        k, alive = safe_reflection(2.0 * (s0 + s1) / power, alive & (power > energy * VANISHED**2))
        put(reflection, m, k)
        error = error * fma(-k, k, 1.0)
    return error, select(alive, OK, SINGULAR)


@kernel(inner=True)
def _from_correlations(
    x: Array, length: int, lags: Array, order: int, reflection: Array, work: Array
) -> tuple[Vec, Vec]:
    """Returns the residual energy and a condition number.

    a is the error filter, g the sum of the forward and backward covariance matrices times a,
    and r that matrix's next row.
    """
    size, last = (order + 2) * lanes(x), length - 1
    a, g, r = work[:size], work[size : 2 * size], work[2 * size :]
    error = energy = get(lags, 0)
    condition, norm = splat(1.0, x), splat(1.0, x)
    put(a, 0, 1.0)
    across = 2.0 * get(lags, 1)
    power = 2.0 * energy - get(x, 0) * get(x, 0) - get(x, last) * get(x, last)
    put(g, 0, power)
    put(g, 1, across)
    put(r, 0, across)
    for m in range(1, order + 1):
        k = across / power
        put(reflection, m - 1, k)
        error = error * fma(-k, k, 1.0)
        condition += energy * norm / abs(power) + energy / abs(error)
        if m == order:
            break
        # Step a and g up to order m, then take out of r and g the sample that each end of the frame loses.
        put(a, m, 0.0)
        head = tail = splat(0.0, x)
        for j in range((m + 2) >> 1):
            low, high = get(a, j), get(a, m - j)
            put(a, j, fma(-k, high, low))
            put(a, m - j, fma(-k, low, high))
            low, high = get(g, j), get(g, m - j)
            put(g, j, fma(-k, high, low))
            put(g, m - j, fma(-k, low, high))
        for j in range(m, 0, -1):
            without_tail = fma(-get(x, length - j), get(x, last - m), get(r, j - 1))
            put(r, j, fma(-get(x, j - 1), get(x, m), without_tail))
        put(r, 0, 2.0 * get(lags, m + 1))
        across = power = norm = splat(0.0, x)
        for j in range(m + 1):
            head, tail = fma(get(x, m - j), get(a, j), head), fma(get(x, last - m + j), get(a, j), tail)
            across, norm = fma(get(r, j), get(a, j), across), fma(get(a, j), get(a, j), norm)
        put(g, m + 1, across)
        put(a, m + 1, 0.0)
        for j in range(m + 1):
            value = fma(-get(x, m - j), head, fma(-get(x, last - m + j), tail, get(g, j)))
            put(g, j, value)
            power, across = fma(get(a, j), value, power), fma(get(a, m + 1 - j), value, across)
    return error, condition


@kernel(inner=True)
def burg(
    block: Array, length: int, order: int, lags: Array, reflection: Array, spare: Array, work: Array
) -> tuple[Vec, Vec]:
    """Returns the residual energy and OK or SINGULAR. `work` holds 3 × (order + 2) and `length` vectors."""
    energy = get(lags, 0)
    error, condition = _from_correlations(block, length, lags, order, reflection, work)
    redo = ~(condition < _WORST_CONDITION) & (energy > 0.0)
    if not any_lane(redo):
        return select(energy > 0.0, error, energy), splat(OK, block)
    exact, status = _lattice(block, length, energy, order, spare, work)
    for m in range(order):
        put(reflection, m, select(redo, get(spare, m), get(reflection, m)))
    return select(redo | (energy == 0.0), exact, error), select(redo, status, OK)
