"""Reaching a data folder as one of its owners, and waiting for jobs."""

import io
import sqlite3
from contextlib import closing

from flask import Flask

from tests.support.helpers import REFERENCE
from tests.support.running import until
from workspace.owned import Workspace
from workspace.records import DatasetRecord, FitRecord, Job, Upload
from workspace.server import Host
from workspace.settings import Settings

SPEC = {"model": "irt-markov"}
DIARY = (REFERENCE / "diary24.csv").read_bytes()
PAGE = {"Accept": "text/html,application/xml;q=0.9,*/*;q=0.8,application/signed-exchange;v=b3;q=0.7"}  # as Chromium


def workspace_of(home, owner="local", **settings):
    return Workspace(Host(Flask(__name__), Settings(home=home, **settings)).services, owner)


def owner_of(home, upload):
    with closing(sqlite3.connect(home / "symptrace.sqlite")) as database:
        return database.execute("SELECT owner FROM uploads WHERE id = ?", [upload]).fetchone()[0]


def upload(client, size=10):
    """Sends a file of that many bytes through Flask's test client."""
    return client.post("/uploads", data={"file": (io.BytesIO(b"x" * size), "a.csv")})


def outcome(workspace, job):
    """The job, once it has ended."""
    return until(lambda: None if (latest := workspace.get(Job, job.id)).active else latest)


def imported(workspace, content=DIARY):
    record = workspace.get(Upload, workspace.add_upload([("diary.csv", io.BytesIO(content))]))
    return workspace.get(DatasetRecord, outcome(workspace, workspace.submit("import", "", record, mapping={})).result)


def fitted(workspace, dataset):
    return workspace.get(FitRecord, outcome(workspace, workspace.submit("fit", "Fit", dataset, spec=SPEC)).result)
