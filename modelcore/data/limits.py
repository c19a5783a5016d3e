"""How large an upload may be. Each limit is checked before the memory is spent."""

from modelcore.common.errors import InputError, Problem, refusal

MAX_BYTES = 500 * 2**20
MAX_UNPACKED_BYTES = 1024 * 2**20
MAX_FILES = 200
MAX_ROWS = 20_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 200_000_000
MAX_ITEMS = 200
MAX_SCORES = 15
TOO_LARGE = Problem(
    cause=f"The upload is larger than the limit of {MAX_BYTES // 2**20} MB.",
    remedy="Remove unused columns, or gzip it.",
)


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(TOO_LARGE)


def check_unpacked_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        cause = f"Unpacked, the upload is larger than the limit of {MAX_UNPACKED_BYTES // 2**20:,} MB."
        raise refusal(cause, "Remove unused columns.")


def check_file_count(count: int) -> None:
    if count > MAX_FILES:
        raise refusal(f"There are more than {MAX_FILES} files.", "Combine some of them.")


def check_cells(count: int) -> None:
    _check_count(count, MAX_CELLS, "cells")


def check_shape(rows: int, columns: int) -> None:
    _check_count(columns, MAX_COLUMNS, "columns")
    _check_count(rows, MAX_ROWS, "rows")
    check_cells(rows * columns)


def _check_count(count: int, limit: int, noun: str) -> None:
    if count > limit:
        raise refusal(f"There are {count:,} {noun}; the limit is {limit:,}.", "Remove unused rows or columns.")
