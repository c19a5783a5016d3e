"""One owner's records. Every row, file and cache entry is reached through `all`, which checks the owner."""

import json
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import pandas as pd
from pyarrow import ArrowInvalid

from modelcore import Fit, InputError, load_fit
from modelcore.common.compiled import source_hash
from modelcore.common.errors import refusal
from modelcore.data.dataset import Data
from modelcore.data.reading import read_stored
from modelcore.families import published_models
from workspace import quotas
from workspace.database import insert
from workspace.records import (
    SHARED,
    DatasetRecord,
    FitRecord,
    Job,
    NotFoundError,
    Record,
    ScenarioRecord,
    Share,
    Upload,
)
from workspace.services import Services
from workspace.store import FILES, new_id

R = TypeVar("R", bound=Record)
T = TypeVar("T")
MAX_NAME = 200
TABLES = {
    Upload: "uploads",
    DatasetRecord: "datasets",
    FitRecord: "fits",
    Job: "jobs",
    ScenarioRecord: "scenarios",
    Share: "shares",
}
_DEPENDANTS: dict[type[Record], tuple[type[Record], ...]] = {
    Upload: (Job, DatasetRecord),
    DatasetRecord: (Job, FitRecord),
    FitRecord: (Job, ScenarioRecord, Share),
}


def link_column(record: Record) -> str:
    """The column by which other rows refer to a record."""
    return TABLES[type(record)].removesuffix("s")


def _shelf(record: Record) -> str:
    """The cache's key for what is remembered of a record. It outlasts upgrades, so that a deletion still finds it."""
    return f"remembered {record.id}"


@contextmanager
def reading(noun: str) -> Iterator[None]:
    """A row can outlive its file, as in a database restored from before the file was deleted."""
    remedy = "Restore it from a backup of the data folder, or delete it in the Library."
    try:
        yield
    except FileNotFoundError as error:
        raise refusal(f"The file of this {noun} is missing.", remedy) from error
    except (ArrowInvalid, BadZipFile) as error:
        raise refusal(f"The file of this {noun} is damaged.", remedy) from error


@lru_cache(8)
def _read_dataset(path: Path) -> Data:
    with reading("dataset"), path.open("rb") as file:
        return read_stored(file)


@lru_cache(64)
def _read_fit(path: Path) -> Fit:
    with reading("fit"):
        return load_fit(path.read_bytes())


@lru_cache(16)
def _read_shared_fit(path: Path) -> Fit:
    return _read_fit(path).shareable()


class OwnedRecords:
    def __init__(self, services: Services, owner: str) -> None:
        (self._store, self._cache, self.settings), self.owner = services, owner

    def all(self, kind: type[R], /, **where: str | None) -> list[R]:
        """Newest first. A published or shared fit is found by its id alone."""
        if kind is FitRecord and list(where) == ["id"] and (found := self._open_to_all(str(where["id"]))):
            return [kind(**where, owner=self.owner, name=found[0], created=0, dataset=None)]
        conditions = "".join(f" AND {column} = ?" for column in where)
        statement = f"SELECT * FROM {TABLES[kind]} WHERE owner = ?{conditions} ORDER BY created DESC"
        return [kind(**row) for row in self._store.query(statement, self.owner, *map(str, where.values()))]

    def _open_to_all(self, fit: str) -> tuple[str, str] | None:
        """The name and the id of the fit behind a link. This is the one query that crosses owners."""
        if published := published_models().get(fit):
            return published.name, fit
        statement = "SELECT fits.name, fits.id FROM shares JOIN fits ON fits.id = shares.fit WHERE shares.id = ?"
        return next(map(tuple, self._store.query(statement, fit)), None) if fit.startswith(SHARED) else None

    def get(self, kind: type[R], record: str) -> R:
        if not (found := self.all(kind, id=record)):
            raise NotFoundError
        return found[0]

    def dataset(self, dataset: str) -> Any:
        return _read_dataset(self._store.path("datasets", self.get(DatasetRecord, dataset).id, ".parquet"))

    def fit(self, fit: str) -> Fit:
        if published := published_models().get(fit):
            return published.load()
        if shared := self._open_to_all(str(fit)):
            return _read_shared_fit(self._store.path("fits", shared[1], ".json"))
        return _read_fit(self._store.path("fits", self.get(FitRecord, fit).id, ".json"))

    def readable_fits(self, **where: str | None) -> dict[FitRecord, Fit]:
        """Newest first. One whose file is lost says so on its own pages, and does not spoil a list of the others."""
        found = {}
        for record in self.all(FitRecord, **where):
            with suppress(InputError):
                found[record] = self.fit(record.id)
        return found

    def fit_names(self) -> dict[str, str]:
        """The published fits, then the owner's with their datasets."""
        datasets = {record.id: f"{record.name}: " for record in self.all(DatasetRecord)}
        owned = {record.id: datasets.get(record.dataset or "", "") + record.name for record in self.all(FitRecord)}
        return {published.id: published.name for published in published_models().values()} | owned

    def save_scenario(self, name: str, fit: str, settings: dict[str, Any], replacing: str | None) -> str:
        scenario = self.get(ScenarioRecord, replacing).id if replacing else new_id()
        if str(fit).startswith(SHARED):
            raise refusal("A scenario cannot be saved on someone else's fit.", "Download the fit, and upload it first.")
        source = None if fit in published_models() else self.get(FitRecord, fit).id
        fields = {"fit": source, "settings": json.dumps(settings)}
        with self._store.transaction() as database:
            database.execute("DELETE FROM scenarios WHERE id = ?", [scenario])
            insert(database, "scenarios", id=scenario, owner=self.owner, name=name[:MAX_NAME], **fields)
        return scenario

    def share(self, fit: str) -> None:
        if not (record := self.get(FitRecord, fit)).is_own:
            raise NotFoundError
        with self._store.transaction() as database:
            insert(database, "shares", id=SHARED + secrets.token_urlsafe(24), owner=self.owner, name="", fit=record.id)

    @property
    def used_mb(self) -> float:
        return quotas.used_mb(self._store, self.owner)

    def check_room(self, more_bytes: int = 0) -> None:
        quotas.check_disk(self._store, self.settings, self.owner, more_bytes)

    def subject_estimates(self, fit: str) -> pd.DataFrame:
        with reading("fit"):
            return pd.read_parquet(self._store.path("fits", self.get(FitRecord, fit).id, ".subjects.parquet"))

    def discard(self, upload: str) -> None:
        """Delete an upload, unless it is gone or a dataset was read from it."""
        if self.all(Upload, id=upload) and not self.all(DatasetRecord, upload=upload):
            self.delete(Upload, upload)

    def rename(self, kind: type[Record], record: str, name: str) -> None:
        if name.strip():
            self._store.query(
                f"UPDATE {TABLES[kind]} SET name = ? WHERE id = ?", name.strip()[:MAX_NAME], self.get(kind, record).id
            )

    def delete(self, kind: type[Record], record: str) -> None:
        """With everything that was made from it. An upload goes with its last dataset."""
        found = self.get(kind, record)
        self._remove(kind, found)
        if isinstance(found, DatasetRecord):
            self.discard(found.upload)

    def _remove(self, kind: type[Record], record: Record) -> None:
        for dependant in _DEPENDANTS.get(kind, ()):
            for each in self.all(dependant, **{link_column(record): record.id}):
                self._remove(dependant, each)
        key = record.key if isinstance(record, Job) else _shelf(record)
        self._cache.delete(key)  # before, in case of a crash, and after, in case a result has just come
        self._store.query(f"DELETE FROM {TABLES[kind]} WHERE id = ? AND owner = ?", record.id, self.owner)
        self._cache.delete(key)
        if TABLES[kind] in FILES:
            self._store.remove_files(TABLES[kind], record.id)
            for reader in (_read_dataset, _read_fit, _read_shared_fit):
                reader.cache_clear()

    def remembered(self, about: FitRecord | DatasetRecord, function: Callable[..., T], *arguments: Any) -> T:
        """A function of a fit or dataset that is quick enough for a callback, but worth keeping."""
        subject = self.fit(about.id) if isinstance(about, FitRecord) else self.dataset(about.id)
        results = self._cache.get(_shelf(about)) or {}
        call = json.dumps([source_hash(), function.__name__, arguments])
        if call not in results:
            results[call] = function(subject, *arguments)
            self._cache.set(_shelf(about), results)
            if not self.all(type(about), id=about.id):  # it was deleted meanwhile
                self._cache.delete(_shelf(about))
        return results[call]
