"""25 visitors explore a gunicorn server on loopback, while fits run."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.timing import report, study_file
from tests.support.dash_client import DashClient
from tests.support.running import Server
from tests.support.workspaces import SPEC, fitted, imported, outcome, owner_of, workspace_of

VISITORS, SECONDS, PAUSE = 25, 60, 2.0  # each asks for a view every two seconds, on average
_PAGES = ("/items", "/information", "/curves", "/effects", "/estimates", "/short-forms")


def prepared(server, content):
    """A visitor with a fit of their own, and the requests that draw its views."""
    client = DashClient(server.url)
    workspace = workspace_of(server.home, owner_of(server.home, client.upload("first.csv", "id").json()["upload"]))
    fit, bodies = fitted(workspace, imported(workspace, content)), []
    drawing = [
        callback
        for callback in client.callbacks
        if '"part":"content"' in callback["output"] and "MATCH" not in callback["output"]
    ]
    for path in (f"{page}?fit={fit.id}" for page in _PAGES):
        page = client.page(path)
        bodies.append(client.page_request(path)[0])
        for callback in drawing:
            bodies += list(client.requests(callback, page))[:1]
    for body in bodies:
        client.post(body)
    return client, bodies


def explore(client, bodies, end):
    waits, errors = [], 0
    while time.sleep(random.expovariate(1 / PAUSE)) or time.monotonic() < end:
        began = time.perf_counter()
        answer = client.post(random.choice(bodies))
        waits.append(time.perf_counter() - began)
        errors += answer.status_code not in (200, 204) or "sendNotifications" in answer.text
    return waits, errors


def keep_fitting(workspace, dataset, end):
    statuses = []
    while time.monotonic() < end:
        statuses.append(outcome(workspace, workspace.submit("fit", "", dataset, spec=SPEC)).status)
    return statuses


def megabytes(processes):
    return sum(process.memory_info().rss for process in processes) / 2**20


def run(folder, scales, seed):
    small, large = (study_file(folder, "irt-markov", scale, seed).read_bytes() for scale in (0.04, 1))
    with Server(folder / "hosted", gunicorn=True) as server, ThreadPoolExecutor(VISITORS + 2) as pool:
        visitors = [prepared(server, small) for _ in range(VISITORS)]
        workspaces = [workspace_of(server.home, owner) for owner in ("one", "other")]
        busy = [(workspace, imported(workspace, large)) for workspace in workspaces]
        end, memory = time.monotonic() + SECONDS, []
        exploring = [pool.submit(explore, *visitor, end) for visitor in visitors]
        fitting = [pool.submit(keep_fitting, workspace, dataset, end) for workspace, dataset in busy]
        while time.sleep(1) or time.monotonic() < end:
            memory.append([megabytes(server.process.children()), megabytes(server.dask_workers())])
        visitors_waits, visitors_errors = zip(*(future.result() for future in exploring), strict=True)
        waits = np.concatenate(visitors_waits)
        statuses = [status for future in fitting for status in future.result()]
        report(f"{len(waits)} views, 95th percentile", np.percentile(waits, 95), f"s; median {np.median(waits):.2f}")
        errors = sum(visitors_errors) + len(statuses) - statuses.count("done")
        report(f"Errors, with {len(statuses)} fits of the paper's size", errors, "")
        for name, readings in zip(("web processes", "Dask workers"), np.transpose(memory), strict=True):
            print(
                f"Memory of the {name}, by thirds of the run:",
                *(f"{part.mean():,.0f} MB" for part in np.array_split(readings, 3)),
            )
