"""Processes die, and workers run elsewhere. benchmarks/crashes.py does the same at random moments, on a tiny disk."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack

import pandas as pd
import psutil
import pytest

import modelcore
from tests.support.helpers import ROOT, study
from tests.support.running import Server, free_port, kill, until
from tests.support.workspaces import SPEC, fitted, imported, outcome, workspace_of
from workspace.cluster import make_keys
from workspace.records import FitRecord, Job

LONGER = study(subjects=60, days=200).to_frame().to_csv(index=False).encode()


def under_way(workspace, dataset):
    job = workspace.submit("fit", "Long", dataset, spec=SPEC)
    until(lambda: workspace.get(Job, job.id).message.startswith("Iteration"))
    return job


def test_killing_a_worker_a_web_process_or_the_server_loses_nothing(tmp_path):
    workspace = workspace_of(home := tmp_path / "home")
    with Server(home, gunicorn=True) as server:
        dataset, results = imported(workspace, LONGER), []
        for victims in (server.dask_workers, lambda: [server.dispatcher()]):
            job = under_way(workspace, dataset)
            for victim in victims():
                victim.kill()
            results.append(outcome(workspace, job))
        job = under_way(workspace, dataset)
        uploading = socket.create_connection(("127.0.0.1", server.port))
        uploading.sendall(
            b"POST /uploads HTTP/1.1\r\nHost: x\r\nContent-Length: 9999\r\n"
            b"Content-Type: multipart/form-data; boundary=b\r\n\r\n--b"
        )
    uploading.close()
    strays = [home / name for name in ("uploads/cut.partial", "fits/renamed.json", "datasets/cut.parquet.partial")]
    for stray in strays:  # what a kill leaves between a save's first byte and its row
        stray.write_bytes(b"half")
    with Server(home):
        results.append(outcome(workspace, job))
    assert [job.status for job in results] == ["done"] * 3 and [job.attempts for job in results[1:]] == [2, 2]
    logliks = [workspace.fit(record.id).loglik for record in workspace.all(FitRecord)]
    assert logliks == pytest.approx([logliks[0]] * 3) and not any(stray.exists() for stray in strays)
    assert len(list(home.glob("uploads/*"))) == 1 and len(list(home.glob("fits/*"))) == 6


def test_a_scheduler_and_two_workers_elsewhere_give_the_same_numbers(tmp_path, fit24, diary24):
    port = free_port()
    cluster = {
        "SYMPTRACE_TLS": str(tmp_path / "keys"),
        "SYMPTRACE_SCHEDULER": f"tls://127.0.0.1:{port}",
        "SYMPTRACE_WORKERS": "1",
    }

    def start(*words, **environment):
        (folder := tmp_path / f"machine{len(list(tmp_path.iterdir()))}").mkdir()
        variables = os.environ | cluster | {"SYMPTRACE_HOME": str(folder), "TMPDIR": str(folder)} | environment
        return psutil.Popen(
            [sys.executable, ROOT / "cli.py", "cluster", *words], cwd=folder, env=variables, stderr=subprocess.DEVNULL
        )

    assert start("keys").wait() == 0
    workspace = workspace_of(tmp_path / "home")
    with ExitStack() as stack:
        members = [
            start("scheduler", "--port", str(port)),
            *(start("worker", SYMPTRACE_WORKER_MEMORY_MB="900") for _ in range(2)),
        ]
        for member in members:
            stack.callback(kill, member)
        server = stack.enter_context(Server(tmp_path / "home", SYMPTRACE_PATIENCE_SECONDS="25", **cluster))
        fit = fitted(workspace, dataset := imported(workspace))
        assert workspace.fit(fit.id).values == pytest.approx(fit24.values, rel=1e-9) and not server.dask_workers()
        checks = outcome(workspace, workspace.request("checks", "", fit, settings={"replicates": 50}))
        assert workspace.result(checks.id)["totals"].equals(
            modelcore.predictive_checks(fit24, diary24, replicates=50)["totals"]
        )
        case = modelcore.what_if("rate-severity", trials=12)
        trials = workspace.submit(
            "trials",
            "",
            workspace.get(FitRecord, "MACRO"),
            scenario=case.scenario.model_dump(mode="json", exclude_defaults=True),
        )
        summary = workspace.result(outcome(workspace, trials).id)["summary"]
        pd.testing.assert_frame_equal(summary, case.power(1)["summary"], rtol=1e-9, atol=1e-12)

        sampling = {"model": "longitudinal-irt", "method": "bayes", "chains": 16, "draws": 10_000}
        assert "a worker has 900 MB" in outcome(workspace, workspace.submit("fit", "", dataset, spec=sampling)).message
    assert not [path for path in tmp_path.glob("machine*/**/*") if path.is_file() and path.stat().st_size]


def test_a_job_without_a_scheduler_fails_with_its_reason(tmp_path):
    make_keys(tmp_path / "keys")
    lost = {"SYMPTRACE_TLS": str(tmp_path / "keys"), "SYMPTRACE_SCHEDULER": f"tls://127.0.0.1:{free_port()}"}
    workspace = workspace_of(tmp_path / "home")
    with Server(tmp_path / "home", SYMPTRACE_PATIENCE_SECONDS="1", **lost):
        job = outcome(workspace, workspace.submit("example", "", None, example="trial"))
        assert "No worker could be reached" in job.message
