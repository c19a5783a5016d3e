"""A data folder that is damaged, restored or tidied by hand loses nothing, and says what is wrong."""

import io
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from flask import Flask

from modelcore import InputError
from tests.support.helpers import ROOT
from tests.support.workspaces import PAGE, upload, workspace_of
from workspace import housekeeping
from workspace.records import DatasetRecord, FitRecord, Job, Upload
from workspace.server import Host
from workspace.settings import Settings
from workspace.store import FILES, Store

DATABASE = "symptrace.sqlite"


@pytest.fixture
def home(tmp_path):
    return shutil.copytree(ROOT / "tests" / "stored" / "format2", tmp_path / "home")


def files(folder):
    return {path.name: path.read_bytes() for table in FILES for path in folder.glob(f"{table}/*")}


def start(home):
    housekeeping.after_a_crash(Host(Flask(__name__), Settings(home=home)).services)


def add_upload(home, owner="local"):
    return workspace_of(home, owner).add_upload([("new.csv", io.BytesIO(b"id,day"))])


@pytest.mark.parametrize(
    ("size", "state"),
    [(None, "missing"), (0, "empty"), (1, "empty"), (200, "damaged"), (9000, "damaged"), (-9, "damaged")],
)
def test_a_lost_database_stops_the_start_and_no_file_is_touched(home, size, state):
    before, content = files(home), (home / DATABASE).read_bytes()
    (home / DATABASE).unlink()
    if size is not None:
        (home / DATABASE).write_bytes(content[:size])
    for _ in range(2):
        with pytest.raises(InputError, match=f"{DATABASE} is {state} in .* Restore it from a backup"):
            start(home)
    assert files(home) == before
    (home / DATABASE).write_bytes(content)
    start(home)
    assert files(home) == before and len(workspace_of(home).all(Upload)) == 4


def test_files_newer_than_a_restored_database_are_set_aside_and_fetched_back(home):
    older = (home / DATABASE).read_bytes()
    newest = add_upload(home)
    newer, before = (home / DATABASE).read_bytes(), files(home)
    (home / DATABASE).write_bytes(older)
    start(home)
    assert files(home / "set-aside") == {newest: b"id,day"} and newest not in files(home)
    (home / DATABASE).write_bytes(newer)
    start(home)
    assert files(home) == before and files(home / "set-aside") == {}


def test_a_deletion_that_a_crash_cut_short_is_finished(home, monkeypatch):
    workspace, before = workspace_of(home), files(home)
    with monkeypatch.context() as patch:
        patch.setattr(Store, "remove_files", lambda *_: None)
        for kind in (DatasetRecord, FitRecord):
            for record in workspace.all(kind):
                workspace.delete(kind, record.id)
    assert files(home) == before
    start(home)
    assert files(home) == files(home / "set-aside") == {}
    assert Store(home).query("SELECT * FROM deletions") == []


def test_a_lost_fit_leaves_the_others_listed(home):
    workspace = workspace_of(home)
    lost, *others = workspace.all(FitRecord)
    (home / "fits" / f"{lost.id}.json").unlink()
    assert list(workspace.readable_fits()) == others


def test_a_record_whose_file_is_gone_or_cut_says_so_and_can_be_deleted(home):
    workspace = workspace_of(home)
    gone, cut, *_ = workspace.all(DatasetRecord)
    (home / "datasets" / f"{gone.id}.parquet").unlink()
    (home / "uploads" / gone.upload).unlink()
    os.truncate(home / "datasets" / f"{cut.id}.parquet", 100)
    for read, record, words in (
        (workspace.dataset, gone.id, "dataset is missing"),
        (workspace.upload_files, gone.upload, "upload is missing"),
        (workspace.dataset, cut.id, "dataset is damaged"),
    ):
        with pytest.raises(InputError, match=words):
            read(record)
    workspace.delete(DatasetRecord, gone.id)
    assert gone not in workspace.all(DatasetRecord)


def test_an_upgrade_keeps_every_row(home):
    def rows():
        with closing(sqlite3.connect(home / DATABASE)) as database:
            tables = (*FILES, "jobs", "scenarios", "shares")
            return [database.execute(f"SELECT * FROM {table}").fetchall() for table in tables]

    before = rows()
    assert Store(home).query("PRAGMA user_version")[0][0] == 3 and rows() == before


@pytest.mark.parametrize(("content", "state"), [(None, "missing"), (b"", "damaged"), (b"x" * 5000, "damaged")])
def test_a_database_lost_while_serving_gets_a_plain_message(serve, tmp_path, content, state):
    client = serve().test_client()
    kept = upload(client).json["upload"]
    (tmp_path / DATABASE).unlink()
    if content is not None:
        (tmp_path / DATABASE).write_bytes(content)
    for answer in (client.get("/", headers=PAGE), client.get("/health")):
        assert answer.status_code == 503 and f"{DATABASE} is {state}" in answer.text
    assert list(files(tmp_path)) == [kept] and (tmp_path / DATABASE).exists() == (content is not None)


@pytest.mark.parametrize("name", ["", DATABASE, "uploads"])
def test_a_read_only_folder_is_named(home, monkeypatch, name):
    monkeypatch.setattr(os, "access", lambda path, _: path != home / name)  # root may write anywhere
    with pytest.raises(InputError, match=f"{home / name} is read-only"):
        start(home)


def test_a_folder_that_cannot_be_made_is_named(home):
    with pytest.raises(InputError, match="inner cannot be used: Not a directory"):
        start(home / DATABASE / "inner")


@pytest.mark.parametrize("damage", [lambda key: key.write_bytes(b""), lambda key: os.truncate(key, 5), os.remove])
def test_a_lost_key_is_made_anew_unless_visitors_need_it(home, damage):
    start(home)
    damage(home / "secret.key")
    add_upload(home, "a-visitor")
    assert len((home / "secret.key").read_bytes()) == 32
    damage(home / "secret.key")
    with pytest.raises(InputError, match=r"secret\.key is missing or cut short"):
        start(home)


def test_a_result_that_left_the_cache_is_computed_again(home):
    workspace = workspace_of(home)
    job = workspace.request("checks", "", workspace.all(FitRecord)[0], settings={"replicates": 3})
    Store(home).query("UPDATE jobs SET status = 'done' WHERE id = ?", job.id)
    with pytest.raises(InputError, match="being computed again"):
        workspace.result(job.id)
    assert workspace.get(Job, job.id).status == "queued"
