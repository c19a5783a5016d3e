"""The store, who may reach it, and jobs on a real cluster."""

import io
import re
import shutil
import sqlite3
import urllib.error
import urllib.request

import pytest

import modelcore
from modelcore.data import limits
from tests.support.running import Server, until
from tests.support.workspaces import DIARY, SPEC, fitted, imported, outcome, workspace_of
from workspace.records import DatasetRecord, FitRecord, Job, NotFoundError, Upload


def long_job(workspace):
    """A fit that is under way."""
    dataset = workspace.get(
        DatasetRecord, outcome(workspace, workspace.submit("example", "", None, example="study")).result
    )
    job = workspace.submit("fit", "Long", dataset, spec=SPEC)
    until(lambda: workspace.get(Job, job.id).message.startswith("Iteration"))
    return job


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("jobs") / "home") as running:
        yield running


def test_jobs_give_pythons_numbers_and_deleting_leaves_nothing(server, fit24, diary24):
    workspace = workspace_of(server.home)
    dataset = imported(workspace)
    fit = fitted(workspace, dataset)
    assert workspace.fit(fit.id).values == pytest.approx(fit24.values)
    job = outcome(workspace, workspace.request("checks", "", fit, settings={"replicates": 50}))
    assert job.message == "50 of 50 replicates"
    assert workspace.result(job.id)["totals"].equals(
        modelcore.predictive_checks(fit24, diary24, replicates=50)["totals"]
    )
    assert workspace.request("checks", "", fit, settings={"replicates": 50}).id == job.id

    stranger = workspace_of(server.home, "stranger")
    for attempt in (
        lambda: stranger.dataset(dataset.id), lambda: stranger.fit(fit.id), lambda: stranger.result(job.id),
        lambda: stranger.delete(FitRecord, fit.id), lambda: stranger.submit("fit", "", dataset, spec=SPEC),
    ):  # fmt: skip
        with pytest.raises(NotFoundError):
            attempt()

    workspace.delete(DatasetRecord, dataset.id)
    assert not any(workspace.all(kind) for kind in (Upload, DatasetRecord, FitRecord, Job))
    assert [path for path in server.home.glob("*/*") if path.stat().st_size > 100] == []


def test_the_cache_may_be_deleted_while_serving(server):
    workspace = workspace_of(server.home, "tidying")
    upload = workspace.add_upload([("diary.csv", io.BytesIO(DIARY))])
    for _ in range(2):
        shutil.rmtree(server.home / "cache")
        job = outcome(workspace, workspace.inspect(upload, {}))
        assert len(workspace.result(job.id)["data"].subject_ids) == 24
    shutil.rmtree(server.home / "cache")
    assert outcome(workspace, workspace.submit("import", "", workspace.get(Upload, upload), mapping={})).result


def test_a_failed_job_gives_its_reason(server):
    workspace = workspace_of(server.home, "failing")
    job = outcome(workspace, workspace.submit("fit", "", imported(workspace), spec=SPEC | {"covariates": ["age"]}))
    assert job.status == "failed" and "no covariate “age”" in job.message


def test_a_cancelled_fit_stores_nothing_and_frees_the_queue(server):
    workspace = workspace_of(server.home, "cancelling")
    job = long_job(workspace)
    workspace.cancel(job.id)
    after = fitted(workspace, imported(workspace))
    assert workspace.get(Job, job.id).status == "cancelled" and workspace.all(FitRecord) == [after]


def test_a_long_job_tells_its_time_and_one_past_the_limit_is_refused(server):
    workspace = workspace_of(server.home, "patient")

    def trials(size, count):
        arms = [{"name": name, "size": size} for name in "AB"]
        scenario = {"model": "rate-severity", "arms": arms, "days": 365, "trials": count, "type_one": True}
        return workspace.submit("trials", "", workspace.get(FitRecord, "MACRO"), scenario=scenario)

    refused = outcome(workspace, trials(10_000, 20_000))
    assert refused.status == "failed" and "the limit is 4 hours" in refused.message
    job = trials(100, 10_000)
    assert re.fullmatch(
        r"\d+ of 20,000 trials; about .+ left",
        until(lambda: workspace.get(Job, job.id).share and workspace.get(Job, job.id).message),
    )
    workspace.cancel(job.id)


@pytest.mark.parametrize(
    "headers", [{"Host": "example.org"}, {"X-Forwarded-For": "127.0.0.2"}, {"Origin": "http://example.org"}]
)
def test_a_laptops_server_refuses_other_hosts_proxies_and_sites(server, headers):
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(urllib.request.Request(f"{server.url}/uploads", b"x", headers))


def test_everything_listens_on_loopback(server):
    imported(workspace_of(server.home, "listening"))
    processes = [server.process, *server.process.children(recursive=True)]
    connections = [connection for process in processes for connection in process.net_connections()]
    assert {connection.laddr.ip for connection in connections if connection.status == "LISTEN"} == {"127.0.0.1"}


def test_an_upload_over_the_limit_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10)
    with pytest.raises(modelcore.InputError):
        workspace_of(tmp_path).add_upload([("big.csv", io.BytesIO(b"x" * 24))])
    assert not any((tmp_path / "uploads").iterdir())


def test_a_newer_format_is_refused(tmp_path):
    workspace_of(tmp_path)
    sqlite3.connect(tmp_path / "symptrace.sqlite").execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(modelcore.InputError, match="newer Symptrace"):
        workspace_of(tmp_path)
