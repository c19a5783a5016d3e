"""Roughly the most memory, in MB, that work on a dataset takes, going by the benchmark's measurements."""

from modelcore.data.dataset import Data, Dataset
from modelcore.fits.model import Spec

PROCESS_MB = 400
MB = 2**20


def checking_mb(data: Data) -> float:
    working_bytes = 100 * data.scores.size if isinstance(data, Dataset) else 2000 * len(data.subject_ids)
    return PROCESS_MB + working_bytes / MB


def rough_parameter_count(data: Data, spec: Spec) -> int:
    of_items = sum(item.highest - item.lowest + 1 for item in data.about.items)
    return of_items + 4 * len(spec.covariates) + 20


def usual_fitting_mb(data: Data, spec: Spec) -> float:
    """Every subject has derivatives in every parameter."""
    return checking_mb(data) + rough_parameter_count(data, spec) * (2 + 100 * len(data.subject_ids) / MB)
