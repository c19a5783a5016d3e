"""The form of the longitudinal IRT model."""

from typing import Any

import dash_mantine_components as dmc

from components.forms import irt
from components.forms.fields import THREE_COLUMNS, field, several, switch
from components.parts import select
from modelcore import Dataset
from modelcore.common.errors import refusal
from modelcore.data.names import numbered_series, series_name
from modelcore.families.longitudinal_irt.model import VisitSpec

DEFAULTS = "The defaults are the final model of Zou et al. (2022). No starting values are needed."
LADDER = "Fit the paper's variants"
_ALL, _OWN = "*all", "*own"  # choices beside the names of single domains
_METHODS = {"ml": "Maximum likelihood (seconds)", "bayes": "Bayesian, by MCMC (minutes)"}
_SAMPLING = {"chains": "Chains", "warmup": "Warm-up draws", "draws": "Draws a chain", "seed": "Seed"}


def _suggested_domains(data: Dataset) -> dict[str, list[str]]:
    """Two to start from: numbered series of columns, or the questionnaire's first subset and the rest."""
    names = [item.name for item in data.items]
    series = [] if data.instrument else numbered_series(names)
    if len(series) > 1:
        return {series_name(own[0]): own for own in series[:2]}
    first, items = next(iter(irt.subsets(data).items()), ("first", names[: len(names) // 2]))
    return {first.casefold(): items, "other": [name for name in names if name not in items]}


def controls(data: Dataset, earlier: VisitSpec | None, saved_fits: dict[str, str]) -> list[Any]:
    spec = earlier or VisitSpec(covariates=[data.stage_column] if data.stage_column else [])
    known = [name for name in VisitSpec().domain_items(data) if name]
    choices = {_ALL: f"{' and '.join(known)} jointly" if len(known) > 1 else "All items as one"}
    choices |= {name: f"{name} alone" for name in known if len(known) > 1} | {_OWN: "My own domains"}
    chosen = _OWN if spec.domains else spec.parts[0] if len(spec.parts) == 1 and spec.parts[0] in choices else _ALL
    lead = select(field("domains"), "Domains", choices, chosen, description="Each has a severity of its own")

    own = {
        name: items for name, items in spec.domains.items() if name in (spec.parts or spec.domains)
    } or _suggested_domains(data)
    editors = [
        dmc.Group(
            [
                dmc.TextInput(
                    id=field(f"name{index}"), label=f"Name of domain {index}", value=name, debounce=400, w=170
                ),
                several(
                    f"items{index}",
                    f"Items of domain {index}",
                    irt.item_options(data),
                    items,
                    "None",
                    clearable=True,
                    flex=1,
                ),
            ],
            align="start",
        )
        for index, (name, items) in zip((1, 2), [*own.items(), ("other", [])], strict=False)
    ]
    untreated = select(
        field("until"),
        "Leave out visits after",
        data.covariates.select_dtypes("number"),
        spec.until,
        placeholder="Keep all visits",
        description="A column with the start of therapy",
    )
    papers = "Complete visits" + ", stages 1 and 2" * bool(_stages(data))
    more = [
        dmc.Stack(editors, id={"when": "domains", "is": _OWN}, gap="xs", display="none"),
        dmc.SimpleGrid(
            [
                select(field("method"), "Method", _METHODS, spec.method, description="The paper's is MCMC"),
                untreated,
                switch("selection", "The paper's selection", spec.complete_visits, description=papers, mt=40),
            ],
            cols=THREE_COLUMNS,
        ),
        dmc.Group(
            [
                dmc.NumberInput(
                    id=field(name), label=label, value=getattr(spec, name), allowDecimal=False, debounce=400, w=140
                )
                for name, label in _SAMPLING.items()
            ],
            id={"when": "method", "is": "bayes"},
            display="none",
        ),
    ]
    terms = [
        switch("interaction", "Covariates change the slope", spec.interaction),
        switch("random_slope", "Random slope", spec.random_slope),
    ]
    published = (
        {"MDS-UPDRS": "The illustrative MDS-UPDRS items"} if data.about.mapping.instrument == "MDS-UPDRS" else {}
    )
    expert = [dmc.SimpleGrid(terms, cols=THREE_COLUMNS)]
    return irt.layout(
        data, spec, published | saved_fits, lead, more, expert, not (spec.interaction and spec.random_slope)
    )


def _stages(data: Dataset) -> dict[str, list[str]]:
    """The paper's stages, unless the column is an indicator that holds those two alone."""
    stage = data.stage_column
    return {stage: ["1", "2"]} if stage and not data.covariates[stage].dropna().isin([0, 1]).all() else {}


def settings(values: dict[str, Any], data: Dataset) -> dict[str, Any]:
    own = {name: values.get(name) for name in ("method", "until", "interaction", "random_slope")}
    own |= {name: values.get(name) for name in _SAMPLING if values["method"] == "bayes"}
    own |= {"complete_visits": True, "keep": _stages(data)} if values["selection"] else {}
    if values["domains"] == _OWN:
        domains = [
            (values[f"name{index}"].strip(), values[f"items{index}"]) for index in (1, 2) if values[f"items{index}"]
        ]
        if not domains or len({name for name, _ in domains} - {""}) < len(domains):
            raise refusal("The domains are not complete.", "Give each some items, and a name of its own.")
        own["domains"] = dict(domains)
    elif values["domains"] != _ALL:
        own["parts"] = [values["domains"]]
    return irt.settings(values) | own
