"""How much disk and how many jobs a visitor of a hosted server may have, and all visitors together."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from modelcore.common.errors import refusal
from workspace.settings import Settings
from workspace.store import FILES, Store


def _megabytes(paths: Iterable[Path]) -> float:
    total = 0
    for path in paths:
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total / 2**20


def used_mb(store: Store, owner: str) -> float:
    return _megabytes(
        store.path(table, row["id"], suffix)
        for table, suffixes in FILES.items()
        for row in store.query(f"SELECT id FROM {table} WHERE owner = ?", owner)
        for suffix in suffixes
    )


def check_disk(store: Store, settings: Settings, owner: str, more_bytes: int = 0) -> None:
    if settings.single_user:
        return
    if used_mb(store, owner) + more_bytes / 2**20 > settings.disk_mb:
        raise refusal(f"Your workspace would exceed its {settings.disk_mb:,g} MB.", "Delete something in the Library.")
    if _megabytes(store.folder.glob("*/*")) + more_bytes / 2**20 > settings.total_disk_mb:
        raise refusal("This server's storage is used up.", "Delete something in the Library, or tell its operator.")


def check_jobs(database: sqlite3.Connection, settings: Settings, owner: str) -> None:
    statement = "SELECT count(*), total(owner = ?) FROM jobs WHERE status IN ('queued', 'running')"
    in_all, of_owner = database.execute(statement, [owner]).fetchone()
    if not settings.single_user and of_owner >= settings.jobs:
        raise refusal(f"You have {settings.jobs} jobs under way, which is the limit.", "Wait for one, or cancel some.")
    if not settings.single_user and in_all >= settings.total_jobs:
        raise refusal("This server's queue is full.", "Try again in a few minutes.")
