"""The container of a model file: a JSON header and numeric arrays in an uncompressed .npz."""

import io
import json
import math
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from lpcore.checks import Array
from lpcore.files import StrPath, atomic_write

FORMAT, VERSION = "lpcore-model", 1
MAX_FILE_BYTES = 2**34
MAX_HEADER_CHARACTERS = 2**24
MAX_ARRAYS = 2**14
NUMERIC_KINDS = "biufMm"


def write(path: StrPath, model: Any, arrays: dict[str, Array]) -> None:
    header = json.dumps({"format": FORMAT, "version": VERSION, "model": model})
    size = sum(array.nbytes + 512 for array in arrays.values()) + 4 * len(header) + 1024
    if size > MAX_FILE_BYTES or len(header) > MAX_HEADER_CHARACTERS or len(arrays) >= MAX_ARRAYS:
        raise ValueError("the model is past the limits of the file format, so it could not be loaded again")
    members: dict[str, Any] = {"header": np.array(header), **arrays}
    with atomic_write(path) as file:
        np.savez(file, **members)


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    """The array as a view of the member's bytes, so that its header's claims allocate nothing."""
    stream = io.BytesIO(data := archive.read(member))
    if npy.read_magic(stream) != (1, 0):
        raise ValueError(f"{member.filename!r} is not a version 1.0 NumPy array")
    shape, fortran, dtype = npy.read_array_header_1_0(stream)
    if dtype.kind not in ("U" if member.filename == "header.npy" else NUMERIC_KINDS):
        raise ValueError(f"{member.filename!r} holds values of type {dtype}")
    if (
        math.prod(shape) * dtype.itemsize != len(data) - stream.tell()
        or math.prod(filter(None, shape)) > 2**32
    ):
        raise ValueError(f"{member.filename!r} claims the shape {shape}, which its bytes do not fill")
    array = np.frombuffer(data, dtype, offset=stream.tell()).reshape(shape, order="F" if fortran else "C")
    return array.astype(dtype.newbyteorder("="), order="C")


def _read_members(file: Any, size: int) -> tuple[Any, dict[str, Array]]:
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if "header.npy" not in archive.namelist():
            raise ValueError("it has no header")
        if len(members) > MAX_ARRAYS:
            raise ValueError(f"it has more than {MAX_ARRAYS:,} arrays")
        if any(member.compress_type != zipfile.ZIP_STORED for member in members):
            raise ValueError("it is compressed, which model files never are")
        if sum(max(member.file_size, member.compress_size) for member in members) > size:
            raise ValueError("its arrays claim more bytes than the file has")
        if archive.getinfo("header.npy").file_size > 4 * MAX_HEADER_CHARACTERS + 1024:
            raise ValueError(f"its header is longer than {MAX_HEADER_CHARACTERS:,} characters")
        arrays = {member.filename.removesuffix(".npy"): _read_array(archive, member) for member in members}
    return json.loads(arrays.pop("header").tobytes().decode("utf-32").rstrip("\0")), arrays


def read(path: StrPath) -> tuple[Any, dict[str, Array]]:
    """The header's model and the arrays by name. Memory stays within a small multiple of the file's size."""
    with Path(path).open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size > MAX_FILE_BYTES:
            raise ValueError(f"{path} is larger than a model file may be ({MAX_FILE_BYTES >> 30} GB)")
        try:
            header, arrays = _read_members(file, size)
        except Exception as error:  # zipfile, NumPy and json raise a dozen types between them
            raise ValueError(f"{path} is damaged or is not a model file: {error}") from error
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise ValueError(f"{path} is not an lpcore model file")
    version = header.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"{path} is damaged: it has no valid format version")
    if version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, newer than this release reads ({VERSION}): upgrade lpcore"
        )
    return header.get("model"), arrays
