"""Filtering by A(z) and by 1 / A(z), with a predictor that may change every `hop` samples.

Every route adds an output's terms in the same order, the oldest first, so all give the same bits. In 1 / A(z)
that order also means that only the last term waits for the previous output.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types, uintp
from numba.extending import intrinsic

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.lanes import gather
from lpcore.kernels.simd.vector import LANES, broadcast, fma, get, load, load_transposed, put, store

CHUNK = 256
TILE = 4 * LANES


class Filter(NamedTuple):
    """Frame i holds from sample offset + i × hop; the first also before that, and the last to the end."""

    predictor: Array  # (rows or 1, frames, order)
    hop: int
    offset: int
    state: Array  # (rows or 1, order): the samples before each row, the oldest first


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c on numbers, rounded as `fma` rounds it on vectors."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        double = ir.DoubleType()
        kind = ir.FunctionType(double, [double] * 3)
        return builder.call(builder.module.declare_intrinsic("llvm.fmuladd", [double], kind), values)

    return types.float64(types.float64, types.float64, types.float64), generate


@kernel(inline=True)
def _frame_at(model: Filter, sample: int) -> int:
    return min(max(sample - model.offset, 0) // model.hop, model.predictor.shape[1] - 1)


@kernel(inline=True)
def _frame_end(model: Filter, frame: int, stop: int) -> int:
    """The sample at which a frame stops holding, or `stop` if that is sooner."""
    if frame == model.predictor.shape[1] - 1:
        return stop
    return min(model.offset + (frame + 1) * model.hop, stop)


@kernel(inline=True)
def _past(model: Filter, samples: Array, row: int, index: int) -> float:
    """samples[row, index], which before the row's start is the filter's state."""
    if index >= 0:
        return samples[row, index]
    return model.state[min(row, model.state.shape[0] - 1), model.state.shape[1] + index]


@kernel(inline=True)
def _inverse_tile(signal: Array, at: int, d: Array, out: Array) -> None:
    """TILE outputs from a flat index, lanes being neighbouring samples."""
    a, b = load(signal, at), load(signal, at + LANES)
    c, e = load(signal, at + 2 * LANES), load(signal, at + 3 * LANES)
    for j in range(d.size - 1, -1, -1):
        weight, i = -broadcast(d, j), at - 1 - j
        a, b = fma(weight, load(signal, i), a), fma(weight, load(signal, i + LANES), b)
        c, e = fma(weight, load(signal, i + 2 * LANES), c), fma(weight, load(signal, i + 3 * LANES), e)
    store(out, at, a)
    store(out, at + LANES, b)
    store(out, at + 2 * LANES, c)
    store(out, at + 3 * LANES, e)


@kernel
def inverse_filter(signal: Array, model: Filter, first: int, stop: int, out: Array) -> None:
    """Filter flat samples first to stop of (rows, samples) by A(z)."""
    samples, order = signal.shape[1], model.predictor.shape[2]
    for row in range(first // samples, (stop - 1) // samples + 1):
        n, last = max(first - row * samples, 0), min(stop - row * samples, samples)
        frame, frames = _frame_at(model, n), model.predictor[min(row, model.predictor.shape[0] - 1)]
        while n < last:
            start, end, d = n, _frame_end(model, frame, last), frames[frame]
            while n < end:
                # A tile may run on into the next frame, which will overwrite that part. At the row's end it
                # overlaps the tile before instead.
                at = min(n, last - TILE)
                if at >= max(start, order) and end - n > 2:
                    _inverse_tile(signal, row * samples + at, d, out)
                    n = min(at + TILE, end)
                    continue
                total = np.float64(signal[row, n])
                for j in range(order - 1, -1, -1):
                    total = multiply_add(-d[j], _past(model, signal, row, n - 1 - j), total)
                out[row, n] = total
                n += 1
            frame += 1


@kernel(inline=True)
def _all_pole_row(signal: Array, model: Filter, row: int, start: int, stop: int, out: Array) -> None:
    frames, order = model.predictor[min(row, model.predictor.shape[0] - 1)], model.predictor.shape[2]
    given, result, n = signal[row], out[row], start
    newest, frame = _past(model, out, row, start - 1), _frame_at(model, start)
    while n < stop:
        end, d = _frame_end(model, frame, stop), frames[frame]
        while n < end:
            total = np.float64(given[uintp(n)])  # an unsigned index spares the test for a negative one
            if n < order:
                for j in range(order - 1, 0, -1):
                    total = multiply_add(d[j], _past(model, out, row, n - 1 - j), total)
            else:
                for j in range(order - 1, 0, -1):
                    total = multiply_add(d[uintp(j)], result[uintp(n - 1 - j)], total)
            result[uintp(n)] = newest = multiply_add(d[0], newest, total)
            n += 1
        frame += 1


@kernel
def all_pole_rows(
    signal: Array, model: Filter, rows: tuple[int, int], span: tuple[int, int], out: Array
) -> None:
    """Filter a span of samples of a range of rows by 1 / A(z). Earlier outputs are in `out`."""
    start, stop = span
    for row in range(*rows):
        _all_pole_row(signal, model, row, start, stop, out)


@kernel(inline=True)
def _all_pole_block(
    signal: Array, model: Filter, first: int, start: int, stop: int, out: Array, work: Array, at: Array
) -> None:
    samples, order = out.shape[1], model.predictor.shape[2]
    d, past, block = work, work[order * LANES :], work[2 * order * LANES :]
    while start < stop:
        frame = _frame_at(model, start)
        length = min(_frame_end(model, frame, stop) - start, CHUNK)
        for lane in range(LANES):
            row = first + lane
            at[lane] = row * samples + start
            values = model.predictor[min(row, model.predictor.shape[0] - 1), frame]
            for j in range(order):
                d[j * LANES + lane] = values[order - 1 - j]
                past[j * LANES + lane] = _past(model, out, row, start - order + j)
        gather(signal, at, length, d[:0], block)
        newest = get(past, order - 1)
        for i in range(length):
            total = get(block, i)
            for j in range(order - 1):
                total = fma(get(d, j), get(past, i + j), total)
            newest = fma(get(d, order - 1), newest, total)
            put(block, i, newest)
        whole = length - length % LANES
        for i in range(0, whole, LANES):
            pieces = load_transposed(block, LANES, i * LANES)
            for lane in range(LANES):
                store(out, at[lane] + i, pieces[lane])
        for i in range(whole, length):
            for lane in range(LANES):
                out[first + lane, start + i] = block[i * LANES + lane]
        start += length


@kernel
def all_pole_lanes(
    signal: Array,
    model: Filter,
    rows: tuple[int, int],
    span: tuple[int, int],
    out: Array,
    work: Array,
    at: Array,
) -> None:
    """`all_pole_rows` on a flat signal and a multiple of LANES rows, lanes being rows.

    work: 2 × order + CHUNK vectors. at: LANES integers.
    """
    (first_row, stop_row), (start, stop) = rows, span
    for first in range(first_row, stop_row, LANES):
        _all_pole_block(signal, model, first, start, stop, out, work, at)
