"""Holding BLAS to one thread."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_blas_lock = threading.Lock()
_blas_holders: list[Any] = []
_blas = cache(lambda: ThreadpoolController().select(user_api="blas"))
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_blas_lock.acquire, after_in_parent=_blas_lock.release, after_in_child=_blas_lock.release
    )


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread, so that lpcore's thread count is the only one and changes no result.

    The setting is the whole process's: the first caller in makes it, and the last one out undoes it.
    """
    with _blas_lock:
        _blas_holders.append(_blas_holders[0] if _blas_holders else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            limit = _blas_holders.pop()
            if not _blas_holders:
                limit.restore_original_limits()
