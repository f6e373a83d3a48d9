"""Moving rows into and out of blocks. In a block, lanes are rows: vector i holds element i of each row.

The block's dtype sets the precision and the number of lanes; the rows may have another.
"""

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import (
    Vec,
    broadcast,
    fma,
    get,
    lane,
    lanes,
    load_transposed,
    put,
    splat,
    store,
)

# Zero vectors after the samples in a block, which kernels may read instead of handling a tail.
SLACK = 8


@kernel(inner=True)
def gather(source: Array, starts: Array, length: int, window: Array, block: Array) -> Vec:
    """Transpose a segment for each lane into a block, times the window unless that is empty.

    Returns their energy.
    """
    width = lanes(block)
    even = odd = splat(0.0, block)
    whole = length - length % width
    for i in range(0, whole, width):
        columns = load_transposed(source, starts, i, block)
        for j in range(width):
            x = columns[j] * broadcast(window, i + j, block) if window.size else columns[j]
            put(block, i + j, x)
            even, odd = odd, fma(x, x, even)
    for i in range(whole, length):
        for row in range(width):
            block[i * width + row] = source[starts[row] + i]
        x = get(block, i) * broadcast(window, i, block) if window.size else get(block, i)
        put(block, i, x)
        even = fma(x, x, even)
    return even + odd


@kernel(inner=True)
def pick_rows(starts: Array, first: int, count: int, picked: Array) -> int:
    """Take `count` starts, repeating the last to fill `picked`. Returns the start that follows them."""
    for row in range(picked.size):
        picked[row] = starts[first + min(row, count - 1)]
    return starts[min(first + count, starts.size - 1)]


@kernel(inner=True)
def read_rows(rows: Array, first: int, block: Array) -> int:
    """Transpose contiguous rows into a block, the last filling spare lanes. Returns how many."""
    width = lanes(block)
    count, length = min(width, rows.shape[0] - first), rows.shape[1]
    if count == width <= length:
        for tile in range((length + width - 1) // width):
            i = min(tile * width, length - width)  # the last tile overlaps the one before
            columns = load_transposed(rows, length, first * length + i, block)
            for j in range(width):
                put(block, i + j, columns[j])
    else:
        for i in range(length):
            for row in range(width):
                block[i * width + row] = rows[first + min(row, count - 1), i]
    return count


@kernel(inner=True)
def write_rows(block: Array, rows: Array, first: int, count: int) -> None:
    """Transpose the first `count` lanes of a block into rows."""
    width, length = lanes(block), rows.shape[1]
    if count == width <= length:
        for tile in range((length + width - 1) // width):
            i = min(tile * width, length - width)
            values = load_transposed(block, width, i * width, block)
            for row in range(width):
                store(rows, (first + row) * length + i, values[row])
    else:
        for i in range(length):
            for row in range(width):
                if row < count:
                    rows[first + row, i] = block[i * width + row]


@kernel(inline=True)
def write_lanes(value: Vec, out: Array, first: int, count: int) -> None:
    for row in range(count):
        out[first + row] = lane(value, row)
