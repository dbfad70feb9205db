"""Suits the garbage collector and glibc's allocator to a worker. Other C libraries are left as they are."""

import ctypes
import gc

_libc = ctypes.CDLL(None)
_M_MXFAST = 1


def tune() -> None:
    """Call once all is imported."""
    gc.freeze()
    if hasattr(_libc, "gnu_get_libc_version"):
        _libc.mallopt(_M_MXFAST, 0)  # headers fill the fast bins, which each larger allocation then has to merge


def return_free() -> None:
    """glibc would keep a long read's buffers, some 100 MB, for as long as the process lives."""
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)
