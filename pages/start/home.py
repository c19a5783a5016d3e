"""The first page: upload a file, or open an example."""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Input, callback, ctx, html

from components.drop_zone import drop_zone
from components.parts import address, card, link_button, page, register_page
from pages.common.shell import go_to
from pages.common.watch import Watch, finished
from workspace.records import DatasetRecord, Job
from workspace.server import UPLOAD_ROUTE, current, host

register_page(__name__, "/", "Home", "Start", 0, needs_data=False)
watch = Watch("example")
_EXAMPLES = {
    "study": (
        "Open the example study",
        "A year of EXACT diaries from 127 COPD patients, after Germovsek et al. (2019).",
    ),
    "trial": ("Open the example trial", "Twelve weeks of EXACT in two arms, with a benefit that builds up."),
    "parkinson": (
        "Open the Parkinson study",
        "MDS-UPDRS visits of 3,573 patients, after Zou et al. (2022), with illustrative items.",
    ),
    "events": ("Open the exacerbation trial", "Exacerbations of 1,107 COPD patients, after Sadatsafavi et al. (2016)."),
}


def layout(**_: str) -> dmc.Stack:
    zone = drop_zone(
        address(UPLOAD_ROUTE), "Drop files here, or click to choose", "Up to 500 MB. They stay on this server."
    )
    if current().settings.demo:
        zone = html.Div(
            dmc.Alert("This is a demonstration, which takes no uploads. Install Symptrace to use your own data.")
        )
    upload = card(
        "Your data",
        dmc.Text(
            "EXACT, MDS-UPDRS, any other ordinal questionnaire, or exacerbations. Bring the export as it is: wide, "
            "CDISC, NONMEM or PPMI, in one file or several.",
            size="sm",
        ),
        zone,
        dmc.Text("CSV and other text, Excel, SAS, SPSS, Stata, Parquet, or an exported fit.", size="sm", c="dimmed"),
    )
    offers = [
        dmc.Stack(
            [dmc.Text(about, size="sm"), dmc.Group(dmc.Button(label, id={"example": name}, variant="light"))], gap=6
        )
        for name, (label, about) in _EXAMPLES.items()
    ]
    examples = card(
        "Or try a simulated example",
        dmc.Text("Each doubles as a template for your own file.", size="sm", c="dimmed"),
        *offers,
    )
    published = [
        link_button("Explore the EXACT questions", address("/items", fit="EXACT")),
        link_button("Explore MDS-UPDRS (illustrative)", address("/items", fit="MDS-UPDRS"), variant="light"),
        link_button("Design a trial", address("/what-if"), variant="light"),
    ]
    recent = [
        dmc.Text(
            [
                dmc.Anchor(record.name, href=address("/fit", dataset=record.id), underline="always"),
                f" · {record.summary}",
            ],
            size="sm",
            c="dimmed",
        )
        for record in current().all(DatasetRecord)[:5]
    ]
    return page(
        "From symptom scores to a fitted model, in seconds",
        "See which questions tell patients apart, how severity changes, and whether the model reproduces your data.",
        watch.layout([job for job in current().all(Job, kind="example") if job.active]),
        card("No data? Start from a published model", dmc.Group(published, gap="xs")),
        dmc.SimpleGrid([upload, examples], cols={"base": 1, "sm": 2}),
        card("Recent datasets", *recent, _keeping()) if recent else None,
    )


def _keeping() -> dmc.Anchor | None:
    words = "Keep your recovery link, in case this browser forgets you"
    return dmc.Anchor(words, href=address("/workspace"), size="sm") if host().access.uses_cookies else None


@callback(watch.jobs, Input({"example": ALL}, "n_clicks"), prevent_initial_call=True)
def _open_example(_: list[int]) -> list[str]:
    return [current().submit("example", "Making the example", None, example=ctx.triggered_id["example"]).id]


@callback(watch.news, prevent_initial_call=True)
def _on_to_the_fit(news: list[Any]) -> None:
    if jobs := finished(news):
        go_to("/fit", dataset=jobs[0].result)
