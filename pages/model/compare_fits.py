"""A dataset's fits side by side."""

from typing import Any

import dash_mantine_components as dmc
from dash import Input, Output, callback

import modelcore
from components import view
from components.parts import address, card, empty_state, health_badge, link_button, register_page, select
from components.tables import HEADERS
from modelcore.fits.comparison import JOINED
from pages.common.selection import DATASET, dataset_page
from workspace.records import DatasetRecord
from workspace.server import current

register_page(__name__, "/compare", "Compare fits", "Model", 11, needs_data=False)


@dataset_page("Compare fits", "/compare")
def layout(record: DatasetRecord, _: dict[str, str]) -> list[Any]:
    fits = {fit.id: fit.name for fit in current().readable_fits(dataset=record.id)}
    if not fits:
        return [
            empty_state("This dataset has no fits yet.", link_button("Fit a model", address("/fit", dataset=record.id)))
        ]
    reading = (
        "Lower AIC or DIC is better. ΔOFV and the test are against the reference. The test allows for subjects who "
        "differ more than the model says; AIC and BIC do not. Fits that used different rows or items stand in "
        "separate tables, since their figures cannot be compared."
    )
    reference = select("compare-reference", "Reference", fits, placeholder="The base model", w=380)
    return [
        card(None, dmc.Text(reading, size="sm", c="dimmed"), reference),
        dmc.Stack(id="compare-tables"),
        view.view("comparison", "All the figures", "The tables above as one, to sort or download."),
    ]


@callback(Output("compare-tables", "children"), view.output("comparison"), Input("compare-reference", "value"), DATASET)
def _compare(reference: str | None, dataset: str) -> tuple[list[Any], dict[str, Any]]:
    oldest_first = list(current().readable_fits(dataset=dataset).items())[::-1]
    names = {record.id: record.name for record, _ in oldest_first}
    fits = {record.id: fit for record, fit in oldest_first}
    table, cards = modelcore.compare(fits, reference), []
    names |= {pair: JOINED.join(names[fit] for fit in pair.split(JOINED)) for pair in table.index}
    figures = ["ofv", "delta_ofv", "aic", "bic"]
    if table["dic"].notna().any():
        figures.append("dic")
    for _, comparable in table.groupby("data"):
        rows = []
        for fit, results in comparable.astype(object).where(comparable.notna(), None).iterrows():
            link = address("/estimates", dataset=dataset, fit=fit) if fit in fits else None
            rows.append(_row(names[fit], link, results, figures))
        body = dmc.Table([_head(figures), dmc.TableTbody(rows)], className="comparison", tabularNums=True)
        study = next(fits[fit].study for fit in comparable.index if fit in fits)
        cards.append(card(f"Fits of {study.size}", dmc.TableScrollContainer(body, minWidth=820)))
    named = table.reset_index().replace({"fit": names, "reference": names})
    return cards, view.content(named.dropna(axis=1, how="all"))


def _head(figures: list[str]) -> dmc.TableThead:
    words = [dmc.TableTh(text) for text in ("Rank", "Fit", "Health")]
    numbers = [dmc.TableTh(text, className="number") for text in ("Parameters", *(HEADERS[name] for name in figures))]
    return dmc.TableThead(dmc.TableTr([*words, *numbers, dmc.TableTh("Robust test")]))


def _row(name: str, link: str | None, results: Any, figures: list[str]) -> dmc.TableTr:
    look = {"size": "sm", "fw": 600 if results["rank"] == 1 else 400}
    label = dmc.Anchor(name, href=link, **look) if link else dmc.Text(name, **look)
    numbers = ["" if results[column] is None else f"{results[column]:,.1f}".replace("-", "−") for column in figures]
    cells = [dmc.TableTd(cell) for cell in (results["rank"] or "–", label, health_badge(results["health"]))]
    cells += [dmc.TableTd(cell, className="number") for cell in (results["parameters"], *numbers)]
    return dmc.TableTr([*cells, dmc.TableTd(_test(results))])


def _test(figures: Any) -> str:
    if figures["p"] is None:
        return figures["test"].capitalize()
    p = "p < 0.001" if figures["p"] < 0.001 else f"p = {figures['p']:.3f}"
    return f"{p}, {figures['df']} df" + (" (approximate: at a boundary)" if "boundary" in figures["test"] else "")
