"""Asking for a fit's simulated checks. Pages that ask with the same settings share one job."""

from typing import Any

from pydantic import ValidationError

from modelcore.base import settings_error
from modelcore.diagnostics.vpc import CheckSettings
from workspace.records import FitRecord
from workspace.server import current


def request_checks(fit: str, **settings: Any) -> str:
    try:
        checked = CheckSettings(**settings)
    except ValidationError as error:
        raise settings_error(error) from error
    record = current().get(FitRecord, fit)
    return current().request("checks", f"Simulating {record.name}", record, settings=checked.model_dump(mode="json")).id
