"""The results of what-if scenarios as views, from the scenarios' tables by name, the page's own first."""

from typing import Any

import pandas as pd

from components import view
from components.figures.trials import course_figure, power_figure
from components.tables import header
from modelcore.api.what_if import EXTRAPOLATED
from modelcore.common.types import Tables
from modelcore.common.words import counted
from modelcore.data.groups import EVERYONE
from modelcore.trials.scenario import Scenario

_MEASURES = {
    "events": "Events a patient",
    "severe": "Severe events a patient",
    "event_free": "Patients without an event",
}


def _stacked(results: dict[str, Tables], name: str) -> pd.DataFrame:
    table = pd.concat({scenario: tables[name] for scenario, tables in results.items()}, names=["scenario"])
    return table.reset_index("scenario").reset_index(drop=True)


def _of_first_scenario(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["scenario"] == table["scenario"].iloc[0]]


def course(results: dict[str, Tables], scenario: Scenario, band: str) -> dict[str, Any]:
    table = _stacked(results, "course")
    effects = next(iter(results.values()))["effects"]
    eligible = effects["eligible"].iloc[0]
    note = f"{eligible:.0%} of the population meets the entry criteria." if eligible < 1 else ""
    if "patient_lower" not in table:
        titles = {name: _MEASURES.get(name, header(name)) for name in table["measure"].unique()}
        return view.content(table, course_figure(table, titles, "", {"event_free"}), note)
    shown = table.assign(lower=table["patient_lower"], upper=table["patient_upper"]) if band == "patients" else table
    figure = course_figure(shown, {"total": "Total", "change": "Change from baseline"}, "Points", set())
    return view.content(table[table["measure"] != "responders"], figure, f"{_difference(table, scenario)} {note}")


def _difference(table: pd.DataFrame, scenario: Scenario) -> str:
    changes = _of_first_scenario(table).query("measure == 'change'")
    at_the_end = changes.groupby("arm")["mean"].last()
    gap = at_the_end[scenario.primary_arm] - at_the_end[scenario.arms[0].name]
    side = "above" if gap > 0 else "below"
    return f"At the end, {scenario.primary_arm} is {abs(gap):.1f} points {side} {scenario.arms[0].name}."


def responders(results: dict[str, Tables], scenario: Scenario) -> dict[str, Any]:
    table = _stacked(results, "course").query("measure == 'responders'").dropna(axis=1, how="all")
    title = f"At least {scenario.responder_points:g} points below baseline"
    return view.content(table, course_figure(table, {"responders": ""}, title, {"responders"}))


def exacerbations(results: dict[str, Tables]) -> dict[str, Any]:
    table = _stacked(results, "exacerbations")
    groups = {name: name for name in _of_first_scenario(table)["measure"].unique()} or {EVERYONE: ""}
    return view.content(table, course_figure(table, groups, f"Had an event ({table['scale'].iloc[0]})", set(groups), 3))


def power(results: dict[str, Tables], scenarios: dict[str, Scenario]) -> dict[str, Any]:
    curves, summary = _stacked(results, "curves"), _stacked(results, "summary")
    primary = summary[summary["arm"] == summary["scenario"].map(lambda name: scenarios[name].primary_arm)]
    primary = primary.assign(patients=primary["scenario"].map(lambda name: scenarios[name].patients))
    with_an_effect = primary["analysis"][primary["truth"] != 0]  # severity has none without an odds ratio
    if len(with_an_effect):
        curves = curves[curves["analysis"].isin(with_an_effect)]
    first = primary.iloc[0]
    note = f"From {counted(first['trials'], 'trial')}. {EXTRAPOLATED.format(first['patients'])}"
    return view.content(curves.drop(columns="analysis"), power_figure(curves, primary), note)


def _with_interval(rows: pd.DataFrame, rate: str) -> list[str]:
    limits = rows[[rate, f"{rate}_lower", f"{rate}_upper"]].to_numpy() * 100
    return ["" if pd.isna(share) else f"{share:.1f}% ({lower:.0f}–{upper:.0f})" for share, lower, upper in limits]


def summaries(results: dict[str, Tables]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Power and size; then how well each analysis estimates."""
    rows = _stacked(results, "summary")
    keys = rows[[name for name in ("scenario", "arm") if rows[name].nunique() > 1]].assign(analysis=rows["title"])
    rates = {
        label: _with_interval(rows, rate)
        for rate, label in (("power", "Power"), ("assurance", "Assurance"))
        if rate in rows
    }
    sizes = {f"Size for {level}%": rows[f"patients_for_{level}"].astype("Int64") for level in (80, 90)}
    errors = {"Type I error": _with_interval(rows, "type_one")} if "type_one" in rows else {}
    has_idle_analysis = (rows["truth"] == 0).any()
    note = "Where an analysis has no effect to find, its power is its type I error." if has_idle_analysis else ""
    accuracy = keys.join(rows[["truth", "bias", "bias_se", "coverage", "failed"]])
    estimands = dict(zip(rows["title"], rows["estimand"], strict=True))
    explained = " ".join(f"{title}: {estimand}." for title, estimand in estimands.items())
    return view.content(keys.assign(**rates, **sizes, **errors), note=note), view.content(accuracy, note=explained)
