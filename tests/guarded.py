"""Arrays that touch an unreadable page, so that a read past their edge ends the process."""

import ctypes
import mmap

import numpy as np


def guarded(array, *, at_end=True):
    """A copy whose last byte (or first) is next to a page with no access."""
    array, page = np.asarray(array), mmap.PAGESIZE
    size = -(-array.nbytes // page) * page
    memory = mmap.mmap(-1, size + 2 * page)
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    for offset in (0, page + size):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(address + offset), ctypes.c_size_t(page), 0) == 0
    copy = np.frombuffer(memory, array.dtype, array.size, page + (size - array.nbytes) * at_end).reshape(
        array.shape
    )
    copy[...] = array
    return copy
