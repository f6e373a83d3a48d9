"""Optional dependencies."""

from importlib import import_module
from types import ModuleType

_EXTRAS = {
    "openpyxl": "tables",
    "pyarrow": "tables",
    "distributed": "dask",
    "torch": "encoder",
    "transformers": "encoder",
}


def require(module: str, purpose: str) -> ModuleType:
    """Import a module of an extra, or raise ImportError with the command that installs it."""
    try:
        return import_module(module)
    except ImportError:
        command = f'pip install ".[{_EXTRAS[module]}]"'
        raise ImportError(f"{purpose} needs {module}: in lpcore's folder, run {command}") from None
