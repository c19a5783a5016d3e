"""The SQLite database of a data folder: opening it, upgrading it, and saying plainly why it cannot be used."""

import errno
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from modelcore.common.errors import refusal
from workspace.schema import MIGRATIONS, statements

RESTORE = "Restore it from a backup, or set SYMPTRACE_HOME to another folder to start afresh. No file was deleted."


class DatabaseFault(OSError):
    """The database is missing or damaged, which only the operator can mend."""

    def __init__(self, state: str) -> None:
        super().__init__(errno.EIO, f"The database symptrace.sqlite is {state}")


@contextmanager
def connection(path: Path) -> Iterator[sqlite3.Connection]:
    """What is wrong with the file or its disk is an OSError. A lost database is not made anew."""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", 30, isolation_level=None, uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
            yield database
    except sqlite3.DatabaseError as error:
        if fault := _fault(path, error.sqlite_errorname):
            raise fault from error
        raise


def _fault(path: Path, code: str) -> OSError | None:
    if not path.exists():
        return DatabaseFault("missing")
    if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or not path.stat().st_size:
        return DatabaseFault("damaged")
    if code.startswith("SQLITE_READONLY"):
        return OSError(errno.EROFS, "The data folder is read-only")
    if code.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")):
        return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    return None


def prepare(path: Path, has_files: bool) -> None:
    """Check the database and bring it to the present format. A new one is made only for a folder without files."""
    if not has_files:
        path.touch(0o600)
    try:
        with connection(path) as database, database:
            database.execute("PRAGMA foreign_keys = OFF")  # rebuilding a table must not cascade
            database.execute("BEGIN IMMEDIATE")
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > len(MIGRATIONS):
                raise refusal(f"{path.parent} was written by a newer Symptrace.", "Upgrade, or set SYMPTRACE_HOME.")
            if version == 0 and has_files:
                raise DatabaseFault("empty")
            if version > 0 and not _is_whole(database, path):
                raise DatabaseFault("damaged")
            for reached, script in enumerate(MIGRATIONS[version:], version + 1):
                for statement in (*statements(script), f"PRAGMA user_version = {reached}"):
                    database.execute(statement)
    except DatabaseFault as fault:
        holding = ", which holds uploads, datasets or fits that only it can name" if has_files else ""
        raise refusal(f"{fault.strerror} in {path.parent}{holding}.", RESTORE) from fault


def _is_whole(database: sqlite3.Connection, path: Path) -> bool:
    """SQLite reads zeros for the lost end of a page, which its own check can miss."""
    (size,) = database.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()
    return path.stat().st_size >= size and database.execute("PRAGMA quick_check").fetchone()[0] == "ok"


def insert(database: sqlite3.Connection, table: str, **fields: Any) -> None:
    fields["created"] = time.time()
    database.execute(
        f"INSERT INTO {table} ({', '.join(fields)}) VALUES ({', '.join('?' * len(fields))})", [*fields.values()]
    )
