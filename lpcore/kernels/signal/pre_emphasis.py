"""First-order pre-emphasis, alone and while laying many signals out for framing.

The arithmetic has the precision of the output.
"""

from typing import NamedTuple

from lpcore.kernels.simd.compile import Array, kernel
from lpcore.kernels.simd.vector import fma, lane, lanes, load, splat, store


class Signals(NamedTuple):
    """Signals in one flat array."""

    samples: Array
    starts: Array
    lengths: Array
    first_frames: Array  # where each one's frames begin among those of all, and at the end their number


@kernel(inner=True)
def _emphasize(
    x: Array, start: int, count: int, before: float, coefficient: float, out: Array, at: int
) -> None:
    """out[at : at + count] from the samples that begin at x[start] and follow `before`."""
    if coefficient == 0.0:  # 0 × NaN would spoil the next sample too
        given, target = x[start : start + count], out[at : at + count]
        for i in range(count):
            target[i] = given[i]
        return
    width = lanes(out)
    for i in range(count if count <= width else 1):
        previous = splat(x[start + i - 1] if i else before, out)
        out[at + i] = lane(fma(-coefficient, previous, x[start + i]), 0)
    if count > width:
        for step in range((count + width - 2) // width):
            i = min(1 + step * width, count - width)  # the last vector overlaps the one before
            store(out, at + i, fma(-coefficient, load(x, start + i - 1, out), load(x, start + i, out)))


@kernel
def emphasize_rows(
    rows: Array, length: int, before: Array, coefficient: float, out: Array, first: int, stop: int
) -> None:
    """Samples first to stop of flat rows of one length. before: (rows or 1,), the sample before each row."""
    for row in range(first // length, (stop - 1) // length + 1):
        start, end = max(row * length, first), min((row + 1) * length, stop)
        previous = before[min(row, before.size - 1)] if start == row * length else rows[start - 1]
        _emphasize(rows, start, end - start, previous, coefficient, out, start)


@kernel
def lay_out_frames(
    signals: Signals,
    first: int,
    length: int,
    hop: int,
    margin: int,
    coefficient: float,
    out: Array,
    starts: Array,
) -> None:
    """Write the pre-emphasised samples of the frames from `first` on, and where in `out` each frame starts.

    Each signal counts as having `margin` zeros on each side. Frames of one signal overlap in `out` too.
    """
    samples, signal_starts, signal_lengths, first_frames = signals
    at = 0
    for signal in range(signal_starts.size):
        low, high = max(first_frames[signal], first), min(first_frames[signal + 1], first + starts.size)
        if low >= high:
            continue
        for frame in range(low, high):
            starts[frame - first] = at + (frame - low) * hop
        # The frames cover `size` samples from `begin`: `lead` of them before the signal, and `count` in it.
        begin, size = (low - first_frames[signal]) * hop - margin, (high - low - 1) * hop + length
        lead = max(-begin, 0)
        count = max(min(size - lead, signal_lengths[signal] - begin - lead), 0)
        start = signal_starts[signal] + begin + lead
        for i in range(lead):
            out[at + i] = 0.0
        before = samples[start - 1] if begin > 0 and count else 0.0
        _emphasize(samples, start, count, before, coefficient, out, at + lead)
        for i in range(lead + count, size):
            out[at + i] = 0.0
        at += size
