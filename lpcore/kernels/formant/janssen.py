"""Missing samples from a predictor, after Janssen, Veldhuis and Vries (1986).

The energy of the residual is a quadratic form in the samples, whose matrix has b[|i - j|] at (i, j), where b
is the autocorrelation of the inverse filter. Setting its gradient to zero at the missing samples gives a
linear system. Samples further apart than the order do not meet, so its Cholesky factor is a narrow band.
"""

import math

from lpcore.kernels.simd.compile import Array, kernel

_RIDGE = 1e-9  # of the diagonal: keeps the factor real for a predictor with poles on the unit circle


@kernel(inner=True)
def _filter_autocorrelation(predictor: Array, b: Array) -> None:
    order = predictor.size
    for lag in range(order + 1):
        total = -predictor[lag - 1] if lag else 1.0 + _RIDGE
        for j in range(order - lag):
            total += predictor[j] * predictor[j + lag]
        b[lag] = total
    b[0] *= 1.0 + _RIDGE


@kernel(inner=True)
def _solve(x: Array, places: Array, b: Array, factor: Array, steps: Array) -> None:
    """The steps at these places that minimise the residual. factor[i, d] is the factor's entry (i, i - d)."""
    order, nearest = b.size - 1, 0
    for i in range(places.size):
        at = places[i]
        while at - places[nearest] > order:
            nearest += 1
        gradient = b[0] * x[at]
        for lag in range(1, order + 1):
            gradient += b[lag] * (x[at - lag] + x[at + lag])
        step, pivot = -gradient, b[0]
        for j in range(nearest, i):
            entry = b[at - places[j]]
            for k in range(nearest, j):
                entry -= factor[i, i - k] * factor[j, j - k]
            entry /= factor[j, 0]
            factor[i, i - j] = entry
            pivot -= entry * entry
            step -= entry * steps[j]
        factor[i, 0] = math.sqrt(max(pivot, _RIDGE * b[0]))
        steps[i] = step / factor[i, 0]
    for i in range(places.size - 1, -1, -1):
        steps[i] /= factor[i, 0]
        j = i - 1
        while j >= 0 and places[i] - places[j] <= order:
            steps[j] -= factor[i, i - j] * steps[i]
            j -= 1


@kernel
def restore_stretches(
    x: Array, places: Array, rails: Array, stretches: Array, predictors: Array, factor: Array, scratch: Array
) -> None:
    """Replace the clipped samples of each stretch in turn, keeping each beyond the rail that cut it.

    places: the clipped samples, rising, and `order` or more from the ends. rails: their recorded values.
    stretches: (n, 2) ranges of `places`, with a predictor each. factor: (longest range, order + 1).
    """
    order = predictors.shape[1]
    b, steps = scratch[: order + 1], scratch[order + 1 :]
    for row in range(stretches.shape[0]):
        first, stop = stretches[row, 0], stretches[row, 1]
        _filter_autocorrelation(predictors[row], b)
        _solve(x, places[first:stop], b, factor, steps)
        for i in range(first, stop):
            value = x[places[i]] + steps[i - first]
            x[places[i]] = value if value / rails[i] > 1.0 else rails[i]
