"""Host memory as large as a launch's allocations, of which only the pages in use exist."""

import ctypes
import mmap
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._portable import replay
from .._portable.trace import Record
from .memory import PAGE, Pages

_MAP_NORESERVE = 0x4000
_libc = ctypes.CDLL(None, use_errno=True)


def _zeros(size: int) -> Any:
    mapping = mmap.mmap(-1, size or PAGE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE)
    if os.path.exists("/sys/kernel/mm/transparent_hugepage"):
        mapping.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(mapping, np.uint8)[:size]


def _touched(buffer: Any) -> Any:
    """The system maps a page when it is first read or written, and tells which it has mapped."""
    flags = np.zeros(len(buffer) // PAGE, np.uint8)
    addresses = ctypes.c_void_p(buffer.ctypes.data), ctypes.c_void_p(flags.ctypes.data)
    if _libc.mincore(addresses[0], ctypes.c_size_t(len(buffer)), addresses[1]):
        raise OSError(ctypes.get_errno(), "cannot tell which pages a kernel has used")
    return np.flatnonzero(flags & 1)


class SparseMemory(replay.HostMemory):
    """It has `rows` in these pages, and zeros elsewhere."""

    def __init__(self, launch: Record, pages: Pages, rows: Sequence[Any]) -> None:
        self._pages = pages
        self.buffers = [_zeros(each["size"]) for each in launch["buffers"]]
        for buffer, numbers, content in zip(self.buffers, pages, rows, strict=True):
            buffer.reshape(-1, PAGE)[numbers] = content.reshape(-1, PAGE)
        self.arguments = [self._decode(each) for each in launch["arguments"].values()]

    def contents(self) -> list[Any]:
        """Of the pages that it was given, end to end."""
        return [it.reshape(-1, PAGE)[pages].ravel() for it, pages in zip(self.buffers, self._pages)]

    def missed(self) -> Pages:
        """The other pages that have been read or written."""
        pairs = zip(self.buffers, self._pages)
        return [
            np.setdiff1d(_touched(buffer), pages, assume_unique=True) for buffer, pages in pairs
        ]
