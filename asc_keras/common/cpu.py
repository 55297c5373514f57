"""What this machine's processor offers."""

import os
from contextlib import suppress
from pathlib import Path

_core_limit: int | None = None


def limit_cores(cores: int) -> None:
    """Make `usable_cores` give this number from now on, in a worker process that shares the machine with others."""
    global _core_limit
    _core_limit = cores


def usable_cores() -> int:
    """Return how many cores this process may run on."""
    if _core_limit is not None:
        return _core_limit
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def has_bfloat16() -> bool:
    """Return whether the processor computes in bfloat16. Only Linux says so."""
    with suppress(OSError):
        return "avx512_bf16" in Path("/proc/cpuinfo").read_text().split()
    return False
