"""The operator's settings, and the guards in front of every request."""

import errno
import io
import os
import time

import pytest
from flask import Flask

from modelcore import InputError
from tests.support.workspaces import PAGE, upload, workspace_of
from workspace import housekeeping, queueing
from workspace.logins import MOST_ATTEMPTS
from workspace.records import Job, ScenarioRecord, Upload
from workspace.server import Host
from workspace.settings import Settings, read_settings


def test_a_cookie_is_safe_and_outlasts_a_restart(serve):
    answer = (client := serve().test_client()).get("/", headers={"X-Forwarded-Proto": "https"})
    assert all(flag in answer.headers["Set-Cookie"] for flag in ("HttpOnly", "Secure", "SameSite=Lax"))
    assert "default-src 'self'" in answer.headers["Content-Security-Policy"]
    assert answer.headers["Cache-Control"] == "no-store"
    (again := serve().test_client()).set_cookie("symptrace", client.get_cookie("symptrace").value)
    assert again.get("/").text == answer.text != serve().test_client().get("/").text


def test_a_password_guards_everything_and_its_attempts_are_limited(serve):
    server = serve(password="open sesame", proxies="127.0.0.1")
    client = server.test_client()
    assert (client.get("/health").status_code, upload(client).status_code) == (200, 401)
    assert "password" in client.get("/?fit=x", headers=PAGE).text

    def log_in(password, address, onward="/?fit=x"):
        return client.post(
            "/login", data={"password": password, "onward": onward}, headers={"X-Forwarded-For": address}
        )

    guesses = [log_in("guess", f"10.0.0.{n}, 192.0.2.1").status_code for n in range(MOST_ATTEMPTS + 1)]
    assert guesses == [401] * MOST_ATTEMPTS + [429]
    assert log_in("open sesame", "192.0.2.1").status_code == 429 and client.get("/").status_code == 401
    assert log_in("open sesame", "192.0.2.2").location == "/?fit=x" and upload(client).status_code == 201
    assert log_in("open sesame", "192.0.2.2", "//example.org").location == "/"
    (changed := serve(password="another").test_client()).set_cookie("symptrace", client.get_cookie("symptrace").value)
    assert changed.get("/").status_code == 401


def test_a_proxys_header_counts_only_from_its_address(serve):
    server = serve(user_header="X-User", proxies="10.1.0.0/16")

    def ask(address, **headers):
        return server.test_client().get("/", headers=headers, environ_base={"REMOTE_ADDR": address})

    assert (
        ask("10.1.2.3", **{"X-User": "a"}).text
        == ask("10.1.9.9", **{"X-User": "a"}).text
        != ask("10.1.2.3", **{"X-User": "b"}).text
    )
    assert (
        ask("10.2.0.1", **{"X-User": "a", "X-Forwarded-For": "10.1.2.3"}).status_code
        == ask("10.1.2.3").status_code
        == 403
    )


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("USER_HEADER", "X-User", "needs SYMPTRACE_PROXIES"),
        ("SCHEDULER", "tcp://a:1", "SYMPTRACE_SCHEDULER"),
        ("DISK_MB", "lots", "SYMPTRACE_DISK_MB"),
    ],
)
def test_an_unsafe_or_unreadable_setting_stops_the_start(monkeypatch, name, value, words):
    monkeypatch.setenv(f"SYMPTRACE_{name}", value)
    with pytest.raises(InputError, match=words):
        read_settings()


def test_other_hosts_and_sites_are_refused(serve):
    client = serve(hosts="app.example.org").test_client()
    statuses = [client.get("/", headers={"Host": host}).status_code for host in ("app.example.org:8050", "example.org")]
    assert statuses == [200, 403]
    for headers in ({"Origin": "http://example.org"}, {"Sec-Fetch-Site": "same-site"}):
        assert client.post("/uploads", headers=headers | {"Host": "app.example.org"}).status_code == 403


def test_an_error_quotes_no_value(serve, caplog, monkeypatch):
    monkeypatch.setenv("PATIENT", "P-0042")
    answer = serve().test_client().get("/broken")
    assert answer.status_code == 500 and "KeyError" in caplog.text and "P-0042" not in answer.text + caplog.text


def test_a_demo_takes_no_uploads_and_disk_is_limited(serve):
    assert upload(serve(demo=True).test_client()).status_code == 403
    server = serve(disk_mb=1, total_disk_mb=1.5)
    one, other = server.test_client(), server.test_client()
    assert upload(one, 900_000).status_code == 201 and "exceed its 1 MB" in upload(one, 200_000).json["error"]
    assert "storage is used up" in upload(other, 900_000).json["error"] and upload(other).status_code == 201


def test_jobs_are_limited_for_each_visitor_and_in_all(tmp_path):
    one, other = (workspace_of(tmp_path, owner, jobs=2, total_jobs=3) for owner in "ab")
    for workspace, room, words in ((one, 2, "You have 2 jobs"), (other, 1, "queue is full")):
        for _ in range(room):
            workspace.submit("example", "", None, example="trial")
        with pytest.raises(InputError, match=words):
            workspace.submit("example", "", None, example="trial")


def test_long_jobs_leave_room_for_another_visitors_short_one():
    def job(owner, number, method="ml"):
        return Job.model_construct(
            id=f"{owner}{number}", owner=owner, kind="fit", arguments={"spec": {"method": method}}
        )

    sampling, short = [job(owner, 0, "bayes") for owner in "ab"], job("c", 0)
    assert queueing.may_start(short, sampling, 2) and not queueing.may_start(job("c", 1, "bayes"), sampling, 2)
    assert not queueing.may_start(job("c", 1), [short], 2)
    in_turn = queueing.in_turn([job("a", 1), job("a", 2), job("b", 1), short], sampling[:1])
    assert [queued.id for queued in in_turn] == ["b1", "c0", "a1", "a2"]


def test_nothing_expires_unless_the_operator_says_so(tmp_path, monkeypatch):
    workspace = workspace_of(tmp_path)
    workspace.add_upload([("a.csv", io.BytesIO(b"x"))])
    workspace.save_scenario("Mine", "EXACT", {"model": "irt-markov"}, None)
    later = time.time() + 31 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    for days, left in ((None, 1), (32, 1), (30, 0)):
        housekeeping.now_and_then(Host(Flask(__name__), Settings(home=tmp_path, expire_days=days)).services)
        assert (
            len(workspace.all(Upload))
            == len(workspace.all(ScenarioRecord))
            == len(list(tmp_path.glob("uploads/*")))
            == left
        )


def test_a_full_disk_refuses_an_upload_and_leaves_nothing(serve, tmp_path, monkeypatch):
    client = serve().test_client()
    kept = upload(client).json["upload"]

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in upload(client).json["error"]
    assert [path.name for path in (tmp_path / "uploads").iterdir()] == [kept]
