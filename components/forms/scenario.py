"""The form of a what-if scenario."""

from typing import Any

import dash_mantine_components as dmc

from components.forms.scenario_fields import MOST_ARMS, OWN_ITEMS, field, number_box, reach_of, slider_with_box
from components.parts import folded, options, pairs_of, select
from modelcore.families.rate_severity.model import EventFit
from modelcore.irt.model import IrtFit
from modelcore.irt.trials.endpoint import named_endpoints
from modelcore.trials.design import structural_values
from modelcore.trials.scenario import MAX_PATIENTS, MAX_TRIALS, Arm, Scenario, in_domain


def _effects(fit: Any, scenario: Scenario, number: int, arm: Arm) -> list[Any]:
    if isinstance(fit, EventFit):
        ratios = {"rate_ratio": "Rate ratio"} | ({"odds_ratio": "Odds ratio of severe"} if len(fit.terms) == 2 else {})
        return [
            slider_with_box(("arms", number, name), label, getattr(arm, name), 0.2, 1.5, 0.01)
            for name, label in ratios.items()
        ]
    controls: list[Any] = []
    for domain in fit.severities:
        controls += [dmc.Text(domain, size="xs", c="dimmed", fw=600)] * (len(fit.severities) > 1)
        for name, label in (
            ("shift", "Symptomatic shift"),
            ("slowing", "Slower progression"),
            ("slope", "Change a year"),
        ):
            reach = {"low": -50, "high": 100, "step": 1} if name == "slowing" else reach_of(fit, domain, scenario.unit)
            if name != "slowing" or fit.time_unit != "days":
                controls.append(
                    slider_with_box(
                        ("arms", number, name, domain), label, in_domain(getattr(arm, name), domain), **reach
                    )
                )
    return controls


def _arms(fit: Any, scenario: Scenario) -> list[Any]:
    more = [
        Arm(name=f"Arm {number + 1}", size=scenario.arms[-1].size) for number in range(len(scenario.arms), MOST_ARMS)
    ]
    blocks = []
    for number, arm in enumerate([*scenario.arms, *more]):
        name = dmc.TextInput(
            id=field("arms", number, "name"),
            label=f"Arm {number + 1}" if number else "Control arm",
            value=arm.name,
            debounce=500,
        )
        size = number_box(("arms", number, "size"), "Patients", arm.size, min=5, max=MAX_PATIENTS, allowDecimal=False)
        body = [pairs_of(name, size), *(_effects(fit, scenario, number, arm) if number else ())]
        blocks.append(
            dmc.Stack(
                body,
                id={"part": "arm", "number": number},
                gap=6,
                display="flex" if number < len(scenario.arms) else "none",
            )
        )
    count = dmc.SegmentedControl(
        id=field("arm_count"),
        data=options({n: f"{n} arms" for n in range(2, MOST_ARMS + 1)}),
        value=str(len(scenario.arms)),
        size="xs",
    )
    return [count, *blocks]


def _mix(fit: Any, scenario: Scenario) -> list[Any]:
    patterns, shares = fit.population
    arm = fit.treatment if isinstance(fit, EventFit) else None
    return [
        number_box(
            ("mix", each.name),
            f"{'Share with' if each.binary else 'Mean of'} {each.name}",
            scenario.mix.get(each.name),
            placeholder=f"{own @ shares * each.per:.3g}",
        )
        for each, own in zip(fit.variables, patterns.T, strict=True)
        if each.role != "arm" and each.column != arm
    ]


def _of_questionnaires(fit: IrtFit, scenario: Scenario) -> dict[str, list[Any]]:
    endpoints = list(named_endpoints(fit))
    is_own = isinstance(scenario.endpoint, tuple)
    low, high = scenario.entry or (None, None)
    placebo = [
        slider_with_box(
            ("placebo", domain),
            f"Placebo response{f', {domain}' * (len(fit.severities) > 1)}",
            in_domain(scenario.placebo, domain),
            **reach_of(fit, domain, scenario.unit),
        )
        for domain in fit.severities
    ]
    unit = select(field("unit"), "Effects are in", {"points": "Points", "theta": "Severity θ"}, scenario.unit)
    visits = number_box(("visit_days",), "Days between visits", scenario.visit_days, placeholder="A quarter", min=1)
    items = dmc.MultiSelect(
        id=field("endpoint_items"),
        label="Its items",
        data=options({item.name: item.title for item in fit.items}),
        value=list(scenario.endpoint or ()) if is_own else [],
        searchable=True,
        display="block" if is_own else "none",
        className="many-pills",
    )
    effects = {"shift": "A shift", "slope": "A slope", "both": "Both"}
    return {
        "effects": [
            dmc.Divider(label="In every arm", labelPosition="left"),
            *placebo,
            pairs_of(unit, number_box(("onset",), "Days to half a shift", scenario.onset, min=0)),
        ],
        "schedule": [
            *([] if fit.time_unit == "days" else [visits]),
            number_box(
                ("compliance",),
                "Days recorded" if fit.time_unit == "days" else "Visits attended",
                scenario.compliance,
                min=20,
                max=100,
            ),
        ],
        "population": [
            number_box(("entry", 0), "Baseline total from", low, placeholder="Any"),
            number_box(("entry", 1), "Baseline total to", high, placeholder="Any"),
        ],
        "endpoint": [
            pairs_of(
                select(
                    field("endpoint"),
                    "Endpoint",
                    [*endpoints, OWN_ITEMS],
                    OWN_ITEMS if is_own else scenario.endpoint or endpoints[0],
                ),
                number_box(
                    ("responder_points",), "A responder falls by", scenario.responder_points, min=0, suffix=" points"
                ),
            ),
            items,
        ],
        "analysis": [
            select(
                field("fitted_effect"),
                "The model looks for",
                effects,
                scenario.fitted_effect,
                placeholder="The true effect",
            )
        ],
    }


def _of_events(scenario: Scenario) -> dict[str, list[Any]]:
    history = number_box(
        ("prior_events",), "Events last year, at least", scenario.prior_events, min=0, max=10, allowDecimal=False
    )
    return {
        "population": [
            history,
            number_box(("base_rate",), "Control's events a year", scenario.base_rate, placeholder="The model's"),
        ]
    }


def controls(fit: Any, scenario: Scenario) -> list[Any]:
    own = _of_events(scenario) if isinstance(fit, EventFit) else _of_questionnaires(fit, scenario)
    schedule = [
        number_box(("days",), "Duration in days", scenario.days, min=7, max=3650, allowDecimal=False),
        *own.get("schedule", ()),
        number_box(("dropout",), "Dropout in control", scenario.dropout, min=0, max=90),
        number_box(("dropout_ratio",), "Its ratio, 1 SD sicker", scenario.dropout_ratio, min=0.1, max=10),
    ]
    assumed = {
        name.replace("sd[", kind)
        for name, each in fit.parameters.items()
        if each.status == "assumed"
        for kind in ("sd[", "var[")
    }
    overrides = [
        number_box(
            ("overrides", name),
            name + " (assumed)" * (name in assumed),
            scenario.overrides.get(name),
            placeholder=f"{value:.3g}",
            size="xs",
        )
        for name, value in structural_values(fit).items()
    ]
    runs = [
        number_box(("trials",), "Trials", scenario.trials, min=1, max=MAX_TRIALS, allowDecimal=False),
        number_box(("seed",), "Seed", scenario.seed, min=0, allowDecimal=False),
        select(
            field("primary"),
            "Power is that of",
            {number: f"Arm {number + 1}" for number in range(1, MOST_ARMS)},
            _primary(scenario),
            placeholder="The last arm",
        ),
        *own.get("analysis", ()),
    ]
    extras = [
        dmc.Switch(
            id=field("type_one"), label="Type I error: as many trials without the effect", checked=scenario.type_one
        ),
        dmc.Switch(
            id=field("assurance"), label="Assurance: as many with uncertain parameters", checked=scenario.assurance
        ),
        number_box(("effect_cv",), "There, the effect's SD as a share of its size", scenario.effect_cv, min=0, max=500),
    ]
    explained = dmc.Text(
        "Empty means the model's own value. “Assumed” marks what the paper does not give.", size="sm", c="dimmed"
    )
    return [
        *_arms(fit, scenario),
        *own.get("effects", ()),
        *own.get("endpoint", ()),
        folded("Duration and dropout", pairs_of(*schedule), opened=True),
        folded(
            "Population",
            pairs_of(*own["population"], *_mix(fit, scenario)),
            opened=bool(scenario.mix or scenario.entry or scenario.prior_events),
        ),
        folded("The model's parameters", explained, pairs_of(*overrides), opened=bool(scenario.overrides)),
        folded("Trials and analysis", pairs_of(*runs), *extras),
    ]


def _primary(scenario: Scenario) -> str | None:
    return next((str(number) for number, arm in enumerate(scenario.arms) if arm.name == scenario.primary), None)
