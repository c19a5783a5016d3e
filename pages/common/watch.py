"""Shows the progress of a page's jobs, with Cancel, and tells the page when there is something new to draw."""

from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Input, Output, State, callback, ctx, dcc, html, no_update, set_props

from workspace.records import Job
from workspace.server import current


class Watch:
    """Callbacks send job ids to `jobs`, and take `news` as an input: [id, status, revision] for each job."""

    def __init__(self, name: str, interval: int = 300) -> None:
        self._name, self._interval = name, interval
        self.jobs = Output(f"{name}-jobs", "data")
        self.news = Input(f"{name}-news", "data")
        callback(
            Output(f"{name}-news", "data"),
            Output(f"{name}-panel", "children"),
            Output(f"{name}-poll", "max_intervals"),
            Input(f"{name}-jobs", "data"),
            Input(f"{name}-poll", "n_intervals"),
            Input(self._id("button", ALL), "n_clicks"),
            State(f"{name}-news", "data"),
        )(self._poll)

    def _id(self, part: str, job: Any) -> dict[str, Any]:
        return {"watch": self._name, "part": part, "job": job}

    def layout(self, jobs: Sequence[Job] = ()) -> html.Div:
        machinery = [
            dcc.Store(id=f"{self._name}-jobs", data=[job.id for job in jobs]),
            dcc.Store(id=f"{self._name}-news", data=[]),
            dcc.Interval(id=f"{self._name}-poll", interval=self._interval, max_intervals=0),
        ]
        return html.Div(
            [dmc.Stack(id=f"{self._name}-panel", gap="xs", className="watch-panel"), *machinery], className="watch"
        )

    def _poll(self, ids: list[str], polls: int | None, _: list[int], known: list[list[Any]]) -> tuple[Any, Any, Any]:
        workspace = current()
        if isinstance(ctx.triggered_id, dict) and ctx.triggered[0]["value"]:
            pressed = workspace.get(Job, ctx.triggered_id["job"])
            was_active = any(job == pressed.id and status in ("queued", "running") for job, status, _ in known)
            (workspace.cancel if was_active else workspace.retry)(pressed.id)
        jobs = [job for each in ids for job in workspace.all(Job, id=each)]
        news = [[job.id, job.status, job.revision] for job in jobs]
        # One poll at a time: Dash drops the answer to a call that a newer one overtakes.
        next_poll = (polls or 0) + 1 if any(job.active for job in jobs) else no_update
        if [each[:2] for each in news] != [each[:2] for each in known]:
            return news, [self._row(job) for job in jobs if job.status != "done"], next_poll
        for job in jobs:  # in place, since a button that is drawn anew loses a click
            if job.active:
                set_props(self._id("message", job.id), {"children": describe(job)})
                set_props(self._id("bar", job.id), _bar(job))
        return news if news != known else no_update, no_update, next_poll

    def _row(self, job: Job) -> dmc.Paper:
        colour = "red" if job.status == "failed" else "dimmed"
        message = dmc.Text(
            describe(job), id=self._id("message", job.id), size="sm", c=colour, flex=1, style={"whiteSpace": "pre-line"}
        )
        button = dmc.Button(
            "Cancel" if job.active else "Run again", id=self._id("button", job.id), variant="default", size="compact-sm"
        )
        bar = (
            dmc.Progress(id=self._id("bar", job.id), size="sm", mt=6, **_bar(job), **{"aria-label": job.name})
            if job.active
            else None
        )
        return dmc.Paper(
            [dmc.Group([dmc.Text(job.name, size="sm", fw=600), message, button]), bar],
            withBorder=True,
            p="xs",
            px="md",
            className="job",
        )


def _bar(job: Job) -> dict[str, Any]:
    unknown = job.share is None and job.status == "running"
    return {
        "value": 100 if unknown else 100 * (job.share or 0),
        "striped": unknown,
    }  # an animation would take a core's time from the job


def describe(job: Job) -> str:
    words = {"queued": "Waiting for its turn", "running": "Starting", "cancelled": "Cancelled", "done": "Done"}
    return job.message if job.status in ("queued", "running", "failed") and job.message else words[job.status]


def finished(news: list[list[Any]]) -> list[Job]:
    """The watched jobs, once all of them have succeeded."""
    return [current().get(Job, job) for job, *_ in news] if all(status == "done" for _, status, _ in news) else []
