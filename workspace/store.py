"""The data folder: records in SQLite, their contents in files beside it."""

import errno
import os
import secrets
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock

from modelcore.common.errors import refusal
from workspace.database import connection, prepare

_RESERVE = 2**21  # bytes
PARTIAL = ".partial"
FILES = {"uploads": ("",), "datasets": (".parquet",), "fits": (".json", ".subjects.parquet")}


def new_id() -> str:
    return secrets.token_hex(12)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._database = folder / "symptrace.sqlite"
        folder.mkdir(0o700, parents=True, exist_ok=True)
        subfolders = [folder / name for name in (*FILES, "cache")]
        for path in (folder, self._database, *subfolders, *folder.glob("*.lock")):
            if path.exists() and not os.access(path, os.R_OK | os.W_OK):
                raise refusal(
                    f"{path} is read-only, or belongs to another user.",
                    "Let this user write there, or set SYMPTRACE_HOME to another folder.",
                )
        prepare(self._database, has_files=any(any((folder / table).glob("[!.]*")) for table in FILES))
        for path in subfolders:
            path.mkdir(0o700, exist_ok=True)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """A full disk frees the reserve, so that failures and deletions can be recorded."""
        try:
            with connection(self._database) as database:
                yield database
        except OSError as error:
            if error.errno == errno.ENOSPC:
                (self.folder / "reserve").unlink(missing_ok=True)
            raise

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
        partial = path.with_name(path.name + PARTIAL)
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

    def aside(self, table: str) -> Path:
        """Where files wait that the database has no record of."""
        return self.folder / "set-aside" / table

    def remove_files(self, table: str, record: str) -> None:
        for suffix in FILES[table]:
            for folder in (self.aside(table), self.folder / table):
                (folder / f"{record}{suffix}").unlink(missing_ok=True)
        with suppress(OSError):  # on a full disk, housekeeping forgets it later
            self.query("DELETE FROM deletions WHERE id = ?", record)
