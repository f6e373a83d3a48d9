"""Rows of one kind of LP feature to rows of another. Line spectral frequencies compile only when used."""

from lpcore.kernels.lp.lsf import line_frequencies, lines_to_predictor
from lpcore.kernels.lp.recursions import (
    CEPSTRUM,
    LAR,
    PREDICTOR,
    REFLECTION,
    cepstrum_to_predictor,
    step_down,
    step_up,
    write_features,
)
from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.lanes import read_rows, write_rows
from lpcore.kernels.simd.vector import LANES


@kernel
def convert_rows(values: Array, source: int, target: int, order: int, out: Array, work: Array) -> None:
    """The source is PREDICTOR, REFLECTION or CEPSTRUM."""
    d, k, spare = work[0], work[1], work[2]
    for first in range(0, values.shape[0], LANES):
        count = read_rows(values, first, d if source == PREDICTOR else k if source == REFLECTION else spare)
        if source == CEPSTRUM:
            cepstrum_to_predictor(spare, order, d)
        if source == REFLECTION:
            step_up(k, order, d)
        elif target in (REFLECTION, LAR):
            step_down(d, order, k)
        write_features(target, d, k, order, spare, out, first, count)


@kernel
def reflection_to_lsf(values: Array, out: Array, work: Array) -> None:
    for first in range(0, values.shape[0], LANES):
        count = read_rows(values, first, work[0])
        line_frequencies(work[0], values.shape[1], work[1], work[2], work[3])
        write_rows(work[1], out, first, count)


@kernel
def lsf_to_predictor(values: Array, out: Array, work: Array) -> None:
    for first in range(0, values.shape[0], LANES):
        count = read_rows(values, first, work[0])
        lines_to_predictor(work[0], values.shape[1], work[1], work[2])
        write_rows(work[1], out, first, count)
