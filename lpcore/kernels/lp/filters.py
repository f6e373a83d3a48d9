"""Filtering by A(z) and by 1 / A(z), with a predictor that may change every `hop` samples.

predictor: (rows or 1, frames, order). The last frame holds to the end of the signal.
"""

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.lanes import gather
from lpcore.kernels.simd.vector import LANES, broadcast, fma, get, load, put, splat, store

CHUNK = 256
TILE = 4 * LANES


@kernel
def inverse_filter(
    signal: Array, predictor: Array, hop: int, first: int, stop: int, out: Array, work: Array
) -> None:
    """Flat samples first to stop, lanes being neighbouring samples. work: order + CHUNK + TILE values."""
    samples, order = signal.shape[1], predictor.shape[2]
    while first < stop:
        row, start = divmod(first, samples)
        frame = min(start // hop, predictor.shape[1] - 1)
        end = samples if frame == predictor.shape[1] - 1 else min((frame + 1) * hop, samples)
        count = min(end - start, stop - first, CHUNK)
        d = predictor[min(row, predictor.shape[0] - 1), frame]
        missing = max(order - start, 0)
        for i in range(missing):
            work[i] = 0.0
        given, copy = signal[row, start - order + missing : start + count], work[missing:]
        for i in range(given.size):
            copy[i] = given[i]
        for tile in range((count + TILE - 1) // TILE):
            i = tile * TILE + order
            a, b, c, e = (
                load(work, i),
                load(work, i + LANES),
                load(work, i + 2 * LANES),
                load(work, i + 3 * LANES),
            )
            for j in range(order):
                weight, at = -broadcast(d, j), i - 1 - j
                a, b = fma(weight, load(work, at), a), fma(weight, load(work, at + LANES), b)
                c, e = fma(weight, load(work, at + 2 * LANES), c), fma(weight, load(work, at + 3 * LANES), e)
            # Later tiles look back no further than this tile's end.
            results = a, b, c, e
            for j in range(4):
                store(work, i - order + j * LANES, results[j])
        target = out[row, start : start + count]
        for i in range(count):
            target[i] = work[i]
        first += count


@kernel
def all_pole_filter(
    signal: Array,
    predictor: Array,
    hop: int,
    rows: tuple[int, int],
    span: tuple[int, int],
    out: Array,
    past: Array,
    d: Array,
    at: Array,
) -> None:
    """A span of samples of some rows of a flat signal, lanes being rows. Earlier samples are in `out`."""
    samples, order = out.shape[1], predictor.shape[2]
    block = past[order * LANES :]
    for first in range(rows[0], rows[1], LANES):
        count = min(LANES, rows[1] - first)
        start, stop = span
        while start < stop:
            frame = min(start // hop, predictor.shape[1] - 1)
            end = stop if frame == predictor.shape[1] - 1 else min((frame + 1) * hop, stop)
            length = min(end - start, CHUNK)
            for lane in range(LANES):
                row = first + min(lane, count - 1)
                at[lane] = row * samples + start
                values = predictor[min(row, predictor.shape[0] - 1), frame]
                for j in range(order):
                    d[(order - 1 - j) * LANES + lane] = values[j]
                    past[(order - 1 - j) * LANES + lane] = out[row, start - 1 - j] if j < start else 0.0
            gather(signal, at, length, d[:0], block)
            newest = get(past, order - 1)
            for i in range(length):
                # The oldest terms come first, so that only the last one waits for the previous output.
                a, b = get(block, i), splat(0.0)
                for j in range(order - 1):
                    a, b = b, fma(get(d, j), get(past, i + j), a)
                newest = fma(get(d, order - 1), newest, a + b)
                put(block, i, newest)
            for lane in range(count):
                target = out[first + lane, start : start + length]
                for i in range(length):
                    target[i] = block[i * LANES + lane]
            start += length
