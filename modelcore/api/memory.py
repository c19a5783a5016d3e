"""Roughly the most memory that a piece of work takes, in MB, going by the benchmark's measurements."""

from collections.abc import Sequence

from modelcore.common.compiled import cores
from modelcore.data.dataset import Data, Dataset
from modelcore.data.limits import MAX_UNPACKED_BYTES
from modelcore.fits.fit import Spec

_PROCESS = 400
_PACKED = (b"PK\x03\x04", b"\x1f\x8b", b"PAR1")


def reading_mb(files: Sequence[tuple[str, bytes]]) -> float:
    """Packed files, workbooks among them, are taken to hold eight times their size."""
    unpacked = sum(len(content) * (8 if content.startswith(_PACKED) else 1) for _, content in files)
    return _PROCESS + 5 * min(unpacked, MAX_UNPACKED_BYTES) / 2**20


def checking_mb(data: Data) -> float:
    return _PROCESS + (100 * data.scores.size if isinstance(data, Dataset) else 2000 * len(data.subject_ids)) / 2**20


def fitting_mb(data: Data, spec: Spec) -> float:
    """Every subject has derivatives in every parameter. A chain of MCMC is a process that keeps every position."""
    subjects, settings = len(data.subject_ids), dict(spec)
    parameters = sum(item.highest - item.lowest + 1 for item in data.about.items) + 4 * len(spec.covariates) + 20
    fitting = checking_mb(data) + parameters * (2 + 100 * subjects / 2**20)
    if settings.get("method") != "bayes":
        return fitting
    chain = _PROCESS + 24 * (settings["warmup"] + settings["draws"]) * (4 * subjects + parameters) / 2**20
    return fitting + min(settings["chains"], cores()) * chain
