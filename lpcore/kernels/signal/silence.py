"""Finding digital silence."""

from lpcore.kernels.simd.compile import Array, kernel


@kernel
def mark_silence(signal: Array, starts: Array, ratio: float, length: int, silent: Array) -> None:
    """Whether the stretch from each start × ratio holds only zeros. Speech settles that at once."""
    for row in range(starts.size):
        first = int(starts[row] * ratio)
        i, stop = max(first, 0), min(first + length, signal.size)
        while i < stop and signal[i] == 0:
            i += 1
        silent[row] = i >= stop
