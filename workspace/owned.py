"""One owner's view of the store, the cache and the job queue. Pages reach them through this alone."""

import hashlib
import io
import json
import os
import secrets
import shutil
import time
import warnings
import zipfile
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path, PurePath
from typing import IO, Any, TypeVar

import pandas as pd

from modelcore import Fit, load_fit
from modelcore.base import listing, refusal
from modelcore.compiled import source_hash
from modelcore.data.dataset import Data
from modelcore.data.limits import check_file_count, check_size
from modelcore.data.reading import read_stored
from modelcore.families import FAMILIES
from workspace import quotas
from workspace.records import (
    PUBLISHED,
    SHARED,
    DatasetRecord,
    FitRecord,
    Job,
    Kind,
    NotFoundError,
    Record,
    ScenarioRecord,
    Share,
    Upload,
)
from workspace.services import Services
from workspace.store import FILES, insert, new_id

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


def _link(record: Record) -> str:
    """The column by which other rows refer to a record."""
    return TABLES[type(record)].removesuffix("s")


def _shelf(record: Record) -> str:
    """The cache's key for what is remembered of a record. It outlasts upgrades, so that a deletion still finds it."""
    return f"remembered {record.id}"


def _pack(names: list[str], contents: list[IO[bytes]], file: IO[bytes]) -> None:
    if len(contents) == 1:
        return shutil.copyfileobj(contents[0], file)
    with zipfile.ZipFile(file, "w") as archive, warnings.catch_warnings(action="ignore"):  # two files may share a name
        for name, content in zip(names, contents, strict=True):
            with archive.open(name, "w") as member:
                shutil.copyfileobj(content, member)


@lru_cache(8)
def _read_dataset(path: Path) -> Data:
    with path.open("rb") as file:
        return read_stored(file)


@lru_cache(64)
def _read_fit(path: Path) -> Fit:
    return load_fit(path.read_bytes())


@lru_cache(16)
def _read_shared_fit(path: Path) -> Fit:
    return _read_fit(path).shareable()


class Workspace:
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
        if fit in PUBLISHED:
            return PUBLISHED[fit].name, fit
        statement = "SELECT fits.name, fits.id FROM shares JOIN fits ON fits.id = shares.fit WHERE shares.id = ?"
        return next(map(tuple, self._store.query(statement, fit)), None) if fit.startswith(SHARED) else None

    def get(self, kind: type[R], record: str) -> R:
        if not (found := self.all(kind, id=record)):
            raise NotFoundError
        return found[0]

    def upload_path(self, upload: str) -> Path:
        return self._store.path("uploads", self.get(Upload, upload).id)

    def dataset(self, dataset: str) -> Any:
        return _read_dataset(self._store.path("datasets", self.get(DatasetRecord, dataset).id, ".parquet"))

    def fit(self, fit: str) -> Fit:
        if fit in PUBLISHED:
            return FAMILIES[PUBLISHED[fit].model].published()
        if shared := self._open_to_all(str(fit)):
            return _read_shared_fit(self._store.path("fits", shared[1], ".json"))
        return _read_fit(self._store.path("fits", self.get(FitRecord, fit).id, ".json"))

    def fit_names(self) -> dict[str, str]:
        """The published fits, then the owner's with their datasets."""
        datasets = {record.id: f"{record.name}: " for record in self.all(DatasetRecord)}
        own = {record.id: datasets.get(record.dataset or "", "") + record.name for record in self.all(FitRecord)}
        return {name: published.name for name, published in PUBLISHED.items()} | own

    def save_scenario(self, name: str, fit: str, settings: dict[str, Any], replacing: str | None) -> str:
        scenario = self.get(ScenarioRecord, replacing).id if replacing else new_id()
        if str(fit).startswith(SHARED):
            raise refusal("A scenario cannot be saved on someone else's fit.", "Download the fit, and upload it first.")
        fields = {"fit": None if fit in PUBLISHED else self.get(FitRecord, fit).id, "settings": json.dumps(settings)}
        with self._store.transaction() as database:
            database.execute("DELETE FROM scenarios WHERE id = ?", [scenario])
            insert(database, "scenarios", id=scenario, owner=self.owner, name=name[:MAX_NAME], **fields)
        return scenario

    def share(self, fit: str) -> None:
        if not (record := self.get(FitRecord, fit)).is_own:
            raise NotFoundError
        with self._store.transaction() as database:
            insert(database, "shares", id=SHARED + secrets.token_urlsafe(24), owner=self.owner, name="", fit=record.id)

    def hand_over(self) -> str:
        """Everything goes to a new owner, so that the old cookie and recovery link lead to an empty workspace."""
        owner = new_id()
        with self._store.transaction() as database:
            if database.execute(
                "SELECT 1 FROM jobs WHERE owner = ? AND status IN ('queued', 'running')", [self.owner]
            ).fetchone():
                raise refusal("A job is under way.", "Wait for it, or cancel it.")
            for table in TABLES.values():
                database.execute(f"UPDATE {table} SET owner = ? WHERE owner = ?", [owner, self.owner])
        return owner

    @property
    def used_mb(self) -> float:
        return quotas.used_mb(self._store, self.owner)

    def check_room(self, more_bytes: int = 0) -> None:
        quotas.check_disk(self._store, self.settings, self.owner, more_bytes)

    def subject_estimates(self, fit: str) -> pd.DataFrame:
        return pd.read_parquet(self._store.path("fits", self.get(FitRecord, fit).id, ".subjects.parquet"))

    def add_upload(self, files: Sequence[tuple[str, IO[bytes]]], simulated: bool = False) -> str:
        """One file is kept as it is, and several as an uncompressed ZIP archive."""
        check_size(size := sum(content.seek(0, os.SEEK_END) - content.seek(0) for _, content in files))
        check_file_count(len(files))
        upload, names = new_id(), [name[-MAX_NAME:] for name, _ in files]
        name = names[0] if len(files) == 1 else f"{listing((PurePath(own).stem for own in names), 2)}.zip"
        with self._store.upload_lock():
            self.check_room(size)
            try:
                with self._store.writing(self._store.path("uploads", upload)) as file:
                    _pack(names, [content for _, content in files], file)
                with self._store.transaction() as database:
                    insert(
                        database,
                        "uploads",
                        id=upload,
                        owner=self.owner,
                        name=name,
                        simulated=simulated,
                        files=len(files),
                    )
            except OSError:
                self._store.remove_files("uploads", upload)
                raise
        return upload

    def upload_files(self, upload: str) -> list[tuple[str, bytes]]:
        record, path = self.get(Upload, upload), self.upload_path(upload)
        if record.files == 1:
            return [(record.name, path.read_bytes())]
        with zipfile.ZipFile(path) as archive:
            return [(member.filename, archive.read(member)) for member in archive.infolist()]

    def upload_names(self, upload: str) -> list[str]:
        if (record := self.get(Upload, upload)).files == 1:
            return [record.name]
        with zipfile.ZipFile(self.upload_path(upload)) as archive:
            return archive.namelist()

    def extend_upload(self, upload: str, files: Sequence[tuple[str, IO[bytes]]]) -> str:
        """A new upload with more files, which takes over the corrections. A file replaces one of the same name."""
        names, corrections = {name for name, _ in files}, self.corrections(upload)
        earlier = [(name, io.BytesIO(content)) for name, content in self.upload_files(upload) if name not in names]
        extended = self.add_upload([*earlier, *files], self.get(Upload, upload).simulated)
        self.inspect(extended, corrections)
        self.discard(upload)
        return extended

    def inspect(self, upload: str, mapping: dict[str, Any]) -> Job:
        """Only the latest reading of an upload is kept, since each holds all its data."""
        record = self.get(Upload, upload)
        latest = self.request("inspect", f"Reading {record.name}", record, mapping=mapping)
        for job in self.all(Job, kind="inspect", upload=upload):
            if job.id != latest.id:
                self._remove(Job, job)
        return latest

    def corrections(self, upload: str) -> dict[str, Any]:
        """The mapping that an upload was last read with."""
        return next((job.arguments["mapping"] for job in self.all(Job, kind="inspect", upload=upload)), {})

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
            for each in self.all(dependant, **{_link(record): record.id}):
                self._remove(dependant, each)
        key = record.key if isinstance(record, Job) else _shelf(record)
        self._cache.delete(key)  # before, in case of a crash, and after, in case a result has just come
        self._store.query(f"DELETE FROM {TABLES[kind]} WHERE id = ? AND owner = ?", record.id, self.owner)
        self._cache.delete(key)
        if TABLES[kind] in FILES:
            self._store.remove_files(TABLES[kind], record.id)
            for reader in (_read_dataset, _read_fit, _read_shared_fit):
                reader.cache_clear()

    def submit(self, kind: Kind, name: str, about: Upload | DatasetRecord | FitRecord | None, **arguments: Any) -> Job:
        """Queue a job on one of this owner's records."""
        key = self._key(kind, about, arguments)
        links: dict[str, str | None] = {}
        if isinstance(about, FitRecord) and not about.is_own:
            arguments = arguments | {"source": about.id}
        elif about is not None:
            links = {_link(about): self.get(type(about), about.id).id}
            links |= {"dataset": about.dataset} if isinstance(about, FitRecord) else {}
        job = new_id()
        if kind in ("import", "example", "fit"):
            self.check_room()
        with self._store.transaction() as database:
            quotas.check_jobs(database, self.settings, self.owner)
            insert(
                database,
                "jobs",
                id=job,
                owner=self.owner,
                name=name,
                kind=kind,
                arguments=json.dumps(arguments),
                key=key,
                **links,
            )
        return self.get(Job, job)

    def request(self, kind: Kind, name: str, about: Upload | FitRecord, **arguments: Any) -> Job:
        """The job for a result that is cached: the one there is, or a new one that replaces those under way."""
        key = self._key(kind, about, arguments)
        for job in self.all(Job, kind=kind, **{_link(about): about.id}):
            if job.key != key and job.active:
                self._remove(Job, job)
        return self.find(kind, about, **arguments) or self.submit(kind, name, about, **arguments)

    def find(self, kind: Kind, about: Record, **arguments: Any) -> Job | None:
        """The job with these arguments, unless its result has left the cache."""
        for job in self.all(Job, key=self._key(kind, about, arguments)):
            if job.status != "done" or self._cache.has(job.key):
                return job
            self._remove(Job, job)
        return None

    def _key(self, kind: str, about: Record | None, arguments: dict[str, Any]) -> str:
        parts = [self.owner, kind, about and about.id, arguments, source_hash()]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    def remembered(self, about: FitRecord | DatasetRecord, function: Callable[..., T], *arguments: Any) -> T:
        """A function of a fit or dataset that is quick enough for a callback, but worth keeping."""
        subject = self.fit(about.id) if isinstance(about, FitRecord) else self.dataset(about.id)
        results, call = self._cache.get(_shelf(about)) or {}, json.dumps([source_hash(), function.__name__, arguments])
        if call not in results:
            results[call] = function(subject, *arguments)
            self._cache.set(_shelf(about), results)
            if not self.all(type(about), id=about.id):  # it was deleted meanwhile
                self._cache.delete(_shelf(about))
        return results[call]

    def result(self, job: str) -> Any:
        """What a job has put in the cache so far, or None."""
        return self._cache.get(self.get(Job, job).key)

    def cancel(self, job: str) -> None:
        statement = "UPDATE jobs SET status = 'cancelled' WHERE id = ? AND status IN ('queued', 'running')"
        self._store.query(statement, self.get(Job, job).id)

    def retry(self, job: str) -> None:
        """At the end of the queue."""
        statement = (
            "UPDATE jobs SET status = 'queued', message = '', share = NULL, created = ? "
            "WHERE id = ? AND status IN ('failed', 'cancelled')"
        )
        own = self.get(Job, job)
        with self._store.transaction() as database:
            quotas.check_jobs(database, self.settings, self.owner)
            database.execute(statement, [time.time(), own.id])
