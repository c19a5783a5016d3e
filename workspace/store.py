"""The data folder: records in SQLite, their contents in files beside it."""

import errno
import os
import secrets
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock

from modelcore.base import refusal
from workspace.schema import MIGRATIONS

_RESERVE = 2**21  # bytes
FILES = {"uploads": ("",), "datasets": (".parquet",), "fits": (".json", ".subjects.parquet")}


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

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """A full disk is an OSError here too. It frees the reserve, so that failures and deletions can be recorded."""
        try:
            with closing(self._connect()) as database:
                yield database
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")):
                raise
            (self.folder / "reserve").unlink(missing_ok=True)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error

    def keep_reserve(self) -> None:
        if not (path := self.folder / "reserve").exists() and shutil.disk_usage(self.folder).free > 4 * _RESERVE:
            with self.writing(path) as file:
                file.write(os.urandom(_RESERVE))

    def upload_lock(self) -> FileLock:
        """Held from an upload's first byte on disk to its row, so that any other file without a row is a stray."""
        return FileLock(self.folder / "uploads.lock")

    def query(self, statement: str, *parameters: Any) -> list[sqlite3.Row]:
        with self._connection() as database:
            return database.execute(statement, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._connection() as database, database:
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
            if os.name == "posix":  # or a power cut could undo the renaming, and leave a row without its file
                folder = os.open(path.parent, os.O_RDONLY)
                try:
                    os.fsync(folder)
                finally:
                    os.close(folder)
        finally:
            partial.unlink(missing_ok=True)

    def remove_files(self, table: str, record: str) -> None:
        for suffix in FILES[table]:
            self.path(table, record, suffix).unlink(missing_ok=True)

    def remove_strays(self, table: str) -> None:
        """Files that a crash left without a row. Nobody may be writing any."""
        known = {row["id"] for row in self.query(f"SELECT id FROM {table}")}
        for path in (self.folder / table).iterdir():
            if path.name.split(".")[0] not in known:
                path.unlink(missing_ok=True)


def insert(database: sqlite3.Connection, table: str, **fields: Any) -> None:
    fields["created"] = time.time()
    database.execute(
        f"INSERT INTO {table} ({', '.join(fields)}) VALUES ({', '.join('?' * len(fields))})", [*fields.values()]
    )
