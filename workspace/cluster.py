"""The Dask cluster: this machine's own, or a scheduler and workers elsewhere. All of it talks TLS."""

import asyncio
import logging
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import dask
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from distributed import Client, Event, Future, LocalCluster, Nanny, Scheduler, Security
from distributed.system import MEMORY_LIMIT

from modelcore.common.compiled import cores
from modelcore.common.errors import refusal
from workspace.interrupts import interrupt
from workspace.queueing import THREADS
from workspace.settings import Settings

_DASK_SETTINGS = {
    "distributed.admin.large-graph-warning-threshold": "4GB",  # a dataset travels as an argument
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.active-memory-manager.start": False,  # it would drop the copies that chunks need
    "distributed.scheduler.work-stealing": False,
    # Dask's default makes glibc map and unmap every large array, which doubles the time of a fit.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    "distributed.scheduler.allowed-failures": 2,
    "distributed.scheduler.worker-ttl": "2 minutes",
}
# Dask logs a failed task's arguments, and without a memory limit of its own it spills nothing to disk.
_WORKER: dict[str, Any] = {"silence_logs": logging.CRITICAL, "memory_limit": 0}
_NO_DASHBOARD: dict[str, Any] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
_GRACE_SECONDS = 1.5  # for a task to end by itself
_SECONDS_ALONE, _SECONDS_BESIDE_OTHERS = 1, 8  # for it to obey an interrupt; a restart costs others their progress


def make_keys(folder: Path) -> None:
    """One certificate that every member shows and trusts. Whoever has its key can run code on the workers."""
    if (folder / "key.pem").exists():
        return
    key = rsa.generate_private_key(65537, 3072)
    name = x509.Name.from_rfc4514_string("CN=symptrace")
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), now - timedelta(days=1), now + timedelta(days=3650)
    )
    folder.mkdir(0o700, parents=True, exist_ok=True)
    (folder / "cert.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
    (folder / "key.pem").touch(0o600)
    (folder / "key.pem").write_bytes(
        key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )


def _security(settings: Settings) -> Security:
    if not settings.tls or not all((settings.tls / name).is_file() for name in ("cert.pem", "key.pem")):
        raise refusal("SYMPTRACE_TLS names no folder with cert.pem and key.pem.", "Make one: symptrace cluster keys.")
    cert, key, authority = (str(settings.tls / name) for name in ("cert.pem", "key.pem", "ca.pem"))
    files = {
        f"tls_{role}_{kind}": path
        for role in ("client", "scheduler", "worker")
        for kind, path in (("cert", cert), ("key", key))
    }
    return Security(require_encryption=True, tls_ca_file=authority if Path(authority).exists() else cert, **files)


def run_scheduler(settings: Settings, host: str, port: int) -> None:
    async def serve() -> None:
        async with Scheduler(
            host=host, port=port, protocol="tls", security=_security(settings), **_NO_DASHBOARD
        ) as scheduler:
            await scheduler.finished()

    with dask.config.set(_DASK_SETTINGS):
        asyncio.run(serve())


def run_workers(settings: Settings) -> None:
    async def serve() -> None:
        options: dict[str, Any] = {
            "security": _security(settings),
            "nthreads": THREADS,
            "resources": {"MB": _memory_mb(settings)},
        }
        nannies = await asyncio.gather(
            *(Nanny(settings.scheduler, **options, **_WORKER) for _ in range(settings.workers or cores()))
        )
        await asyncio.gather(*(nanny.finished() for nanny in nannies))

    if not settings.scheduler:
        raise refusal("A worker needs its scheduler's address.", "Set SYMPTRACE_SCHEDULER, as in tls://host:8786.")
    with dask.config.set(_DASK_SETTINGS):
        asyncio.run(serve())


def _memory_mb(settings: Settings) -> float:
    return settings.worker_memory_mb or MEMORY_LIMIT / 2**20


class NoWorkersError(Exception):
    """None has been there for as long as jobs wait."""


class Cluster:
    """A connection, and what was last seen of its workers."""

    def __init__(self, client: Client, settings: Settings) -> None:
        self.client = client
        self.is_local = not settings.scheduler
        self._patience = settings.patience_seconds
        self.workers: list[str] = []
        self.cores = 1  # for replicates, as last seen
        self._seen, self._largest_mb, self._free_mb = time.monotonic(), 0.0, 0.0
        self._reserved_mb, self._lock = 0.0, threading.Lock()

    @classmethod
    @contextmanager
    def connect(cls, settings: Settings) -> Iterator["Cluster"]:
        with dask.config.set(_DASK_SETTINGS), ExitStack() as stack:
            if settings.scheduler:
                client = Client(settings.scheduler, security=_security(settings), timeout=5, set_as_default=False)
            else:
                local_cluster = LocalCluster(
                    n_workers=settings.workers or min(max(cores(), 2), 8), threads_per_worker=THREADS, host="127.0.0.1",
                    protocol="tls://", security=Security.temporary(), dashboard_address=None,
                    scheduler_kwargs=_NO_DASHBOARD, resources={"MB": _memory_mb(settings)}, **_WORKER,
                )  # fmt: skip
                client = Client(stack.enter_context(local_cluster), set_as_default=False)
            stack.callback(client.close, timeout=2)
            yield cls(client, settings)

    def look(self) -> None:
        """Raises OSError once the scheduler is lost."""
        if self.client.status != "running":
            raise OSError("the scheduler is gone")
        identity: Any = self.client.sync(self.client.scheduler.identity, n_workers=-1, callback_timeout=30)
        workers = identity["workers"]
        self.workers = sorted(workers)
        if workers:
            mb_by_machine = {
                worker["host"]: worker["resources"].get("MB", worker["memory_limit"] / 2**20) or float("inf")
                for worker in workers.values()
            }
            self._seen = time.monotonic()
            self.cores = min(len(workers), cores()) if self.is_local else len(workers)
            self._largest_mb = max(mb_by_machine.values())
            self._free_mb = sum(mb_by_machine.values())

    def check_workers(self) -> None:
        if time.monotonic() - self._seen > self._patience and not self.workers:
            raise NoWorkersError

    def stop(self, run: str, futures: Collection[Future]) -> None:
        """Returns once no worker is at these tasks. Each step is harsher than the one before, and rarely needed."""
        if not futures or self.client.status != "running":
            return
        Event(run, self.client).set()  # a fit looks at this between iterations
        keys = {future.key for future in futures}
        patience = {
            worker: _SECONDS_ALONE if keys.issuperset(tasks) else _SECONDS_BESIDE_OTHERS
            for worker, tasks in self.client.processing().items()
            if keys.intersection(tasks)
        }
        deadline = time.monotonic() + _GRACE_SECONDS
        while time.monotonic() < deadline and not all(future.done() for future in futures):
            time.sleep(0.05)
        self.client.cancel(list(futures))
        if stuck := [worker for worker, seconds in patience.items() if not self._interrupt(run, worker, seconds)]:
            self.client.restart_workers(stuck, raise_for_error=False)  # other jobs' tasks there run again

    def _interrupt(self, run: str, worker: str, seconds: float) -> bool:
        """Whether the run has stopped there in time. Compiled code that holds the GIL keeps a worker from answering."""
        deadline = time.monotonic() + seconds
        with suppress(TimeoutError):
            while time.monotonic() < deadline:
                at_work = self.client.sync(
                    self.client.run, interrupt, run, workers=[worker], on_error="ignore",
                    callback_timeout=seconds,
                )  # fmt: skip
                if not at_work.get(worker):
                    return True
                time.sleep(0.1)
        return False

    def reserve(self, megabytes: float) -> bool:
        """False while other jobs hold too much. A job that could never fit is refused."""
        if self._largest_mb and megabytes > self._largest_mb:
            cause = f"This job needs about {megabytes:,.0f} MB of memory, and a worker has {self._largest_mb:,.0f} MB."
            raise refusal(cause, "Use fewer rows, items or draws, or a larger machine.")
        with self._lock:
            fits = self._reserved_mb + megabytes <= self._free_mb
            if fits:
                self._reserved_mb += megabytes
            return fits

    def release(self, megabytes: float) -> None:
        with self._lock:
            self._reserved_mb -= megabytes
