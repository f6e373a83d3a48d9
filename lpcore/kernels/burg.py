"""Burg's lattice on a block of frames."""

from lpcore.kernels.compile import Array, kernel
from lpcore.kernels.levinson import settle
from lpcore.kernels.status import OK, SINGULAR, VANISHED
from lpcore.kernels.vector import Vec, any_lane, fma, get, put, select, splat

# The denominator follows from the last one, but is summed anew once it has shrunk by this factor,
# before cancellation can cost more than a few digits.
_RESUM = 1e-3


@kernel(inner=True)
def burg(
    forward: Array, length: int, energy: Vec, order: int, reflection: Array, backward: Array
) -> tuple[Vec, Vec]:
    """Returns the residual energy and OK or SINGULAR. Overwrites the frames, which come in `forward`."""
    alive = energy > 0.0
    error = energy
    k = splat(0.0)
    summed = power = energy + energy
    for m in range(order):
        # At order 0 both errors are the frame itself.
        behind = backward if m else forward
        f, b = get(forward, m), get(behind, m)
        dropped, b = fma(-k, b, f), fma(-k, f, b)
        s0 = s1 = splat(0.0)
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
            p0 = p1 = p2 = p3 = splat(0.0)
            for i in range(m + 1, length):
                f, b = get(forward, i), get(backward, i)
                p0, p1, p2, p3 = p2, p3, fma(f, f, p0), fma(b, b, p1)
            power = select(stale, (p0 + p1) + (p2 + p3), power)
            summed = select(stale, power, summed)
        k, alive = settle(2.0 * (s0 + s1) / power, alive & (power > energy * VANISHED**2))
        put(reflection, m, k)
        error = error * fma(-k, k, 1.0)
    return error, select(alive, OK, SINGULAR)
