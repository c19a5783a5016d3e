"""Stops one run's tasks on a worker, as Ctrl-C would, and leaves other jobs' alone. Dask cannot stop a running task."""

import ctypes
import threading
from collections.abc import Callable
from typing import Any

from modelcore.common.compiled import release_freed_memory

_lock = threading.Lock()
_at_work: dict[int, str] = {}  # the run of each thread that has a task
_interruptible: set[int] = set()


class CancelledError(Exception):
    """The job is no longer wanted."""


class _Interrupt(BaseException):
    """Not an Exception, which an analysis might take for a fit that failed."""


def _raise_in(thread: int, exception: type[BaseException] | None) -> None:
    """None takes back an exception that has yet to arrive."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), exception and ctypes.py_object(exception))


def interruptible(run: str, function: Callable[..., Any], *arguments: Any) -> Any:
    thread = threading.get_ident()
    try:
        try:
            with _lock:
                _at_work[thread] = run
                _interruptible.add(thread)
            return function(*arguments)
        finally:
            with _lock:  # so that it cannot reach Dask's own code, or the thread's next task
                _interruptible.discard(thread)
                _raise_in(thread, None)
    except _Interrupt:
        pass  # leaving this block frees the task's arrays
    finally:
        with _lock:
            del _at_work[thread]
    release_freed_memory()
    raise CancelledError


def interrupt(run: str) -> bool:
    """Whether the run is still at work here. A thread in compiled code stops only when that returns."""
    with _lock:
        threads = {thread for thread, its_run in _at_work.items() if its_run == run}
        for thread in threads & _interruptible:
            _interruptible.remove(thread)
            _raise_in(thread, _Interrupt)
    return bool(threads)
