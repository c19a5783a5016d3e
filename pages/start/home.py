"""The first page: upload a file, or open an example."""

from typing import Any

import dash
import dash_mantine_components as dmc
from dash import ALL, Input, callback, ctx, html

from components.drop_zone import drop_zone
from components.parts import address, card, link_button, page, register_page
from modelcore.families import examples, families
from modelcore.families.family import Example
from pages.common.selection import suits
from pages.common.shell import go_to
from pages.common.watch import Watch, finished
from workspace.records import DatasetRecord, Job
from workspace.server import UPLOAD_ROUTE, current, host

register_page(__name__, "/", "Home", "Start", 0, needs_data=False)
watch = Watch("example")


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
    offers = [_offer(example) for example in examples().values()]
    simulated = card(
        "Or try a simulated example",
        dmc.Text("Each doubles as a template for your own file.", size="sm", c="dimmed"),
        *offers,
    )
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
        card("No data? Start from a published model", dmc.Group(_published_links(), gap="xs")),
        dmc.SimpleGrid([upload, simulated], cols={"base": 1, "sm": 2}),
        card("Recent datasets", *recent, _keeping()) if recent else None,
    )


def _offer(example: Example) -> dmc.Stack:
    button = dmc.Button(example.button, id={"example": example.key}, variant="light")
    return dmc.Stack([dmc.Text(example.about, size="sm"), dmc.Group(button)], gap=6)


def _published_links() -> list[dmc.Anchor]:
    """The first one stands out."""
    targets = {
        family.published.button: address(_first_view(family.name), fit=family.published.id)
        for family in families().values()
        if family.published and family.published.button
    }
    targets["Design a trial"] = address("/what-if")
    return [
        link_button(label, href, variant="light" if position else "filled")
        for position, (label, href) in enumerate(targets.items())
    ]


def _first_view(model: str) -> str:
    """The path of the first page in the navigation that shows a fit of this model without data."""
    of_fits = [entry for entry in dash.page_registry.values() if entry.get("section") in ("Explore", "Results")]
    return next(entry["path"] for entry in of_fits if suits(entry, model, has_data=False))


def _keeping() -> dmc.Anchor | None:
    words = "Keep your recovery link, in case this browser forgets you"
    return dmc.Anchor(words, href=address("/workspace"), size="sm") if host().access.uses_cookies else None


@callback(watch.jobs, Input({"example": ALL}, "n_clicks"), prevent_initial_call=True)
def _open_example(_: list[int]) -> list[str]:
    return [current().submit("example", "Making the example", None, example=ctx.triggered_id["example"]).id]


@callback(watch.news, prevent_initial_call=True)
def _on_to_the_fit(news: list[Any]) -> None:
    if jobs := finished(news):
        example = examples()[jobs[0].arguments["example"]]
        model = next(family.name for family in families().values() if example in family.examples)
        go_to("/fit", dataset=jobs[0].result, model=model)
