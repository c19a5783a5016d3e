"""The dataset and the fit that the address bar names, or a page that says what to do next."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import dash
import dash_mantine_components as dmc
from dash import State, dcc

from components.figures.style import Colour, ordered_colours
from components.parts import address, empty_state, link_button, page
from modelcore import Dataset
from modelcore.irt.model import IrtFit
from modelcore.irt.population import group_columns
from workspace.records import DatasetRecord, FitRecord
from workspace.server import current

FIT, DATASET = State("fit-id", "data"), State("dataset-id", "data")
Layout = Callable[..., Any]


class Selected(NamedTuple):
    record: FitRecord
    fit: IrtFit

    @classmethod
    def of(cls, fit: str) -> "Selected":
        return cls(current().get(FitRecord, fit), cast(IrtFit, current().fit(fit)))

    @property
    def data(self) -> Dataset:
        return current().dataset(self.record.dataset)

    @property
    def group_column(self) -> str | None:
        """What to show results by at first: the arm, else the fit's first covariate that makes groups."""
        return next(iter(group_columns(self.fit)), None)

    @property
    def score_colours(self) -> dict[int, Colour]:
        """By the questionnaire's whole range, so that a score has one colour in every view of every fit."""
        items = self.data.items
        return ordered_colours(range(min(item.lowest for item in items), max(item.highest for item in items) + 1))


def _simulated_badge(simulated: bool) -> dmc.Badge | None:
    return dmc.Badge("Simulated data", variant="outline", color="gray", ml="sm") if simulated else None


def _choose(path: str, noun: str, records: list[Any], otherwise: dmc.Anchor) -> dmc.Paper:
    if not records:
        return empty_state(f"There is no {noun} to show yet.", otherwise)
    links = [
        dmc.Anchor(
            each.name,
            href=address(path, dataset=each.dataset, fit=each.id) if noun == "fit" else address(path, dataset=each.id),
        )
        for each in records[:10]
    ]
    return empty_state(f"Choose a {noun}.", *links)


def dataset_page(title: str, path: str) -> Callable[[Layout], Layout]:
    """Decorates a function of the dataset's record and the query, which returns the page's cards."""

    def decorate(body: Layout) -> Layout:
        def layout(dataset: str = "", **query: str) -> Any:
            if not (found := current().all(DatasetRecord, id=dataset)):
                return page(
                    title,
                    "",
                    _choose(
                        path,
                        "dataset",
                        current().all(DatasetRecord),
                        link_button("Upload a file or open the example", "/"),
                    ),
                )
            lead = [
                f"{found[0].name}: {found[0].summary}",
                _simulated_badge(current().dataset(dataset).about.simulated),
            ]
            return page(title, lead, *body(found[0], query), dcc.Store(id="dataset-id", data=dataset))

        return layout

    return decorate


def fit_page(title: str, path: str) -> Callable[[Layout], Layout]:
    """Decorates a function of the selected fit, which returns the page's cards."""

    def decorate(body: Layout) -> Layout:
        def layout(fit: str = "", dataset: str = "", **_: str) -> Any:
            workspace = current()
            if not workspace.all(FitRecord, id=fit):
                fits = workspace.all(
                    FitRecord, **({"dataset": dataset} if workspace.all(DatasetRecord, id=dataset) else {})
                )
                return page(
                    title, "", _choose(path, "fit", fits, link_button("Fit a model", address("/fit", dataset=dataset)))
                )
            selected = Selected.of(fit)
            suited = next(own["models"] for own in dash.page_registry.values() if own["path"] == path)
            if suited and selected.fit.spec.model not in suited:
                onward = link_button("See its estimates", address("/estimates", dataset=dataset, fit=fit))
                return page(title, "", empty_state("This view is for another kind of model.", onward))
            lead = [
                f"{workspace.get(DatasetRecord, selected.record.dataset).name}: {selected.record.name}",
                _simulated_badge(selected.fit.study.simulated),
            ]
            doubt = dmc.Alert(
                "It has no intervals, and its results should not be relied on.",
                title="This fit did not converge",
                color="red",
            )
            return page(
                title,
                lead,
                None if selected.fit.converged else doubt,
                *body(selected),
                dcc.Store(id="fit-id", data=fit),
            )

        return layout

    return decorate
