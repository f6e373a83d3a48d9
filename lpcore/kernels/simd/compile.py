"""The one decorator that compiles a kernel."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, overload

import numba
from numpy.typing import NDArray

from lpcore.kernels.simd.cache import SafeCacheFiles, source_digest

Array = NDArray[Any]
Kernel = Callable[..., Any]

# Lets tests run the code for one vector width on a processor with another.
FORCED_LANES = os.environ.get("LPCORE_LANES", "")

_SETTINGS = f"{bool(numba.config.BOUNDSCHECK)} {FORCED_LANES}"
_NEWEST_TESTED_NUMBA = (0, 68)

_njit = partial(
    numba.njit, nogil=True, fastmath=False, error_model="numpy", no_cfunc_wrapper=True, _nrt=False
)

_short_cuts: Any = None
if numba.version_info.short <= _NEWEST_TESTED_NUMBA and not numba.config.DISABLE_JIT:
    with suppress(ImportError):
        from lpcore.kernels.simd import pipeline

        _short_cuts = pipeline


def _inner(function: Kernel, inline: bool) -> Kernel:
    jit = partial(_njit, forceinline=inline, no_cpython_wrapper=True)
    if not _short_cuts:
        return jit(function)
    dispatcher = jit(function, pipeline_class=_short_cuts.InnerCompiler)
    _short_cuts.ignore_literals(dispatcher)
    return dispatcher


def _outer(function: Kernel) -> Kernel:
    jit = partial(_njit, pipeline_class=_short_cuts.OuterCompiler) if _short_cuts else _njit
    try:
        dispatcher = jit(function, cache=True)
        dispatcher._cache._cache_file = SafeCacheFiles(dispatcher._cache._cache_file)
    except Exception:  # no cache folder is writable, or Numba's private cache classes have changed
        return jit(function)
    return dispatcher


@overload
def kernel(function: Kernel, /) -> Kernel: ...
@overload
def kernel(*, inner: bool = ..., inline: bool = ...) -> Callable[[Kernel], Kernel]: ...
def kernel(function: Kernel | None = None, /, *, inner: bool = False, inline: bool = False) -> Any:
    """Compile on the first call: serial, free of the GIL, strict IEEE arithmetic, cached on disk.

    Kernels count no references, which keeps atomic operations out of their loops. So they cannot create or
    return an array: scratch and results come from the caller.

    Parameters
    ----------
    inner : bool
        Only other kernels call it, so it needs neither a Python entry point nor a cache file.
    inline : bool
        An inner kernel that is always merged into its caller.
    """
    if function is None:
        return partial(kernel, inner=inner, inline=inline)
    try:
        # Numba judges freshness by the defining file alone. The name covers what that file imports, too.
        function.__qualname__ += "_" + source_digest(Path(function.__code__.co_filename), _SETTINGS)
    except OSError:  # without its sources, nothing can tell whether cached code is fresh
        return _njit(function, forceinline=inline)
    return _inner(function, inline) if inner or inline else _outer(function)
