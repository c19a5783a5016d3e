"""The one process of a data folder that owns the Dask cluster and runs the queued jobs."""

import logging
import threading
import time
from typing import Any

import dask
from distributed import Client, KilledWorker, LocalCluster, Security
from filelock import FileLock
from flask_caching import Cache

from modelcore import InputError
from modelcore.api import kernels_are_compiled
from modelcore.compiled import cores
from workspace import tasks
from workspace.owned import Workspace
from workspace.records import Job, NotFoundError, Upload
from workspace.runs import Run
from workspace.store import Store

_log = logging.getLogger("symptrace")
_MOST_ATTEMPTS = 3
_MOST_RUNS = 16
_A_DAY = 24 * 3600
_DASK_SETTINGS = {
    "distributed.admin.large-graph-warning-threshold": "4GB",  # a dataset travels as an argument
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.active-memory-manager.start": False,  # it would drop the copies that chunks need
    # Dask's default makes glibc map and unmap every large array, which doubles the time of a fit.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    "distributed.scheduler.allowed-failures": 1,
}


class Dispatcher:
    def __init__(self, store: Store, cache: Cache, stopping: threading.Event) -> None:
        self._store, self._cache, self._stopping = store, cache, stopping
        self._workers = min(max(cores(), 2), 8)
        self._runs: dict[str, Run] = {}
        self._compiled = threading.Event()

    def serve(self) -> None:
        """Wait for the folder's lock, then dispatch until told to stop."""
        with (
            FileLock(self._store.folder / "dispatcher.lock").acquire(poll_interval=0.5),
            dask.config.set(_DASK_SETTINGS),
        ):
            self._recover()
            cluster = LocalCluster(
                n_workers=self._workers, threads_per_worker=1, host="127.0.0.1", protocol="tls://",
                security=Security.temporary(), dashboard_address=None, memory_limit=0,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                silence_logs=logging.CRITICAL,  # Dask logs a failed task's arguments, which hold patients' answers
            )  # fmt: skip
            with cluster, Client(cluster, set_as_default=False) as client:
                client.subscribe_topic(tasks.PROGRESS_TOPIC, self._note_progress)
                threading.Thread(target=self._warm_up, args=(client,), daemon=True).start()
                while not self._stopping.wait(0.04):
                    self._start_queued(client)

    def _recover(self) -> None:
        """Requeue what a dead server left running, and clear away uploads that were never imported."""
        gave_up = "The server stopped three times while running this job."
        statement = (
            "UPDATE jobs SET status = iif(attempts < ?1, 'queued', 'failed'), message = iif(attempts < ?1, '', ?2)"
        )
        self._store.query(f"{statement} WHERE status = 'running'", _MOST_ATTEMPTS, gave_up)
        unused = "SELECT * FROM uploads WHERE created < ? AND id NOT IN (SELECT upload FROM datasets)"
        for row in self._store.query(unused, time.time() - _A_DAY):
            Workspace(self._store, self._cache, row["owner"]).delete(Upload, row["id"])
        self._store.remove_strays(older_than=3600)

    def _warm_up(self, client: Client) -> None:
        """One worker compiles, and the others load its work."""
        try:
            if not kernels_are_compiled():
                client.submit(tasks.warm_up).result()
            loading = [client.submit(tasks.warm_up, workers=worker, pure=False) for worker in client.nthreads()]
            self._compiled.set()
            client.gather(loading)
        except Exception:
            if not self._stopping.is_set():
                _log.exception("The kernels could not be compiled")
        finally:
            self._compiled.set()

    def _note_progress(self, event: tuple[float, dict[str, Any]]) -> None:
        if run := self._runs.get(event[1]["run"]):
            run.update(message=event[1]["message"], share=event[1]["share"])

    def _start_queued(self, client: Client) -> None:
        for row in self._store.query("SELECT id, kind FROM jobs WHERE status = 'queued' ORDER BY created"):
            runs = list(self._runs.values())
            # A fit fills every core by itself, and must leave a worker for the jobs that a page waits on.
            fits_are_full = sum(run.job.kind == "fit" for run in runs) >= self._workers // 2
            if len(runs) >= _MOST_RUNS or (row["kind"] == "fit" and fits_are_full):
                continue
            claim = (
                "UPDATE jobs SET status = 'running', attempts = attempts + 1 WHERE id = ? AND status = 'queued' "
                "RETURNING *"
            )
            for claimed in self._store.query(claim, row["id"]):
                run = Run(Job(**claimed), self._store, self._cache, client, self._compiled)
                self._runs[run.name] = run
                threading.Thread(target=self._perform, args=(run,), daemon=True).start()

    def _perform(self, run: Run) -> None:
        try:
            run.perform()
        except tasks.CancelledError:
            pass
        except BaseException as error:
            if not self._stopping.is_set():  # else the next server requeues it
                run.update(status="failed", message=_reason(error))
        finally:
            del self._runs[run.name]


def _reason(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, NotFoundError):
        return "Its data were deleted."
    if isinstance(error, KilledWorker | MemoryError):
        return "The worker stopped while running this job, most likely for lack of memory."
    if isinstance(error, OSError):
        return f"The result could not be saved: {error.strerror or error}."
    _log.error("A job failed", exc_info=error)
    return f"An unexpected error stopped this job ({type(error).__name__}). The server's log has the details."
