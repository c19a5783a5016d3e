"""Roughly the most memory that a piece of work takes, in MB, going by the benchmark's measurements."""

from collections.abc import Sequence

from modelcore.data.dataset import Data
from modelcore.data.limits import MAX_UNPACKED_BYTES
from modelcore.families import family_of
from modelcore.families.memory import MB, PROCESS_MB
from modelcore.fits.model import Spec

_PACKED = (b"PK\x03\x04", b"\x1f\x8b", b"PAR1")


def reading_mb(files: Sequence[tuple[str, bytes]]) -> float:
    """Packed files, workbooks among them, are taken to hold eight times their size."""
    unpacked = sum(len(content) * (8 if content.startswith(_PACKED) else 1) for _, content in files)
    return PROCESS_MB + 5 * min(unpacked, MAX_UNPACKED_BYTES) / MB


def fitting_mb(data: Data, spec: Spec) -> float:
    """As the spec's family reckons it."""
    return family_of(spec.model).memory(data, spec)
