"""What runs on Dask workers. Tasks take and return values, never paths."""

import os
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

import pandas as pd
import pyarrow as pa
from distributed import Event, get_client, get_worker

import modelcore
from modelcore.api.exchange import Exported
from modelcore.api.fitting import load_kernels
from modelcore.common.compiled import one_blas_thread, release_freed_memory, source_hash
from modelcore.common.errors import refusal
from modelcore.common.spreadsheets import to_csv
from modelcore.data.dataset import Data
from modelcore.data.mapping import Mapping
from modelcore.data.preview import preview
from modelcore.data.reading import read_files
from modelcore.diagnostics.bands import Replicated
from modelcore.families import examples, families, family_of
from modelcore.fits.model import Spec
from workspace.failures import without_values
from workspace.interrupts import CancelledError
from workspace.records import File

Files = list[tuple[str, bytes]]
PROGRESS_TOPIC = "progress"


class TaskError(Exception):
    """What a task did not foresee, without its message."""

    def __init__(self, trace: str) -> None:
        super().__init__(trace)
        self.trace = trace


def guarded(source: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """A task's result or its exception, as a value: Dask would log the arguments of a task that raises."""
    if hasattr(os, "setpriority"):
        with suppress(PermissionError):
            os.setpriority(os.PRIO_PROCESS, 0, 10)  # pages come first
    if source != source_hash():
        return refusal("A worker runs another version of Symptrace than the server.", "Tell the server's operator.")
    try:
        return function(*arguments)
    except (modelcore.InputError, CancelledError, MemoryError) as error:
        return error.with_traceback(None)
    except Exception as error:
        return TaskError(without_values(error))


def warm_up() -> None:
    for family in families().values():
        load_kernels(family.name)
        for module in family.slow_imports:
            import_module(module)


def packed(files: Files) -> list[tuple[str, bytes, int]]:
    """Packing and unpacking a large file takes far less time than sending it whole."""
    return [(name, pa.compress(content, "lz4", asbytes=True), len(content)) for name, content in files]


def on_packed(task: Callable[..., Any], files: list[tuple[str, bytes, int]], *arguments: Any) -> Any:
    unpacked = [(name, pa.decompress(content, size, "lz4", asbytes=True)) for name, content, size in files]
    return task(unpacked, *arguments)


def inspect(files: Files, given: Mapping) -> dict[str, Any]:
    """How files would be read, and the data if nothing stands in the way."""
    reading = read_files(files, given)
    return preview(reading) | {"data": reading.data}


def parse(files: Files, given: Mapping) -> Data:
    return read_files(files, given).checked()


def changed_rows(files: Files, given: Mapping) -> File:
    return File("changed rows.csv", to_csv(read_files(files, given).changed_rows()).encode())


def example_file(key: str) -> bytes:
    return examples()[key].simulate().to_frame().to_csv(index=False, float_format="%g").encode()


def fit(run: str, data: Data, spec: Spec, start: modelcore.Fit | None) -> tuple[modelcore.Fit, pd.DataFrame]:
    cancelled = Event(run, get_client())

    def report(message: str, share: float | None) -> None:
        if cancelled.is_set():
            raise CancelledError
        get_worker().log_event(PROGRESS_TOPIC, {"run": run, "message": message, "share": share})

    result = modelcore.fit(data, spec, start=start, progress=report)
    release_freed_memory()  # or each of the worker's threads would keep its own peak
    with one_blas_thread():
        return result, result.subject_estimates(data)


def chunk(checks: Replicated, indices: range) -> Any:
    return checks.chunk(indices)


def other_analyses(fit: modelcore.Fit, data: Data) -> dict[str, pd.DataFrame]:
    family = family_of(fit.spec.model)
    if family.other_analyses is None:
        raise family.lacks("other analyses")
    with one_blas_thread():
        return family.other_analyses(fit, data)


def open_fit(files: Files) -> tuple[Exported, pd.DataFrame | None]:
    exported = modelcore.import_fit(files[0][1])
    with one_blas_thread():
        return exported, exported.fit.subject_estimates(exported.data) if exported.data else None
