"""Where kernels are compiled to, and the threads that run them."""

import ctypes
import hashlib
import os
import platform
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
import platformdirs

T = TypeVar("T")
R = TypeVar("R")

# Reordering sums lets loops vectorise; infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
_SERIAL = ContextVar("serial", default=False)


@cache
def source_hash(pattern: str = "*.py") -> str:
    files = sorted(Path(__file__).parent.rglob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def kernel_folder() -> Path:
    """Named by the kernels' source, because numba's own cache misses edits to an imported helper."""
    root = os.environ.get("SYMPTRACE_KERNELS") or platformdirs.user_cache_dir("symptrace")
    return Path(root) / f"kernels-{source_hash('*kernels.py')}"


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function of a `*kernels.py` file: serial, without the GIL, cached on disk."""
    others, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(kernel_folder())  # type: ignore[attr-defined]
    try:
        return numba.njit(function, nogil=True, cache=True, error_model="numpy", fastmath=_FAST_MATH)
    finally:
        numba.config.CACHE_DIR = others  # type: ignore[attr-defined]


def inlined(function: Callable[..., Any]) -> Any:
    """A helper of kernels, compiled into each one that calls it."""
    return numba.njit(function, inline="always", error_model="numpy", fastmath=_FAST_MATH)


def keep_freed_memory() -> None:
    """Freeing 32 MB makes glibc keep smaller blocks, instead of mapping each one anew."""
    np.empty(2**22 - 2**10)


def release_freed_memory() -> None:
    """Hands back to the system what glibc has kept."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def cores() -> int:
    """The cores that this process may use, within a container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = Path("/sys/fs/cgroup/cpu.max")
    quota, period = limit.read_text().split() if limit.exists() else ("max", "")
    return count if quota == "max" else max(1, min(count, int(quota) // int(period)))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process, because a forked child inherits none of its threads."""
    return ThreadPoolExecutor(min(cores(), 8), "modelcore")


@contextmanager
def serially() -> Iterator[None]:
    """For work that is already spread over the cores. Sums then also keep one order, so results repeat exactly."""
    token = _SERIAL.set(True)
    try:
        yield
    finally:
        _SERIAL.reset(token)


def threads() -> int:
    return 1 if _SERIAL.get() else cores()


def in_threads(function: Callable[[T], R], jobs: Iterable[T]) -> list[R]:
    """`map` on the one bounded thread pool. `function` must not call this again."""
    jobs = list(jobs)
    if len(jobs) == 1 or _SERIAL.get():
        return [function(job) for job in jobs]
    futures = [_pool(os.getpid()).submit(function, job) for job in jobs]
    wait(futures)  # even after an error, so that none is still at work on shared state
    return [future.result() for future in futures]
