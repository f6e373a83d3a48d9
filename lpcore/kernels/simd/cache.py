"""Numba's disk cache, made safe against edited callees, rival writers and damaged files."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

_PACKAGES = Path(__file__).parents[3]  # the folder that holds `lpcore`


def _names(code: CodeType) -> Iterator[str]:
    """Every global, attribute and imported name in some code and in the functions that it defines."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@cache
def _imports(file: Path) -> set[Path]:
    """The files of lpcore that a file imports, in any statement and from any folder.

    The names come from Python's cached bytecode, because parsing the sources would slow every start.
    """
    code = SourceFileLoader(file.stem, str(file)).get_code(file.stem)
    names = set(_names(code)) if code else set()
    found = set()
    for name in names:
        if name.partition(".")[0] == "lpcore":
            path = _PACKAGES.joinpath(*name.split("."))
            if path.is_dir():  # in `from package import name`, the name may be a module
                found |= {module for module in path.glob("*.py") if module.stem in {*names, "__init__"}}
            else:
                found.add(path.with_suffix(".py"))
    return found


@cache
def source_digest(file: Path, settings: str) -> str:
    """A hash of the settings, of a file, and of all the files of lpcore that it reaches through imports."""
    reached = {file}
    while new := set().union(*map(_imports, reached)) - reached:
        reached |= new
    digest = hashlib.sha256(settings.encode())
    for source in sorted(reached):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


class SafeCacheFiles:
    """Stands in for Numba's private IndexDataCacheFile. Whatever goes wrong costs the cache, not the call."""

    def __init__(self, files: Any) -> None:
        self._files = files

    def __getattr__(self, name: str) -> Any:
        return getattr(self._files, name)

    def load(self, key: Any) -> Any:
        """The saved machine code, or None to have it compiled."""
        with suppress(Exception):  # unpickling an empty or cut file can raise nearly anything
            return self._files.load(key)
        return None

    def save(self, key: Any, data: Any) -> None:
        """Name machine code after its signature and processor.

        Numba numbers the files instead, without a lock, so two processes that compile different signatures at
        once can leave one's index pointing at the other's code.
        """
        index = {}
        with suppress(Exception):
            index = self._files._load_index()
        with suppress(Exception):  # a full disk, say
            name = self._files._data_name(int(hashlib.sha256(repr(key).encode()).hexdigest()[:12], 16))
            self._files._save_data(name, data)
            self._files._save_index(index | {key: name})
