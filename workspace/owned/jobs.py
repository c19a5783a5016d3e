"""One owner's jobs, and their results."""

import hashlib
import json
import time
from typing import Any

from modelcore.common.compiled import source_hash
from modelcore.common.errors import refusal
from workspace import durations, quotas
from workspace.database import insert
from workspace.owned.records import OwnedRecords, link_column
from workspace.records import (
    DatasetRecord,
    FitRecord,
    Job,
    Kind,
    Record,
    Upload,
)
from workspace.store import new_id


class OwnedJobs(OwnedRecords):
    def submit(self, kind: Kind, name: str, about: Upload | DatasetRecord | FitRecord | None, **arguments: Any) -> Job:
        """Queue a job on one of this owner's records."""
        key = self._key(kind, about, arguments)
        links: dict[str, str | None] = {}
        if isinstance(about, FitRecord) and not about.is_own:
            arguments = arguments | {"source": about.id}
        elif about is not None:
            links = {link_column(about): self.get(type(about), about.id).id}
            if isinstance(about, FitRecord):
                links["dataset"] = about.dataset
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
        for job in self.all(Job, kind=kind, **{link_column(about): about.id}):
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

    def result(self, job: str) -> Any:
        """What a job has put in the cache so far, or None. A result that has left the cache is computed again."""
        record = self.get(Job, job)
        result = self._cache.get(record.key)
        if result is None and record.status == "done" and record.result is None:
            self._queue_again(record)
            raise refusal(
                "These results were cleared from the cache, and are being computed again.", "Reload the page."
            )
        return result

    def expected_seconds(self, count: int, per_second: float) -> float:
        """Of so many replicates, on this server's workers."""
        return durations.expected_seconds(count, per_second, self._store.query("SELECT cores FROM cluster")[0]["cores"])

    def cancel(self, job: str) -> None:
        statement = "UPDATE jobs SET status = 'cancelled' WHERE id = ? AND status IN ('queued', 'running')"
        self._store.query(statement, self.get(Job, job).id)

    def retry(self, job: str) -> None:
        if (record := self.get(Job, job)).status in ("failed", "cancelled"):
            self._queue_again(record)

    def _queue_again(self, job: Job) -> None:
        """At the end of the queue, unless another request was first."""
        statement = (
            "UPDATE jobs SET status = 'queued', message = '', share = NULL, created = ? WHERE id = ? AND status = ?"
        )
        with self._store.transaction() as database:
            quotas.check_jobs(database, self.settings, self.owner)
            database.execute(statement, [time.time(), job.id, job.status])
