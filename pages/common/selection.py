"""The dataset and the fit that the address bar names, or a page that says what to do next."""

from collections.abc import Callable
from datetime import date
from typing import Any, NamedTuple

import dash
import dash_mantine_components as dmc
from dash import State, dcc, html

from components.figures.style import Colour, score_colours
from components.parts import address, empty_state, link_button, page
from modelcore.api.fitting import families_for, suited_model
from modelcore.data.dataset import Data
from modelcore.families import families, family_of, published_models
from modelcore.families.family import Family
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
    def family(self) -> Family:
        return family_of(self.fit.spec.model)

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
        published = published_models().get(self.record.id)
        if published and published.caveat:
            return _badge(published.caveat)
        if self.record.id.startswith(SHARED):
            return _badge("Shared with you, simulated data" if self.fit.study.simulated else "Shared with you")
        return _simulated_badge(self.fit.study.simulated)

    def items_at(self, positions: str) -> list[str]:
        """The items whose positions an address lists, as in 0.3.4."""
        if not self.family.offers("short_forms"):
            return []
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
    if not links:
        return page(title, "", empty_state(f"There is no {noun} to show yet.", otherwise))
    return page(title, "", empty_state(f"Choose a {noun}.", *links))


def chosen_model(data: Data, asked: str | None) -> str:
    """The one that an address asks for, if it can be fitted to these data."""
    return next((family.name for family in families_for(data) if family.name == asked), suited_model(data))


def suits(page: dict[str, Any], model: str | None, has_data: bool) -> bool:
    """Whether a page of the registry has anything to show for a model."""
    is_offered = page["view"] is None or (model is not None and family_of(model).offers(page["view"]))
    return is_offered and (has_data or not page["needs_data"])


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
            entry = next(entry for entry in dash.page_registry.values() if entry["path"] == path)
            if not workspace.all(FitRecord, id=fit):
                return _choose_fit(title, entry, dataset)
            record, model = selected = Selected.of(fit)
            if not suits(entry, model.spec.model, has_data=True):
                return not_offered(title, selected)
            if not suits(entry, model.spec.model, bool(record.dataset)):
                return not_offered(title, selected, "This view needs a fit that has its data.")
            lead = [workspace.fit_names().get(fit, record.name), selected.badge]
            doubt = dmc.Alert(
                "It has no intervals, and should not be relied on.", title="This fit did not converge", color="red"
            )
            return page(
                title, lead, None if model.converged else doubt, *body(selected), dcc.Store(id="fit-id", data=fit)
            )

        return layout

    return decorate


def _choose_fit(title: str, entry: dict[str, Any], dataset: str) -> dmc.Stack:
    """Among those that a page of the registry suits: the dataset's or, without one, all and the published ones."""
    workspace = current()
    within = {"dataset": dataset} if workspace.all(DatasetRecord, id=dataset) else {}
    models = {record: fit.spec.model for record, fit in workspace.readable_fits(**within).items()}
    if not within:
        for family in families().values():
            if family.published:
                models[workspace.get(FitRecord, family.published.id)] = family.name
    names = workspace.fit_names()
    links = [
        (names[record.id], address(entry["path"], dataset=record.dataset, fit=record.id))
        for record, model in models.items()
        if suits(entry, model, bool(record.dataset))
    ]
    return _choose(title, "fit", links, link_button("Fit a model", address("/fit", dataset=dataset)))


def not_offered(title: str, selected: Selected, why: str = "This view is for another kind of model.") -> dmc.Stack:
    estimates = address("/estimates", dataset=selected.record.dataset, fit=selected.record.id)
    return page(title, "", empty_state(why, link_button("See its estimates", estimates)))
