"""Moving rows into and out of blocks. In a block, lanes are rows: vector i holds element i of each row."""

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import (
    LANES,
    Vec,
    broadcast,
    fma,
    get,
    lane,
    load_transposed,
    put,
    splat,
    store,
)

# Zero vectors after the samples in a block, which kernels may read instead of handling a tail.
SLACK = 8


@kernel(inner=True)
def gather(source: Array, starts: Array, length: int, window: Array, block: Array) -> Vec:
    """Transpose LANES segments into a block, times the window unless that is empty. Returns their energy."""
    even = odd = splat(0.0)
    whole = length - length % LANES
    for i in range(0, whole, LANES):
        columns = load_transposed(source, starts, i)
        for j in range(LANES):
            x = columns[j] * broadcast(window, i + j) if window.size else columns[j]
            put(block, i + j, x)
            even, odd = odd, fma(x, x, even)
    for i in range(whole, length):
        for row in range(LANES):
            block[i * LANES + row] = source[starts[row] + i]
        x = get(block, i) * broadcast(window, i) if window.size else get(block, i)
        put(block, i, x)
        even = fma(x, x, even)
    return even + odd


@kernel(inner=True)
def pick_rows(starts: Array, first: int, count: int, picked: Array) -> int:
    """Take `count` starts, repeating the last in spare lanes. Returns the start that follows them."""
    for row in range(LANES):
        picked[row] = starts[first + min(row, count - 1)]
    return starts[min(first + count, starts.size - 1)]


@kernel(inner=True)
def read_rows(rows: Array, first: int, block: Array) -> int:
    """Transpose up to LANES contiguous rows into a block, the last filling spare lanes. Returns how many."""
    count, width = min(LANES, rows.shape[0] - first), rows.shape[1]
    if count == LANES <= width:
        for tile in range((width + LANES - 1) // LANES):
            i = min(tile * LANES, width - LANES)  # the last tile overlaps the one before
            columns = load_transposed(rows, width, first * width + i)
            for j in range(LANES):
                put(block, i + j, columns[j])
    else:
        for i in range(width):
            for row in range(LANES):
                block[i * LANES + row] = rows[first + min(row, count - 1), i]
    return count


@kernel(inner=True)
def write_rows(block: Array, rows: Array, first: int, count: int) -> None:
    width = rows.shape[1]
    if count == LANES <= width:
        for tile in range((width + LANES - 1) // LANES):
            i = min(tile * LANES, width - LANES)
            values = load_transposed(block, LANES, i * LANES)
            for row in range(LANES):
                store(rows, (first + row) * width + i, values[row])
    else:
        for i in range(width):
            for row in range(LANES):
                if row < count:
                    rows[first + row, i] = block[i * LANES + row]


@kernel(inline=True)
def write_lanes(value: Vec, out: Array, first: int, count: int) -> None:
    for row in range(count):
        out[first + row] = lane(value, row)
