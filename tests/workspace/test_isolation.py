"""On a hosted server, knowing every id of another visitor gives nothing."""

import re
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

import modelcore
from tests.support.dash_client import DashClient, with_ids
from tests.support.helpers import ROOT, study
from tests.support.running import Server
from tests.support.workspaces import outcome, owner_of, workspace_of
from workspace.records import DatasetRecord, FitRecord, Job, Share, Upload

SECRET, PATIENT = "zqxsecret", "zqxpatient"
PATHS = sorted(
    {
        path
        for file in ROOT.glob("pages/**/*.py")
        for path in re.findall(r'register_page\(\s*__name__,\s*"(.*?)"', file.read_text("utf-8"))
    }
)
assert len(PATHS) > 20, "every page must be replayed"


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("hosted") / "home", gunicorn=True, SYMPTRACE_PREFIX="/team/a") as server:
        server.url += "/team/a"
        yield server


def rows_of(server, owner):
    with closing(sqlite3.connect(server.home / "symptrace.sqlite")) as database:
        tables = ("uploads", "datasets", "fits", "jobs", "scenarios", "shares")
        return [database.execute(f"SELECT * FROM {table} WHERE owner = ?", [owner]).fetchall() for table in tables]


@pytest.fixture(scope="module")
def first(hosted):
    """A visitor with one of everything, all named by SECRET."""
    client, visitor = DashClient(hosted.url), SimpleNamespace(queries=[], jobs=[])
    diary = study(subjects=8, days=10).to_frame()
    events = modelcore.example("rate-severity", subjects=80).to_frame()
    bayes = {"model": "longitudinal-irt", "method": "bayes", "warmup": 20, "draws": 20, "random_slope": False}
    for rows, specs in (
        (diary, [{"model": "irt-markov", "met": "none"}, bayes]),
        (events, [{"model": "rate-severity"}]),
    ):
        rows = rows.assign(id=PATIENT + rows["id"]).rename(columns={"age": SECRET})
        upload = client.upload(f"{SECRET}.csv", rows.to_csv(index=False)).json()["upload"]
        workspace = workspace_of(hosted.home, owner_of(hosted.home, upload))
        outcome(workspace, workspace.inspect(upload, {}))
        importing = workspace.submit("import", SECRET, workspace.get(Upload, upload), mapping={})
        dataset = workspace.get(DatasetRecord, outcome(workspace, importing).result)
        outcome(workspace, workspace.submit("changes", SECRET, dataset))
        for spec in specs:
            fitting = workspace.submit("fit", SECRET, dataset, spec=spec | {"covariates": [SECRET]})
            fit = workspace.get(FitRecord, outcome(workspace, fitting).result)
            job = outcome(workspace, workspace.request("checks", SECRET, fit, settings={"replicates": 2}))
            settings = modelcore.what_if(workspace.fit(fit.id), days=30).scenario.model_dump(
                mode="json", exclude_defaults=True
            )
            scenario = workspace.save_scenario(SECRET, fit.id, settings, None)
            ids = {
                "upload": upload,
                "dataset": dataset.id,
                "like": dataset.id,
                "fit": fit.id,
                "of": fit.id,
                "start": fit.id,
            }
            visitor.queries.append(ids | {"scenario": scenario, "job": job.id, "settings": settings})
    workspace.share(fit.id)
    visitor.client = client
    visitor.workspace = workspace
    visitor.jobs = [job.id for job in workspace.all(Job)]
    return visitor


def address(path, ids):
    return f"{path}?" + "&".join(f"{name}={value}" for name, value in ids.items() if isinstance(value, str))


def as_if_used(page, ids, first):
    """The page with the first visitor's ids in every place that can hold one."""
    records = [record for name, record in ids.items() if name in ("upload", "dataset", "fit", "scenario", "job")]
    drawn = []
    if "library-records" in page:
        drawn += [{"rename": None, "record": None}, {"delete": None, "record": None}]
    drawn += [{"revoke": first.workspace.all(Share)[0].id}, {"series": 0}, {"subset": "Chest symptoms"}]
    sometimes_shown = {"import-upload": "import-discard", "report-by": "report-changes"}
    page = page | {button: {"id": button} for beside, button in sometimes_shown.items() if beside in page}
    drawn += [
        {"watch": key.removesuffix("-jobs"), "part": "button", "job": ids["job"]}
        for key in page
        if key.endswith("-jobs")
    ]
    kinds = ["upload", "dataset", "fit", "scenario", "job"]
    page = page | {
        key: props | {"value": "taken"}
        for key, props in with_ids(drawn, rename=kinds, delete=kinds, record=records).items()
    }
    values = {
        "-jobs": ("data", [ids["job"]]),
        "-news": ("data", [[ids["job"], "done", 1]]),
        "library-doomed": ("data", ["dataset", ids["dataset"]]),
        "scenario-settings": ("data", ids["settings"]),
        "scenario-overlay": ("value", [ids["scenario"]]),
        "chosen-fit": ("value", ids["fit"]),
        "events-other": ("value", ids["fit"]),
        "compare-reference": ("value", ids["fit"]),
        "import-like": ("value", ids["dataset"]),
    }
    return {key: props | dict(prop for end, prop in values.items() if key.endswith(end)) for key, props in page.items()}


def test_every_route_and_callback_gives_a_second_visitor_nothing(hosted, first):
    second, bodies, seen = DashClient(hosted.url), [], set()
    for ids in first.queries:
        for path in PATHS:
            page = as_if_used(first.client.page(address(path, ids)), ids, first)
            bodies.append((path, second.page_request(address(path, ids))[0]))
            for callback in second.callbacks:
                if callback["output"] not in seen and (requests := list(second.requests(callback, page))):
                    seen.add(callback["output"])
                    bodies += [(path, body) for body in requests]
    missed = [callback["inputs"] for callback in second.callbacks if callback["output"] not in seen]
    assert not missed, str(missed)
    for job in first.workspace.all(Job):
        outcome(first.workspace, job)
    before = rows_of(hosted, first.workspace.owner)
    for path, body in bodies:
        answer = second.post(body)
        assert SECRET not in answer.text and PATIENT not in answer.text, (path, body["output"])
    ids = first.queries[0]
    routes = [
        f"/uploads/{ids['upload']}",
        *(f"/downloads/{job}" for job in first.jobs),
        f"/recover/{first.workspace.owner}",
    ]
    assert {second.get(route).status_code for route in routes} == {404}
    assert second.upload("more.csv", "id,x\n1,2\n", f"?add_to={ids['upload']}").status_code == 404
    assert rows_of(hosted, first.workspace.owner) == before
    assert SECRET not in hosted.log.read_text() and PATIENT not in hosted.log.read_text()

    # The same requests do show the first visitor their own.
    assert [first.client.get(route).status_code for route in routes].count(200) == 3
    reading = [body for path, body in bodies if path in ("/patients", "/estimates", "/subjects", "/data", "/baseline")]
    assert sum("zqx" in first.client.post(body).text for body in reading) > 12


def test_every_route_is_known():
    """A new route must join the replay above."""
    routes = re.findall(
        r"add_url_rule\(\s*f?\"?([^,\"]+)", "".join(file.read_text("utf-8") for file in ROOT.glob("workspace/*.py"))
    )
    assert sorted(routes) == [
        "/health",
        "/login",
        "/logout",
        "/recover/<token>",
        "UPLOAD_ROUTE",
        "{DOWNLOAD_ROUTE}/<job>",
        "{UPLOAD_ROUTE}/<upload>",
    ]


def test_a_shared_link_shows_population_results_until_it_is_revoked(hosted, first):
    guest, fit = DashClient(hosted.url), first.queries[0]["fit"]
    first.workspace.share(fit)
    (share,), texts = first.workspace.all(Share, fit=fit), {}
    for path in PATHS:
        page = guest.page(f"{path}?fit={share.id}")
        texts[path] = guest.post(guest.page_request(f"{path}?fit={share.id}")[0]).text
        if path in ("/items", "/export", "/curves", "/effects"):
            texts[path] += "".join(
                guest.post(body).text for callback in guest.callbacks for body in guest.requests(callback, page)
            )
    assert f"{SECRET}:time" in texts["/estimates"] and "symptrace_fit" in texts["/export"]
    assert "needs a fit that has its data" in texts["/patients"]
    assert not any(PATIENT in text or fit in text or first.queries[0]["dataset"] in text for text in texts.values())
    first.workspace.delete(Share, share.id)
    assert SECRET not in str(guest.page(f"/estimates?fit={share.id}"))


def test_a_recovery_link_opens_the_workspace_only_after_a_click_and_can_be_replaced(hosted):
    owner, other = DashClient(hosted.url), DashClient(hosted.url)
    route = f"/uploads/{owner.upload('mine.csv', 'id').json()['upload']}"
    callback = next(callback for callback in owner.callbacks if "recovery-link" in callback["output"])
    (body,) = owner.requests(callback, owner.page("/workspace"))
    link = re.search(r"/recover/[\w.-]+", owner.post(body | {"changedPropIds": []}).text.replace("\\u002f", "/"))[0]
    assert other.get(link).status_code == 200 and other.get(route).status_code == 404
    assert other.http.post(hosted.url + link).url.endswith("/team/a/library") and other.get(route).status_code == 200
    owner.post(body)
    assert (owner.get(route).status_code, other.get(route).status_code) == (200, 401)
    assert DashClient(hosted.url).get(link).status_code == 410
