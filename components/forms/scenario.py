"""The form of a what-if scenario. Beyond the controls of every model, it has one for each setting that is `taken`."""

from collections.abc import Collection
from typing import Any

import dash_mantine_components as dmc

from components.forms.scenario_fields import MOST_ARMS, OWN_ITEMS, field, number_box, reach_of, slider_with_box
from components.parts import folded, options, pairs_of, select
from modelcore.irt.trials.endpoint import named_endpoints
from modelcore.trials.design import overridable
from modelcore.trials.scenario import MAX_PATIENTS, MAX_TRIALS, Arm, Scenario, in_domain

_RATIOS = {"rate_ratio": "Rate ratio", "odds_ratio": "Odds ratio of severe"}
_BY_DOMAIN = {"shift": "Symptomatic shift", "slowing": "Slower progression", "slope": "Change a year"}
_SLOWING_REACH = {"low": -50.0, "high": 100.0, "step": 1}  # in percent
_FITTED_EFFECTS = {"shift": "A shift", "slope": "A slope", "both": "Both"}


def controls(fit: Any, scenario: Scenario, taken: Collection[str]) -> list[Any]:
    """The fit gives its `population`, `variables` and `arms`, and for settings of a questionnaire its items."""
    population = [*_entry_criteria(scenario, taken), *_mix(fit, scenario)]
    is_selective = bool(scenario.mix or scenario.entry or scenario.prior_events)
    explained = dmc.Text(
        "Empty means the model's own value. “Assumed” marks what the paper does not give.", size="sm", c="dimmed"
    )
    return [
        *_arms(fit, scenario, taken),
        *_in_every_arm(fit, scenario, taken),
        *_endpoint(fit, scenario, taken),
        folded("Duration and dropout", pairs_of(*_schedule(scenario, taken)), opened=True),
        folded("Population", pairs_of(*population), opened=is_selective) if population else None,
        folded(
            "The model's parameters", explained, pairs_of(*_overrides(fit, scenario)), opened=bool(scenario.overrides)
        ),
        folded("Trials and analysis", pairs_of(*_analysis(scenario, taken)), *_further_trials(scenario)),
    ]


def _arms(fit: Any, scenario: Scenario, taken: Collection[str]) -> list[Any]:
    """All that a trial can have. Those that it does not have are hidden."""
    used = len(scenario.arms)
    spare = [Arm(name=f"Arm {number + 1}", size=scenario.arms[-1].size) for number in range(used, MOST_ARMS)]
    counts = options({count: f"{count} arms" for count in range(2, MOST_ARMS + 1)})
    blocks: list[Any] = [dmc.SegmentedControl(id=field("arm_count"), data=counts, value=str(used), size="xs")]
    for number, arm in enumerate([*scenario.arms, *spare]):
        label = f"Arm {number + 1}" if number else "Control arm"
        name = dmc.TextInput(id=field("arms", number, "name"), label=label, value=arm.name, debounce=500)
        size = number_box(("arms", number, "size"), "Patients", arm.size, min=5, max=MAX_PATIENTS, allowDecimal=False)
        effects = _effects(fit, scenario, taken, number, arm) if number else []
        display = "flex" if number < used else "none"
        blocks.append(
            dmc.Stack([pairs_of(name, size), *effects], id={"part": "arm", "number": number}, gap=6, display=display)
        )
    return blocks


def _effects(fit: Any, scenario: Scenario, taken: Collection[str], number: int, arm: Arm) -> list[Any]:
    sliders: list[Any] = [
        slider_with_box(("arms", number, name), label, getattr(arm, name), 0.2, 1.5, 0.01)
        for name, label in _RATIOS.items()
        if name in taken
    ]
    by_domain = {name: label for name, label in _BY_DOMAIN.items() if name in taken}
    if not by_domain:
        return sliders
    for domain in fit.severities:
        if len(fit.severities) > 1:
            sliders.append(dmc.Text(domain, size="xs", c="dimmed", fw=600))
        for name, label in by_domain.items():
            reach = _SLOWING_REACH if name == "slowing" else reach_of(fit, domain, scenario.unit)
            amount = in_domain(getattr(arm, name), domain)
            sliders.append(slider_with_box(("arms", number, name, domain), label, amount, **reach))
    return sliders


def _in_every_arm(fit: Any, scenario: Scenario, taken: Collection[str]) -> list[Any]:
    found: list[Any] = []
    if "placebo" in taken:
        for domain in fit.severities:
            label = f"Placebo response, {domain}" if len(fit.severities) > 1 else "Placebo response"
            amount, reach = in_domain(scenario.placebo, domain), reach_of(fit, domain, scenario.unit)
            found.append(slider_with_box(("placebo", domain), label, amount, **reach))
    boxes = {
        "unit": select(field("unit"), "Effects are in", {"points": "Points", "theta": "Severity θ"}, scenario.unit),
        "onset": number_box(("onset",), "Days to half a shift", scenario.onset, min=0),
    }
    if pair := _those_taken(boxes, taken):
        found.append(pairs_of(*pair))
    return [dmc.Divider(label="In every arm", labelPosition="left"), *found] if found else []


def _those_taken(by_setting: dict[str, Any], taken: Collection[str]) -> list[Any]:
    return [control for setting, control in by_setting.items() if setting in taken]


def _endpoint(fit: Any, scenario: Scenario, taken: Collection[str]) -> list[Any]:
    responder = number_box(
        ("responder_points",), "A responder falls by", scenario.responder_points, min=0, suffix=" points"
    )
    beside = _those_taken({"responder_points": responder}, taken)
    if "endpoint" not in taken:
        return beside
    endpoints = list(named_endpoints(fit))
    chosen_items = list(scenario.endpoint) if isinstance(scenario.endpoint, tuple) else []
    chosen = OWN_ITEMS if chosen_items else scenario.endpoint or endpoints[0]
    items = dmc.MultiSelect(
        id=field("endpoint_items"),
        label="Its items",
        data=options({item.name: item.title for item in fit.items}),
        value=chosen_items,
        searchable=True,
        display="block" if chosen_items else "none",
        className="many-pills",
    )
    return [pairs_of(select(field("endpoint"), "Endpoint", [*endpoints, OWN_ITEMS], chosen), *beside), items]


def _schedule(scenario: Scenario, taken: Collection[str]) -> list[Any]:
    recorded = "Visits attended" if "visit_days" in taken else "Days recorded"
    optional = {
        "visit_days": number_box(
            ("visit_days",), "Days between visits", scenario.visit_days, placeholder="A quarter", min=1
        ),
        "compliance": number_box(("compliance",), recorded, scenario.compliance, min=20, max=100),
    }
    return [
        number_box(("days",), "Duration in days", scenario.days, min=7, max=3650, allowDecimal=False),
        *_those_taken(optional, taken),
        number_box(("dropout",), "Dropout in control", scenario.dropout, min=0, max=90),
        number_box(("dropout_ratio",), "Its ratio, 1 SD sicker", scenario.dropout_ratio, min=0.1, max=10),
    ]


def _entry_criteria(scenario: Scenario, taken: Collection[str]) -> list[Any]:
    boxes = []
    if "entry" in taken:
        low, high = scenario.entry or (None, None)
        boxes.append(number_box(("entry", 0), "Baseline total from", low, placeholder="Any"))
        boxes.append(number_box(("entry", 1), "Baseline total to", high, placeholder="Any"))
    optional = {
        "prior_events": number_box(
            ("prior_events",), "Events last year, at least", scenario.prior_events, min=0, max=10, allowDecimal=False
        ),
        "base_rate": number_box(
            ("base_rate",), "Control's events a year", scenario.base_rate, placeholder="The model's"
        ),
    }
    return boxes + _those_taken(optional, taken)


def _mix(fit: Any, scenario: Scenario) -> list[Any]:
    patterns, shares = fit.population
    arm = fit.arms.column if fit.arms else None
    boxes = []
    for variable, column in zip(fit.variables, patterns.T, strict=True):
        if variable.column != arm:
            label = f"Share with {variable.name}" if variable.binary else f"Mean of {variable.name}"
            mean = column @ shares * variable.per
            given = scenario.mix.get(variable.name)
            boxes.append(number_box(("mix", variable.name), label, given, placeholder=f"{mean:.3g}"))
    return boxes


def _overrides(fit: Any, scenario: Scenario) -> list[Any]:
    boxes = []
    for name, fitted in overridable(fit).items():
        label = f"{name} (assumed)" if fitted.status == "assumed" else name
        given = scenario.overrides.get(name)
        boxes.append(number_box(("overrides", name), label, given, placeholder=f"{fitted.estimate:.3g}", size="xs"))
    return boxes


def _analysis(scenario: Scenario, taken: Collection[str]) -> list[Any]:
    arms = {number: f"Arm {number + 1}" for number in range(1, MOST_ARMS)}
    primary = next((str(number) for number, arm in enumerate(scenario.arms) if arm.name == scenario.primary), None)
    looked_for = select(
        field("fitted_effect"),
        "The model looks for",
        _FITTED_EFFECTS,
        scenario.fitted_effect,
        placeholder="The true effect",
    )
    return [
        number_box(("trials",), "Trials", scenario.trials, min=1, max=MAX_TRIALS, allowDecimal=False),
        number_box(("seed",), "Seed", scenario.seed, min=0, allowDecimal=False),
        select(field("primary"), "Power is that of", arms, primary, placeholder="The last arm"),
        *_those_taken({"fitted_effect": looked_for}, taken),
    ]


def _further_trials(scenario: Scenario) -> list[Any]:
    type_one = "Type I error: as many trials without the effect"
    assurance = "Assurance: as many with uncertain parameters"
    return [
        dmc.Switch(id=field("type_one"), label=type_one, checked=scenario.type_one),
        dmc.Switch(id=field("assurance"), label=assurance, checked=scenario.assurance),
        number_box(("effect_cv",), "There, the effect's SD as a share of its size", scenario.effect_cv, min=0, max=500),
    ]
