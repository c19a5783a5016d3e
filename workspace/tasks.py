"""What runs on Dask workers. Tasks take and return values, never paths."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
from distributed import Event, get_worker

import modelcore
from modelcore.api import load_kernels, one_blas_thread
from modelcore.base import counted
from modelcore.data.mapping import Mapping, recognise
from modelcore.data.table import read_table
from modelcore.data.wide import to_dataset
from modelcore.diagnostics.bands import Replicated
from modelcore.families import FAMILIES
from modelcore.families.irt_markov.example import example_trial
from modelcore.fits import Spec

PROGRESS_TOPIC = "progress"
EXAMPLES: dict[str, tuple[str, Callable[[], modelcore.Dataset]]] = {
    "study": ("Example study (simulated)", modelcore.example),
    "trial": ("Example trial (simulated)", example_trial),
    "parkinson": (
        "Example Parkinson study (simulated, illustrative items)",
        partial(modelcore.example, "longitudinal-irt"),
    ),
}


class CancelledError(Exception):
    """The job is no longer wanted."""


def warm_up() -> None:
    for model in FAMILIES:
        load_kernels(model)


def summary(data: modelcore.Dataset) -> str:
    parts = [
        counted(len(data.subject_ids), "subject"),
        counted(len(data.items), "item"),
        counted(data.answers, "answer"),
    ]
    return f"{', '.join(parts)}, days {data.days.min():.0f} to {data.days.max():.0f}".replace("days -", "days −")


def inspect(content: bytes, given: Mapping) -> dict[str, Any]:
    """How a file would be read: its first rows, the mapping, and either the problems or what would be imported."""
    found: dict[str, Any] = {"preview": None, "mapping": given, "problems": ()}
    try:
        table = read_table(content)
        found["preview"] = table.cells.head(100).astype(str).set_axis(table.rows[:100])
        found["mapping"] = recognise(table, given)
        data = to_dataset(table, given)
    except modelcore.InputError as error:
        return found | {"problems": error.problems}
    return found | {"summary": summary(data), "about": data.about}


def parse(content: bytes, given: Mapping, simulated: bool) -> modelcore.Dataset:
    data = to_dataset(read_table(content), given)
    return replace(data, about=data.about.model_copy(update={"simulated": simulated}))


def example_file(name: str) -> bytes:
    return EXAMPLES[name][1]().to_frame().to_csv(index=False, float_format="%g").encode()


def fit(
    run: str, data: modelcore.Dataset, spec: Spec, start: modelcore.Fit | None
) -> tuple[modelcore.Fit, pd.DataFrame]:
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
