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
from lpcore.kernels.simd.vector import LANES, broadcast, fma, get, load, load_transposed, prefetch, put, store

CHUNK = 256
TILE = 4 * LANES
_AHEAD = 256  # coefficients; the processor does not foresee reads that run backwards through each predictor


class Filter(NamedTuple):
    """Frame i holds from sample offset + i × hop; the first also before that, and the last to the end."""

    predictor: Array  # (rows or 1, frames × order)
    frames: int
    hop: int
    offset: int
    state: Array  # (rows or 1, order): the samples before each row, the oldest first


@intrinsic
def _multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c on numbers, rounded as `fma` rounds it on vectors."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        double = ir.DoubleType()
        kind = ir.FunctionType(double, [double] * 3)
        return builder.call(builder.module.declare_intrinsic("llvm.fmuladd", [double], kind), values)

    return types.float64(types.float64, types.float64, types.float64), generate


@kernel(inline=True)
def _own(rows: Array, row: int) -> int:
    """The row, or 0 in an array whose one row serves all."""
    return min(row, rows.shape[0] - 1)


@kernel(inline=True)
def _frame_at(model: Filter, sample: int) -> int:
    return min(max(sample - model.offset, 0) // model.hop, model.frames - 1)


@kernel(inline=True)
def _frame_end(model: Filter, frame: int, stop: int) -> int:
    """The sample at which a frame stops holding, or `stop` if that is sooner."""
    if frame == model.frames - 1:
        return stop
    return min(model.offset + (frame + 1) * model.hop, stop)


@kernel(inline=True)
def _past(model: Filter, samples: Array, row: int, index: int) -> float:
    """samples[row, index], which before the row's start is the filter's state."""
    if index >= 0:
        return samples[row, index]
    return model.state[_own(model.state, row), model.state.shape[1] + index]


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
    samples, order = signal.shape[1], model.state.shape[1]
    for row in range(first // samples, (stop - 1) // samples + 1):
        n, last = max(first - row * samples, 0), min(stop - row * samples, samples)
        frame, frames = _frame_at(model, n), model.predictor[_own(model.predictor, row)]
        while n < last:
            start, end, d = n, _frame_end(model, frame, last), frames[frame * order : (frame + 1) * order]
            while n < end:
                # A tile may run on into the next frame, which will overwrite that part. At the row's end it
                # overlaps the tile before instead.
                at = min(n, last - TILE)
                if at >= max(start, order) and end - n > 2:
                    _inverse_tile(signal, row * samples + at, d, out)
                    n = min(at + TILE, end)
                    continue
                total = np.float64(signal[row, n])
                if n >= order:
                    past = signal[row, n - order :]
                    prefetch(d, _AHEAD)
                    for j in range(order):
                        total = _multiply_add(-d[uintp(order - 1 - j)], past[j], total)
                else:
                    for j in range(order - 1, -1, -1):
                        total = _multiply_add(-d[j], _past(model, signal, row, n - 1 - j), total)
                out[row, n] = total
                n += 1
            frame += 1


@kernel(inline=True)
def _all_pole_quads(given: Array, d: Array, stride: int, order: int, n: int, stop: int, y: Array) -> int:
    """Outputs from n on, four at a time, and where they end. Output n + i has its predictor at d[i × stride].

    The terms of delay 4 and more need no output of the same four, so their sums run side by side.
    Unsigned indices spare the test for a negative one.
    """
    y1, y2, y3, at = y[n - 1], y[n - 2], y[n - 3], 0
    while n + 4 <= stop:
        for i in range(0, 4 * stride, 8):
            prefetch(d, at + _AHEAD + i)
        da, db, dc, de = d[at:], d[at + stride :], d[at + 2 * stride :], d[at + 3 * stride :]
        a, b = np.float64(given[uintp(n)]), np.float64(given[uintp(n + 1)])
        c, e = np.float64(given[uintp(n + 2)]), np.float64(given[uintp(n + 3)])
        ya, yb, yc = y[uintp(n - order)], y[uintp(n + 1 - order)], y[uintp(n + 2 - order)]
        for delay in range(order, 3, -1):
            j, ye = uintp(delay - 1), y[uintp(n + 3 - delay)]
            a, b = _multiply_add(da[j], ya, a), _multiply_add(db[j], yb, b)
            c, e = _multiply_add(dc[j], yc, c), _multiply_add(de[j], ye, e)
            ya, yb, yc = yb, yc, ye
        a = _multiply_add(da[0], y1, _multiply_add(da[1], y2, _multiply_add(da[2], y3, a)))
        y3 = _multiply_add(db[0], a, _multiply_add(db[1], y1, _multiply_add(db[2], y2, b)))
        y2 = _multiply_add(dc[0], y3, _multiply_add(dc[1], a, _multiply_add(dc[2], y1, c)))
        y1 = _multiply_add(de[0], y2, _multiply_add(de[1], y3, _multiply_add(de[2], a, e)))
        y[uintp(n)], y[uintp(n + 1)], y[uintp(n + 2)], y[uintp(n + 3)] = a, y3, y2, y1
        n, at = n + 4, at + 4 * stride
    return n


@kernel(inline=True)
def _all_pole_row(signal: Array, model: Filter, row: int, n: int, stop: int, out: Array) -> None:
    frames, order = model.predictor[_own(model.predictor, row)], model.state.shape[1]
    newest = _past(model, out, row, n - 1)
    while n < stop:
        frame = _frame_at(model, n)
        end, stride = _frame_end(model, frame, stop), 0
        if model.hop == 1 and end == n + 1:  # each sample has the next predictor, up to the last
            end, stride = max(min(stop, model.offset + model.frames), end), order
        if n < order:
            end = n + 1
        d = frames[frame * order :]
        if 3 <= order <= n:
            done = _all_pole_quads(signal[row], d, stride, order, n, end, out[row])
            n, d, newest = done, d[(done - n) * stride :], out[row, done - 1]
        for i in range(end - n):
            total = np.float64(signal[row, n + i])
            for j in range(order - 1, 0, -1):
                total = _multiply_add(d[i * stride + j], _past(model, out, row, n + i - 1 - j), total)
            out[row, n + i] = newest = _multiply_add(d[i * stride], newest, total)
        n = end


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
    samples, order = out.shape[1], model.state.shape[1]
    d, past, block = work, work[order * LANES :], work[2 * order * LANES :]
    while start < stop:
        frame = _frame_at(model, start)
        length = min(_frame_end(model, frame, stop) - start, CHUNK)
        for lane in range(LANES):
            row = first + lane
            at[lane] = row * samples + start
            values = model.predictor[_own(model.predictor, row), frame * order :]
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
