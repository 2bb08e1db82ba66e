"""Nested dicts of arrays and plain values in one file, which is checked whole and then mapped into memory."""

import marshal
import mmap
import os
import struct
import zlib
from io import FileIO
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphpalace.arrays import GrowableArray

State = dict[str, Any]
"""Its values are states, arrays, and anything else that `marshal` takes but tuples."""

_START = struct.Struct("<QI")  # the length and checksum of the header
_ALIGNMENT = 64
_BYTES_PER_STEP = 1 << 18


def write(file: FileIO, label: Any, state: State) -> None:
    """Each array is followed by a hole, so that it can grow in memory without being copied."""
    arrays: dict[int, NDArray[Any]] = {}
    size = 0

    def placed(value: Any) -> Any:
        nonlocal size
        if isinstance(value, dict):
            return {name: placed(item) for name, item in value.items()}
        if not isinstance(value, np.ndarray):
            return value
        start, shape = size, (len(value) + len(value) // 8 + 1, *value.shape[1:])
        arrays[start] = value
        size = _aligned(start + int(np.prod(shape)) * value.itemsize)
        return start, value.dtype.str, shape, len(value), zlib.crc32(value.data)

    header = marshal.dumps((label, placed(state), size))
    file.write(_START.pack(len(header), zlib.crc32(header)) + header)
    base = _aligned(_START.size + len(header))
    for start, array in arrays.items():
        file.seek(base + start)
        array.tofile(file)
    file.truncate(base + size)


def read(file: FileIO, label: object) -> State:
    """The state, with a `GrowableArray` for each array. Changing one leaves the file as it is.

    Raises `ValueError` if the file is damaged or has another label.
    """
    file_size = os.fstat(file.fileno()).st_size
    length, checksum = _START.unpack(file.read(_START.size).ljust(_START.size, b"\xff"))
    if not 0 < length < file_size or zlib.crc32(header := file.read(length)) != checksum:
        raise ValueError("its header is damaged")
    found, state, size = marshal.loads(header)
    base = _aligned(_START.size + length)
    if found != label or file_size != base + size:
        raise ValueError("it is cut short, or of another version")
    memory = _mapped(file)

    def loaded(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: loaded(item) for name, item in value.items()}
        if not isinstance(value, tuple):
            return value
        start, dtype, shape, used, checksum = value
        array = GrowableArray.within(np.ndarray(shape, dtype, memory, base + start), used)
        if _checksum(file, base + start, array.values.nbytes) != checksum:
            raise ValueError("it is damaged")
        return array

    return {name: loaded(value) for name, value in state.items()}


def _mapped(file: FileIO) -> Any:
    if os.name == "posix":
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    file.seek(0)  # Windows could neither replace nor purge a file that is mapped
    return np.fromfile(file, np.uint8)


def _checksum(file: FileIO, start: int, length: int) -> int:
    """Read from the file, since through the mapping it would all become this process's memory."""
    checksum = 0
    file.seek(start)
    for done in range(0, length, _BYTES_PER_STEP):
        checksum = zlib.crc32(file.read(min(_BYTES_PER_STEP, length - done)), checksum)
    return checksum


def _aligned(position: int) -> int:
    return -(-position // _ALIGNMENT) * _ALIGNMENT
