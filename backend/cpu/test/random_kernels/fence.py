"""Memory in which each page faults, unless the kernel has reason to touch it."""

import contextlib
import ctypes
import mmap

import numpy as np

from .oracle import WORD

_libc = ctypes.CDLL(None)


def _protect(pages, first, end, access):
    address = ctypes.c_void_p(pages.ctypes.data + int(first) * mmap.PAGESIZE)
    assert _libc.mprotect(address, ctypes.c_size_t(int(end - first) * mmap.PAGESIZE), access) == 0


@contextlib.contextmanager
def fenced(contents, touched, random):
    """A copy of `contents`, placed so that a run of `touched` words begins or ends with a page."""
    page_words = mmap.PAGESIZE // WORD
    edges = np.flatnonzero(touched[1:] != touched[:-1]) + 1
    shift = -random.choice(edges) % page_words if edges.size else 0
    is_used = np.pad(touched, (shift, -(shift + len(touched)) % page_words))
    is_used = is_used.reshape(-1, page_words).any(1)
    # Memory that other processes could share is updated with other instructions.
    flags = random.choice([mmap.MAP_PRIVATE] * 3 + [mmap.MAP_SHARED])
    pages = np.frombuffer(mmap.mmap(-1, len(is_used) * mmap.PAGESIZE, flags), np.uint8)
    copy = pages[shift * WORD :][: len(contents)]
    copy[:] = contents
    for first, end in np.flatnonzero(np.diff(is_used, prepend=True, append=True)).reshape(-1, 2):
        _protect(pages, first, end, 0)
    try:
        yield copy
    finally:
        _protect(pages, 0, len(is_used), mmap.PROT_READ | mmap.PROT_WRITE)
