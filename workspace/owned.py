"""One owner's view of the store, the cache and the job queue. Pages reach them through this alone."""

import hashlib
import io
import json
import os
import shutil
import zipfile
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path, PurePath
from typing import IO, Any, TypeVar

import pandas as pd
from flask_caching import Cache

from modelcore import Fit, load_fit
from modelcore.base import listing
from modelcore.compiled import source_hash
from modelcore.data.dataset import Data
from modelcore.data.limits import check_file_count, check_size
from modelcore.data.reading import read_stored
from modelcore.families import FAMILIES
from workspace.records import (
    PUBLISHED,
    DatasetRecord,
    FitRecord,
    Job,
    Kind,
    NotFoundError,
    Record,
    ScenarioRecord,
    Upload,
)
from workspace.store import FILES, Store, insert, new_id

R = TypeVar("R", bound=Record)
T = TypeVar("T")
MAX_NAME = 200
_TABLES = {Upload: "uploads", DatasetRecord: "datasets", FitRecord: "fits", Job: "jobs", ScenarioRecord: "scenarios"}
_DEPENDANTS: dict[type[Record], tuple[type[Record], ...]] = {
    Upload: (Job, DatasetRecord),
    DatasetRecord: (Job, FitRecord),
    FitRecord: (Job, ScenarioRecord),
}


def _link(record: Record) -> str:
    """The column by which other rows refer to a record."""
    return _TABLES[type(record)].removesuffix("s")


@lru_cache(4)
def _read_dataset(path: Path) -> Data:
    with path.open("rb") as file:
        return read_stored(file)


@lru_cache(64)
def _read_fit(path: Path) -> Fit:
    return load_fit(path.read_bytes())


class Workspace:
    def __init__(self, store: Store, cache: Cache, owner: str) -> None:
        self._store, self._cache, self.owner = store, cache, owner

    def all(self, kind: type[R], /, **where: str | None) -> list[R]:
        """Newest first. A published fit is found by its id alone."""
        if kind is FitRecord and where.get("id") in PUBLISHED and len(where) == 1:
            return [kind(**where, owner=self.owner, name=PUBLISHED[str(where["id"])].name, created=0, dataset=None)]
        conditions = "".join(f" AND {column} = ?" for column in where)
        statement = f"SELECT * FROM {_TABLES[kind]} WHERE owner = ?{conditions} ORDER BY created DESC"
        return [kind(**row) for row in self._store.query(statement, self.owner, *map(str, where.values()))]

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
        return _read_fit(self._store.path("fits", self.get(FitRecord, fit).id, ".json"))

    def fit_names(self) -> dict[str, str]:
        """The published fits, then the owner's with their datasets."""
        datasets = {record.id: f"{record.name}: " for record in self.all(DatasetRecord)}
        own = {record.id: datasets.get(record.dataset or "", "") + record.name for record in self.all(FitRecord)}
        return {name: published.name for name, published in PUBLISHED.items()} | own

    def save_scenario(self, name: str, fit: str, settings: dict[str, Any], replacing: str | None) -> str:
        scenario = self.get(ScenarioRecord, replacing).id if replacing else new_id()
        fields = {"fit": None if fit in PUBLISHED else self.get(FitRecord, fit).id, "settings": json.dumps(settings)}
        with self._store.transaction() as database:
            database.execute("DELETE FROM scenarios WHERE id = ?", [scenario])
            insert(database, "scenarios", id=scenario, owner=self.owner, name=name[:MAX_NAME], **fields)
        return scenario

    def subject_estimates(self, fit: str) -> pd.DataFrame:
        return pd.read_parquet(self._store.path("fits", self.get(FitRecord, fit).id, ".subjects.parquet"))

    def add_upload(self, files: Sequence[tuple[str, IO[bytes]]], simulated: bool = False) -> str:
        """One file is kept as it is, and several as an uncompressed ZIP archive."""
        check_size(sum(content.seek(0, os.SEEK_END) - content.seek(0) for _, content in files))
        check_file_count(len(files))
        upload, names = new_id(), [name[-MAX_NAME:] for name, _ in files]
        with self._store.writing(self._store.path("uploads", upload)) as file:
            if len(files) == 1:
                shutil.copyfileobj(files[0][1], file)
            else:
                with zipfile.ZipFile(file, "w") as archive:
                    for name, (_, content) in zip(names, files, strict=True):
                        with archive.open(name, "w") as member:
                            shutil.copyfileobj(content, member)
        name = names[0] if len(files) == 1 else f"{listing((PurePath(own).stem for own in names), 2)}.zip"
        with self._store.transaction() as database:
            insert(database, "uploads", id=upload, owner=self.owner, name=name, simulated=simulated, files=len(files))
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
                f"UPDATE {_TABLES[kind]} SET name = ? WHERE id = ?", name.strip()[:MAX_NAME], self.get(kind, record).id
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
        self._store.query(f"DELETE FROM {_TABLES[kind]} WHERE id = ?", record.id)
        if isinstance(record, Job):
            self._cache.delete(record.key)
        elif _TABLES[kind] in FILES:
            self._store.remove_files(_TABLES[kind], record.id)
            self._cache.delete(self._key("remembered", record, {}))
            _read_dataset.cache_clear()
            _read_fit.cache_clear()

    def submit(self, kind: Kind, name: str, about: Upload | DatasetRecord | FitRecord | None, **arguments: Any) -> Job:
        """Queue a job on one of this owner's records."""
        key = self._key(kind, about, arguments)
        links: dict[str, str | None] = {}
        if about is not None and about.id in PUBLISHED:
            arguments = arguments | {"published": about.id}
        elif about is not None:
            links = {_link(about): self.get(type(about), about.id).id}
            links |= {"dataset": about.dataset} if isinstance(about, FitRecord) else {}
        job = new_id()
        with self._store.transaction() as database:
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
        shelf = self._key("remembered", about, {})
        results, call = self._cache.get(shelf) or {}, json.dumps([function.__name__, arguments])
        if call not in results:
            results[call] = function(subject, *arguments)
            self._cache.set(shelf, results)
        return results[call]

    def result(self, job: str) -> Any:
        """What a job has put in the cache so far, or None."""
        return self._cache.get(self.get(Job, job).key)

    def cancel(self, job: str) -> None:
        self._move(job, "cancelled", ("queued", "running"))

    def retry(self, job: str) -> None:
        self._move(job, "queued", ("failed", "cancelled"))

    def _move(self, job: str, status: str, only_from: tuple[str, str]) -> None:
        statement = "UPDATE jobs SET status = ?, message = '', share = NULL WHERE id = ? AND status IN (?, ?)"
        self._store.query(statement, status, self.get(Job, job).id, *only_from)
