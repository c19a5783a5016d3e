"""The dataset and the fit that the address bar names, or a page that says what to do next."""

from collections.abc import Callable
from datetime import date
from typing import Any, NamedTuple

import dash
import dash_mantine_components as dmc
from dash import State, dcc, html

from components.figures.style import Colour, score_colours
from components.parts import address, empty_state, link_button, page
from modelcore.families import published_models
from modelcore.irt.totals import HundredScale
from workspace.records import SHARED, DatasetRecord, FitRecord
from workspace.server import current

FIT, DATASET = State("fit-id", "data"), State("dataset-id", "data")
Layout = Callable[..., Any]


class Selected(NamedTuple):
    record: FitRecord
    fit: Any  # of the family that the page is for

    @classmethod
    def of(cls, fit: str) -> "Selected":
        return cls(current().get(FitRecord, fit), current().fit(fit))

    @property
    def data(self) -> Any:
        """None for a published or an imported fit."""
        return current().dataset(self.record.dataset) if self.record.dataset else None

    @property
    def estimates(self) -> Any:
        return current().subject_estimates(self.record.id)

    def refit_link(self, label: str) -> dmc.Anchor | None:
        query = {"dataset": self.record.dataset, "fit": self.record.id, "start": self.record.id}
        return link_button(label, address("/fit", **query), variant="light") if self.record.dataset else None

    @property
    def badge(self) -> dmc.Badge | None:
        if self.record.id == "MDS-UPDRS":
            return _badge("Illustrative items")
        if self.record.id.startswith(SHARED):
            return _badge("Shared with you" + ", simulated data" * self.fit.study.simulated)
        return _simulated_badge(self.fit.study.simulated)

    def items_at(self, positions: str) -> list[str]:
        """The items whose positions an address lists, as in 0.3.4."""
        wanted = positions.split(".")
        return [item.name for index, item in enumerate(self.fit.items) if str(index) in wanted]

    @property
    def group_column(self) -> str | None:
        """What to show results by at first: the arm, else the fit's first covariate that makes groups."""
        return next(iter(self.fit.group_columns), None)

    @property
    def score_colours(self) -> dict[int, Colour]:
        return score_colours(self.data.items if self.data else self.fit.items)

    @property
    def scale_name(self) -> str:
        return HundredScale.of(self.fit.items, self.data).name


def _badge(words: str) -> dmc.Badge:
    return dmc.Badge(words, variant="outline", color="gray", ml="sm")


def _simulated_badge(simulated: bool) -> dmc.Badge | None:
    return _badge("Simulated data") if simulated else None


def _choose(title: str, noun: str, addresses: list[tuple[str, str]], otherwise: dmc.Anchor) -> dmc.Stack:
    links = [dmc.Anchor(name, href=href) for name, href in addresses[:12]]
    return page(
        title,
        "",
        empty_state(f"Choose a {noun}.", *links)
        if links
        else empty_state(f"There is no {noun} to show yet.", otherwise),
    )


def suits(page: dict[str, Any], model: str | None, has_data: bool) -> bool:
    """Whether a page of the registry has anything to show for a model."""
    return (not page["models"] or model in page["models"]) and (has_data or not page["needs_data"])


def dataset_page(title: str, path: str) -> Callable[[Layout], Layout]:
    """Decorates a function of the dataset's record and the query, which returns the page's cards."""

    def decorate(body: Layout) -> Layout:
        def layout(dataset: str = "", **query: str) -> Any:
            if not (found := current().all(DatasetRecord, id=dataset)):
                upload = link_button("Upload a file or open an example", address("/"))
                links = [(each.name, address(path, **query, dataset=each.id)) for each in current().all(DatasetRecord)]
                return _choose(title, "dataset", links, upload)
            badge = _simulated_badge(current().dataset(dataset).about.simulated)
            if days := current().settings.expire_days:
                badge = html.Span(
                    [badge, _badge(f"Kept until {date.fromtimestamp(found[0].created + days * 86400):%d %b %Y}")]
                )
            cards = [*body(found[0], query), dcc.Store(id="dataset-id", data=dataset)]
            return page(title, [f"{found[0].name}: {found[0].summary}", badge], *cards)

        return layout

    return decorate


def fit_page(title: str, path: str) -> Callable[[Layout], Layout]:
    """Decorates a function of the selected fit, which returns the page's cards."""

    def decorate(body: Layout) -> Layout:
        def layout(fit: str = "", dataset: str = "", **_: str) -> Any:
            workspace = current()
            about = next(own for own in dash.page_registry.values() if own["path"] == path)
            if not workspace.all(FitRecord, id=fit):
                within = {"dataset": dataset} if workspace.all(DatasetRecord, id=dataset) else {}
                published = [] if within else [workspace.get(FitRecord, name) for name in published_models()]
                records = [*list(workspace.readable_fits(**within))[:30], *published]
                names = workspace.fit_names()
                links = [
                    (names[each.id], address(path, dataset=each.dataset, fit=each.id))
                    for each in records
                    if suits(about, workspace.fit(each.id).spec.model, bool(each.dataset))
                ]
                return _choose(title, "fit", links, link_button("Fit a model", address("/fit", dataset=dataset)))
            record, model = selected = Selected.of(fit)
            if not suits(about, model.spec.model, bool(record.dataset)):
                onward = link_button("See its estimates", address("/estimates", dataset=record.dataset, fit=fit))
                why = (
                    "needs a fit that has its data"
                    if suits(about, model.spec.model, True)
                    else "is for another kind of model"
                )
                return page(title, "", empty_state(f"This view {why}.", onward))
            lead = [
                workspace.fit_names().get(fit, record.name),
                selected.badge,
            ]
            doubt = dmc.Alert(
                "It has no intervals, and should not be relied on.", title="This fit did not converge", color="red"
            )
            return page(
                title, lead, None if model.converged else doubt, *body(selected), dcc.Store(id="fit-id", data=fit)
            )

        return layout

    return decorate
