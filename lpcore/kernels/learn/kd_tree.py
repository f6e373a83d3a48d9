"""Ordering points so that neighbours in the order are neighbours in space (a k-d tree's leaves)."""

from lpcore.kernels.simd.compile import Array, kernel


@kernel(inner=True)
def _widest(points: Array, start: int, stop: int) -> int:
    """The axis along which a sample of the points reaches furthest."""
    best, reach = 0, -1.0
    for axis in range(points.shape[1]):
        low = high = points[start, axis]
        for i in range(start, stop, 1 + (stop - start) // 64):
            low, high = min(low, points[i, axis]), max(high, points[i, axis])
        if high - low > reach:
            best, reach = axis, high - low
    return best


@kernel(inner=True)
def _partition(points: Array, order: Array, axis: int, low: int, high: int, middle: int) -> None:
    """Hoare's selection: move the points that are lowest on an axis in front of `middle`."""
    seed = middle
    while low < high:
        seed = (seed * 1103515245 + 12345) & 0x7FFFFFFF  # the C standard's sample generator
        pivot, i, j = points[low + seed % (high - low + 1), axis], low, high
        while i <= j:
            while points[i, axis] < pivot:
                i += 1
            while points[j, axis] > pivot:
                j -= 1
            if i <= j:
                order[i], order[j] = order[j], order[i]
                for k in range(points.shape[1]):
                    points[i, k], points[j, k] = points[j, k], points[i, k]
                i, j = i + 1, j - 1
        if j < middle:
            low = i
        if middle < i:
            high = j


@kernel
def sort_into_leaves(points: Array, order: Array, leaf: int) -> None:
    """Permute points and order alike, so that each run of `leaf` points is compact.

    Level by level, each stretch is halved along its widest axis.
    """
    width = leaf
    while 2 * width < len(points):
        width *= 2
    while width >= leaf:
        for start in range(0, len(points) - width, 2 * width):
            stop = min(start + 2 * width, len(points))
            _partition(points, order, _widest(points, start, stop), start, stop - 1, start + width)
        width //= 2
