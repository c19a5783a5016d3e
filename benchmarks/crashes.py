"""Kills a hosted server's processes at random moments of uploads, fits and saves, then audits its data folder.

With SYMPTRACE_TINY_DISK set to a folder on a file system of some 10 MB, it fills that instead.
"""

import os
import random
import sqlite3
import tempfile
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
import requests

import modelcore
from modelcore import InputError
from tests.support.dash_client import DashClient
from tests.support.running import Server, until
from tests.support.workspaces import outcome, owner_of, workspace_of
from workspace.records import DatasetRecord, FitRecord, Job, Upload
from workspace.store import FILES

CONTENT = modelcore.example("rate-severity", subjects=3000).to_frame().to_csv(index=False).encode()


def work(client, workspace, acknowledged, stop):
    """Uploads, imports and fits, for as long as the server answers."""
    while not stop.wait(0.02):
        with suppress(requests.RequestException, InputError, OSError):
            if (answer := client.upload("events.csv", CONTENT)).status_code == 201:
                acknowledged.append(upload := answer.json()["upload"])
                if sum(job.active for job in workspace.all(Job)) < 4:
                    workspace.submit("import", "", workspace.get(Upload, upload), mapping={})
                    for dataset in workspace.all(DatasetRecord)[:1]:
                        workspace.submit("fit", "", dataset, spec={"model": "rate-severity"})


def audit(home, workspace, acknowledged):
    until(lambda: not any(job.active for job in workspace.all(Job)))
    assert all(workspace.upload_files(upload)[0][1] == CONTENT for upload in acknowledged)
    for job in workspace.all(Job, status="done"):
        assert workspace.fit(job.result).converged if job.kind == "fit" else len(workspace.dataset(job.result).events)
    for record in workspace.all(FitRecord):
        assert len(workspace.subject_estimates(record.id)) == 3000
    with closing(sqlite3.connect(home / "symptrace.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        for table, suffixes in FILES.items():
            wanted = {
                record + suffix for (record,) in database.execute(f"SELECT id FROM {table}") for suffix in suffixes
            }
            until(lambda table=table, wanted=wanted: {path.name for path in (home / table).iterdir()} == wanted, 45)
    failed = [job.message for job in workspace.all(Job, status="failed")]
    print(
        f"{len(acknowledged)} uploads and {len(workspace.all(Job, status='done'))} results are whole, and no file is "
        "stray."
    )
    print(f"{len(failed)} jobs failed:", *set(failed))


def visitor(server):
    client = DashClient(server.url)
    upload = client.upload("events.csv", CONTENT).json()["upload"]
    return client, workspace_of(server.home, owner_of(server.home, upload))


def kills(home):
    acknowledged, client = [], None
    for _ in range(4):
        with Server(home, gunicorn=True) as server:
            if client:
                workspace = workspace_of(home, owner_of(home, acknowledged[0]))
            else:
                client, workspace = visitor(server)
            client.url, stop = server.url, threading.Event()
            (working := threading.Thread(target=work, args=(client, workspace, acknowledged, stop))).start()
            for victims in (server.dask_workers, server.process.children, list):
                done = len(workspace.all(Job, status="done"))
                until(lambda done=done, workspace=workspace: len(workspace.all(Job, status="done")) > done + 1)
                time.sleep(random.random())
                with suppress(IndexError, psutil.NoSuchProcess):
                    random.choice(victims()).kill()
        stop.set()
        working.join()
    with Server(home, gunicorn=True):
        audit(home, workspace, acknowledged)


def full_disk(folder):
    acknowledged, stop = [], threading.Event()
    with Server(folder / "home", gunicorn=True) as server:
        client, workspace = visitor(server)
        outcome(workspace, workspace.submit("import", "", workspace.all(Upload)[0], mapping={}))
        (working := threading.Thread(target=work, args=(client, workspace, acknowledged, stop))).start()
        for _ in range(3):  # a stranger takes whatever is freed
            with suppress(OSError), (folder / "filler").open("ab", 0) as filler:
                time.sleep(1)
                while True:
                    filler.write(bytes(1024))
            print("An upload to the full disk:", client.upload("events.csv", CONTENT).text.strip())
        time.sleep(3)
        stop.set()
        working.join()
        (folder / "filler").unlink()
        audit(folder / "home", workspace, acknowledged)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=os.environ.get("SYMPTRACE_TINY_DISK")) as name:
        if "SYMPTRACE_TINY_DISK" in os.environ:
            full_disk(Path(name))
        else:
            kills(Path(name, "home"))
