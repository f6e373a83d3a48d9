"""The thread driver: serial kernels over fixed blocks of rows, on ordinary Python threads.

Numba's own layers either kill a forked child or abort under two calling threads; this needs none of them.
"""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from numbers import Integral
from typing import Any, TypeVar

T = TypeVar("T")
Item = TypeVar("Item")

# A block is worth a hand-over to another thread, yet short enough for Ctrl-C to be noticed at once.
_SHORTEST_BLOCK_NS = 250_000
_LONGEST_BLOCK_NS = 30_000_000
_HAND_OVER_NS = 100_000  # between those bounds, blocks grow in both length and number with the job
_MOST_THREADS = 1024


class _Local(threading.local):
    count = 0  # as `threads` set it
    failures: list[BaseException] | None = None  # of the call whose blocks this thread is sharing


_local = _Local()
_pool: ThreadPoolExecutor


def _new_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(_MOST_THREADS, "lpcore")  # starts a thread only when none is idle


_new_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_pool)


def thread_count() -> int:
    """The number of threads that a call from this thread may use."""
    if _local.count:
        return _local.count
    if text := os.environ.get("LPCORE_NUM_THREADS", "").strip():
        if not text.isdecimal() or int(text) < 1:
            raise ValueError(f"LPCORE_NUM_THREADS must be a positive integer, not {text!r}")
        return int(text)
    text = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if text.isdecimal() and int(text) > 0:
        return int(text)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def threads(n: int) -> Iterator[None]:
    """Limit the threads of the calls that this thread makes inside a `with` block.

    Parameters
    ----------
    n : int
        The most threads to use. Results do not depend on it.

    Returns
    -------
    context manager

    Examples
    --------
    >>> import lpcore
    >>> with lpcore.threads(1):
    ...     lpcore.autocorrelation([1.0, 2.0, 3.0], 1)
    array([14.,  8.])
    """
    if not isinstance(n, Integral) or n < 1:
        raise ValueError(f"the number of threads must be a positive integer, not {n!r}")
    before = _local.count
    _local.count = int(n)
    try:
        yield
    finally:
        _local.count = before


def _stop_if_abandoned() -> None:
    """After an error or Ctrl-C on one thread, the others give up at their next block, even a nested one."""
    if _local.failures:
        raise CancelledError


def run_blocks(work: Callable[[int, int], T], count: int, row_ns: float, *, multiple: int = 1) -> list[T]:
    """Call work(start, stop) over range(count) and return the results in order.

    row_ns is a rough cost of one row in nanoseconds. Block edges are multiples of `multiple` and depend on
    the arguments alone, never on the thread count. Calls nested inside a block stay on their thread.
    """
    total_ns = count * row_ns
    _stop_if_abandoned()
    if total_ns < 2 * _SHORTEST_BLOCK_NS:
        return [work(0, count)] if count else []
    block_ns = min(max(math.sqrt(total_ns * _HAND_OVER_NS), _SHORTEST_BLOCK_NS), _LONGEST_BLOCK_NS)
    size = max(1, round(block_ns / row_ns / multiple)) * multiple
    starts = range(0, count, size)
    helpers = min(thread_count(), len(starts), _MOST_THREADS) - 1
    results: list[Any] = [None] * len(starts)
    failures: list[BaseException] = []
    queue = iter(starts)

    def drain() -> None:
        for start in queue:
            _stop_if_abandoned()
            results[start // size] = work(start, min(start + size, count))

    def share() -> None:
        _local.failures = failures
        try:
            with threads(1):
                drain()
        except BaseException as error:
            failures.append(error)
        finally:
            _local.failures = None

    if not helpers or _local.failures is not None:
        drain()
        return results
    futures = [_pool.submit(share) for _ in range(helpers)]
    try:
        share()
        if not failures:
            wait([future for future in futures if not future.cancel()])
    except BaseException as error:  # Ctrl-C while waiting
        failures.append(error)
    if failures:
        raise failures[0]
    return results


def run_each(work: Callable[[Item], T], items: Iterable[Item], item_ns: float = 1e9) -> list[T]:
    """[work(item) for item in items], on threads. item_ns is a rough cost of one item in nanoseconds."""
    queue = list(items)
    blocks = run_blocks(lambda start, stop: [work(item) for item in queue[start:stop]], len(queue), item_ns)
    return [result for block in blocks for result in block]
