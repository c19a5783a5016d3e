"""The one process of a data folder that holds the Dask cluster and runs the queued jobs."""

import logging
import threading
import time
from concurrent.futures import CancelledError as LostError
from contextlib import suppress
from typing import Any

from distributed import KilledWorker, fire_and_forget
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError
from filelock import FileLock

from modelcore import InputError
from modelcore.api.fitting import kernels_are_compiled, load_kernels
from modelcore.common.compiled import source_hash
from modelcore.families import families
from workspace import housekeeping, queueing, tasks
from workspace.cluster import Cluster, NoWorkersError
from workspace.failures import log_failure
from workspace.interrupts import CancelledError
from workspace.records import Job, NotFoundError
from workspace.runs import Run
from workspace.services import Services

_MOST_ATTEMPTS = 3
_NO_WORKERS = "No worker could be reached to run this job. Tell the server's operator."


class Dispatcher:
    def __init__(self, services: Services, stopping: threading.Event) -> None:
        self._services, self._store, self._stopping = services, services.store, stopping
        self._runs: dict[str, Run] = {}
        self._cores = 0
        self._compiled, self._warmed = threading.Event(), set[str]()

    def serve(self) -> None:
        """Wait for the folder's lock, then dispatch until told to stop, through any loss of the cluster or the disk."""
        with FileLock(self._store.folder / "dispatcher.lock").acquire(poll_interval=0.5):
            with suppress(OSError):
                housekeeping.after_a_crash(self._services)
            while not self._stopping.is_set():
                try:
                    self._requeue_orphans()
                    with Cluster.connect(self._services.settings) as cluster:
                        self._dispatch(cluster)
                except Exception as error:
                    if not self._stopping.wait(2):
                        self._without_a_cluster(error)

    def _dispatch(self, cluster: Cluster) -> None:
        cluster.client.subscribe_topic(tasks.PROGRESS_TOPIC, self._note_progress)
        threading.Thread(target=self._compile, args=(cluster,), daemon=True).start()
        last_look, last_tidying = 0.0, time.monotonic()
        while not self._stopping.wait(0.04):
            is_time_to_look = time.monotonic() - last_look > 1
            if is_time_to_look:
                cluster.look()
                self._warm_new_workers(cluster)
                last_look = time.monotonic()
            with suppress(OSError):  # a full disk
                self._start_queued(cluster)
                if is_time_to_look:
                    self._note_cores(cluster.cores)
                    self._requeue_orphans()
                if last_look - last_tidying > 30:
                    last_tidying = last_look
                    housekeeping.now_and_then(self._services)

    def _without_a_cluster(self, error: Exception) -> None:
        if isinstance(error, OSError | InputError):
            logging.getLogger("symptrace").error("The cluster cannot be used: %s", error)
        else:
            log_failure("The dispatcher failed, and starts again", error)
        with suppress(OSError):
            self._requeue_orphans()
            waited = time.time() - self._services.settings.patience_seconds
            self._store.query(
                "UPDATE jobs SET status = 'failed', message = ? WHERE status = 'queued' AND created < ?",
                _NO_WORKERS,
                waited,
            )

    def _requeue_orphans(self) -> None:
        """An orphan is a job marked as running that nothing runs, because its server, worker or scheduler died."""
        for row in self._store.query("SELECT id, attempts FROM jobs WHERE status = 'running'"):
            if f"{row['id']}-{row['attempts']}" not in self._runs:
                if row["attempts"] < _MOST_ATTEMPTS:
                    outcome = "queued", ""
                else:
                    outcome = "failed", "The server or a worker stopped three times while running this job."
                self._store.query(
                    "UPDATE jobs SET status = ?, message = ?, share = NULL WHERE id = ? AND status = 'running'",
                    *outcome,
                    row["id"],
                )

    def _compile(self, cluster: Cluster) -> None:
        """Once on this machine, for the pages and for local workers, which then load the result."""
        try:
            if not cluster.is_local:
                self._compiled.set()
                tasks.warm_up()
            elif not kernels_are_compiled():
                jobs = [
                    cluster.client.submit(tasks.guarded, source_hash(), load_kernels, model) for model in families()
                ]
                for failure in filter(None, cluster.client.gather(jobs)):
                    log_failure("The kernels could not be compiled", getattr(failure, "trace", failure))
        except (Exception, LostError) as error:
            if not self._stopping.is_set():
                log_failure("The kernels could not be compiled", error)
        finally:
            self._compiled.set()

    def _warm_new_workers(self, cluster: Cluster) -> None:
        if not self._compiled.is_set():
            return
        for worker in set(cluster.workers) - self._warmed:
            self._warmed.add(worker)
            fire_and_forget(
                cluster.client.submit(
                    tasks.guarded, source_hash(), tasks.warm_up, workers=worker, allow_other_workers=True, pure=False
                )
            )

    def _note_cores(self, cores: int) -> None:
        """For the pages, which say how long a job would take."""
        if cores != self._cores:
            self._store.query("UPDATE cluster SET cores = ?", cores)
            self._cores = cores

    def _note_progress(self, event: tuple[float, dict[str, Any]]) -> None:
        if run := self._runs.get(event[1]["run"]):
            with suppress(OSError):
                run.update(**run.progress(event[1]["message"], event[1]["share"]))

    def _start_queued(self, cluster: Cluster) -> None:
        queued = [
            Job(**row) for row in self._store.query("SELECT * FROM jobs WHERE status = 'queued' ORDER BY created")
        ]
        running, place = [run.job for run in list(self._runs.values())], 0
        for job in queueing.in_turn(queued, running):
            if queueing.may_start(job, running, max(len(cluster.workers), 1)):
                if run := self._claim(job, cluster):
                    running.append(run.job)
                    threading.Thread(target=self._perform, args=(run,), daemon=True).start()
            else:
                place += 1
                message = f"Number {place} in the queue"
                if job.message != message:
                    self._store.query("UPDATE jobs SET message = ? WHERE id = ? AND status = 'queued'", message, job.id)

    def _claim(self, job: Job, cluster: Cluster) -> Run | None:
        """Marks a job as running. None if it was cancelled or deleted meanwhile."""
        statement = (
            "UPDATE jobs SET status = 'running', message = '', attempts = attempts + 1 "
            "WHERE id = ? AND status = 'queued' RETURNING *"
        )
        claimed = self._store.query(statement, job.id)
        if not claimed:
            return None
        run = Run(Job(**claimed[0]), self._services, cluster, self._compiled)
        self._runs[run.name] = run
        return run

    def _perform(self, run: Run) -> None:
        try:
            run.perform()
        except (CancelledError, LostError, CommClosedError, ClosedClientError):
            pass  # a job that is still wanted is now an orphan, and runs again
        except BaseException as error:
            reason = _reason(error)
            while not self._stopping.is_set():  # else the next server requeues it
                with suppress(OSError):
                    run.update(status="failed", message=reason)
                    break
                self._stopping.wait(0.5)
        finally:
            del self._runs[run.name]


def _reason(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, NotFoundError):
        return "Its data were deleted."
    if isinstance(error, NoWorkersError):
        return _NO_WORKERS
    if isinstance(error, KilledWorker | MemoryError):
        return "The worker stopped while running this job, most likely for lack of memory."
    if isinstance(error, OSError):
        return f"The result could not be saved: {error.strerror or error}."
    log_failure("A job failed", error.trace if isinstance(error, tasks.TaskError) else error)
    return "An unexpected error stopped this job. The server's log says where."
