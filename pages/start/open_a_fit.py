"""Opens an exported fit that was dropped on the home page."""

from typing import Any

import dash_mantine_components as dmc
from dash import callback

from components.parts import address, empty_state, link_button, page, register_page
from pages.common.shell import go_to
from pages.common.watch import Watch, finished
from workspace.records import FitRecord, Job
from workspace.server import current

register_page(__name__, "/open", "Open a fit", None, 1)
watch = Watch("opening", interval=100)


def layout(job: str = "", **_: str) -> dmc.Stack:
    jobs = current().all(Job, id=job, kind="open")
    return page(
        "Open a fit",
        "",
        watch.layout(jobs),
        empty_state(
            "An exported fit opens by itself.", link_button("Upload another file", address("/"), variant="light")
        ),
    )


@callback(watch.news, prevent_initial_call=True)
def _on_to_the_fit(news: list[Any]) -> None:
    if jobs := finished(news):
        record = current().get(FitRecord, str(jobs[0].result))
        go_to("/estimates", dataset=record.dataset, fit=record.id)
