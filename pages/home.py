"""The first page: upload a file, or open an example."""

from typing import Any

import dash
import dash_mantine_components as dmc
from dash import ALL, Input, callback, ctx, html

from components.parts import address, card, icon, page
from modelcore.data.table import MAX_BYTES, TOO_LARGE
from pages.common.shell import go_to
from pages.common.watch import Watch, finished
from workspace.records import DatasetRecord, Job
from workspace.server import UPLOAD_ROUTE, current

dash.register_page(__name__, path="/", name="Home", title="Symptrace", section="Data", order=0)
watch = Watch("example")


def layout(**_: str) -> dmc.Stack:
    for_the_script: dict[str, Any] = {
        "data-route": UPLOAD_ROUTE,
        "data-next": "/import",
        "data-limit": MAX_BYTES,
        "data-too-large": str(TOO_LARGE),
    }
    zone = html.Button(
        [
            icon("upload"),
            html.B("Drop a CSV file here, or click to choose one"),
            dmc.Text("It stays on this server.", size="sm", c="dimmed", span=True),
        ],
        className="drop-zone",
        **for_the_script,
    )
    upload = card(
        "Your diary",
        dmc.Text(
            "A row for each subject and day, and a column for each item. EXACT is recognised, and any other ordinal "
            "diary works too.",
            size="sm",
        ),
        zone,
        dmc.Text(id="upload-status", size="sm"),
    )
    examples = card(
        "Or try an example",
        dmc.Text(
            "A year of EXACT diaries from 127 patients, simulated from the values that Germovsek et al. published in "
            "2019. Its file doubles as a template for yours.",
            size="sm",
        ),
        dmc.Group(dmc.Button("Open the example study", id={"example": "study"})),
        dmc.Text(
            "Or a simulated 12-week trial of 200 patients in two arms, in which the drug's benefit builds up "
            "gradually.",
            size="sm",
            mt="xs",
        ),
        dmc.Group(dmc.Button("Open the example trial", id={"example": "trial"}, variant="light")),
    )
    recent = [
        dmc.Text(
            [dmc.Anchor(record.name, href=address("/fit", dataset=record.id)), f" · {record.summary}"],
            size="sm",
            c="dimmed",
        )
        for record in current().all(DatasetRecord)[:5]
    ]
    return page(
        "From daily symptom diaries to a fitted model, in seconds",
        "See which questions tell patients apart, how severity changes, and whether the model reproduces your data.",
        watch.layout([job for job in current().all(Job, kind="example") if job.active]),
        dmc.SimpleGrid([upload, examples], cols={"base": 1, "sm": 2}),
        card("Recent datasets", *recent) if recent else None,
    )


@callback(watch.jobs, Input({"example": ALL}, "n_clicks"), prevent_initial_call=True)
def _open_example(_: list[int]) -> list[str]:
    return [current().submit("example", "Making the example", None, example=ctx.triggered_id["example"]).id]


@callback(watch.news, prevent_initial_call=True)
def _on_to_the_fit(news: list[Any]) -> None:
    if jobs := finished(news):
        go_to("/fit", dataset=jobs[0].result)
