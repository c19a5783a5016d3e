"""What runs on Dask workers. Tasks take and return values, never paths."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
from distributed import Event, get_worker

import modelcore
from modelcore.api import load_kernels, one_blas_thread
from modelcore.data.dataset import Data
from modelcore.data.mapping import Mapping
from modelcore.data.reading import interpret, to_data
from modelcore.data.table import read_table
from modelcore.diagnostics.bands import Replicated
from modelcore.families import FAMILIES
from modelcore.families.irt_markov.example import example_trial
from modelcore.fits import Spec

Files = list[tuple[str, bytes]]
PROGRESS_TOPIC = "progress"
EXAMPLES: dict[str, tuple[str, Callable[[], Data]]] = {
    "study": ("Example study (simulated)", modelcore.example),
    "trial": ("Example trial (simulated)", example_trial),
    "parkinson": (
        "Example Parkinson study (simulated, illustrative items)",
        partial(modelcore.example, "longitudinal-irt"),
    ),
    "events": ("Example exacerbation trial (simulated)", partial(modelcore.example, "rate-severity")),
}


class CancelledError(Exception):
    """The job is no longer wanted."""


def warm_up() -> None:
    for model in FAMILIES:
        load_kernels(model)


def inspect(files: Files, given: Mapping) -> dict[str, Any]:
    """How files would be read: their first rows, the mapping, and either the problems or what would be imported."""
    found: dict[str, Any] = {"previews": {}, "columns": [], "mapping": given, "problems": ()}
    try:
        tables = [read_table(content, name) for name, content in files]
        found["previews"] = {
            own.file_names[0]: own.cells.head(100).astype(str).set_axis(own.rows[:100]) for own in tables
        }
        found["columns"] = list(dict.fromkeys(column for own in tables for column in own.columns))
        table, found["mapping"] = interpret(tables, given)
        found["columns"] = table.columns
        data = to_data(table, found["mapping"])
    except modelcore.InputError as error:
        return found | {"problems": error.problems}
    return found | {"summary": data.summary, "about": data.about}


def parse(files: Files, given: Mapping, simulated: bool) -> Data:
    data = to_data(*interpret([read_table(content, name) for name, content in files], given))
    return replace(data, about=data.about.model_copy(update={"simulated": simulated}))


def example_file(name: str) -> bytes:
    return EXAMPLES[name][1]().to_frame().to_csv(index=False, float_format="%g").encode()


def fit(run: str, data: Data, spec: Spec, start: modelcore.Fit | None) -> tuple[modelcore.Fit, pd.DataFrame]:
    cancelled = Event(run)

    def report(message: str, share: float | None) -> None:
        if cancelled.is_set():
            raise CancelledError
        get_worker().log_event(PROGRESS_TOPIC, {"run": run, "message": message, "share": share})

    result = modelcore.fit(data, spec, start=start, progress=report)
    with one_blas_thread():
        return result, result.subject_estimates(data)


def chunk(checks: Replicated, indices: range) -> Any:
    return checks.chunk(indices)


def other_analyses(fit: Any, data: Any) -> dict[str, pd.DataFrame]:
    with one_blas_thread():
        return {"conventional": modelcore.conventional(fit, data), "sensitivity": modelcore.sensitivity(fit, data)}
