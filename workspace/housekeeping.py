"""What the dispatcher clears away: the leavings of a crash, and records past the age that an operator has set."""

import time

from workspace import strays
from workspace.owned import Workspace
from workspace.owned.records import TABLES
from workspace.records import DatasetRecord, FitRecord, Job, ScenarioRecord, Upload
from workspace.services import Services

_A_DAY = 24 * 3600


def after_a_crash(services: Services) -> None:
    """Before any job runs, since only jobs write datasets and fits."""
    for table in ("datasets", "fits"):
        strays.sort_out(services.store, table)
    now_and_then(services)


def now_and_then(services: Services) -> None:
    store, days = services.store, services.settings.expire_days
    with store.upload_lock():
        strays.sort_out(store, "uploads")
    for path in (store.folder / "cache").glob("*.__wz_cache"):  # an entry that was being written
        if path.stat().st_mtime < time.time() - 30:
            path.unlink(missing_ok=True)
    store.keep_reserve()
    if days:
        _delete_older(services, time.time() - days * _A_DAY)


def _delete_older(services: Services, cutoff: float) -> None:
    for kind in (DatasetRecord, FitRecord, ScenarioRecord, Job, Upload):
        for row in services.store.query(f"SELECT id, owner FROM {TABLES[kind]} WHERE created < ?", cutoff):
            workspace = Workspace(services, row["owner"])
            if kind is Upload:
                workspace.discard(row["id"])
            elif workspace.all(kind, id=row["id"]):
                workspace.delete(kind, row["id"])
