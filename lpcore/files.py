"""Output files that are either complete or untouched."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

__all__ = ["StrPath", "atomic_write", "check_writable"]

StrPath = str | os.PathLike[str]


def _draft(target: Path) -> Path:
    return target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")


def _target(path: StrPath) -> Path:
    """The regular file that writing to the path would make or replace, through any symbolic link."""
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if not target.parent.is_dir():
        raise ValueError(f"cannot write {path}: the folder {target.parent} does not exist")
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot write {path}: it is not a regular file")
    if target.exists() and not os.access(target, os.W_OK):
        raise ValueError(f"cannot write {path}: it is read-only")
    return target


def check_writable(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Raise ValueError unless a file can be written at the path and is none of the inputs, by any name."""
    try:
        target = _target(path)
        for source in inputs if target.exists() else ():
            with suppress(OSError):
                if target.samefile(source):
                    raise ValueError(f"cannot write {path}: that would overwrite the input {source}")
        draft = _draft(target)
        draft.touch(exist_ok=False)
        draft.unlink()
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the path's place only once the block has ended and it is all on disk.

    After an error, a full disk or a kill, whatever was at the path is still there. A file that is replaced
    passes on its permissions.
    """
    target = _target(path)
    draft = _draft(target)
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(draft)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)
