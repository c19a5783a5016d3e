"""Asking for a fit's simulated checks. Pages that ask with the same settings share one job."""

from typing import Any

from modelcore.common.errors import validated
from modelcore.diagnostics.settings import CheckSettings
from workspace.records import FitRecord
from workspace.server import current


def request_checks(fit: str, **settings: Any) -> str:
    checked = validated(CheckSettings, settings)
    record = current().get(FitRecord, fit)
    return current().request("checks", f"Simulating {record.name}", record, settings=checked.model_dump(mode="json")).id
