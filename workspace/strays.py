"""Files without a row. Only the record of a deletion destroys one: the database may be older than the files."""

import logging
from contextlib import suppress
from pathlib import Path

from workspace.store import PARTIAL, Store


def sort_out(store: Store, table: str) -> None:
    """Finish deletions, set aside the files that no row names, and fetch back those that one does.

    Nobody may be writing any file of the table.
    """
    for row in store.query("SELECT id FROM deletions WHERE folder = ?", table):
        store.remove_files(table, row["id"])
    folder, aside = store.folder / table, store.aside(table)
    in_place, set_aside = list(folder.glob("*")), list(aside.glob("*"))
    # One statement, after the listing, so that a record deleted meanwhile is not taken for a stray.
    rows = store.query(f"SELECT id FROM {table} UNION SELECT id FROM deletions")
    known = {row["id"] for row in rows}
    for path in in_place:
        if path.suffix == PARTIAL:  # it was never finished, so nobody was told that it is saved
            path.unlink(missing_ok=True)
        elif _record_of(path) not in known and _move(path, aside):
            logging.getLogger("symptrace").warning("The database has no record of %s, now in %s", path.name, aside)
    for path in set_aside:
        if _record_of(path) in known:
            _move(path, folder)


def _record_of(path: Path) -> str:
    return path.name.split(".")[0]


def _move(path: Path, folder: Path) -> bool:
    """Whether the file was moved. It never replaces another."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with suppress(FileNotFoundError):
        if not (folder / path.name).exists():
            path.rename(folder / path.name)
            return True
    return False
