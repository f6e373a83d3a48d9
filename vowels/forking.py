"""Forked workers for users' own `walk` functions, which mostly hold Python's lock."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar

__all__ = ["allow_forks", "forked_workers"]

_SECONDS_PER_WORKER = 0.25  # the least work that repays a fork
_MOST_WORKERS = 32

_allowed = ContextVar("forks_allowed", default=False)


@contextmanager
def allow_forks() -> Iterator[None]:
    """Inside the block, a long `walk` with your own function may fork a process for each thread allowed.

    It has an effect on Linux only, and none on results. `measure` and the commands use threads and need none.
    """
    before = _allowed.set(sys.platform == "linux")
    try:
        yield
    finally:
        _allowed.reset(before)


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""
    from threadpoolctl import threadpool_limits

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()
    threadpool_limits(1)


@contextmanager
def forked_workers(seconds: float, cores: int) -> Iterator[Executor | None]:
    """Yield a pool for about so many seconds of work, or None if that is not allowed or not worth it."""
    count = min(cores, int(seconds / _SECONDS_PER_WORKER), _MOST_WORKERS)
    pool = None
    if count > 1 and _allowed.get():
        with suppress(OSError, NotImplementedError):  # some sandboxes have no semaphores
            pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _start_worker)
    finished = False
    try:
        yield pool
        finished = True
    finally:
        if pool:
            pool.shutdown(wait=finished, cancel_futures=True)
