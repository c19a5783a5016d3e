"""The data folder: records in SQLite, their contents in files beside it."""

import os
import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import platformdirs

from modelcore.base import refusal
from workspace.schema import MIGRATIONS

FILES = {"uploads": ("",), "datasets": (".parquet",), "fits": (".json", ".subjects.parquet")}


def data_folder() -> Path:
    return Path(os.environ.get("SYMPTRACE_HOME") or platformdirs.user_data_dir("symptrace")).expanduser().resolve()


def new_id() -> str:
    return secrets.token_hex(12)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(0o700, parents=True, exist_ok=True)
        for name in (*FILES, "cache"):
            (folder / name).mkdir(0o700, exist_ok=True)
        self._database = folder / "symptrace.sqlite"
        self._database.touch(0o600)
        with closing(self._connect()) as database, database:
            database.executescript("PRAGMA foreign_keys = OFF; BEGIN IMMEDIATE")  # rebuilding a table must not cascade
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > len(MIGRATIONS):
                raise refusal(f"{folder} was written by a newer Symptrace.", "Upgrade, or set SYMPTRACE_HOME.")
            for reached, script in enumerate(MIGRATIONS[version:], version + 1):
                for statement in (*script.split(";"), f"PRAGMA user_version = {reached}"):
                    database.execute(statement)

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._database, timeout=30, isolation_level=None)
        database.row_factory = sqlite3.Row
        database.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
        return database

    def query(self, statement: str, *parameters: Any) -> list[sqlite3.Row]:
        with closing(self._connect()) as database:
            return database.execute(statement, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(self._connect()) as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield database

    def path(self, table: str, record: str, suffix: str = "") -> Path:
        return self.folder / table / f"{record}{suffix}"

    @contextmanager
    def writing(self, path: Path) -> Iterator[BinaryIO]:
        """The file appears whole or not at all. Commit its row afterwards."""
        partial = path.with_name(f"{path.name}.partial")
        try:
            partial.touch(0o600)
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def remove_files(self, table: str, record: str) -> None:
        for suffix in FILES[table]:
            self.path(table, record, suffix).unlink(missing_ok=True)

    def remove_strays(self, older_than: float) -> None:
        """Files that a crash left without a row."""
        for table in FILES:
            known = {row["id"] for row in self.query(f"SELECT id FROM {table}")}
            for path in (self.folder / table).iterdir():
                if path.name.split(".")[0] not in known and path.stat().st_mtime < time.time() - older_than:
                    path.unlink(missing_ok=True)


def insert(database: sqlite3.Connection, table: str, **fields: Any) -> None:
    fields["created"] = time.time()
    database.execute(
        f"INSERT INTO {table} ({', '.join(fields)}) VALUES ({', '.join('?' * len(fields))})", [*fields.values()]
    )
