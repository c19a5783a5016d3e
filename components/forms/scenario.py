"""The controls of a what-if scenario. Each one's id holds its path in the scenario's settings."""

import json
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, MATCH, Input, Output, clientside_callback

from components.parts import folded, options, pairs_of, select
from modelcore.families.rate_severity.model import EventFit
from modelcore.irt.model import IrtFit
from modelcore.trials.design import structural_values
from modelcore.trials.endpoint import named_endpoints, points_per_theta
from modelcore.trials.scenario import MAX_PATIENTS, MAX_TRIALS, Arm, Scenario, in_domain

FIELDS = {"part": "trial", "path": ALL}
ARM_BLOCKS = {"part": "arm", "number": ALL}
OWN_ITEMS = "Items of my choice"
_PERCENT = {"slowing", "compliance", "dropout", "effect_cv"}
_IN_THE_UNIT = {"shift", "slope", "placebo"}
_MOST_ARMS = 4


def field(*path: str | int, part: str = "trial") -> dict[str, str]:
    return {"part": part, "path": json.dumps(path)}


def _setting(path: list[Any] | tuple[Any, ...]) -> str:
    return str(path[2] if path[0] == "arms" else path[0])


def _number(path: tuple[Any, ...], label: str | None, value: float | None, **props: Any) -> dmc.NumberInput:
    percent = _setting(path) in _PERCENT
    shown = "" if value is None else round(value * (100 if percent else 1), 6)
    usual = {"debounce": 350, "hideControls": True, "suffix": "%" if percent else ""}
    return dmc.NumberInput(id=field(*path), label=label, value=shown, **usual | props)


def _slider(path: tuple[Any, ...], label: str, value: float, low: float, high: float, step: float) -> dmc.Grid:
    """With a box that takes any number."""
    box = _number(path, None, value, size="xs", **{"aria-label": label})
    slider = dmc.Slider(
        id=field(*path, part="slider"),
        value=box.value,
        min=low,
        max=high,
        step=step,
        precision=2,
        label=None,
        thumbLabel=label,
        size="sm",
    )
    return dmc.Grid(
        [dmc.GridCol(dmc.Text(label, size="sm"), span=5), dmc.GridCol(slider, span=4), dmc.GridCol(box, span=3)],
        align="center",
        gutter="xs",
    )


clientside_callback(
    """(slid, typed) => {
      const skip = dash_clientside.no_update;
      if (slid === typed) return [skip, skip];
      const { part } = dash_clientside.callback_context.triggered_id;
      return part === "slider" ? [skip, slid] : [Number(typed) || 0, skip];
    }""",
    *(kind({"part": part, "path": MATCH}, "value") for kind in (Output, Input) for part in ("slider", "trial")),
    prevent_initial_call=True,
)


def _reach(fit: IrtFit, domain: str, unit: str) -> dict[str, float]:
    """Of a slider in the scenario's unit: about one SD of severity."""
    reach = 1.0 if unit == "theta" else max(1, round(points_per_theta(fit, domain)))
    return {"low": -reach, "high": reach, "step": 0.01 if reach < 2 else 0.1}


def _effects(fit: Any, scenario: Scenario, number: int, arm: Arm) -> list[Any]:
    if isinstance(fit, EventFit):
        ratios = {"rate_ratio": "Rate ratio"} | ({"odds_ratio": "Odds ratio of severe"} if len(fit.terms) == 2 else {})
        return [
            _slider(("arms", number, name), label, getattr(arm, name), 0.2, 1.5, 0.01) for name, label in ratios.items()
        ]
    controls: list[Any] = []
    for domain in fit.severities:
        controls += [dmc.Text(domain, size="xs", c="dimmed", fw=600)] * (len(fit.severities) > 1)
        for name, label in (
            ("shift", "Symptomatic shift"),
            ("slowing", "Slower progression"),
            ("slope", "Change a year"),
        ):
            reach = {"low": -50, "high": 100, "step": 1} if name == "slowing" else _reach(fit, domain, scenario.unit)
            if name != "slowing" or fit.time_unit != "days":
                controls.append(
                    _slider(("arms", number, name, domain), label, in_domain(getattr(arm, name), domain), **reach)
                )
    return controls


def _arms(fit: Any, scenario: Scenario) -> list[Any]:
    more = [
        Arm(name=f"Arm {number + 1}", size=scenario.arms[-1].size) for number in range(len(scenario.arms), _MOST_ARMS)
    ]
    blocks = []
    for number, arm in enumerate([*scenario.arms, *more]):
        name = dmc.TextInput(
            id=field("arms", number, "name"),
            label=f"Arm {number + 1}" if number else "Control arm",
            value=arm.name,
            debounce=500,
        )
        size = _number(("arms", number, "size"), "Patients", arm.size, min=5, max=MAX_PATIENTS, allowDecimal=False)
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
        data=options({n: f"{n} arms" for n in range(2, _MOST_ARMS + 1)}),
        value=str(len(scenario.arms)),
        size="xs",
    )
    return [count, *blocks]


def _mix(fit: Any, scenario: Scenario) -> list[Any]:
    if isinstance(fit, EventFit):
        (patterns, shares), skipped = fit.population, [each.column == fit.treatment for each in fit.variables]
    else:
        patterns, shares, skipped = (
            fit.patterns,
            next(iter(fit.severities.values())).shares,
            [each.role == "arm" for each in fit.variables],
        )
    return [
        _number(
            ("mix", each.name),
            f"{'Share with' if set(own) <= {0, 1} else 'Mean of'} {each.name}",
            scenario.mix.get(each.name),
            placeholder=f"{own @ shares * each.per:.3g}",
        )
        for each, own, skip in zip(fit.variables, patterns.T, skipped, strict=True)
        if not skip
    ]


def _of_questionnaires(fit: IrtFit, scenario: Scenario) -> dict[str, list[Any]]:
    endpoints, is_own = list(named_endpoints(fit)), isinstance(scenario.endpoint, tuple)
    low, high = scenario.entry or (None, None)
    placebo = [
        _slider(
            ("placebo", domain),
            f"Placebo response{f', {domain}' * (len(fit.severities) > 1)}",
            in_domain(scenario.placebo, domain),
            **_reach(fit, domain, scenario.unit),
        )
        for domain in fit.severities
    ]
    unit = select(field("unit"), "Effects are in", {"points": "Points", "theta": "Severity θ"}, scenario.unit)
    visits = _number(("visit_days",), "Days between visits", scenario.visit_days, placeholder="A quarter", min=1)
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
            pairs_of(unit, _number(("onset",), "Days to half a shift", scenario.onset, min=0)),
        ],
        "schedule": [
            *([] if fit.time_unit == "days" else [visits]),
            _number(
                ("compliance",),
                "Days recorded" if fit.time_unit == "days" else "Visits attended",
                scenario.compliance,
                min=20,
                max=100,
            ),
        ],
        "population": [
            _number(("entry", 0), "Baseline total from", low, placeholder="Any"),
            _number(("entry", 1), "Baseline total to", high, placeholder="Any"),
        ],
        "endpoint": [
            pairs_of(
                select(
                    field("endpoint"),
                    "Endpoint",
                    [*endpoints, OWN_ITEMS],
                    OWN_ITEMS if is_own else scenario.endpoint or endpoints[0],
                ),
                _number(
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
    history = _number(
        ("prior_events",), "Events last year, at least", scenario.prior_events, min=0, max=10, allowDecimal=False
    )
    return {
        "population": [
            history,
            _number(("base_rate",), "Control's events a year", scenario.base_rate, placeholder="The model's"),
        ]
    }


def controls(fit: Any, scenario: Scenario) -> list[Any]:
    own = _of_events(scenario) if isinstance(fit, EventFit) else _of_questionnaires(fit, scenario)
    schedule = [
        _number(("days",), "Duration in days", scenario.days, min=7, max=3650, allowDecimal=False),
        *own.get("schedule", ()),
        _number(("dropout",), "Dropout in control", scenario.dropout, min=0, max=90),
        _number(("dropout_ratio",), "Its ratio, 1 SD sicker", scenario.dropout_ratio, min=0.1, max=10),
    ]
    assumed = {
        name.replace("sd[", kind)
        for name, each in fit.parameters.items()
        if each.status == "assumed"
        for kind in ("sd[", "var[")
    }
    overrides = [
        _number(
            ("overrides", name),
            name + " (assumed)" * (name in assumed),
            scenario.overrides.get(name),
            placeholder=f"{value:.3g}",
            size="xs",
        )
        for name, value in structural_values(fit).items()
    ]
    runs = [
        _number(("trials",), "Trials", scenario.trials, min=1, max=MAX_TRIALS, allowDecimal=False),
        _number(("seed",), "Seed", scenario.seed, min=0, allowDecimal=False),
        select(
            field("primary"),
            "Power is that of",
            {number: f"Arm {number + 1}" for number in range(1, _MOST_ARMS)},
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
        _number(("effect_cv",), "There, the effect's SD as a share of its size", scenario.effect_cv, min=0, max=500),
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


def settings(*controls: list[dict[str, Any]]) -> dict[str, Any]:
    """From the values and the switches of all FIELDS. An empty box leaves its setting at the default."""
    found: dict[Any, Any] = {}
    for each in (each for own in controls for each in own if each.get("value") not in (None, "", [])):
        path, place = json.loads(each["id"]["path"]), found
        for step in path[:-1]:
            place = place.setdefault(step, {})
        place[path[-1]] = round(float(each["value"]) / 100, 8) if _setting(path) in _PERCENT else each["value"]
    arms = [_without_zeros(found["arms"].get(number, {})) for number in range(int(found.pop("arm_count")))]
    primary, items = int(found.pop("primary", _MOST_ARMS)), found.pop("endpoint_items", None)
    found |= {"arms": arms, "primary": arms[primary].get("name") if primary < len(arms) else None}
    found |= {"entry": (found["entry"].get(0, -1e6), found["entry"].get(1, 1e6))} if "entry" in found else {}
    return _without_zeros(found) | ({"endpoint": items} if found.get("endpoint") == OWN_ITEMS else {})


def _without_zeros(settings: dict[str, Any]) -> dict[str, Any]:
    """An amount for each domain, as briefly as it can be said."""
    brief = dict(settings)
    for name in {"slowing", *_IN_THE_UNIT} & set(settings):
        amounts = {domain: value for domain, value in settings[name].items() if value}
        brief[name] = amounts.get("", amounts) or 0.0
    return brief


def in_other_unit(
    fit: IrtFit, unit: str, controls: list[dict[str, Any]]
) -> list[tuple[dict[str, str], dict[str, Any]]]:
    """New props that keep the effects about as large as they were."""
    changes: list[tuple[dict[str, str], dict[str, Any]]] = []
    for each in controls:
        if _setting(path := json.loads(each["id"]["path"])) in _IN_THE_UNIT:
            factor, reach = (
                points_per_theta(fit, path[-1]) ** (1 if unit == "points" else -1),
                _reach(fit, path[-1], unit),
            )
            changes.append(
                (field(*path, part="slider"), {"min": reach["low"], "max": reach["high"], "step": reach["step"]})
            )
            changes.append(
                (each["id"], {"value": round(float(each.get("value") or 0) * factor, 1 if unit == "points" else 3)})
            )
    return changes
