"""Keeping freed memory in the process.

glibc hands large freed blocks back to the kernel, and the next array then pays a fault for every page.
That is half the time of feature extraction, and a tenth of a training step.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np

# The numbers of mallopt's parameters, from malloc.h.
_TRIM_THRESHOLD = -1
_MMAP_THRESHOLD = -3
_MMAP_MAX = -4

_DEFAULT_MMAP_MAX = 65536
_ADAPTIVE_LIMIT = 32 * 2**20  # glibc raises its threshold by itself up to this many bytes.


@cache
def keep_small_blocks() -> None:
    """Keep freed blocks of up to 31 MiB. glibc adapts to the largest block freed so far, so this frees one."""
    np.empty(_ADAPTIVE_LIMIT - 2**20, np.uint8)


@contextmanager
def keeping_all_blocks() -> Iterator[None]:
    """Keep freed blocks of any size while the `with` lasts, and then give them back."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_MAX, 0)
    libc.mallopt(_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        libc.mallopt(_MMAP_MAX, _DEFAULT_MMAP_MAX)
        libc.mallopt(_MMAP_THRESHOLD, _ADAPTIVE_LIMIT)
        libc.mallopt(_TRIM_THRESHOLD, 2 * _ADAPTIVE_LIMIT)
        libc.malloc_trim(0)
