"""The one decorator that compiles a kernel."""

import ast
import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, overload

import numba
from numba.core.caching import IndexDataCacheFile
from numpy.typing import NDArray

Array = NDArray[Any]
Kernel = Callable[..., Any]

# Lets tests run the code for one vector width on a processor with another.
FORCED_LANES = os.environ.get("LPCORE_LANES", "")

_PACKAGES = Path(__file__).parents[3]  # the folder that holds `lpcore`


@cache
def _imports(path: Path) -> set[Path]:
    """The files of lpcore that a file imports at its top level, in whatever folder."""
    modules = []
    for statement in ast.parse(path.read_bytes()).body:
        if isinstance(statement, ast.Import):
            modules += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            # In `from a import b`, b may be a module too.
            modules += [statement.module, *(f"{statement.module}.{alias.name}" for alias in statement.names)]
    files = (_PACKAGES / f"{name.replace('.', '/')}.py" for name in modules if name.startswith("lpcore."))
    return {file for file in files if file.is_file()}


@cache
def source_digest(path: Path) -> str:
    """A hash of a file and of all the kernel files that it reaches through imports."""
    reached = {path}
    while new := set().union(*map(_imports, reached)) - reached:
        reached |= new
    digest = hashlib.sha256(f"{bool(numba.config.BOUNDSCHECK)} {FORCED_LANES}".encode())
    for file in sorted(reached):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:12]


class _CacheFiles(IndexDataCacheFile):
    """Names machine code after its signature and processor.

    Numba numbers the files instead, without a lock, so two processes that compile different signatures at
    once can leave one's index pointing at the other's code.
    """

    def save(self, key: Any, data: Any) -> None:
        name = self._data_name(int(hashlib.sha256(repr(key).encode()).hexdigest()[:12], 16))
        with suppress(OSError):  # a full disk costs the cache, not the call
            self._save_data(name, data)
            self._save_index(self._load_index() | {key: name})


@overload
def kernel(function: Kernel, /) -> Kernel: ...
@overload
def kernel(*, inner: bool = ..., inline: bool = ...) -> Callable[[Kernel], Kernel]: ...
def kernel(function: Kernel | None = None, /, *, inner: bool = False, inline: bool = False) -> Any:
    """Compile on the first call: serial, free of the GIL, strict IEEE arithmetic, cached on disk.

    inner: only other kernels call it, so it needs neither a Python entry point nor a cache file.
    inline: an inner kernel that is always merged into its caller.

    Kernels count no references, which keeps atomic operations out of their loops. So they cannot create or
    return an array: scratch and results come from the caller.
    """
    if function is None:
        return partial(kernel, inner=inner, inline=inline)
    inner = inner or inline
    compiled = partial(
        numba.njit,
        nogil=True,
        fastmath=False,
        error_model="numpy",
        forceinline=inline,
        no_cpython_wrapper=inner,
        no_cfunc_wrapper=True,
        _nrt=False,
    )
    # Numba raises RuntimeError when no cache folder is writable; OSError means that there is no source file.
    with suppress(RuntimeError, OSError):
        # Numba judges freshness by the defining file alone. The name covers what that file imports, too.
        function.__qualname__ += "_" + source_digest(Path(function.__code__.co_filename))
        if not inner:
            dispatcher = compiled(cache=True)(function)
            dispatcher._cache._cache_file.__class__ = _CacheFiles
            return dispatcher
    return compiled(function)
