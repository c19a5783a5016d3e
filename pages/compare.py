"""A dataset's fits side by side."""

from typing import Any

import dash
import dash_mantine_components as dmc
from dash import Input, Output, callback

import modelcore
from components import view
from components.parts import address, card, empty_state, health_badge, link_button, select
from modelcore.base import counted
from pages.common.selection import DATASET, dataset_page
from workspace.records import DatasetRecord, FitRecord
from workspace.server import current

dash.register_page(
    __name__, path="/compare", name="Compare fits", title="Compare fits · Symptrace", section="Model", order=11
)
_HEADINGS = ("Rank", "Fit", "Health", "Parameters", "OFV", "ΔOFV", "AIC", "BIC", "Likelihood-ratio test")


@dataset_page("Compare fits", "/compare")
def layout(record: DatasetRecord, _: dict[str, str]) -> list[Any]:
    fits = {fit.id: fit.name for fit in current().all(FitRecord, dataset=record.id)}
    if not fits:
        return [
            empty_state("This dataset has no fits yet.", link_button("Fit a model", address("/fit", dataset=record.id)))
        ]
    reading = (
        "Lower AIC is better. ΔOFV and the test are against the reference. Fits that used different rows or items "
        "stand in separate tables, since their figures cannot be compared."
    )
    reference = select("compare-reference", "Reference", fits, placeholder="The base model", w=380)
    return [
        card(None, dmc.Text(reading, size="sm", c="dimmed"), reference),
        dmc.Stack(id="compare-tables"),
        view.view("comparison", "All the figures", "The tables above as one, to sort or download."),
    ]


@callback(Output("compare-tables", "children"), view.output("comparison"), Input("compare-reference", "value"), DATASET)
def _compare(reference: str | None, dataset: str) -> tuple[list[Any], dict[str, Any]]:
    names = {record.id: record.name for record in reversed(current().all(FitRecord, dataset=dataset))}
    fits = {fit: current().fit(fit) for fit in names}
    table, cards = modelcore.compare(fits, reference), []
    for _, same in table.groupby("data"):
        first = fits[same.index[0]]
        sizes = [counted(first.study.subjects, "subject"), counted(first.study.observations, "answer")]
        rows = [
            _row(dataset, fit, names[fit], figures)
            for fit, figures in same.astype(object).where(same.notna(), None).iterrows()
        ]
        head = dmc.TableThead(dmc.TableTr([dmc.TableTh(heading) for heading in _HEADINGS]))
        body = dmc.Table([head, dmc.TableTbody(rows)], className="comparison", tabularNums=True, highlightOnHover=True)
        cards.append(card(f"Fits of {' and '.join(sizes)}", dmc.TableScrollContainer(body, minWidth=820)))
    return cards, view.content(table.reset_index().replace({"fit": names, "reference": names}))


def _row(dataset: str, fit: str, name: str, figures: Any) -> dmc.TableTr:
    test = figures["test"].capitalize()
    if figures["p"] is not None:
        p = "p < 0.001" if figures["p"] < 0.001 else f"p = {figures['p']:.3f}"
        test = f"{p}, {figures['df']} df" + (" (approximate: at a boundary)" if "boundary" in test else "")
    link = dmc.Anchor(
        name, href=address("/estimates", dataset=dataset, fit=fit), size="sm", fw=600 if figures["rank"] == 1 else 400
    )
    numbers = [f"{figures[column]:,.1f}".replace("-", "−") for column in ("ofv", "delta_ofv", "aic", "bic")]
    cells = [figures["rank"] or "–", link, health_badge(figures["health"]), figures["parameters"], *numbers, test]
    return dmc.TableTr([dmc.TableTd(cell) for cell in cells])
