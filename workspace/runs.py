"""What each kind of job does. A run is one attempt at a job, on a thread of the dispatcher."""

import io
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import PurePath
from typing import Any, BinaryIO

import pandas as pd
from distributed import Future

from modelcore import Fit
from modelcore.api.checking import predictive_replicates, residual_replicates
from modelcore.api.fitting import make_spec
from modelcore.api.memory import fitting_mb, reading_mb
from modelcore.api.what_if import WhatIf
from modelcore.common.compiled import source_hash
from modelcore.data.dataset import Data
from modelcore.data.mapping import Mapping
from modelcore.diagnostics.bands import chunk_ranges
from modelcore.diagnostics.settings import CheckSettings
from modelcore.families import examples
from modelcore.families.memory import checking_mb
from modelcore.trials.scenario import make_scenario
from workspace import tasks
from workspace.cluster import Cluster
from workspace.database import insert
from workspace.durations import Pace, expected_seconds
from workspace.interrupts import CancelledError, interruptible
from workspace.owned import Workspace
from workspace.owned.records import MAX_NAME
from workspace.records import DatasetRecord, FitRecord, Job, Upload
from workspace.services import Services
from workspace.store import new_id

NewRecord = tuple[str, dict[str, Any], dict[str, Callable[[BinaryIO], Any]]]  # table, fields, a writer for each file
_READING = ("inspect", "import", "changes")  # kinds that need no kernels, and go first
_THIS_RUN = "id = ? AND attempts = ? AND status = 'running'"


def _dataset_record(name: str, upload: str, data: Data) -> NewRecord:
    fields = {"id": new_id(), "name": name[:MAX_NAME], "upload": upload, "summary": data.summary}
    return "datasets", fields, {".parquet": data.write}


def _fit_record(name: str, dataset: str | None, fit: Fit, subjects: pd.DataFrame | None) -> NewRecord:
    files = {".json": lambda file: file.write(fit.model_dump_json().encode())}
    files |= {} if subjects is None else {".subjects.parquet": subjects.to_parquet}
    return "fits", {"id": new_id(), "name": name[:MAX_NAME], "dataset": dataset}, files


class Run:
    def __init__(self, job: Job, services: Services, cluster: Cluster, compiled: threading.Event) -> None:
        self.job, self.name = job, f"{job.id}-{job.attempts}"
        self._store = services.store
        self._cache = services.cache
        self._cluster = cluster
        self._compiled = compiled
        self._client = cluster.client
        self._workspace = Workspace(services, job.owner)
        self._reserved_mb = 0.0
        self._settings = services.settings
        self._pace: Pace | None = None  # from the first task on, since waiting is not work
        self._under_way: set[Future] = set()

    def update(self, database: sqlite3.Connection | None = None, **fields: Any) -> bool:
        """Change the job's row, if it is still wanted."""
        if database is None:
            with self._store.transaction() as opened:
                return self.update(opened, **fields)
        statement = f"UPDATE jobs SET {', '.join(f'{name} = ?' for name in fields)} WHERE {_THIS_RUN}"
        return database.execute(statement, [*fields.values(), self.job.id, self.job.attempts]).rowcount > 0

    def perform(self) -> None:
        self._wait(lambda: bool(self._cluster.workers), "Waiting for a worker")
        self._wait(lambda: self.job.kind in _READING or self._compiled.is_set(), "Waiting for the numerical kernels")
        try:
            getattr(self, f"_{self.job.kind}")(**self.job.arguments)
        finally:
            try:
                self._cluster.stop(self.name, self._under_way)
            finally:
                self._cluster.release(self._reserved_mb)

    def progress(self, message: str, share: float | None) -> dict[str, Any]:
        """The fields of the job's row that tell how far it is."""
        if self._pace and share is not None:
            self._pace.advance(share, time.monotonic())
            message = self._pace.with_time_left(message)
        return {"message": message, "share": share}

    def _check_wanted(self) -> None:
        if not self._store.query(f"SELECT 1 FROM jobs WHERE {_THIS_RUN}", self.job.id, self.job.attempts):
            raise CancelledError
        if self._client.status != "running":
            raise CancelledError  # which leaves an orphan, to be run again
        self._cluster.check_workers()
        if self._pace:
            self._pace.check(time.monotonic())

    def _wait(self, is_ready: Callable[[], bool], message: str) -> None:
        if not is_ready():
            self.update(message=message)
            while not is_ready():
                self._check_wanted()
                time.sleep(0.1)
            self.update(message="")

    def _reserve(self, megabytes: float) -> None:
        def is_reserved() -> bool:
            if not self._reserved_mb and self._cluster.reserve(megabytes):
                self._reserved_mb = megabytes
            return bool(self._reserved_mb)

        self._wait(is_reserved, "Waiting for memory")

    def _submit(self, function: Callable[..., Any], *arguments: Any, worker: str | None = None) -> Future:
        place = {"workers": [worker], "allow_other_workers": True} if worker else {}
        priority = int(self.job.kind in _READING)
        self._pace = self._pace or Pace(self._settings, time.monotonic())
        task = (source_hash(), interruptible, self.name, function, *arguments)
        future = self._client.submit(tasks.guarded, *task, pure=False, priority=priority, **place)
        self._under_way.add(future)
        return future

    def _first_done(self, futures: Collection[Future]) -> Future:
        done = threading.Event()
        for future in futures:
            future.add_done_callback(lambda _: done.set())
        while not done.wait(0.1):
            self._check_wanted()
        return next((future for future in futures if future.done()), next(iter(futures)))

    def _await(self, future: Future) -> Any:
        self._under_way.discard(self._first_done([future]))
        if isinstance(result := future.result(), Exception):
            raise result
        return result

    def _compute(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._await(self._submit(function, *arguments))

    def _publish(self, value: Any, **fields: Any) -> None:
        """Cache a result while holding the job's row, so that a deletion cannot slip in between."""
        with self._store.transaction() as database:
            if not self.update(database, **fields):
                raise CancelledError
            if not self._cache.set(self.job.key, value):
                raise OSError("the result could not be written to the cache")

    def _keep(self, *records: NewRecord) -> None:
        """Files first; then the records' rows and the job's end are one commit."""
        try:
            for table, fields, files in records:
                for suffix, write in files.items():
                    with self._store.writing(self._store.path(table, fields["id"], suffix)) as file:
                        write(file)
            with self._store.transaction() as database:
                if not self.update(database, status="done", message="", result=records[-1][1]["id"]):
                    raise CancelledError
                for table, fields, _ in records:
                    insert(database, table, owner=self.job.owner, **fields)
        except BaseException:
            for table, fields, _ in records:
                self._store.remove_files(table, fields["id"])
            raise

    def _read(self, task: Callable[..., Any], upload: str, *arguments: Any) -> Any:
        """The files go straight to a local worker: its scheduler shares this process with the pages."""
        contents = self._workspace.upload_files(upload)
        self._reserve(reading_mb(contents))
        (files,) = self._client.scatter([tasks.packed(contents)], direct=self._cluster.is_local, hash=False)
        return self._compute(tasks.on_packed, task, files, *arguments)

    def _inspect(self, mapping: dict[str, Any]) -> None:
        self.update(message="Reading the file")
        self._publish(self._read(tasks.inspect, str(self.job.upload), Mapping(**mapping)), status="done", message="")

    def _changes(self) -> None:
        self.update(message="Reading the file again")
        record = self._workspace.get(DatasetRecord, str(self.job.dataset))
        mapping = self._workspace.dataset(record.id).about.mapping
        self._publish(self._read(tasks.changed_rows, record.upload, mapping), status="done", message="")

    def _import(self, mapping: dict[str, Any], upload: str | None = None) -> None:
        self.update(message="Checking every row")
        source = self._workspace.get(Upload, upload or str(self.job.upload))
        inspections = self._workspace.all(Job, kind="inspect", upload=source.id, status="done")
        found = next((self._cache.get(job.key) for job in inspections if job.arguments["mapping"] == mapping), None)
        data = (found and found["data"]) or self._read(tasks.parse, source.id, Mapping(**mapping))
        data = replace(data, about=data.about.model_copy(update={"simulated": source.simulated}))
        self._keep(_dataset_record(PurePath(source.name.removesuffix(".gz")).stem, source.id, data))

    def _open(self, upload: str) -> None:
        self.update(message="Checking the file")
        try:
            (name, fit, data), subjects = self._read(tasks.open_fit, upload)
            datasets = [_dataset_record(f"Data of {name}", upload, data)] if data else []
            self._keep(*datasets, _fit_record(name, datasets[0][1]["id"] if data else None, fit, subjects))
        finally:
            self._workspace.discard(upload)

    def _example(self, example: str) -> None:
        self.update(message="Simulating the study")
        content = self._compute(tasks.example_file, example)
        file = (f"{examples()[example].name}.csv", io.BytesIO(content))
        upload = self._workspace.add_upload([file], simulated=True)
        try:
            self._import({}, upload)
        finally:
            self._workspace.discard(upload)

    def _fit(self, spec: dict[str, Any], start: str | None = None) -> None:
        data = self._workspace.dataset(str(self.job.dataset))
        earlier = self._workspace.fit(start) if start and self._workspace.all(FitRecord, id=start) else None
        self._reserve(fitting_mb(data, make_spec(spec)))
        fit, subjects = self._compute(tasks.fit, self.name, data, make_spec(spec), earlier)
        self._keep(_fit_record(self.job.name, self.job.dataset, fit, subjects))

    def _checks(self, settings: dict[str, Any]) -> None:
        fit, data = self._fit_and_data()
        self._replicate("replicates", predictive_replicates, fit, data, CheckSettings(**settings))

    def _residuals(self) -> None:
        self._replicate("replicates", residual_replicates, *self._fit_and_data())

    def _trials(self, scenario: dict[str, Any], source: str | None = None) -> None:
        fit = self._workspace.fit(source or str(self.job.fit))
        self._replicate("trials", WhatIf.trials, WhatIf(make_scenario(scenario), fit))

    def _fit_and_data(self) -> tuple[Any, Any]:
        fit = self._workspace.fit(str(self.job.fit))
        data = self._workspace.dataset(str(self.job.dataset))
        self._reserve(checking_mb(data))
        return fit, data

    def _analyses(self) -> None:
        self.update(message="Fitting the conventional models and the sensitivity analyses")
        self._publish(self._compute(tasks.other_analyses, *self._fit_and_data()), status="done", message="")

    def _replicate(self, noun: str, build: Callable[..., Any], *arguments: Any) -> None:
        """Keep one chunk on each worker, so that other jobs get their turn, and publish results as they grow."""
        remote = self._submit(build, *arguments)
        checks, due = self._await(remote), 0.0
        expected = expected_seconds(checks.count, checks.per_second, self._cluster.cores)
        self._pace = Pace(self._settings, time.monotonic(), expected)
        self.update(**self.progress(f"0 of {checks.count:,} {noun}", 0))
        waiting = deque(enumerate(chunk_ranges(checks)))
        running = dict[Future, tuple[int, range, str]]()
        early, chunks, done = dict[int, tuple[range, Any]](), list[Any](), 0

        def top_up() -> None:
            busy = {worker for *_, worker in running.values()}
            idle = sorted(set(self._cluster.workers or [""]) - busy)
            for worker in idle[: len(waiting)]:
                position, indices = waiting.popleft()
                running[self._submit(tasks.chunk, remote, indices, worker=worker)] = position, indices, worker

        top_up()
        while running:
            position, indices, _ = running.pop(future := self._first_done(running))
            top_up()
            early[position] = indices, self._await(future)
            while len(chunks) in early:  # in order, so that the number of workers changes nothing
                indices, chunk = early.pop(len(chunks))
                chunks.append(chunk)
                done = indices.stop
            progress = self.progress(f"{done:,} of {checks.count:,} {noun}", done / checks.count)
            if not running:
                self._publish(checks.tables(chunks), status="done", **progress)
            elif chunks and (now := time.monotonic()) > due:  # each one costs this process and the browser a redraw
                self._publish(checks.tables(chunks), revision=done, **progress)
                due = now + min(0.4 * len(chunks), 6) + 5 * (time.monotonic() - now)
            elif not self.update(**progress):
                raise CancelledError
