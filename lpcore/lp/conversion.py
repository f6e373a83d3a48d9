"""Conversions among the five kinds of LP feature."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lpcore import checks
from lpcore.checks import MAX_ORDER, Floats
from lpcore.kernels.lp.convert import convert_rows, lsf_to_predictor, reflection_to_lsf
from lpcore.kernels.lp.recursions import CEPSTRUM, LAR, LSF, PREDICTOR, REFLECTION
from lpcore.kernels.simd.vector import LANES, aligned
from lpcore.parallel import run_blocks

KINDS = {"predictor": PREDICTOR, "reflection": REFLECTION, "lar": LAR, "cepstrum": CEPSTRUM, "lsf": LSF}
MAX_CEPSTRA = 65_536


def _map_rows(
    step: Callable[[Floats, Floats, Floats], None], rows: Floats, width: int, pair_ns: float
) -> Floats:
    """Run step(rows, out, scratch) in blocks. pair_ns is its cost for each value in times each value out."""
    rows, out = checks.frozen(rows), np.empty((len(rows), width))

    def work(start: int, stop: int) -> None:
        step(rows[start:stop], out[start:stop], aligned(4, (max(rows.shape[1], width) + 2) * LANES))

    run_blocks(work, len(rows), 20 + rows.shape[1] * width * pair_ns, multiple=LANES)
    return out


def _recursions(rows: Floats, source: int, target: int, width: int) -> Floats:
    order = rows.shape[1]
    return _map_rows(
        lambda part, out, work: convert_rows(part, source, target, order, out, work), rows, width, 0.4
    )


def convert(values: ArrayLike, source: str, target: str, *, count: int | None = None) -> Floats:
    """Convert LP features from one kind to another.

    Parameters
    ----------
    values : array_like, shape (..., order)
    source, target : {"predictor", "reflection", "lar", "cepstrum", "lsf"}
        "lar" is log area ratios. Cepstra start at c1. "lsf" is line spectral frequencies, ascending, in
        radians.
    count : int, optional
        The number of values to return. Cepstra go on past the order; from cepstra, it is the order.

    Returns
    -------
    ndarray, shape (..., order) or (..., count)
        An unstable filter has NaN for its log area ratios and line spectral frequencies.

    Examples
    --------
    >>> import lpcore
    >>> lpcore.convert([0.5], "predictor", "cepstrum", count=3).round(4)
    array([0.5   , 0.125 , 0.0417])
    """
    have, want = checks.choice(source, "source", KINDS), checks.choice(target, "target", KINDS)
    rows, shape = checks.coefficient_rows(values, "values", MAX_CEPSTRA if have == CEPSTRUM else MAX_ORDER)
    order = rows.shape[1]
    width = checks.integer(order if count is None else count, "count", 1, MAX_CEPSTRA)
    if have == CEPSTRUM:
        order = checks.integer(min(order, width), "the order", 1, MAX_ORDER)
        rows = rows[:, :order]
    if want != CEPSTRUM and width != order:
        raise ValueError(f"count is {width}, but a model of order {order} has {order} {target} values")
    if have == want and width == order:
        return rows.reshape(*shape, width).copy()

    # The recursions lead from and to the other three kinds, so these two take a step before or after them.
    if have == LAR:
        rows, have = np.tanh(-0.5 * rows), REFLECTION
    elif have == LSF:
        if ((rows < 0) | (rows > np.pi)).any() or (rows[:, 1:] < rows[:, :-1]).any():
            raise ValueError("line spectral frequencies must ascend, in radians from 0 to π")
        rows, have = _map_rows(lsf_to_predictor, rows, order, 1), PREDICTOR
    goal = REFLECTION if want == LSF else want
    if have != goal or goal == CEPSTRUM:  # from cepstra to more cepstra
        rows = _recursions(rows, have, goal, width)
    if want == LSF:
        rows = _map_rows(reflection_to_lsf, rows, order, 3)
    return rows.reshape(*shape, width)


def is_stable(predictor: ArrayLike) -> NDArray[np.bool_]:
    """Whether all poles of 1 / A(z) lie inside the unit circle.

    Parameters
    ----------
    predictor : array_like, shape (..., order)

    Returns
    -------
    ndarray of bool, shape (...)
    """
    return np.asarray((abs(convert(predictor, "predictor", "reflection")) < 1).all(axis=-1))
