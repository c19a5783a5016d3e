"""Where kernels are compiled to, and the threads that run them."""

import ctypes
import hashlib
import os
import pickle
import platform
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
import platformdirs
from numba.core.caching import FunctionCache
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

# Reordering sums lets loops vectorise; infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
_SERIAL = ContextVar("serial", default=False)


@cache
def source_hash(pattern: str = "*.py") -> str:
    files = sorted(Path(__file__).parents[1].rglob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def kernel_folder() -> Path:
    """Named by the kernels' source, because numba's own cache misses edits to an imported helper."""
    root = os.environ.get("SYMPTRACE_KERNELS") or platformdirs.user_cache_dir("symptrace")
    return Path(root) / f"kernels-{source_hash('*kernels.py')}"


class _KernelCache(FunctionCache):
    """numba's own lets a damaged file or a full disk fail the call, though compiling again would do."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except (pickle.UnpicklingError, EOFError, OSError):
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(pickle.UnpicklingError, EOFError, OSError):
            super().save_overload(signature, compiled)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function of a `*kernels.py` file: serial, without the GIL, cached on disk."""
    compiled: Any = numba.njit(function, nogil=True, error_model="numpy", fastmath=_FAST_MATH)
    others, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(kernel_folder())  # type: ignore[attr-defined]
    try:
        with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
            compiled._cache = _KernelCache(function)  # as `cache=True` does
    finally:
        numba.config.CACHE_DIR = others  # type: ignore[attr-defined]
    return compiled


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


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> Any:
    """The kernels' own threads fill the cores."""
    return _blas().limit(limits=1)
