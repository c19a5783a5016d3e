"""The form of the longitudinal IRT model."""

from typing import Any

from modelcore.common.errors import refusal
from modelcore.data.dataset import Dataset
from modelcore.data.names import numbered_series, series_name
from modelcore.families.form import Answers, Context, Control, Form, Row, When
from modelcore.families.item_form import item_rows, item_settings, items_control, main_row, subsets, treatment_row
from modelcore.families.longitudinal_irt.model import VisitSpec

_MOST_DOMAINS = 2
_ALL, _CUSTOM = "*all", "*custom"  # choices beside the names of single domains
_METHODS = {"ml": "Maximum likelihood (seconds)", "bayes": "Bayesian, by MCMC (minutes)"}
_SAMPLING = {"chains": "Chains", "warmup": "Warm-up draws", "draws": "Draws a chain", "seed": "Seed"}


def _rows(context: Context) -> list[Row]:
    data = context.data
    spec = context.earlier or VisitSpec(covariates=[data.stage_column] if data.stage_column else [])
    sampling = [Control(name, label, "integer", getattr(spec, name), width=140) for name, label in _SAMPLING.items()]
    terms = [
        Control("interaction", "Covariates change the slope", "switch", spec.interaction),
        Control("random_slope", "Random slope", "switch", spec.random_slope),
    ]
    return [
        main_row(_domain_choice(data, spec), data, spec),
        *_domain_editors(data, spec),
        _method_row(data, spec),
        Row(sampling, When("method", "bayes")),
        treatment_row(spec),
        Row(terms, expert=True),
        *item_rows(context, spec, {"MDS-UPDRS": "The illustrative MDS-UPDRS items"}),
    ]


def _domain_choice(data: Dataset, spec: VisitSpec) -> Control:
    known = [name for name in VisitSpec().domain_items(data) if name]
    if len(known) > 1:
        choices = {_ALL: f"{' and '.join(known)} jointly"} | {name: f"{name} alone" for name in known}
    else:
        choices = {_ALL: "All items as one"}
    choices[_CUSTOM] = "My own domains"
    if spec.domains:
        chosen = _CUSTOM
    elif len(spec.parts) == 1 and spec.parts[0] in choices:
        chosen = spec.parts[0]
    else:
        chosen = _ALL
    return Control("domains", "Domains", "select", chosen, choices, hint="Each has a severity of its own")


def _domain_editors(data: Dataset, spec: VisitSpec) -> list[Row]:
    fitted = {name: list(items) for name, items in spec.domains.items() if name in (spec.parts or spec.domains)}
    domains = list((fitted or _suggested_domains(data)).items())
    rows = []
    for number in range(1, _MOST_DOMAINS + 1):
        name, items = domains[number - 1] if number <= len(domains) else ("other", [])
        controls = [
            Control(f"name{number}", f"Name of domain {number}", "text", name, width=170),
            items_control(f"items{number}", f"Items of domain {number}", data, items, placeholder="None"),
        ]
        rows.append(Row(controls, When("domains", _CUSTOM)))
    return rows


def _suggested_domains(data: Dataset) -> dict[str, list[str]]:
    """To start from: numbered series of columns, or the questionnaire's first subset and the rest."""
    names = [item.name for item in data.items]
    series = [] if data.instrument else numbered_series(names)
    if len(series) > 1:
        return {series_name(columns[0]): columns for columns in series[:_MOST_DOMAINS]}
    first, items = next(iter(subsets(data).items()), ("first", names[: len(names) // 2]))
    return {first.casefold(): items, "other": [name for name in names if name not in items]}


def _method_row(data: Dataset, spec: VisitSpec) -> Row:
    method = Control("method", "Method", "select", spec.method, _METHODS, hint="The paper's is MCMC")
    until = Control(
        "until",
        "Leave out visits after",
        "select",
        spec.until,
        list(data.covariates.select_dtypes("number")),
        hint="A column with the start of therapy",
        placeholder="Keep all visits",
    )
    kept = "Complete visits, stages 1 and 2" if _stages(data) else "Complete visits"
    selection = Control("selection", "The paper's selection", "switch", spec.complete_visits, hint=kept)
    return Row([method, until, selection])


def _stages(data: Dataset) -> dict[str, list[str]]:
    """The paper's stages, unless the column is an indicator that holds those two alone."""
    stage = data.stage_column
    return {stage: ["1", "2"]} if stage and not data.covariates[stage].dropna().isin([0, 1]).all() else {}


def _settings(answers: Answers, context: Context) -> dict[str, Any]:
    settings = item_settings(answers, context)
    settings |= {name: answers.get(name) for name in ("method", "until", "interaction", "random_slope")}
    if answers["method"] == "bayes":
        settings |= {name: answers.get(name) for name in _SAMPLING}
    if answers["selection"]:
        settings |= {"complete_visits": True, "keep": _stages(context.data)}
    if answers["domains"] == _CUSTOM:
        settings["domains"] = _custom_domains(answers)
    elif answers["domains"] != _ALL:
        settings["parts"] = [answers["domains"]]
    return settings


def _custom_domains(answers: Answers) -> dict[str, list[str]]:
    filled = [number for number in range(1, _MOST_DOMAINS + 1) if answers[f"items{number}"]]
    domains = {answers[f"name{number}"].strip(): answers[f"items{number}"] for number in filled}
    if not domains or "" in domains or len(domains) < len(filled):
        raise refusal("The domains are not complete.", "Give each some items, and a name of its own.")
    return domains


FORM = Form(
    _rows, _settings, about="The defaults are the final model of Zou et al. (2022). No starting values are needed."
)
